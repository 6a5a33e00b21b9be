"""Score matrices by name, or from a file in NCBI's format."""

import math
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy

from ratesym.chains.sequences import background as named_background
from ratesym.core.errors import RatesymError, listed, located, suggestion
from ratesym.data.alphabets import DNA, PROTEIN, Alphabet
from ratesym.io.score_tables import parse_scores, parse_shares, stated_background, table_of
from ratesym.io.spreadsheets import read_table_text
from ratesym.io.text import source_name
from ratesym.scoring.matrix import ScoreMatrix
from ratesym.scoring.units import Units, parse_units

MAX_FILE_BYTES = 5 * 10**6


def score_matrix(source: Any, background: Any = None) -> ScoreMatrix:
    """A standard table such as "BLOSUM62" or "PAM250", as Biopython ships it, "+2/-3" for DNA, or a file.

    Biopython's, pandas' and NumPy's tables serve too.

    `background` is a name, a mapping, a list or a file. By default it is the matrix file's own, if ratesym
    wrote it; otherwise Robinson & Robinson's for proteins, and uniform for other alphabets.
    """
    if isinstance(source, ScoreMatrix):
        return (
            source if background is None else replace(source, background=_shares(background, source.alphabet))
        )
    if not isinstance(source, str | os.PathLike):
        return _matrix("The score matrix", *table_of(source), "", background)
    if isinstance(source, str) and (pair := re.fullmatch(r"\+?(\d+\.?\d*)[/,] ?[-−](\d+\.?\d*)", source)):
        table = numpy.where(numpy.eye(len(DNA)), float(pair[1]), -float(pair[2]))
        shares = _shares("uniform-DNA" if background is None else background, DNA)
        return ScoreMatrix(f"+{pair[1]}/-{pair[2]}", DNA, table, shares, None)
    from Bio.Align import substitution_matrices

    known = substitution_matrices.load()
    if isinstance(source, str) and source.upper() in known:
        table = substitution_matrices.load(source.upper())
        with located(source.upper()):
            return _matrix(source.upper(), *table_of(table), "\n".join(table.header), background)
    if isinstance(source, str) and source.isalnum() and not Path(source).exists():
        raise RatesymError(f"There is no score matrix or file called {source}.{suggestion(source, known)}")
    text, name = read_table_text(source, MAX_FILE_BYTES), Path(source_name(source)).name
    with located(name):
        return _matrix(name, *parse_scores(text), "\n".join(text.splitlines()), background)


def _matrix(name: str, letters: list[str], table: Any, text: str, background: Any) -> ScoreMatrix:
    stated = stated_background(text)
    alphabet = _alphabet(letters, tuple(stated))
    order = [letters.index(x) for x in (*alphabet, *(x for x in letters if x not in alphabet))]
    if background is None:
        background = stated or ("Robinson" if alphabet == PROTEIN else [1] * len(alphabet))
    shares = _shares(background, alphabet)
    return ScoreMatrix(
        name, tuple(letters[k] for k in order), table[numpy.ix_(order, order)], shares, _units(text)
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


def _shares(given: Any, alphabet: tuple[str, ...]) -> Any:
    if isinstance(given, str | Path) and Path(given).is_file():
        given = parse_shares(read_table_text(given, MAX_FILE_BYTES), alphabet)
    elif isinstance(given, str):
        given = named_background(given).probabilities()
    with suppress(KeyError, TypeError, ValueError):
        shares = numpy.array([given[x] for x in alphabet] if hasattr(given, "keys") else given, float)
        if shares.shape == (len(alphabet),) and shares.min() >= 0 and 0 < shares.sum() < math.inf:
            return shares / shares.sum()
    raise RatesymError(f"The background needs a frequency, 0 or more, for each of {listed(alphabet, 20)}.")
