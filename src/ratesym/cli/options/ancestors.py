"""The options that write a fit's ancestors, for likelihood, tree and trait."""

import argparse

# By the key in the parsed arguments.
FILES = {
    "ancestors": "--ancestors",
    "changes": "--changes",
    "site_rates": "--site-rates",
    "annotated_tree": "--annotated-tree",
}


def ancestor_options(command: argparse.ArgumentParser, has_sites: bool = True) -> None:
    group = command.add_argument_group(
        "ancestors",
        "A table has tabs between its columns, unless its name ends in .csv or .json; - prints it.",
    )
    group.add_argument(
        "--ancestors",
        metavar="FILE",
        help="the probability of each state at each inner node"
        + ("; a .fasta file takes the likeliest sequences" if has_sites else ""),
    )
    group.add_argument("--changes", metavar="FILE", help="the expected number of each change on each branch")
    if has_sites:
        group.add_argument("--site-rates", metavar="FILE", help="each site's posterior rate")
    group.add_argument(
        "--annotated-tree",
        metavar="FILE",
        help="the tree with its nodes' names, states and changes: NEXUS for FigTree, or Newick if .nwk",
    )
    group.add_argument(
        "--hidden-states", action="store_true", help="keep apart states that look alike, as A_on and A_off do"
    )
