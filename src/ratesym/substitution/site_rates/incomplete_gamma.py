"""The mean of a gamma variable below a quantile, and its derivative in the shape, in floats.

The incomplete gamma function is summed here, since exported code has no SciPy, and SciPy's has no
derivative in the shape. The routines keep to the subset of Python that is translated.
"""

from math import exp, log, log1p, sqrt

# The range within which a shape is fitted.
SHAPE_BOUNDS = (0.02, 1000.0)


def gamma_series(shape: float, x: float, order: int, tolerance: float) -> float:
    """Σ x^k/((shape + 1)…(shape + k)) over k ≥ 1, or for order 1 minus its derivative in the shape."""
    term = 1.0
    total = 0.0
    harmonic = 0.0
    slope = 0.0
    while term > tolerance * total:
        shape = shape + 1.0
        term = term * x / shape
        harmonic = harmonic + 1.0 / shape
        total = total + term
        slope = slope + term * harmonic
    if order == 1:
        return slope
    return total


def stirling_tail(z: float) -> float:
    w = 1.0 / (z * z)
    return (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w * (1 / 1680 - w / 1188)))) / z


def log_factorial(z: float) -> float:
    """log Γ(z + 1), by Stirling's series for (16 + z)!/16!, which keeps its digits near z = 0."""
    total = 16.5 * log1p(z / 16.0) + z * log(16.0 + z) - z + (stirling_tail(16.0 + z) - stirling_tail(16.0))
    for k in range(16):
        total = total - log1p(z / (k + 1.0))
    return total


def gamma_digamma(z: float) -> float:
    """ψ(z + 1), by its asymptotic series."""
    harmonic = 0.0
    while z < 16.0:
        z = z + 1.0
        harmonic = harmonic + 1.0 / z
    w = 1.0 / (z * z)
    return (
        log(z) + 0.5 / z - w * (1 / 12 - w * (1 / 120 - w * (1 / 252 - w * (1 / 240 - w / 132)))) - harmonic
    )


def gamma_log_quantile(chance: float, shape: float) -> float:
    """log P(shape, x) is concave in log x, so Newton's steps rise steadily from a point below the root."""
    shape = min(shape, 1e7)
    wanted = log(chance) + log_factorial(shape)
    log_x = wanted / shape
    if shape > 16.0:
        log_x = max(log_x, log(shape - 4.0 * sqrt(shape)))
    step = 1.0
    count = 0
    while step > 1e-9 and count < 100:
        x = exp(log_x)
        rest = gamma_series(shape, x, 0, 1e-17)
        step = (wanted - log1p(rest) + x - shape * log_x) * (1.0 + rest) / shape
        log_x = log_x + step
        count = count + 1
    return log_x


def gamma_partial_mean(chance: float, shape: float) -> float:
    rest = gamma_series(min(shape, 1e7), exp(gamma_log_quantile(chance, shape)), 0, 1e-17)
    return chance * rest / (1.0 + rest)


def gamma_partial_slope(chance: float, shape: float) -> float:
    shape = min(shape, 1e7)
    log_x = gamma_log_quantile(chance, shape)
    x = exp(log_x)
    rest = gamma_series(shape, x, 0, 1e-17)
    through_first_term = (log_x - gamma_digamma(shape)) * (x * (1.0 + rest) / shape - rest)
    through_series = (1.0 - x / shape) * gamma_series(shape, x, 1, 1e-17)
    return -chance / (1.0 + rest) * (through_first_term + through_series)
