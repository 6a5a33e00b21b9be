"""All-pairs TN93 distances, against ape's dist.dna and cogent3. Each tool is timed after reading the file."""

from timing import header, report, side_by_side  # isort: skip

import subprocess
import tempfile
from pathlib import Path

import cogent3
import numpy as np

import ratesym as rs


def related_sequences(count, sites):
    """Each is a changed copy of an earlier one."""
    rng = np.random.default_rng(7)
    frequencies = [0.3, 0.2, 0.15, 0.35]
    rows = [rng.choice(4, sites, p=frequencies)]
    while len(rows) < count:
        parent = rows[rng.integers(len(rows))]
        rows.append(np.where(rng.random(sites) < 0.02, rng.choice(4, sites, p=frequencies), parent))
    letters = np.frombuffer(b"ACGT", np.uint8)
    return rs.Alignment([f"s{k}" for k in range(count)], [letters[row].tobytes().decode() for row in rows])


def compare(count, sites, folder):
    alignment = related_sequences(count, sites)
    fasta = folder / "a.fasta"
    saved = folder / "ape.bin"
    fasta.write_text(alignment.fasta())
    script = (
        f"x <- ape::read.dna('{fasta}', 'fasta'); cat(system.time(d <- ape::dist.dna(x, "
        "'TN93'))[['elapsed']]);"
        f"writeBin(as.vector(d), '{saved}')"
    )
    ape = float(subprocess.check_output(["Rscript", "-e", script]))
    error = abs(
        rs.distances(alignment, "TN93").distances[np.triu_indices(count, 1)] - np.fromfile(saved)
    ).max()
    loaded = cogent3.load_aligned_seqs(fasta, moltype="dna")
    ours, cogent = side_by_side(
        lambda: rs.distances(alignment, "TN93"), lambda: loaded.distance_matrix(calc="tn93"), rounds=3
    )
    work = f"TN93, {count:,} sequences of {sites:,} sites"
    report(f"{work} (largest difference from ape {error:.0e})", ours, "ape", ape)
    report(work, ours, "cogent3", cogent)


header()
with tempfile.TemporaryDirectory() as name:
    compare(2000, 10_000, Path(name))
    compare(300, 3000, Path(name))
