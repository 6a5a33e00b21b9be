"""The steps of a verdict on a claim, in words."""

import math

import flint
import sympy

from ratesym.algebra.abbreviations import Where, needed
from ratesym.checks.claims import Claimed, Position, Transition
from ratesym.checks.equality import size_of
from ratesym.core.errors import RatesymError, listed
from ratesym.core.names import joined
from ratesym.formulas import trials
from ratesym.formulas.proof import MOST_SHOWN, Step
from ratesym.formulas.subject import Subject
from ratesym.formulas.trials import Failure

_DIGITS = 12
_MOST_NODES_SHOWN = 5000
_IDENTITY = (
    "With each independent exponential, logarithm and root taken as a variable, and any frequencies summing "
    "to 1, the difference between the two sides reduces exactly to 0."
)


def labels_at(subject: Subject, at: Position) -> tuple[str, ...]:
    axes = subject.form.axes
    return tuple(axes[min(axis, len(axes) - 1)][k] for axis, k in enumerate(at))


def name_at(subject: Subject, at: Position) -> str:
    head = subject.form.heads[0].replace("pi", "π")
    return f"{head}[{','.join(labels_at(subject, at))}]" if at else head


def _symbol(subject: Subject, at: Position) -> sympy.Symbol:
    head = subject.form.heads[0]
    return sympy.Symbol(f"{head}_{joined(labels_at(subject, at))}" if at else head)


def coverage(subject: Subject, claimed: Claimed) -> str:
    total = math.prod(map(len, subject.form.axes))
    if len(claimed.entries) == total:
        return f"It is {subject.title.replace('The model', 'the model')}."
    names = listed((name_at(subject, at) for at in claimed.entries), 6)
    return f"It covers {len(claimed.entries)} of the {total} entries: {names}."


def listing(subject: Subject, entries: dict[Position, sympy.Expr], where: Where, text: str) -> Step:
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


def as_read(subject: Subject, claimed: Claimed) -> Step:
    text = f"The claim was read as follows.{subject.remark}"
    return listing(subject, dict(claimed.entries), dict(claimed.where), text)


def _statement(subject: Subject, kind: str, at: Position) -> str:
    """One of the question's equations, in words."""
    name = name_at(subject, at)
    labels = labels_at(subject, at)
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


def argument(subject: Subject, claimed: Claimed, test: str) -> list[Step]:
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
        return [listing(subject, entries, subject.where, text), Step(_IDENTITY)]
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


def failure_step(subject: Subject, failure: Failure) -> Step:
    kind, at, *_ = failure.equation
    text = f"{_statement(subject, kind, at)} fails at the values below."
    if kind == "positive":
        return Step(f"The condition {text} The weight is {_number(failure.left)}.")
    left, right = map(_number, (failure.left, failure.right))
    sides = f"Its left side is {left}, and its right side is {right}."
    text = f"The equation {text} " + (f"Both sides round to {left}." if left == right else sides)
    if _number(failure.gap)[-1].isdigit():
        gap = _number(failure.gap, 3).lstrip("-")
        text += f" They differ by {gap}, which is beyond the rigorous bound on the error."
    return Step(text if failure.point else text.replace(" at the values below", ""))


def defining_failure(subject: Subject, claimed: Claimed, failure: Failure) -> list[Step]:
    """Which of the equations that define P(t) is broken, preferably at the same entry."""
    question = subject.question
    if not isinstance(question, Transition):
        return []
    try:
        equations = sorted(
            question.defining(claimed), key=lambda equation: equation.at != failure.equation.at
        )
    except RatesymError:  # It is too large to differentiate, or has a kink.
        return []
    found = trials.first_failure(question, equations, claimed, [failure.point])
    return [failure_step(subject, found)] if found else []
