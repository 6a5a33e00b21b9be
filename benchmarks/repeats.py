"""False and true hits among full-length proteins, with and without masking, and by blastp.

Usage: repeats.py FAMILY.afa…

The database is every sequence of every family, and the queries are each family's first sequence. A reversed
query keeps its repeats and has no homologues, so its hits to other families are false.
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import ratesym as rs
from ratesym.io.fasta import named_sequences

LIMITS = (1, 1e-3, 1e-6)


def by_ratesym(queries, database, mask):
    return {(hit.query, hit.target): hit.e_value for hit in rs.search(queries, database, evalue=1, mask=mask)}


def by_blastp(queries, database):
    with tempfile.TemporaryDirectory() as folder:
        for name, records in (("queries", queries), ("database", database)):
            Path(folder, name).write_text("".join(f">{key}\n{text}\n" for key, text in records.items()))
        options = {"cwd": folder, "check": True, "capture_output": True, "text": True}
        subprocess.run(["makeblastdb", "-in", "database", "-dbtype", "prot"], **options)
        command = ["blastp", "-query", "queries", "-db", "database", "-evalue", "1", "-outfmt", "6"]
        table = subprocess.run(command, **options).stdout
    best = {}
    for query, target, *_, e_value, _ in map(str.split, table.splitlines()):
        best[query, target] = min(float(e_value), best.get((query, target), 1))
    return best


def counts(hits, same_family):
    e_values = [e for (query, target), e in hits.items() if (query == target.split("_")[0]) == same_family]
    return ", ".join(str(sum(e <= limit for e in e_values)) for limit in LIMITS)


warnings.simplefilter("ignore", rs.RatesymNotice)
database = {}
queries = {}
for family, path in enumerate(sys.argv[1:]):
    for number, (_, row) in enumerate(named_sequences(path)):
        database[f"f{family}_{number}"] = "".join(filter(str.isalpha, row)).upper()
    queries[f"f{family}"] = database[f"f{family}_0"]
backwards = {name: text[::-1] for name, text in queries.items()}

print(f"{len(queries)} queries, {len(database)} targets. Hits at E ≤ {', '.join(map(str, LIMITS))}.\n")
print("| | False: reversed queries, other families | True: the query's own family |\n|---|---|---|")
for name, run in {
    "ratesym": lambda some: by_ratesym(some, database, mask=True),
    "ratesym `--no-mask`": lambda some: by_ratesym(some, database, mask=False),
    "blastp": lambda some: by_blastp(some, database),
}.items():
    print(f"| {name} | {counts(run(backwards), False)} | {counts(run(queries), True)} |", flush=True)
