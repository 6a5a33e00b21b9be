"""The series for small matrices, and the way that rows pass from one method to the next."""

import math
from functools import cache

import mpmath
import numpy as np
import pytest
from oracles import as_array, assert_entrywise, example, matrix_model

import ratesym as rs
from ratesym.codegen import vector_units

slow = pytest.mark.slow


@cache
def free_model(size):
    """Every rate is a parameter."""
    return rs.Model([["*" if i == j else f"q{i}{j}" for j in range(size)] for i in range(size)])


def hard_rates(size, count, seed):
    """Dense, sparse, one-way and path-like matrices, with rates over up to twelve orders, and any times."""
    rng = np.random.default_rng(seed)
    shapes = [np.ones((size, size)), np.eye(size, k=1), np.tri(size), np.eye(size, k=1) + np.eye(size, k=-1)]
    rates = np.empty((count, size, size))
    for matrix in rates:
        links = rng.random((size, size)) < 0.4 if rng.random() < 0.3 else shapes[rng.integers(4)]
        matrix[:] = (
            links * (1 - np.eye(size)) * 10 ** (rng.choice([0.3, 2, 6]) * rng.uniform(-1, 1, (size, size)))
        )
    times = 10 ** np.where(rng.random(count) < 0.5, rng.uniform(-1, 3, count), rng.uniform(-18, 18, count))
    return rates, times


def by_name(rates):
    span = range(rates.shape[-1])
    return {f"q{i}{j}": rates[..., i, j] for i in span for j in span if i != j}


def exact(rates, time):
    with mpmath.workdps(380):
        exponent = mpmath.matrix(rates.tolist()) * float(time)
        for i in range(exponent.rows):
            exponent[i, i] = -sum(exponent[i, :])
        return as_array(mpmath.expm(exponent))


@pytest.mark.parametrize(
    ("size", "count"), [(4, 27), *(pytest.param(size, 150, marks=slow) for size in range(3, 9))]
)
def test_the_series_keeps_twelve_digits_of_every_entry(size, count):
    rates, times = hard_rates(size, count, size)
    expected = np.array(list(map(exact, rates, times, strict=True)))
    for compiled in (None, True):
        function = free_model(size).lambdify(compiled=compiled)
        found = function(t=times, **by_name(rates))
        assert_entrywise(found, expected)
        assert (function(t=0, **by_name(rates)) == np.eye(size)).all()
    # No row depends on its neighbours.
    assert (function(t=times[::-1], **by_name(rates[::-1])) == found[::-1]).all()


def test_rows_that_the_series_refuses_go_to_the_general_method():
    function = free_model(4).lambdify(compiled=True)
    rates = np.arange(1.0, 17).reshape(4, 4) * (1 - np.eye(4))
    times = np.linspace(0, 2, 41)
    times[[3, 40]] = 1e200
    found = function(t=times, **by_name(rates))
    assert_entrywise(found[[3, 40]], [exact(rates, 1e3)] * 2)
    assert_entrywise(found[20], exact(rates, 1))
    times[17] = -0.5
    with pytest.raises(rs.RatesymError, match=r"t = -0\.5"):
        function(t=times, **by_name(rates))


def test_arguments_are_read_in_any_layout():
    rates, times = hard_rates(4, 21, 0)
    expected = free_model(4).lambdify(compiled=False)(t=times[:2, None], **by_name(rates))
    packed = np.zeros(21, [("flag", "i1"), ("rate", "f8")])
    packed["rate"] = rates[:, 0, 1]
    values = by_name(np.asfortranarray(rates)) | {"q01": packed["rate"]}
    function = free_model(4).lambdify(compiled=True)
    assert_entrywise(function(t=times[:2, None], **values), expected)
    assert_entrywise(function(t=times[1], **values), expected[1])


def test_rows_that_lose_digits_in_the_closed_form_are_redone():
    model = matrix_model("* a 0; 0 * b; 0 0 *")
    times = np.geomspace(1e-3, 600, 50)
    found = model.lambdify(compiled=True)(t=times, a=1, b=np.tile([1, 2], 25))
    assert_entrywise(found[:, 0, 0], np.exp(-times))
    assert_entrywise(found[::2, 0, 1], (times * np.exp(-times))[::2])
    assert_entrywise(found[1::2, 0, 1], (-np.exp(-times) * np.expm1(-times))[1::2])


@slow
@pytest.mark.parametrize("suffix", ["+I", "+G", "+G4", "+R2"])
def test_rates_across_sites_agree_with_the_general_method(suffix):
    model = example("UNREST" + suffix)
    rng = np.random.default_rng(3)
    values = {symbol.name: 10 ** rng.uniform(-2, 2, 30) for symbol in model.parameters}
    values["t"] = 10 ** rng.uniform(-8, 5, 30)
    if "p_inv" in values:
        values["p_inv"] = rng.random(30)
    assert_entrywise(model.lambdify(compiled=True)(**values), model.lambdify(compiled=False)(**values))


def test_gamma_rates_and_invariant_sites_against_the_two_state_formula():
    function = matrix_model("* a; b *").with_gamma().with_invariant().lambdify()
    times = np.geomspace(1e-9, 1e9, 19)
    shapes = np.resize([0.02, 0.7, 300], 19)
    series = function._stages._after_closed_form[0].kernel
    values = {"t": times, "a": 3.0, "b": 1e-4, "alpha": shapes, "p_inv": 0.25}
    found = np.empty((19, 4))
    assert not len(series.fill([np.array(values[s.name]) for s in function.parameters], (19,), found))
    changed = -0.75 * np.expm1(-shapes * np.log1p(3.0001 * times / 0.75 / shapes))
    assert_entrywise(found[:, 1:3], changed[:, None] * [3, 1e-4] / 3.0001)


def test_parts_of_different_sizes_without_a_compiler():
    model = rs.product(example("complex"), matrix_model("* b; c *"), matrix_model("* d; e *"))
    values = {"t": [0.1, 30], "a": 1, "b": 2, "c": 3, "d": 4, "e": 5}
    assert_entrywise(model.lambdify()(**values), model.lambdify(compiled=False)(**values))


def test_the_vectorised_exponentials_are_right_to_rounding():
    sizes = np.geomspace(1e-300, 709.7, 300).tolist() + np.linspace(0.01, 45, 300).tolist()
    for z in (*sizes, *(-size for size in sizes)):
        assert vector_units.exp(z) == pytest.approx(math.exp(z), rel=5e-16, abs=1e-320)
        assert vector_units.exp_minus_one(z) == pytest.approx(math.expm1(z), rel=7e-16, abs=0)
    assert vector_units.exp_minus_one(-math.inf) == -1
