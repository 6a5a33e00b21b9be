"""Dayhoff's procedure: from counts of accepted mutations to PAM matrices, scores and rate matrices."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import as_file, files
from typing import Any

import numpy
import scipy.linalg

from ratesym.chains.floating import FloatChain
from ratesym.core.arrays import Vector, stochastic
from ratesym.core.errors import RatesymError, listed, located, notify
from ratesym.core.progress import with_progress
from ratesym.data.alphabets import PROTEIN
from ratesym.data.tables import unlabelled
from ratesym.io.alignments import as_alignment
from ratesym.io.spreadsheets import read_table_text
from ratesym.io.tables import parse_table
from ratesym.io.text import source_name
from ratesym.models.model import Model
from ratesym.phylo.parsimony.search import EXACT_UP_TO
from ratesym.scoring.blosum import as_list
from ratesym.scoring.families import Family, families_in
from ratesym.scoring.matrix import ScoreMatrix, from_odds
from ratesym.substitution.validation import state_names

_ONE_PERCENT = 0.01


def _power(chain: FloatChain, distance: float) -> Vector:
    if not (isinstance(distance, int | float) and 0 < distance < 1e30):
        raise RatesymError(f"The PAM distance must be a positive number, not {distance!r}.")
    fraction, whole = math.modf(distance)
    result = chain.power(int(whole))
    if fraction:
        root = scipy.linalg.fractional_matrix_power(chain.matrix, fraction)
        if abs(root.imag).max() > 1e-9:
            raise RatesymError("This matrix has no real fractional power. Use a whole distance.")
        # Below PAM1, a change that was never seen comes out a little below zero.
        result = numpy.maximum(result @ root.real, 0.0)
    return stochastic(result)


def chain_scores(
    chain: FloatChain, distance: float, units: str = "bits/3", floor: float | None = None
) -> ScoreMatrix:
    """Real log-odds scores after that many steps of a chain, such as a published PAM1."""
    if len(chain.classes) > 1:
        apart = listed("".join(group) for group in chain.classes)
        raise RatesymError(f"Too little data: no substitutions connect the groups {apart}.")
    (law,) = chain.stationary()
    return from_odds(f"PAM{distance:g}", chain.states, _power(chain, distance) / law, law, units, floor)


@dataclass(frozen=True, eq=False, repr=False)
class Pam:
    """Each stage of the procedure. `counts` are the substitutions, with a zero diagonal.

    `mutabilities` are on any one scale. `observed_frequencies` are those that were given or counted.
    """

    alphabet: tuple[str, ...]
    counts: Vector
    mutabilities: Vector
    observed_frequencies: Vector | None = None
    families: tuple[Family, ...] = ()

    @property
    def frequencies(self) -> Vector:
        """Those that the counts and mutabilities imply, which PAM1 leaves unchanged."""
        exposures = self.counts.sum(axis=1) / self.mutabilities
        return exposures / exposures.sum()

    @property
    def replacements(self) -> Vector:
        """a_ij for i ≠ j: the mutability of i, times the share of its changes that go to j."""
        return self.counts * (self.mutabilities / self.counts.sum(axis=1))[:, None]

    @property
    def constant(self) -> float:
        """c, such that c·a_ij changes 1% of the residues."""
        return _ONE_PERCENT / float(self.frequencies @ self.mutabilities)

    @property
    def pam1(self) -> FloatChain:
        changes = self.constant * self.replacements
        if (leaving := changes.sum(axis=1)).max() > 1:
            raise RatesymError(
                f"{self.alphabet[leaving.argmax()]} is so mutable that 1% change has no matrix."
            )
        return FloatChain(changes + numpy.diag(1 - leaving), self.alphabet, "PAM1")

    def matrix(self, distance: float) -> Vector:
        """PAMn, for any positive n. Rows are the original residue."""
        return _power(self.pam1, distance)

    def scores(self, distance: float = 250, units: str = "bits/3", floor: float | None = None) -> ScoreMatrix:
        return chain_scores(self.pam1, distance, units, floor)

    def model(self, method: str = "DCMut") -> Model:
        """Kosiol and Goldman's rate matrix from the mutabilities ("DCMut") or the frequencies ("DCFreq")."""
        exposures = {"dcmut": self.frequencies, "dcfreq": self.observed_frequencies}.get(str(method).lower())
        if exposures is None:
            raise RatesymError("The method is DCMut, or DCFreq where frequencies were given or counted.")
        # Rounded as exchangeabilities, so that the exact model is still reversible.
        exchangeabilities = self.counts / numpy.outer(exposures, exposures) / self.counts.sum()
        rows = [
            [
                "*" if i == j else f"{s:.15g}*{p:.15g}"
                for j, (s, p) in enumerate(zip(row, exposures, strict=True))
            ]
            for i, row in enumerate(exchangeabilities)
        ]
        return Model(rows, self.alphabet, "DCMut" if method.lower() == "dcmut" else "DCFreq").scaled()


