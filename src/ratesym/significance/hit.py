"""One result of a search."""

import math
from dataclasses import dataclass

from ratesym.alignment.result import PairAlignment


@dataclass(frozen=True)
class Hit:
    """A query's best alignment with a target.

    Attributes
    ----------
    query, target : str
        The names of the two sequences.
    alignment : PairAlignment
        Of the real letters, repeats included. `score` is its score.
    query_span, target_span : tuple of int
        Positions count from 1 and include both ends. On DNA's minus strand, the target's run backwards.
    log_e_value : float
        The natural logarithm of the E-value, which holds where that underflows.
    bit_score : float
        The score in bits, after any adjustment for composition.
    masked_score : float
        The score to which repeats add nothing. `e_value`, `log_e_value` and `bit_score` come from it.
    """

    query: str
    target: str
    alignment: PairAlignment
    query_span: tuple[int, int]
    target_span: tuple[int, int]
    log_e_value: float
    bit_score: float
    masked_score: float

    @property
    def score(self) -> float:
        """The alignment's score, repeats included."""
        return self.alignment.score

    @property
    def e_value(self) -> float:
        """The number of hits this good that chance alone would give in the whole database."""
        return math.exp(self.log_e_value)
