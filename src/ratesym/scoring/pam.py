"""Dayhoff's procedure: from counts of accepted mutations to PAM matrices, scores and rate matrices."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.resources import as_file, files
from typing import Any

import numpy
import scipy.linalg

from ratesym.chains.floating import FloatChain
from ratesym.core.arrays import Vector, stochastic
from ratesym.core.errors import RatesymError, listed, located, notify
from ratesym.core.progress import with_progress
from ratesym.core.random import Seed
from ratesym.data.alphabets import PROTEIN
from ratesym.data.inputs import AlignmentLike, FrequenciesLike, MatrixLike, PathLike
from ratesym.data.tables import unlabelled
from ratesym.io.alignments import as_alignment
from ratesym.io.spreadsheets import table_text
from ratesym.io.tables import parse_table
from ratesym.io.text import source_name
from ratesym.models.model import Model
from ratesym.phylo.parsimony.search import EXACT_UP_TO
from ratesym.scoring.families import Family, families_in
from ratesym.scoring.matrix import ScoreMatrix, from_odds
from ratesym.scoring.sources import as_list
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
    """Compute log-odds scores after some steps of a chain, such as a published PAM1.

    Parameters
    ----------
    chain : FloatChain
        The probabilities of one step. Every state must be able to reach every other.
    distance : float
        The number of steps. It need not be whole.
    units : str
        "bits", "bits/2", "bits/3" and so on, "10log10" or "nats".
    floor : float, optional
        The score of a pair whose probability is 0. By default 1 bit below both 0 and every other
        score.

    Returns
    -------
    ScoreMatrix
        With real scores. Its `rounded()` gives whole ones. Its background is the chain's stationary
        distribution.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.chain_scores(rs.dayhoff().pam1, 120, "bits/2")
    <PAM120: scores for 20 letters in bits/2>
    """
    if len(chain.classes) > 1:
        apart = listed("".join(group) for group in chain.classes)
        raise RatesymError(f"Too little data: no substitutions connect the groups {apart}.")
    (stationary,) = chain.stationary()
    return from_odds(
        f"PAM{distance:g}", chain.states, _power(chain, distance) / stationary, stationary, units, floor
    )


@dataclass(frozen=True, eq=False, repr=False)
class Pam:
    """Each stage of Dayhoff's procedure, from counts of substitutions to PAM matrices.

    `dayhoff`, `pam` and `pam_from_counts` make one.

    Attributes
    ----------
    alphabet : tuple of str
        The residues, in the order of every array here.
    counts : numpy.ndarray
        The substitutions between each two residues: symmetric, with a zero diagonal.
    mutabilities : numpy.ndarray
        How readily each residue changes, on any one scale.
    observed_frequencies : numpy.ndarray or None
        The residues' frequencies, if they were given or counted.
    families : tuple of Family
        The groups of close sequences that `pam` counted in.
    """

    alphabet: tuple[str, ...]
    counts: Vector
    mutabilities: Vector
    observed_frequencies: Vector | None = None
    families: tuple[Family, ...] = ()

    @property
    def frequencies(self) -> Vector:
        """The frequencies that the counts and mutabilities imply, which PAM1 leaves unchanged."""
        exposures = self.counts.sum(axis=1) / self.mutabilities
        return exposures / exposures.sum()

    @property
    def replacements(self) -> Vector:
        """The table a_ij for i ≠ j: the mutability of i, times the fraction of its changes that go to j."""
        return self.counts * (self.mutabilities / self.counts.sum(axis=1))[:, None]

    @property
    def constant(self) -> float:
        """The factor c for which c·a_ij changes 1% of the residues."""
        return _ONE_PERCENT / float(self.frequencies @ self.mutabilities)

    @property
    def pam1(self) -> FloatChain:
        """PAM1, the Markov chain whose one step changes 1% of the residues."""
        changes = self.constant * self.replacements
        if (leaving := changes.sum(axis=1)).max() > 1:
            raise RatesymError(
                f"{self.alphabet[leaving.argmax()]} is so mutable that 1% change has no matrix."
            )
        return FloatChain(changes + numpy.diag(1 - leaving), self.alphabet, "PAM1")

    def matrix(self, distance: float) -> Vector:
        """Compute the substitution probabilities at a PAM distance.

        Parameters
        ----------
        distance : float
            The PAM distance: how many steps of 1% change. It need not be whole.

        Returns
        -------
        numpy.ndarray
            PAM1 to that power. Rows are the original residue, and sum to 1.

        Examples
        --------
        >>> import ratesym as rs
        >>> round(float(rs.dayhoff().matrix(250)[0, 0]), 2)
        0.13
        """
        return _power(self.pam1, distance)

    def scores(self, distance: float = 250, units: str = "bits/3", floor: float | None = None) -> ScoreMatrix:
        """Compute the log-odds scores at a PAM distance.

        Parameters
        ----------
        distance : float
            The PAM distance: how many steps of 1% change. It need not be whole.
        units : str
            "bits", "bits/2", "bits/3" and so on, "10log10" or "nats".
        floor : float, optional
            The score of a pair whose probability is 0. By default 1 bit below both 0 and every other
            score.

        Returns
        -------
        ScoreMatrix
            With real scores. Its `rounded()` gives whole ones.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.dayhoff().scores(250, "bits/3")
        <PAM250: scores for 20 letters in bits/3>
        """
        return chain_scores(self.pam1, distance, units, floor)

    def model(self, method: str = "DCMut") -> Model:
        """Build a continuous-time model from the counts, by a method of Kosiol & Goldman (2005).

        Parameters
        ----------
        method : {"DCMut", "DCFreq"}
            "DCMut" uses the mutabilities, and "DCFreq" the observed frequencies.

        Returns
        -------
        Model
            Reversible, and scaled to one substitution per unit of time.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.dayhoff().model().name
        'DCMut'
        """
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
    except KeyError, TypeError, ValueError:
        pass
    raise RatesymError(f"The {what} need a positive number for each of {listed(alphabet, 20)}.")


def pam_from_counts(
    counts: MatrixLike | PathLike,
    mutabilities: FrequenciesLike | None = None,
    frequencies: FrequenciesLike | None = None,
    alphabet: Iterable[str] | None = None,
) -> Pam:
    """Run Dayhoff's procedure from a table of substitutions.

    It must be known how often each residue did not change. So give a diagonal of unchanged counts, or
    `mutabilities`, or `frequencies`.

    Parameters
    ----------
    counts : table or path
        The substitutions between each two residues. The table is symmetric, or fills one triangle.
    mutabilities : dict or list, optional
        How readily each residue changes, on any one scale.
    frequencies : dict or list, optional
        How common each residue is, on any one scale.
    alphabet : str or list of str, optional
        The letters of a table that has no labels. By default ACGT for 4 rows, and ARNDC… for 20.

    Returns
    -------
    Pam
        Each stage, with methods for PAM matrices, scores and a rate matrix.

    Examples
    --------
    >>> import ratesym as rs
    >>> result = rs.pam_from_counts([[90, 10], [10, 290]], alphabet=["R", "Y"])
    >>> result.pam1.matrix.round(4).tolist()
    [[0.98, 0.02], [0.0067, 0.9933]]
    """
    if isinstance(counts, str | os.PathLike):
        with table_text(counts, 5 * 10**6) as text:
            parsed = parse_table(text, is_symmetric=True)
        counts = [[cell if cell not in ("", "*", "-") else 0 for cell in row] for row in parsed.cells]
        alphabet = parsed.labels
    cells, labels = unlabelled(counts, alphabet)
    try:
        table = numpy.array(cells, float)
    except TypeError, ValueError:
        raise RatesymError("The counts must be a square table of numbers.") from None
    if table.ndim != 2 or len(table) != table.shape[1] or not (numpy.isfinite(table) & (table >= 0)).all():
        raise RatesymError("The counts must be a square table of numbers, none negative.")
    letters = state_names(labels, len(table))
    changes = table - numpy.diag(table.diagonal())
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
    """Run Dayhoff's procedure from her own counts of 1978.

    Returns
    -------
    Pam
        Each stage, with methods for PAM matrices, scores and a rate matrix.

    Notes
    -----
    The data are Figure 80 and Tables 21 and 22 of Dayhoff, Schwartz & Orcutt (1978), as PAML gives them.

    Examples
    --------
    >>> import ratesym as rs
    >>> pam250 = rs.dayhoff().scores(250, "bits/3").rounded()
    >>> pam250["W", "W"], pam250["F", "Y"]
    (17.0, 7.0)
    """
    folder = files("ratesym.scoring") / "data"
    rows = [line.split() for line in (folder / "mutability_frequency.tsv").read_text().splitlines()[1:]]
    with as_file(folder / "counts_fig80_x10.tsv") as path:
        return pam_from_counts(path, {row[0]: row[1] for row in rows}, {row[0]: row[3] for row in rows})


def pam(
    alignments: AlignmentLike | Iterable[AlignmentLike], max_difference: float = 0.15, seed: Seed = 0
) -> Pam:
    """Count substitutions in protein alignments, and run Dayhoff's procedure on them.

    Each alignment is divided into families of close sequences. Substitutions are counted along each
    family's most parsimonious trees.

    Parameters
    ----------
    alignments : alignment or list of alignments
        Protein alignments, or their files. Every amino acid must take part in some substitution.
    max_difference : float
        The largest fraction of sites at which two sequences of a family may differ.
    seed : int or Generator
        For the heuristic search, in families too large for all trees to be tried.

    Returns
    -------
    Pam
        Each stage, with methods for PAM matrices, scores and a rate matrix.

    Examples
    --------
    >>> import ratesym as rs
    >>> common = "ARNDCQEGHILKMFPSTWYV" * 5
    >>> pair = {"a": common + "ARNDCQEGHI", "b": common + "LKMFPSTWYV"}
    >>> result = rs.pam(pair)
    >>> len(result.families), float(result.counts.sum() / 2)
    (1, 10.0)
    """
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
    result = pam_from_counts(numpy.sum([family.counts for family in families], axis=0), alphabet=PROTEIN)
    exact = sum(family.trees.is_exact for family in families)
    notify(
        f"{result.counts.sum() / 2:.0f} substitutions in {len(families)} families: {exact} with all their "
        "best trees, "
        f"and {len(families) - exact} of over {EXACT_UP_TO} sequences by heuristic search."
    )
    return replace(result, families=tuple(families))
