"""The options --outgroup and --midpoint."""

import argparse
from collections.abc import Collection
from dataclasses import replace

from ratesym.core.errors import RatesymError, notify
from ratesym.data.tree import Tree
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.phylo.rooting import outgroup_names, root_tree


def outgroup(arguments: argparse.Namespace, tips: Collection[str]) -> list[str] | None:
    """The names in --outgroup, each one of the tips."""
    if (text := arguments.outgroup) is None:
        return None
    return outgroup_names([text] if text in tips else [name.strip() for name in text.split(",")], tips)


def rooted_input(tree: Tree[float], arguments: argparse.Namespace) -> Tree[float]:
    """Before the fit, since the root matters to a model that is not reversible."""
    names = outgroup(arguments, tree.tip_names)
    awaits_lengths = arguments.fit_lengths and None in tree.lengths[1:]
    return root_tree(tree, names) if names or (arguments.midpoint and not awaits_lengths) else tree


def rooted_result(fit: TreeFit, arguments: argparse.Namespace) -> TreeFit:
    """A tree that cannot be rooted as asked is kept, since it may have taken long to find."""
    if arguments.outgroup is None and not arguments.midpoint:
        return fit
    if fit.parameterisation.is_rooted:
        notify(f"{fit.name} is not reversible, so the root is part of the fit, and stays where that has it.")
        return fit
    try:
        return replace(fit, tree=root_tree(fit.tree, outgroup(arguments, fit.tree.tip_names)))
    except RatesymError as error:
        notify(f"{error} The tree is left unrooted.")
        return fit
