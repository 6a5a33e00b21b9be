"""A stream of sequences, in parts that are ready to scan."""

import string
from collections.abc import Iterable, Iterator

import numpy

from ratesym.alignment.batches import Batch
from ratesym.alignment.repeats import Masker
from ratesym.alignment.scheme import LetterCodes, Scheme
from ratesym.core.arrays import Vector
from ratesym.core.errors import listed, notify, shortened

_PART_RESIDUES = 2**22
_SHORTEST_PIECE = 4096


class Part:
    """Some targets, with long ones cut into pieces that overlap by the most that an alignment can span."""

    def __init__(
        self, scheme: Scheme, records: list[tuple[str, bytes]], overlap: int, masker: Masker | None
    ) -> None:
        self.names = [name for name, _ in records]
        self._scheme = scheme
        self._masker = masker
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
        self.batch = Batch(scheme.encoded(self.text), numpy.stack([starts, ends], axis=1)[order])
        self._masked: dict[int, LetterCodes] = {}
        self._compositions: dict[int, Vector] = {}

    def masked(self, piece: int) -> LetterCodes:
        """A piece's codes. It is masked when first asked for, in the context of its whole sequence."""
        start, end = self.batch.spans[piece].tolist()
        if not self._masker:
            return self.batch.codes[start:end]
        if piece not in self._masked:
            origin = int(self.starts[self.owners[piece]])
            whole = self.batch.codes[origin : origin + self.lengths[self.owners[piece]]]
            self._masked[piece] = self._masker.masked(whole, start - origin, end - origin)
        return self._masked[piece]

    def composition(self, piece: int) -> Vector:
        if piece not in self._compositions:
            self._compositions[piece] = self._scheme.composition(self.masked(piece))
        return self._compositions[piece]


class _Strays:
    """Mends characters that the matrix cannot score, and keeps the first sequence in which each was seen."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._replaced: dict[str, str] = {}
        self._skipped: dict[str, str] = {}
        self._count = 0

    def mended(self, name: str, text: bytes) -> bytes:
        """A letter stands for some residue and keeps its place. Any other character is a mark, and goes."""
        if not (strays := self._scheme.strays(text)):
            return text
        self._count += 1
        changes = {}
        for character in dict.fromkeys(strays):
            stand_in = self._scheme.alphabet.wildcard if character in string.ascii_letters else ""
            changes[ord(character)] = stand_in
            (self._replaced if stand_in else self._skipped).setdefault(character, name)
        return text.decode().translate(changes).encode()

    def report(self, source: str) -> None:
        if not self._count:
            return
        sequences = "1 sequence has" if self._count == 1 else f"{self._count:,} sequences have"
        message = f"In the {source}, {sequences} characters that {self._scheme.matrix.name} lacks."
        for action, seen in (
            ("Skipped", self._skipped),
            (f"Scored as {self._scheme.alphabet.wildcard}", self._replaced),
        ):
            if seen:
                places = (f"{character!r} (first in {shortened(name)})" for character, name in seen.items())
                message += f" {action}: {listed(places)}."
        notify(message)


def in_parts(
    scheme: Scheme, records: Iterable[tuple[str, str]], source: str
) -> Iterator[list[tuple[str, bytes]]]:
    """Records that can be encoded. `source` names them in the notices, which come once, at the end."""
    part: list[tuple[str, bytes]] = []
    size = 0
    empty = []
    strays = _Strays(scheme)
    for name, sequence in records:
        if not (text := strays.mended(name, scheme.cleaned(sequence))):
            empty.append(name)
            continue
        part.append((name, text))
        if (size := size + len(text) + 20) >= _PART_RESIDUES:
            yield part
            part = []
            size = 0
    strays.report(source)
    if empty:
        notify(f"Sequences with no residues were skipped: {listed(empty)}.")
    if part:
        yield part
