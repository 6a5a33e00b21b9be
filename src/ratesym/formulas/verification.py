"""The verdict on a user's own formula."""

import math
from dataclasses import dataclass
from decimal import Decimal

import flint
import sympy

from ratesym.algebra.abbreviations import Where, needed
from ratesym.algebra.balls import precision
from ratesym.checks.claims import BITS, FINEST_BITS, Claimed, JudgesClaim, Position, Transition
from ratesym.checks.equality import size_of
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.core.names import joined
from ratesym.formulas import trials
from ratesym.formulas.claims import ClaimLike, Reading
from ratesym.formulas.conventions import described, find_convention
from ratesym.formulas.formula import Formula
from ratesym.formulas.json import Json
from ratesym.formulas.proof import MOST_SHOWN, Proof, Step
from ratesym.formulas.subject import Subject, form_of, formula_subject
from ratesym.formulas.trials import Failure

_DIGITS = 12
_MOST_NODES_SHOWN = 5000
_FIRST_POINTS = 3
_FURTHER_POINTS = 12
_MOST_STATES_FOR_FINEST_BITS = 12
_IDENTITY = (
    "With each independent exponential, logarithm and root taken as a variable, and any frequencies summing "
    "to 1, the difference between the two sides reduces exactly to 0."
)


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
        late = [point | {question.time: sympy.Integer(10**6)} for point in further[0][:1] if question.time]
        at = [*further[0], *further[1], *late]
        failure = trials.first_failure(question, equations, claimed, at, bits)
    if failure:
        return _refutation(subject, reading, failure, long)
    evidence = JudgesClaim(question, claimed, long[0])
    steps = [_as_read(subject, claimed)]
    if test:
        steps += _argument(subject, claimed, test)
        return Verification(
            f"The claim is right. {_scope(subject, claimed)}", True, [], tuple(steps), evidence
        )
    sides = question.sides(equations, claimed, long[0], BITS)
    if not all(gap.is_finite() for *_, gap in sides):
        raise TooLargeError("This claim could be neither proved nor compared with the result at numbers.")
    verdict = (
        "The claim is undecided. It agrees with the model at all the values tried, but no exact proof was "
        "found, and numbers alone prove nothing."
    )
    return Verification(verdict, None, [], tuple(steps), evidence)


def _labels(subject: Subject, at: Position) -> tuple[str, ...]:
    axes = subject.form.axes
    return tuple(axes[min(axis, len(axes) - 1)][k] for axis, k in enumerate(at))


def _name(subject: Subject, at: Position) -> str:
    head = subject.form.heads[0].replace("pi", "π")
    return f"{head}[{','.join(_labels(subject, at))}]" if at else head


def _symbol(subject: Subject, at: Position) -> sympy.Symbol:
    head = subject.form.heads[0]
    return sympy.Symbol(f"{head}_{joined(_labels(subject, at))}" if at else head)


def _scope(subject: Subject, claimed: Claimed) -> str:
    total = math.prod(map(len, subject.form.axes))
    if len(claimed.entries) == total:
        return f"It is {subject.title.replace('The model', 'the model')}."
    names = listed((_name(subject, at) for at in claimed.entries), 6)
    return f"It covers {len(claimed.entries)} of the {total} entries: {names}."


def _listing(subject: Subject, entries: dict[Position, sympy.Expr], where: Where, text: str) -> Step:
    """Equal entries share a line."""
    groups: dict[sympy.Expr, list[sympy.Symbol]] = {}
    for at, entry in entries.items():
        groups.setdefault(entry, []).append(_symbol(subject, at))
    if size_of(list(groups), {}) > _MOST_NODES_SHOWN:
        return Step(f"{text} (It is too long to show.)")
    where = needed(groups, where)
    plain = {symbol: sympy.Symbol(symbol.name.replace("[", "_").rstrip("]")) for symbol in where}
    chains = [(*names[:MOST_SHOWN], entry.xreplace(plain)) for entry, names in groups.items()]
    chains += [(plain[symbol], definition.xreplace(plain)) for symbol, definition in where.items()]
    return Step(text, tuple(chains))


def _as_read(subject: Subject, claimed: Claimed) -> Step:
    text = f"The claim was read as follows.{subject.remark}"
    return _listing(subject, dict(claimed.entries), dict(claimed.where), text)


