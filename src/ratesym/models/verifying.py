"""The questions that decide a user's claim about a model."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import sympy

from ratesym.algebra.abbreviations import Where, symbols_in
from ratesym.checks.claims import Balance, Comparison, Stationary, Transition
from ratesym.checks.equality import factored, spelled_out
from ratesym.checks.smoothness import derivative, slope_at_zero
from ratesym.codegen.parameters import Parameters
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.derive.distances import Estimator, NoClosedDistance
from ratesym.derive.log_distances import leibniz_determinant
from ratesym.formulas.claim_form import Form
from ratesym.formulas.claims import ClaimLike, Reading
from ratesym.formulas.formula import Formula
from ratesym.formulas.proportions import Pairs, as_sums, proportion_names
from ratesym.formulas.subject import Entries, Subject, entries_of, formula_subject, region
from ratesym.formulas.verification import Verification, judge
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import t
lazy from ratesym.models.model import Model

_MOST_STATES_FOR_A_DETERMINANT = 4
_IN_OTHER_UNITS = "its time scale differs, so that it is {} times the number of substitutions per site"


def only_claim(**claims: ClaimLike) -> tuple[str, ClaimLike]:
    given = [(kind, claim) for kind, claim in claims.items() if claim is not None]
    if len(given) != 1:
        raise RatesymError(f"Give exactly one claim to verify, as one of {listed(claims)}.")
    return given[0]


def _unless_too_large(derive: Callable[[], Formula]) -> Formula | None:
    try:
        return derive()
    except TooLargeError:
        return None


def _other_scale(model: Model) -> dict[str, sympy.Expr]:
    """The factor between the scaled and the unscaled model, by the name of the one that this is not."""
    try:
        scale = model.scale().explicit()
    except RatesymError:
        return {}
    if model.definition.scaled:
        return {"the unscaled rates": 1 / (scale * model.definition.speed)}
    return {"rates scaled to one substitution per unit time": scale / model.definition.speed}


def transition(model: Model, claim: ClaimLike) -> Verification:
    definition = model.definition
    size = len(model.states)
    inputs = model.analysis.parameters.preceded_by(t)
    own = cache(lambda: _unless_too_large(model.transition))
    form = Form(("P", "p"), (model.states,) * 2, inputs.symbols, inputs.aliases, inputs.simplex, own)
    reading = Reading(claim, form)
    formula = own()
    unsolved = [sympy.Dummy() for _ in range(size**2)] if formula is None else []
    expected, where = (
        (lambda at: unsolved[at[0] * size + at[1]], {})
        if formula is None
        else entries_of(formula, len(reading.claimed.entries))
    )
    question = Transition(
        **region(inputs, where),
        premise=lambda: (
            (not definition.scaled or model.scale().check()) and (formula is None or formula.check())
        ),
        expected=expected,
        rates=model.rate_matrix.tolist(),
        site_rates=definition.site_rates,
        unsolved=unsolved,
    )
    title = f"P(t) of {model.name}"
    return judge(
        Subject(title, form, question, inputs.symbols, lambda: formula, _other_scale(model)), reading
    )


def stationary(
    analysis: Analysis, inputs: Parameters, derive: Callable[[], Formula], claim: ClaimLike
) -> Verification:
    definition = analysis.definition
    own = cache(lambda: _unless_too_large(derive))
    form = Form(("pi", "p", "v"), (definition.states,), inputs.symbols, own=own)
    reading = Reading(claim, form)
    count = len(reading.claimed.entries)
    if count < len(definition.states):
        analysis.require_one_class("verify only some entries")
        return judge(formula_subject(derive(), count), reading)
    is_unique = len(analysis.generator.closed_classes) == 1
    subject = Subject(
        f"{'the' if is_unique else 'a'} stationary distribution of {definition.name}",
        form,
        Stationary(**region(inputs, {}), premise=lambda: True, rates=definition.rates, is_unique=is_unique),
        inputs.symbols,
        own,
        multiple=lambda entries: sympy.Add(*entries.values()),
        multiple_means="it is not normalised, and sums to {}",
    )
    return judge(subject, reading)


def weights(
    analysis: Analysis, inputs: Parameters, derive: Callable[[], Formula], claim: ClaimLike
) -> Verification:
    definition = analysis.definition
    form = Form(("w", "pi", "weights"), (definition.states,), inputs.symbols)
    reading = Reading(claim, form)
    if missing := [state for k, state in enumerate(definition.states) if (k,) not in reading.claimed.entries]:
        raise RatesymError(
            f"Detailed balance needs a weight for every state. Give one for {listed(missing)}."
        )
    subject = Subject(
        f"a set of weights under which {definition.name} is in detailed balance",
        form,
        Balance(**region(inputs, {}), premise=lambda: True, rates=definition.rates),
        inputs.symbols,
        cache(lambda: _unless_too_large(derive) if analysis.is_reversible else None),
    )
    return judge(subject, reading)


def _estimator(model: Model) -> Estimator | None:
    try:
        return model.estimator
    except NoClosedDistance, TooLargeError:
        return None


def distance(model: Model, claim: ClaimLike) -> Verification:
    """A claim in the proportions of the model's own distance must equal that. Any other must return t."""
    model.analysis.require_one_class("verify a distance")
    states = model.states
    estimator = _estimator(model)
    ours: dict[sympy.Symbol, Pairs] = {
        symbol: frozenset((i, j) for i, j in pairs if i < j)
        for symbol, pairs in (estimator.cells if estimator else {}).items()
    }
    taken = {symbol.name for symbol in model.parameters}
    named = {
        sympy.Symbol(name): pairs for name, pairs in proportion_names(states).items() if name not in taken
    }
    named |= ours
    frequencies = model.stationary().explicit()
    synonyms = {
        **{f"pi_{state}": frequency for state, frequency in zip(states, frequencies, strict=True)},
        **{symbol.name: symbol for symbol in named},
        **model.analysis.parameters.aliases,
    }
    determinant = sympy.Symbol("detF")
    if len(states) <= _MOST_STATES_FOR_A_DETERMINANT:
        synonyms[determinant.name] = determinant
    usual = list(ours) or list(named)[:1]
    reading = Reading(
        claim,
        Form(("d", "t", "distance"), (), (*usual, *model.parameters), synonyms, model.definition.simplex),
    )
    used = symbols_in([*reading.claimed.entries.values(), *reading.claimed.where.values()])
    sums = {symbol: as_sums(pairs, ours) for symbol, pairs in named.items() if symbol in used}
    if (
        estimator
        and None not in sums.values()
        and used - {*sums, *reading.claimed.where} <= {*estimator.distance.inputs.symbols}
    ):
        return judge(_by_comparison(estimator, sums, reading), reading)
    observed = {symbol: pairs for symbol, pairs in named.items() if symbol in used}
    return judge(
        _by_round_trip(model, observed, determinant if determinant in used else None, reading), reading
    )


