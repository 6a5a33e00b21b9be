"""BLAST's table of gapped constants, and its default gap costs."""

import hashlib
from importlib.resources import files

import numpy

from ratesym.alignment.scheme import Scheme
from ratesym.chains.sequences import background
from ratesym.data.alphabets import DNA, PROTEIN
from ratesym.scoring.matrix import ScoreMatrix

_BACKGROUNDS = {PROTEIN: "Robinson", DNA: "uniform-DNA"}
# blastn always starts from 5 and 2, and refuses them for the table's other schemes.
_GAP_COSTS = {
    "BLOSUM45": (14, 2),
    "BLOSUM50": (13, 2),
    "BLOSUM62": (11, 1),
    "BLOSUM80": (10, 1),
    "BLOSUM90": (10, 1),
    "PAM30": (9, 1),
    "PAM70": (10, 1),
    "PAM250": (14, 2),
} | dict.fromkeys(["+1/-1", "+1/-2", "+1/-3", "+1/-4", "+2/-3", "+3/-4"], (5, 2))


def _rows(matrix: ScoreMatrix) -> list[list[str]]:
    """The table's rows for a matrix with these very entries, whatever its name."""
    if matrix.alphabet not in _BACKGROUNDS or not numpy.isin(matrix.scores, range(-127, 128)).all():
        return []
    wanted = hashlib.sha256(matrix.scores.astype(numpy.int8).tobytes()).hexdigest()[:12]
    lines = files(__package__).joinpath("blast.tsv").read_text().splitlines()
    return [line.split() for line in lines if wanted in line]


def blast_gap_costs(matrix: ScoreMatrix) -> tuple[float, float] | None:
    """BLAST's default costs to open and to extend a gap, if it has any for these entries."""
    rows = _rows(matrix)
    return _GAP_COSTS.get(rows[0][0]) if rows else None


def tabulated_constants(scheme: Scheme) -> tuple[float, ...] | None:
    """λ, K, H and the step that scores are rounded down to, if entries, costs and background match."""
    matrix = scheme.matrix
    for row in _rows(matrix):
        gap_open, gap_extend, *constants = map(float, row[2:])
        if (gap_open, gap_extend) == (scheme.gap_open, scheme.gap_extend):
            frequencies = background(_BACKGROUNDS[matrix.alphabet]).tables[0]
            return tuple(constants) if abs(matrix.background - frequencies).max() <= 2e-5 else None
    return None
