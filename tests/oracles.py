"""References that share no code with ratesym's derivation or evaluation, and matrices to try them on."""

import json
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy

import ratesym as rs

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
CASES = DATA / "cases"
EXTERNAL = ROOT.parent / "shared" / "data" / "external"
external = pytest.mark.skipif(not EXTERNAL.exists(), reason="other people's data sets are not here")
TEXTBOOK = {f["id"]: f for f in json.loads((DATA / "textbook_formulas.json").read_text())["formulas"]}
DNA_MODELS = ["JC69", "K80", "K81", "F81", "F84", "HKY85", "T92", "TN93", "SYM", "GTR", "UNREST"]

# One for each kind of spectrum. Rows are separated by semicolons.
AWKWARD = {
    "defective": "* a 0; 0 * a; 0 0 *",
    "meeting": "* a 0; 0 * b; 0 0 *",
    "complex": "* a 0; 0 * a; a 0 *",
    "real or complex": "* a 0; 0 * b; c 0 *",
    "circulant": "* a b; b * a; a b *",
    "real quadratic": "* beta gamma; lambda * 0; zeta 0 *",
    "numeric quadratic": "-4 3 1; 2 -7 5; 1 1 -2",
    "cubic with a pair": "* 1 0 0; 0 * 2 0; 0 0 * 3; 4 0 1 *",
    "quartic": "* 1 0 0 0; 0 * 1 0 0; 0 0 * 1 0; 0 0 0 * 1; 1 0 0 0 *",
    "defective pair": "* 1 0 1 0 0 0; 0 * 1 0 1 0 0; 1 0 * 0 0 1 0; "
    "0 0 0 * 1 0 1; 0 0 0 0 * 1 1; 0 0 0 1 0 * 1; 0 0 0 0 0 0 0",
    "reducible": "* a 0 0; b * 0 0; c 0 * d; 0 0 0 0",
    "functions": "* exp(x) sqrt(2); 1/y * sqrt(3); y^1.5 1 *",
    "still": "0 0; 0 0",
}


def matrix_model(text):
    return rs.Model([row.split() for row in text.split(";")])


@cache
def example(name):
    return matrix_model(AWKWARD[name]) if name in AWKWARD else rs.model(name)


def ordinary_values(model, seed=0):
    """Exact values for every parameter, by name. They are dyadic, so floats hold them exactly."""
    rng = np.random.default_rng(seed)
    frequencies = model.definition.simplex.symbols
    counts = (
        1 + rng.multinomial(1024 - len(frequencies), rng.dirichlet([4] * len(frequencies)))
        if frequencies
        else []
    )
    values = {
        symbol.name: sympy.Rational(int(count), 1024)
        for symbol, count in zip(frequencies, counts, strict=True)
    }
    for symbol in model.parameters:
        below_one = symbol.name in ("theta", "p_inv")
        values.setdefault(symbol.name, sympy.Rational(int(rng.integers(20, 110 if below_one else 600)), 128))
    return values


def floats(values):
    return {name: float(value) for name, value in values.items()}


def at(expression, values):
    return expression.xreplace(
        {s: sympy.Rational(values[s.name]) for s in expression.free_symbols if s.name in values}
    )


def displayed(formula, values):
    """The value of the formula that a reader sees, which lambdify does not use."""
    known = {}
    for symbol, definition in formula.where.items():
        known[symbol] = at(definition.xreplace(known), values).evalf(50)
    value = at(formula.expr.xreplace(known), values).evalf(30)
    return np.array(value.tolist() if formula.axes else value, complex).real


def rate_matrix(model, values):
    """Q in mpmath at the working precision. Frequencies are rescaled to sum to exactly 1."""
    names = [symbol.name for symbol in model.definition.simplex.symbols]
    total = sum(sympy.Rational(values[name]) for name in names)
    values = {**values, **{name: sympy.Rational(values[name]) / total for name in names}}
    return mpmath.matrix(at(model.rate_matrix, values).evalf(mpmath.mp.dps).tolist())


def expm(model, t, values, digits=60):
    with mpmath.workdps(digits):
        return mpmath.expm(rate_matrix(model, values) * mpmath.mpf(sympy.Rational(t).evalf(digits)))


def as_array(matrix):
    return np.array(matrix.tolist(), dtype=float)


def assert_entrywise(found, expected, tolerance=1e-12):
    expected = as_array(expected) if hasattr(expected, "rows") else np.asarray(expected)
    np.testing.assert_allclose(
        found, expected.reshape(np.shape(found)), rtol=tolerance, atol=1e-300, equal_nan=False
    )


def random_tree(rng, tips, most=3, longest=0.4):
    parts = [f"t{k}" for k in range(tips)]
    while len(parts) > 1:
        rng.shuffle(parts)
        count = int(rng.integers(1 if most > 2 else 2, most + 1))
        parts[:count] = [
            "(" + ",".join(f"{part}:{rng.uniform(0.01, longest)}" for part in parts[:count]) + ")"
        ]
    return rs.read_tree(parts[0])
