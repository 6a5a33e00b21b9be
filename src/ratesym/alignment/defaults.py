"""A scheme from what the user gave, with gap costs that follow the matrix where none were given."""

import math
import numbers

from ratesym.alignment.blast import blast_gap_costs
from ratesym.alignment.matrix_choice import matrix_for
from ratesym.alignment.scheme import Scheme, common_step
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.data.alphabets import DNA
from ratesym.scoring.matrix import ScoreMatrix
from ratesym.scoring.reading import ScoresLike

MAX_COST = 1e9
# What others are scaled from: the gap costs and the ungapped λ of BLAST's two defaults.
_DNA_DEFAULT = 5, 2, 0.6337
_PROTEIN_DEFAULT = 11, 1, 0.3176
# Below this relative entropy, in bits, gaps must be dearer for chance alignments to stay short.
_WEAK_MATRIX = 0.45


def scheme_for(
    scores: ScoresLike | None,
    gap_open: float | None,
    gap_extend: float | None,
    gapped: bool = True,
    sides: dict[str, str] | None = None,
) -> Scheme:
    """What is None gets its default. `sides` has the text of the sequences to compare, by what they are."""
    matrix = matrix_for(scores, sides or {})
    if not all(len(letter) == 1 and letter.isascii() for letter in matrix.letters):
        raise RatesymError(
            f"Alignment needs single letters, and {matrix.name} has {listed(matrix.letters, 4)}."
        )
    if abs(matrix.table).max() > MAX_COST:
        raise RatesymError(f"{matrix.name} has a score beyond the limit of ±{MAX_COST:g}.")
    if not gapped:
        return Scheme(matrix, math.inf, 0.0)
    if gap_open is None or gap_extend is None:
        usual_open, usual_extend = blast_gap_costs(matrix) or _scaled_gap_costs(matrix)
        gap_open = usual_open if gap_open is None else gap_open
        gap_extend = usual_extend if gap_extend is None else gap_extend
    for what, cost in (("open", gap_open), ("extend", gap_extend)):
        if not isinstance(cost, numbers.Real) or not 0 <= float(cost) <= MAX_COST:
            raise RatesymError(
                f"The cost to {what} a gap must be from 0 to {MAX_COST:g}, not {shortened(repr(cost))}. "
                "A gap of k residues costs open + k·extend."
            )
    return Scheme(matrix, float(gap_open), float(gap_extend))


def _scaled_gap_costs(matrix: ScoreMatrix) -> tuple[float, float]:
    """Costs that are as many nats as BLAST's default ones, on the grid of the matrix's own scores."""
    gap_open, gap_extend, lambda_ = _DNA_DEFAULT if matrix.alphabet == DNA else _PROTEIN_DEFAULT
    try:
        scale = lambda_ / matrix.lambda_
    except RatesymError:  # Without λ there is no scale, and no E-value to keep right.
        return gap_open, gap_extend
    surcharge = 2 * max(math.log(_WEAK_MATRIX / matrix.relative_entropy), 0.0) / matrix.lambda_
    first = (gap_open + gap_extend) * scale + surcharge
    further = gap_extend * scale
    step = common_step(matrix.scores) or 10.0 ** math.floor(math.log10(further) - 1)
    # Rounding leans upwards, since cheap extensions are what makes scores grow linearly.
    further_steps = max(math.ceil(further / step - 0.2), 1)
    open_steps = max(round(first / step) - further_steps, 0)
    return float(f"{open_steps * step:.15g}"), float(f"{further_steps * step:.15g}")
