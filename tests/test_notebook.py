"""The notebook's cells are run in order as a kernel would run them, and what they show must render."""

import ast
import json

import mpmath
import numpy
import pytest
import sympy
from github_math import altered_by_github
from oracles import ROOT

import ratesym as rs

NOTEBOOK = json.loads((ROOT / "examples" / "tour.ipynb").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def shown():
    """The value of each cell's last expression, by the text of that expression."""
    names = {}
    values = {}
    for cell in NOTEBOOK["cells"]:
        if cell["cell_type"] == "code":
            *statements, last = ast.parse("".join(cell["source"])).body
            exec(compile(ast.Module(statements, []), cell["id"], "exec"), names)
            values[ast.unparse(last)] = eval(ast.unparse(last), names)
    return values


def test_it_is_in_nbformat_4():
    cells = NOTEBOOK["cells"]
    assert (NOTEBOOK["nbformat"], NOTEBOOK["nbformat_minor"]) == (4, 5)
    assert len({cell["id"] for cell in cells}) == len(cells)
    for cell in cells:
        extra = {"code": {"execution_count", "outputs"}, "markdown": set()}[cell["cell_type"]]
        assert cell.keys() == {"cell_type", "id", "metadata", "source"} | extra


def test_results_render(shown):
    results = [value for value in shown.values() if type(value).__module__.startswith("ratesym.")]
    assert {rs.Model, rs.Formula, rs.Steps, rs.Verification} <= set(map(type, results))
    for result in results:
        text = (getattr(result, "_repr_markdown_", None) or result._repr_latex_)()
        assert "$$" in text and text.count("$$") % 2 == 0
        assert text.count("{") == text.count("}")
        assert altered_by_github(text) == []


def test_results_are_what_the_text_says(shown):
    def starting(text):
        return [value for source, value in shown.items() if source.startswith(text)]

    assert shown["P.check()"] is True
    assert starting("P.subs")[0].expr.is_zero_matrix
    assert starting("ratio.series")[0].explicit().subs(rs.t, 0) == sympy.Symbol("kappa") / 2
    assert starting("ratio.limit")[0].expr == sympy.S.Half
    assert [proof.holds for proof in starting("k80.verify")] == [True, False]
    with mpmath.workdps(60):
        rates = mpmath.matrix([[-4, 1, 2, 1], [1, -4, 1, 2], [2, 1, -4, 1], [1, 2, 1, -4]]) / 4
        expected = [1 - mpmath.expm(rates * mpmath.mpf(time))[0, 0] for time in ("1e-20", "0.1", "1")]
        assert abs(starting("changed.evalf")[0] - expected[1]) < 1e-30
    numpy.testing.assert_allclose(starting("changed.lambdify")[0], numpy.array(expected, float), rtol=1e-12)
