"""Evolutionary distances, derived by inverting the spectrum, and their variances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import flint
import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.field import Fraction, Rows
from ratesym.algebra.inversion import solved
from ratesym.algebra.kernels import Exponential, GammaMixture
from ratesym.algebra.linear import flattened, in_rows, solve
from ratesym.algebra.mixtures import time_to_change
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.samples import generic_points
from ratesym.algebra.simplex import Simplex
from ratesym.checks.derivatives import IsVariance
from ratesym.checks.distances import RoundTrip
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import Recipe, derivatives
from ratesym.core.errors import RatesymError
from ratesym.core.names import Namer, joined
from ratesym.data.alphabets import DNA, RNA
from ratesym.derive.categories import named_categories
from ratesym.derive.transition import scaled_transition
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import text_name
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, t
from ratesym.substitution.site_rates.base import Category

Pair = tuple[int, int]
SATURATED = "the sequences are saturated, so the distance is infinite"
_MOST_MODES_TO_INVERT = 3
# In symbols and numbers.
_LONG_SLOPE = 12


class NoClosedDistance(RatesymError):
    """The model's distance has to be found by maximum likelihood."""


@dataclass(frozen=True)
class Estimator:
    """A distance as a function of proportions of sites, each of which pools some cells of the pair table.

    It is finite where all the `margins` are positive. `simpler` is the same distance with a recipe that is
    quicker to differentiate. For the steps, `inversion` has each decay's weight and its value in the
    proportions; a distance that is a matrix logarithm has the `observed` P - I instead.
    """

    distance: Formula
    cells: dict[sympy.Symbol, list[Pair]]
    margins: tuple[sympy.Expr, ...]
    simpler: Formula | None = None
    inversion: tuple[tuple[sympy.Expr, sympy.Expr], ...] = ()
    observed: Definition | None = None

    def variance(self) -> Formula:
        """The delta method, for proportions that are multinomial over n sites."""
        distance = self.distance
        proportions = list(self.cells)
        slopes = [(self.simpler or distance).diff(proportion) for proportion in proportions]
        where = {symbol: value for slope in slopes for symbol, value in slope.where.items()}
        namer = Namer(symbol.name for symbol in (*where, *distance.inputs.symbols))
        sites = sympy.Symbol(namer.fresh("n", "sites"))
        names = [sympy.Symbol(namer.fresh("g" + symbol.name[1:])) for symbol in proportions]
        where |= {name: slope.expr for name, slope in zip(names, slopes, strict=True)}

        def spread(gradient: Iterable[sympy.Expr]) -> sympy.Expr:
            pairs = list(zip(gradient, proportions, strict=True))
            if len(pairs) == 1:
                return pairs[0][0] ** 2 * proportions[0] * (1 - proportions[0]) / sites
            return (
                sympy.Add(*(g**2 * p for g, p in pairs)) - sympy.Add(*(g * p for g, p in pairs)) ** 2
            ) / sites

        symbols = distance.inputs.symbols
        inputs = replace(distance.inputs, symbols=(*proportions, sites, *symbols[len(proportions) :]))
        inputs = inputs.requiring(Requirement(sites, "the number of sites must be positive", strict=True))

        def plan() -> Recipe:
            functions = tuple(
                dict.fromkeys(function for slope in slopes for function in slope.recipe.functions)
            )
            return Recipe((spread(slope.recipe.entries[0] for slope in slopes),), (), inputs, functions)

        statement = (
            "it is gᵀ·C·g, for the gradient g of the certified distance and the multinomial covariance C"
        )
        certificate = IsVariance(
            statement, distance.certified(), dict(zip(proportions, names, strict=True)), sites
        )
        title = distance.title.replace("the distance", f"the variance over {sites} sites of the distance")
        return Formula.of(
            "Var", title, [spread(names)], where, (), certificate=certificate, inputs=inputs, plan=plan
        )


def proportion_symbols(
    states: tuple[str, ...], classes: list[list[Pair]], namer: Namer
) -> dict[sympy.Symbol, list[Pair]]:
    """p for a single class; for DNA p_ts and p_tv; and otherwise by the pairs of states."""
    familiar = (
        {((0, 2), (1, 3)): "p_ts", ((0, 1), (0, 3), (1, 2), (2, 3)): "p_tv"} if states in (DNA, RNA) else {}
    )
    cells = {}
    for pairs in sorted(classes, key=lambda pairs: (tuple(pairs) != ((0, 2), (1, 3)), len(pairs), pairs)):
        spelt = "_".join(joined((states[i], states[j])).replace(",", "_") for i, j in pairs[:2])
        name = "p" if len(classes) == 1 else familiar.get(tuple(pairs), f"p_{spelt}")
        cells[sympy.Symbol(namer.fresh(name, f"{name}_observed"))] = [*pairs, *(pair[::-1] for pair in pairs)]
    return cells


