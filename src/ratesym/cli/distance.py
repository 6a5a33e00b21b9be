"""The command `distance`."""

import argparse
import csv
import io
import re
from collections.abc import Iterator

from ratesym.cli.loading import named_model, with_settings
from ratesym.cli.output import Result, columns, spreadsheet_text
from ratesym.core.errors import RatesymError, notify
from ratesym.models.log_distances import is_logdet
from ratesym.models.model import Model
from ratesym.phylo.distances import Distances, distances


def distance(arguments: argparse.Namespace) -> Result:
    model: Model | str = "LogDet"
    if not is_logdet(arguments.model, bool(arguments.settings)):
        model = with_settings(named_model(arguments.model, None, arguments.code), arguments.settings)
    result = distances(arguments.alignment, model)
    if arguments.json or arguments.format == "json":
        keys = ("names", "distances", "variances", "method", "parameters", "saturated", "undefined")
        return {key: getattr(result, key) for key in keys} | {"sites": result.sites.astype(int)}
    if arguments.format == "phylip":
        return _phylip(result)
    if arguments.format == "table":
        return columns(list(_rows(result, result.names)))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(_rows(result, tuple(map(spreadsheet_text, result.names))))
    return text.getvalue()


def _rows(result: Distances, names: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    yield "first", "second", "distance", "variance", "sites"
    words = {"inf": "saturated", "nan": "undefined"}
    for i, first in enumerate(names):
        squares = (
            square[i, i + 1 :].tolist() for square in (result.distances, result.variances, result.sites)
        )
        for second, length, variance, sites in zip(names[i + 1 :], *squares, strict=True):
            shown, spread = f"{length:.12g}", f"{variance:.12g}"
            yield first, second, words.get(shown, shown), words.get(spread, spread), str(int(sites))


def _phylip(result: Distances) -> str:
    names = [re.sub(r"\s", "_", name) for name in result.names]
    if len(set(names)) < len(names):
        raise RatesymError("PHYLIP's names have no spaces, and without theirs two of these are the same.")
    if names != list(result.names):
        notify("Spaces in names were written as underscores, since PHYLIP's names have none.")
    template = "%-10s " + " ".join(["%.12f"] * len(names))
    return "\n".join(
        [
            str(len(names)),
            *(template % (name, *row.tolist()) for name, row in zip(names, result.distances, strict=True)),
        ]
    )