def _per_letter(given: Any, alphabet: tuple[str, ...], what: str) -> Vector:
    try:
        values = numpy.array([given[x] for x in alphabet] if isinstance(given, Mapping) else given, float)
        if values.shape == (len(alphabet),) and (values > 0).all() and numpy.isfinite(values).all():
            return values
    except (KeyError, TypeError, ValueError):
        pass
    raise RatesymError(f"The {what} need a positive number for each of {listed(alphabet, 20)}.")


def pam_from_counts(
    counts: Any, mutabilities: Any = None, frequencies: Any = None, alphabet: Any = None
) -> Pam:
    """From a symmetric table or its file. Without a diagonal of unchanged counts, give one of the others."""
    if isinstance(counts, str | os.PathLike):
        text = read_table_text(counts, 5 * 10**6)
        with located(source_name(counts)):
            parsed = parse_table(text, is_symmetric=True)
        counts, alphabet = (
            [[cell if cell not in ("", "*", "-") else 0 for cell in row] for row in parsed.cells],
            parsed.labels,
        )
    counts, alphabet = unlabelled(counts, alphabet)
    try:
        table = numpy.array(counts, float)
    except (TypeError, ValueError):
        raise RatesymError("The counts must be a square table of numbers.") from None
    if table.ndim != 2 or len(table) != table.shape[1] or not (numpy.isfinite(table) & (table >= 0)).all():
        raise RatesymError("The counts must be a square table of numbers, none negative.")
    letters, changes = state_names(alphabet, len(table)), table - numpy.diag(table.diagonal())
    if not (numpy.triu(changes).any() and numpy.tril(changes).any()):
        changes = changes + changes.T
    if not numpy.allclose(changes, changes.T, rtol=1e-9):
        raise RatesymError(
            "The counts must be symmetric, or fill one triangle. Add the table to its transpose."
        )
    if still := [letter for letter, row in zip(letters, changes, strict=True) if not row.any()]:
        raise RatesymError(
            f"Too little data: no substitution involves {listed(still, 20)}. Add more families."
        )
    exposures = None if frequencies is None else _per_letter(frequencies, letters, "frequencies")
    if exposures is None and table.diagonal().any():
        exposures = table.diagonal() + changes.sum(axis=1)
    if mutabilities is not None:
        mutable = _per_letter(mutabilities, letters, "mutabilities")
    elif exposures is not None:
        mutable = changes.sum(axis=1) / exposures
    else:
        raise RatesymError(
            "The counts alone do not say how often each residue stayed. Give a diagonal, mutabilities or "
            "frequencies."
        )
    return Pam(letters, changes, mutable, None if exposures is None else exposures / exposures.sum())


def dayhoff() -> Pam:
    """From Figure 80 and Tables 21 and 22 of Dayhoff, Schwartz & Orcutt 1978, as PAML gives them."""
    folder = files("ratesym.scoring") / "data"
    rows = [line.split() for line in (folder / "mutability_frequency.tsv").read_text().splitlines()[1:]]
    with as_file(folder / "counts_fig80_x10.tsv") as path:
        return pam_from_counts(path, {row[0]: row[1] for row in rows}, {row[0]: row[3] for row in rows})


def pam(alignments: Any, max_difference: float = 0.15, seed: Any = 0) -> Pam:
    """From protein alignments or their files, through families of close sequences and parsimony."""
    if not (isinstance(max_difference, int | float) and 0 < max_difference < 1):
        raise RatesymError(f"The greatest difference is a fraction between 0 and 1, not {max_difference!r}.")
    families: list[Family] = []
    for number, source in enumerate(with_progress(as_list(alignments), "alignments"), start=1):
        alignment = as_alignment(source)
        with located(source_name(source) if isinstance(source, str | os.PathLike) else f"Alignment {number}"):
            families += families_in(alignment, max_difference, seed)
    if not families:
        raise RatesymError(
            f"Too little data: no two distinct sequences differ by {max_difference:.0%} or less."
        )
    result = pam_from_counts(sum(family.counts for family in families), alphabet=PROTEIN)
    exact = sum(family.trees.is_exact for family in families)
    notify(
        f"{result.counts.sum() / 2:.0f} substitutions in {len(families)} families: {exact} with all their "
        "best trees, "
        f"and {len(families) - exact} of over {EXACT_UP_TO} sequences by heuristic search."
    )
    return replace(result, families=tuple(families))
