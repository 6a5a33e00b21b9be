"""A rooted tree, held flat so that nothing needs to recurse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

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
