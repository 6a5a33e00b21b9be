"""The types of what users may pass in.

Other libraries' classes are described by protocols, so that none of those libraries is imported.
"""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, SupportsBytes, SupportsFloat

lazy from numpy.typing import NDArray

from ratesym.data.alignment import Alignment
from ratesym.data.tree import Tree


class Record(Protocol):
    """A sequence with a name, such as Biopython's `SeqRecord`."""

    @property
    def id(self) -> str | None: ...

    @property
    def seq(self) -> SupportsBytes | None: ...


class Series(Protocol):
    """Values by name, such as a pandas `Series`."""

    def keys(self) -> Iterable[Hashable]: ...

    def items(self) -> Iterable[tuple[Hashable, Any]]: ...


class DataFrame(Protocol):
    """A table with labelled rows and columns, such as a pandas `DataFrame`."""

    @property
    def index(self) -> Iterable[Hashable]: ...

    @property
    def columns(self) -> Iterable[Hashable]: ...

    def to_numpy(self) -> NDArray[Any]: ...


class SparseMatrix(Protocol):
    """One of SciPy's sparse matrices or arrays."""

    def toarray(self) -> NDArray[Any]: ...


class DenseMatrix(Protocol):
    """A NumPy array or a sympy matrix."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def tolist(self) -> Any: ...


class BioAlignment(Protocol):
    """Biopython's `Bio.Align.Alignment`, which keeps its gaps apart from its records."""

    @property
    def sequences(self) -> Sequence[Record]: ...

    @property
    def coordinates(self) -> NDArray[Any]: ...


class PhyloTree(Protocol):
    """A tree or clade from `Bio.Phylo`."""

    def find_clades(self) -> Iterable[Any]: ...


class HasTree(Protocol):
    """A result that holds a tree, such as a `TreeFit`."""

    @property
    def tree(self) -> Tree[float]: ...


type PathLike = str | os.PathLike[str]
"""The path of a file."""

type SequenceLike = str | bytes | SupportsBytes | Record
"""One sequence: text, bytes, or Biopython's `Seq` or `SeqRecord`."""

type SequencesLike = PathLike | Alignment | Mapping[str, SequenceLike] | Series | Iterable[Record]
"""Named sequences: a file, an `Alignment`, a dict or pandas `Series`, or Biopython's records."""

type AlignmentLike = SequencesLike | BioAlignment
"""Named sequences of one length, in any of those forms or as one of Biopython's alignments."""

type TreeLike = PathLike | Tree[float] | HasTree | PhyloTree
"""A `Tree`, a result that holds one, Newick text or its file, or Biopython's tree."""

type MatrixLike = Sequence[Sequence[SupportsFloat | str]] | DenseMatrix | SparseMatrix | DataFrame
"""A matrix: a list of rows, or one of NumPy's, sympy's, SciPy's or pandas' tables."""

type FrequenciesLike = Mapping[str, SupportsFloat | str] | Series | Sequence[float] | NDArray[Any]
"""A number for each state: by name, or in the order of the states."""

type ParameterValue = SupportsFloat | str | Sequence[SupportsFloat | str] | FrequenciesLike
"""A parameter's value: a number, an expression in text or sympy, or all the frequencies for `pi`."""