def distance_title(definition: Definition, cells: dict[sympy.Symbol, list[Pair]]) -> str:
    def meaning(pairs: list[Pair]) -> str:
        names = [f"{definition.states[i]}↔{definition.states[j]}" for i, j in pairs if i < j]
        return "any way" if len(cells) == 1 else "by " + " or ".join(names)

    listing = "; ".join(f"{text_name(symbol.name)} {meaning(pairs)}" for symbol, pairs in cells.items())
    title = f"{definition.name}: the distance, from the proportions of sites that differ ({listing})"
    if len(definition.site_rates.categories) > 1:
        title += "; time_to_change(c, w₁, r₁, …) is the x at which Σ w·(1 - exp(-r·x)) is c"
    return title


def distance_inputs(
    analysis: Analysis,
    proportions: list[sympy.Symbol],
    margins: Iterable[sympy.Expr],
    known: set[sympy.Symbol],
) -> Parameters:
    """The proportions, then those of the model's parameters that the distance takes as known."""
    return (
        analysis.parameters.restricted_to(known)
        .preceded_by(*proportions)
        .requiring(
            Requirement(1 - sympy.Add(*proportions), "the proportions add up to more than 1"),
            *(Requirement(margin, SATURATED, strict=True) for margin in margins),
        )
    )


def known_symbols(analysis: Analysis) -> set[sympy.Symbol]:
    """Frequencies come from the whole alignment, and rates across sites are given."""
    definition = analysis.definition
    parts = [*analysis.plain_stationary[0], *definition.site_rates.expressions]
    return {*definition.simplex.symbols, *(symbol for part in parts for symbol in part.free_symbols)}


def freedom(values: list[sympy.Expr], definition: Definition, known: set[sympy.Symbol]) -> int:
    """How many of the values can be varied independently, by the time and the parameters not known."""
    rows = [
        values,
        *(derivatives(tuple(values), {s: sympy.S.One}) for s in definition.symbols if s not in known),
    ]
    point = next(generic_points(definition.symbols, Simplex(), list(definition.changes)))
    with precision(512):
        balls = Balls(point)
        pending = [[flint.acb(balls.value(entry)) for entry in row] for row in rows]
        rank = 0
        for column in range(len(values)):
            if pivot := next((row for row in pending if not row[column].contains(0)), None):
                others = (row for row in pending if row is not pivot)
                pending = [
                    [a - b * row[column] / pivot[column] for a, b in zip(row, pivot, strict=True)]
                    for row in others
                ]
                rank += 1
    return rank


def undo_decay(decay: sympy.Expr, shape: sympy.Expr | None) -> sympy.Expr:
    """-λt, from the mean of exp(λrt) over rates r: the inverse of the function that P(t) is made with."""
    elapsed = sympy.Dummy()
    observed = sympy.Dummy()
    name = sympy.Dummy()
    kernel = Exponential(elapsed) if shape is None else GammaMixture(elapsed, name)
    inverse = solved(kernel.real(0, sympy.S.NegativeOne), observed, elapsed)
    assert inverse is not None
    return inverse.xreplace({observed: decay, name: shape})


