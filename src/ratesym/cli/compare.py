"""The command compare: choosing among the usual models, or testing listed ones on a given tree."""

import argparse
import os
import re
import warnings
from contextlib import suppress

from ratesym.cli.output import Result
from ratesym.core.errors import RatesymError
from ratesym.io.alignments import read_alignment
from ratesym.io.newick import MAX_FILE_BYTES, read_tree
from ratesym.io.text import read_text
from ratesym.phylo.selection.choice import choose_among
from ratesym.phylo.selection.results import ModelChoice
lazy from ratesym.cli.loading import is_own_file
lazy from ratesym.cli.nested_models import tested_on_tree
lazy from ratesym.cli.trees import model_and_options
lazy from ratesym.models.files import read_model
lazy from ratesym.phylo.selection.listed import Listed, label_of

_TREE_FILE = re.compile(r".*\.(nwk|newick|tre|trees?|treefile|contree|bestTree|nex|nexus|nxs)(\.gz)?", re.I)


def _is_tree(text: str) -> bool:
    """As opposed to a model. A pipe can be read only once, so it is taken for a tree unseen."""
    if text == "-" or text.lstrip().startswith("("):
        return True
    if not is_own_file(text):
        return bool(_TREE_FILE.fullmatch(text))
    if not os.path.isfile(text):
        return True
    with suppress(RatesymError), warnings.catch_warnings(action="ignore"):
        read_model(text)
        return False
    # Whichever it was meant to be will explain what is wrong with it.
    with suppress(RatesymError):
        if re.match(r"(?i)(?:[\s\d]|\[[^\]]*\])*(\(|#NEXUS)", read_text(text, MAX_FILE_BYTES)):
            return True
    with suppress(RatesymError), warnings.catch_warnings(action="ignore"):
        return len(read_tree(text).tips) > 1
    return bool(_TREE_FILE.fullmatch(text))


def _listed(text: str, arguments: argparse.Namespace) -> Listed:
    model, values = model_and_options(text, arguments)
    frequencies = values.pop("frequencies")
    asks_for_correction = values.pop("ascertainment") is True
    label = text if is_own_file(text) else label_of(text)
    return Listed(label, model, frequencies, values, asks_for_correction)


def _report(choice: ModelChoice, has_tree: bool) -> str:
    count = len(choice.scores) + len(choice.ruled_out)
    tree = "the given topology" if has_tree else "a tree from a short search"
    return (
        f"{choice}\n\n{choice.best} has the lowest BIC of {count} model{'s' if count > 1 else ''}, "
        f"on {tree} ({len(choice.tree.tips)} sequences, {choice.sites} sites)."
    )


def compare(arguments: argparse.Namespace) -> Result:
    texts = list(arguments.models)
    tree = arguments.tree
    is_tree_first = bool(texts) and _is_tree(texts[0])
    if is_tree_first:
        if tree:
            raise RatesymError(f"{texts[0]} and --tree {tree} are both trees. Give one.")
        tree = texts.pop(0)
    for text in texts:
        if os.path.isfile(text) and _is_tree(text):
            raise RatesymError(f"{text} is a tree. Give one tree, right after the alignment or with --tree.")
    alignment = read_alignment(arguments.alignment)
    topology = read_tree(tree) if tree else None
    if is_tree_first and texts and topology is not None:
        return tested_on_tree(alignment, topology, texts, arguments)
    models = [_listed(text, arguments) for text in texts]
    choice = choose_among(
        alignment, models, topology, arguments.only, arguments.all, arguments.ascertainment, arguments.seed
    )
    if not arguments.json:
        return _report(choice, topology is not None)
    return {
        "best": choice.best,
        "models": [score._asdict() for score in choice.scores],
        "ruled_out": dict(choice.ruled_out),
        "sites": choice.sites,
        "ascertainment": choice.ascertainment,
        "newick": choice.tree.newick(),
    }
