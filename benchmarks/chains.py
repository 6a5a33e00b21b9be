"""Chains and simulation, against QuantEcon, phangorn's simSeq, and reading a file with Biopython."""

from timing import header, report, side_by_side  # isort: skip

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import quantecon
from Bio.SeqIO.FastaIO import SimpleFastaParser

import ratesym as rs

rng = np.random.default_rng(4)


def random_chain(size):
    weights = rng.random((size, size))
    return weights / weights.sum(axis=1, keepdims=True)


def random_tree(tips):
    nodes = [f"t{k}" for k in range(tips)]
    while len(nodes) > 1:
        pair = (nodes.pop(rng.integers(len(nodes))) for _ in range(2))
        nodes.append("(" + ",".join(f"{node}:{rng.exponential(0.1):.5f}" for node in pair) + ")")
    return nodes[0] + ";"


def read_records(path):
    with open(path) as file:
        return sum(len(sequence) for _, sequence in SimpleFastaParser(file))


header()
small, large = random_chain(20), random_chain(1000)
ours, theirs = side_by_side(
    lambda: rs.chain(small).sample(10**7, seed=1),
    lambda: quantecon.MarkovChain(small).simulate(10**7, random_state=1),
    rounds=4,
)
report("10 million steps of a 20-state chain", ours, "QuantEcon", theirs)

np.testing.assert_allclose(rs.chain(large).stationary()[0], quantecon.gth_solve(large), rtol=1e-12)
ours, theirs = side_by_side(lambda: rs.chain(large).stationary(), lambda: quantecon.gth_solve(large))
report("Stationary distribution of 1,000 states", ours, "QuantEcon's GTH", theirs)

tree = random_tree(100)
script = (
    f"suppressMessages(library(phangorn)); tree <- read.tree(text='{tree}');"
    "cat(min(replicate(3, system.time(simSeq(tree, 100000, Q=1:6, bf=1:4/10))[['elapsed']])))"
)
values = dict(zip("abcdef", range(1, 7), strict=True)) | {"pi": [0.1, 0.2, 0.3, 0.4]}
(ours,) = side_by_side(lambda: rs.simulate_alignment("GTR", tree, 100_000, seed=1, **values), rounds=3)
report(
    "GTR, 100 taxa by 100,000 sites",
    ours,
    "phangorn",
    float(subprocess.check_output(["Rscript", "-e", script])),
)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "large.fasta"
    with path.open("w") as file:
        for number in range(10_000):
            sequence = rs.background("uniform-DNA").sample(9840, rng)
            file.write(f">s{number}\n" + "".join(sequence[k : k + 60] + "\n" for k in range(0, 9840, 60)))
    ours, parsing, lines = side_by_side(
        lambda: rs.fit_sequence_model(path, 5),
        lambda: read_records(path),
        lambda: path.read_text().count(">"),
        rounds=4,
    )
    report("Fit M5 to 100 MB of FASTA", ours, "reading its records with Biopython", parsing)
    report("Fit M5 to 100 MB of FASTA", ours, "reading it as one string", lines)
