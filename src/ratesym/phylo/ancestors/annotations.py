"""Ancestors as comments in Newick, in the notation of BEAST and FigTree."""

import re
from collections.abc import Iterable

from ratesym.phylo.ancestors.names import inner_nodes
from ratesym.phylo.rooting import is_support
lazy from ratesym.phylo.ancestors.results import Ancestors

# Each kind of change is a line in FigTree's menus. This admits all those of eight states.
_MOST_KINDS_OF_CHANGE = 56
# No reader has an escape for what would end a value or its comment.
_STAND_INS = str.maketrans({"[": "(", "]": ")", '"': "″", "\n": " ", "\r": " "})


def annotated_newick(ancestors: Ancestors) -> str:
    tree = ancestors.tree
    notes: list[list[str]] = [[] for _ in tree.parents]
    keys = _keys(ancestors.states)
    for node, name in zip(inner_nodes(tree), ancestors.nodes, strict=True):
        probabilities = ancestors[name]
        likeliest = _text(ancestors.likeliest[name])
        confidence = f"probability={probabilities.max(axis=-1).mean():.6g}"
        if ancestors.trait is None:
            notes[node] += [f"sequence={likeliest}", confidence]
        else:
            each = (f"p_{key}={value:.6g}" for key, value in zip(keys, probabilities.tolist(), strict=True))
            notes[node] += [f"state={likeliest}", confidence, *each]
        if (label := ancestors.labels[node]) not in ("", name):
            is_number = re.fullmatch(r"\d+(\.\d+)?", label)
            key = "support" if is_support(label) else "given_label"
            notes[node].append(f"{key}={label if is_number else _text(label)}")
    if ancestors.trait is not None:
        for tip, states in zip(tree.tips, ancestors.tip_states.values(), strict=True):
            is_missing = len(states) == len(ancestors.states)
            notes[tip].append(f"state={_text('?' if is_missing else '&'.join(states))}")
    pairs = ancestors.possible_changes if len(ancestors.possible_changes) <= _MOST_KINDS_OF_CHANGE else []
    kinds = _keys(f"{keys[i]}_to_{keys[j]}" for i, j in pairs)
    for node, changes in enumerate(ancestors.changes, 1):
        notes[node].append(f"changes={changes.sum():.6g}")
        notes[node] += [f"{kind}={changes[pair]:.6g}" for kind, pair in zip(kinds, pairs, strict=True)]
    return tree.newick([f"&{','.join(parts)}" for parts in notes])


def _text(value: str) -> str:
    return f'"{value.translate(_STAND_INS)}"'


def _keys(names: Iterable[str]) -> list[str]:
    """Distinct words that can stand before an equals sign."""
    keys: dict[str, None] = {}
    for name in names:
        key = re.sub(r"[^\w.+|-]", "_", name)
        while key in keys:
            key += "_"
        keys[key] = None
    return list(keys)
