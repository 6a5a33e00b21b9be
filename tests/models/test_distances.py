import dataclasses

import mpmath
import numpy as np
import pytest
import sympy
from oracles import TEXTBOOK, at, example, floats, matrix_model, ordinary_values

import ratesym as rs
from ratesym.derive.logdet import logdet

NAMES = {"Ps": "p_ts", "V": "p_tv", "P1": "p_AG", "P2": "p_CT", "V1": "p_AC_GT", "V2": "p_AT_CG"}
MODELS = ["JC69", "K80", "K81", "F81", "F84", "T92", "TN93", "SYM", "GTR"]


@pytest.mark.parametrize("key", [key for key in TEXTBOOK if key.endswith(("_d", "_var"))])
def test_against_the_textbook(key):
    model, known = example(key.split("_")[0] + "+G" * ("gamma" in key)), TEXTBOOK[key]["example"]
    formula = model.distance() if key.endswith("_d") else model.distance_variance()
    values = {NAMES.get(name, name): sympy.Rational(value) for name, value in known["values"].items()}
    for found in (
        formula.evalf(20, **values),
        formula.lambdify()(**values),
        formula.explicit().evalf(30, subs=values),
    ):
        assert float(found) == pytest.approx(float(known["result"]), rel=1e-13)
    assert formula.check()


def joint(model, values, time):
    return model.stationary().lambdify()(**values)[:, None] * model.lambdify(compiled=False)(t=time, **values)


def proportions(estimator, tables):
    return {
        symbol.name: sum(tables[..., i, j] for i, j in cells) for symbol, cells in estimator.cells.items()
    }


@pytest.mark.parametrize("suffix", ["", "+G", "+G+I"])
@pytest.mark.parametrize("name", MODELS)
def test_the_distance_undoes_the_model(name, suffix):
    model = example(name + suffix)
    values, formula = floats(ordinary_values(model)), model.distance()
    for time in (0, 1e-12, 0.25):
        observed = proportions(model.estimator, joint(model, values, time))
        assert formula.lambdify()(**observed, **values) == pytest.approx(time, rel=1e-12, abs=0)
    assert float(at(formula.explicit(), observed | values).evalf(30)) == pytest.approx(time, rel=1e-12)
    assert formula.check()
    assert not dataclasses.replace(formula, expr=formula.expr * 2).check()


def test_gtr_where_its_eigenvalues_meet():
    observed = {f"p_{pair}": 0.05 for pair in ("AC", "AG", "AT", "CG", "CT", "GT")}
    assert example("GTR").distance().lambdify()(**observed, pi=[0.25] * 4) == pytest.approx(
        -0.75 * np.log(0.6), rel=1e-13
    )


@pytest.mark.parametrize("name", ["JC69+G", "K81", "F84", "T92+G", "TN93", "GTR", "GTR+G", "LogDet"])
def test_variances_match_simulation(name):
    model, sites = example("GTR" if name == "LogDet" else name), 4000
    estimator = logdet() if name == "LogDet" else model.estimator
    values = floats(ordinary_values(model)) | ({"alpha": 0.5} if "+G" in name else {})
    table, known = joint(model, values, 0.3), {} if name == "LogDet" else values
    draws = np.random.default_rng(1).multinomial(sites, table.ravel(), 800).reshape(-1, 4, 4) / sites
    simulated = estimator.distance.lambdify(compiled=False)(**proportions(estimator, draws), **known).var()
    # The variance of 800 draws has a standard error of 5%.
    assert estimator.variance().lambdify()(
        **proportions(estimator, table), n=sites, **known
    ) == pytest.approx(simulated, rel=0.16)


def test_logdet_is_minus_a_quarter_of_the_trace():
    model = example("UNREST")
    values, formula = floats(ordinary_values(model)), rs.logdet_distance()
    for time in (1e-12, 0.5):
        expected = -time * np.trace(model.rates().lambdify()(**values)) / 4
        assert formula.lambdify()(*joint(model, values, time).ravel()) == pytest.approx(expected, rel=1e-12)
    cells = dict(
        zip((symbol.name for symbol in formula.parameters), joint(model, values, time).ravel(), strict=True)
    )
    assert float(at(formula.explicit(), cells)) == pytest.approx(expected, rel=1e-12)
    assert formula.check()
    assert rs.logdet_variance().parameters[-1].name == "n"


def test_a_users_own_model():
    found = matrix_model("* r*pi_2; r*pi_1 *").distance().evalf(30, p=0.1, pi=[0.2, 0.8])
    with mpmath.workdps(40):
        assert abs(found + mpmath.mpf("0.32") * mpmath.log(1 - 1 / mpmath.mpf("3.2"))) < 1e-30


@pytest.mark.parametrize(
    "build",
    [
        lambda: example("HKY85"),
        lambda: example("LG"),
        lambda: example("UNREST"),
        lambda: example("K80").subs(kappa=2),
    ],
)
def test_models_without_a_closed_form(build):
    with pytest.raises(rs.RatesymError, match="maximum likelihood"):
        build().distance()


def test_saturation_is_an_error():
    with pytest.raises(rs.RatesymError, match="saturated"):
        example("JC69").distance().lambdify()(p=0.8)
