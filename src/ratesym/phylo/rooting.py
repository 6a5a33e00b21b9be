"""Rooting a tree by an outgroup, or at its midpoint."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ratesym.core.errors import RatesymError, listed, notify, shortened, suggestion
from ratesym.data.inputs import TreeLike
from ratesym.data.tree import Tree
from ratesym.io.newick import as_tree

# Such as 95, 0.87 or IQ-TREE's 82.1/95.
_SUPPORT = re.compile(r"[\d.eE+-]*\d%?(/[\d.eE+-]*\d%?)*")


class _Branch(NamedTuple):
    length: float | None
    support: str


class _Cut(NamedTuple):
    """The root's place: on the branch between two nodes, with that fraction of it towards the first."""

    near: int
    far: int
    fraction: float


type _Neighbours = dict[int, dict[int, _Branch]]


def root_tree(tree: TreeLike, outgroup: str | Iterable[str] | None = None) -> Tree[float]:
    """Root a tree on the branch that leads to an outgroup, or at its midpoint.

    Parameters
    ----------
    tree : Tree, TreeFit, Parsimony, path or str
        Any root that it has is removed first.
    outgroup : str or iterable of str, optional
        The names of tips that one branch parts from all others. The root goes in the middle of that branch.
        By default it goes in the middle of the longest path between two tips.

    Returns
    -------
    Tree
        With the same path lengths. An inner label that is a number is a support, and stays with its branch.
        Any other stays with its node.

    Examples
    --------
    >>> root_tree("(a:1,b:1,(c:1,d:7)90:2);", "a").newick()
    '((b:1,(c:1,d:7)90:2):0.5,a:0.5);'
    >>> root_tree("(a:1,b:1,(c:1,d:7)90:2);").newick()
    '(((a:1,b:1)90:2,c:1):2,d:5);'
    """
    tree = as_tree(tree)
    if len(tree.tips) < 2:
        raise RatesymError("A tree needs at least two tips to be rooted.")
    neighbours, names = _unrooted(tree)
    if outgroup is None:
        cut = _midpoint(neighbours, tree)
    else:
        cut = _outgroup_branch(neighbours, tree, outgroup_names(outgroup, tree.tip_names))
    length, support = neighbours[cut.near][cut.far]
    rows: list[tuple[int, str, float | None]] = [(-1, "", None)]
    stack = [
        (node, other, 0, _Branch(None if length is None else length * fraction, support))
        for node, other, fraction in [
            (cut.near, cut.far, cut.fraction),
            (cut.far, cut.near, 1 - cut.fraction),
        ]
    ]
    while stack:
        node, parent, place, branch = stack.pop()
        onward = [(other, node, len(rows), out) for other, out in neighbours[node].items() if other != parent]
        stack += reversed(onward)
        is_tip_branch = len(neighbours[parent]) == 1
        rows.append((place, names[node] or ("" if is_tip_branch else branch.support), branch.length))
    return Tree(*zip(*rows, strict=True))


def outgroup_names(outgroup: str | Iterable[str], tips: Collection[str]) -> list[str]:
    """The outgroup as a list, each a tip's name."""
    if not isinstance(outgroup, Iterable):
        raise RatesymError(f"An outgroup is a name or a list of names, not {shortened(repr(outgroup))}.")
    names = [outgroup] if isinstance(outgroup, str) else list(dict.fromkeys(map(str, outgroup)))
    known = set(tips)
    if unknown := [name for name in names if name not in known]:
        raise RatesymError(
            f"The outgroup {listed(unknown)} is not in the tree.{suggestion(unknown[0], known)}"
        )
    if not 0 < len(names) < len(known):
        raise RatesymError("An outgroup needs at least one tip, and must leave at least one.")
    return names


def is_support(label: str) -> bool:
    """Whether an inner node's label is a number, and so belongs to the branch above it."""
    return bool(_SUPPORT.fullmatch(label))