def by_spectrum(analysis: Analysis) -> Estimator:
    """With P = Σ A_k·exp(λ_k·t), each class of differences is linear in the exponentials.

    If there are as many classes as exponentials, and the A_k depend only on what is known, solving gives each
    exp(λ_k·t). The distance is then -Σ π_i·q_ii·t = Σ_k (Σ_i π_i·A_k,ii)·(-λ_k·t).
    """
    analysis.renew_budget()
    definition = analysis.definition
    generator = analysis.generator
    presenter = analysis.presenter()
    analysis.require_one_class("find a distance")
    if not analysis.is_reversible or len(generator.classes) > 1 or analysis.prefers_names:
        raise NoClosedDistance
    field = generator.field
    size = generator.size
    pi = analysis.stationary[0]
    if any(factor.degree > 1 for factor, _ in analysis.spectrum.factors):
        raise NoClosedDistance
    known = known_symbols(analysis)
    modes = analysis.spectrum.modes[1:]
    projectors = [in_rows(mode.matrices[0][0], size) for mode in modes]
    roots = [analysis.factored.fraction(mode.factor.coefficients[0]) for mode in modes]
    if freedom(roots, definition, known) < len(modes):
        raise NoClosedDistance

    # A pair's proportion of sites is Σ_k loss_k·(1 - exp(λ_k·t)).
    losses = {(i, j): [pi[i] * a[i][j] * -2 for a in projectors] for i, j in combinations(range(size), 2)}
    classes = _classes(analysis, losses, known, len(modes))
    zero = field.constant(0)
    system = [
        [sum((losses[pair][k] for pair in pairs), zero) for k in range(len(modes))] for pairs in classes
    ]
    numerators, denominator = field.common_denominator(flattened(system))
    sides = [[denominator if i == j else field.zero for j in range(len(modes))] for i in range(len(modes))]
    inverse, determinant = solve(field, in_rows(numerators, len(modes)), sides)
    if not inverse:
        raise NoClosedDistance
    slopes = [[generator.reduced(field.ratio(entry, determinant)) for entry in row] for row in inverse]
    weights = [generator.reduced(sum((pi[i] * a[i][i] for i in range(size)), zero)) for a in projectors]
    if not all(analysis.factored.fraction(f).free_symbols <= known for f in [*weights, *flattened(slopes)]):
        raise NoClosedDistance

    cells = proportion_symbols(definition.states, classes, presenter.namer)
    order = [next(symbol for symbol, pairs in cells.items() if pairs[0] == group[0]) for group in classes]
    site_rates = definition.site_rates
    moving = 1 - site_rates.invariant

    def decays(rows: Rows) -> list[sympy.Expr]:
        return [1 - sympy.Add(*(s * p / moving for s, p in zip(row, order, strict=True))) for row in rows]

    def total(
        coefficients: list[sympy.Expr], values: list[sympy.Expr], categories: Sequence[Category]
    ) -> sympy.Expr:
        if len(categories) > 1:
            times = [time_to_change(1 - value, *flattened(categories)) for value in values]
            return moving * sympy.Add(*map(sympy.Mul, coefficients, times, strict=False))
        return moving * sympy.Add(
            *(
                coefficient * undo_decay(value, definition.site_rates.shape)
                for coefficient, value in zip(coefficients, values, strict=True)
            )
        )

    coefficients, shown_slopes = _shown(presenter, losses, classes, slopes)
    shown = decays(shown_slopes)
    if len(modes) > 1 and definition.simplex.symbols:
        shown = [presenter.numbered(value, "w", "x") for value in shown]
    margins = tuple(decays([list(map(analysis.stable, row)) for row in slopes]))
    inputs = distance_inputs(analysis, list(cells), margins, known)
    formula = Formula.of(
        "d",
        distance_title(definition, cells),
        [total(coefficients, shown, named_categories(site_rates, presenter))],
        presenter.where,
        (),
        certificate=RoundTrip(
            "at the proportions that the certified P(t) implies, it returns t",
            analysis.plain_distribution,
            cells,
            partial(scaled_transition, definition),
            t,
        ),
        inputs=inputs,
        plan=lambda: Recipe(
            (total([analysis.stable(w) for w in weights], list(margins), site_rates.categories),), (), inputs
        ),
    )
    return Estimator(formula, cells, margins, inversion=tuple(zip(coefficients, shown, strict=True)))


def _shown(
    presenter: Presenter,
    losses: dict[Pair, list[Fraction]],
    classes: list[list[Pair]],
    slopes: list[list[Fraction]],
) -> tuple[list[sympy.Expr], Rows]:
    """Each logarithm's coefficient, which is the sum of its losses, and the slopes, in their shortest forms.

    A slope that is long as one fraction is written through the entries of the system that it solves.
    """
    modes = range(len(slopes))
    shown = [list(map(presenter.fraction, row)) for row in slopes]
    if not (1 < len(modes) <= _MOST_MODES_TO_INVERT and max(map(cost, flattened(shown))) > _LONG_SLOPE):
        return [presenter.in_parts([loss[k] for loss in losses.values()]) for k in modes], shown
    system = sympy.Matrix(
        [[presenter.in_parts([losses[pair][k] for pair in pairs]) for k in modes] for pairs in classes]
    )
    inverse = system.adjugate(method="laplace") / system.det(method="laplace")
    return (
        [sympy.Add(*system[:, k]) for k in modes],
        [[min(shown[k][m], inverse[k, m], key=cost) for m in modes] for k in modes],
    )


def _classes(
    analysis: Analysis, losses: dict[Pair, list[Fraction]], known: set[sympy.Symbol], count: int
) -> list[list[Pair]]:
    """Pool the pairs that change alike in time or, failing that, whose rates have the same parameters."""

    def course(pair: Pair) -> object:
        first = next(loss for loss in losses[pair] if loss) if any(losses[pair]) else None
        return first and tuple(analysis.generator.reduced(loss / first) for loss in losses[pair])

    def parameters(pair: Pair) -> object:
        return frozenset(analysis.definition.rates[pair[0]][pair[1]].free_symbols - known)

    for key in (course, parameters):
        classes: dict[object, list[Pair]] = {}
        for pair in losses:
            classes.setdefault(key(pair), []).append(pair)
        if len(classes) == count:
            return list(classes.values())
    raise NoClosedDistance
