"""Exported code as people paste it: its length, its names, and its values beside mpmath's."""

import re
import shutil
import subprocess
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy

import ratesym as rs
from ratesym.cli.main import main

LANGUAGES = ("python", "c", "r", "julia")
PROGRAMS = {"c": "gcc", "r": "Rscript", "julia": "julia"}
WARNINGS = ["-Wall", "-Wextra", "-Wvla", "-pedantic", "-Werror"]
PI = [0.1, 0.2, 0.3, 0.4]
GTR = [1.3, 4, 0.6, 0.9, 5, 1, *PI]


@cache
def model(name):
    return rs.from_edges(name) if ":" in name else rs.model(name)


def function(formula, plain=False):
    namespace = {}
    exec(formula.code("python", "f", plain=plain), namespace)
    return namespace["f"]


def exponential(of, time, *values):
    """P(t) by mpmath, from the rate matrix alone."""
    given = dict(zip(of.parameters, (sympy.Rational(str(value)) for value in values), strict=True))
    rates = of.rates().explicit().xreplace(given)
    with mpmath.workdps(60):
        return np.array(mpmath.expm(mpmath.matrix(rates.tolist()) * mpmath.mpf(time)).tolist(), float)


def run(language, texts, calls, folder):
    """The values of each call, given as a name, its arguments and the number of entries."""
    if not shutil.which(PROGRAMS[language]):
        pytest.skip(f"{PROGRAMS[language]} is not installed")
    show = {
        "c": '{0}({1}, out); for (int k = 0; k < {2}; k++) printf("%.17g ", out[k]); puts("");',
        "r": 'x <- {0}({1}); cat(sprintf("%.17g", if (is.array(x)) aperm(x) else x), "\\n")',
        "julia": 'x = {0}({1}); println(join(ndims(x) > 1 ? permutedims(x, ndims(x):-1:1) : x, " "))',
    }[language]
    lines = [show.format(name, ", ".join(map(repr, values)), width) for name, values, width in calls]
    if language == "c":
        lines = ["#include <stdio.h>", "int main(void) { static double out[4096];", *lines, "}"]
    path = folder / f"a.{language}"
    path.write_text("\n".join([*texts, *lines, ""]))
    command = {"r": ["Rscript", path], "julia": ["julia", "--compile=min", path]}.get(
        language, [folder / "a"]
    )
    if language == "c":
        subprocess.run(["gcc", "-std=c99", *WARNINGS, path, "-lm", "-o", folder / "a"], check=True)
        if shutil.which("g++"):
            subprocess.run(["g++", "-x", "c++", "-fsyntax-only", *WARNINGS, path], check=True)
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Warning" not in done.stderr
    return [np.array(line.split(), float) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("name", "plain", "most"), [("JC69", False, 30), ("TN93", True, 50), ("GTR", True, 120)]
)
def test_lengths(language, name, plain, most):
    code = model(name).transition().code(language, plain=plain)
    assert len(code.splitlines()) <= most
    assert max(map(len, code.splitlines())) <= 150
    if plain:
        assert {"beta", "lambda_1", "pi_R"} <= set(re.findall(r"\w+", code))
        assert ("eigenvalues meet" in " ".join(re.sub("#|//", "", code).split())) == (name == "GTR")


def test_nothing_needless_is_written():
    code = model("HKY85").transition().code("c")
    assert not re.search(r"\b([vxa]\d+|parts|deflate\w*|limit)\b", code)
    assert "pi_R = pi_A + pi_G" in code


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("JC69", []),
        ("F81", [0, 0.5, 1e-9, 0.499999999]),
        ("a <-> b: u, v", [1e-3, 1e3]),
        ("a <-> b: u, v", [0, 0]),
        ("a -> b: u", [0.7]),
    ],
)
def test_a_form_without_fallback_keeps_its_digits(name, values):
    formula = model(name).transition()
    assert "uniformisation" not in formula.code("python")
    times = [0, 1e-300, 1e-12, 0.3, 40, 300]
    for time, found in zip(times, function(formula)(times, *values), strict=True):
        np.testing.assert_allclose(found, exponential(model(name), time, *values), rtol=1e-12)
    for bad in (-1, np.nan, np.inf):
        with pytest.raises(ValueError, match=r"negative|finite"):
            function(formula)([1, bad], *values)


@pytest.mark.parametrize(
    ("name", "values"),
    [("K80", [3]), ("F81", PI), ("TN93", [2, 5, *PI]), ("GTR", GTR), ("a <-> b: u, v", [1, 2])],
)
def test_plain_transitions_beside_mpmath(name, values):
    times = [0, 1e-12, 0.3, 50]
    for time, found in zip(times, function(model(name).transition(), True)(times, *values), strict=True):
        np.testing.assert_allclose(found, exponential(model(name), time, *values), rtol=1e-12)


@cache
def plain_jobs():
    k80 = model("K80").transition()
    return [
        (model("HKY85+G").transition(), [1e-12, 2, *PI, 0.5]),
        (model("F81+G").transition(), [1e-12, *PI, 0.5]),
        (model("JC69+G4").transition(), [1e-12, 0.5]),
        (model("F81").transition().diff("pi_A"), [1e-12, *PI]),
        (model("TN93").distance(), [1e-12, 2e-12, 3e-12, *PI]),
        (model("a <-> b: u, v").stationary(), [1, 2]),
        (model("a -> b: u; b -> c: v; c -> a: w").transition(), [0.5, 1, 2, 3]),
        (k80.subs(t="x") @ k80.subs(t="y"), [1e-12, 2e-12, 3]),
        (k80.jacobian("t", "kappa"), [0.3, 2]),
        (rs.product("K80", "K80").transition(), [1e-12, 2]),
    ]


