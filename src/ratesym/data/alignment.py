"""Named sequences of one length."""

from collections import Counter
from dataclasses import dataclass

from ratesym.core.errors import RatesymError, listed


@dataclass(frozen=True, repr=False)
class Alignment:
    """Named sequences of one length.

    Attributes
    ----------
    names : tuple of str
        A distinct name for each sequence.
    sequences : tuple of str
        The rows, with their gaps, in the order of `names`.
    state_sets : tuple of (str, int, str)
        The name, the site (from 0) and the letters of each ? that stands for only those letters, as
        NEXUS's {01} does.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.Alignment(("human", "mouse"), ("ACGT-A", "ACGTTA"))
    <Alignment of 2 sequences and 6 sites>
    """

    names: tuple[str, ...]
    sequences: tuple[str, ...]
    state_sets: tuple[tuple[str, int, str], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(map(str, self.names)))
        object.__setattr__(self, "sequences", tuple(map(str, self.sequences)))
        if not self.names or len(self.names) != len(self.sequences) or not any(self.sequences):
            raise RatesymError("An alignment needs at least one sequence, and one name for each.")
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise RatesymError(
                f"More than one sequence is named {listed(map(repr, repeated))}. Make the names distinct."
            )
        ((usual, _),) = Counter(map(len, self.sequences)).most_common(1)
        if odd := [
            f"{name} has {len(s)}"
            for name, s in zip(self.names, self.sequences, strict=True)
            if len(s) != usual
        ]:
            raise RatesymError(
                f"The sequences are not aligned: {listed(odd, 5)} sites, and others have {usual}."
            )

    def __repr__(self) -> str:
        return f"<Alignment of {len(self.names)} sequences and {len(self.sequences[0])} sites>"

    def fasta(self) -> str:
        """Write the alignment as FASTA.

        Returns
        -------
        str
            A header line and one line of letters for each sequence.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.Alignment(("a", "b"), ("AC-T", "ACGT")).fasta().split()
        ['>a', 'AC-T', '>b', 'ACGT']
        """
        return "".join(
            f">{name}\n{sequence}\n" for name, sequence in zip(self.names, self.sequences, strict=True)
        )
