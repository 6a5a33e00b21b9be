"""Worked derivations and the diagonalisation."""

import json
import pickle
import re
import shutil
import subprocess
from dataclasses import replace

import numpy
import pytest
import scipy.linalg
import sympy
from structures import KINDS

import ratesym as rs
from ratesym.checks import worked


def own(text):
    return rs.Model([row.split() for row in text.split(";")])


def chain(text):
    return rs.Chain([row.split() for row in text.split(";")])


DEFECTIVE = "* a 0; 0 * a; 0 0 *"
FORMULAS = {
    **{
        name: lambda name=name: rs.model(name).transition()
        for name in ("JC69", "F81", "HKY85", "GTR", "UNREST", "K80+G+I", "K80+G4", "JC69+R2")
    },
    "defective": lambda: own(DEFECTIVE).transition(),
    "complex": lambda: own("* 1 0; 0 * 1; 1 0 *").transition(),
    "real pair": lambda: own("* a 0; b * c; 0 d *").transition(),
    "reducible": lambda: own("* 0 0; a * b; 0 0 *").transition(),
    "named rates": lambda: own("* S/(1-exp(-S)) 1; S/(exp(S)-1) * exp(k); 1 2 *").transition(),
    "covarion": lambda: rs.model("K80").covarion().transition(),
    "three parts": lambda: rs.product(own("* a; b *"), own("* c; d *"), rs.model("JC69")).transition(),
    "powers": lambda: chain("* a; b *").transition(),
    "chain's stationary": lambda: chain("* a 0; 0 * b; c 0 *").stationary(),
    "stationary": lambda: rs.model("UNREST").stationary(),
    "scale": lambda: rs.model("TN93").scale(),
    "eigenvalues": lambda: rs.model("K80").eigenvalues(),
    "diagonalisation": lambda: rs.model("TN93").diagonalisation(),
    "distance": lambda: rs.model("TN93").distance(),
    "gamma distance": lambda: rs.model("K80+G+I").distance(),
    "GTR's distance": lambda: rs.model("GTR").distance(),
    "log-odds": lambda: rs.log_odds("K80"),
    "entry": lambda: rs.model("F81").transition()["A", "C"],
    "walk": lambda: KINDS["biased"][0]().transition(),
    "cycle": lambda: KINDS["cycle"][0]().transition(),
    "equal input": lambda: KINDS["equal input"][0]().transition(),
    "stages": lambda: KINDS["stages"][0]().transition(),
    "Cardano": lambda: own("* 1 0 0; 0 * 2 0; 0 0 * 1; 3 0 0 *").transition(),
    "derivative": lambda: rs.model("K80").transition().diff("t"),
    "no steps": lambda: rs.model("K80").holding_times(),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_steps_hold_and_say_nothing_trivial(name):
    steps = FORMULAS[name]().steps()
    assert steps.check()
    assert not re.search(r"^ +(\S+) = \1$", str(steps), re.MULTILINE)
    assert not re.search(r"π\[(\w+)\] = π_\1$|^ +λ\S = λ\S$", str(steps), re.MULTILINE)
    assert not re.search(r"\[U[0-9A-F]{4}\]", steps.latex())


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_structure_has_steps(kind):
    assert KINDS[kind][0]().transition().steps().check()


def slips(line):
    """The line with one displayed value wrong."""
    match line:
        case worked.Let():
            yield replace(line, value=line.value + sympy.Rational(1, 7))
        case worked.Table() if line.is_shown:
            for k in (0, -1):
                rows = [list(row) for row in line.rows]
                rows[k][k] += 1
                yield replace(line, rows=rows)
        case worked.Equal():
            yield replace(line, sides=(*line.sides[:-1], line.sides[-1] + 1))
        case worked.Characteristic() | worked.Roots():
            yield replace(line, polynomial=line.polynomial + 1)
        case worked.MatrixEquation():
            yield replace(line, right=[*line.right, (sympy.S.One, ())])
        case worked.KroneckerEquation():
            yield replace(line, terms=line.terms[1:])
        case worked.Diagonalises():
            yield replace(line, factor=2 * line.factor)
            yield replace(line, scale=2 * line.scale)
        case worked.Multiple():
            yield replace(line, factor=2 * line.factor)
        case worked.Exponentiates():
            yield replace(line, time=2 * line.time)


@pytest.mark.parametrize(
    "name",
    [
        *("JC69", "defective", "complex", "powers", "chain's stationary", "gamma distance", "log-odds"),
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("HKY85", "GTR", "covarion", "real pair", "walk", "cycle", "equal input", "stages")
        ),
    ],
)
def test_a_slip_in_any_displayed_line_fails_the_check(name):
    steps = FORMULAS[name]().steps()
    count = 0
    for k, step in enumerate(steps.steps):
        for m, line in enumerate(step.parts):
            for wrong in slips(line):
                changed = replace(step, parts=[*step.parts[:m], wrong, *step.parts[m + 1 :]])
                assert not replace(steps, steps=(*steps.steps[:k], changed, *steps.steps[k + 1 :])).check(), (
                    wrong
                )
                count += 1
    assert count > 2


