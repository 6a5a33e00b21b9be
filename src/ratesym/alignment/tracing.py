"""The best alignment of two sequences, in memory that grows with their lengths (Myers & Miller 1988)."""

import logging
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy

from ratesym.alignment import gotoh
from ratesym.alignment.scheme import Codes, Scheme
from ratesym.core.arrays import Vector
from ratesym.data.alphabets import DNA
from ratesym.jit.compiling import Kernel, module_kernel

MODES = {
    "local": gotoh.ANYWHERE,
    "global": gotoh.CORNER,
    "semiglobal": gotoh.BORDER,
    "ungapped": gotoh.ANYWHERE,
}
_TRACED_CELLS = 2**22
_SECONDS_PER_CELL = 1.5e-6
_NO_TRACE = numpy.empty((0, 0), numpy.uint8)
_SIGNATURE = (
    "Tuple((float64, int64, int64))(uint8[::1], uint8[::1], float64[:, ::1], float64, float64, float64, "
    "int64, int64, float64, float64[:, ::1], uint8[:, ::1])"
)
# An alignment's start in both sequences, and then its end.
Box = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False, repr=False)
class PairAlignment:
    """An alignment of two sequences.

    Attributes
    ----------
    score : float
        The score of these rows.
    rows : tuple of str
        The aligned parts, with - for gaps.
    spans : tuple
        Where each part lies in the sequence as it was given, as Python's slices do.
    strand : {"plus", "minus"}
        On the minus strand of DNA, the first row is the reverse complement of its part.
    """

    score: float
    rows: tuple[str, str]
    spans: tuple[tuple[int, int], tuple[int, int]]
    mode: str
    scheme: Scheme
    strand: str = "plus"

    def on_strand(self, strand: str, length: int) -> "PairAlignment":
        """Place an alignment of one strand on the first sequence, which has `length` residues."""
        if strand == "plus":
            return self
        (start, end), second = self.spans
        return replace(self, spans=((length - end, length - start), second), strand=strand)

    @property
    def length(self) -> int:
        return len(self.rows[0])

    @cached_property
    def identities(self) -> int:
        first, second = map(self.scheme.alphabet.in_own_spelling, self.rows)
        return sum(map(str.__eq__, first, second))

    @property
    def identity(self) -> float:
        """The share of all columns, those with a gap included, whose letters are the same."""
        return self.identities / max(self.length, 1)

    @property
    def gaps(self) -> list[int]:
        """The length of each."""
        return [len(gap) for row in self.rows for gap in re.findall("-+", row)]

    def __repr__(self) -> str:
        strand = ", minus strand" if self.strand == "minus" else ""
        return f"<{self.mode} alignment: score {self.score:.12g}, {self.identity:.1%} identity{strand}>"

    def text(self, names: tuple[str, str] = ("A", "B"), width: int = 60) -> str:
        """Lay the alignment out for reading, with positions in the sequences as they were given.

        Parameters
        ----------
        names : tuple of str
            The labels of the two rows.
        width : int
            Columns on each line.

        Returns
        -------
        str
            A colon marks the same letter, and a dot another pair that does not score below 0.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.align("MKWHE", "MKWYE").text().splitlines()[4:7]
        ['A MKWHE', '  :::.:', 'B MKWYE']
        """
        codes = [iter(self.scheme.encoded(row.replace("-", "").encode()).tolist()) for row in self.rows]
        marks, numbers = [], ([], [])  # type: tuple[list[str], tuple[list[str], list[str]]]
        sites = [start for start, _ in self.spans]
        directions = [1, 1]
        if self.strand == "minus":
            sites[0] = self.spans[0][1] + 1
            directions[0] = -1
        for column in zip(*self.rows, strict=True):
            pair = tuple(next(codes[k]) for k in (0, 1) if column[k] != "-")
            is_similar = len(pair) == 2 and self.scheme.table[pair] >= 0
            marks.append(":" if len(pair) == 2 and pair[0] == pair[1] else "." if is_similar else " ")
            for k in (0, 1):
                sites[k] += 0 if column[k] == "-" else directions[k]
                numbers[k].append(str(sites[k]) if column[k] != "-" and sites[k] % 10 == 0 else "")
        margin = max(map(len, names)) + 1
        lines = [
            f"{self.identity:.1%} identity; {self.mode.capitalize()} alignment score: {self.score:.12g}",
            str(self.scheme),
        ]
        if self.strand == "minus":
            lines.append(f"Minus strand: {names[0]} is shown as its reverse complement")
        elif self.scheme.matrix.alphabet == DNA:
            lines.append("Plus strand")
        for start in range(0, self.length, width):
            part = slice(start, start + width)
            above, below = (_ruler(side[part], margin) for side in numbers)
            first, second = (
                name.ljust(margin) + row[part] for name, row in zip(names, self.rows, strict=True)
            )
            lines += ["", above, first, (" " * margin + "".join(marks[part])).rstrip(), second, below]
        return "\n".join(lines)

    __str__ = text


