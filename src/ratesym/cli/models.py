"""The commands `models`, `derive`, `prove` and `eval`."""

import argparse
import re
import sys
import textwrap
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import mpmath

from ratesym.cli.loading import load, named_model, numbers, settings
from ratesym.cli.options.models import QUANTITIES, STYLES
from ratesym.cli.output import Result, columns, labelled
from ratesym.codegen.backends import LANGUAGES
from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.derive.logdet import is_logdet, logdet_distance, logdet_variance
from ratesym.formulas.diagonalisation import Diagonalisation
from ratesym.formulas.digits import MAX_DIGITS
from ratesym.formulas.formula import Formula
from ratesym.formulas.proof import Proof
from ratesym.formulas.steps import Steps
from ratesym.models.catalogue import ENTRIES, PATTERNS
from ratesym.models.model import Model

_WITH_A_SUBJECT = ("dwell-times", "hitting-times", "distribution", "pattern")
_DOUBLE_DIGITS = 12
_ALL_OF_A_DOUBLE = 17


def catalogue(arguments: argparse.Namespace) -> Result:
    if arguments.json:
        keys = ("name", "family", "summary", "aliases")
        return {
            "models": [{key: getattr(entry, key) for key in keys} for entry in ENTRIES],
            "patterns": PATTERNS,
        }
    rows = [
        [e.name, e.family, f"{e.summary} (also {', '.join(e.aliases)})" if e.aliases else e.summary]
        for e in ENTRIES
        if e.family != "Lie-Markov"
    ]
    return (
        columns(rows)
        + "\n\n"
        + "\n".join(
            textwrap.fill(f"{a:10}  {b}", 100, subsequent_indent=" " * 12) for a, b in PATTERNS.items()
        )
    )


def in_style(result: Formula | Proof | Steps, style: str) -> str:
    return (
        result.latex(document=True)
        if style == "latex"
        else result.markdown()
        if style == "markdown"
        else str(result)
    )


def chosen_formula(model: Model, arguments: argparse.Namespace) -> Formula:
    what = arguments.what
    subject = arguments.of
    if subject is not None and what not in ("counts", *_WITH_A_SUBJECT):
        raise RatesymError(f"--of goes with --what counts, {', '.join(_WITH_A_SUBJECT)}.")
    if arguments.root is not None and what != "pattern":
        raise RatesymError("--root goes with --what pattern.")
    if subject is None and what in _WITH_A_SUBJECT:
        raise RatesymError(f"--what {what} needs --of. See `ratesym derive --help`.")
    try:
        method = getattr(model, QUANTITIES[what])
        result = method(*(part for part in (subject, arguments.root) if part is not None))
        return result.stacked if isinstance(result, Diagonalisation) else result
    except TooLargeError:
        if what == "transition" and arguments.format in LANGUAGES:  # Code needs no closed form.
            return model.transition(closed_form=False)
        raise


def report_check(has_passed: bool, summary: str) -> None:
    if not has_passed:
        raise RatesymError("The certificate failed, so the result is withheld. Please report this model.")
    print(f"ratesym: {summary}", file=sys.stderr)


def derive(arguments: argparse.Namespace) -> Result:
    description: dict[str, object] = {}
    if arguments.plain and arguments.format not in LANGUAGES:
        raise RatesymError("--plain is for exported code. Name a language too, as in --format c.")
    if arguments.steps and arguments.format in LANGUAGES:
        raise RatesymError(
            f"--steps is written as {listed(STYLES)}, not as {arguments.format}. Leave one of them out."
        )
    if is_logdet(arguments.model, bool(arguments.settings)):
        name = "logdet"
        formula = logdet_variance() if arguments.what == "variance" else logdet_distance()
    else:
        model = load(arguments)
        name = f"{model.name}_{arguments.what}"
        formula = chosen_formula(model, arguments)
        description = {"states": model.states, "parameters": [symbol.name for symbol in model.parameters]}
    if arguments.diff:
        formula = formula.diff(*arguments.diff)
        name += "_derivative"
    if arguments.jacobian is not None:
        formula = formula.jacobian(*" ".join(arguments.jacobian).replace(",", " ").split())
        name += "_jacobian"
    if arguments.steps:
        steps = formula.steps()
        if arguments.check:
            report_check(steps.check(), f"every step holds, and the result is {formula.certificate.summary}")
        if arguments.json:
            return description | formula.as_dict() | steps.as_dict()
        return in_style(steps, arguments.format)
    if arguments.check:
        report_check(formula.check(), formula.certificate.summary)
    if arguments.format in LANGUAGES:
        default = re.sub(r"^(?![a-z])", "model_", re.sub(r"[^a-z0-9]+", "_", name.lower()))
        code = formula.code(arguments.format, arguments.name or default, arguments.plain)
        return description | {"code": code} if arguments.json else code
    return description | formula.as_dict() if arguments.json else in_style(formula, arguments.format)


