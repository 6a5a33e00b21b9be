import re
import shutil
import subprocess

import pytest
import sympy
from github_math import altered_by_github
from oracles import AWKWARD, at, example
from structures import KINDS, structured

import ratesym as rs
from ratesym.formulas.markdown import display_math
from ratesym.formulas.printers import as_text, text_name
from ratesym.io.expressions import parse_expression


def test_terminal_text():
    assert "P[A,C] = P[G,C] = π_C·(1 - exp(-β·t))" in str(example("HKY85").transition())
    assert "P[i,i] = 1/30 + 29·exp(-30·t/29)/30" in str(rs.model("Mk30").transition())
    assert str(example("K80").transition()["A"]["G"]).splitlines()[2].startswith("  P[A,G] = 1/4")


def test_matrices_are_drawn_with_their_labels_where_they_fit():
    assert str(example("JC69").transition()).splitlines()[2:9] == [
        "  P =     A   C   G   T",
        "      A [ p₀  p₁  p₁  p₁ ]",
        "      C [ p₁  p₀  p₁  p₁ ]",
        "      G [ p₁  p₁  p₀  p₁ ]",
        "      T [ p₁  p₁  p₁  p₀ ]",
        "",
        "  p₀ = 1/4 + 3·exp(-4·t/3)/4",
    ]
    rates = example("HKY85").rates()
    assert "Q = β ·" in str(rates)
    assert "G [ κ·π_A   π_C    -q_G   π_T  ]" in str(rates)
    assert r"\begin{array}{c|cccc}" in rates.latex()
    assert max(map(len, str(rs.model("LG").rates()).splitlines())) <= 100


@pytest.mark.parametrize("name", ["F84", "T92", "TPM2u", "circulant", "numeric quadratic"])
def test_text_reads_back_to_the_same_value(name):
    formula = example(name).transition()
    symbols = sorted({*formula.where, *example(name).parameters, rs.t}, key=lambda s: -len(text_name(s.name)))
    values = {symbol.name: sympy.Rational(k + 3, 7) for k, symbol in enumerate(symbols)}
    for expression in [*formula.expr, *formula.where.values()]:
        if not expression.has(sympy.cos, sympy.sin):
            text = as_text(expression.xreplace({s: sympy.Symbol(f"n{k}x") for k, s in enumerate(symbols)}))
            read = at(parse_expression(text), {f"n{k}x": values[s.name] for k, s in enumerate(symbols)})
            assert complex(read) == pytest.approx(complex(at(expression, values)))


def test_notebooks_get_mathematics():
    assert r"\pi_{\mathrm{R}}" in example("HKY85").transition()._repr_latex_()
    assert r"\kappa" in example("K80")._repr_latex_()
    assert "$$" in example("K80").reversibility()._repr_markdown_()


def hostile():
    names = [sympy.Symbol(name) for name in (r"\input{x}", "50%_a_b", "速度", "é^'")]
    return rs.Model(
        [["*", *names[:2]], [names[2], "*", 1], [names[3], 1, "*"]],
        states=["$a}", r"b_\end", "#&~ 中"],
        name=r"\bad{%_",
    )


def test_names_stay_text_in_latex():
    for result in (hostile().transition(), hostile().reversibility()):
        assert not re.search(r"\\input|\\bad|(?<!\\)[%#]|\\end(?!\{)", result.latex(document=True))


@pytest.mark.parametrize("name", ["GTR", "UNREST", "hostile", "real or complex", "functions"])
def test_markdown_leaves_the_mathematics_alone(name):
    model = hostile() if name == "hostile" else example(name)
    for result in (model.reversibility(), model.eigenvalues(), model.transition().diff(rs.t)):
        assert altered_by_github(result.markdown()) == []


@pytest.mark.parametrize(
    "latex",
    [
        r"a\,b\;c\:d\!e",
        "a \\\\\nb",
        r"\left\{\|x\|\right\}",
        r"\mathrm{a\_b\#\$\%\&}",
        r"\mathrm{a}_{1} + b_{2}",
        r"a*b*c",
        r"a<b>c",
        r"\mathrm{`a`}",
        r"\mathrm{[a](b)}",
        "a\n- b",
        r"\operatorname{acos}(x)",
    ],
)
def test_each_hazard_of_markdown_is_removed(latex):
    assert altered_by_github(f"$$\n{latex}\n$$") != []
    assert altered_by_github(display_math(latex)) == []


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize(
    "name", ["GTR", "HKY85", "UNREST", "hostile", "real or complex", "cubic with a pair", "functions"]
)
def test_latex_compiles(name, tmp_path):
    model = hostile() if name == "hostile" else example(name)
    for result in (
        model.reversibility(),
        model.eigenvalues(),
        model.transition().diff(rs.t),
        model.transition(),
    ):
        (tmp_path / "a.tex").write_text(result.latex(document=True), encoding="utf-8")
        run = subprocess.run(
            ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            errors="replace",
        )
        assert run.returncode == 0, run.stdout[-800:]
    if name not in (*AWKWARD, "hostile", "UNREST"):
        assert "(1 page" in run.stdout
        assert "Overfull" not in run.stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_rule_compiles_and_fits_the_page(tmp_path):
    models = list(map(structured, KINDS))
    results = [r for m in models for r in (m.transition(), m.stationary(), m.eigenvalues())]
    results += [m.with_gamma().transition().diff("t") for m in models]
    documents = [
        result.latex(document=True).split("{document}") for result in results if hasattr(result, "rule")
    ]
    bodies = "\n\n".join(body.removesuffix("\\end") for _, body, _ in documents)
    text = f"{documents[0][0]}{{document}}{bodies}\\end{{document}}"
    (tmp_path / "a.tex").write_text(text, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-800:]
    assert "Overfull" not in run.stdout


@pytest.mark.parametrize(
    ("first", "second"), [("k1", "k_1"), ("E", "exp(1)"), ("e", "exp(1)"), ("kA", "k_A")]
)
def test_different_symbols_look_different(first, second):
    rates = rs.Model([["*", first], [second, "*"]]).rates()
    one, other = rates[0, 1], rates[1, 0]
    for shown in (str, rs.Formula.latex, lambda formula: f"= {formula.as_dict()['formula']}"):
        assert shown(one).rpartition("=")[2] != shown(other).rpartition("=")[2]
