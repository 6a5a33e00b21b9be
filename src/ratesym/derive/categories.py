"""A result for equal rates, averaged over categories of sites."""

import sympy

from ratesym.algebra.abbreviations import Where, depending_on
from ratesym.algebra.presentation import Presenter
from ratesym.substitution.definition import t
from ratesym.substitution.site_rates.base import Category, SiteRates


def named_categories(site_rates: SiteRates, presenter: Presenter) -> list[Category]:
    """The categories, with names for the weights and rates that are not plain numbers."""

    def named(value: sympy.Expr, *stems: str) -> sympy.Expr:
        return value if value.is_Atom else presenter.numbered(value, *stems)

    weights = [named(category.weight, "f", "h") for category in site_rates.categories]
    rates = [named(category.rate, "r", "rho") for category in site_rates.categories]
    return list(map(Category, weights, rates, strict=False))


def averaged(
    entries: list[sympy.Expr], where: Where, categories: list[Category]
) -> tuple[list[sympy.Expr], Where]:
    """Entries that are linear in their functions of t, with each function replaced by its mean."""
    moving = depending_on(where, {t})

    def mean(node: sympy.Expr) -> sympy.Expr:
        if node in moving or not node.has(t, *moving):
            return node
        if node.is_Add:
            return sympy.Add(*map(mean, node.args))
        constant, function = node.as_independent(t, *moving, as_Add=False)
        if constant != 1:
            return constant * mean(function)
        return sympy.Add(*(weight * node.xreplace({t: rate * t}) for weight, rate in categories))

    constants = {symbol: value for symbol, value in where.items() if symbol not in moving}
    return list(map(mean, entries)), constants | {symbol: mean(value) for symbol, value in moving.items()}