def _ruler(numbers: list[str], margin: int) -> str:
    line = ""
    for column, number in enumerate(numbers, start=margin + 1):
        line += number and number.rjust(column - len(line))
    return line


def sweep_kernel() -> Kernel:
    return module_kernel(gotoh.__name__, "sweep", _SIGNATURE, patience=0.3)


def best_alignment(
    scheme: Scheme, mode: str, texts: list[bytes], codes: list[Codes], known: float = math.inf
) -> PairAlignment:
    """`known` is the score in steps, which saves time if it has been found already."""
    (first, second), free = codes, MODES[mode]
    if len(first) * len(second) > 10**9:
        logging.getLogger("ratesym").info("Aligning %d residues with %d.", len(first), len(second))
    i, j, end_i, end_j = 0, 0, len(first), len(second)
    if mode != "global":
        i, j, end_i, end_j = _best_box(scheme, first, second, free, known)
    return _aligned_box(scheme, mode, texts, codes, (i, j, end_i, end_j))


def unmasked_alignment(
    scheme: Scheme, texts: list[bytes], masked: list[Codes], score: float, masked_score: float
) -> PairAlignment:
    """The real letters' local alignment, where the masked ones align best. Scores are in steps."""
    codes = [scheme.encoded(text) for text in texts]
    best = best_alignment(scheme, "local", texts, codes, score)
    # Most often the best of all is that one, and shows it by keeping its score under masking.
    if masked_score >= score or score - _gain_in_repeats(best, masked) > masked_score / 2:
        return best
    i, j, end_i, end_j = _best_box(scheme.masking, masked[0], masked[1], gotoh.ANYWHERE, masked_score)
    (top, bottom), (left, right) = best.spans
    if top < end_i and i < bottom and left < end_j and j < right:
        return best
    # The best of all lies elsewhere, and owes its score to repeats. So grow this one from both ends.
    first, second = codes
    (_, up, back), _ = _sweep(scheme, first[:i][::-1], second[:j][::-1], gotoh.CORNER, gotoh.ANYWHERE)
    (_, down, on), _ = _sweep(scheme, first[end_i:], second[end_j:], gotoh.CORNER, gotoh.ANYWHERE)
    return _aligned_box(scheme, "local", texts, codes, (i - up, j - back, end_i + down, end_j + on))


def _gain_in_repeats(alignment: PairAlignment, masked: list[Codes]) -> float:
    """What masking takes from the score of these very rows, in steps."""
    scheme = alignment.scheme
    has_residue = [numpy.frombuffer(row.encode(), numpy.uint8) != ord("-") for row in alignment.rows]
    first, second = (
        masked[k][slice(*alignment.spans[k])][has_residue[1 - k][has_residue[k]]] for k in (0, 1)
    )
    real = scheme.table[first % len(scheme.letters), second % len(scheme.letters)]
    return float((real - scheme.masking.table[first, second]).sum())


def _best_box(scheme: Scheme, first: Codes, second: Codes, free: int, known: float) -> Box:
    """Find the best alignment's end, and then its start from there."""
    (score, end_i, end_j), _ = _sweep(scheme, first, second, free, free, goal=known)
    (_, i, j), _ = _sweep(scheme, first[:end_i][::-1], second[:end_j][::-1], gotoh.CORNER, free, goal=score)
    return end_i - i, end_j - j, end_i, end_j


