"""BLAST's table of gapped constants."""

import hashlib
from importlib.resources import files

import numpy

from ratesym.chains.sequences import background
from ratesym.core.alphabets import DNA, PROTEIN
from ratesym.significance.scheme import Scheme

_BACKGROUNDS = {PROTEIN: "Robinson", DNA: "uniform-DNA"}


def tabulated_constants(scheme: Scheme) -> tuple[float, ...] | None:
    """λ, K, H and the step that scores are rounded down to, if entries, costs and background match."""
    matrix = scheme.matrix
    if matrix.alphabet not in _BACKGROUNDS or not numpy.isin(matrix.scores, range(-127, 128)).all():
        return None
    if abs(matrix.background - background(_BACKGROUNDS[matrix.alphabet]).tables[0]).max() > 2e-5:
        return None
    wanted = hashlib.sha256(matrix.scores.astype(numpy.int8).tobytes()).hexdigest()[:12]
    for line in files(__package__).joinpath("blast.tsv").read_text().splitlines():
        if wanted in line:
            gap_open, gap_extend, *constants = map(float, line.split()[2:])
            if (gap_open, gap_extend) == (scheme.gap_open, scheme.gap_extend):
                return tuple(constants)
    return None
