"""Checks of distances: at the proportions that a model implies for the time t, a distance returns t."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.abbreviations import Definitions, Where, depending_on, needed, resolved, written_out
from ratesym.algebra.field import Rows
from ratesym.algebra.mixtures import time_to_change
from ratesym.checks.certificate import Certificate, Certified, Process, facts_about
from ratesym.checks.equilibrium import Distribution, is_balanced
from ratesym.checks.facts import Facts
from ratesym.checks.transition import is_characteristic

Cells = Mapping[sympy.Symbol, Sequence[tuple[int, int]]]


def _inverses(model: Process, parts: Sequence[sympy.Expr], observed: Sequence[sympy.Symbol]) -> Where:
    """Each logarithm, or power -1/α under gamma rates, of something observed; and what it is taken of."""
    if model.site_rates.shape is None:
        found = {atom: atom.args[0] for part in parts for atom in part.atoms(sympy.log)}
    else:
        powers = {atom for part in parts for atom in part.atoms(sympy.Pow)}
        # A whole power may have been multiplied out, so the base must not be a mere proportion.
        found = {
            atom: atom.base for atom in powers if atom.exp == -1 / model.site_rates.shape and atom.base.is_Add
        }
    return {atom: argument for atom, argument in found.items() if atom.has(*observed)}


@dataclass(frozen=True, eq=False)
class RoundTrip(Certificate):
    """`transition` gives the certified P(t) of the scaled model. Each proportion pools its `cells`."""

    stationary: Distribution
    cells: Cells
    transition: Callable[[], Certified]
    time: sympy.Symbol

    def verify(self, rows: Rows, where: Definitions) -> bool:
        model = self.stationary.model
        transition = self.transition()
        if self.stationary.facts({}) is None or not transition.holds:
            return False
        pi = [written_out(frequency, self.stationary.where) for frequency in self.stationary.entries]
        expected = {
            p: sympy.Add(*(pi[i] * transition.rows[i][j] for i, j in pairs))
            for p, pairs in self.cells.items()
        }
        facts = facts_about(model, transition.where)
        distance = written_out(rows[0][0], where)
        entries = sympy.Tuple(*{entry for row in transition.rows for entry in row})
        # Each logarithm or power in the distance must meet one of P(t)'s own decays, which it then undoes.
        if model.site_rates.shape is None:
            decays = {atom: atom.args[0] for atom in entries.atoms(sympy.exp)}
        else:
            decays = {
                atom: atom.base for atom in entries.atoms(sympy.Pow) if atom.exp == -model.site_rates.shape
            }
        undone = {
            inverse: result
            for inverse, argument in _inverses(model, [distance], list(expected)).items()
            for decay, result in decays.items()
            if decay.has(self.time) and facts.equal([argument.xreplace(expected)], [decay])
        }
        for inverse in distance.atoms(time_to_change):
            undone |= self._undone_in_categories(inverse, expected, transition)
        return facts.equal([distance.xreplace(undone)], [self.time])

    def _undone_in_categories(self, inverse: sympy.Expr, expected: Where, transition: Certified) -> Where:
        """The x whose sum Σ w·(1 - exp(-r·x)) is what is inverted, if one of P(t)'s exponents gives it."""
        facts = facts_about(self.stationary.model, transition.where)
        names = {value: symbol for symbol, value in resolved(transition.where).items() if not value.is_Atom}
        categories = [(names.get(w, w), names.get(r, r)) for w, r in inverse.categories]
        decays = {decay for row in transition.rows for entry in row for decay in entry.atoms(sympy.exp)}
        for x in sympy.ordered({-decay.args[0] / categories[0][1] for decay in decays}):
            change = sympy.Add(*(weight * (1 - sympy.exp(-rate * x)) for weight, rate in categories))
            # With the rates left free, each exponential is one variable.
            free = facts.leaving_free(rate for _, rate in categories)
            if free.equal([inverse.args[0].xreplace(expected)], [change]):
                return {inverse: x}
        return {}


