"""A rooted tree, held flat so that nothing needs to recurse."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ratesym.core.errors import notify

Length = TypeVar("Length")


@dataclass(frozen=True)
class Tree[Length]:
    """A rooted tree, with its nodes in preorder: the root is 0, and each node comes after its parent.

    Attributes
    ----------
    parents : tuple of int
        Each node's parent. That of the root is -1.
    labels : tuple of str
        A tip's name, or an inner node's name or support, as it was written.
    lengths : tuple of float or None
        The length of the branch above each node, or None where it has none.
    """

    parents: tuple[int, ...]
    labels: tuple[str, ...]
    lengths: tuple[Length | None, ...]

    @cached_property
    def tips(self) -> tuple[int, ...]:
        """The nodes that have no children, in order."""
        inner = set(self.parents)
        return tuple(node for node in range(len(self.parents)) if node not in inner)

    @property
    def tip_names(self) -> tuple[str, ...]:
        """The labels of the tips, in order."""
        return tuple(self.labels[tip] for tip in self.tips)

    def without(self: Tree[float], tips: Set[int]) -> Tree[float]:
        """Remove some tips, and join the branches at any node that is left with one child.

        Parameters
        ----------
        tips : set of int
            Nodes from `tips`. At least one tip must remain.

        Returns
        -------
        Tree
            With the same path lengths between the tips that remain.

        Examples
        --------
        >>> tree = Tree((-1, 0, 1, 1, 0), ("", "", "a", "b", "c"), (None, 1.0, 2.0, 3.0, 4.0))
        >>> tree.without({3}).newick()
        '(a:3,c:4);'
        """
        kept = set(self.tips) - tips
        children: Counter[int] = Counter()
        for node in range(len(self.parents) - 1, 0, -1):
            if node in kept:
                kept.add(self.parents[node])
                children[self.parents[node]] += 1
        rows: list[tuple[int, str, float | None]] = []
        # For each node, the new parent of its children, and the length that their branches gain.
        above: dict[int, tuple[int, float | None]] = {-1: (-1, None)}
        for node in sorted(kept):
            parent, gained = above[self.parents[node]]
            length = self.lengths[node]
            length = None if length is None or gained is None else length + gained
            if children[node] == 1:
                above[node] = parent, length
            else:
                above[node] = len(rows), 0.0
                rows.append((parent, self.labels[node], length))
        return Tree(*zip(*rows, strict=True))

    def newick(self, comments: Sequence[str] = ()) -> str:
        """Write the tree as Newick text.

        Parameters
        ----------
        comments : sequence of str, optional
            For each node, text to put in square brackets after its label. It must have none of its own.

        Returns
        -------
        str
            Names are quoted where they need it, and lengths keep 12 digits.

        Examples
        --------
        >>> Tree((-1, 0, 0), ("", "a", "b c"), (None, 0.1, 0.2)).newick()
        "(a:0.1,'b c':0.2);"
        """
        tips = set(self.tips)
        pieces: list[str] = []
        path: list[int] = []

        def close_up_to(parent: int) -> None:
            while path and path[-1] != parent:
                node = path.pop()
                if node not in tips:
                    pieces.append(")")
                if self.labels[node]:
                    pieces.append(_quoted(self.labels[node]))
                if comments and comments[node]:
                    pieces.append(f"[{comments[node]}]")
                if self.lengths[node] is not None:
                    pieces.append(f":{self.lengths[node]:.12g}")

        for node, parent in enumerate(self.parents):
            close_up_to(parent)
            if parent >= 0:
                pieces.append("(" if parent == node - 1 else ",")
            path.append(node)
        close_up_to(-1)
        return "".join(pieces) + ";"


def notify_of_negative_lengths(tree: Tree[float]) -> None:
    """For callers that take them as 0."""
    if negative := sum(length is not None and length < 0 for length in tree.lengths[1:]):
        notify(f"{negative} negative branch lengths were taken as 0.")


def _quoted(name: str) -> str:
    """A name as Newick needs it."""
    return name if re.fullmatch(r"[\w.|/-]+", name) else "'" + name.replace("'", "''") + "'"
