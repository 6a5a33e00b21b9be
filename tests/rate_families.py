"""Families of rates with exp, log, roots and cases, and their values in mpmath, by way of sympy alone."""

from functools import cache

import mpmath
import sympy

import ratesym as rs

# The rate from state i to state j. `x` is the parameter of a state, and `m` a symmetric factor.
REVERSIBLE = {
    "Halpern-Bruno": "{m}*(F{j}-F{i})/(1-exp(F{i}-F{j}))",
    "Halpern-Bruno in frequencies": "{m}*log(p{j}/p{i})/(1-p{i}/p{j})",
    "Glauber": "{m}/(1+exp(F{j}-F{i}))",
    "tanh": "{m}*(1+tanh((F{j}-F{i})/2))/2",
    "Arrhenius": "exp(-({m}-F{i})/T)",
    "energies": "{m}*exp(F{i}-F{j})",
    "square root": "{m}*sqrt(p{j}/p{i})",
    "generalised weights": "{m}*p{j}**(1-f)*p{i}**(-f)",
    "Kimura": "{m}*(1-exp(-2*(F{j}-F{i})))/(1-exp(-2*N*(F{j}-F{i})))",
    "Moran": "{m}*(1-p{i}/p{j})/(1-(p{i}/p{j})**N)",
    "Metropolis": "{m}*min(1, exp(F{i}-F{j}))",
    "Metropolis by cases": "{m}*Piecewise((1, p{j} >= p{i}), (p{j}/p{i}, True))",
}
IRREVERSIBLE = {
    "biased mutation": "u{i}{j}*(F{j}-F{i})/(1-exp(F{i}-F{j}))",
    "driven": "exp(F{i}-F{j}+{drive})",
    "roots": "sqrt(1+p{i}*u{j})-1",
}
FAMILIES = REVERSIBLE | IRREVERSIBLE


@cache
def cells(family, size):
    def rate(i, j):
        factor, drive = "k" if (i + j) % 2 else "1", "f" if j == (i + 1) % size else "0"
        return FAMILIES[family].format(i=i + 1, j=j + 1, m=factor, drive=drive)

    return [["*" if i == j else rate(i, j) for j in range(size)] for i in range(size)]


@cache
def family_model(family, size):
    return rs.Model(cells(family, size))


def near_singular_values(model, rng):
    """States' parameters are equal, nearly equal or far apart. All are doubles."""
    gap = [0.0, 10 ** rng.uniform(-15, -3), 1.0, 12.0][rng.integers(4)]
    centre, values = rng.uniform(0.2, 2), {}
    for symbol in model.parameters:
        offset = float(gap * rng.uniform(-1, 1) * rng.choice([0, 1, 1, 1]))
        if symbol.name[0] == "F":
            values[symbol.name] = centre + offset
        elif symbol.name[0] == "p":
            values[symbol.name] = centre * float(mpmath.exp(offset))
        else:
            values[symbol.name] = {"N": 10.0, "f": 0.375}.get(symbol.name, rng.uniform(0.5, 3))
    return values


@cache
def _rates_in_mpmath(family, size):
    symbols = family_model(family, size).parameters
    names = {symbol.name: sympy.Symbol(symbol.name) for symbol in symbols} | {"min": sympy.Min}
    rows = [
        [sympy.sympify(cell.replace("*", "0") if cell == "*" else cell, names) for cell in row]
        for row in cells(family, size)
    ]
    return sympy.lambdify([names[symbol.name] for symbol in symbols], rows, "mpmath")


def reference(family, size, time, values, derivative=None):
    """P(t) or a derivative, a hair away from the point, so that 0/0 gives its limit."""
    with mpmath.workdps(400):
        names = [symbol.name for symbol in family_model(family, size).parameters]
        point = {name: values[name] + mpmath.mpf(k + 1) ** 2 / 10**100 for k, name in enumerate(names)}

        def transition(step):
            moved = [x + step * (name == derivative) for name, x in point.items()]
            rates = mpmath.matrix(_rates_in_mpmath(family, size)(*moved))
            for i in range(size):
                rates[i, i] = -sum(rates[i, :])
            return mpmath.expm(rates * time)

        step = mpmath.mpf(10) ** -140
        return (transition(step) - transition(-step)) / (2 * step) if derivative else transition(0)
