"""Families of close sequences, and the substitutions that parsimony finds in them."""

from dataclasses import dataclass

import numpy
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.core.random import Seed
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import PROTEIN
from ratesym.data.encoding import Codes, residues
from ratesym.phylo.distances.pair_tables import pair_tables
from ratesym.phylo.parsimony.search import MAX_SEQUENCES, Parsimony, best_trees
from ratesym.phylo.parsimony.substitutions import mean_substitutions
from ratesym.phylo.topology import Indices


@dataclass(frozen=True, eq=False)
class Family:
    """Close sequences, and the substitutions between them.

    Attributes
    ----------
    alignment : Alignment
        The distinct sequences, on the columns where none has a gap.
    trees : Parsimony
        Their most parsimonious trees.
    counts : numpy.ndarray
        How often each pair of amino acids lies at the two ends of a branch, as a mean over those trees.
    """

    alignment: Alignment
    trees: Parsimony
    counts: Vector


def _differences(codes: Codes) -> Vector:
    """Each pair's proportion of differing sites; 1 if they overlap in under half of the longer one."""
    lengths = (codes >= 0).sum(axis=1)
    differences = numpy.zeros((len(codes),) * 2)
    for first, second, tables in pair_tables(codes, len(PROTEIN)):
        shared = tables.sum(axis=(1, 2))
        overlap = (2 * shared >= numpy.maximum(lengths[first], lengths[second])) & (shared > 0)
        differences[first, second] = numpy.where(
            overlap, 1 - numpy.einsum("kii->k", tables) / numpy.maximum(shared, 1), 1
        )
    return differences + differences.T


def _members(codes: Codes, rows: Indices, limit: float) -> tuple[Indices, Codes]:
    """Dropping gapped columns changes the differences, so the farthest sequence goes until all are close."""
    while True:
        ungapped = codes[rows][:, (codes[rows] >= 0).all(axis=0)]
        distinct = (
            numpy.sort(numpy.unique(ungapped, axis=0, return_index=True)[1])
            if ungapped.size
            else numpy.arange(len(rows))
        )
        if len(rows) < 2 or (ungapped.size and (differences := _differences(ungapped)).max() <= limit):
            return rows[distinct], ungapped[distinct]
        worst = differences.sum(axis=1).argmax() if ungapped.size else (codes[rows] >= 0).sum(axis=1).argmin()
        rows = numpy.delete(rows, worst)


def families_in(alignment: Alignment, max_difference: float, seed: Seed) -> list[Family]:
    """Complete linkage, so that every two sequences of a family are close."""
    codes = residues(alignment)
    limit = max_difference + 1e-12
    families: list[Family] = []
    if len(codes) > MAX_SEQUENCES:
        raise RatesymError(f"There are {len(codes)} sequences, and the limit is {MAX_SEQUENCES}.")
    if len(codes) < 2:
        return families
    labels = fcluster(linkage(squareform(_differences(codes)), "complete"), limit, "distance")
    for label in dict.fromkeys(labels):
        rows, ungapped = _members(codes, numpy.flatnonzero(labels == label), limit)
        if len(rows) > 1:
            names = tuple(alignment.names[row] for row in rows)
            sequences = tuple(row.tobytes().decode() for row in numpy.array(PROTEIN, "S")[ungapped])
            trees = best_trees(names, numpy.uint32(1) << ungapped.astype(numpy.uint32), seed)
            families.append(
                Family(
                    Alignment(names, sequences),
                    trees,
                    mean_substitutions(ungapped, trees.ends, len(PROTEIN)),
                )
            )
    return families
