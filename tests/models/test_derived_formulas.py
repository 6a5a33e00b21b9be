import dataclasses
import itertools

import mpmath
import numpy as np
import pytest
import sympy
from oracles import (
    TEXTBOOK,
    as_array,
    assert_entrywise,
    at,
    displayed,
    example,
    expm,
    ordinary_values,
    rate_matrix,
)

import ratesym as rs

R = sympy.Rational
EQUAL = dict.fromkeys("abcdef", 1) | {f"pi_{base}": R(1, 4) for base in "ACGT"}


def assert_near_largest(found, expected):
    assert abs(found - expected).max() <= 1e-12 * abs(expected).max()


@pytest.mark.parametrize("name", ["HKY85", "GTR", "UNREST", "defective", "complex", "real or complex"])
@pytest.mark.parametrize("suffix", ["G", "I", "GI"])
def test_rates_across_sites(name, suffix):
    model = example(name).with_gamma() if "G" in suffix else example(name)
    model = model.with_invariant() if "I" in suffix else model
    values, size = ordinary_values(model), len(model.states)
    function, resting = model.lambdify(compiled=False), values.get("p_inv", 0)
    for time in (R(1, 2**40), R(3, 4), R(40)):
        with mpmath.workdps(70):
            exponent = rate_matrix(model, values) * mpmath.mpf(time / (1 - resting))
            if "G" in suffix:
                shape = mpmath.mpf(values["alpha"])
                exponent = -shape * mpmath.logm(mpmath.eye(size) - exponent / shape)
            expected = (
                mpmath.expm(exponent) * mpmath.mpf(1 - resting) + mpmath.eye(size) * mpmath.mpf(resting)
            ).apply(mpmath.re)
        assert_entrywise(
            function(t=time, **values),
            expected.apply(lambda x: mpmath.chop(x, 1e-60 if "G" in suffix else 0)),
        )
    assert_near_largest(displayed(model.transition(), values | {"t": time}), as_array(expected))
    assert model.transition().check()


def test_gamma_is_the_mean_over_rates():
    known = TEXTBOOK["JC69_gamma_P"]["example"]
    assert float(example("JC69+G").transition()["A", "C"].evalf(**known["values"])) == pytest.approx(
        float(known["result"]), rel=1e-15
    )
    own = rs.Model([["*", "alpha"], [1, "*"]]).with_gamma()
    mean = mpmath.quad(
        lambda r: 4 * r * mpmath.exp(-2 * r) * 0.75 * (1 - mpmath.exp(-4 * r)), [0, 1, mpmath.inf]
    )
    assert own.lambdify()(t=1, alpha=3, gamma_shape=2)[0, 1] == pytest.approx(float(mean), rel=1e-12)


def finite_difference(evaluate, values, names):
    """Central differences with a step of 2^-100."""
    if not names:
        return evaluate(values)
    step = R(1, 2**100)
    above, below = (
        finite_difference(evaluate, values | {names[0]: values[names[0]] + side * step}, names[1:])
        for side in (1, -1)
    )
    return (above - below) / mpmath.mpf(2 * step)


@pytest.mark.parametrize(
    ("name", "variables", "special"),
    [
        ("HKY85", ["t"], {}),
        ("HKY85", ["kappa", "kappa"], {}),
        ("TN93", ["pi_A"], {}),
        ("GTR", ["t", "t"], {}),
        ("GTR", ["a"], {}),
        ("GTR", ["a", "b"], EQUAL),
        ("GTR", ["t", "pi_C"], EQUAL),
        ("UNREST", ["q_AC"], {}),
        ("meeting", ["a", "b"], {"a": 3, "b": 3}),
        ("real or complex", ["c"], {}),
    ],
)
def test_derivatives(name, variables, special):
    model = example(name)
    formula = model.transition().diff(*variables)
    function = formula.lambdify(compiled=False)
    for time in (R(1, 2**40), R(40), R(3, 4)):
        values = ordinary_values(model) | special | {"t": time}
        with mpmath.workdps(200):
            expected = as_array(finite_difference(lambda v: expm(model, v["t"], v, 200), values, variables))
        assert_near_largest(function(**values), expected)
    if not special:
        assert_near_largest(displayed(formula, values), expected)
        assert formula.check()
        assert not dataclasses.replace(formula, expr=2 * formula.expr).check()


