"""The commands `models`, `derive`, `prove` and `eval`."""

import argparse
import sys

import mpmath

from ratesym.cli.loading import load, numbers
from ratesym.cli.output import Result, columns, labelled
from ratesym.core.errors import RatesymError, listed
from ratesym.formulas.formula import Formula
from ratesym.formulas.proof import Proof
from ratesym.models.catalogue import ENTRIES, PATTERNS

_DOUBLE_DIGITS = 12


def catalogue(arguments: argparse.Namespace) -> Result:
    if arguments.json:
        keys = ("name", "family", "summary", "aliases")
        return {
            "models": [{key: getattr(entry, key) for key in keys} for entry in ENTRIES],
            "patterns": PATTERNS,
        }
    rows = [
        [e.name, e.family, e.summary + f" (also {', '.join(e.aliases)})" * bool(e.aliases)] for e in ENTRIES
    ]
    return columns(rows) + "\n\n" + columns(list(PATTERNS.items()))


def _written(result: Formula | Proof, style: str) -> str:
    return (
        result.latex(document=True)
        if style == "latex"
        else result.markdown()
        if style == "markdown"
        else str(result)
    )


def derive(arguments: argparse.Namespace) -> Result:
    model = load(arguments)
    formula: Formula = getattr(model, arguments.what.replace("-", "_"))()
    if arguments.check:
        if not formula.check():
            raise RatesymError("The certificate failed, so the result is withheld. Please report this model.")
        print(f"ratesym: checked exactly: {formula.certificate.statement}", file=sys.stderr)
    if arguments.json:
        return {"states": model.states, "parameters": [s.name for s in model.parameters]} | formula.as_dict()
    return _written(formula, arguments.format)


def prove(arguments: argparse.Namespace) -> Result:
    proof = load(arguments).reversibility()
    return proof.as_dict("reversible") if arguments.json else _written(proof, arguments.format)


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
