"""Named sequences of one length."""

from collections import Counter
from dataclasses import dataclass

from ratesym.core.errors import RatesymError, listed


@dataclass(frozen=True, repr=False)
class Alignment:
    """`sequences` are strings, in the order of `names`.

    `state_sets` has (name, site from 0, letters) for each ? that stands for only those letters, as NEXUS's
    {01} does.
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
        return "".join(
            f">{name}\n{sequence}\n" for name, sequence in zip(self.names, self.sequences, strict=True)
        )