def test_frequencies_in_many_rates_are_confirmed_and_not_restated():
    states = list("ABCDEFGHIJ")
    model = rs.Model([["*" if a == b else f"pi_{b}" for b in states] for a in states], states)
    steps = model.stationary().steps()
    assert steps.check()
    assert "Q_AB·π_A = Q_BA·π_B = π_A·π_B" in str(steps)
    assert "π[A] = π_A" not in str(steps)


def test_hky_has_the_textbook_eigenvectors():
    """Hasegawa, Kishino and Yano's, with each column cleared of fractions."""
    a, c, g, t = sympy.symbols("pi_A pi_C pi_G pi_T")
    expected = [[1, c + t, g, 0], [1, -a - g, 0, t], [1, c + t, -a, 0], [1, -a - g, 0, -c]]
    assert rs.model("HKY85").diagonalisation().U.explicit().tolist() == expected


@pytest.mark.parametrize("name", ["JC69", "F81", "TN93", "GTR", "UNREST"])
def test_diagonalisation_gives_scipys_exponential(name):
    model = rs.model(name)
    rng = numpy.random.default_rng(1)
    values = {s.name: rng.uniform(0.5, 3) for s in model.parameters if not s.name.startswith("pi_")}
    if len(values) < len(model.parameters):
        values["pi"] = [0.1, 0.2, 0.3, 0.4]
    parts = model.diagonalisation()
    u, eigenvalues, inverse = (part.lambdify(compiled=False)(**values) for part in parts)
    expected = scipy.linalg.expm(model.rates().lambdify(compiled=False)(**values))
    assert parts.check()
    numpy.testing.assert_allclose(u * numpy.exp(eigenvalues) @ inverse, expected, atol=1e-12)


def test_a_defective_matrix_is_refused_with_the_reason():
    with pytest.raises(
        rs.RatesymError, match="eigenvalue -a occurs 2 times, and has a Jordan block of size 2"
    ):
        own(DEFECTIVE).diagonalisation()


@pytest.mark.parametrize("name", ["HKY85", "powers", "log-odds", "distance", "diagonalisation"])
def test_steps_survive_pickling(name):
    formula = FORMULAS[name]()
    assert str(pickle.loads(pickle.dumps(formula)).steps()) == str(formula.steps())


def test_the_steps_check_the_formula_that_they_were_asked_of():
    formula = rs.model("K80").transition()
    assert not replace(formula, expr=2 * formula.expr).steps().check()


def test_command_line(cli):
    status, out, err = cli("derive", "K80", "--steps", "--check", "--json")
    assert status == 0 and "every step holds" in err
    assert "The eigenvectors" in [step["title"] for step in json.loads(out)["steps"]]
    status, out, _ = cli("derive", "K80", "--what", "diagonalisation", "--json")
    assert status == 0 and json.loads(out)["eigenvalues"][0] == "0"
    status, _, err = cli("derive", "K80", "--steps", "--format", "c")
    assert status != 0 and "--steps is written as" in err


DOCUMENTS = {
    **{name: lambda name=name: FORMULAS[name]().steps() for name in FORMULAS},
    "long left side": lambda: KINDS["group"][0]().transition().steps(),
    "note on roots": lambda: rs.model("UNREST").eigenvalues(),
    "note on categories": lambda: rs.model("GTR+G4+I").transition(),
    "proof": lambda: rs.model("UNREST").reversibility(),
}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents_compile_and_fit_the_page(name, tmp_path):
    (tmp_path / "steps.tex").write_text(DOCUMENTS[name]().latex(document=True), encoding="utf-8")
    subprocess.run(["pdflatex", "-interaction=batchmode", "steps.tex"], cwd=tmp_path, check=True)
    assert "Overfull" not in (tmp_path / "steps.log").read_text(errors="replace")
