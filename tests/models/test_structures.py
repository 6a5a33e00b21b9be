"""Closed forms from structure, against mpmath and SciPy."""

import dataclasses
import pickle
import random

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import DATA, displayed, floats, ordinary_values
from scipy.linalg import expm
from structures import KINDS, anonymous, by_rule, numbered, path, plain, shuffled, structured

import ratesym as rs
from ratesym.checks.indexed.proofs import Proved

FILES = sorted((DATA / "models").glob("*.csv"))
TIME = 0.75
each_kind = pytest.mark.parametrize("kind", KINDS)


def rates_at(model, values):
    point = {symbol: values[symbol.name] for symbol in model.parameters}
    return np.array(model.rate_matrix.xreplace(point).evalf(20), float)


def value_of(formula, values):
    expression = formula.explicit()
    point = {s: sympy.Float(values[s.name], 40) for s in expression.free_symbols if s.name in values}
    return complex(expression.xreplace(point).doit().evalf(20))


def assert_entries(formula, expected, values, count=2, evaluate=value_of):
    """Some entries that are not 0, as plain sympy. Each also passes its own check."""
    for i, j in random.Random(0).sample(np.argwhere(abs(expected) > 1e-9).tolist(), count):
        entry = formula[i, j]
        assert evaluate(entry, values) == pytest.approx(expected[i, j], abs=1e-12)
    assert entry.check()


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_each_hand_derived_matrix_gets_a_short_certified_formula(file):
    model = shuffled(rs.read_model(file))
    formula = model.transition()
    assert formula.check()
    assert len(str(formula)) <= 6000
    values = ordinary_values(model)
    assert_entries(formula, expm(TIME * rates_at(model, values)), values | {"t": TIME}, count=1)


def test_there_are_49_of_them():
    assert len(FILES) == 49


@each_kind
def test_the_structure_is_found_and_every_entry_is_right(kind):
    model = structured(kind)
    formula = model.transition()
    assert KINDS[kind][1] in formula.certificate.statement
    assert "P[i,j] = " in str(formula)
    assert formula.check()
    values = ordinary_values(model)
    point = {symbol: sympy.Float(values[symbol.name], 40) for symbol in model.parameters} | {rs.t: TIME}
    for symbol, definition in formula.where.items():
        point[symbol] = definition.xreplace(point).evalf(40)
    found = np.array(formula.expr.xreplace(point).evalf(20), complex)
    np.testing.assert_allclose(found, expm(TIME * rates_at(model, values)), atol=1e-12)


def forgeries(formula):
    """The printed rule, with one of its rules, tables or abbreviations off by 1e-30."""
    nudge = 1 + sympy.Rational(1, 10**30)
    indexed = formula.rule.indexed
    changed = [
        dataclasses.replace(indexed, where=indexed.where | {s: d * nudge}) for s, d in indexed.where.items()
    ]
    for name, item in indexed.items.items():
        # A common factor changes neither the roots of a polynomial nor the effect of a path's weights.
        if name not in ("chi", "w") or "chi" not in indexed.items:
            items = {**indexed.items, name: item.with_expressions(lambda value: value * nudge)}
            changed.append(dataclasses.replace(indexed, items=items))
    return [
        dataclasses.replace(formula, expr=None, rule=Proved(rule, formula.rule.proof)) for rule in changed
    ]


@each_kind
def test_a_slip_anywhere_in_the_printed_rule_fails(kind):
    assert not any(forged.check() for forged in forgeries(structured(kind).transition()))


@each_kind
def test_a_rule_fails_against_a_matrix_with_one_other_rate(kind):
    formula = structured(kind).transition()
    proof = formula.rule.proof
    rates = [list(row) for row in proof.scaling.model.rates]
    rates[-1][0] += sympy.Rational(1, 10**30)
    rates[-1][-1] -= sympy.Rational(1, 10**30)
    other = dataclasses.replace(proof.scaling.model, rates=tuple(map(tuple, rates)))
    for claim in (proof.claim, dataclasses.replace(proof.claim, rates=other.rates)):
        moved = dataclasses.replace(
            proof, scaling=dataclasses.replace(proof.scaling, model=other), claim=claim
        )
        assert not moved.holds(formula.rule.indexed)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from(sorted(KINDS)), st.integers(0, 10**6))
