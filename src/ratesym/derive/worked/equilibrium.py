"""The first steps of most derivations: the rates, the balance equations and the scale."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.indexed.notation import Sentence
from ratesym.checks.equilibrium import Normalises, Scaling
from ratesym.checks.worked import Certifies, Equal, Line, Multiple, Rates, Table
from ratesym.core.errors import TooLargeError, listed
from ratesym.derive.structured.results import stationary
from ratesym.derive.worked.sheet import Sheet, entry_symbol
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import with_diagonal

MOST_STATES_SHOWN = 12
_MOST_STATES_TO_BALANCE = 8
_LONG_RATE = 9
_SAMPLE_EQUATIONS = 3
_BALANCE = "At stationarity the flow out of each state equals the flow into it: π·{R} = 0."


def matrix_name(sheet: Sheet, analysis: Analysis) -> str:
    """Q itself, unless a factor multiplies the rates."""
    definition = analysis.definition
    is_plain = not definition.scaled and definition.speed == 1 and definition.site_rates.invariant == 0
    return sheet.namer.fresh(*(("Q", "G", "R") if is_plain else ("R", "B", "G")))


def rates_line(name: str, analysis: Analysis, working: Analysis) -> Rates:
    states = analysis.definition.states
    is_shown = len(states) <= MOST_STATES_SHOWN
    rows = working.plain_rates if is_shown else working.definition.rates
    return Rates(
        name, rows, states, states, None, is_shown, model=analysis.definition, general=working.definition
    )


def _with_long_factors_named(sheet: Sheet, line: Rates) -> Rates:
    """Such as the factor that scales the visible changes of a covarion."""
    names: dict[sympy.Expr, sympy.Expr] = {}
    known = {value: symbol for symbol, value in sheet.where.items()}
    stem = sheet.namer.stem("c", "m", "h")

    def brief(rate: sympy.Expr) -> sympy.Expr:
        factors = sympy.Mul.make_args(rate)
        long = sympy.Mul(*(factor for factor in factors if factor.has(sympy.Add) or factor.is_Pow))
        sums = sum(factor.has(sympy.Add) for factor in factors)
        if sums == 0 or (sums == 1 and cost(long) <= _LONG_RATE):
            return rate
        if long not in names:
            names[long] = known.get(long) or sheet.name(long, f"{stem}_{len(names) + 1}")
        return names[long] * sympy.Mul(
            *(factor for factor in factors if factor not in sympy.Mul.make_args(long))
        )

    rows = [
        [rate if i == j else brief(rate) for j, rate in enumerate(row)] for i, row in enumerate(line.rows)
    ]
    return replace(line, rows=with_diagonal(rows)) if names else line


def _given_rates(sheet: Sheet, name: str, analysis: Analysis) -> None:
    """The rates as they were written, where the matrix has other factors."""
    states = analysis.definition.states
    sheet.say("The model's rates of change are")
    sheet.show(replace(rates_line(name, analysis, analysis), is_shown=False))
    for i, targets in enumerate(analysis.generator.successors):
        for j in sorted(targets):
            entry = entry_symbol(name, states[i], states[j])
            sheet.show(Equal((entry, analysis.definition.rates[i][j]), {entry: (name, i, j)}))
    sheet.say("They are reversible, so each is its target's frequency times a symmetric factor.")


def rates_step(
    sheet: Sheet, name: str, analysis: Analysis, working: Analysis, is_discrete: bool = False
) -> None:
    """`working` is the model with any names for its long rates."""
    definition = analysis.definition
    line = rates_line(name, analysis, working)
    if line.is_shown:
        line = _with_long_factors_named(sheet, line)
    matrix = sympy.Symbol(name)
    sheet.step("The matrix of one step" if is_discrete else "The rate matrix")
    if line.is_shown and working.definition.simplex != definition.simplex and not is_discrete:
        _given_rates(sheet, name, analysis)
    if is_discrete:
        sheet.say(
            "An entry of P is the chance of a step from its row's state to its column's. The rows of ",
            matrix,
            " = P - I sum to 0, as those of a rate matrix do. It has the eigenvectors of P, and eigenvalues "
            "that are less by 1.",
        )
    else:
        sheet.say(
            "An entry of ",
            matrix,
            " is the rate of change from its row's state to its column's, and each row sums to 0.",
            " The rates are relative, until they are scaled." if definition.scaled else "",
            " Long rates have names, and what follows holds for any values of them."
            if working is not analysis
            else "",
        )
    if not line.is_shown:
        count = sum(map(len, analysis.generator.successors))
        sheet.say(
            f"With {len(definition.states)} states and {count} possible changes, it is too large to show."
        )
    if is_discrete and line.is_shown:
        meaning = (sympy.eye(len(line.rows)) + sympy.Matrix(working.definition.rates)).tolist()
        rows = (sympy.eye(len(line.rows)) + sympy.Matrix(line.rows)).tolist()
        sheet.show(Table("P", rows, line.down, line.across, meaning), line)
    else:
        sheet.show(line)


def _detailed_balance(name: str, working: Analysis, pi: Sequence[sympy.Expr]) -> Iterator[Equal]:
    states = working.definition.states
    for i, j in combinations(range(len(states)), 2):
        if j in working.generator.successors[i]:
            there = entry_symbol(name, states[i], states[j])
            back = entry_symbol(name, states[j], states[i])
            sides = pi[i] * there, pi[j] * back, pi[i] * working.plain_rates[i][j]
            yield Equal(sides, {there: (name, i, j), back: (name, j, i)})


def _flows(name: str, working: Analysis, pi: Sequence[sympy.Expr]) -> Iterator[Equal]:
    """Into each state, and out of it. With two states, the second equation is the first again."""
    rates = working.plain_rates
    seen: set[frozenset[sympy.Expr]] = set()
    for j, state in enumerate(working.definition.states):
        inflow = sympy.Add(*(pi[i] * row[j] for i, row in enumerate(rates) if i != j))
        diagonal = entry_symbol(name, state, state)
        outflow = pi[j] * -(diagonal if cost(rates[j][j]) > _LONG_RATE else rates[j][j])
        if outflow != inflow and (sides := frozenset((outflow, inflow))) not in seen:
            seen.add(sides)
            yield Equal((outflow, inflow), {diagonal: (name, j, j)})


def _ratios(name: str, working: Analysis, pi: Sequence[sympy.Expr]) -> Iterator[Equal]:
    """Detailed balance along a spanning tree, which fixes every ratio."""
    states = working.definition.states
    rates = working.plain_rates
    reached = [0]
    for i in reached:
        for j in sorted(set(working.generator.successors[i]) - set(reached)):
            reached.append(j)
            there = entry_symbol(name, states[i], states[j])
            back = entry_symbol(name, states[j], states[i])
            sides = pi[j] / pi[i], there / back, rates[i][j] / rates[j][i]
            yield Equal(sides, {there: (name, i, j), back: (name, j, i)})


def _has_own_frequencies(analysis: Analysis) -> bool:
    """Whether the frequencies in the rates are the stationary distribution."""
    symbols = analysis.definition.simplex.symbols
    generator = analysis.generator
    if len(symbols) != generator.size or len(generator.classes) > 1:
        return False
    return tuple(analysis.plain_stationary[0]) == symbols


def _confirm_frequencies(sheet: Sheet, name: str, working: Analysis) -> None:
    pi = working.definition.simplex.symbols
    is_reversible = working.is_reversible
    lines = (_detailed_balance if is_reversible else _flows)(name, working, pi)
    sentence = (
        " The frequencies in the rates do more: they balance the flows between every two states."
        if is_reversible
        else " The frequencies in the rates satisfy these equations."
    )
    if not has_balance_equations(working):
        lines = islice(lines, _SAMPLE_EQUATIONS)
        sentence += " These are the first few."
    sheet.tell(_BALANCE + sentence, R=name)
    sheet.show(*lines)
    sheet.say(
        "So they are the stationary distribution",
        ", and the process is reversible." if is_reversible else ".",
    )


def _unknowns(sheet: Sheet, working: Analysis, pi: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """A name for each stationary frequency."""
    return [
        value
        if value in sheet.where and value.name.endswith(f"_{state}")
        else sheet.name(value, *(f"{letter}_{state}" for letter in ("pi", "p", "phi")))
        for state, value in zip(working.definition.states, pi, strict=True)
    ]


def has_balance_equations(analysis: Analysis) -> bool:
    """Whether there is one stationary distribution, and few enough equations to show."""
    generator = analysis.generator
    return generator.size <= _MOST_STATES_TO_BALANCE and len(generator.closed_classes) == 1


def stated_distribution_step(
    sheet: Sheet, name: str, analysis: Analysis, formula: Formula | None = None
) -> None:
    """Where the equations are too many to show, or have several solutions."""
    with suppress(TooLargeError):
        formula = formula or stationary(analysis)
    if formula is None:
        return
    sheet.step("The stationary distribution")
    if _has_own_frequencies(analysis):
        _confirm_frequencies(sheet, name, analysis)
        sheet.result(formula, is_shown=False)
        return
    sheet.tell(_BALANCE, R=name)
    if len(formula.axes) == 2:
        sheet.say(
            f"The process never leaves any of the classes {listed(formula.axes[0])}, so these equations "
            "have a solution on each of them. Any mixture of those is stationary too."
        )
    elif len(analysis.generator.closed_classes[0]) < analysis.generator.size:
        sheet.say("A state that the process leaves for good has the frequency 0.")
    elif analysis.is_reversible:
        sheet.say(
            "Here the flows balance between every two states, so each ratio of two frequencies is a ratio "
            "of rates. Dividing by the sum gives π."
        )
    else:
        sheet.say("The solution that sums to 1 is")
    sheet.result(formula)


def balance_step(
    sheet: Sheet, name: str, working: Analysis, pi: Sequence[sympy.Expr]
) -> Sequence[sympy.Expr]:
    """Returns the names that the frequencies have from here on."""
    sheet.step("The stationary distribution")
    if tuple(pi) == working.definition.simplex.symbols:
        _confirm_frequencies(sheet, name, working)
        return pi
    unknowns = _unknowns(sheet, working, pi)
    sheet.tell(_BALANCE + " The frequencies also sum to 1.", R=name)
    parts: list[Sentence | Line] = [
        *_flows(name, working, unknowns),
        Equal((sympy.Add(*unknowns), sympy.S.One)),
    ]
    if len(working.generator.classes) > 1:
        lead = "A state that the process leaves for good has the frequency 0. The solution is"
    elif working.is_reversible and len(pi) > 2:
        parts.append(("These hold if the flows between every two states balance, as they can here. Then",))
        parts += _ratios(name, working, unknowns)
        lead = "Making the sum 1 gives"
    elif len(pi) > 2:
        lead = (
            "By Cramer's rule, each frequency is in proportion to the minor that leaves its state out. "
            "That gives"
        )
    else:
        lead = "The solution is"
    sheet.show(*parts, lead=lead)
    return unknowns


def scale_step(sheet: Sheet, name: str, scaling: Scaling, pi: Sequence[sympy.Expr] = ()) -> None:
    """With `pi`, the mean rate is written out."""
    model = scaling.model
    resting = model.site_rates.invariant
    if not model.scaled and model.speed == 1 and resting == 0:
        return
    sheet.step("The scale")
    matrix = sympy.Symbol(name)
    factor = scaling.factor
    if scaling.stationary is not None:
        beta = scaling.normaliser
        if beta.is_Rational:
            beta = sheet.name(beta, "beta", "nu", "B")
        factor = model.speed * beta
        sheet.say(
            "Time is measured in expected substitutions. The mean rate of ",
            matrix,
            " at stationarity is the sum of each frequency times the rate of leaving its state, and ",
            beta,
            " is its reciprocal.",
        )
        if pi:
            diagonal = {entry_symbol(name, s, s): (name, k, k) for k, s in enumerate(model.states)}
            sheet.show(
                Equal((1 / beta, -sympy.Add(*map(sympy.Mul, pi, diagonal, strict=False))), diagonal),
                lead="which gives",
            )
        sheet.define([beta])
        sheet.show(Certifies(Normalises("", scaling.stationary), beta))
    sheet.scaled = sheet.letter("Q")
    sheet.say("So the rate matrix is" if scaling.stationary is not None else "The rate matrix is")
    sheet.show(Multiple(sheet.scaled, factor, name))
    if resting != 0:
        sheet.tell(
            "A proportion {p} of sites never changes. To keep the mean rate, the others have {Q} times "
            "{speed}.",
            p=resting,
            Q=sheet.scaled,
            speed=1 / (1 - resting),
        )