def _statement(subject: Subject, kind: str, at: Position) -> str:
    """One of the question's equations, in words."""
    name = _name(subject, at)
    labels = _labels(subject, at)
    match kind:
        case "start":
            return f"{name}(0) = {int(at[0] == at[1])}"
        case "slope":
            return f"{name}′(0) = Q[{','.join(labels)}]"
        case "forward":
            return f"{_forward(subject)}, in row {labels[0]} and column {labels[1]},"
        case "flow":
            return f"πQ = 0, which says that the flow out of {labels[0]} equals the flow in,"
        case "sum":
            return "Σπ = 1"
        case "sign":
            return f"{name} = |{name}|"
        case "positive":
            return f"{name} > 0"
        case "balance":
            return "w[{0}]·q[{0},{1}] = w[{1}]·q[{1},{0}]".format(*labels)
    if subject.remark:
        return "d = t, at the proportions that the model implies for the time t,"
    return f"claimed {name} = true {name}"


def _forward(subject: Subject) -> str:
    assert isinstance(subject.question, Transition)
    site_rates = subject.question.site_rates
    moved = "P" if site_rates.shape is None else "(P + t·P′/α)"
    return f"P′ = Q·{moved}" + ("" if site_rates.invariant == 0 else " for the sites that vary")


def _argument(subject: Subject, claimed: Claimed, test: str) -> list[Step]:
    kinds = {equation.kind for equation in subject.question.equations(claimed)}
    if test == "forward":
        text = f"P(0) = I and {_forward(subject)}, and these equations have only one solution."
    elif test == "annihilated":
        text = (
            "Each entry f solves χ(d/dt)f = 0, where χ is the characteristic polynomial of Q, and its k-th "
            "derivative at 0 is that entry of the k-th power of Q. These equations have only one solution."
        )
    elif "flow" in kinds:
        text = "The flow out of each state equals the flow in, so πQ = 0. Also Σπ = 1."
    elif "positive" in kinds:
        text = "For every two states, w[i]·q[i,j] = w[j]·q[j,i]."
    elif subject.remark:
        text = "At the proportions that the certified P(t) implies, it equals t."
    elif (formula := subject.right()) is not None:
        entries = {at: subject.entry(at) for at in claimed.entries}
        text = f"It equals this formula, which is certified: {formula.certificate.statement}."
        return [_listing(subject, entries, subject.where, text), Step(_IDENTITY)]
    return [Step(text), Step(_IDENTITY)]


def _number(value: flint.acb, digits: int = _DIGITS) -> str:
    if not value.is_finite():
        return "undefined"
    if not value.imag.contains(0):
        return "not a real number"
    if value.real.contains(0):
        return "0"
    text = value.real.mid().str(digits, radius=False)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def _shown(subject: Subject, failure: Failure) -> Step:
    kind, at, *_ = failure.equation
    text = f"{_statement(subject, kind, at)} fails at the values below."
    if kind == "positive":
        return Step(f"The condition {text} The weight is {_number(failure.left)}.")
    left, right = map(_number, (failure.left, failure.right))
    text = f"The equation {text} Its left side is {left}, and its right side is {right}."
    if _number(failure.gap)[-1].isdigit():
        gap = _number(failure.gap, 3).lstrip("-")
        text += f" They differ by {gap}, which is beyond the rigorous bound on the error."
    return Step(text if failure.point else text.replace(" at the values below", ""))


def _defining_failure(subject: Subject, claimed: Claimed, failure: Failure) -> list[Step]:
    """Which of the equations that define P(t) is broken, preferably at the same entry."""
    question = subject.question
    if not isinstance(question, Transition):
        return []
    try:
        equations = sorted(
            question.defining(claimed), key=lambda equation: equation.at != failure.equation.at
        )
    except TooLargeError:
        return []
    found = trials.first_failure(question, equations, claimed, [failure.point])
    return [_shown(subject, found)] if found else []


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
    verdict = f"The claim is wrong, at {_name(subject, at)}." if at else "The claim is wrong."
    if words:
        verdict = f"The claim is wrong as it stands, but right after a change of convention: {words}."
    elif rounded:
        numbers = listed((f"{Decimal(x.p) / x.q:f}" for x in rounded), 4)
        verdict += f" It is off by no more than the rounding of {numbers}. Decimals are taken as exact."
    steps = [_shown(subject, failure), *_defining_failure(subject, claimed, failure)]
    correction = subject.right()
    if correction is not None and len(at) == len(correction.axes):
        correction = correction[at]
        steps.append(_listing(subject, {at: correction.expr}, correction.where, "This is the right formula."))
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
        entry=_labels(subject, at),
        correction=correction,
        is_rounded=bool(rounded),
    )