def test_numbers_that_coincide_and_near_misses_give_no_wrong_formula(kind, seed):
    rng = random.Random(seed)
    model = structured(kind)
    numbers = {symbol: sympy.Integer(rng.randint(1, 2)) for symbol in model.parameters}
    rates = [[rate.xreplace(numbers) for rate in row] for row in model.definition.rates]
    i, j = rng.sample(range(len(rates)), 2)
    rates[i][j] += rng.randint(0, 1)
    changed = by_rule(len(rates), lambda a, b: rates[a][b])
    try:
        formula = changed.transition()
    except rs.TooLargeError:
        return
    assert formula.check()
    assert_entries(formula, expm(TIME * rates_at(changed, {})), {"t": TIME}, count=1)


@each_kind
def test_eigenvalues(kind):
    model = structured(kind)
    formula = model.eigenvalues()
    assert formula.check()
    assert formula[0].explicit() == 0
    values = ordinary_values(model)
    found = formula.lambdify(compiled=False)(**{s.name: float(values[s.name]) for s in formula.parameters})
    for time in (0.1, 1):
        assert np.exp(time * found).sum() == pytest.approx(expm(time * rates_at(model, values)).trace())
    assert value_of(formula[-1], values) == pytest.approx(found[-1])
    if hasattr(formula, "rule"):
        assert not any(forged.check() for forged in forgeries(formula))


@each_kind
def test_stationary_distribution(kind):
    model = structured(kind)
    formula = model.stationary()
    assert formula.check()
    values = ordinary_values(model)
    found = formula.lambdify(compiled=False)(**{s.name: float(values[s.name]) for s in formula.parameters})
    np.testing.assert_allclose(found @ rates_at(model, values), 0, atol=1e-12)
    np.testing.assert_allclose(found.sum(axis=-1), 1)


@each_kind
def test_gamma_average(kind):
    model = structured(kind)
    formula = model.with_gamma(2).transition()
    assert formula.check()
    values = ordinary_values(model)
    step = np.linalg.inv(np.eye(len(model.states)) - TIME / 2 * rates_at(model, values))
    assert_entries(formula, step @ step, values | {"t": TIME}, count=1)


@pytest.mark.parametrize("kind", ["parts", "covarion", "classes", "biased", "stages"])
def test_categories_and_invariant_sites(kind):
    model = structured(kind).with_site_rates("R2").with_invariant("1/5")
    formula = model.transition()
    assert formula.check()
    values = ordinary_values(model) | {"t": TIME}
    assert_entries(formula, model.lambdify(compiled=False)(**floats(values)), values, count=1)


@pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind not in ("scaled parts", "covarion", "ordered")]
)
def test_powers_of_a_chain(kind):
    model = structured(kind)
    chain = rs.Chain(sympy.eye(len(model.states)) + model.rate_matrix / 100, model.states)
    formula = chain.transition()
    assert formula.check()
    assert chain.eigenvalues().check()
    values = ordinary_values(model)
    expected = np.linalg.matrix_power(np.eye(len(model.states)) + rates_at(model, values) / 100, 12)
    assert_entries(formula, expected, values | {"n": 12}, count=1)


@each_kind
def test_derivatives(kind):
    model = structured(kind)
    values = ordinary_values(model) | {"t": TIME}
    rates = rates_at(model, values)
    in_time = model.transition().diff("t")
    assert in_time.check()
    assert_entries(in_time, rates @ expm(TIME * rates), values, 1, displayed)
    for symbol in model.parameters[:1]:
        formula = model.transition().diff(symbol)
        assert formula.check()
        assert_entries(formula, formula.lambdify(compiled=False)(**floats(values)), values, 1, displayed)