@pytest.mark.parametrize("variable", ["alpha", "p_inv", "t"])
@pytest.mark.parametrize("name", ["K80+G+I", "SYM+G+I"])
def test_derivatives_of_mixtures(name, variable):
    model = example(name)
    function, explicit = (
        model.transition().diff(variable).lambdify(compiled=False),
        model.transition().explicit()[0, :],
    )
    for time in (R(1, 2**40), R(3, 4), R(40)):
        values = ordinary_values(model) | {"t": time}
        with mpmath.workdps(90):
            expected = finite_difference(
                lambda v: mpmath.matrix(at(explicit, v).evalf(90).tolist()), values, [variable]
            )
        assert_near_largest(function(**values)[:1], as_array(expected))


def test_a_model_without_a_closed_form_has_derivatives():
    model = example("LG")
    slope = model.transition(closed_form=False).diff(rs.t).lambdify()(t=0.5)
    assert_near_largest(slope, model.rates().lambdify()() @ model.lambdify()(t=0.5))


def van_loan(model, values, time, reward):
    size = len(model.states)
    with mpmath.workdps(60):
        rates, block = rate_matrix(model, values), mpmath.zeros(2 * size)
        block[:size, :size] = block[size:, size:] = rates
        for i, j in itertools.product(range(size), repeat=2):
            block[i, size + j] = reward(rates, i, j)
        both = as_array(mpmath.expm(block * mpmath.mpf(time)))
    return np.divide(
        both[:size, size:], both[:size, :size], out=np.zeros((size, size)), where=both[:size, :size] > 0
    )


@pytest.mark.parametrize(
    "name", ["HKY85", "GTR", "defective", "meeting", "real quadratic", "numeric quadratic", "complex"]
)
def test_counts_and_dwell_times(name):
    model = example(name)
    values = ordinary_values(model)
    for formula, reward in [
        (model.expected_counts(), lambda rates, i, j: rates[i, j] * (i != j)),
        (model.expected_counts([model.states[:2]]), lambda rates, i, j: rates[i, j] * ((i, j) == (0, 1))),
        (model.dwell_times(model.states[1]), lambda rates, i, j: int(i == j == 1)),
    ]:
        for time in (R(1, 2**30), R(3, 4)):
            expected = van_loan(model, values, time, reward)
            assert_entrywise(formula.lambdify(compiled=False)(t=time, **values), expected)
        if name != "complex":
            assert_near_largest(displayed(formula, values | {"t": time}), expected)
    assert formula.check()
    for symbol, definition in list(formula.where.items())[-2:]:
        assert not dataclasses.replace(formula, where=formula.where | {symbol: 2 * definition}).check()


@pytest.mark.parametrize(
    ("key", "build"),
    [
        ("JC69_count", lambda: example("JC69").expected_counts()["A", "C"]),
        ("JC69_dwell", lambda: example("JC69").dwell_times("A")["A", "A"]),
        # The textbook's is the sum over the four constant patterns.
        ("JC69_star_xxx", lambda: example("JC69").pattern_probability("(A:t1,A:t2,A:t3);")),
        ("HKY85_R", lambda: example("HKY85").ts_tv_ratio()),
        ("HKY85_R", lambda: rs.kappa_conversion("kappa", "R")),
    ],
)
def test_against_the_textbook(key, build):
    formula, known = build(), TEXTBOOK[key]["example"]
    expected = float(known["result"]) / (4 if "star" in key else 1)
    assert float(formula.evalf(**known["values"])) == pytest.approx(expected, rel=1e-14)
    assert displayed(formula, known["values"]) == pytest.approx(expected, rel=1e-14)
    assert formula.check()


@pytest.mark.parametrize("name", ["K80", "GTR", "UNREST", "LG"])
def test_a_pattern_is_the_sum_over_inner_states(name):
    model = example(name)
    values, (a, c, g) = ordinary_values(model), map(model.states.index, "ACG")
    formula = model.pattern_probability("((A:x,G:2*x):y,C:0.5,?:x)")
    values |= {"x": R(1, 8), "y": R(1, 4)}
    one, two, half = (as_array(expm(model, time, values, 20)) for time in (R(1, 8), R(1, 4), R(1, 2)))
    law = np.array(at(model.stationary().explicit(), values), float).ravel()
    expected = np.einsum("r,ri,i,i,r->", law, two, one[:, a], two[:, g], half[:, c])
    assert formula.lambdify()(**values) == pytest.approx(expected, rel=1e-12)
    if name != "LG":
        assert displayed(formula, values) == pytest.approx(expected, rel=1e-12)
    assert formula.check()
    assert not dataclasses.replace(formula, expr=2 * formula.expr).check()


