"""Scanning a database with exact Smith–Waterman, a part at a time."""

import itertools
import logging
import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy

from ratesym.core.alphabets import DNA
from ratesym.core.errors import RatesymError, shortened
from ratesym.core.parallel import in_threads, thread_count
from ratesym.io.fasta import named_sequences
from ratesym.significance.batches import Batch, Scorer
from ratesym.significance.database import Part, encoded_records, in_parts
from ratesym.significance.pairwise import PairAlignment, best_alignment, sweep_kernel
from ratesym.significance.scheme import scheme_for
from ratesym.significance.statistics import KarlinAltschul, statistics_of

_QUERIES_AT_ONCE = 4
_COMPLEMENT = bytes.maketrans(b"ACGTURYKMBDHV", b"TGCAAYRMKVHDB")


@dataclass(frozen=True)
class Hit:
    """Positions count from 1 and include both ends. On DNA's other strand, the target's run backwards."""

    query: str
    target: str
    alignment: PairAlignment
    query_span: tuple[int, int]
    target_span: tuple[int, int]
    log_e_value: float
    bit_score: float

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
    is_reversed: bool


class _Candidate(NamedTuple):
    """`log_rate` is ln E for each residue of the database, whose size is known only at the end."""

    log_rate: float
    bit_score: float
    score: float
    query: int
    target: str
    offset: int
    piece: bytes
    alignment: PairAlignment | None = None


