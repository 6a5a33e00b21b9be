"""Every feature through Python and the command line, on a small input and on ten times the usual one.

With --peers and a folder of public data, the other scripts' comparisons follow. See docs/performance.md.
"""

from timing import duration, run_measured  # isort: skip

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy

import ratesym as rs

GTR = "a=1, b=4, c=0.7, d=1.1, e=5, f=1, pi=[0.3, 0.2, 0.2, 0.3]"
SET_GTR = "--set a=1 --set b=4 --set c=0.7 --set d=1.1 --set e=5 --set f=1 --set pi=0.3,0.2,0.2,0.3"
SIZES = {
    "small": {
        "taxa": 6,
        "sites": 200,
        "states": 5,
        "length": 100,
        "database": 50,
        "count": 100,
        "model": "K80",
    },
    "large": {
        "taxa": 200,
        "sites": 2000,
        "states": 500,
        "length": 3000,
        "database": 100_000,
        "count": 10**6,
        "model": "GTR",
    },
}
# The feature, its Python, its command, and a peer's command. Files are made by `write_inputs`.
FEATURES = [
    ("Catalogue", "rs.model('LG')", "models", None),
    ("Derive P(t)", "str(rs.model('{model}').transition())", "derive {model}", None),
    ("Certify it", "rs.model('{model}').transition().check()", "derive {model} --check", None),
    ("Export it", "rs.model('{model}').transition().code('c')", "derive {model} --format c", None),
    ("Prove", "rs.model('{model}').reversibility()", "prove {model}", None),
    (
        "Evaluate",
        f"rs.model('GTR').lambdify()(t=[0.5] * {{count}}, {GTR})",
        f"eval GTR -t 0.5 {SET_GTR}",
        None,
    ),
    ("Distances, TN93", "rs.distances('dna.fa', 'TN93')", "distance dna.fa -m TN93", None),
    (
        "Distances, LG+G",
        "rs.distances('protein.fa', 'LG+G', alpha=0.7)",
        "distance protein.fa -m LG+G --set alpha=0.7",
        None,
    ),
    ("Distances, GY94", "rs.distances('codon.fa', 'GY94')", "distance codon.fa -m GY94", None),
    ("Chain", "rs.read_chain('chain.csv').stationary()", "chain chain.csv --steps 10 --json", None),
    (
        "Sample a chain",
        "rs.read_chain('chain.csv', False).sample({count})",
        "simulate chain.csv --steps {count}",
        None,
    ),
    (
        "Sequence model",
        "rs.fit_sequence_model('database.fa').sample({count})",
        "simulate --like database.fa --sites {count}",
        None,
    ),
    (
        "Simulate",
        "rs.simulate_alignment('LG', 'tree.nwk', {sites})",
        "simulate LG --tree tree.nwk --sites {sites}",
        None,
    ),
    ("Scores", "rs.model_scores('LG', identity=0.4)", "scores LG --identity 40", None),
    ("PAM", "rs.pam('close.fa').scores(250)", "pam close.fa", None),
    ("BLOSUM", "rs.blosum('protein.fa', 90)", "blosum protein.fa --identity 90", None),
    ("Parsimony", "rs.parsimony('dna.fa')", None, None),
    ("Align", "rs.align(*rs.read_alignment('pair.fa').sequences)", "align pair.fa --shuffles 0", None),
    (
        "Shuffle test",
        "rs.shuffle_test(*rs.read_alignment('pair.fa').sequences)",
        "align pair.fa",
        "ssearch36 -T 1 -s BP62 -k 10000 one.fa other.fa",
    ),
    ("λ and K", "rs.karlin_altschul('BLOSUM62', 12, 2)", "statistics --open 12 --extend 2", None),
    (
        "Search",
        "rs.search('one.fa', 'database.fa')",
        "search one.fa database.fa",
        "ssearch36 -T 1 -s BP62 -m 8 one.fa database.fa",
    ),
    (
        "Likelihood",
        "rs.likelihood('dna.fa', 'tree.nwk', 'K80+G', kappa=4, alpha=0.7)",
        "likelihood dna.fa tree.nwk -m K80+G --set kappa=4 --set alpha=0.7",
        "iqtree2 -redo -s dna.fa -te tree.nwk -blfix -m K80{{4}}+G4{{0.7}}",
    ),
    (
        "Fit, LG+G4",
        "rs.fit_tree('protein.fa', 'tree.nwk', 'LG+G4')",
        "compare protein.fa tree.nwk LG+G4",
        "iqtree2 -redo -s protein.fa -te tree.nwk -m LG+G4",
    ),
    (
        "Fit, GY94",
        "rs.fit_tree('codon.fa', 'tree.nwk', 'GY94')",
        "compare codon.fa tree.nwk GY94",
        "iqtree2 -redo -s codon.fa -st CODON -te tree.nwk -m GY+F",
    ),
    (
        "Tree, one climb",
        "rs.find_tree('dna.fa', 'GTR+G4', patience=0)",
        "tree dna.fa -m GTR+G4 --patience 0 --format newick",
        "iqtree2 -redo -s dna.fa -m GTR+F+G4 -fast",
    ),
    (
        "Bootstrap, 10 times",
        "rs.find_tree('dna.fa', 'HKY85', patience=0, bootstrap=10)",
        "tree dna.fa -m HKY85 --patience 0 --bootstrap 10 --format newick",
        "iqtree2 -redo -s dna.fa -m HKY+F -fast -b 10",
    ),
]
TIMED = """
import time, warnings, ratesym as rs
warnings.simplefilter('ignore')
for _ in range(2):
    start = time.perf_counter(); {}; seconds = time.perf_counter() - start
print(seconds)
"""


