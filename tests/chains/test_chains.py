import dataclasses
import json
import pickle

import numpy as np
import pytest
import scipy.linalg
import sympy
from hypothesis import given
from hypothesis import strategies as st
from oracles import CASES, ROOT, assert_entrywise, at, displayed, example

import ratesym as rs

R = sympy.Rational
FIVE = ROOT / "examples" / "five_states.csv"
VALUES = {"a": R(1, 8), "b": R(3, 8), "c": R(1, 2)}
KINDS = {
    "two states": "* a; b *",
    "defective": "* a 0; 0 * a; 0 0 1",
    "nilpotent": "0 1 0; 0 0 1; 0 0 1",
    "cycle": "0 1 0; 0 0 1; 1 0 0",
    "lazy cycle": "* a 0; 0 * a; a 0 *",
    "complex": "0.1 0.7 0.2; 0 0.3 0.7; 0.6 0 0.4",
    "real or complex": "* a 0; 0 * b; c 0 *",
    "real roots": "* a b; c * 0; a 0 *",
    "real cubic": "* 0.02 0.05 0.01; 0.02 * 0.02 0.03; 0.05 0.02 * 0.02; 0.01 0.03 0.02 *",
    "cubic with a pair": "* 0.1 0 0; 0 * 0.2 0; 0 0 * 0.3; 0.4 0 0.1 *",
    "five-cycle": "0 1 0 0 0; 0 0 1 0 0; 0 0 0 1 0; 0 0 0 0 1; 1 0 0 0 0",
}


def chain_of(text):
    return rs.Chain([row.split() for row in text.split(";")])


def numbers(result):
    return np.array((result.explicit() if isinstance(result, rs.Formula) else result).tolist(), float)


@pytest.mark.parametrize("kind", KINDS)
def test_closed_form_of_the_power(kind):
    chain = chain_of(KINDS[kind])
    formula, values = chain.transition(), {symbol.name: VALUES[symbol.name] for symbol in chain.parameters}
    assert formula.check()
    assert not formula.explicit().has(sympy.I)
    for steps in (0, 1, 2, 7):
        expected = at(chain.matrix, values) ** steps
        assert at(chain.power(steps), values) == expected
        shown = displayed(formula, values | {"n": steps})
        np.testing.assert_allclose(shown, numbers(expected), atol=1e-15)
        assert_entrywise(formula.lambdify()(n=steps, **values), numbers(expected))
    later = {rs.n: 2 * rs.n}
    where = {symbol: definition.xreplace(later) for symbol, definition in formula.where.items()}
    assert not dataclasses.replace(formula, expr=formula.expr.xreplace(later), where=where).check()


def test_the_power_as_numbers_and_code():
    formula, namespace = chain_of("* a; b *").transition(), {}
    assert_entrywise(formula.lambdify()(n=1e18, a=1e-12, b=3e-12)[0], [0.75, 0.25])
    assert formula.evalf(30, n=2, a=0.5, b=0.25)[0, 1] == 0.625
    exec(formula.code("python", "power"), namespace)
    assert namespace["power"](2, 0.5, 0.25)[0, 1] == 0.625
    for values, message in [({"n": 1.5, "a": 0.1}, "whole number"), ({"n": 1, "a": 2}, "more than 1")]:
        with pytest.raises(rs.RatesymError, match=message):
            formula.lambdify()(b=0.1, **values)


def test_the_lectures_chains():
    chain = rs.read_chain(FIVE)
    assert chain.paths("E2", "E5", 2) == {("E2", middle, "E5"): R(1, 25) for middle in ("E2", "E3", "E4")}
    assert chain.path_probability(["E2", "E3", "E5"]) == R(1, 25)
    assert numbers(chain.power(2))[1].tolist() == [0.16, 0.48, 0.12, 0.12, 0.12]
    assert numbers(chain.power(5))[0].round(4).tolist() == [0.1974, 0.3827, 0.1280, 0.1280, 0.1638]
    assert chain.numeric().power(25).round(4).tolist() == [[0.1899, 0.3797, 0.1266, 0.1266, 0.1772]] * 5
    assert chain.transition().check()
    assert pickle.loads(pickle.dumps(chain)).matrix == chain.matrix
    assert list(chain_of("0.8 0.1 0.1; 0.6 0.4 0; 0.6 0 0.4").stationary().expr) == [
        R(3, 4),
        R(1, 8),
        R(1, 8),
    ]


