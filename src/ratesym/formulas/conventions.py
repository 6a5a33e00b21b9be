"""The search for a convention under which a wrong claim is right. Numbers suggest it; algebra proves it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

import sympy

from ratesym.algebra.abbreviations import Where, cost, written_out
from ratesym.algebra.samples import signs_at
from ratesym.checks.claims import Claimed, Convention, Position, Transition
from ratesym.checks.equality import are_equal, factored, spelled_out
from ratesym.checks.smoothness import slope_at_zero
from ratesym.core.errors import RatesymError, listed
from ratesym.core.names import joined
from ratesym.formulas.printers import as_text
from ratesym.formulas.subject import Subject
from ratesym.formulas.trials import first_failure

_MOST_STATES_TO_PERMUTE = 4
_MOST_PROOFS = 3
# A factor this near to 1 is a slip, and nobody's unit of time.
_NEAREST_TO_ONE = sympy.Rational(1, 100)


def _orders(states: Sequence[str]) -> list[tuple[int, ...]]:
    """The usual orders come first: PAML's TCAG, purines first, the alphabet's, and backwards."""
    span = range(len(states))
    orders = [
        tuple(sorted(span, key=lambda k: [letters.find(x) for x in states[k].replace("U", "T")]))
        for letters in ("TCAG", "AGCT")
        if set("".join(states)) <= set("ACGTU")
    ]
    orders += [tuple(sorted(span, key=states.__getitem__)), tuple(reversed(span))]
    if len(states) <= _MOST_STATES_TO_PERMUTE:
        orders += permutations(span)
    return [order for order in dict.fromkeys(orders) if order != tuple(span)]


def _arrangements(subject: Subject, may_reorder: bool) -> list[Convention]:
    axes = subject.form.axes
    is_square = len(axes) == 2 and axes[0] == axes[1]
    orders = _orders(axes[0]) if may_reorder and (is_square or len(axes) == 1) else []
    return [Convention(order, flip) for order in [(), *orders] for flip in (False, True)[: 1 + is_square]]


class _Search:
    def __init__(self, subject: Subject, claimed: Claimed, points: Sequence[Where]) -> None:
        self.subject = subject
        self.question = subject.question
        self.claimed = claimed
        self.points = points
        self._slopes: dict[sympy.Expr, sympy.Expr] = {}

    def _slope(self, entry: sympy.Expr, where: Where) -> sympy.Expr:
        if entry not in self._slopes:
            (whole,) = spelled_out([entry], where)
            self._slopes[entry] = slope_at_zero(whole, self.question.time)
        return self._slopes[entry]

    def _right_slope(self, at: Position) -> sympy.Expr:
        if isinstance(self.question, Transition):
            return self.question.rates[at[0]][at[1]]
        return self._slope(self.subject.entry(at), self.subject.where)

    def factors(self, arranged: Convention) -> Iterator[Convention]:
        """A named unit of time, the one that the first derivative implies, and a constant multiple."""
        entries = arranged.undone(self.claimed, None).entries
        where = dict(self.claimed.where)
        if self.question.time and not self.question.facts.integers:
            yield from (replace(arranged, speed=speed) for speed in self.subject.speeds.values())
            for at in sorted(entries, key=lambda at: len(set(at)) == 1):
                if (slope := self._right_slope(at)) != 0:
                    yield replace(arranged, speed=self._slope(entries[at], where) / slope)
                    break
        if self.subject.multiple:
            yield replace(
                arranged,
                multiple=self.subject.multiple(
                    dict(zip(entries, spelled_out(list(entries.values()), where), strict=True))
                ),
            )

    def fits(self, convention: Convention) -> bool:
        factor = convention.speed * convention.multiple
        if factor != 1:
            far = (factor - 1) ** 2 - _NEAREST_TO_ONE**2
            signs = [signs_at(point, [factor, far]) for point in self.points]
            if any(positive != 1 for positive, _ in signs) or all(side != 1 for _, side in signs):
                return False
        undone = convention.undone(self.claimed, self.question.time)
        return not first_failure(self.question, self.question.equations(undone), undone, self.points)

    def candidates(self, may_reorder: bool) -> Iterator[Convention]:
        arrangements = _arrangements(self.subject, may_reorder)
        yield from filter(self.fits, arrangements[1:])
        for arranged in arrangements:
            with suppress(RatesymError):  # The claim is too large to differentiate.
                for found in filter(self.fits, self.factors(arranged)):
                    yield replace(
                        found, speed=self._tidied(found.speed), multiple=self._tidied(found.multiple)
                    )

    def _tidied(self, factor: sympy.Expr) -> sympy.Expr:
        question = self.question
        for known in (sympy.S.One, *self.subject.speeds.values()):
            if are_equal([factor], [known], question.facts, question.simplex):
                return known
        whole = written_out(factor, question.facts.definitions)
        above, below = (
            min(factored(side, question.simplex.elimination()), side, key=cost)
            for side in sympy.fraction(factored(whole, {}))
        )
        return min(factored(whole, question.simplex.elimination()), above / below, key=cost)


def find_convention(
    subject: Subject, claimed: Claimed, points: Sequence[Where], may_reorder: bool
) -> Convention | None:
    question = subject.question
    candidates = _Search(subject, claimed, points).candidates(may_reorder)
    for _, convention in zip(range(_MOST_PROOFS), candidates, strict=False):
        if question.proof(convention.undone(claimed, question.time)):
            return convention
    return None


def described(convention: Convention, subject: Subject) -> str:
    parts = []
    if convention.order:
        states = tuple(subject.form.axes[0][k] for k in convention.order)
        parts.append(f"the states are in the order {joined(states) if len(states) < 21 else listed(states)}")
    if convention.is_transposed:
        parts.append("the matrix is transposed, so that its columns are 'from'")
    names = {speed: f", which is that of {name}" for name, speed in subject.speeds.items()}
    if (speed := convention.speed) != 1:
        parts.append(f"the time scale differs by the factor {as_text(speed)}{names.get(speed, '')}")
    if (multiple := convention.multiple) != 1:
        parts.append(subject.multiple_means.format(as_text(multiple)))
    return "; ".join(parts)
