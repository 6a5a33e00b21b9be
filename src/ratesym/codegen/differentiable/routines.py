"""The numerical methods of differentiable code, written once for all its languages.

The text has one statement on a line. `range` is a short fixed loop. `times(count)` is a loop whose length may
depend on the values, and whose body only assigns to variables that it carries. Besides scalar functions and
`where`, each language supplies these primitives:

    number(x), vector(xs), matrix(rows)   values from constants and scalars
    pick(xs, indices), sparse(n, places, xs), kron(A, B), reordered(P, order)
    identity(A), product(A, B)            I of the same size, and the matrix product
    balanced(A), normalised(P)            rows made to sum to 0 by the diagonal, or to 1 by scaling
    fastest_rate(Q), mean_rate(Q, pi)     the largest and the mean rate of leaving; the first needs no slope
    frozen(x)                             x, where its derivative is not needed
    gamma_series(shape, log_x)            the sum over k > 0 of x^k/((shape + 1)…(shape + k))
    checked(result, xs, ys)               the result if no x is negative and each y is positive
"""

import re
from collections.abc import Mapping

# Up to here, 1,200 terms of `gamma_series` are enough.
LARGEST_SHAPE = 10**4

ROUTINES = """
def exp_minus_one(x: real) -> real:
    # The usual derivative of expm1 is expm1 + 1, which loses its digits as it decays.
    return where(x > -1.0, expm1(x), exp(x) - 1.0)

def bernoulli(x: real) -> real:
    # x/(exp(x) - 1), by its series near 0. Each form is given only values at which it is smooth.
    near = abs(x) < 0.25
    small = where(near, x, 0.0)
    size = where(near, 1.0, abs(x))
    y = small * small
    tail = 1.0 / 1209600.0 - y * (1.0 / 47900160.0 - y * 691.0 / 1307674368000.0)
    series = 1.0 - 0.5 * small + y * (1.0 / 12.0 - y * (1.0 / 720.0 - y * (1.0 / 30240.0 - y * tail)))
    return where(near, series, size * exp(-size) / (1.0 - exp(-size)) - where(x < 0.0, x, 0.0))

def exp_slope(a: real, b: real, time: real) -> real:
    # (exp(a*time) - exp(b*time))/(a - b), by a series where the eigenvalues a and b meet.
    gap = (a - b) * time
    near = abs(gap) < 0.2
    y = where(near, gap, 0.0) ** 2
    series = 1.0 + y / 24.0 * (1.0 + y / 80.0 * (1.0 + y / 168.0 * (1.0 + y / 288.0 * (1.0 + y / 440.0))))
    apart = (exp(a * time) - exp(b * time)) / where(near, 1.0, a - b)
    return where(near, time * exp(0.5 * (a + b) * time) * series, apart)

def gamma_exponent(x: real, shape: real) -> real:
    # The logarithm of the mean of exp(r*x) over gamma rates r.
    return -shape * log1p(-x / shape)

def gamma_slope(a: real, b: real, time: real, shape: real) -> real:
    # The mean of (exp(r*a*time) - exp(r*b*time))/(a - b) over gamma rates r, by the chain rule.
    u = gamma_exponent(a * time, shape)
    v = gamma_exponent(b * time, shape)
    return exp_slope(u, v, number(1.0)) * bernoulli((v - u) / shape) * time / (1.0 - b * time / shape)

def quantile_step(log_x: real, chance: real, shape: real) -> real:
    # One of Newton's steps towards the logarithm of a quantile of the gamma distribution.
    rest = gamma_series(shape, log_x)
    shortfall = log(chance) + lgamma(shape + 1.0) - log1p(rest) + exp(log_x) - shape * log_x
    return log_x + shortfall * (1.0 + rest) / shape

def gamma_mean_below(chance: real, shape: real) -> real:
    # E[r; r is below that quantile] for gamma rates r. Only the last two steps need to be differentiated.
    fixed = frozen(shape)
    start = (log(chance) + lgamma(fixed + 1.0)) / fixed
    log_x = where(fixed > 25.0, log(abs(fixed - 3.0 * sqrt(fixed))), start)
    for _ in times(12):
        log_x = quantile_step(log_x, chance, fixed)
    rest = gamma_series(shape, quantile_step(quantile_step(log_x, chance, shape), chance, shape))
    return chance * rest / (1.0 + rest)

def halvings(size: real) -> real:
    return ceil(log2(where(size > 1.0, size, 1.0)))

def exponential(Q: matrix) -> matrix:
    # Uniformisation and squaring. No term is negative, and no eigenvalue is needed.
    rate = fastest_rate(Q)
    count = halvings(rate / 16.0)
    A = (Q + rate * identity(Q)) * (0.5 ** count / 16.0)
    A2 = product(A, A)
    A3 = product(A2, A)
    P = identity(Q) + A / 16.0 + A2 / 272.0 + A3 / 4896.0
    for k in range(13, 0, -3):
        P = identity(Q) + (A + (A2 + product(A3, P) / (k + 2.0)) / (k + 1.0)) / k
    for k in range(4):
        P = product(P, P)
    P = normalised(P)
    for _ in times(count):
        P = normalised(product(P, P))
    return P

def log_series(A: matrix) -> matrix:
    # -log(I - A) off the diagonal, for rows that sum to 1/2 at most.
    A2 = product(A, A)
    A3 = product(A2, A)
    A4 = product(A2, A2)
    total = 0.0 * A
    for k in range(49, 0, -4):
        total = A / k + A2 / (k + 1.0) + A3 / (k + 2.0) + A4 / (k + 3.0) + product(A4, total)
    return balanced(total)

def geometric_series(A: matrix) -> matrix:
    # The inverse of I - A, with rows scaled to sum to 1.
    power = A
    total = identity(A) + A
    for k in range(5):
        power = product(power, power)
        total = total + product(total, power)
    return normalised(total)

def gamma_generator(Q: matrix, shape: real) -> matrix:
    # -shape*log(I - Q/shape), whose exponential is the mean of exp(r*Q) over gamma rates r.
    # With R the inverse of I - X, I - 2X = (I - X)(2I - R). So X starts small and is doubled.
    count = halvings(fastest_rate(Q / shape))
    X = Q * (0.5 ** count / shape)
    rate = fastest_rate(X)
    A = (X + rate * identity(Q)) / (1.0 + rate)
    logarithm = log_series(A)
    R = geometric_series(A)
    for _ in times(count):
        logarithm = logarithm + log_series(0.5 * R)
        R = normalised(product(R, geometric_series(0.5 * R)))
    return shape * logarithm
"""

CALL = re.compile(r"(?<![\w.])([A-Za-z_]\w*)(?=\()")


def definitions(source: str) -> dict[str, str]:
    """The parts between blank lines, each by the first name that is followed by a bracket."""
    parts = re.split(r"\n\n+(?=\S)", source.strip())
    return {CALL.findall(re.sub(r"(?m)^\s*(#|//|@).*", "", part))[0]: part for part in parts}


def needed(text: str, available: Mapping[str, str]) -> list[str]:
    """The names of the definitions that the text uses, directly or not, in the order of `available`."""
    found: set[str] = set()
    waiting = [text]
    while waiting:
        code = re.sub(r"(#|//).*", "", waiting.pop())
        fresh = {*CALL.findall(code)} & available.keys() - found
        found |= fresh
        waiting += [available[name] for name in fresh]
    return [name for name in available if name in found]


def renamed(text: str, names: Mapping[str, str]) -> str:
    """With other names in calls and definitions. Comments stay as they are."""
    return "\n".join(
        line if line.lstrip().startswith(("#", "//")) else CALL.sub(lambda m: names.get(m[1], m[1]), line)
        for line in text.splitlines()
    )
