from functools import cache

import mpmath
import numpy as np
import pytest
from oracles import AWKWARD, DNA_MODELS, assert_entrywise, example, expm, floats, ordinary_values

import ratesym as rs


@cache
def function(name):
    return example(name).lambdify(compiled=False)


def hard_values(model, rng):
    """Rates spread over six orders, nearly equal, or zero; frequencies tiny, equal or zero."""
    kind, values = rng.integers(4), {}
    for symbol in model.parameters:
        spread, near = (
            10 ** rng.uniform(-3, 3),
            1 + rng.choice([0, 1, -1]) * 10 ** rng.uniform(-16, -1),
        )
        values[symbol.name] = float([spread, near, rng.choice([1e-3, 1, 1e3]), rng.uniform(0.2, 5)][kind])
    if "theta" in values:
        values["theta"] = float(rng.choice([0, 1e-9, 0.5, 1 - 1e-9, 1]))
    if frequencies := model.definition.simplex.symbols:
        weights = [
            np.ones(4),
            10 ** rng.uniform(-12, 0, 4),
            rng.permutation([0, *rng.random(3)]),
        ][rng.integers(3)]
        values.update(
            zip((symbol.name for symbol in frequencies), map(float, weights / weights.sum()), strict=True)
        )
    return values


@pytest.mark.parametrize("draws", [8, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", [*DNA_MODELS, "TPM2u", *AWKWARD])
def test_every_entry_is_right_to_twelve_digits(name, draws):
    model, rng = example(name), np.random.default_rng(len(name))
    for _ in range(draws):
        values = hard_values(model, rng) | ({"x": 1.5} if name == "functions" else {})
        time = 10 ** rng.uniform(*[(-18, 18), (-2, 4)][rng.integers(2)])
        found = function(name)(t=[time, 0], **values)
        assert (found >= 0).all()
        assert (found[1] == np.eye(len(model.states))).all()
        # mpmath's expm is accurate relative to the largest entry, so the smallest need 300 more digits.
        assert_entrywise(found[0], expm(model, time, values, digits=380))


@pytest.mark.parametrize("name", ["HKY85", "GTR", "UNREST"])
def test_compiled_code_agrees_with_the_interpreter(name):
    model, rng = example(name), np.random.default_rng(5)
    points = [hard_values(model, rng) for _ in range(300)]
    values = {key: [point[key] for point in points] for key in points[0]} | {
        "t": 10 ** rng.uniform(-6, 6, 300)
    }
    compiled = model.lambdify(compiled=True)
    assert_entrywise(compiled(**values), function(name)(**values))
    assert_entrywise(compiled(t=0.3, **points[0]), expm(model, 0.3, points[0]))
    assert (compiled(t=0, **points[0]) == np.eye(4)).all()
    with pytest.raises(rs.RatesymError, match="negative"):
        compiled(t=-1.0, **points[0])


@pytest.mark.parametrize("name", ["HKY85", "GTR", "TPM2u"])
def test_ordinary_input_needs_no_fallback(name, monkeypatch):
    model = example(name)
    monkeypatch.setattr(function(name)._stages.one_by_one.module, "general", None)
    for seed in range(10):
        values = ordinary_values(model, seed)
        assert_entrywise(
            function(name)(t=2.0 ** (seed - 6), **values), expm(model, 2.0 ** (seed - 6), values)
        )


def test_many_times_for_a_large_model():
    # A chain of twelve states has entries that start as t^11.
    size = 12
    model = rs.Model(
        [["*" if i == j else (1 + i) ** 3 * (abs(i - j) == 1) for j in range(size)] for i in range(size)]
    )
    distinct = [0, 1e-18, 1e-4, 0.3, 7.77, 1e18]
    transition = model.lambdify()
    together = transition(t=np.tile(distinct, 5))
    for k, time in enumerate(distinct):
        expected = expm(model, time, {}, digits=260)
        assert_entrywise(together[k + len(distinct)], expected)
        assert_entrywise(transition(t=time), expected)
    assert (together[0] == np.eye(size)).all()


def test_lg_against_mpmath():
    expected = expm(example("LG"), 2.5, {}, digits=30)
    assert_entrywise(function("LG")(t=np.linspace(0, 5, 101))[50], expected)
    assert_entrywise(np.array(example("LG").evalf(20, t=2.5).tolist(), float), expected, 1e-15)


@pytest.mark.parametrize("name", ["HKY85", "GTR", "UNREST", "defective"])
@pytest.mark.parametrize("time", [2.0**-60, 0.75, 2.0**40])
def test_evalf_gives_every_digit_asked_for(name, time):
    model = example(name)
    values = ordinary_values(model)
    found = model.transition().evalf(80, t=mpmath.mpf(time), **values)
    with mpmath.workdps(200):
        for entry, expected in zip(found, expm(model, time, values, digits=200), strict=True):
            assert abs(entry - expected) <= 1e-80 * abs(expected)


def test_evalf_where_the_formula_divides_zero_by_zero():
    found = (
        example("GTR").transition()["A", "C"].evalf(50, t=0.3, pi=[0.25] * 4, **dict.fromkeys("abcdef", 1))
    )
    with mpmath.workdps(60):
        assert abs(found - (1 - mpmath.exp(mpmath.mpf("-0.4"))) / 4) < 1e-51


def test_the_function_names_its_method():
    assert function("HKY85").method.startswith("closed form")
    assert function("GTR").method.startswith("Newton")
    assert function("UNREST").method == function("LG").method == "uniformisation with squaring"
    assert function("GTR")(t=1, **floats(ordinary_values(example("GTR")))).shape == (4, 4)
