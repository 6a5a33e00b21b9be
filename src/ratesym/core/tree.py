"""A rooted tree, held flat so that nothing needs to recurse."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from ratesym.core.errors import notify

Length = TypeVar("Length")


@dataclass(frozen=True)
class Tree(Generic[Length]):
    """Nodes in preorder, so the root is 0 and each node comes after its parent. The root's parent is -1.

    An inner node's label is its name or support, as written. A length is that of the branch above.
    """

    parents: tuple[int, ...]
    labels: tuple[str, ...]
    lengths: tuple[Length | None, ...]

    @cached_property
    def tips(self) -> tuple[int, ...]:
        inner = set(self.parents)
        return tuple(node for node in range(len(self.parents)) if node not in inner)

    @property
    def tip_names(self) -> tuple[str, ...]:
        return tuple(self.labels[tip] for tip in self.tips)

    def newick(self) -> str:
        """Names are quoted where they need it, and lengths keep 12 digits."""
        pieces, path = list[str](), list[int]()

        def close_up_to(parent: int) -> None:
            while path and path[-1] != parent:
                node = path.pop()
                label, length = self.labels[node], self.lengths[node]
                is_inner = self.parents[node + 1 : node + 2] == (node,)
                pieces.append(
                    ")" * is_inner + (label and quoted(label)) + ("" if length is None else f":{length:.12g}")
                )

        for node, parent in enumerate(self.parents):
            close_up_to(parent)
            pieces.append("" if parent < 0 else "(" if parent == node - 1 else ",")
            path.append(node)
        close_up_to(-1)
        return "".join(pieces) + ";"


def notify_of_negative_lengths(tree: Tree[float]) -> None:
    """For callers that take them as 0."""
    if negative := sum(length is not None and length < 0 for length in tree.lengths[1:]):
        notify(f"{negative} negative branch lengths were taken as 0.")


def quoted(name: str) -> str:
    """A name as Newick needs it."""
    return name if re.fullmatch(r"[\w.|/-]+", name) else "'" + name.replace("'", "''") + "'"
