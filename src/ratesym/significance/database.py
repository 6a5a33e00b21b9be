"""A stream of sequences, in parts that are ready to scan."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy

from ratesym.core.errors import RatesymError, listed, located, notify, shortened
from ratesym.significance.batches import Batch
from ratesym.significance.scheme import Scheme

_PART_RESIDUES = 2**22
_SHORTEST_PIECE = 4096


class Part:
    """Some targets, with long ones cut into pieces that overlap by the most that an alignment can span."""

    def __init__(self, scheme: Scheme, records: list[tuple[str, bytes]], overlap: int) -> None:
        self.names, self._scheme = [name for name, _ in records], scheme
        self.text = b"".join(text for _, text in records)
        self.lengths = numpy.array([len(text) for _, text in records])
        self.starts = self.lengths.cumsum() - self.lengths
        stride = max(3 * overlap, _SHORTEST_PIECE)
        counts = numpy.maximum(-((overlap - self.lengths) // stride), 1)
        owners = numpy.repeat(numpy.arange(len(records)), counts)
        starts = self.starts[owners] + stride * (
            numpy.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        )
        ends = numpy.minimum(starts + stride + overlap, (self.starts + self.lengths)[owners])
        order = numpy.argsort(ends - starts, kind="stable")
        self.owners = owners[order]
        self.batch = Batch(
            encoded_records(scheme, records, self.text), numpy.stack([starts, ends], axis=1)[order]
        )
        self._compositions: dict[int, Any] = {}

    def composition(self, piece: int) -> Any:
        if piece not in self._compositions:
            self._compositions[piece] = self._scheme.composition(
                self.batch.codes[slice(*self.batch.spans[piece])]
            )
        return self._compositions[piece]


def encoded_records(scheme: Scheme, records: list[tuple[str, bytes]], joined: bytes) -> Any:
    try:
        return scheme.encoded(joined)
    except RatesymError:  # Find whose letter it is.
        for name, text in records:
            with located(shortened(name)):
                scheme.encoded(text)
        raise


def in_parts(scheme: Scheme, records: Iterable[tuple[str, str]]) -> Iterator[list[tuple[str, bytes]]]:
    part, size, empty = [], 0, []
    for name, sequence in records:
        if not (text := scheme.cleaned(sequence)):
            empty.append(name)
            continue
        part.append((name, text))
        if (size := size + len(text) + 20) >= _PART_RESIDUES:
            yield part
            part, size = [], 0
    if empty:
        notify(f"Sequences with no residues were skipped: {listed(empty)}.")
    if part:
        yield part
