import dataclasses
import itertools

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from oracles import (
    AWKWARD,
    DNA_MODELS,
    TEXTBOOK,
    at,
    example,
    expm,
    matrix_model,
    ordinary_values,
    rate_matrix,
)

import ratesym as rs

TIME = sympy.Rational(7, 10)


def assert_is_exponential(model, values):
    found = at(model.transition().explicit(), {**values, "t": TIME}).evalf(40)
    with mpmath.workdps(60):
        for entry, expected in zip(found, expm(model, TIME, values), strict=True):
            assert abs(entry._to_mpmath(200) - expected) < 1e-30


@pytest.mark.parametrize("name", [*DNA_MODELS, "TPM2u", "TIM", "010020", "Mk2", "Mk7", *AWKWARD])
def test_closed_form_is_the_exponential_and_is_certified(name):
    model = example(name)
    formula = model.transition()
    assert formula.explicit().free_symbols <= {rs.t, *model.parameters}
    assert not formula.explicit().has(sympy.I)
    assert_is_exponential(model, ordinary_values(model))
    assert formula.check()


@pytest.mark.parametrize("c", [1, 4, 9], ids=["complex", "double", "real"])
def test_each_case_of_a_pair_that_may_be_complex(c):
    assert_is_exponential(example("real or complex"), {"a": 1, "b": 1, "c": c})


@given(
    st.integers(2, 4).flatmap(
        lambda n: st.lists(
            st.lists(st.sampled_from(["0", "0", "1", "2", "a", "b", "a+b"]), min_size=n, max_size=n),
            min_size=n,
            max_size=n,
        )
    )
)
def test_any_small_matrix_derives_and_certifies(rows):
    model = rs.Model([["*" if i == j else cell for j, cell in enumerate(row)] for i, row in enumerate(rows)])
    assert_is_exponential(model, {"a": sympy.Rational(137, 100), "b": sympy.Rational(29, 71)})
    for result in (
        model.transition(),
        model.stationary(),
        model.eigenvalues(),
        model.jump_chain(),
        model.reversibility(),
    ):
        assert result.check()


def rate_codes():
    """One code for each of the 203 ways to group the six rates."""
    for digits in itertools.product(range(6), repeat=6):
        if all(digit <= max(digits[:k], default=-1) + 1 for k, digit in enumerate(digits)):
            yield "".join(map(str, digits))


@pytest.mark.parametrize("step", [29, pytest.param(1, marks=pytest.mark.slow)])
def test_rate_codes_certify(step):
    for code in list(rate_codes())[::step]:
        assert rs.model(code).transition().check(), code


@pytest.mark.parametrize(
    ("name", "entry"), [("JC69", "AC"), ("K80", "AG"), ("F81", "AC"), ("HKY85", "AG"), ("TN93", "CC")]
)
def test_entries_match_the_textbook_in_value_and_length(name, entry):
    known = TEXTBOOK[f"{name}_P"]
    formula = example(name).transition()[tuple(entry)]
    assert sympy.count_ops(formula.explicit()) <= 1.25 * known["count_ops"]
    assert float(formula.evalf(25, **known["example"]["values"])) == pytest.approx(
        float(known["example"]["result"]), rel=1e-15
    )


def test_mk_matches_the_textbook():
    assert float(rs.model("Mk", states=5).transition()[0, 0].evalf(t=1.05)) == pytest.approx(
        float(TEXTBOOK["Mk_P"]["example"]["result"]), rel=1e-15
    )


def test_parts_are_named_once():
    assert [symbol.name for symbol in example("TN93").transition().where] == [
        "pi_R",
        "pi_Y",
        "beta",
        "lambda_1",
        "lambda_2",
    ]
    assert len(str(example("GTR").transition()).splitlines()) <= 60


def test_abbreviations_avoid_the_users_names():
    model = matrix_model("* beta*π_R lambda_1; u_0 * rho; x_1 c_0 *").scaled()
    formula = model.transition()
    assert not {symbol.name for symbol in formula.where} & {
        "beta",
        "pi_R",
        "lambda_1",
        "u_0",
        "rho",
        "x_1",
        "c_0",
    }
    assert_is_exponential(model, ordinary_values(model))


def tampered(formula):
    """The formula with each abbreviation, and then an entry, slightly changed."""
    nudge = sympy.Rational(1001, 1000)
    for symbol, definition in formula.where.items():
        yield dataclasses.replace(formula, where={**formula.where, symbol: definition * nudge})
    changed = formula.expr.as_mutable()
    changed[1] *= nudge
    yield dataclasses.replace(formula, expr=changed)


@pytest.mark.parametrize(
    "name", ["JC69", "HKY85", "SYM", "TPM2u", "real or complex", "cubic with a pair", "quartic"]
)
def test_a_tampered_transition_fails(name):
    formula = example(name).transition()
    assert not any(forged.check() for forged in tampered(formula))
    # This one still starts at I and has rows that sum to 1.
    faster = {rs.t: 2 * rs.t}
    where = {symbol: definition.xreplace(faster) for symbol, definition in formula.where.items()}
    assert not dataclasses.replace(formula, expr=formula.expr.xreplace(faster), where=where).check()


@pytest.mark.parametrize("what", ["stationary", "eigenvalues", "holding_times", "jump_chain", "rates"])
@pytest.mark.parametrize("name", ["HKY85", "UNREST", "real quadratic"])
def test_other_results_are_certified_and_tampering_fails(name, what):
    formula = getattr(example(name), what)()
    assert formula.check()
    assert not any(forged.check() for forged in tampered(formula))


def test_a_tampered_entry_fails():
    entry = example("HKY85").transition()["A", "G"]
    assert entry.check()
    assert not dataclasses.replace(entry, expr=2 * entry.expr).check()


@pytest.mark.parametrize(
    "name", ["TN93", "GTR", "UNREST", "complex", "real or complex", "cubic with a pair", "defective"]
)
def test_eigenvalues_match_mpmath(name):
    model = example(name)
    values = ordinary_values(model)
    with mpmath.workdps(60):
        expected = [complex(z) for z in mpmath.eig(rate_matrix(model, values), right=False)]

    def ordered(numbers):
        return sorted(map(complex, numbers), key=lambda z: (round(z.real, 9), z.imag))

    formula = model.eigenvalues()
    for found in (
        formula.lambdify()(**values),
        formula.evalf(20, **values),
        at(formula.explicit(), values).evalf(20),
    ):
        assert ordered(found) == pytest.approx(ordered(expected), rel=1e-12, abs=1e-15)


def test_eigenvalues_where_they_meet():
    found = example("GTR").eigenvalues().lambdify()(1, 1, 1, 1, 1, 1, pi=[0.25] * 4)
    assert list(found) == pytest.approx([0, -4 / 3, -4 / 3, -4 / 3], rel=1e-14)


def symbolic(size):
    return rs.Model([["*" if i == j else f"q{i}_{j}" for j in range(size)] for i in range(size)])


@pytest.mark.parametrize(
    "build", [lambda: rs.model("LG"), lambda: rs.model("LG+F"), lambda: symbolic(20), lambda: symbolic(8)]
)
def test_too_large_is_refused_and_numbers_still_work(build):
    model = build()
    with pytest.raises(rs.TooLargeError, match="lambdify"):
        model.transition()
    assert model.lambdify()(t=0.1, **ordinary_values(model)).sum(axis=1) == pytest.approx(1)


def test_many_states_with_few_eigenvalues():
    model = rs.model("Mk20+F")
    assert len(model.transition().where) == 1
    assert model.transition().check()
