"""The commands and their options."""

import argparse
from typing import Any

MODEL_HELP = "a name from `ratesym models`, or a file with a rate matrix; +F, +G and +I may follow"
# What `derive --what` offers, and the method of a model that gives it.
QUANTITIES = {
    "transition": "transition",
    "stationary": "stationary",
    "rates": "rates",
    "scale": "scale",
    "eigenvalues": "eigenvalues",
    "holding-times": "holding_times",
    "jump-chain": "jump_chain",
    "ts-tv": "ts_tv_ratio",
    "distance": "distance",
    "variance": "distance_variance",
    "identity": "expected_identity",
    "time-to-identity": "time_to_identity",
    "counts": "expected_counts",
    "dwell-times": "dwell_times",
    "pattern": "pattern_probability",
}
STYLES = ["text", "latex", "markdown"]
LANGUAGES = ["python", "c", "r", "julia"]


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        prog="ratesym",
        description="Derive, prove and evaluate models of sequence evolution.",
        epilog="Try: ratesym derive HKY85",
    )
    main.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = main.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, function: str, summary: str, example: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"Example: ratesym {name} {example}",
        )
        sub.set_defaults(module=module, function=function)
        output = sub.add_argument_group("output")
        output.add_argument("-o", "--output", metavar="FILE", help="write to a file, not standard output")
        output.add_argument("--json", action="store_true", help="print strict JSON")
        return sub

    command("models", "models", "catalogue", "list the named models", "--json")

    derive = command("derive", "models", "derive", "derive a closed form", "TN93 --format latex -o tn93.tex")
    _model_options(derive)
    derive.add_argument(
        "--what",
        choices=QUANTITIES,
        default="transition",
        type=str.lower,
        metavar="WHAT",
        help=f"one of {', '.join(QUANTITIES)} (default: transition)",
    )
    derive.add_argument(
        "--of",
        metavar="WHICH",
        help="for counts, the changes (AG,GA); for dwell-times, the states (AG); for pattern, a tree "
        "with states for tips ('(A:t1,A:t2,C:t3)')",
    )
    derive.add_argument(
        "--diff",
        action="append",
        default=[],
        metavar="NAME",
        help="differentiate in t or a parameter; repeat for a second derivative",
    )
    derive.add_argument("--format", choices=STYLES + LANGUAGES, default="text", type=str.lower)
    derive.add_argument(
        "--name", help="the name of an exported function (default: from the model and --what)"
    )
    derive.add_argument("--check", action="store_true", help="also verify the result's certificate")

    prove = command("prove", "models", "prove", "prove or refute that a model is reversible", "UNREST")
    _model_options(prove)
    claim = prove.add_mutually_exclusive_group()
    claim.add_argument(
        "--lumpable", metavar="GROUPS", help="ask instead if it is lumpable over these groups, as in AG/CT"
    )
    claim.add_argument(
        "--special-case-of", metavar="MODEL", help="ask instead if it is a special case of another"
    )
    claim.add_argument(
        "--lie-closed", action="store_true", help="ask instead if it is closed under the Lie bracket"
    )
    prove.add_argument("--format", choices=STYLES, default="text", type=str.lower)

    evaluate = command(
        "eval",
        "models",
        "evaluate",
        "compute P(t) and the stationary distribution",
        "HKY85 -t 0.1 --set kappa=2 --set pi=0.1,0.2,0.3,0.4",
    )
    _model_options(evaluate)
    evaluate.add_argument("-t", "--time", metavar="T", help="the time, or several with commas between")
    evaluate.add_argument(
        "--digits",
        type=int,
        metavar="N",
        help="significant digits to print (default: 12); any number is exact",
    )
    evaluate.add_argument("--plot", metavar="FILE", help="draw P(t) against t, as .png, .svg or .pdf")

    distance = command(
        "distance",
        "distance",
        "distance",
        "estimate distances between aligned sequences",
        "examples/primates.phy -m TN93",
    )
    distance.add_argument(
        "alignment",
        metavar="ALIGNMENT",
        help="FASTA, PHYLIP, NEXUS, Clustal or Stockholm; - for standard input",
    )
    _model_options(distance, "-m", "--model", required=True)
    distance.add_argument(
        "--format", choices=["table", "csv", "phylip", "json"], default="table", type=str.lower
    )

    chain = command(
        "chain",
        "chain",
        "chain",
        "analyse a discrete-time Markov chain",
        "examples/five_states.csv --steps 2",
    )
    chain.add_argument("file", metavar="FILE", help="a table of transition probabilities")
    _set_option(chain)
    chain.add_argument("--steps", type=int, metavar="N", help="give the chances after N steps")
    chain.add_argument("--paths", nargs=2, metavar=("FROM", "TO"), help="list the paths of that many steps")
    chain.add_argument("--path", metavar="STATES", help="give the probability of a path, as in a,b,b")
    chain.add_argument("--hit", metavar="STATES", help="give the mean number of steps to reach any of these")
    chain.add_argument("--closed-form", action="store_true", help="derive Pⁿ for a symbolic n")
    chain.add_argument("--rates", action="store_true", help="find the rate matrix whose P(1) this is")
    chain.add_argument("--proof", action="store_true", help="show why it is reversible or not")
    chain.add_argument("--exact", action="store_true", help="work in fractions, not floats")
    chain.add_argument("--plot", metavar="FILE", help="draw the state diagram, as .png, .svg or .pdf")

    simulate = command(
        "simulate",
        "simulate",
        "simulate",
        "simulate an alignment, a history, a path or sequences",
        "K80 --set kappa=2 --tree examples/primates.nwk --sites 100",
    )
    _model_options(simulate, nargs="?")
    kind = simulate.add_mutually_exclusive_group(required=True)
    kind.add_argument(
        "--tree", metavar="FILE", help="an alignment along this Newick tree; +G4 means four categories"
    )
    kind.add_argument("-t", "--time", metavar="T", help="one site's history until time T")
    kind.add_argument(
        "--steps", type=int, metavar="N", help="a path of a chain, whose file is given as MODEL"
    )
    kind.add_argument("--like", metavar="FASTA", help="sequences from a Markov model fitted to these")
    kind.add_argument(
        "--background",
        metavar="NAME",
        help="sequences from Swiss-Prot39, Robinson, uniform-protein or uniform-DNA",
    )
    simulate.add_argument("--sites", type=int, metavar="N", help="the length of each sequence")
    simulate.add_argument(
        "--count", type=int, default=1, metavar="N", help="how many sequences, for --like and --background"
    )
    simulate.add_argument(
        "--order", type=int, metavar="M", help="for --like (default: the best of 0 to 3 by BIC)"
    )
    simulate.add_argument(
        "--pseudocount", type=float, default=1.0, metavar="X", help="for --like (default: 1)"
    )
    simulate.add_argument("--start", metavar="STATE", help="the first state (default: drawn at stationarity)")
    simulate.add_argument("--seed", type=int, help="makes the result repeatable")

    scores = command(
        "scores", "scores", "scores", "make a score matrix from a model", "LG -t 2.5 --units bits/3"
    )
    _model_options(scores)
    when = scores.add_mutually_exclusive_group(required=True)
    when.add_argument("-t", "--time", metavar="T", help="the time between the sequences")
    when.add_argument("--identity", type=float, metavar="PERCENT", help="or their expected identity")
    when.add_argument("--formula", action="store_true", help="or derive the scores for any time")
    _score_options(scores, "bits/2")

    pam = command(
        "pam",
        "scores",
        "pam",
        "make a PAM matrix from alignments, or from Dayhoff's counts",
        "--distance 120 --units bits/2",
    )
    pam.add_argument("alignments", nargs="*", metavar="ALIGNMENT", help="protein alignments")
    pam.add_argument("--distance", type=float, default=250, metavar="N", help="in PAM units (default: 250)")
    pam.add_argument(
        "--max-difference", type=float, default=15, metavar="PERCENT", help="within a family (default: 15)"
    )
    pam.add_argument("--seed", type=int, default=0, help="for the tree search (default: 0)")
    pam.add_argument("--counts", metavar="FILE", help="start from a table of substitutions")
    pam.add_argument(
        "--mutabilities", metavar="LIST", help="for --counts, with commas; amino acids go ARNDC…"
    )
    pam.add_argument("--frequencies", metavar="LIST", help="for --counts, in place of mutabilities")
    pam.add_argument("--pam1", metavar="FILE", help="start from a table of one step's probabilities")
    pam.add_argument(
        "--rates", choices=["dcmut", "dcfreq"], type=str.lower, help="write this rate matrix for PAML instead"
    )
    _score_options(pam, "bits/3")

    blosum = command(
        "blosum",
        "scores",
        "blosum",
        "make a BLOSUM matrix from blocks or alignments",
        "blocks.dat --identity 62",
    )
    blosum.add_argument("blocks", nargs="+", metavar="BLOCKS", help="BLOCKS files or protein alignments")
    blosum.add_argument(
        "--identity", type=float, default=62, metavar="PERCENT", help="cluster at this (default: 62)"
    )
    blosum.add_argument("--no-clustering", action="store_true", help="count every pair of sequences")
    blosum.add_argument(
        "--as-published", action="store_true", help="repeat the original program's arithmetic"
    )
    _score_options(blosum, "bits/2")
    return main