@given(
    st.integers(2, 6).flatmap(
        lambda n: st.lists(
            st.lists(st.sampled_from([0, 0, 0, 1, 2]), min_size=n, max_size=n).filter(any),
            min_size=n,
            max_size=n,
        )
    )
)
def test_floating_and_exact_chains_agree_with_brute_force(weights):
    exact = rs.Chain([[R(w, sum(row)) for w in row] for row in weights])
    floating, size = exact.numeric(), len(weights)
    far = np.linalg.matrix_power(floating.matrix, 60 * 2**10)
    returns = [k for k in range(1, 61) if np.allclose(far @ np.linalg.matrix_power(floating.matrix, k), far)]
    assert exact.period == floating.period == returns[0]
    assert (exact.limit() is None) == (floating.limit() is None) == (exact.period > 1)
    if exact.period == 1:
        np.testing.assert_allclose(floating.limit(), far, atol=1e-9)
    questions = [
        ("stationary",),
        ("absorption",),
        ("absorption_steps",),
        ("hitting_times", [exact.states[0]]),
    ]
    for method, *arguments in questions + [("limit",)] * (exact.period == 1):
        formula = getattr(exact, method)(*arguments)
        assert_entrywise(getattr(floating, method)(*arguments), numbers(formula))
        assert formula.check()
    assert exact.reversibility().holds == floating.reversibility().holds
    assert floating.reversibility().check()
    assert sum(exact.paths(exact.states[0], exact.states[-1], 3).values()) == exact.power(3)[0, size - 1]


def test_a_tampered_solution_fails():
    chain = chain_of("1 0 0; a * b; 0 0 1")
    assert chain.absorption_steps()[1].expr == 1 / sum(chain.parameters)
    for formula in (chain.absorption(), chain.absorption_steps(), chain.limit()):
        changed = formula.expr.as_mutable()
        changed[len(changed) // 2] += 1
        assert formula.check()
        assert not dataclasses.replace(formula, expr=changed).check()


@pytest.mark.parametrize("ratio", [1e-2, 1e-12, 1e12])
def test_tiny_probabilities_keep_their_digits(ratio):
    # A birth and death chain's stationary distribution is geometric.
    size, up, down = 130, min(ratio, 1) / 4, min(1 / ratio, 1) / 4
    steps = np.diag([up] * (size - 1), 1) + np.diag([down] * (size - 1), -1)
    chain = rs.chain(steps + np.diag(1 - steps.sum(axis=1)))
    small = min(ratio, 1 / ratio)
    assert_entrywise(chain.stationary()[0, :: 1 if ratio < 1 else -1], small ** np.arange(size) * (1 - small))
    assert chain.reversibility().holds


def test_a_rare_exit():
    chain = rs.FloatChain([[0.5, 0.5, 1e-20], [0.5, 0.5, 0], [0, 0, 1]])
    assert_entrywise(chain.absorption_steps(), [2e20, 2e20, 0])


def test_a_large_dense_chain():
    weights = np.random.default_rng(0).random((150, 150))
    chain = rs.chain(weights / weights.sum(axis=1, keepdims=True))
    assert_entrywise(chain.stationary() @ chain.matrix, chain.stationary())
    assert_entrywise(
        chain.hitting_times("1")[1:], np.linalg.solve(np.eye(149) - chain.matrix[1:, 1:], np.ones(149))
    )


def test_back_to_rates():
    rates = example("HKY85").rates().lambdify()(kappa=3, pi=[0.1, 0.2, 0.3, 0.4])
    assert_entrywise(
        rs.chain(scipy.linalg.expm(0.5 * rates)).rate_matrix(0.5).rates().lambdify()(), rates, 1e-11
    )
    # This cycle turns by more than π, so its logarithm is not the principal one.
    cycle = np.array([[-6, 6, 0, 0], [6, -11, 5, 0], [0, 0, -5, 5], [5, 1, 0, -6]])
    with pytest.warns(rs.RatesymNotice, match="other one"):
        found = rs.chain(scipy.linalg.expm(cycle * 1.0)).rate_matrix().rates().lambdify()()
    np.testing.assert_allclose(found, cycle, atol=1e-8)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0.2 0.8; 0.7 0.3", "determinant"),
        ("0.9 0.1 0; 0 0.9 0.1; 0.1 0 0.9", "1 can lead to 3"),
        ("0.899 0.1 0.001; 0.001 0.899 0.1; 0.1 0.001 0.899", "has the rate -"),
    ],
)
def test_no_rate_matrix(text, reason):
    with pytest.raises(rs.RatesymError, match=f"No rate matrix.*{reason}"):
        chain_of(text).numeric().rate_matrix()


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("case", "notice", "stationary", "tolerance"),
    [
        ("column-convention/P.csv", "transposed", [8 / 11, 2 / 11, 1 / 11], 1e-12),
        ("rounded-rows/P.csv", "rounding.*a, b", [0.190630266, 0.476100039, 0.333269695], 1e-8),
        ("pam1-columns/pam1.csv", "10000", [5 / 13, 5 / 13, 3 / 13], 1e-12),
        (
            "r-printout-wrapped/P.txt",
            "rounding",
            [0.99883, 0.00018844, 0.0001169, 0.00026537, 0.00017542, 0.00021768, 0.00020903],
            1e-3,
        ),
    ],
)
def test_cases_that_are_read_with_a_notice(case, notice, stationary, tolerance, exact):
    with pytest.warns(rs.RatesymNotice, match=notice):
        chain = rs.read_chain(CASES / case, exact)
    assert_entrywise(numbers(chain.stationary())[0], stationary, tolerance)


