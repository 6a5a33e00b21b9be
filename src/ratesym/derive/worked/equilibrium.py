"""The first steps of most derivations: the rates, the balance equations and the scale."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.checks.equilibrium import Normalises, Scaling
from ratesym.checks.worked import Certifies, Equal, Rates, Table
from ratesym.core.errors import TooLargeError, listed
from ratesym.derive.structured.results import stationary
from ratesym.derive.worked.sheet import Sheet, entry_symbol
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import with_diagonal

MOST_STATES_SHOWN = 12
_MOST_STATES_TO_BALANCE = 8
_LONG_RATE = 9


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
    stem = sheet.namer.stem("c", "m", "h")

    def brief(rate: sympy.Expr) -> sympy.Expr:
        factors = sympy.Mul.make_args(rate)
        sums = sympy.Mul(*(factor for factor in factors if factor.has(sympy.Add)))
        if cost(sums) <= _LONG_RATE:
            return rate
        if sums not in names:
            names[sums] = sheet.name(sums, f"{stem}_{len(names) + 1}")
        return sympy.Mul(names[sums], *(factor for factor in factors if not factor.has(sympy.Add)))

    rows = [
        [rate if i == j else brief(rate) for j, rate in enumerate(row)] for i, row in enumerate(line.rows)
    ]
    return replace(line, rows=with_diagonal(rows)) if names else line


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
        sheet.show(line, Table("P", rows, line.down, line.across, meaning))
    else:
        sheet.show(line)


def _detailed_balance(name: str, working: Analysis, pi: Sequence[sympy.Expr]) -> list[Equal]:
    states = working.definition.states
    lines = []
    for i, j in combinations(range(len(states)), 2):
        if j in working.generator.successors[i]:
            there = entry_symbol(name, states[i], states[j])
            back = entry_symbol(name, states[j], states[i])
            sides = pi[i] * there, pi[j] * back, pi[i] * working.plain_rates[i][j]
            lines.append(Equal(sides, {there: (name, i, j), back: (name, j, i)}))
    return lines


def _flows(name: str, working: Analysis, pi: Sequence[sympy.Expr]) -> list[Equal]:
    """Into each state, and out of it."""
    rates = working.plain_rates
    lines = []
    for j, state in enumerate(working.definition.states):
        inflow = sympy.Add(*(pi[i] * row[j] for i, row in enumerate(rates) if i != j))
        diagonal = entry_symbol(name, state, state)
        outflow = pi[j] * -(diagonal if cost(rates[j][j]) > _LONG_RATE else rates[j][j])
        if outflow != inflow:
            lines.append(Equal((outflow, inflow), {diagonal: (name, j, j)}))
    return lines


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
    sentence = [
        "At stationarity the flow into each state equals the flow out of it: π·",
        sympy.Symbol(name),
        " = 0.",
    ]
    if len(formula.axes) == 2:
        sentence.append(
            f" The process never leaves any of the classes {listed(formula.axes[0])}, so these equations have a "
            "solution on each of them. Any mixture of those is stationary too."
        )
    elif len(analysis.generator.closed_classes[0]) < analysis.generator.size:
        sentence.append(" A state that the process leaves for good has the frequency 0.")
    elif analysis.is_reversible:
        sentence.append(
            " Here the flows balance between every two states, so each ratio of two frequencies is a ratio of "
            "rates. Dividing by the sum gives π."
        )
    sheet.say(*sentence)
    sheet.result(formula)


def balance_step(
    sheet: Sheet, name: str, working: Analysis, pi: Sequence[sympy.Expr]
) -> Sequence[sympy.Expr]:
    """Returns the names that the frequencies have from here on."""
    sheet.step("The stationary distribution")
    start = (
        "At stationarity the flow out of each state equals the flow into it: π·",
        sympy.Symbol(name),
        " = 0.",
    )
    if tuple(pi) == working.definition.simplex.symbols:
        if working.is_reversible:
            sheet.say(
                *start,
                " The frequencies in the rates do more: they balance the flows between every two states.",
            )
            sheet.show(*_detailed_balance(name, working, pi))
            sheet.say("So they are the stationary distribution, and the process is reversible.")
        else:
            sheet.say(*start, " The frequencies in the rates satisfy these equations.")
            sheet.show(*_flows(name, working, pi))
        return pi
    unknowns = _unknowns(sheet, working, pi)
    sheet.say(*start, " The frequencies also sum to 1.")
    if len(working.generator.classes) > 1:
        lead = "A state that the process leaves for good has the frequency 0. The solution is"
    elif working.is_reversible:
        lead = "The flows balance between every two states, so a ratio of frequencies is a ratio of rates. That gives"
    else:
        lead = "By Cramer's rule, each frequency is in proportion to the minor that leaves its state out. That gives"
    sheet.show(*_flows(name, working, unknowns), Equal((sympy.Add(*unknowns), sympy.S.One)), lead=lead)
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
    if resting != 0:
        sheet.say(
            "A proportion ", resting, " of sites never changes. The others are faster, to keep the mean rate."
        )
    sheet.say(
        "The rate matrix",
        " of those sites" if resting != 0 else "",
        " is Q, which is ",
        matrix,
        " times ",
        factor / (1 - resting),
        ".",
    )
    sheet.define([factor])