def _aligned_box(
    scheme: Scheme, mode: str, texts: list[bytes], codes: list[Codes], box: Box
) -> PairAlignment:
    first, second = codes
    i, j, end_i, end_j = box
    if scheme.has_gaps:
        score, moves = _global(scheme, first[i:end_i], second[j:end_j], scheme.costs[0], scheme.costs[0])
    else:
        score, moves = scheme.table[first[i:end_i], second[j:end_j]].sum(), b"M" * (end_i - i)
    if mode == "semiglobal":
        moves = b"D" * i + b"I" * j + moves + b"D" * (len(first) - end_i) + b"I" * (len(second) - end_j)
        i, j, end_i, end_j = 0, 0, len(first), len(second)
    rows = _spread(texts[0][i:end_i], moves, "I"), _spread(texts[1][j:end_j], moves, "D")
    return PairAlignment(plain(scheme.from_steps(score)), rows, ((i, end_i), (j, end_j)), mode, scheme)


def plain(score: Any) -> float:
    """An int where the score is whole."""
    return int(score) if float(score).is_integer() else float(score)


def _spread(text: bytes, moves: bytes, gap: str) -> str:
    row = numpy.full(len(moves), ord("-"), numpy.uint8)
    row[numpy.frombuffer(moves, numpy.uint8) != ord(gap)] = numpy.frombuffer(text, numpy.uint8)
    return row.tobytes().decode()


def _sweep(
    scheme: Scheme,
    first: Codes,
    second: Codes,
    start: int,
    end: int,
    top_open: float | None = None,
    trace: Codes = _NO_TRACE,
    goal: float = math.inf,
) -> tuple[tuple[float, int, int], Vector]:
    rows, top_open = numpy.empty((2, len(second) + 1)), scheme.costs[0] if top_open is None else top_open
    score, i, j = sweep_kernel().for_work(len(first) * len(second) * _SECONDS_PER_CELL)(
        first.copy(), second.copy(), scheme.table, *scheme.costs, top_open, start, end, goal, rows, trace
    )
    return (score, int(i), int(j)), rows


def _global(
    scheme: Scheme, first: Codes, second: Codes, top_open: float, bottom_open: float
) -> tuple[float, bytes]:
    """The score and the moves: M pairs two residues, D takes one of `first` and I one of `second`.

    A run of D costs `top_open` to open at the start, and `bottom_open` at the end.
    """
    (gap_open, gap_extend), corner = scheme.costs, gotoh.CORNER
    if not len(second):
        opening = min(top_open, bottom_open) if len(first) else 0.0
        return -opening - len(first) * gap_extend, b"D" * len(first)
    if len(first) < 2 or len(first) * len(second) <= _TRACED_CELLS:
        trace = numpy.empty((len(first), len(second)), numpy.uint8)
        (score, _, _), rows = _sweep(scheme, first, second, corner, corner, top_open, trace)
        in_gap = rows[1, -1] + gap_open - bottom_open
        return max(score, in_gap), _traced(trace, gotoh.FROM_ABOVE if in_gap > score else 0)
    middle = len(first) // 2
    upper = _sweep(scheme, first[:middle], second, corner, corner, top_open)[1]
    lower = _sweep(scheme, first[middle:][::-1], second[::-1], corner, corner, bottom_open)[1]
    through = upper + lower[:, ::-1] + [[0.0], [gap_open]]
    crosses, j = divmod(int(through.argmax()), len(second) + 1)
    inner_open = 0.0 if crosses else gap_open  # One gap crosses the middle, and opens once.
    _, before = _global(scheme, first[: middle - crosses], second[:j], top_open, inner_open)
    _, after = _global(scheme, first[middle + crosses :], second[j:], inner_open, bottom_open)
    return through.max(), before + b"DD" * crosses + after


def _traced(trace: Codes, state: int) -> bytes:
    (i, j), cells, moves = trace.shape, trace.data, bytearray()
    while i and j:
        bits = cells[i - 1, j - 1]
        state = state or bits & (gotoh.FROM_ABOVE | gotoh.FROM_LEFT)
        moves.append(b"MDI"[state])
        i, j = i - (state != gotoh.FROM_LEFT), j - (state != gotoh.FROM_ABOVE)
        upwards = state == gotoh.FROM_ABOVE and bits & gotoh.ABOVE_CONTINUES
        leftwards = state == gotoh.FROM_LEFT and j and cells[i - 1, j - 1] & gotoh.LEFT_CONTINUES
        state = state if upwards or leftwards else 0
    return b"D" * i + b"I" * j + bytes(moves[::-1])