def prove(arguments: argparse.Namespace) -> Result:
    model = load(arguments)
    if arguments.lumpable is not None:
        question = "lumpable"
        proof = model.lumpability(arguments.lumpable)
    elif arguments.special_case_of is not None:
        question = "special_case"
        proof = model.special_case_of(named_model(arguments.special_case_of, False))
    elif arguments.lie_closed:
        question = "lie_closed"
        proof = model.lie_closure()
    else:
        question = "reversible"
        proof = model.reversibility()
    if arguments.check:
        report_check(proof.check(), proof.evidence.summary)
    return proof.as_dict(question) if arguments.json else in_style(proof, arguments.format)


def _at_settings(arguments: argparse.Namespace) -> tuple[Model, dict[str, Any]]:
    """The model with its values put in or, where exact rates would be too long, the values beside it."""
    try:
        model = load(arguments)
    except TooLargeError:
        return load(arguments, with_values=False), settings(arguments.settings)
    if model.parameters:
        first = model.parameters[0]
        example = "pi" if first in model.definition.simplex.symbols else first
        raise RatesymError(f"No value was given for {listed(model.parameters)}. Use --set {example}=…")
    return model, {}


def _stationary(model: Model, values: dict[str, Any], digits: int) -> tuple[Sequence[str], list[list[Any]]]:
    """A label and a distribution for each closed class."""
    try:
        stationary = model.stationary()
    except TooLargeError:
        if digits > _DOUBLE_DIGITS:
            raise
        from ratesym.chains.floating import FloatChain

        rows = FloatChain(model.lambdify()(t=1.0, **values)).stationary().tolist()
        return ["π"] * len(rows), rows
    labels = stationary.axes[0] if len(stationary.axes) == 2 else ["π"]
    if digits > _DOUBLE_DIGITS or values:
        return labels, stationary.evalf(max(digits, _ALL_OF_A_DOUBLE), **values).tolist()
    return labels, stationary.lambdify()().reshape(len(labels), -1).tolist()


def evaluate(arguments: argparse.Namespace) -> Result:
    digits = (
        _DOUBLE_DIGITS
        if arguments.digits is None
        else whole_number(arguments.digits, "The number of digits", 1, MAX_DIGITS)
    )
    model, values = _at_settings(arguments)
    if arguments.time is None and not arguments.plot:
        raise RatesymError("Give a time, as in -t 0.1.")
    times = numbers("-t", arguments.time) if arguments.time is not None else []
    # Values are kept exact, since a high power would magnify their rounding.
    if digits > _DOUBLE_DIGITS or values:
        matrices = [model.evalf(max(digits, _ALL_OF_A_DOUBLE), t=time, **values).tolist() for time in times]
    else:
        matrices = model.lambdify()(t=[float(time) for time in times]).tolist()
    labels, distributions = _stationary(model, values, digits)
    if arguments.plot:
        from ratesym.plots.figures import save
        from ratesym.plots.transition import plot_transition

        save(plot_transition(load(arguments), float(max(times, default=0)) or None), arguments.plot)

    def written(table: list[list[Any]]) -> list[list[str]]:
        return [
            [f"{x:.{digits}g}" if isinstance(x, float) else mpmath.nstr(x, digits) for x in row]
            for row in table
        ]

    def in_json(table: list[list[Any]]) -> list[list[float]] | list[list[Decimal]]:
        if digits > _DOUBLE_DIGITS:
            return [list(map(Decimal, row)) for row in written(table)]
        return [list(map(float, row)) for row in table]

    if arguments.json:
        return {
            "states": model.states,
            "t": float(times[0]) if len(times) == 1 else list(map(float, times)),
            "transition": in_json(matrices[0]) if len(times) == 1 else list(map(in_json, matrices)),
            "stationary": in_json(distributions)[0] if len(labels) == 1 else in_json(distributions),
        }
    blocks = [
        f"P(t) at t = {float(time):g}\n{labelled(model.states, model.states, written(matrix))}"
        for time, matrix in zip(times, matrices, strict=True)
    ]
    return "\n\n".join(
        [*blocks, "Stationary distribution\n" + labelled(labels, model.states, written(distributions))]
    )
