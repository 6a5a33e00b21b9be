"""Score matrices by name, from a file, or from another library's table."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy
lazy from Bio.Align import substitution_matrices

from ratesym.chains.sequences import background as named_background
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, located, suggestion
from ratesym.data.alphabets import DNA, PROTEIN, Alphabet
from ratesym.data.inputs import FrequenciesLike, MatrixLike, PathLike
from ratesym.io.score_tables import parse_frequencies, parse_scores, stated_background, table_of
from ratesym.io.spreadsheets import table_text
from ratesym.io.text import source_name
from ratesym.scoring.matrix import ScoreMatrix
from ratesym.scoring.units import Units, parse_units

MAX_FILE_BYTES = 5 * 10**6

type ScoresLike = ScoreMatrix | PathLike | MatrixLike | Mapping[tuple[str, str], float] | Mapping[str, float]
"""A `ScoreMatrix`, a standard name, "+2/-3", a file, a square table, or a dict by pairs of letters."""


def score_matrix(source: ScoresLike, background: PathLike | FrequenciesLike | None = None) -> ScoreMatrix:
    """Load a score matrix by name, from a file, or from another library's table.

    Parameters
    ----------
    source : str, path, table or ScoreMatrix
        A standard name such as "BLOSUM62" or "PAM250", as Biopython ships it; match and mismatch
        scores for DNA, such as "+2/-3"; a file; one of Biopython's, pandas' or NumPy's tables; or a
        dict by pairs of letters.
    background : str, path, dict or list, optional
        The letters' frequencies, or a name that `background` knows. By default they are those that
        the matrix's file states. Failing that, they are Robinson & Robinson's for proteins, and
        uniform for other alphabets.

    Returns
    -------
    ScoreMatrix
        The scores with their background.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.score_matrix("BLOSUM62")
    <BLOSUM62: scores for 20 letters in bits/2>
    >>> round(rs.score_matrix("+2/-3", background=[0.3, 0.2, 0.2, 0.3]).expected_score, 2)
    -1.7
    """
    if isinstance(source, ScoreMatrix):
        return (
            source
            if background is None
            else replace(source, background=_frequencies(background, source.alphabet))
        )
    if not isinstance(source, str | os.PathLike):
        return _matrix("The score matrix", *table_of(source), "", background)
    if isinstance(source, str) and (pair := re.fullmatch(r"\+?(\d+\.?\d*)[/,] ?[-−](\d+\.?\d*)", source)):
        table = numpy.where(numpy.eye(len(DNA)), float(pair[1]), -float(pair[2]))
        frequencies = _frequencies("uniform-DNA" if background is None else background, DNA)
        return ScoreMatrix(f"+{pair[1]}/-{pair[2]}", DNA, table, frequencies, None)
    known = substitution_matrices.load()
    if isinstance(source, str) and source.upper() in known:
        table = substitution_matrices.load(source.upper())
        with located(source.upper()):
            return _matrix(source.upper(), *table_of(table), "\n".join(table.header), background)
    if isinstance(source, str) and source.isalnum() and not Path(source).exists():
        raise RatesymError(f"There is no score matrix or file called {source}.{suggestion(source, known)}")
    name = Path(source_name(source)).name
    with table_text(source, MAX_FILE_BYTES) as text:
        return _matrix(name, *parse_scores(text), "\n".join(text.splitlines()), background)


def _matrix(name: str, letters: list[str], table: Vector, text: str, background: Any) -> ScoreMatrix:
    stated = stated_background(text)
    alphabet = _alphabet(letters, tuple(stated))
    order = [letters.index(x) for x in (*alphabet, *(x for x in letters if x not in alphabet))]
    if background is None:
        background = stated or ("Robinson" if alphabet == PROTEIN else [1] * len(alphabet))
    frequencies = _frequencies(background, alphabet)
    return ScoreMatrix(
        name, tuple(letters[k] for k in order), table[numpy.ix_(order, order)], frequencies, _units(text)
    )


def _alphabet(letters: list[str], stated: tuple[str, ...]) -> tuple[str, ...]:
    """The letters that are not codes for several others."""
    if stated and set(stated) <= set(letters):
        return next((known for known in (DNA, PROTEIN) if set(known) == set(stated)), stated)
    if set(PROTEIN) <= set(letters):
        return PROTEIN
    dna = Alphabet.of(DNA)
    if set(DNA) <= set(letters) <= {*DNA, *dna.synonyms, *dna.ambiguous, "*"}:
        return DNA
    return tuple(letter for letter in letters if letter != "*")


def _units(text: str) -> Units | None:
    if found := re.search(r"^# Units: (\S+)", text, re.MULTILINE):
        return parse_units(found[1])
    found = re.search(r"(?:ln\(2\)|in 1)/(\d+(?:\.\d+)?)", text)
    return parse_units(f"bits/{found[1]}") if found else None


def _frequencies(given: Any, alphabet: tuple[str, ...]) -> Vector:
    if isinstance(given, str | Path) and Path(given).is_file():
        with table_text(given, MAX_FILE_BYTES) as text:
            given = parse_frequencies(text, alphabet)
    elif isinstance(given, str):
        given = named_background(given).probabilities()
    with suppress(KeyError, TypeError, ValueError):
        frequencies = numpy.array([given[x] for x in alphabet] if hasattr(given, "keys") else given, float)
        if (
            frequencies.shape == (len(alphabet),)
            and frequencies.min() >= 0
            and 0 < frequencies.sum() < math.inf
        ):
            return frequencies / frequencies.sum()
    raise RatesymError(f"The background needs a frequency, 0 or more, for each of {listed(alphabet, 20)}.")