def _score_options(command: argparse.ArgumentParser, units: str) -> None:
    command.add_argument("--units", default=units, help=f"bits/N, 10log10 or nats (default: {units})")
    command.add_argument("--real", action="store_true", help="do not round the scores")
    command.add_argument(
        "--floor",
        type=float,
        metavar="SCORE",
        help="for pairs of probability 0 (default: 1 bit below the lowest)",
    )
    command.add_argument("--plot", metavar="FILE", help="draw a heat map, as .png, .svg or .pdf")


def _set_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="NAME=VALUE",
        help="fix a parameter; repeat for more; pi takes all frequencies, with commas between",
    )


def _model_options(command: argparse.ArgumentParser, *flags: str, **settings: Any) -> None:
    command.add_argument(*(flags or ["model"]), metavar="MODEL", help=MODEL_HELP, **settings)
    _set_option(command)
    command.add_argument("--code", metavar="N", help="a codon model's genetic code, by NCBI's number or name")
    if not flags:
        command.add_argument(
            "--covarion", action="store_true", help="let sites switch on and off, at rates s_on and s_off"
        )
        scaling = command.add_mutually_exclusive_group()
        scaling.add_argument(
            "--unscaled",
            dest="scaled",
            action="store_false",
            default=None,
            help="take a named model as defined",
        )
        scaling.add_argument(
            "--scaled",
            dest="scaled",
            action="store_true",
            default=None,
            help="scale a file's matrix to one substitution per unit time",
        )
        command.add_argument("--rate", metavar="MU", help="use P(t) = exp(MU·t·Q); MU is a name or a number")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"ratesym {version('ratesym')}")
        parser.exit()