@dataclass
class _Scan:
    statistics: KarlinAltschul
    queries: list[_Query]
    composition: bool

    @cached_property
    def codes(self) -> list[Any]:
        return [encoded_records(self.statistics.scheme, [(q.name, q.text)], q.text) for q in self.queries]

    def candidates(self, part: Part, most_rate: float, threads: int, is_last: bool) -> Iterator[_Candidate]:
        """Threads share out the queries or, where those are few, the targets."""
        every, size = range(len(self.codes)), _QUERIES_AT_ONCE
        groups = [every[start : start + size] for start in every[::size]]
        outer = threads if len(groups) >= 4 * threads else 1

        def of_group(group: range) -> list[_Candidate]:
            found = self._of_group(part, group, most_rate, threads // outer)
            # These will all be hits. Aligning holds Python's lock, so it best runs while others scan.
            return [c._replace(alignment=self._aligned(c)) for c in found] if is_last else found

        for found in in_threads(of_group, groups, outer):
            yield from found

    def _of_group(self, part: Part, queries: range, most_rate: float, threads: int) -> list[_Candidate]:
        scheme, codes, found = self.statistics.scheme, [self.codes[k] for k in queries], []
        ends = numpy.cumsum([len(row) for row in codes])
        batch = Batch(
            numpy.concatenate(codes), numpy.stack([ends - [len(row) for row in codes], ends], axis=1)
        )
        lengths = part.lengths[part.owners].astype(float)
        step, scorer = 64 * math.ceil(len(lengths) / (64 * (8 * threads - 7))), Scorer(scheme)
        shares = [part.batch.part(slice(start, start + step)) for start in range(0, len(lengths), step)]
        table = numpy.hstack(
            list(in_threads(lambda share: scorer.scores(batch, share), shares[::-1], threads))[::-1]
        )
        for k, query, scores in zip(queries, codes, scheme.from_steps(table), strict=True):
            room = self.statistics.lengths.least_area(len(query), lengths, scores) / lengths
            pieces = numpy.flatnonzero(
                (numpy.log(room) - self.statistics.bit_score(scores) * math.log(2) <= most_rate)
                & (scores > 0)
            )
            pieces = pieces[numpy.argsort(-scores[pieces], kind="stable")]
            pieces = pieces[numpy.unique(part.owners[pieces], return_index=True)[1]]  # Each target's best.
            costs = numpy.zeros(len(pieces))
            if self.composition and len(pieces):
                others = numpy.array([part.composition(piece) for piece in pieces.tolist()])
                costs = self.statistics.composition_cost(scores[pieces], scheme.composition(query), others)
            rates = (
                self.statistics.log_expected(scores[pieces], len(query), lengths[pieces])
                + costs
                - numpy.log(lengths[pieces])
            )
            bit_scores = self.statistics.bit_score(scores[pieces]) - costs / math.log(2)
            for piece, rate, bits in zip(pieces, rates.tolist(), bit_scores.tolist(), strict=True):
                if rate <= most_rate:
                    (start, end), owner = part.batch.spans[piece], part.owners[piece]
                    offset = int(start - part.starts[owner])
                    found.append(
                        _Candidate(
                            rate, bits, scores[piece], k, part.names[owner], offset, part.text[start:end]
                        )
                    )
        return found

    def _aligned(self, candidate: _Candidate) -> PairAlignment:
        scheme, texts = self.statistics.scheme, [self.queries[candidate.query].text, candidate.piece]
        codes = [self.codes[candidate.query], scheme.encoded(candidate.piece)]
        return best_alignment(scheme, "local", texts, codes, scheme.in_steps(candidate.score))

    def hit(self, candidate: _Candidate, log_size: float) -> Hit:
        query, alignment = self.queries[candidate.query], candidate.alignment or self._aligned(candidate)
        (start, end), (left, right) = alignment.spans
        spans = (start + 1, end), (candidate.offset + left + 1, candidate.offset + right)
        if query.is_reversed:
            spans = (len(query.text) - end + 1, len(query.text) - start), spans[1][::-1]
        return Hit(
            query.name,
            candidate.target,
            alignment,
            *spans,
            candidate.log_rate + log_size,
            candidate.bit_score,
        )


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
) -> list[Hit]:
    """Each query's best local alignment with each target, where E ≤ `evalue`; by query, and then by E.

    Both inputs are FASTA files, dicts of sequences or Biopython's records; the database is read once, as
    a stream. DNA is searched on both strands. `seed` serves an estimate of λ and K, if one is needed.
    """
    if not isinstance(evalue, numbers.Real) or not evalue > 0:
        raise RatesymError(f"The largest E-value must be above 0, not {shortened(repr(evalue))}.")
    records, threads = list(named_sequences(queries)), thread_count(threads)
    scheme = scheme_for(scores, gap_open, gap_extend, gapped, "".join(s for _, s in records[:1000]))
    strands = (False, True) if scheme.matrix.alphabet == DNA else (False,)
    texts = [record for part in in_parts(scheme, records) for record in part]
    if not texts:
        raise RatesymError("There is no query sequence.")
    asked = [
        _Query(number, name, text.translate(_COMPLEMENT)[::-1] if is_reversed else text, is_reversed)
        for number, (name, text) in enumerate(texts)
        for is_reversed in strands
    ]
    scan, longest = (
        _Scan(statistics_of(scheme, seed), asked, composition),
        max(len(text) for _, text in texts),
    )
    overlap = longest + (math.ceil(longest * scheme.table.max() / scheme.costs[1]) if scheme.has_gaps else 0)
    size, found = 0, list[_Candidate]()
    sweep_kernel().compiled()
    for some, later in itertools.pairwise(itertools.chain(in_parts(scheme, named_sequences(database)), [[]])):
        if size:
            logging.getLogger("ratesym").info("%s residues searched.", f"{size // len(strands):,}")
        part = Part(scheme, some, overlap)
        size += len(part.text) * len(strands)
        most_rate = math.log(evalue) - math.log(size)
        found = [candidate for candidate in found if candidate.log_rate <= most_rate]
        found += scan.candidates(part, most_rate, threads, is_last=not later)
    if not size:
        raise RatesymError("The database has no sequence.")
    found.sort(key=lambda candidate: (asked[candidate.query].number, candidate.log_rate))
    return [scan.hit(candidate, math.log(size)) for candidate in found]
