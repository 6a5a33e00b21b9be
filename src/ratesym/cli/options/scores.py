"""The options of scores, pam and blosum."""

import argparse

from ratesym.cli.options.shared import Commands, command, model_options


def add(commands: Commands) -> None:
    scores = command(
        commands, "scores", "scores", "scores", "make a score matrix from a model", "LG -t 2.5 --units bits/3"
    )
    model_options(scores)
    when = scores.add_mutually_exclusive_group(required=True)
    when.add_argument("-t", "--time", metavar="T", help="the time between the sequences")
    when.add_argument("--identity", type=float, metavar="PERCENT", help="or their expected identity")
    when.add_argument("--formula", action="store_true", help="or derive the scores for any time")
    _score_options(scores, "bits/2")

    pam = command(
        commands,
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
        commands,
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
