"""Scanning a database with exact Smith–Waterman, a part at a time."""

import itertools
import logging
import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy

from ratesym.alignment.batches import Batch, Scorer
from ratesym.alignment.database import Part, in_parts
from ratesym.alignment.defaults import scheme_for
from ratesym.alignment.molecules import report_dna_queries
from ratesym.alignment.repeats import Masker
from ratesym.alignment.scheme import Codes, Scheme
from ratesym.alignment.strands import on_strand, strands_of
from ratesym.alignment.tracing import PairAlignment, plain, sweep_kernel, unmasked_alignment
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.core.parallel import in_threads, thread_count
from ratesym.io.fasta import named_sequences
from ratesym.significance.statistics import KarlinAltschul, statistics_of

_QUERIES_AT_ONCE = 4
# This much of the database says whether it is DNA.
_SAMPLE_RESIDUES = 10**5


@dataclass(frozen=True)
class Hit:
    """A query's best alignment with a target.

    Attributes
    ----------
    alignment : PairAlignment
        Of the real letters, repeats included. `score` is its score.
    query_span, target_span : tuple of int
        Positions count from 1 and include both ends. On DNA's minus strand, the target's run backwards.
    masked_score : float
        The score to which repeats add nothing. `e_value`, `log_e_value` and `bit_score` come from it.
    """

    query: str
    target: str
    alignment: PairAlignment
    query_span: tuple[int, int]
    target_span: tuple[int, int]
    log_e_value: float
    bit_score: float
    masked_score: float

    @property
    def score(self) -> float:
        return self.alignment.score

    @property
    def e_value(self) -> float:
        return math.exp(self.log_e_value)


class _Query(NamedTuple):
    number: int
    name: str
    text: bytes
    strand: str
    codes: Codes
    masked: Codes


class _Candidate(NamedTuple):
    """`log_rate` is ln E for each residue of the database, whose size is known only at the end.

    The two scores are in the scheme's steps.
    """

    log_rate: float
    bit_score: float
    score: float
    masked_score: float
    query: int
    target: str
    offset: int
    piece: bytes
    masked_piece: Codes
    alignment: PairAlignment | None = None


