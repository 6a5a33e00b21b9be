"""The options of distance, likelihood, compare and tree."""

import argparse

from ratesym.cli.options.ancestors import ancestor_options
from ratesym.cli.options.shared import (
    Commands,
    command,
    model_options,
    random_options,
    root_option,
    scaling_options,
)


def add(commands: Commands) -> None:
    distance = command(
        commands,
        "distance",
        "distance",
        "distance",
        "estimate distances between aligned sequences",
        "examples/primates.phy -m TN93",
    )
    _alignment_option(distance)
    model_options(distance, "-m", "--model", required=True)
    distance.add_argument(
        "--format",
        choices=["table", "csv", "phylip", "phylip-strict", "json"],
        default="table",
        type=str.lower,
        help="phylip-strict cuts names to the ten characters that PHYLIP's own programs read",
    )

    likelihood = command(
        commands,
        "likelihood",
        "trees",
        "likelihood",
        "compute the likelihood of a tree, and fit any parameters that are not set",
        "examples/primates.phy examples/primates.nwk -m HKY85+G4",
    )
    _alignment_option(likelihood)
    likelihood.add_argument("tree", metavar="TREE", help="a Newick or NEXUS file")
    _fit_options(likelihood)
    likelihood.add_argument("--fit-lengths", action="store_true", help="fit the branch lengths too")
    scaling_options(likelihood)
    root_option(likelihood)

    compare = command(
        commands,
        "compare",
        "compare",
        "compare",
        "rank the usual models and any of your own by BIC, or test the models that you list on a tree",
        "examples/primates.phy",
    )
    _alignment_option(compare)
    compare.add_argument(
        "models",
        nargs="*",
        metavar="MODEL",
        help="names or files to try beside the usual models. If the first is a TREE, the others are fitted "
        "on it just as they are written, with likelihood-ratio tests",
    )
    compare.add_argument("--tree", metavar="TREE", help="rank the models on this topology, with no search")
    compare.add_argument("--only", action="store_true", help="leave out the usual models")
    compare.add_argument("--all", action="store_true", help="fit and list even the models that cannot win")
    compare.add_argument(
        "--seed", type=int, default=0, metavar="N", help="for the tree's search (default: 0)"
    )
    _ascertainment_option(compare)

    tree = command(
        commands,
        "tree",
        "trees",
        "tree",
        "search for the tree with the highest likelihood, under the best model by BIC unless -m names one; "
        "-o takes its Newick",
        "examples/primates.phy -m HKY85+G4 --bootstrap 100",
    )
    _alignment_option(tree)
    _fit_options(tree, needs_model=False)
    tree.add_argument(
        "--start", metavar="TREE", help="parsimony, nj or a Newick or NEXUS file (default: the first two)"
    )
    tree.add_argument(
        "--patience",
        type=int,
        metavar="N",
        help="stop when N perturbations in a row gain nothing; 0 is one quick climb (default: 20 or more)",
    )
    tree.add_argument("--bootstrap", type=int, default=0, metavar="N", help="give support from N replicates")
    random_options(tree)
    tree.add_argument("--format", choices=["report", "newick"], default="report", type=str.lower)
    tree.add_argument("--plot", metavar="FILE", help="draw the tree, as .png, .svg or .pdf")


def _alignment_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "alignment",
        metavar="ALIGNMENT",
        help="FASTA, PHYLIP, NEXUS, Clustal or Stockholm; - for standard input",
    )


def _fit_options(command: argparse.ArgumentParser, needs_model: bool = True) -> None:
    model_options(command, "-m", "--model", required=needs_model)
    command.add_argument("--per-site", action="store_true", help="list each site's log-likelihood")
    command.add_argument("--errors", action="store_true", help="give standard errors even where that is slow")
    _ascertainment_option(command)
    ancestor_options(command)
    rooting = command.add_mutually_exclusive_group()
    rooting.add_argument(
        "--outgroup", metavar="NAMES", help="root the tree on these tips, with , between them"
    )
    rooting.add_argument(
        "--midpoint", action="store_true", help="root the tree in the middle of its longest path"
    )


def _ascertainment_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--no-asc",
        dest="ascertainment",
        action="store_false",
        default=None,
        help="do not add +ASC, Lewis's correction, to a model when the sites seem to be variable ones only",
    )
