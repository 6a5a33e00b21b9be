"""The command `verify`."""

import argparse
from pathlib import Path

import sympy

from ratesym.cli.loading import load, settings
from ratesym.cli.models import chosen_formula, in_style, report_check
from ratesym.cli.options.models import CLAIMS
from ratesym.cli.output import Result
from ratesym.core.errors import RatesymError
from ratesym.derive.logdet import is_logdet, logdet_distance, logdet_variance
from ratesym.formulas.claims import WithValues
from ratesym.formulas.verification import Verification


def _verdict(arguments: argparse.Namespace) -> Verification:
    (kind,) = (kind for kind in (*CLAIMS, "formula") if getattr(arguments, kind) is not None)
    if (kind == "formula") != (arguments.what is not None) or (
        (arguments.of or arguments.root) and kind != "formula"
    ):
        raise RatesymError("--formula and --what go together, as in --what variance --formula mine.txt.")
    source = getattr(arguments, kind)
    is_typed = "=" in source and not Path(source[:200]).exists()
    claim = source if is_typed else Path(source)
    if is_logdet(arguments.model, bool(arguments.settings)):
        if (arguments.what or kind) not in ("distance", "variance"):
            raise RatesymError("LogDet has only a distance and a variance.")
        return (logdet_variance() if arguments.what == "variance" else logdet_distance()).verify(claim)
    model = load(arguments)
    values: dict[str, sympy.Expr] = {}
    for name, value in settings(arguments.settings).items():
        if isinstance(value, list):
            frequencies = load(arguments, with_values=False).definition.simplex.symbols
            values |= {symbol.name: x / sum(value) for symbol, x in zip(frequencies, value, strict=False)}
        else:
            values[name] = value
    with_values = WithValues(claim, values)
    if (kind := arguments.what or kind) in CLAIMS and arguments.of is None:
        return model.verify(**{kind: with_values})
    return chosen_formula(model, arguments).verify(with_values)


def verify(arguments: argparse.Namespace) -> Result:
    proof = _verdict(arguments)
    if arguments.check:
        report_check(proof.check(), proof.evidence.summary)
    return proof.as_dict() if arguments.json else in_style(proof, arguments.format)
