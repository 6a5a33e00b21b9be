"""The best alignment of two sequences, in memory that grows with their lengths (Myers & Miller 1988)."""

import logging
import math

import numpy

from ratesym.alignment import gotoh
from ratesym.alignment.result import PairAlignment
from ratesym.alignment.scheme import LetterCodes, Scheme, int_if_whole
from ratesym.core.arrays import Vector
from ratesym.jit.compiling import JitFunction, jit_function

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


def fill_kernel() -> JitFunction:
    return jit_function(gotoh.fill, _SIGNATURE, patience=0.3)


def best_alignment(
    scheme: Scheme, mode: str, texts: list[bytes], codes: list[LetterCodes], known: float = math.inf
) -> PairAlignment:
    """`known` is the score in steps, which saves time if it has been found already."""
    first, second = codes
    if len(first) * len(second) > 10**9:
        logging.getLogger("ratesym").info("Aligning %d residues with %d.", len(first), len(second))
    if mode == "global":
        box = (0, 0, len(first), len(second))
    else:
        box = _best_box(scheme, first, second, MODES[mode], known)
    return _aligned_box(scheme, mode, texts, codes, box)


def unmasked_alignment(
    scheme: Scheme, texts: list[bytes], masked: list[LetterCodes], score: float, masked_score: float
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
    (_, up, back), _ = _fill(scheme, first[:i][::-1], second[:j][::-1], gotoh.CORNER, gotoh.ANYWHERE)
    (_, down, on), _ = _fill(scheme, first[end_i:], second[end_j:], gotoh.CORNER, gotoh.ANYWHERE)
    return _aligned_box(scheme, "local", texts, codes, (i - up, j - back, end_i + down, end_j + on))


def _gain_in_repeats(alignment: PairAlignment, masked: list[LetterCodes]) -> float:
    """What masking takes from the score of these very rows, in steps."""
    scheme = alignment.scheme
    has_residue = [numpy.frombuffer(row.encode(), numpy.uint8) != ord("-") for row in alignment.rows]
    first, second = (
        masked[k][slice(*alignment.spans[k])][has_residue[1 - k][has_residue[k]]] for k in (0, 1)
    )
    real = scheme.table[first % len(scheme.letters), second % len(scheme.letters)]
    return float((real - scheme.masking.table[first, second]).sum())


def _best_box(scheme: Scheme, first: LetterCodes, second: LetterCodes, free: int, known: float) -> Box:
    """Find the best alignment's end, and then its start from there."""
    (score, end_i, end_j), _ = _fill(scheme, first, second, free, free, goal=known)
    (_, i, j), _ = _fill(scheme, first[:end_i][::-1], second[:end_j][::-1], gotoh.CORNER, free, goal=score)
    return end_i - i, end_j - j, end_i, end_j


def _aligned_box(
    scheme: Scheme, mode: str, texts: list[bytes], codes: list[LetterCodes], box: Box
) -> PairAlignment:
    first, second = codes
    i, j, end_i, end_j = box
    if scheme.has_gaps:
        score, moves = _global(scheme, first[i:end_i], second[j:end_j], scheme.costs[0], scheme.costs[0])
    else:
        score = scheme.table[first[i:end_i], second[j:end_j]].sum()
        moves = b"M" * (end_i - i)
    if mode == "semiglobal":
        moves = b"D" * i + b"I" * j + moves + b"D" * (len(first) - end_i) + b"I" * (len(second) - end_j)
        i, j, end_i, end_j = 0, 0, len(first), len(second)
    rows = _spread(texts[0][i:end_i], moves, "I"), _spread(texts[1][j:end_j], moves, "D")
    return PairAlignment(int_if_whole(scheme.from_steps(score)), rows, ((i, end_i), (j, end_j)), mode, scheme)


def _spread(text: bytes, moves: bytes, gap: str) -> str:
    row = numpy.full(len(moves), ord("-"), numpy.uint8)
    row[numpy.frombuffer(moves, numpy.uint8) != ord(gap)] = numpy.frombuffer(text, numpy.uint8)
    return row.tobytes().decode()


def _fill(
    scheme: Scheme,
    first: LetterCodes,
    second: LetterCodes,
    start: int,
    end: int,
    top_open: float | None = None,
    trace: LetterCodes = _NO_TRACE,
    goal: float = math.inf,
) -> tuple[tuple[float, int, int], Vector]:
    rows = numpy.empty((2, len(second) + 1))
    top_open = scheme.costs[0] if top_open is None else top_open
    score, i, j = fill_kernel().for_work(len(first) * len(second) * _SECONDS_PER_CELL)(
        first.copy(), second.copy(), scheme.table, *scheme.costs, top_open, start, end, goal, rows, trace
    )
    return (score, int(i), int(j)), rows


def _global(
    scheme: Scheme, first: LetterCodes, second: LetterCodes, top_open: float, bottom_open: float
) -> tuple[float, bytes]:
    """The score and the moves: M pairs two residues, D takes one of `first` and I one of `second`.

    A run of D costs `top_open` to open at the start, and `bottom_open` at the end.
    """
    gap_open, gap_extend = scheme.costs
    corner = gotoh.CORNER
    if not len(second):
        opening = min(top_open, bottom_open) if len(first) else 0.0
        return -opening - len(first) * gap_extend, b"D" * len(first)
    if len(first) < 2 or len(first) * len(second) <= _TRACED_CELLS:
        trace = numpy.empty((len(first), len(second)), numpy.uint8)
        (score, _, _), rows = _fill(scheme, first, second, corner, corner, top_open, trace)
        in_gap = rows[1, -1] + gap_open - bottom_open
        return max(score, in_gap), _traced(trace, gotoh.FROM_ABOVE if in_gap > score else 0)
    middle = len(first) // 2
    upper = _fill(scheme, first[:middle], second, corner, corner, top_open)[1]
    lower = _fill(scheme, first[middle:][::-1], second[::-1], corner, corner, bottom_open)[1]
    through = upper + lower[:, ::-1] + [[0.0], [gap_open]]
    crosses, j = divmod(int(through.argmax()), len(second) + 1)
    inner_open = 0.0 if crosses else gap_open  # One gap crosses the middle, and opens once.
    _, before = _global(scheme, first[: middle - crosses], second[:j], top_open, inner_open)
    _, after = _global(scheme, first[middle + crosses :], second[j:], inner_open, bottom_open)
    return through.max(), before + b"DD" * crosses + after


def _traced(trace: LetterCodes, state: int) -> bytes:
    i, j = trace.shape
    cells = trace.data
    moves = bytearray()
    while i and j:
        bits = cells[i - 1, j - 1]
        state = state or bits & (gotoh.FROM_ABOVE | gotoh.FROM_LEFT)
        moves.append(b"MDI"[state])
        if state != gotoh.FROM_LEFT:
            i -= 1
        if state != gotoh.FROM_ABOVE:
            j -= 1
        upwards = state == gotoh.FROM_ABOVE and bits & gotoh.ABOVE_CONTINUES
        leftwards = state == gotoh.FROM_LEFT and j and cells[i - 1, j - 1] & gotoh.LEFT_CONTINUES
        state = state if upwards or leftwards else 0
    return b"D" * i + b"I" * j + bytes(moves[::-1])
