"""Scoring the queries against one part of a database, and keeping what could be significant."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy

from ratesym.alignment.batches import Batch, Scorer
from ratesym.alignment.database import Part
from ratesym.alignment.result import PairAlignment
from ratesym.alignment.scheme import LetterCodes, int_if_whole
from ratesym.alignment.strands import placed_on_strand
from ratesym.alignment.traceback import unmasked_alignment
from ratesym.core.arrays import Vector
from ratesym.core.parallel import in_threads
from ratesym.significance.hit import Hit
from ratesym.significance.karlin_altschul import KarlinAltschul

_QUERIES_AT_ONCE = 4


class Query(NamedTuple):
    number: int
    name: str
    text: bytes
    strand: str
    codes: LetterCodes
    masked: LetterCodes


class Candidate(NamedTuple):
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
    masked_piece: LetterCodes
    alignment: PairAlignment | None = None


@dataclass
class Scan:
    statistics: KarlinAltschul
    queries: list[Query]
    composition: bool

    def candidates(self, part: Part, most_rate: float, threads: int, is_last: bool) -> Iterator[Candidate]:
        """Threads divide the queries or, where those are few, the targets."""
        every = range(len(self.queries))
        groups = [every[start : start + _QUERIES_AT_ONCE] for start in every[::_QUERIES_AT_ONCE]]
        outer = threads if len(groups) >= 4 * threads else 1

        def of_group(group: range) -> list[Candidate]:
            found = self._of_group(part, group, most_rate, threads // outer)
            # These will all be hits. Aligning holds Python's lock, so it best runs while others scan.
            return [c._replace(alignment=self._aligned(c)) for c in found] if is_last else found

        for found in in_threads(of_group, groups, outer):
            yield from found

    def _of_group(self, part: Part, queries: range, most_rate: float, threads: int) -> list[Candidate]:
        batch = Batch.of([self.queries[k].codes for k in queries])
        count = len(part.owners)
        step = 64 * math.ceil(count / (64 * (8 * threads - 7)))
        scorer = Scorer(self.statistics.scheme)
        subsets = [part.batch.subset(slice(start, start + step)) for start in range(0, count, step)]
        table = numpy.hstack(
            list(in_threads(lambda subset: scorer.scores(batch, subset), subsets[::-1], threads))[::-1]
        )
        return [
            candidate
            for k, steps in zip(queries, table, strict=True)
            for candidate in self._of_query(part, k, steps, most_rate)
        ]

    def _of_query(self, part: Part, k: int, steps: Vector, most_rate: float) -> Iterator[Candidate]:
        """`steps` are the query's scores against every piece, with nothing masked."""
        statistics = self.statistics
        scheme = statistics.scheme
        query = self.queries[k]
        lengths = part.lengths[part.owners].astype(float)
        scores = scheme.from_steps(steps)
        # Masking and composition only raise E, so they are needed only for the few pieces that pass without.
        room = statistics.length_correction.least_area(len(query.text), lengths, scores) / lengths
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
                yield Candidate(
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

    def _rescore(self, part: Part, query: Query, pieces: Any, steps: Vector) -> None:
        """Put the masked scores of these pieces into `steps`."""
        scheme = self.statistics.scheme
        changed = pieces.tolist()
        if not scheme.is_masked(query.masked).any():
            changed = [piece for piece in changed if scheme.is_masked(part.masked(piece)).any()]
        if changed:
            targets = Batch.of([part.masked(piece) for piece in changed])
            steps[changed] = Scorer(scheme.masking).scores(Batch.of_rows(query.masked), targets)[0]

    def _aligned(self, candidate: Candidate) -> PairAlignment:
        query = self.queries[candidate.query]
        texts = [query.text, candidate.piece]
        masked = [query.masked, candidate.masked_piece]
        found = unmasked_alignment(
            self.statistics.scheme, texts, masked, candidate.score, candidate.masked_score
        )
        return placed_on_strand(found, query.strand, len(query.text))

    def hit(self, candidate: Candidate, log_size: float) -> Hit:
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
            int_if_whole(self.statistics.scheme.from_steps(candidate.masked_score)),
        )