@pytest.mark.parametrize("name", ["JC69", "JC69+G", "F81", "F81+G+I", "HKY85", "GTR", "LG"])
def test_expected_identity_and_its_inverse(name):
    model = example(name)
    values, identity, inverse = ordinary_values(model), model.expected_identity(), model.time_to_identity()
    expected = model.stationary().lambdify()(**values) @ model.lambdify()(t=0.75, **values).diagonal()
    assert identity.lambdify()(t=0.75, **values) == pytest.approx(expected, rel=1e-13)
    found = inverse.lambdify(compiled=False)(identity=[expected, 1, 1 - 2.0**-40], **values)
    assert_entrywise(found, [0.75, 0, 2.0**-40], 1e-10)
    if name != "LG":
        assert displayed(identity, values | {"t": R(3, 4)}) == pytest.approx(expected, rel=1e-13)
    if name in ("JC69", "F81+G+I"):
        assert displayed(inverse, values | {"identity": expected}) == pytest.approx(0.75, rel=1e-12)
    assert identity.check()
    assert inverse.check()
    assert not dataclasses.replace(inverse, expr=2 * inverse.expr).check()
    with pytest.raises(rs.RatesymError, match="unrelated"):
        inverse.lambdify()(identity=0.01, **values)


def test_the_inverse_to_many_digits():
    model = example("K80")
    time = model.time_to_identity().evalf(40, identity=0.5, kappa=2)
    assert abs(model.expected_identity().evalf(40, t=time, kappa=2) - 0.5) < 1e-39


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(["kappa", "R", "F84"], 2)))
def test_kappa_conversions_keep_the_ratio(source, target):
    pi = [0.1, 0.2, 0.3, 0.4]

    def ratio(kind, value):
        if kind == "R":
            return value
        flows = np.array(pi)[:, None] * example({"kappa": "HKY85", "F84": "F84"}[kind]).rates().lambdify()(
            kappa=value, pi=pi
        )
        return (flows[0, 2] + flows[1, 3]) / (flows[0, 1] + flows[0, 3] + flows[1, 2] + flows[2, 3])

    formula = rs.kappa_conversion(source, target)
    assert ratio(target, formula.lambdify()(3, pi=pi)) == pytest.approx(ratio(source, 3), rel=1e-13)
    assert formula.check()
    assert not dataclasses.replace(formula, expr=formula.expr + 1).check()


def test_gtr_orders():
    # PAML lists TC, TA, TG, CA and CG, relative to AG.
    assert rs.gtr_conversion("ratesym", "paml").lambdify()(1, 2, 3, 4, 5, 6).tolist() == [2.5, 1.5, 3, 0.5, 2]
    assert rs.gtr_conversion("PAML", "RAxML").lambdify()(2.5, 1.5, 3, 0.5, 2) == pytest.approx(
        np.arange(1, 7) / 6
    )
    assert rs.gtr_conversion("iqtree", "ratesym").lambdify()(AC=1, AG=2, AT=3, CG=4, CT=5).tolist() == [
        1,
        2,
        3,
        4,
        5,
        1,
    ]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: example("K80").transition().diff("omega"), "no parameter called omega"),
        (lambda: example("K80").transition().diff(), "variables"),
        (lambda: example("K80").expected_counts("AA"), "not a change"),
        (lambda: example("K80").dwell_times("X"), "no state X"),
        (lambda: example("K80+G").expected_counts(), "equal rates"),
        (lambda: example("K80").pattern_probability("(A:kappa,C)"), "name of a parameter"),
        (lambda: example("K80").pattern_probability("(A,C"), "bracket"),
        (lambda: example("K80").pattern_probability("(A,)"), "needs a state"),
        (lambda: example("LG").ts_tv_ratio(), "ACGT"),
        (lambda: example("reducible").expected_identity(), "each of"),
        (lambda: example("K80").expected_counts().lambdify()(t=0, kappa=2), "undefined"),
        (lambda: rs.gtr_conversion("MrBayes", "PAML"), "Expected one of"),
    ],
)
def test_mistakes(build, message):
    with pytest.raises(rs.RatesymError, match=message):
        build()


def test_a_root_state_is_part_of_the_pattern():
    model, values = example("HKY85"), {"kappa": 2, "pi": [0.1, 0.2, 0.3, 0.4]}
    pattern = model.pattern_probability("(A:x,A:y)C")
    first, second = model.lambdify()(t=[0.3, 0.7], **values)
    expected = 0.2 * first[1, 0] * second[1, 0]
    assert pattern.lambdify()(x=0.3, y=0.7, **values) == pytest.approx(expected, rel=1e-13)
    assert pattern.check()
