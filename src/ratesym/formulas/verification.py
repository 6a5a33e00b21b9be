"""The verdict on a user's own formula."""

import math
from dataclasses import dataclass
from decimal import Decimal

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.balls import precision
from ratesym.checks.claims import BITS, FINEST_BITS, Claimed, JudgesClaim, Position
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.formulas import claim_wording as wording
from ratesym.formulas import trials
from ratesym.formulas.claims import ClaimLike, Reading
from ratesym.formulas.conventions import described, find_convention
from ratesym.formulas.formula import Formula
from ratesym.formulas.json import Json
from ratesym.formulas.proof import Proof, Step
from ratesym.formulas.subject import Subject, form_of, formula_subject
from ratesym.formulas.trials import Failure

_FIRST_POINTS = 3
_FURTHER_POINTS = 12
_MOST_STATES_FOR_FINEST_BITS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Proof):
    """A `Proof` about a formula of your own. Its `holds` is None if the claim could not be decided.

    Attributes
    ----------
    convention : str or None
        The change of convention after which a wrong claim is exactly right.
    entry : tuple of str or None
        The labels of an entry that is wrong. A scalar has none.
    correction : Formula or None
        The right formula for that entry.
    is_rounded : bool
        Whether the claim is off by no more than the rounding of its decimals.

    Examples
    --------
    >>> import ratesym as rs
    >>> proof = rs.model("JC69").verify(transition={("A", "C"): "(1 - exp(-4*t))/4"})
    >>> proof.holds, proof.entry, proof.correction.explicit()
    (False, ('A', 'C'), 1/4 - exp(-4*t/3)/4)
    """

    convention: str | None = None
    entry: tuple[str, ...] | None = None
    correction: Formula | None = None
    is_rounded: bool = False

    def __bool__(self) -> bool:
        if self.holds is None:
            raise RatesymError("The claim is undecided: it agrees at numbers, but no exact proof was found.")
        return self.holds

    def as_dict(self, question: str = "holds") -> dict[str, Json]:
        undecided = [f"{question} is null because the claim is undecided."]
        return super().as_dict(question) | {
            "convention": self.convention,
            "entry": None if self.entry is None else list(self.entry),
            "correction": None if self.correction is None else self.correction.as_dict(),
            "rounded": self.is_rounded,
            "notes": [*undecided] if self.holds is None else [],
        }

    as_dict.__doc__ = Proof.as_dict.__doc__


def verify_formula(formula: Formula, claim: ClaimLike) -> Verification:
    if formula.certificate.is_definition:
        raise RatesymError("This formula only names its entries. Use model.verify(transition=…) instead.")
    reading = Reading(claim, form_of(formula))
    return judge(formula_subject(formula, len(reading.claimed.entries)), reading)


def judge(subject: Subject, reading: Reading) -> Verification:
    question = subject.question
    claimed = reading.claimed
    equations = question.equations(claimed)
    short, long = trials.trial_points(question, subject.symbols, _FIRST_POINTS)
    if not long:
        raise RatesymError("No values were found at which every rate is positive, so nothing can be tested.")
    failure = trials.first_failure(question, equations, claimed, short + long)
    failure = failure or trials.undefined(question, claimed, long)
    test = None if failure else question.proof(claimed)
    if not (failure or test):
        further = trials.trial_points(question, subject.symbols, _FURTHER_POINTS)
        count = len(subject.form.axes[0]) if subject.form.axes else 1
        bits = FINEST_BITS if count <= _MOST_STATES_FOR_FINEST_BITS else 2 * BITS
        at = [*further[0], *further[1], *trials.far_points(question, (short or long)[0])]
        failure = trials.first_failure(question, equations, claimed, at, bits)
    if failure:
        return _refutation(subject, reading, failure, long)
    evidence = JudgesClaim(question, claimed, long[0])
    steps = [wording.as_read(subject, claimed)]
    if test:
        steps += wording.argument(subject, claimed, test)
        return Verification(
            f"The claim is right. {wording.coverage(subject, claimed)}", True, [], tuple(steps), evidence
        )
    sides = question.sides(equations, claimed, long[0], BITS)
    if not all(gap.is_finite() for *_, gap in sides):
        raise TooLargeError("This claim could be neither proved nor compared with the result at numbers.")
    verdict = (
        "The claim is undecided. It agrees with the model at all the values tried, but no exact proof was "
        "found, and numbers alone prove nothing."
    )
    return Verification(verdict, None, [], tuple(steps), evidence)


def _culprit(subject: Subject, claimed: Claimed, failure: Failure) -> Position:
    """An equation may hold several entries. The one at fault is out of proportion with most of the others."""
    kind, at, *_ = failure.equation
    formula = subject.right() if kind in ("flow", "sum", "balance") else None
    if formula is None or len(formula.axes) != 1:
        return at[:1] if kind == "balance" else at
    right = formula.explicit()
    ratios = [
        failure.equation._replace(at=place, left=entry, right=right[place[0]])
        for place, entry in claimed.entries.items()
    ]
    sides = list(subject.question.sides(ratios, claimed, failure.point, FINEST_BITS))
    if kind != "balance":
        return next((equation.at for equation, *_, gap in sides if not gap.contains(0)), at)
    with precision(FINEST_BITS):
        shares = [left / right for _, left, right, _ in sides]
        return (min(at, key=lambda k: sum(share.overlaps(shares[k]) for share in shares)),)


def _refutation(subject: Subject, reading: Reading, failure: Failure, points: list[Where]) -> Verification:
    question = subject.question
    claimed = reading.claimed
    at = _culprit(subject, claimed, failure)
    rounded = trials.rounded_numbers(question, claimed, reading.decimals, [failure.point, *points[:2]])
    may_reorder = reading.is_by_position or len(claimed.entries) == math.prod(map(len, subject.form.axes))
    convention = None if rounded else find_convention(subject, claimed, points, may_reorder)
    words = described(convention, subject) if convention else None
    verdict = f"The claim is wrong, at {wording.name_at(subject, at)}." if at else "The claim is wrong."
    if words:
        verdict = f"The claim is wrong as it stands, but right after a change of convention: {words}."
    elif rounded:
        numbers = listed((f"{Decimal(x.p) / x.q:f}" for x in rounded), 4)
        verdict += f" It is off by no more than the rounding of {numbers}. Decimals are taken as exact."
    steps = [wording.failure_step(subject, failure), *wording.defining_failure(subject, claimed, failure)]
    correction = subject.right()
    if correction is not None and len(at) == len(correction.axes):
        correction = correction[at]
        steps.append(
            wording.listing(subject, {at: correction.expr}, correction.where, "This is the right formula.")
        )
    elif correction is None and failure.equation.kind == "balance":
        steps.append(Step("No weights are right for all values, since the model is not always reversible."))
    return Verification(
        verdict,
        False,
        [],
        tuple(steps),
        JudgesClaim(question, claimed, failure.point, failure.equation[:2], convention),
        counterexample=failure.point,
        convention=words,
        entry=wording.labels_at(subject, at),
        correction=correction,
        is_rounded=bool(rounded),
    )
