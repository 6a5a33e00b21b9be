"""An alignment of two sequences, and its layout as text."""

import re
from dataclasses import dataclass
from functools import cached_property

from ratesym.alignment.scheme import Scheme
from ratesym.data.alphabets import DNA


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
    mode : {"local", "global", "semiglobal", "ungapped"}
        The kind of alignment that was asked for.
    scheme : Scheme
        The `matrix`, `gap_open` and `gap_extend` that were used.
    strand : {"plus", "minus"}
        On the minus strand of DNA, the first row is the reverse complement of its part.
    """

    score: float
    rows: tuple[str, str]
    spans: tuple[tuple[int, int], tuple[int, int]]
    mode: str
    scheme: Scheme
    strand: str = "plus"

    @property
    def length(self) -> int:
        """The number of columns, those with a gap included."""
        return len(self.rows[0])

    @cached_property
    def identities(self) -> int:
        """The number of columns whose two letters are the same."""
        first, second = map(self.scheme.alphabet.in_own_spelling, self.rows)
        return sum(map(str.__eq__, first, second, strict=False))

    @property
    def identity(self) -> float:
        """The fraction of all columns, those with a gap included, whose two letters are the same."""
        return self.identities / max(self.length, 1)

    @property
    def gaps(self) -> list[int]:
        """The length of each gap: those of the first row, and then those of the second."""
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
        marks: list[str] = []
        numbers: tuple[list[str], list[str]] = ([], [])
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
        if number:
            line += number.rjust(column - len(line))
    return line