def _unrooted(tree: Tree[float]) -> tuple[_Neighbours, dict[int, str]]:
    """Each node's branches, and its name."""
    tips = set(tree.tips)
    supports = [n not in tips and is_support(label) for n, label in enumerate(tree.labels)]
    names = defaultdict(str, {n: label for n, label in enumerate(tree.labels) if not supports[n]})
    children = Counter(tree.parents)
    top = 0
    while children[top] == 1:
        top += 1
    neighbours: _Neighbours = defaultdict(dict)
    for node in range(top + 1, len(tree.parents)):
        branch = _Branch(tree.lengths[node], tree.labels[node] if supports[node] else "")
        neighbours[node][tree.parents[node]] = neighbours[tree.parents[node]][node] = branch
    if children[top] == 2:
        (first, one), (second, other) = neighbours.pop(top).items()
        length = None if one.length is None or other.length is None else one.length + other.length
        del neighbours[first][top], neighbours[second][top]
        neighbours[first][second] = neighbours[second][first] = _Branch(length, one.support or other.support)
    if lost := [names[node] for node in range(top + 1) if names[node] and node not in neighbours]:
        notify(f"The old root is no node of the new tree, so its name, {listed(lost)}, is left out.")
    return neighbours, names


def _parents(neighbours: _Neighbours, start: int) -> dict[int, int]:
    """Every other node's neighbour on the way to `start`, nearer nodes first."""
    parents = dict.fromkeys(neighbours[start], start)
    queue = list(parents)
    for node in queue:
        onward = [other for other in neighbours[node] if other != parents[node]]
        parents |= dict.fromkeys(onward, node)
        queue += onward
    return parents


def _outgroup_branch(neighbours: _Neighbours, tree: Tree[float], names: list[str]) -> _Cut:
    wanted = set(names)
    outgroup = {tip for tip in tree.tips if tree.labels[tip] in wanted}
    parents = _parents(neighbours, next(tip for tip in tree.tips if tip not in outgroup))
    tips = Counter(tree.tips)
    members = Counter(outgroup)
    for node, parent in reversed(parents.items()):
        if members[node] == len(outgroup):
            break
        tips[parent] += tips[node]
        members[parent] += members[node]
    if tips[node] == len(outgroup):
        return _Cut(node, parent, 0.5)
    sides = [other for other in neighbours[node] if other != parent and members[other]]
    if any(tips[side] != members[side] for side in sides):
        raise RatesymError(f"No branch of the tree parts the outgroup {listed(names)} from the other tips.")
    # The outgroup's parts meet in a multifurcation, which a branch of length 0 resolves.
    joint = len(tree.parents)
    for side in sides:
        del neighbours[side][node]
        neighbours[side][joint] = neighbours[joint][side] = neighbours[node].pop(side)
    length = None if neighbours[node][parent].length is None else 0.0
    neighbours[node][joint] = neighbours[joint][node] = _Branch(length, "")
    return _Cut(joint, node, 0.5)


def _midpoint(neighbours: _Neighbours, tree: Tree[float]) -> _Cut:
    if any(branch.length is None for branches in neighbours.values() for branch in branches.values()):
        raise RatesymError("Some branches have no length, so the tree has no midpoint. Name an outgroup.")
    end = tree.tips[0]
    for _ in range(2):  # The tip farthest from any tip is an end of a longest path.
        start = end
        parents = _parents(neighbours, start)
        distances = {start: 0.0}
        for node, parent in parents.items():
            distances[node] = distances[parent] + max(neighbours[node][parent].length or 0.0, 0.0)
        end = max((tip for tip in tree.tips if tip != start), key=distances.__getitem__)
    half = distances[end] / 2
    node = end
    while distances[parents[node]] > half:
        node = parents[node]
    length = distances[node] - distances[parents[node]]
    return _Cut(parents[node], node, (half - distances[parents[node]]) / length if length else 0.5)
