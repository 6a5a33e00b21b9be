"""BLOSUM matrices from blocks or alignments (Henikoff & Henikoff 1992)."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, located, notify
from ratesym.core.progress import with_progress
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import PROTEIN
from ratesym.data.encoding import Codes, residues
from ratesym.io.alignments import MAX_FILE_BYTES, as_alignment, parse_alignment
from ratesym.io.text import read_text, source_name
from ratesym.scoring.matrix import ScoreMatrix, from_odds

MAX_SEQUENCES = 10_000
_SEGMENT = re.compile(r"^[^(\n]*\( *-?\d+\) *([A-Za-z-]+)[ \d\r]*$", re.MULTILINE)


def as_list(sources: Any) -> list[Any]:
    is_one = isinstance(sources, str | os.PathLike | Alignment | Mapping) or hasattr(sources, "annotations")
    return [sources] if is_one or not isinstance(sources, Iterable) else list(sources)


def _blocks(source: Any) -> list[tuple[Codes, bool]]:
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
    count, size = len(codes), len(PROTEIN)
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
    shares = 1 / numpy.bincount(labels)[labels]
    weights = numpy.triu(labels[:, None] != labels) * shares * (1.0 if as_published else shares[:, None])
    pairs = letters.reshape(-1, size).T @ (weights @ letters).reshape(-1, size)
    return pairs + pairs.T


def blosum_counts(sources: Any, identity: float | None = 62, as_published: bool = False) -> Vector:
    """Weighted pairs of amino acids between clusters, each counted in both orders."""
    if identity is not None and not (isinstance(identity, int | float) and 1 < identity <= 100):
        raise RatesymError(f"The identity is a percentage above 1 and up to 100, not {identity!r}.")
    blocks = [block for source in as_list(sources) for block in _blocks(source)]
    total = numpy.zeros((len(PROTEIN),) * 2)
    for codes, is_block in with_progress(blocks, "blocks"):
        total += _pair_counts(codes, is_block, identity, as_published)
    return total


def blosum(
    sources: Any,
    identity: float | None = 62,
    units: str = "bits/2",
    as_published: bool = False,
    floor: float | None = None,
) -> ScoreMatrix:
    """Real BLOSUM scores from BLOCKS files or alignments. With no `identity`, nothing is clustered.

    The paper weights a pair by one over both clusters' sizes. `as_published` repeats the original program,
    which rounded the threshold down and used only the later sequence's cluster.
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
    background, name = (
        pairs.sum(axis=1),
        "BLOSUM" + (f"{identity:g}" if identity else ", unclustered") + ", as published" * as_published,
    )
    return from_odds(name, alphabet, pairs / numpy.outer(background, background), background, units, floor)