def test_plain_formulas_in_python():
    for formula, values in plain_jobs():
        expected = formula.lambdify(compiled=False)(*values)
        found = function(formula, True)(np.full((2, 1), values[0]), *values[1:-1], np.full(3, values[-1]))
        np.testing.assert_allclose(found, np.broadcast_to(expected, (2, 3, *expected.shape)), rtol=1e-11)


@pytest.mark.parametrize("language", ["c", "r", pytest.param("julia", marks=pytest.mark.slow)])
def test_plain_formulas_in_other_languages(language, tmp_path):
    texts = [formula.code(language, f"f{k}", plain=True) for k, (formula, _) in enumerate(plain_jobs())]
    expected = [np.ravel(formula.lambdify(compiled=False)(*values)) for formula, values in plain_jobs()]
    calls = [(f"f{k}", values, len(expected[k])) for k, (_, values) in enumerate(plain_jobs())]
    for found, wanted in zip(run(language, texts, calls, tmp_path), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-11)


def test_rows_that_need_the_fallback_are_broadcast_with_the_others():
    times = np.array([[0], [1e-12], [0.3], [1e4]])
    kappas = [0, 1e-9, 2]
    found = function(model("HKY85").transition())(times, kappas, *PI)
    for i, j in np.ndindex(found.shape[:2]):
        expected = exponential(model("HKY85"), times[i, 0], kappas[j], *PI)
        np.testing.assert_allclose(found[i, j], expected, rtol=1e-12)
    assert function(model("HKY85").transition())([], 2, *PI).shape == (0, 4, 4)


def test_independent_parts_are_multiplied_in_a_loop(tmp_path):
    whole = rs.product("K80", model("a <-> b: u, v"), "K80")
    order = np.random.default_rng(0).permutation(32).tolist()
    shuffled = rs.Model(whole.rate_matrix.extract(order, order), [whole.states[k] for k in order])
    formula = shuffled.transition()
    values = [0.3, *(1.5 + k for k in range(len(formula.parameters) - 1))]
    expected = shuffled.lambdify(compiled=False)(*values)
    np.testing.assert_allclose(function(formula)(*values), expected, rtol=1e-12)
    code = formula.code("c", "f")
    assert len(code.splitlines()) < 400
    np.testing.assert_allclose(
        run("c", [code], [("f", values, 1024)], tmp_path)[0], expected.ravel(), rtol=1e-12
    )


@pytest.mark.parametrize("language", ["python", "c", "r", pytest.param("julia", marks=pytest.mark.slow)])
def test_reserved_words_and_hostile_labels(language, tmp_path):
    words = (
        "exp matrix new class gamma lambda end function c pi I y0 expm1 ok listed ONE both range beta p_1_2"
    )
    symbols = list(map(sympy.Symbol, words.split()))
    rates = [["*", sum(symbols[:10])], [sum(symbols[10:]), "*"]]
    labels = ["*/ \\", '=# "$(x) ??/']
    two = rs.Model(rates, labels, name="coding: nothing\n*/")
    three = rs.Model([[*rates[0], 1], [*rates[1], 2], [1, 2, "*"]], [*labels, "z"])
    jobs = [(two.transition(), False), (two.transition(), True), (three.transition(closed_form=False), False)]
    values = [0.01, *range(1, 21)]
    texts = [formula.code(language, f"f{k}", plain) for k, (formula, plain) in enumerate(jobs)]
    expected = [np.ravel(formula.lambdify(compiled=False)(*values)) for formula, _ in jobs]
    if language == "python":
        namespace = {}
        exec("\n".join(texts).encode(), namespace)
        found = [np.ravel(namespace[f"f{k}"](*values)) for k in range(len(jobs))]
    else:
        found = run(language, texts, [(f"f{k}", values, len(x)) for k, x in enumerate(expected)], tmp_path)
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), rtol=1e-12)


@pytest.mark.parametrize(
    ("language", "name"),
    [("c", "gamma"), ("c", "y0"), ("c", "new"), ("r", "c"), ("julia", "exp"), ("python", "np")],
)
def test_a_name_that_the_language_has_taken(language, name):
    with pytest.raises(rs.RatesymError, match=f"such as my_{name}"):
        model("JC69").transition().code(language, name)


def test_where_there_is_no_plain_form():
    with pytest.raises(rs.RatesymError, match=r"no plain form.*default export"):
        model("K80").transition(closed_form=False).code("c", plain=True)
    with pytest.raises(rs.RatesymError, match="not in stan"):
        model("K80").transition().code("stan", plain=True)


def test_the_command_line(tmp_path, capsys):
    (tmp_path / "gamma.txt").write_text("a <-> b: u, v\n")
    main(["derive", str(tmp_path / "gamma.txt"), "--format", "c", "--plain"])
    code = capsys.readouterr().out
    assert "void gamma_txt_transition(" in code
    assert "not checked" in code
