"""A model whose long rates have names. Its algebra is small, and its formulas hold for any values of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy

from ratesym.algebra.field import Fraction, rational
from ratesym.algebra.generator import Generator
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import is_rational
from ratesym.core.names import SPARE_LETTERS, joined
from ratesym.substitution.definition import Definition, with_diagonal


def is_short(rate: sympy.Expr) -> bool:
    return is_rational(rate) and not rate.has(sympy.Add)


def with_rates(
    definition: Definition, generator: Generator, rate: Callable[[int, int], sympy.Expr]
) -> Definition:
    span = range(generator.size)
    rates = [[rate(i, j) if j in generator.successors[i] else sympy.S.Zero for j in span] for i in span]
    return replace(definition, rates=with_diagonal(rates), substitution_rate=None)


def _name(presenter: Presenter, value: sympy.Expr, letters: str, pair: tuple[int, int]) -> sympy.Symbol:
    label = joined(tuple(presenter.labels[state] for state in pair))
    symbol = presenter.define(value, *(f"{letter}_{label}" for letter in (*letters, *SPARE_LETTERS)))
    presenter.opaque.add(symbol)
    return symbol


def with_named_rates(definition: Definition, generator: Generator, presenter: Presenter) -> Definition:
    """Rates that are equal, or differ by a number, share a name. The presenter defines it."""
    multiples: dict[Fraction, list[tuple[sympy.Expr, int, int]]] = {}
    for i, targets in enumerate(generator.successors):
        for j in targets:
            value = generator.entries[i][j]
            factor = value.numerator.leading_coefficient()
            multiples.setdefault(value / generator.field.constant(factor), []).append(
                (rational(factor), i, j)
            )
    named: dict[tuple[int, int], sympy.Expr] = {}
    for group in multiples.values():
        unit, source, target = min(group, key=lambda member: abs(member[0]))
        written = definition.rates[source][target]
        name = written if is_short(written) else _name(presenter, written, "qr", (source, target))
        named |= {(i, j): factor / unit * name for factor, i, j in group}
    return with_rates(definition, generator, lambda i, j: named[i, j])


def with_named_exchangeabilities(
    definition: Definition,
    generator: Generator,
    presenter: Presenter,
    shown: Sequence[sympy.Expr],
    pi: Sequence[Fraction],
) -> Definition:
    """A reversible model as q_ij = s_ij·π_j. `shown` is its stationary distribution, in names or numbers."""
    names: dict[Fraction, sympy.Expr] = {}

    def rate(i: int, j: int) -> sympy.Expr:
        first, second = sorted((i, j))
        value = generator.reduced(generator.entries[first][second] * (pi[0] / pi[second]))
        if value not in names:
            names[value] = _name(
                presenter, definition.rates[first][second] / shown[second], "sr", (first, second)
            )
        return names[value] * shown[j]

    named = with_rates(definition, generator, rate)
    return replace(named, simplex=Simplex(tuple(shown)) if shown[0].is_Symbol else Simplex())
