"""BLOSUM matrices from blocks or alignments (Henikoff & Henikoff 1992)."""

import os
import re
from collections.abc import Iterable

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, located, notify
from ratesym.core.progress import with_progress
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import PROTEIN
from ratesym.data.encoding import Codes, residues
from ratesym.data.inputs import AlignmentLike
from ratesym.io.alignments import MAX_FILE_BYTES, as_alignment, parse_alignment
from ratesym.io.text import read_text, source_name
from ratesym.scoring.matrix import ScoreMatrix, from_odds
from ratesym.scoring.sources import as_list

MAX_SEQUENCES = 10_000
_SEGMENT = re.compile(r"^[^(\n]*\( *-?\d+\) *([A-Za-z-]+)[ \d\r]*$", re.MULTILINE)


def _blocks(source: AlignmentLike) -> list[tuple[Codes, bool]]:
    """Each block of a BLOCKS file, or the one alignment; and whether it is a block."""
    if not isinstance(source, str | os.PathLike):
        return [(residues(as_alignment(source)), False)]
    text = read_text(source, MAX_FILE_BYTES)
    with located(source_name(source)):
        if not re.search(r"^BL   ", text, re.MULTILINE):
            return [(residues(parse_alignment(text)), False)]
        blocks = []
        for number, entry in enumerate(re.split(r"^BL   .*", text, flags=re.MULTILINE)[1:], start=1):
            with located(f"Block {number}"):
                segments = _SEGMENT.findall(entry.partition("\n//")[0])
                names = tuple(f"segment {k + 1}" for k in range(len(segments)))
                blocks.append((residues(Alignment(names, tuple(segments)), may_look_like_dna=True), True))
        return blocks


def _clusters(linked: NDArray[numpy.bool_]) -> NDArray[numpy.intp]:
    """Single linkage: each sequence takes the lowest label among those that it is linked to."""
    labels = numpy.arange(len(linked))
    while (
        labels != (lower := numpy.minimum(labels, numpy.where(linked, labels, len(linked)).min(axis=1)))
    ).any():
        labels = lower[lower]
    return labels


def _pair_counts(codes: Codes, is_block: bool, identity: float | None, as_published: bool) -> Vector:
    count = len(codes)
    size = len(PROTEIN)
    if count > MAX_SEQUENCES:
        raise RatesymError(f"An alignment has {count} sequences, and the limit is {MAX_SEQUENCES}.")
    letters = (codes[:, :, None] == numpy.arange(size)).reshape(count, -1).astype(float)
    labels = numpy.arange(count)
    if identity is not None:
        known = (codes >= 0).astype(float)
        widths = codes.shape[1] if is_block else known @ known.T
        needed = identity * widths / 100
        labels = _clusters(
            (letters @ letters.T >= (numpy.floor(needed + 1e-9) if as_published else needed - 1e-9))
            & (widths > 0)
        )
    sequence_weights = 1 / numpy.bincount(labels)[labels]
    weights = (
        numpy.triu(labels[:, None] != labels)
        * sequence_weights
        * (1.0 if as_published else sequence_weights[:, None])
    )
    pairs = letters.reshape(-1, size).T @ (weights @ letters).reshape(-1, size)
    return pairs + pairs.T


def blosum_counts(
    sources: AlignmentLike | Iterable[AlignmentLike], identity: float | None = 62, as_published: bool = False
) -> Vector:
    """Count the aligned pairs of amino acids that a BLOSUM matrix is made from.

    Parameters
    ----------
    sources : alignment or list of alignments
        BLOCKS files, or protein alignments in any form that `distances` takes.
    identity : float or None
        Sequences with at least this percentage of identity are clustered, and pairs within a cluster
        are not counted. With None, every pair counts.
    as_published : bool
        Whether to repeat the original program, which rounded the threshold down and weighted a pair
        by only the later sequence's cluster. The paper weights it by one over both clusters' sizes.

    Returns
    -------
    numpy.ndarray
        A symmetric 20 × 20 table of weighted pairs, in the order ARNDCQEGHILKMFPSTWYV. Each pair is
        counted in both orders.

    Examples
    --------
    >>> import ratesym as rs
    >>> counts = rs.blosum_counts({"a": "AAWE", "b": "ARWE"}, identity=None)
    >>> counts[:2, :2].tolist()
    [[2.0, 1.0], [1.0, 0.0]]
    """
    if identity is not None and not (isinstance(identity, int | float) and 1 < identity <= 100):
        raise RatesymError(f"The identity is a percentage above 1 and up to 100, not {identity!r}.")
    blocks = [block for source in as_list(sources) for block in _blocks(source)]
    total = numpy.zeros((len(PROTEIN),) * 2)
    for codes, is_block in with_progress(blocks, "blocks"):
        total += _pair_counts(codes, is_block, identity, as_published)
    return total


def blosum(
    sources: AlignmentLike | Iterable[AlignmentLike],
    identity: float | None = 62,
    units: str = "bits/2",
    as_published: bool = False,
    floor: float | None = None,
) -> ScoreMatrix:
    """Build a BLOSUM score matrix from blocks or alignments (Henikoff & Henikoff 1992).

    Parameters
    ----------
    sources : alignment or list of alignments
        BLOCKS files, or protein alignments in any form that `distances` takes.
    identity : float or None
        Sequences with at least this percentage of identity are clustered, and pairs within a cluster
        are not counted. With None, every pair counts.
    units : str
        "bits", "bits/2", "bits/3" and so on, "10log10" or "nats".
    as_published : bool
        Whether to repeat the original program, which rounded the threshold down and weighted a pair
        by only the later sequence's cluster. The paper weights it by one over both clusters' sizes.
    floor : float, optional
        The score of a pair whose probability is 0. By default 1 bit below both 0 and every other
        score.

    Returns
    -------
    ScoreMatrix
        With real scores. Its `rounded()` gives whole ones. Amino acids that are in no pair are left
        out, with a notice.

    Examples
    --------
    >>> import ratesym as rs
    >>> block = {"a": "LLLIIILI", "b": "LLLIIIIL"}
    >>> scores = rs.blosum(block, identity=80, units="bits")  # With a notice of the 18 that are absent.
    >>> round(scores["L", "L"], 3), scores["L", "I"]
    (0.585, -1.0)
    """
    counts = blosum_counts(sources, identity, as_published)
    if (seen := counts.sum(axis=1) > 0).sum() < 2:
        raise RatesymError(
            "There are too few pairs to count: each alignment is one cluster, or has no amino acids. "
            "Raise the identity, or add more distant sequences."
        )
    alphabet = tuple(letter for letter, is_seen in zip(PROTEIN, seen, strict=True) if is_seen)
    if not seen.all():
        notify(
            f"The data has no pair with {listed((x for x in PROTEIN if x not in alphabet), 20)}, so the "
            "matrix leaves those out."
        )
    pairs = counts[numpy.ix_(seen, seen)] / counts.sum()
    background = pairs.sum(axis=1)
    name = f"BLOSUM{identity:g}" if identity else "BLOSUM, unclustered"
    if as_published:
        name += ", as published"
    return from_odds(name, alphabet, pairs / numpy.outer(background, background), background, units, floor)
