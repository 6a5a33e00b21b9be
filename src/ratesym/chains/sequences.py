"""Markov models of one sequence: M0, in which letters are independent, to Mm, which remembers m letters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy

from ratesym.chains.word_counts import SKIP, Counts, Sequences, count_words, letter_codes, sequence_text
from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.core.random import Seed, as_rng
from ratesym.data.alphabets import DNA, PROTEIN
from ratesym.data.inputs import SequenceLike
from ratesym.markov.sampling import MAX_DRAWS, Sampler

# Percentages in the order ARNDCQEGHILKMFPSTWYV: in release 39 of Swiss-Prot, and from Robinson & Robinson
# 1991 as BLAST rounds them.
_BACKGROUNDS = {
    "Swiss-Prot39": "7.62 5.19 4.40 5.27 1.64 3.94 6.40 6.87 2.24 5.84 "
    "9.47 5.96 2.38 4.10 4.91 7.09 5.64 1.23 3.18 6.62",
    "Robinson": "7.805 5.129 4.487 5.364 1.925 4.264 6.295 7.377 2.199 5.142 "
    "9.019 5.744 2.243 3.856 5.203 7.120 5.841 1.330 3.216 6.441",
    "uniform-protein": "1 " * len(PROTEIN),
    "uniform-DNA": "1 " * len(DNA),
}


@dataclass(frozen=True, eq=False, repr=False)
class SequenceModel:
    """A Markov model of one sequence, in which each letter depends on the `order` letters before it.

    `fit_sequence_model` and `background` make one.

    Attributes
    ----------
    alphabet : tuple of str
        The letters.
    tables : tuple of numpy.ndarray
        ``tables[k][context, letter]`` is the probability of a letter after k others, which are read as one
        number. The last table is the model, and those before it serve for the first letters of a sequence.
    bic : dict
        The Bayesian information criterion of each order that the fit compared. Lower is better.
    """

    alphabet: tuple[str, ...]
    tables: tuple[Vector, ...]
    bic: dict[int, float] = field(default_factory=dict)

    @property
    def order(self) -> int:
        """How many letters before it a letter depends on."""
        return len(self.tables) - 1

    def __repr__(self) -> str:
        return f"<M{self.order} on {''.join(self.alphabet)}>"

    def _encoded(self, sequence: SequenceLike) -> Counts:
        text = sequence_text(sequence)
        codes = letter_codes(self.alphabet)[numpy.frombuffer(text.encode("ascii", "replace"), numpy.uint8)]
        if (codes < SKIP).any():
            site = int((codes < SKIP).argmax())
            raise RatesymError(
                f"{text[site]!r}, at site {site + 1}, is not in the alphabet {''.join(self.alphabet)}."
            )
        return codes[codes >= 0]

    def probabilities(self, context: str = "") -> dict[str, float]:
        """Look up the probability of each next letter.

        Parameters
        ----------
        context : str, optional
            The text so far. Only its last `order` letters matter.

        Returns
        -------
        dict
            The probability of each letter of the alphabet.
        """
        recent = self._encoded(context)[::-1][: self.order]
        row = self.tables[len(recent)][int(recent @ len(self.alphabet) ** numpy.arange(len(recent)))]
        return dict(zip(self.alphabet, row.tolist(), strict=True))

    def log_probability(self, sequence: SequenceLike) -> float:
        """Compute the log-probability of a sequence, given its length.

        Parameters
        ----------
        sequence : str, Seq or SeqRecord
            Gaps in it are skipped.

        Returns
        -------
        float
            The natural logarithm.
        """
        codes = self._encoded(sequence)
        size = len(self.alphabet)
        words = codes.copy()
        for back in range(1, self.order + 1):
            words[back:] += codes[:-back] * size**back
        chances = [
            table.ravel()[words[k : k + 1 if k < self.order else None]] for k, table in enumerate(self.tables)
        ]
        with numpy.errstate(divide="ignore"):
            return float(numpy.log(numpy.concatenate(chances)).sum())

    @cached_property
    def _sampler(self) -> Sampler:
        """A walk on contexts, each of which ends with the letter that led to it."""
        table = self.tables[-1] if self.order else numpy.tile(self.tables[0], (len(self.alphabet), 1))
        return Sampler(table, (numpy.arange(table.size, dtype=numpy.int32) % len(table)).reshape(table.shape))

    def sample(self, length: int, seed: Seed = None) -> str:
        """Draw a random sequence.

        Parameters
        ----------
        length : int
            The number of letters.
        seed : int or numpy.random.Generator, optional
            The same seed gives the same sequence.

        Returns
        -------
        str
            The sequence.
        """
        length = whole_number(length, "The length", 0, MAX_DRAWS)
        rng = as_rng(seed)
        size = len(self.alphabet)
        context = 0
        first = []
        for table in self.tables[: min(self.order, length)]:
            first.append(rng.choice(size, p=table[context]))
            context = context * size + first[-1]
        rest = self._sampler.walk(context, length - len(first), rng)[1:] % size
        letters = numpy.frombuffer("".join(self.alphabet).encode(), numpy.uint8)
        return (letters[first].tobytes() + letters[rest].tobytes()).decode()


def background(name: str = "Swiss-Prot39") -> SequenceModel:
    """Look up standard letter frequencies, as a model of independent letters.

    Parameters
    ----------
    name : str, optional
        "Swiss-Prot39", "Robinson", "uniform-protein" or "uniform-DNA".

    Returns
    -------
    SequenceModel
        Of order 0.

    Examples
    --------
    >>> background("uniform-DNA").probabilities()
    {'A': 0.25, 'C': 0.25, 'G': 0.25, 'T': 0.25}
    """
    by_letters = {"".join(filter(str.isalnum, known.lower())): text for known, text in _BACKGROUNDS.items()}
    if (text := by_letters.get("".join(filter(str.isalnum, str(name).lower())))) is None:
        raise RatesymError(f"There is no background {shortened(name)}. There are {listed(_BACKGROUNDS)}.")
    weights = numpy.array([text.split()], float)
    return SequenceModel(DNA if weights.size == len(DNA) else PROTEIN, (weights / weights.sum(),))


def _alphabet(given: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if given is None or (isinstance(given, str) and given.lower() in ("dna", "protein")):
        return {"dna": DNA, "protein": PROTEIN}.get(str(given).lower())
    letters = tuple(map(str, given))
    if len(set(letters)) < max(len(letters), 2) or not all(
        len(x) == 1 and x.isascii() and x.isalnum() for x in letters
    ):
        raise RatesymError('An alphabet is "dna", "protein", or at least two distinct letters or digits.')
    return letters


def _entropy(counts: Counts, totals: Counts) -> float:
    """Minus the log-likelihood of the counts, under the frequencies in `totals`."""
    rows, columns = numpy.nonzero(counts)
    return float(counts[rows, columns] @ numpy.log(totals.sum(axis=1)[rows] / totals[rows, columns]))


def fit_sequence_model(
    source: Sequences,
    order: int | None = None,
    *,
    max_order: int | None = None,
    pseudocount: float = 1.0,
    alphabet: str | Iterable[str] | None = None,
) -> SequenceModel:
    """Fit a Markov model to sequences, by counting their words.

    A letter outside the alphabet breaks the context.

    Parameters
    ----------
    source : path, Alignment, dict or list
        A FASTA file, which is streamed and so may be of any size, or the sequences themselves.
    order : int, optional
        How many letters before it a letter depends on. By default, the order with the lowest BIC.
    max_order : int, optional
        The highest order to compare, if `order` is not given. By default 3.
    pseudocount : float, optional
        Added to the count of every word.
    alphabet : str or iterable of str, optional
        "dna", "protein" or the letters. By default it is guessed from the sequences.

    Returns
    -------
    SequenceModel
        The fitted model.

    Examples
    --------
    >>> fit_sequence_model(["AACAACAAC"], order=1, pseudocount=0).probabilities("A")
    {'A': 0.5, 'C': 0.5, 'G': 0.0, 'T': 0.0}
    """
    if not (isinstance(pseudocount, int | float) and 0 <= pseudocount < math.inf):
        raise RatesymError(f"The pseudocount must be a number that is not negative, not {pseudocount!r}.")
    highest = whole_number(next(x for x in (order, max_order, 3) if x is not None), "The order", 0, 25)
    letters, exact = count_words(source, highest, _alphabet(alphabet))
    size = len(letters)
    totals = list(exact)
    for k in reversed(range(highest)):  # Forgetting a word's first letter gives a word one shorter.
        totals[k] = exact[k] + totals[k + 1].reshape(size, -1, size).sum(axis=0)
    penalty = (size - 1) * math.log(totals[0].sum())
    bic = {}
    opening = 0.0  # Minus the log-likelihood of the letters that have too short a context.
    for k, table in enumerate(totals):
        bic[k] = 2 * (opening + _entropy(table, table)) + penalty * size**k
        opening += _entropy(exact[k], table)
    tables: list[Vector] = []
    for table in totals[: (min(bic, key=bic.__getitem__) if order is None else highest) + 1]:
        weights: Vector = table.astype(numpy.float64) + pseudocount
        if len(unseen := numpy.flatnonzero(~weights.any(axis=1))):  # Such a context forgets its first letter.
            weights[unseen] = tables[-1][unseen % len(tables[-1])]
        weights /= weights.sum(axis=1, keepdims=True)
        tables.append(weights)
    return SequenceModel(letters, tuple(tables), bic)
