"""Limits at the edge of the allowed values, Jacobians in arithmetic, and names with LaTeX's marks."""

import numpy
import pytest
import sympy
from sympy import exp, oo

import ratesym as rs

DECAY = rs.Model([["*", "a", 0], [0, "*", "b"], [0, 0, 0]], states="xyz")


def change(name="JC69"):
    return rs.model(name).transition()["A", "C"]


def test_a_mean_given_both_ends_has_its_limit_where_a_path_closes():
    assert DECAY.expected_counts("x>y")["x", "y"].limit("a", 0).explicit() == 1
    # The moment s of the one change has a density in proportion to exp(b·s).
    mean = (2 * DECAY.dwell_times("x"))["x", "y"].subs(a=0)
    assert mean.lambdify()(t=1, b=1) == pytest.approx(2 / numpy.expm1(1), rel=1e-12)
    assert mean.check()
    assert DECAY.subs(a=0).dwell_times("x")["x", "y"].explicit() == 0


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: change().subs(t="1/x").limit("x", 0), sympy.Rational(1, 4)),
        (lambda: change().subs(t="1/(1 - x)").limit("x", 1), sympy.Rational(1, 4)),
        (lambda: change().subs(t="-x").limit("x", "-oo"), sympy.Rational(1, 4)),
        (lambda: DECAY.transition()["x", "x"].subs(a="1/t").limit("t", 0), exp(-1)),
        (lambda: change("JC69+I").limit("p_inv", 1), 0),
        (lambda: change("JC69+G").limit("alpha", 0), 0),
    ],
)
def test_a_limit_at_a_point_that_is_not_allowed_itself(make, expected):
    limit = make()
    assert limit.explicit() == expected
    assert limit.check()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: change().subs(t="-x").limit("x", oo), "t must not be negative"),
        (lambda: change().limit("t", -oo), "t must not be negative"),
        (lambda: (4 * change()).apply(sympy.floor).limit("t", oo), "floor"),
        (lambda: change().apply(sympy.ceiling).limit("t", 0), "ceiling"),
        (lambda: change().apply(sympy.sign).limit("t", 0), "sign"),
        (lambda: change().subs(t="1/x").subs(x=0), "not finite there. Use limit"),
        (lambda: change().subs(t="oo"), "use limit"),
        (lambda: change("F81") / "pi", "all the frequencies"),
        (lambda: change("F81").subs(t="2*π"), "all the frequencies"),
    ],
)
def test_what_would_mislead_is_refused(action, message):
    with pytest.raises(rs.RatesymError, match=message):
        action()


@pytest.mark.parametrize("rows", [slice(None), "A"])
def test_a_jacobian_over_its_original_is_that_of_the_logarithm(rows):
    P = rs.model("K80").transition()[rows]
    scores = P.jacobian() / P
    f = P.lambdify()
    step = 1e-6
    slopes = [numpy.log(f(0.3 + dt, 2 + dk) / f(0.3 - dt, 2 - dk)) for dt, dk in step * numpy.eye(2)]
    assert scores.lambdify()(0.3, 2) == pytest.approx(numpy.stack(slopes, -1) / (2 * step), abs=1e-8)
    assert (P * P.jacobian()).axes == scores.axes == (*P.axes, ("t", "kappa"))
    assert scores.check()


def test_names_with_latex_marks_are_the_plain_names():
    k, alpha = sympy.symbols(r"k_{12} \alpha_{h}")
    model = rs.Model([["*", k], [alpha, "*"]], states=["O", "C_{1}"])
    P = model.transition()
    assert set((P * "k_12").subs(t=r"1/\alpha_{h}").parameters) == {k, alpha}
    assert r"\alpha_{\mathrm{h}} + k_{12}" in P.latex()
    assert "double alpha_h, double k_12" in P.code("c", plain=True)
    claim = r"P[O,C_{1}] = k_{12}*(1 - exp(-(k_{12} + \alpha_{h})*t))/(k_{12} + \alpha_{h})"
    assert model.verify(transition=claim).holds
    assert list(map(str, rs.Model([["*", "k_{12}"], [r"\mu", "*"]]).parameters)) == ["k_12", "mu"]


def test_an_exported_product_is_named_in_its_comment():
    P = rs.model("JC69").transition()
    assert (P @ P).code("c").startswith("// P times P.")
