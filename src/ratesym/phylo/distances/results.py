"""The distances between all the sequences of an alignment."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector


@dataclass(frozen=True, eq=False)
class Distances:
    """The distances between all pairs of sequences, as square arrays.

    Attributes
    ----------
    names : tuple of str
        The sequences, in the order of the rows and columns.
    distances : numpy.ndarray
        Expected substitutions per site. A saturated pair has infinity. A pair with no shared site, or one
        that the model cannot produce, has NaN.
    variances : numpy.ndarray
        The sampling variance of each distance.
    sites : numpy.ndarray
        The number of sites at which both sequences are known.
    method : str
        The model, and whether a closed form or maximum likelihood was used.
    parameters : dict of str to float
        The values that came from the alignment.
    """

    names: tuple[str, ...]
    distances: Vector
    variances: Vector
    sites: Vector
    method: str
    parameters: dict[str, float]

    def pairs(self, marked: NDArray[numpy.bool_]) -> Iterator[tuple[str, str]]:
        """Name the pairs that a square array marks, once each.

        Parameters
        ----------
        marked : array of bool
            In the order of `names`. Only the part above the diagonal is read.

        Returns
        -------
        iterator of (str, str)
            The two names of each pair.

        Examples
        --------
        >>> import ratesym as rs
        >>> result = rs.distances({"a": "ACGT", "b": "ACGT", "c": "ACGA"})
        >>> list(result.pairs(result.distances == 0))
        [('a', 'b')]
        """
        for i, first in enumerate(self.names):
            for j in numpy.flatnonzero(marked[i, i + 1 :]).tolist():
                yield first, self.names[i + 1 + j]

    @property
    def saturated(self) -> list[tuple[str, str]]:
        """The pairs whose distance is infinite."""
        return list(self.pairs(numpy.isinf(self.distances)))

    @property
    def undefined(self) -> list[tuple[str, str]]:
        """The pairs whose distance is NaN."""
        return list(self.pairs(numpy.isnan(self.distances)))

    def notes(self, most: int = 20) -> list[str]:
        """Say which pairs have no finite distance, and why.

        Parameters
        ----------
        most : int
            How many pairs to name for each reason.

        Returns
        -------
        list of str
            A sentence for each reason that applies.
        """
        is_undefined = numpy.isnan(self.distances)
        reasons = {
            "Saturated, so the distance is infinite": numpy.isinf(self.distances),
            "No site in common, so the distance is undefined": is_undefined & (self.sites == 0),
            "A state is absent or cannot be reached, so the distance is undefined": (
                is_undefined & (self.sites > 0)
            ),
        }
        notes = []
        for reason, marked in reasons.items():
            if count := int(marked.sum()) // 2:
                pairs = "; ".join(map(" and ".join, islice(self.pairs(marked), most)))
                rest = f"; and {count - most} more pairs" if count > most else ""
                notes.append(f"{reason}: {pairs}{rest}.")
        return notes
