import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import sympy
from oracles import assert_entrywise, example

import ratesym as rs

PI = [0.1, 0.2, 0.3, 0.4]
HOSTILE = [
    "lambda",
    "int",
    "out",
    "c",
    "κ",
    'x"); system("x") */ $y\\',
    "NAN",
    "f_evaluate",
    "exp",
    "end",
    "t_",
    "np",
]


@cache
def jobs():
    """Formulas with points to try: ordinary ones, and those that need the general method."""
    names = iter(map(sympy.Symbol, HOSTILE))
    hostile = rs.Model(
        [["*" if i == j else next(names) for j in range(4)] for i in range(4)],
        ['a"', "*/", "$(b)", "\\"],
        name="*/\n??/",
    )
    gtr = [
        [time, *rates, *PI]
        for time in (0, 1e-12, 0.3, 1e18)
        for rates in ([1, 2, 3, 4, 5, 6], [1] * 6, [1e-3, 1e3, 0, 0, 1, 1])
    ]
    return [
        (example("HKY85").transition(), [[1e-12, 2, *PI], [0.5, 2, *PI], [30, 5, 0, 0.5, 0, 0.5]]),
        (example("GTR").transition(), gtr),
        (example("GTR").transition().diff("a", "t"), gtr[3:9]),
        (example("GTR+G+I").transition(), [[*point, 0.5, 0.2] for point in gtr[::2]]),
        (example("meeting").transition()[0], [[0.7, 3, 3], [0.7, 3, 4]]),
        (example("LG").transition(closed_form=False), [[0.5]]),
        (example("K80").stationary(), [[]]),
        (example("TN93+G").distance(), [[1e-12, 2e-12, 1e-12, *PI, 0.5], [0.02, 0.05, 0.1, *PI, 2]]),
        (example("GTR").distance_variance(), [[0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 500, *PI]]),
        (example("HKY85").expected_counts(), [[0.4, 2, *PI]]),
        (example("HKY85").time_to_identity(), [[0.6, 2, *PI], [1, 2, *PI]]),
        (rs.Chain([["*", "a"], ["b", "*"]]).transition(), [[13, 0.1, 0.2]]),
        (hostile.transition(closed_form=False), [[0.1, *range(1, 13)]]),
    ]


def calls():
    for number, (formula, points) in enumerate(jobs()):
        for point in points:
            yield (
                f"f{number}",
                ", ".join(repr(float(x)) for x in point),
                formula.lambdify(compiled=False)(*point),
            )


def source(language):
    return "\n".join(formula.code(language, name=f"f{number}") for number, (formula, _) in enumerate(jobs()))


def compare(lines):
    for (_, _, expected), line in zip(calls(), lines, strict=True):
        found = np.array(line.split(), float)
        np.testing.assert_allclose(
            found, np.ravel(expected), rtol=1e-12, atol=1e-13 * abs(expected).max() * (np.min(expected) < 0)
        )


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout.splitlines()


def test_python():
    code, namespace = source("python"), {}
    assert {
        line.split()[1] for line in code.splitlines() if line.strip().startswith(("import ", "from "))
    } == {"numpy", "warnings"}
    exec(code, namespace)
    compare(" ".join(map(str, np.ravel(eval(f"{name}({point})", namespace)))) for name, point, _ in calls())
    assert_entrywise(
        namespace["f0"]([[0.1], [0.2]], [1, 2, 3], *PI),
        example("HKY85").lambdify()([[0.1], [0.2]], [1, 2, 3], *PI),
    )
    with pytest.raises(ValueError, match="sum to 1"):
        namespace["f0"](1, 2, 1, 1, 1, 1)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_c(tmp_path):
    body = [
        f"{name}({point}{', ' if point else ''}out); "
        f'for (int k = 0; k < {np.size(expected)}; k++) printf("%.17g ", out[k]); puts("");'
        for name, point, expected in calls()
    ]
    invalid = "f0(-1, 2, 0.25, 0.25, 0.25, 0.25, out); return !isnan(out[15]);"
    (tmp_path / "a.c").write_text(
        "\n".join(
            [source("c"), "#include <stdio.h>", "int main(void) { double out[400];", *body, invalid, "}"]
        )
    )
    run(
        "cc",
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Wvla",
        "-Werror",
        "-O1",
        tmp_path / "a.c",
        "-lm",
        "-o",
        tmp_path / "a",
    )
    compare(run(tmp_path / "a"))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r(tmp_path):
    body = [f'cat(sprintf("%.17g", t({name}({point}))), "\\n")' for name, point, _ in calls()]
    invalid = 'stopifnot(inherits(try(f0(-1, 2, 0.25, 0.25, 0.25, 0.25), silent = TRUE), "try-error"))'
    (tmp_path / "a.R").write_text("\n".join([source("r"), *body, invalid]))
    compare(run("Rscript", tmp_path / "a.R"))


@pytest.mark.skipif(not shutil.which("julia"), reason="Julia is not installed")
def test_julia(tmp_path):
    body = [f'println(join(transpose({name}({point})), " "))' for name, point, _ in calls()]
    (tmp_path / "a.jl").write_text("\n".join([source("julia"), *body]))
    compare(run("julia", "-O0", tmp_path / "a.jl"))


def test_a_language_is_one_file(tmp_path):
    (tmp_path / "names.py").write_text(
        'RESERVED = "t"\n\ndef write(export): return " ".join(export.arguments)'
    )
    script = f"""
import pkgutil, sys
modules = pkgutil.iter_modules
def with_extra(path):
    path.append({str(tmp_path)!r})
    return modules(path)
pkgutil.iter_modules = with_extra
import ratesym.codegen.backends
pkgutil.iter_modules = modules
from ratesym.cli.main import main
import ratesym.cli.options.models
assert "sympy" not in sys.modules
main(["derive", "K80", "--format", "names"])
"""
    assert run(sys.executable, "-c", script) == ["t_ kappa"]


def test_signatures():
    formula = example("HKY85").transition()
    assert (
        "void hky(double t, double kappa, double pi_A, double pi_C, double pi_G, double pi_T, double *out)"
        in formula.code("C", name="hky")
    )
    assert "hky <- function(t, kappa, pi_A, pi_C, pi_G, pi_T)" in formula.code("r", name="hky")


@pytest.mark.parametrize(
    ("language", "name", "message"),
    [("rust", "f", "no language"), ("c", "f(){}", "cannot name"), ("c", "int", "cannot name")],
)
def test_refusals(language, name, message):
    with pytest.raises(rs.RatesymError, match=message):
        example("JC69").transition().code(language, name)