def test_case_decimal_entries():
    chain = rs.read_chain(CASES / "decimal-entries" / "P.csv")
    assert list(chain.eigenvalues().expr) == [1, R(1, 2), R(1, 5)]
    assert chain.eigenvalues().check()
    assert chain.limit().expr.tolist() == [[R(3, 8), R(3, 8), R(1, 4)]] * 3


@pytest.mark.parametrize("options", [[], ["--exact"]])
def test_cases_on_the_command_line(cli, options):
    result = json.loads(cli("chain", CASES / "periodic-chain" / "P.csv", "--json", "--steps", 3, *options)[1])
    assert (result["period"], result["limit"], result["power"][0]) == (3, None, [1, 0, 0, 0])
    assert_entrywise(result["stationary"], [[1 / 3, 1 / 12, 1 / 4, 1 / 3]])
    result = json.loads(
        cli("chain", CASES / "reducible-chain" / "P.csv", "--json", "--hit", "a", *options)[1]
    )
    assert_entrywise(result["stationary"], [[1 / 4, 3 / 4, 0, 0, 0], [0, 0, 0, 2 / 3, 1 / 3]])
    assert_entrywise([result["absorption"]["c"][0], result["absorption_steps"]["c"]], [1 / 4, 2.5])
    assert (result["hitting_times"]["c"], bool(result["notes"])) == (None, True)
    status, _, err = cli("chain", CASES / "rounded-rows" / "P-wrong.csv", *options)
    assert (status, "Row b sums to 1.101" in err) == (2, True)


def test_symbolic_files_and_the_diagram(cli, tmp_path):
    (path := tmp_path / "P.csv").write_text(",$x,y\n$x,1-p,p\ny,q,1-q\n")
    status, out, _ = cli(
        "chain",
        path,
        "--closed-form",
        "--steps",
        1,
        "--paths",
        "$x",
        "y",
        "--path",
        "y,y",
        "--proof",
        "--plot",
        tmp_path / "p.png",
    )
    assert (status, "q/(p + q)" in out, (tmp_path / "p.png").read_bytes()[1:4]) == (0, True, b"PNG")
    result = json.loads(cli("chain", path, "--set", "p=0.1", "--set", "q=0.3", "--rates", "--json")[1])
    assert_entrywise(scipy.linalg.expm(result["rates"]), [[0.9, 0.1], [0.3, 0.7]])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: chain_of("0.5 0.48; 0.25 0.75"), "Row 1 sums to 0.98"),
        (lambda: chain_of("0.3 0.3 0.3; 0 1 0; 0 0 1"), "Row 1 sums to 0.9"),
        (lambda: chain_of("12 5; 3 40"), "looks like counts.*row 2 sums to 43.*divide each row"),
        (lambda: rs.chain(np.array([[90.0, 30], [25, 110]])), "looks like counts"),
        (lambda: chain_of("90 10 0; 20 70 10; 5 5 80"), "Row 3 sums to 90, not 100"),
        (lambda: chain_of("-1 1; 2 -2"), "use a model"),
        (lambda: chain_of("* 2; 0.5 *"), "not a probability"),
        (lambda: chain_of("p q; q p"), "sums to p \\+ q"),
        (lambda: chain_of("* n; 1 0"), "number of steps"),
        (lambda: rs.chain(np.array([[np.nan, 1], [0, 1.0]])), "not a probability"),
        (lambda: rs.read_chain(FIVE).power(-1), "whole number"),
        (lambda: rs.read_chain(FIVE).power(10**9), "too long"),
        (lambda: rs.read_chain(FIVE).paths("E1", "E2", 500), "too many"),
        (lambda: rs.read_chain(FIVE).hitting_times("E9"), "no state E9"),
    ],
)
def test_mistakes(build, message):
    with pytest.raises(rs.RatesymError, match=message):
        build()