@dataclass(frozen=True, eq=False)
class IsMeanLogarithm(Certificate):
    """A round trip for a reversible model with a proportion for each pair of states.

    The proportions that P(t) implies give back X = P(t) of the sites that vary. Let the formula's logarithms
    be of X's eigenvalues μ_k, and stand for numbers y_k. If it then equals -(1 - p)·Σ π_i·Y_ii, for the
    matrix Y that has the eigenvalue y_k wherever X has μ_k, it is t: for Y = log X = tQ/(1 - p).
    Under gamma rates, α·(1 - μ^(-1/α)) takes the place of log μ.
    """

    stationary: Distribution
    cells: Cells

    def verify(self, rows: Rows, where: Definitions) -> bool:
        model = self.stationary.model
        size = len(self.stationary.entries)
        known = self.stationary.facts({})
        if known is None or not is_balanced(model, self.stationary.entries, known):
            return False
        pi = [written_out(frequency, self.stationary.where) for frequency in self.stationary.entries]
        change = sympy.zeros(size)
        for proportion, pairs in self.cells.items():
            for i, j in pairs:
                change[i, j] = proportion / (len(pairs) * pi[i] * (1 - model.site_rates.invariant))
                change[i, i] -= change[i, j]
        observed = [*self.cells, *depending_on(where, self.cells)]
        inverses = _inverses(model, [rows[0][0], *where.values()], observed)
        x = sympy.Dummy()
        facts = facts_about(model, where)
        roots = [value - 1 for value in inverses.values()]
        polynomial = sympy.Mul(*(x - root for root in roots))
        # Where the roots are written in named coefficients, two small steps replace a large one.
        named = [s for s, d in needed(roots, where).items() if d.has(*self.cells)]
        in_names = sum(c * x**power for power, c in enumerate([*named, 1]))
        if len(named) == len(roots) and facts.leaving_free(named).equal([polynomial], [in_names]):
            polynomial = in_names
        if not is_characteristic(x * polynomial, x, change.tolist(), facts):
            return False

        # Any y_k are the values of one polynomial at the roots. Y is 0 on the stationary direction.
        weights = [sympy.Dummy() for _ in roots]
        values = [sum(weight * root**m for m, weight in enumerate(weights)) for root in roots]
        values = (
            values
            if model.site_rates.shape is None
            else [1 - value / model.site_rates.shape for value in values]
        )
        replaced = dict(zip(inverses, values, strict=True))
        powers = [sympy.eye(size) - sympy.Matrix([pi] * size), *(change**m for m in range(1, len(roots)))]
        expected = (model.site_rates.invariant - 1) * sum(
            weight * frequency * power[i, i]
            for weight, power in zip(weights, powers, strict=True)
            for i, frequency in enumerate(pi)
        )
        facts = facts_about(
            model, {symbol: definition.xreplace(replaced) for symbol, definition in where.items()}
        )
        found = [rows[0][0].xreplace(replaced)]
        free = facts.leaving_free(sympy.Tuple(*roots).free_symbols & where.keys())
        return free.equal(found, [expected]) or facts.equal(found, [expected])


@dataclass(frozen=True, eq=False)
class IsLogDet(Certificate):
    """exp(-2n·d) is (det F)²/Π r_i·c_i for every table F, and d is t at the table of a certified P(t)."""

    table: Rows
    transition: Callable[[], Certified]
    time: sympy.Symbol

    def verify(self, rows: Rows, where: Definitions) -> bool:
        size = len(self.table)
        table = sympy.Matrix(self.table)
        weight, logarithm = rows[0][0].as_coeff_Mul()
        if not isinstance(logarithm, sympy.log):
            return False
        decay = sympy.powdenest(logarithm.args[0] ** (-2 * size * weight), force=True)

        # Almost every table is a product of two triangles, whose determinant is plain to see.
        lower = sympy.Matrix(size, size, lambda i, j: sympy.Dummy() if i > j else int(i == j))
        upper = sympy.Matrix(size, size, lambda i, j: sympy.Dummy() if i <= j else 0)
        totals = [sympy.Add(*line) for side in (table, table.T) for line in side.tolist()]
        factored = Facts(dict(zip(table, lower * upper, strict=True)) | dict(where))
        names = {total: symbol for symbol, total in resolved(where).items() if total in totals}
        margins = sympy.Mul(*(names.get(total, total) for total in totals))
        if not factored.equal([decay * margins], [sympy.Mul(*upper.diagonal()) ** 2]):
            return False
        transition = self.transition()
        even = {
            **transition.where,
            **dict(zip(table, sympy.Matrix(transition.rows) / size, strict=True)),
            **where,
        }
        return Facts(even).equal([decay], [sympy.exp(-2 * size * self.time)]) and transition.holds
