"""Categories of rates across sites: discrete gamma, FreeRate, and one that only this file knows."""

import pickle

import mpmath
import numpy as np
import pytest
import scipy.stats
import sympy
from oracles import assert_entrywise, at, displayed, example, floats, ordinary_values

import ratesym as rs
from ratesym.codegen.floats import on_floats
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Recipe
from ratesym.substitution.site_rates import catalogue
from ratesym.substitution.site_rates.base import Argument, Category, Range, SiteRates


def gamma_rates(shape, count):
    cuts = scipy.stats.gamma.ppf(np.arange(count + 1) / count, shape)
    return count * np.diff(scipy.stats.gamma.cdf(cuts, shape + 1))


def categories(suffix, values):
    """Weights and rates by SciPy, or by hand."""
    count, invariant = int(suffix[2]), values.get("p_inv", 0)
    if suffix[1] == "G":
        weights, rates = np.ones(count), gamma_rates(values["alpha"], count)
    else:
        weights, rates = (
            np.array([values[f"{x}_{k + 1}"] for k in range(count)]) for x in ("weight", "rate")
        )
    weights = np.append(weights / weights.sum() * (1 - invariant), invariant)
    rates = np.append(rates, 0)
    return weights, rates / (weights @ rates)


def mixture(name, suffix, time, values):
    equal = example(name)
    own = {symbol.name: values[symbol.name] for symbol in equal.parameters}
    weights, rates = categories(suffix, values)
    return np.tensordot(weights, equal.lambdify(compiled=False)(t=time * rates, **own), 1)


def with_suffix(name, suffix):
    model = example(name).with_site_rates(suffix[:3])
    return model.with_invariant() if suffix.endswith("+I") else model


@pytest.mark.parametrize("suffix", ["+G4", "+R3", "+G2+I"])
@pytest.mark.parametrize(
    "name", ["JC69", "HKY85", "GTR", "UNREST", "defective", "real or complex", "complex"]
)
def test_the_formula_is_the_mean_over_categories(name, suffix):
    model = with_suffix(name, suffix)
    values, formula = ordinary_values(model), model.transition()
    expected = mixture(name, suffix, 0.75, floats(values))
    assert_entrywise(formula.lambdify(compiled=False)(t=0.75, **floats(values)), expected)
    assert_entrywise(np.array(formula.evalf(20, t=0.75, **values).tolist(), float), expected)
    if name != "UNREST":
        assert_entrywise(displayed(formula, values | {"t": 0.75}), expected)
    assert formula.check()


@pytest.mark.parametrize("suffix", ["+G4", "+R2+I"])
def test_a_large_model(suffix):
    model = with_suffix("LG", suffix)
    values = floats(ordinary_values(model))
    function = pickle.loads(pickle.dumps(model.lambdify()))
    assert_entrywise(function(t=[0.5, 2], **values)[1], mixture("LG", suffix, 2, values))
    assert_entrywise(function(t=0.5, **values), mixture("LG", suffix, 0.5, values))
    with pytest.raises(rs.RatesymError, match="must not be negative"):
        function(t=-1, **values)


@pytest.mark.parametrize("shape", [0.02, 0.3, 1, 17, 900, 1e5])
def test_gamma_rates_and_their_derivatives(shape):
    formula = example("JC69+G4").transition()["A", "C"]
    expected = -np.expm1(-4 / 3 * 0.4 * gamma_rates(shape, 4)).mean() / 4
    namespace = {}
    exec(formula.code("python", "f"), namespace)
    for found in (formula.lambdify(compiled=False)(0.4, shape), formula.evalf(t=0.4, alpha=shape)):
        assert float(found) == pytest.approx(expected, rel=1e-12)
    assert namespace["f"](0.4, shape) == pytest.approx(expected, rel=1e-12)
    with mpmath.workdps(60):
        step = mpmath.mpf(shape) / 10**15
        below, here, above = (formula.evalf(60, t=0.4, alpha=shape + k * step) for k in (-1, 0, 1))
        slopes = (above - below) / (2 * step), (above - 2 * here + below) / step**2
    for order, slope in enumerate(slopes, start=1):
        found = formula.diff("alpha", order).lambdify(compiled=False)(0.4, shape)
        assert found == pytest.approx(float(slope), rel=1e-12, abs=0)


def test_compiled():
    model = example("HKY85+G4")
    values = floats(ordinary_values(model))
    assert_entrywise(model.lambdify(compiled=True)(t=0.3, **values), mixture("HKY85", "+G4", 0.3, values))


