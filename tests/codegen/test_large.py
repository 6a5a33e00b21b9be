"""P(t) of models with many states, against FLINT's matrices of balls."""

import pickle

import flint
import numpy as np
import pytest
import sympy
from oracles import assert_entrywise

import ratesym as rs
from ratesym.algebra.balls import precision

TIMES = [0, 1e-12, 1e-3, 0.2, 1.7, 30, 900]


def random_changes(size, density, reversible):
    """Dyadic numbers, so that the model and the reference have exactly the same matrix."""
    rng = np.random.default_rng(size)
    rates = np.ceil(np.exp(rng.normal(0, 1.5, (size, size))) * 256) * (rng.random((size, size)) < density)
    if reversible:
        rates = np.triu(rates, 1) + np.eye(size, k=1)
        rates = (rates + rates.T) * rng.integers(1, 64, size)
    np.fill_diagonal(rates, 0)
    return rates / 2 ** round(np.log2(rates.sum(axis=1).mean()))


def model_of(changes):
    rows = [
        ["*" if i == j else sympy.Rational(x) for j, x in enumerate(row)] for i, row in enumerate(changes)
    ]
    return rs.Model(rows)


def reference(changes, time, shape=None):
    size = len(changes)
    with precision(1500):
        exponent = flint.arb_mat((changes - np.diag(changes.sum(axis=1))).tolist()) * time
        identity = flint.arb_mat(np.eye(size).tolist())
        result = exponent.exp() if shape is None else (identity - exponent / shape).inv() ** shape
        return np.array([float(entry.mid()) for entry in result.entries()]).reshape(size, size)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("shape", [None, 2])
@pytest.mark.parametrize(
    ("size", "density", "reversible"), [(9, 1, True), (13, 0.15, False), (35, 0.2, True)]
)
def test_every_entry_keeps_twelve_digits(size, density, reversible, shape, compiled):
    changes = random_changes(size, density, reversible)
    model = model_of(changes)
    function = (model if shape is None else model.with_gamma(shape)).lambdify(compiled=compiled)
    together = function(t=np.array(TIMES))
    assert (together[0] == np.eye(size)).all()
    for time, found in zip(TIMES, together, strict=True):
        expected = reference(changes, time, shape)
        assert_entrywise(found, expected)
        assert_entrywise(function(t=time), expected)


@pytest.mark.parametrize("compiled", [False, True])
def test_categories_and_invariant_sites(compiled):
    changes = random_changes(10, 0.5, True)
    model = model_of(changes).with_site_rates("R2").with_invariant("1/4")
    model = model.subs(dict.fromkeys(model.parameters, 1) | {model.parameters[-1]: 3})
    categories = model.definition.site_rates.categories
    function = model.lambdify(compiled=compiled)
    for time in (0, 0.4, 60):
        moving = sum(float(w) * reference(changes, float(r / 0.75) * time) for w, r in categories)
        assert_entrywise(function(t=[time])[0], np.eye(10) / 4 + 0.75 * moving)


def test_parameters_broadcast_with_times():
    model = rs.model("GY94")
    function = pickle.loads(pickle.dumps(model.transition(closed_form=False).lambdify()))
    pi = np.random.default_rng(1).dirichlet([3] * 61)
    found = function(t=[[0.1], [2.0]], kappa=[1, 2, 5], omega=0.3, pi=pi)
    assert found.shape == (2, 3, 61, 61)
    rates = model.rates().lambdify(compiled=False)(kappa=5, omega=0.3, pi=pi)
    assert_entrywise(found[1, 2], reference(rates - np.diag(rates.diagonal()), 2.0))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"t": -1.0}, "t must not be negative"),
        ({"t": np.array([1, np.nan])}, "finite"),
        ({"alpha": 0.0}, "must be positive"),
        ({"pi": [0.5] * 20}, "sum to 1"),
        ({"pi": [1.0] + [0.0] * 19}, "mean rate is zero"),
    ],
)
def test_bad_values_are_refused(values, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.model("LG+F+G").lambdify(compiled=False)(**{"t": 1.0, "alpha": 1.0, "pi": [0.05] * 20} | values)
