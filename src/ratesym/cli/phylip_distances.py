"""A square distance file, with whole names or with the ten-character names that PHYLIP itself needs."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, count

import numpy

from ratesym.core.errors import RatesymError, listed, notify
from ratesym.phylo.distances.results import Distances

_NAME_WIDTH = 10
_REFUSED_BY_PHYLIP = re.compile(r"[][():;,]|[^!-~]")


def phylip_lines(result: Distances, is_strict: bool) -> Iterator[str]:
    names = _strict_names(result.names) if is_strict else _whole_names(result.names)
    if not numpy.isfinite(result.distances).all():
        notify("PHYLIP's programs cannot use inf or nan. Remove one sequence of each such pair for them.")
    template = f"%-{_NAME_WIDTH}s " + " ".join(["%.12f"] * len(names)) + "\n"
    rows = (template % (name, *row.tolist()) for name, row in zip(names, result.distances, strict=True))
    return chain([f"{len(names)}\n"], rows)


def _cut(name: str) -> str:
    return _REFUSED_BY_PHYLIP.sub("_", name)[:_NAME_WIDTH]


def _whole_names(given: tuple[str, ...]) -> list[str]:
    names = [re.sub(r"\s", "_", name) for name in given]
    if len(set(names)) < len(names):
        raise RatesymError("PHYLIP's names have no spaces, and without theirs two of these are the same.")
    if names != list(given):
        notify("Spaces in names were written as underscores, since PHYLIP's names have none.")
    if unfit := [name for name in names if _cut(name) != name]:
        notify(
            f"PHYLIP's own programs, such as neighbor, cannot read this file: they take names of at most "
            f"{_NAME_WIDTH} ASCII characters, without ( ) [ ] : ; or a comma, and these were kept whole: "
            f"{listed(unfit, 4)}. --format phylip-strict shortens them."
        )
    return names


def _strict_names(given: tuple[str, ...]) -> list[str]:
    """Names that fit are kept. Others are cut, and are numbered if that would make two alike."""
    names = list(map(_cut, given))
    uses = Counter(names)
    numbers = count(1)
    for k, name in enumerate(given):
        if names[k] != name and uses[names[k]] > 1:
            options = (names[k][: _NAME_WIDTH - 1 - len(str(number))] + f"_{number}" for number in numbers)
            names[k] = next(option for option in options if option not in uses)
    if changes := [f"{new} is {old}" for new, old in zip(names, given, strict=True) if new != old]:
        notify(f"Names were changed to suit PHYLIP: {'; '.join(changes)}.")
    return names