@pytest.mark.parametrize("suffix", ["+G4", "+R3", "+G2+I"])
@pytest.mark.parametrize("name", ["JC69", "K80", "TN93"])
def test_the_distance_undoes_the_model(name, suffix):
    model = with_suffix(name, suffix)
    values, formula = floats(ordinary_values(model)), model.distance()
    for time in (0, 1e-12, 0.25):
        joint = model.stationary().lambdify()(**values)[:, None] * mixture(name, suffix, time, values)
        observed = {p.name: sum(joint[cell] for cell in cells) for p, cells in model.estimator.cells.items()}
        assert formula.lambdify(compiled=False)(**observed, **values) == pytest.approx(time, rel=1e-12, abs=0)
    assert float(at(formula.explicit(), observed | values).evalf(20)) == pytest.approx(time, rel=1e-12)
    assert formula.check()
    assert model.distance_variance().lambdify(compiled=False)(n=100, **observed, **values) > 0


def test_results_that_build_on_the_mean():
    model = example("K80+G4")
    formulas = [
        model.expected_identity(),
        model.time_to_identity(),
        rs.log_odds(model),
        model.distance_variance(),
    ]
    assert all(formula.check() for formula in [*formulas, model.transition().diff("alpha")])
    identity = formulas[0].lambdify()(t=0.6, kappa=2, alpha=0.5)
    assert formulas[1].lambdify()(identity, kappa=2, alpha=0.5) == pytest.approx(0.6, rel=1e-12)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rs.model("JC69+G4+R2"), "already has rates"),
        (lambda: rs.model("JC69+G0"), "from 1 to 64"),
        (lambda: rs.model("JC69").with_site_rates("+X"), r"Those are \+G, \+G4, \+R4"),
        (lambda: rs.model("JC69+R2").subs(weight_1=0), "weight must be positive"),
        (lambda: rs.model("JC69+G4").lambdify()(1, -1), "shape must be positive"),
        (lambda: rs.model("GTR+G4").distance(), "maximum likelihood"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(rs.RatesymError, match=message):
        make()


class Geometric(SiteRates):
    """Each category is `ratio` times as fast as the one before."""

    letter = "E"

    @classmethod
    def arguments(cls, count):
        return [Argument(("ratio",), "the ratio", Range(2.0, 1.0, 1e3))]

    @property
    def categories(self):
        rates = [self.values[0] ** k for k in range(self.count)]
        return tuple(
            Category(sympy.Rational(1, self.count), self.count * rate / sum(rates)) for rate in rates
        )


def test_a_new_distribution_is_one_class_and_one_line(monkeypatch):
    monkeypatch.setitem(catalogue.DISTRIBUTIONS, "E4", Geometric)
    model, same = rs.model("K80+E2"), {"weight_1": 1, "weight_2": 1, "rate_1": 1, "rate_2": 9}
    assert model.transition().check()
    assert_entrywise(
        model.lambdify()(t=1, kappa=2, ratio=9), rs.model("K80+R2").lambdify()(t=1, kappa=2, **same)
    )
    tree = "((a:0.3,b:0.4):0.2,c:0.5,d:0.3);"
    alignment = rs.simulate_alignment(model.subs(kappa=2, ratio=9), tree, 20_000, seed=1)
    assert rs.distances(alignment, model.subs(ratio=9)).distances[0, 1] == pytest.approx(0.7, rel=0.1)
    with pytest.warns(rs.RatesymNotice, match="No value was given for ratio"):
        fit = rs.likelihood(alignment, tree, "K80+E2", kappa=2)
    assert fit.parameters["ratio"] == pytest.approx(9, rel=0.2)


@pytest.mark.parametrize(("suffix", "repair"), [("+R2", "+R2."), ("+I", "+I."), ("+I+G4", "+G4 and +I.")])
def test_formulas_for_equal_rates_name_what_to_leave_out(suffix, repair):
    model = rs.model(f"JC69{suffix}")
    for derive in (model.expected_counts, lambda: model.pattern_probability("(A,C)")):
        with pytest.raises(rs.RatesymError) as error:
            derive()
        assert str(error.value).endswith(f"Leave out {repair}")


def test_categories_on_floats_fall_back_where_floats_raise():
    x = sympy.Symbol("x", positive=True)
    recipe = Recipe((1 / (1 + sympy.exp(x)), 1 / x), (2,), Parameters((x,)), watches_rounding=False)
    function = on_floats(recipe, "f")
    assert function(2.0) == pytest.approx([scipy.special.expit(-2), 0.5])
    assert function(1000.0) == pytest.approx([0, 0.001])
    with pytest.raises(rs.RatesymError):
        function(float("inf"))
