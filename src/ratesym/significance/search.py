"""Searching a database with exact Smith–Waterman, a part at a time."""

import itertools
import logging
import math
import numbers
from collections.abc import Iterator

from ratesym.alignment.database import Part, in_parts
from ratesym.alignment.defaults import scheme_for
from ratesym.alignment.matrix_choice import report_dna_queries
from ratesym.alignment.repeats import Masker
from ratesym.alignment.scheme import Scheme
from ratesym.alignment.strands import on_strand, strands_of
from ratesym.alignment.traceback import fill_kernel
from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.core.parallel import thread_count
from ratesym.core.random import Seed
from ratesym.data.inputs import SequencesLike
from ratesym.io.fasta import named_sequences
from ratesym.scoring.reading import ScoresLike
from ratesym.significance.hit import Hit
from ratesym.significance.karlin_altschul import statistics_of
from ratesym.significance.scan import Candidate, Query, Scan

# This much of the database says whether it is DNA.
_SAMPLE_RESIDUES = 10**5


def _sample(records: Iterator[tuple[str, str]]) -> list[tuple[str, str]]:
    """Take the first few."""
    taken = []
    size = 0
    while size < _SAMPLE_RESIDUES and (record := next(records, None)):
        taken.append(record)
        size += len(record[1]) + 1
    return taken


def _prepared_queries(scheme: Scheme, records: list[tuple[str, str]], masker: Masker | None) -> list[Query]:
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
        queries.append(Query(number, name, text, strand, codes, masker.masked(codes) if masker else codes))
    if names := [query.name for query in queries if scheme.is_masked(query.masked).mean() > 0.5]:
        notify(
            f"These queries are mostly simple repeats, which are masked: {listed(dict.fromkeys(names))}. "
            "--no-mask, or mask=False, counts repeats too."
        )
    return queries


def search(
    queries: SequencesLike,
    database: SequencesLike,
    scores: ScoresLike | None = None,
    gap_open: float | None = None,
    gap_extend: float | None = None,
    evalue: float = 10.0,
    threads: int = 1,
    seed: Seed = 0,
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
    fill_kernel().compiled()
    if masker:
        masker.kernel.load_if_cached()
    asked = _prepared_queries(scheme, records, masker)
    scan = Scan(statistics_of(scheme, seed), asked, composition)
    longest = max(len(query.text) for query in asked)
    overlap = longest + (math.ceil(longest * scheme.table.max() / scheme.costs[1]) if scheme.has_gaps else 0)
    strand_count = len(strands_of(scheme))
    size = 0
    found: list[Candidate] = []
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
