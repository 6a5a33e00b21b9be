"""Refusing before the work, which may be long, an output that would fail or do harm after it."""

import argparse
import os
from collections.abc import Iterator
from itertools import combinations

from ratesym.cli.options.ancestors import FILES
from ratesym.core.errors import RatesymError
from ratesym.io.writing import check_writable
from ratesym.plots.figures import picture_format
lazy from ratesym.cli.ancestors import check_requests
lazy from ratesym.cli.constructors import arguments_in, is_call
lazy from ratesym.cli.loading import is_own_file
lazy from ratesym.models import catalogue

_OUTPUTS = {"output": "-o", "plot": "--plot"} | FILES
# Any other text might name an input, so a new option is guarded without being listed.
_NEVER_FILES = {
    "outgroup",
    "module",
    "function",
    "format",
    "what",
    "mode",
    "null",
    "name",
    "units",
    "rates",
    "rate",
    "root",
    "states",
    "column",
}
_MODELS = {"model", "models", "special_case_of"}


def check_targets(arguments: argparse.Namespace) -> None:
    targets = {option: getattr(arguments, key, None) for key, option in _OUTPUTS.items()}
    if targets["--plot"]:
        picture_format(targets["--plot"])
    paths = {option: path for option, path in targets.items() if path and path != "-"}
    if hasattr(arguments, "ancestors"):
        check_requests(arguments)
    for (option, path), (other, other_path) in combinations(paths.items(), 2):
        if os.path.realpath(path) == os.path.realpath(other_path):
            raise RatesymError(f"{option} and {other} both name {path}. Give each a file of its own.")
    for option, path in paths.items():
        if os.path.isfile(path) and any(os.path.samefile(path, source) for source in _inputs(arguments)):
            raise RatesymError(
                f"{option} {path} would replace an input of this command. Choose another name."
            )
        check_writable(path)


def _inputs(arguments: argparse.Namespace) -> Iterator[str]:
    """The existing files that the command would read."""
    for key, value in vars(arguments).items():
        if key in _OUTPUTS or key in _NEVER_FILES:
            continue
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str):
                names = _model_files(text) if key in _MODELS else [text]
                yield from filter(os.path.exists, ("/dev/stdin" if name == "-" else name for name in names))


def _model_files(text: str) -> list[str]:
    if is_own_file(text):
        return [text]
    base = catalogue.parsed_name(text).base.name
    if is_call(base):
        return [text, base, *(name for part in arguments_in(base) for name in _model_files(part))]
    return [] if catalogue.is_named(base) else [text, base]