def write_inputs(taxa, sites, states, length, database, **_):
    rng = numpy.random.default_rng(1)
    residues = rs.background()

    def tree(depth):
        parts = [f"t{k}" for k in range(taxa)]
        while len(parts) > 1:
            pair = (parts.pop(rng.integers(len(parts))) for _ in range(2))
            parts.append("(" + ",".join(f"{part}:{rng.uniform(0.1, 1) * depth}" for part in pair) + ")")
        return parts[0] + ";"

    newick = tree(0.1)
    texts = {
        "tree.nwk": newick,
        "dna.fa": rs.simulate_alignment("K80+G", newick, sites, 1, kappa=4, alpha=0.7).fasta(),
        "protein.fa": rs.simulate_alignment("LG+G", newick, sites, 1, alpha=0.7).fasta(),
        "codon.fa": rs.simulate_alignment("GY94+FQ", newick, sites // 4, 1, kappa=3, omega=0.3).fasta(),
        "close.fa": rs.simulate_alignment("LG", tree(0.04), 2000, 1).fasta(),
        "one.fa": f">a\n{residues.sample(length, 1)}\n",
        "other.fa": f">b\n{residues.sample(length, 2)}\n",
        "database.fa": "".join(f">s{k}\n{residues.sample(250, rng)}\n" for k in range(database)),
    }
    for name, text in (texts | {"pair.fa": texts["one.fa"] + texts["other.fa"]}).items():
        Path(name).write_text(text)
    numpy.savetxt("chain.csv", rng.dirichlet([1] * states, states), "%.12f", ",")


def process(*command):
    """The second run, so that compiling is not counted, unless the first was very long."""
    run = run_measured(*command)
    run = run if run.seconds > 60 else run_measured(*command)
    return f"{duration(run.seconds)}, {run.megabytes:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="part of a feature's name")
    parser.add_argument("--peers", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    here = Path(__file__).resolve().parent
    data = arguments.peers and arguments.peers.resolve()
    warnings.simplefilter("ignore", rs.RatesymNotice)
    print("| Start-up | Process |\n|---|---|")
    for words in (["-m", "ratesym", "--help"], ["-c", "import ratesym"], ["-c", "import sympy"]):
        print(f"| `python {shlex.join(words)}` | {process(sys.executable, *words)} |")
    for size, numbers in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            write_inputs(**numbers)
            print(f"\n| {size.capitalize()} input | Python, warm | Command | A peer's |\n|---|---|---|---|")
            for name, code, command, peer in FEATURES:
                if arguments.only.lower() in name.lower():
                    inside = run_measured(sys.executable, "-c", TIMED.format(code.format(**numbers)))
                    ours = command and process(
                        sys.executable, "-m", "ratesym", *command.format(**numbers).split()
                    )
                    theirs = peer and f"{peer.split()[0]}: {process(*peer.format().split())}"
                    print(
                        f"| {name} | {duration(float(inside.output))} | {ours or ''} | {theirs or ''} |",
                        flush=True,
                    )
            os.chdir(here)
    if data:
        alignments = [data / f"phylo/fasta/{name}.fasta" for name in ("DS1", "example", "DS4", "M126")]
        for script, *inputs in [
            ("first_run",), ("derivation",), ("evaluation",), ("large",), ("jacobian",), ("autodiff",),
            ("distances",), ("chains",), ("traits",), ("ancestors",), ("model_choice", *alignments),
            ("scoring", data / "blosum/blocks_5.0.dat", *alignments),
            ("significance", data / "proteins/scop40.fa"),
            ("trees", *alignments),
        ]:  # fmt: skip
            print(flush=True)
            subprocess.run([sys.executable, here / f"{script}.py", *inputs], check=True)


main()
