"""The command `distance`. Its output grows as the square of the input, so it is written a row at a time."""

import argparse
import csv
import io
from collections.abc import Iterable, Iterator

import numpy

from ratesym.cli.loading import named_model, with_settings
from ratesym.cli.output import Result, spreadsheet_text
from ratesym.cli.phylip_distances import phylip_lines
from ratesym.derive.logdet import is_logdet
from ratesym.models.model import Model
from ratesym.phylo.distances.matrix import distances
from ratesym.phylo.distances.results import Distances

_HEADER = ("first", "second", "distance", "variance", "sites")
_WORDS = {"inf": "saturated", "nan": "undefined"}
_NUMBER_WIDTH = len("1.23456789012e-05")


def distance(arguments: argparse.Namespace) -> Result:
    model: Model | str = "LogDet"
    if not is_logdet(arguments.model, bool(arguments.settings)):
        model = with_settings(named_model(arguments.model, None, arguments.code), arguments.settings)
    result = distances(arguments.alignment, model)
    if arguments.json or arguments.format == "json":
        keys = ("names", "distances", "variances", "method", "parameters")
        return {key: getattr(result, key) for key in keys} | {
            "saturated": result.pairs(numpy.isinf(result.distances)),
            "undefined": result.pairs(numpy.isnan(result.distances)),
            "sites": (row.astype(int) for row in result.sites),
        }
    if arguments.format.startswith("phylip"):
        return phylip_lines(result, is_strict=arguments.format == "phylip-strict")
    return _table(result) if arguments.format == "table" else _csv(result)


def _table(result: Distances) -> Iterator[str]:
    first_width = max(map(len, (_HEADER[0], *result.names[:-1])))
    second_width = max(map(len, (_HEADER[1], *result.names[1:])))
    template = f"%-{first_width}s  %-{second_width}s  %-{_NUMBER_WIDTH}s  %-{_NUMBER_WIDTH}s  %s\n"
    for rows in _blocks(result, result.names):
        yield "".join(template % row for row in rows)


def _csv(result: Distances) -> Iterator[str]:
    for rows in _blocks(result, tuple(map(spreadsheet_text, result.names))):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        yield text.getvalue()


def _blocks(result: Distances, names: tuple[str, ...]) -> Iterator[Iterable[tuple[str, ...]]]:
    """The header, and then each sequence's pairs with those after it."""
    yield [_HEADER]
    for i, first in enumerate(names):
        squares = (result.distances, result.variances, result.sites)
        cells = zip(names[i + 1 :], *(square[i, i + 1 :].tolist() for square in squares), strict=True)
        yield [
            (first, second, _shown(length), _shown(variance), str(int(sites)))
            for second, length, variance, sites in cells
        ]


def _shown(number: float) -> str:
    text = f"{number:.12g}"
    return _WORDS.get(text, text)