@dataclass
class _Scan:
    statistics: KarlinAltschul
    queries: list[_Query]
    composition: bool

    def candidates(self, part: Part, most_rate: float, threads: int, is_last: bool) -> Iterator[_Candidate]:
        """Threads share out the queries or, where those are few, the targets."""
        every, size = range(len(self.queries)), _QUERIES_AT_ONCE
        groups = [every[start : start + size] for start in every[::size]]
        outer = threads if len(groups) >= 4 * threads else 1

        def of_group(group: range) -> list[_Candidate]:
            found = self._of_group(part, group, most_rate, threads // outer)
            # These will all be hits. Aligning holds Python's lock, so it best runs while others scan.
            return [c._replace(alignment=self._aligned(c)) for c in found] if is_last else found

        for found in in_threads(of_group, groups, outer):
            yield from found

    def _of_group(self, part: Part, queries: range, most_rate: float, threads: int) -> list[_Candidate]:
        batch = Batch.of([self.queries[k].codes for k in queries])
        count = len(part.owners)
        step = 64 * math.ceil(count / (64 * (8 * threads - 7)))
        scorer = Scorer(self.statistics.scheme)
        shares = [part.batch.part(slice(start, start + step)) for start in range(0, count, step)]
        table = numpy.hstack(
            list(in_threads(lambda share: scorer.scores(batch, share), shares[::-1], threads))[::-1]
        )
        return [
            candidate
            for k, steps in zip(queries, table, strict=True)
            for candidate in self._of_query(part, k, steps, most_rate)
        ]

    def _of_query(self, part: Part, k: int, steps: Vector, most_rate: float) -> Iterator[_Candidate]:
        """`steps` are the query's scores against every piece, with nothing masked."""
        statistics = self.statistics
        scheme = statistics.scheme
        query = self.queries[k]
        lengths = part.lengths[part.owners].astype(float)
        scores = scheme.from_steps(steps)
        # Masking and composition only raise E, so they are needed only for the few pieces that pass without.
        room = statistics.lengths.least_area(len(query.text), lengths, scores) / lengths
        least_rates = numpy.log(room) - statistics.bit_score(scores) * math.log(2)
        pieces = numpy.flatnonzero((least_rates <= most_rate) & (scores > 0))
        masked_steps = steps.copy()
        self._rescore(part, query, pieces, masked_steps)
        pieces = pieces[masked_steps[pieces] > 0]
        pieces = pieces[numpy.argsort(-masked_steps[pieces], kind="stable")]
        pieces = pieces[numpy.unique(part.owners[pieces], return_index=True)[1]]  # Each target's best.
        scores = scheme.from_steps(masked_steps[pieces])
        costs = numpy.zeros(len(pieces))
        if self.composition and len(pieces):
            others = numpy.array([part.composition(piece) for piece in pieces.tolist()])
            costs = statistics.composition_cost(scores, scheme.composition(query.masked), others)
        lengths = lengths[pieces]
        rates = statistics.log_expected(scores, len(query.text), lengths) + costs - numpy.log(lengths)
        bit_scores = statistics.bit_score(scores) - costs / math.log(2)
        for piece, rate, bits in zip(pieces.tolist(), rates.tolist(), bit_scores.tolist(), strict=True):
            if rate <= most_rate:
                start, end = part.batch.spans[piece]
                owner = part.owners[piece]
                yield _Candidate(
                    log_rate=rate,
                    bit_score=bits,
                    score=steps[piece],
                    masked_score=masked_steps[piece],
                    query=k,
                    target=part.names[owner],
                    offset=int(start - part.starts[owner]),
                    piece=part.text[start:end],
                    masked_piece=part.masked(piece).copy(),  # A view would keep the whole part in memory.
                )

    def _rescore(self, part: Part, query: _Query, pieces: Any, steps: Vector) -> None:
        """Put the masked scores of these pieces into `steps`."""
        scheme = self.statistics.scheme
        changed = pieces.tolist()
        if not scheme.is_masked(query.masked).any():
            changed = [piece for piece in changed if scheme.is_masked(part.masked(piece)).any()]
        if changed:
            targets = Batch.of([part.masked(piece) for piece in changed])
            steps[changed] = Scorer(scheme.masking).scores(Batch.of_rows(query.masked), targets)[0]

    def _aligned(self, candidate: _Candidate) -> PairAlignment:
        query = self.queries[candidate.query]
        texts = [query.text, candidate.piece]
        masked = [query.masked, candidate.masked_piece]
        found = unmasked_alignment(
            self.statistics.scheme, texts, masked, candidate.score, candidate.masked_score
        )
        return found.on_strand(query.strand, len(query.text))

    def hit(self, candidate: _Candidate, log_size: float) -> Hit:
        alignment = candidate.alignment or self._aligned(candidate)
        (start, end), (left, right) = alignment.spans
        target_span = candidate.offset + left + 1, candidate.offset + right
        return Hit(
            self.queries[candidate.query].name,
            candidate.target,
            alignment,
            (start + 1, end),
            target_span[::-1] if alignment.strand == "minus" else target_span,
            candidate.log_rate + log_size,
            candidate.bit_score,
            plain(self.statistics.scheme.from_steps(candidate.masked_score)),
        )


def _sample(records: Iterator[tuple[str, str]]) -> list[tuple[str, str]]:
    """Take the first few."""
    taken = []
    size = 0
    while size < _SAMPLE_RESIDUES and (record := next(records, None)):
        taken.append(record)
        size += len(record[1]) + 1
    return taken


def _prepared_queries(scheme: Scheme, records: list[tuple[str, str]], masker: Masker | None) -> list[_Query]:
    """Each query, on each strand."""
    report_dna_queries(scheme.matrix, records)
    texts = [record for part in in_parts(scheme, records, "queries") for record in part]
    if not texts:
        raise RatesymError("There is no query sequence.")
    scheme.report_stand_ins(b"".join(text for _, text in texts))
    queries = []
    for (number, (name, given)), strand in itertools.product(enumerate(texts), strands_of(scheme)):
        text = on_strand(given, strand)
        codes = scheme.encoded(text)
        queries.append(_Query(number, name, text, strand, codes, masker.masked(codes) if masker else codes))
    if names := [query.name for query in queries if scheme.is_masked(query.masked).mean() > 0.5]:
        notify(
            f"These queries are mostly simple repeats, which are masked: {listed(dict.fromkeys(names))}. "
            "--no-mask, or mask=False, counts repeats too."
        )
    return queries


def search(
    queries: Any,
    database: Any,
    scores: Any = None,
    gap_open: float | None = None,
    gap_extend: float | None = None,
    evalue: float = 10.0,
    threads: int = 1,
    seed: Any = 0,
    composition: bool = True,
    gapped: bool = True,
    mask: bool = True,
) -> list[Hit]:
    """Find each query's best local alignment with each target, and return the significant ones.

    Parameters
    ----------
    queries, database : path, dict of sequences, or Biopython's records
        Both protein or both DNA, which is searched on both strands. The database is read once, as a stream.
    scores : str, path or ScoreMatrix, optional
        Its rows belong to the query. By default BLOSUM62, or +2/-3 for DNA.
    gap_open, gap_extend : float, optional
        A gap of k residues costs gap_open + k·gap_extend. By default BLAST's costs for the matrix, or
        else costs scaled by its λ.
    evalue : float
        The largest E-value to report.
    threads : int
        How many to use. They do not change the result.
    seed : int or Generator
        For an estimate of λ and K, if one is needed.
    composition : bool
        Whether E-values are adjusted for the two sequences' compositions.
    gapped : bool
        Whether alignments may have gaps.
    mask : bool
        Whether simple repeats are masked, so that they add nothing to a hit's significance.

    Returns
    -------
    list of Hit
        By query, and then by E-value.

    Examples
    --------
    >>> import ratesym as rs
    >>> targets = {"near": "MSTAGKVIRCKAAILWEPNQ", "far": "DEHYFPNGLDQRMS"}
    >>> [(hit.target, hit.query_span) for hit in rs.search({"q": "AGKVIKCRAAVLWE"}, targets, evalue=1e-3)]
    [('near', (1, 14))]
    """
    if not isinstance(evalue, numbers.Real) or not evalue > 0:
        raise RatesymError(f"The largest E-value must be above 0, not {shortened(repr(evalue))}.")
    threads = thread_count(threads)
    records = list(named_sequences(queries))
    targets = named_sequences(database)
    sample = _sample(targets)
    sides = {"query": "".join(text for _, text in records), "database": "".join(text for _, text in sample)}
    scheme = scheme_for(scores, gap_open, gap_extend, gapped, sides)
    masker = Masker(scheme) if mask else None
    sweep_kernel().compiled()
    if masker:
        masker.kernel.compiled()
    asked = _prepared_queries(scheme, records, masker)
    scan = _Scan(statistics_of(scheme, seed), asked, composition)
    longest = max(len(query.text) for query in asked)
    overlap = longest + (math.ceil(longest * scheme.table.max() / scheme.costs[1]) if scheme.has_gaps else 0)
    strand_count = len(strands_of(scheme))
    size = 0
    found: list[_Candidate] = []
    parts = in_parts(scheme, itertools.chain(sample, targets), "database")
    for some, later in itertools.pairwise(itertools.chain(parts, [[]])):
        if size:
            logging.getLogger("ratesym").info("%s residues searched.", f"{size // strand_count:,}")
        part = Part(scheme, some, overlap, masker)
        scheme.report_stand_ins(part.text)
        size += len(part.text) * strand_count
        most_rate = math.log(evalue) - math.log(size)
        found = [candidate for candidate in found if candidate.log_rate <= most_rate]
        found += scan.candidates(part, most_rate, threads, is_last=not later)
    if not size:
        raise RatesymError("The database has no sequence.")
    found.sort(key=lambda candidate: (asked[candidate.query].number, candidate.log_rate))
    return [scan.hit(candidate, math.log(size)) for candidate in found]
