"""The commands `models`, `derive`, `prove` and `eval`."""

import argparse
import re
import sys
import textwrap

import mpmath

from ratesym.cli.loading import load, named_model, numbers
from ratesym.cli.options.models import LANGUAGES, QUANTITIES
from ratesym.cli.output import Result, columns, labelled
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.formulas.formula import Formula
from ratesym.formulas.proof import Proof
from ratesym.models.catalogue import ENTRIES, PATTERNS
from ratesym.models.log_distances import is_logdet, logdet_distance, logdet_variance
from ratesym.models.model import Model

_DOUBLE_DIGITS = 12


def catalogue(arguments: argparse.Namespace) -> Result:
    if arguments.json:
        keys = ("name", "family", "summary", "aliases")
        return {
            "models": [{key: getattr(entry, key) for key in keys} for entry in ENTRIES],
            "patterns": PATTERNS,
        }
    rows = [
        [e.name, e.family, e.summary + f" (also {', '.join(e.aliases)})" * bool(e.aliases)]
        for e in ENTRIES
        if e.family != "Lie-Markov"
    ]
    return (
        columns(rows)
        + "\n\n"
        + "\n".join(
            textwrap.fill(f"{a:9}  {b}", 100, subsequent_indent=" " * 11) for a, b in PATTERNS.items()
        )
    )


def _written(result: Formula | Proof, style: str) -> str:
    return (
        result.latex(document=True)
        if style == "latex"
        else result.markdown()
        if style == "markdown"
        else str(result)
    )


def _formula(model: Model, arguments: argparse.Namespace) -> Formula:
    what, subject = arguments.what, arguments.of
    if subject is not None and what not in ("counts", "dwell-times", "pattern"):
        raise RatesymError("--of goes with --what counts, dwell-times or pattern.")
    if subject is None and what in ("dwell-times", "pattern"):
        raise RatesymError(f"--what {what} needs --of. See `ratesym derive --help`.")
    try:
        return getattr(model, QUANTITIES[what])(*[subject] * (subject is not None))
    except TooLargeError:
        if what == "transition" and arguments.format in LANGUAGES:  # Code needs no closed form.
            return model.transition(closed_form=False)
        raise


def _report_check(has_passed: bool, summary: str) -> None:
    if not has_passed:
        raise RatesymError("The certificate failed, so the result is withheld. Please report this model.")
    print(f"ratesym: {summary}", file=sys.stderr)


def derive(arguments: argparse.Namespace) -> Result:
    description: dict[str, object] = {}
    if is_logdet(arguments.model, bool(arguments.settings)):
        name, formula = "logdet", logdet_variance() if arguments.what == "variance" else logdet_distance()
    else:
        model = load(arguments)
        name, formula = f"{model.name}_{arguments.what}", _formula(model, arguments)
        description = {"states": model.states, "parameters": [symbol.name for symbol in model.parameters]}
    if arguments.diff:
        formula = formula.diff(*arguments.diff)
    if arguments.check:
        _report_check(formula.check(), formula.certificate.summary)
    if arguments.format in LANGUAGES:
        default = re.sub(r"^(?![a-z])", "model_", re.sub(r"[^a-z0-9]+", "_", name.lower()))
        code = formula.code(
            arguments.format, arguments.name or default + "_derivative" * bool(arguments.diff)
        )
        return description | {"code": code} if arguments.json else code
    return description | formula.as_dict() if arguments.json else _written(formula, arguments.format)


def prove(arguments: argparse.Namespace) -> Result:
    model = load(arguments)
    if arguments.lumpable is not None:
        question, proof = "lumpable", model.lumpability(arguments.lumpable)
    elif arguments.special_case_of is not None:
        question, proof = "special_case", model.special_case_of(named_model(arguments.special_case_of, False))
    elif arguments.lie_closed:
        question, proof = "lie_closed", model.lie_closure()
    else:
        question, proof = "reversible", model.reversibility()
    if arguments.check:
        _report_check(proof.check(), proof.evidence.summary)
    return proof.as_dict(question) if arguments.json else _written(proof, arguments.format)


def evaluate(arguments: argparse.Namespace) -> Result:
    model = load(arguments)
    if model.parameters:
        example = (
            "pi=…" if model.parameters[0] in model.definition.simplex.symbols else f"{model.parameters[0]}=…"
        )
        raise RatesymError(f"No value was given for {listed(model.parameters)}. Use --set {example}")
    if arguments.time is None and not arguments.plot:
        raise RatesymError("Give a time, as in -t 0.1.")
    times = numbers("-t", arguments.time) if arguments.time is not None else []
    matrices = model.lambdify()(t=[float(time) for time in times])
    stationary = model.stationary()
    laws = stationary.lambdify()()
    if arguments.plot:
        from ratesym.plots.figures import save
        from ratesym.plots.transition import plot_transition

        save(plot_transition(model, float(max(times, default=0)) or None), arguments.plot)
    if arguments.json:
        one = 0 if len(times) == 1 else slice(None)
        return {
            "states": model.states,
            "t": [float(t) for t in times][one],
            "transition": matrices[one],
            "stationary": laws,
        }

    digits = _DOUBLE_DIGITS if arguments.digits is None else arguments.digits
    if 1 <= digits <= _DOUBLE_DIGITS:
        tables = [
            [[f"{x:.{digits}g}" for x in row] for row in table]
            for table in [*matrices, laws.reshape(-1, len(model.states))]
        ]
    else:
        precise = [*(model.evalf(digits, t=time) for time in times), stationary.evalf(digits)]
        tables = [[[mpmath.nstr(x, digits) for x in row] for row in table.tolist()] for table in precise]
    blocks = [
        f"P(t) at t = {float(t):g}\n{labelled(model.states, model.states, table)}"
        for t, table in zip(times, tables, strict=False)
    ]
    classes = stationary.axes[0] if len(stationary.axes) == 2 else ["π"]
    return "\n\n".join([*blocks, "Stationary distribution\n" + labelled(classes, model.states, tables[-1])])
