"""A table of scores, with its alphabet, units and background."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.alphabets import DNA, PROTEIN, RNA, Alphabet, standard_alphabet
from ratesym.scoring.units import Units, parse_units

_MERGED = {code: Alphabet.of(PROTEIN).ambiguity_codes[code] for code in "BZ"}


def positive_roots(probabilities: Vector, scores: Vector) -> Vector:
    """For each row of probabilities p, the positive root λ of Σ p·exp(λ·score) = 1, or 0 if there is none."""
    gains = (probabilities > 0) & (scores > 0)
    has_root = gains.any(axis=1) & (probabilities @ scores < -1e-14 * (probabilities @ abs(scores)))
    probabilities, gains = probabilities[has_root], gains[has_root]
    scores = numpy.where(probabilities > 0, scores, 0.0)
    # The sum is convex, so Newton's steps fall steadily to the root from a point above it.
    with numpy.errstate(divide="ignore", invalid="ignore"):
        roots = numpy.where(gains, -numpy.log(probabilities) / scores, numpy.inf).min(axis=1)
    for _ in range(200):
        excess = probabilities * numpy.expm1(roots[:, None] * scores)
        steps = excess.sum(axis=1) / ((excess + probabilities) * scores).sum(axis=1)
        roots -= steps
        if (steps <= 1e-13 * roots).all():
            break
    found = numpy.zeros(len(has_root))
    found[has_root] = roots
    return found


def with_mean_letter(table: Vector, background: Vector, is_whole: bool) -> Vector:
    """With a last row and column for any residue: the mean scores, rounded down if `is_whole`."""
    weights = numpy.eye(len(table) + 1, len(table))
    weights[-1, : len(background)] = background
    table = weights @ table @ weights.T
    return numpy.floor(table + 1e-9) if is_whole else table


class PairOdds(NamedTuple):
    """How probable two aligned sequences are if they are related, and if they are not.

    Attributes
    ----------
    log_match : float
        The natural logarithm of their probability under the target frequencies.
    log_random : float
        The same under the background frequencies.
    log_odds : float
        The difference of the two, in nats.
    score : float
        The sum of the columns' scores, in the matrix's units.
    """

    log_match: float
    log_random: float
    log_odds: float
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class ScoreMatrix:
    """A score for each pair of letters, with the background frequencies of those letters.

    `score_matrix`, `model_scores`, `blosum` and `Pam.scores` make one. `matrix["W", "Y"]` is a score,
    with the first sequence's letter first.

    Attributes
    ----------
    name : str
        What reports call it.
    letters : tuple of str
        The `alphabet`, and then any other letters that have scores, such as B, Z, X and `*`.
    table : numpy.ndarray
        The scores of all `letters`. Rows belong to the first sequence.
    background : numpy.ndarray
        The frequency of each letter of the `alphabet`.
    units : Units or None
        Their `name`, and their size in `nats`. None if the source did not say.
    notes : tuple of str
        Remarks on how the scores were made.

    Examples
    --------
    >>> import ratesym as rs
    >>> matrix = rs.score_matrix("BLOSUM62")
    >>> matrix["W", "Y"], round(matrix.lambda_, 4)
    (2.0, 0.3176)
    """

    name: str
    letters: tuple[str, ...]
    table: Vector
    background: Vector
    units: Units | None
    notes: tuple[str, ...] = ()

    @property
    def alphabet(self) -> tuple[str, ...]:
        """The letters that are single residues, without ambiguity codes."""
        return self.letters[: len(self.background)]

    @property
    def scores(self) -> Vector:
        """The part of `table` that is over the `alphabet`."""
        return self.table[: len(self.background), : len(self.background)]

    def __repr__(self) -> str:
        units = f" in {self.units.name}" if self.units else ""
        return f"<{self.name}: scores for {len(self.alphabet)} letters{units}>"

    def _position(self, letter: str, among: tuple[str, ...]) -> int:
        for spelling in (letter, str(letter).upper()):
            if spelling in among:
                return among.index(spelling)
        raise RatesymError(f"{letter!r} is not among {listed(among, 24)}.")

    def __getitem__(self, pair: tuple[str, str]) -> float:
        """Look up the score of two letters, in either case.

        Parameters
        ----------
        pair : tuple of str
            The first sequence's letter, and the second's.

        Returns
        -------
        float
            Their score.
        """
        first, second = (self._position(letter, self.letters) for letter in pair)
        return float(self.table[first, second])

    def rounded(self) -> ScoreMatrix:
        """Round the scores to whole numbers, with halves going away from zero.

        Returns
        -------
        ScoreMatrix
            A copy, with the same background and units.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.dayhoff().scores(250).rounded()["W", "W"]
        17.0
        """
        return replace(self, table=numpy.trunc(self.table + numpy.copysign(0.5, self.table)) + 0.0)

    @property
    def expected_score(self) -> float:
        """The mean score of two letters drawn from the background."""
        return float(self.background @ self.scores @ self.background)

    @cached_property
    def lambda_(self) -> float:
        """The positive root of Σ p_a·p_b·exp(λ·s_ab) = 1: the nats per unit that the scores imply."""
        probabilities = numpy.outer(self.background, self.background).reshape(1, -1)
        (root,) = positive_roots(probabilities, self.scores.ravel())
        if not root:
            raise RatesymError(
                "There is no λ: that needs a positive score and a negative expected score, which here is "
                f"{self.expected_score:.3g}."
            )
        return float(root)

    @property
    def target_frequencies(self) -> Vector:
        """The distribution of aligned pairs for which these are log-odds scores."""
        return numpy.outer(self.background, self.background) * numpy.exp(self.lambda_ * self.scores)

    @property
    def relative_entropy(self) -> float:
        """The information in an aligned pair, in bits: the target frequencies against the background."""
        return float((self.target_frequencies * self.scores).sum()) * self.lambda_ / math.log(2)

    def pair_odds(self, first: str, second: str) -> PairOdds:
        """Compute the probability of two aligned sequences as relatives and as random sequences.

        Parameters
        ----------
        first, second : str
            The rows of an alignment. Columns with a gap are skipped.

        Returns
        -------
        PairOdds
            Both log-probabilities, their difference, and the score.

        Examples
        --------
        >>> import ratesym as rs
        >>> odds = rs.score_matrix("BLOSUM62").pair_odds("HEAW", "HE-Y")
        >>> odds.score, round(odds.log_odds, 2)
        (15.0, 4.76)
        """
        if len(first) != len(second):
            raise RatesymError(
                f"The sequences are not aligned: they have {len(first)} and {len(second)} sites."
            )
        columns = [pair for pair in zip(first, second, strict=True) if not {*pair} & {*Alphabet.GAPS}]
        rows, others = ([self._position(pair[k], self.alphabet) for pair in columns] for k in (0, 1))
        score = float(self.scores[rows, others].sum())
        random = float(numpy.log(self.background[rows + others]).sum())
        return PairOdds(random + self.lambda_ * score, random, self.lambda_ * score, score)

    def ncbi(self) -> str:
        """Write the matrix in NCBI's format, for BLAST-style tools, EMBOSS and Biopython.

        Returns
        -------
        str
            The table, with its units and background in comments. A matrix of bases that lacks N gains
            a row and a column for it, with the mean scores, rounded down if the others are whole.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.score_matrix("+2/-3").ncbi().splitlines()[-1]
        'N -2 -2 -2 -2 -2'
        """
        comments = [self.name, *self.notes]
        if self.units:
            comments.append(f"Units: {self.units.name} (scale = {self.units.nats:.6f} nats)")
        comments.append(f"Expected score = {self.expected_score:.4g}")
        if self.expected_score < 0 < self.scores.max():
            comments[-1] += f", Entropy = {self.relative_entropy:.4g} bits, lambda = {self.lambda_:.6g}"
        stated = [
            f"{letter}={frequency:.10g}"
            for letter, frequency in zip(self.alphabet, self.background, strict=True)
        ]
        comments += ["Background: " + " ".join(stated[k : k + 4]) for k in range(0, len(stated), 4)]
        letters = self.letters
        table = self.table
        is_whole = bool((table == table.round()).all())
        if standard_alphabet(self.alphabet) in (DNA, RNA) and not {"N", "n"} & set(letters):
            letters += ("N",)
            table = with_mean_letter(table, self.background, is_whole)
        cells = [[format(score, ".0f" if is_whole else ".6f") for score in row] for row in table]
        margin = max(map(len, letters))
        width = max(margin, *(len(cell) for row in cells for cell in row)) + 1
        lines = [
            f"{label:{margin}}" + "".join(cell.rjust(width) for cell in row)
            for label, row in zip(("", *letters), [letters, *cells], strict=True)
        ]
        return "".join(f"# {' '.join(comment.split())}\n" for comment in comments) + "\n".join(lines) + "\n"

    __str__ = ncbi


def from_odds(
    name: str,
    alphabet: tuple[str, ...],
    odds: Vector,
    background: Vector,
    units: str,
    floor: float | None = None,
) -> ScoreMatrix:
    """Real scores from q_ab/(p_a·p_b). A zero gets `floor`, by default 1 bit below 0 and all others."""
    scale = parse_units(units)
    notes = []
    if any(letter.split() != [letter] for letter in alphabet):
        raise RatesymError("A score matrix's letters cannot hold spaces.")
    scores = numpy.log(odds, out=numpy.full(odds.shape, -numpy.inf), where=odds > 0) / scale.nats
    if len(unseen := numpy.argwhere(odds <= 0)):
        lowest = scores[odds > 0].min(initial=0.0) - math.log(2) / scale.nats if floor is None else floor
        if not math.isfinite(lowest):
            raise RatesymError(f"The floor must be a finite number, not {floor}.")
        scores[odds <= 0] = lowest
        pairs = listed(f"{alphabet[i]}-{alphabet[j]}" for i, j in unseen if i < j or odds[j, i] > 0 or i == j)
        notes.append(f"Pairs of probability 0 have the floor score {lowest:.4g}: {pairs}.")
    if not numpy.allclose(scores, scores.T, rtol=1e-9, atol=1e-9):
        notes.append(
            "The process is not reversible, so the scores are not symmetric. Rows are the original letter."
        )
    for note in notes:
        notify(note)
    if alphabet != PROTEIN:
        return ScoreMatrix(name, alphabet, scores, background, scale, tuple(notes))
    # B and Z pool the odds of their two letters. X has the mean score, and * the lowest.
    members = [*PROTEIN, *_MERGED.values(), "".join(PROTEIN)]
    weights = numpy.array([[letter in group for letter in PROTEIN] for group in members]) * background
    weights /= weights.sum(axis=1, keepdims=True)
    table = numpy.full((len(members) + 1,) * 2, scores.min())
    table[:-1, :-1] = weights @ scores @ weights.T
    table[:-2, :-2] = numpy.log(weights[:-1] @ numpy.exp(scores * scale.nats) @ weights[:-1].T) / scale.nats
    table[: len(PROTEIN), : len(PROTEIN)] = scores
    table[-1, -1] = 1.0
    return ScoreMatrix(name, (*PROTEIN, *_MERGED, "X", "*"), table, background, scale, tuple(notes))