@pytest.mark.parametrize("kind", ["parts", "covarion", "equal input", "biased", "counts"])
def test_a_slip_in_a_differentiated_rule_fails(kind):
    formula = structured(kind).transition().diff("t")
    assert not any(forged.check() for forged in forgeries(formula))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kind", ["parts at their own speeds", "scaled parts", "triples"])
def test_functions_of_parts_keep_twelve_digits(kind, compiled):
    model = structured(kind)
    values = ordinary_values(model)
    point = {symbol: values[symbol.name] for symbol in model.parameters}
    function = pickle.loads(pickle.dumps(model.lambdify(compiled=compiled)))
    times = [0, 1e-9, 0.3, 40]
    together = function(t=times, **floats(values))
    with mpmath.workdps(90):
        rates = mpmath.matrix(model.rate_matrix.xreplace(point).evalf(90).tolist())
        for time, found in zip(times, together, strict=True):
            expected = np.array(mpmath.expm(rates * time).tolist(), float)
            np.testing.assert_allclose(found, expected, rtol=1e-12, atol=0)
            np.testing.assert_allclose(function(t=time, **floats(values)), expected, rtol=1e-12, atol=0)
    assert function(t=[], **floats(values)).shape == (0, *found.shape)


def test_exported_code_multiplies_the_parts():
    model = structured("parts")
    namespace = {}
    exec(model.transition().code("python", "transition"), namespace)
    values = ordinary_values(model)
    found = namespace["transition"](TIME, *(float(values[symbol.name]) for symbol in model.parameters))
    np.testing.assert_allclose(found, expm(TIME * rates_at(model, values)), rtol=1e-11)


def test_formulas_read_as_a_paper_gives_them():
    assert "P[i,j] = π[j] + (δ[i,j] - π[j])·exp(-t)" in str(structured("equal input").transition())
    assert "P[i,j] = π[j] + (δ[i,j] - π[j])·exp(-β·t)" in str(rs.model("F81").transition())
    assert "2·sqrt(d·u)·cos(π·k/6) - d - u" in str(structured("biased").eigenvalues())
    assert "P[i,j] = X[i₁,j₁]·X[i₂,j₂]" in str(rs.product(plain("HKY85"), plain("HKY85")).transition())


def test_a_parameter_keeps_its_name_beside_the_indices():
    model = path(6, lambda _: sympy.Symbol("k"), lambda _: sympy.Symbol("j"))
    formula = model.transition()
    assert "P[i,b] = " in str(formula)
    assert formula.check()


def test_a_pickled_rule_still_checks():
    formula = structured("covarion").transition()
    assert pickle.loads(pickle.dumps(formula)).check()


def test_a_refusal_says_what_was_found_and_what_remains():
    model = rs.product(rs.model("LG"), plain("Mk2"))
    with pytest.raises(rs.TooLargeError, match=r"independent parts of 20 and 2 .* 20 states .* π"):
        model.transition()
    assert model.stationary().check()


def test_a_long_path_with_unequal_rates_is_refused_by_its_limit():
    with pytest.raises(rs.TooLargeError, match="at most 50 states"):
        path(51, numbered("b"), numbered("d")).transition()


def test_dwell_times_over_unsolved_roots_are_named_and_pass_their_check():
    ring = by_rule(5, lambda i, j: j == (i + 1) % 5 and sympy.Symbol("m"))
    formula = ring.dwell_times("s0")
    assert formula.certificate.is_definition
    assert formula.check()


def test_unlabelled_counts_are_numbered_by_their_count():
    text = str(shuffled(anonymous(KINDS["channel"][0]()), seed=4).transition())
    assert "From none to all" not in text


def test_no_index_is_a_label():
    assert "P[a,b] = " in str(rs.from_function(list("ijklm"), "w_j").transition())


def test_entries_with_too_many_terms_are_left_out_of_json():
    result = rs.birth_death(60, "u", "d").transition().as_dict()
    assert result["formula"] is None
    assert "P[i,j] = " in result["rule"]