def _by_comparison(estimator: Estimator, sums: Where, reading: Reading) -> Subject:
    formula = estimator.distance
    reading.claimed = reading.claimed.replacing(sums)
    first = next(iter(estimator.cells))
    no_change = dict.fromkeys(estimator.cells, sympy.S.Zero)

    def multiple(entries: Entries) -> sympy.Expr:
        """At first, a distance grows as the proportion of sites that differ."""
        return factored(derivative(entries[()], first).xreplace(no_change), {})

    subject = formula_subject(formula, 1)
    return replace(subject, symbols=formula.inputs.symbols, multiple=multiple, multiple_means=_IN_OTHER_UNITS)


def _by_round_trip(
    model: Model, observed: dict[sympy.Symbol, Pairs], determinant: sympy.Symbol | None, reading: Reading
) -> Subject:
    scaled = model.scaled()
    formula = scaled.transition()
    pi = model.stationary().explicit()
    table = sympy.diag(*pi) * formula.expr
    where = dict(formula.where)
    where |= {p: sympy.Add(*(table[i, j] + table[j, i] for i, j in pairs)) for p, pairs in observed.items()}
    if determinant:
        where[determinant] = leibniz_determinant(table.tolist())

    def multiple(entries: Entries) -> sympy.Expr:
        (whole,) = spelled_out([entries[()]], where)
        return slope_at_zero(whole, t)

    question = Comparison(
        **region(formula.inputs, where, has_time_scale=False),
        premise=lambda: formula.check() and model.stationary().check(),
        expected=lambda _: t,
    )
    estimator = _estimator(model)
    meanings = "".join(
        f" {symbol.name} is the proportion of sites that differ by "
        + listed(f"{model.states[i]}↔{model.states[j]}" for i, j in sorted(pairs))
        + "."
        for symbol, pairs in observed.items()
    )
    return Subject(
        f"a distance for {model.name}",
        reading.form,
        question,
        formula.inputs.symbols,
        lambda: estimator.distance if estimator else None,
        multiple=multiple,
        multiple_means=_IN_OTHER_UNITS,
        remark=f"{meanings} The two sequences are at stationarity.",
    )
