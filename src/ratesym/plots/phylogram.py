"""Drawings of a tree, as text and as a figure."""

from collections import defaultdict
from typing import Any

import numpy
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.data.inputs import TreeLike
from ratesym.data.tree import Tree
from ratesym.io.newick import as_tree
from ratesym.plots.figures import literal, new_figure

MAX_DRAWN = 2000
_LEFT, _RIGHT, _UP, _DOWN = 1, 2, 4, 8
# By the sum of the directions in which a cell connects.
_LINES = " ╴╶─╵┘└┴╷┐┌┬│┤├┼"


def _places(tree: Tree[float]) -> tuple[list[float], list[float], dict[int, list[int]]]:
    """Each node's distance from the root, its height with tips 2 apart, and its children."""
    depths = [0.0]
    heights = [0.0] * len(tree.parents)
    children = defaultdict(list)
    for node, (parent, length) in enumerate(zip(tree.parents[1:], tree.lengths[1:], strict=True), start=1):
        depths.append(depths[parent] + (1.0 if length is None else max(length, 0.0)))
        children[parent].append(node)
    for row, tip in enumerate(tree.tips):
        heights[tip] = 2.0 * row
    for node in sorted(children, reverse=True):
        heights[node] = (heights[children[node][0]] + heights[children[node][-1]]) / 2
    return depths, heights, children


def _rows(heights: list[float], children: dict[int, list[int]]) -> list[int]:
    """An inner node takes a row between two of its subtrees, where its label is beside no tip."""
    rows = [round(height) for height in heights]
    last_rows = rows.copy()
    for node in sorted(children, reverse=True):
        below = children[node]
        last_rows[node] = last_rows[below[-1]]
        gaps = [last_rows[child] + 1 for child in below[:-1]]
        rows[node] = gaps[len(gaps) // 2] if gaps else rows[below[0]]
    return rows


def draw_tree(tree: TreeLike, width: int = 60) -> str:
    """Draw a tree as text, with its branches to scale as far as characters allow.

    Parameters
    ----------
    tree : Tree, TreeFit, Parsimony, path or str
        A branch without a length is drawn with length 1.
    width : int
        The number of characters from the root to the farthest tip.

    Returns
    -------
    str
        The drawing, with a scale bar below it.

    Examples
    --------
    >>> print(draw_tree("(a:0.2,b:0.4);", width=8))
    ┌──── a
    │
    └──────── b
    <BLANKLINE>
    ├─┤ 0.1
    """
    width = whole_number(width, "The width", 1, 10_000)
    tree = as_tree(tree)
    depths, heights, children = _places(tree)
    unit = (max(depths) or 1.0) / width
    rows = _rows(heights, children)
    columns = [0]
    for node, parent in enumerate(tree.parents[1:], start=1):
        columns.append(max(round(depths[node] / unit), min(columns[parent] + 1, 2 * width)))
    cells: list[dict[int, int]] = [defaultdict(int) for _ in range(max(rows) + 1)]
    for parent, below in children.items():
        for row in range(rows[below[0]], rows[below[-1]]):
            cells[row][columns[parent]] |= _DOWN
            cells[row + 1][columns[parent]] |= _UP
        for node in below:
            for column in range(columns[parent], columns[node]):
                cells[rows[node]][column] |= _RIGHT
                cells[rows[node]][column + 1] |= _LEFT
    lines = ["".join(_LINES[row.get(k, 0)] for k in range(max(row, default=0) + 1)) for row in cells]
    for node in reversed(range(len(rows))):
        if label := "".join(filter(str.isprintable, tree.labels[node])):
            line = lines[rows[node]]
            start = columns[node] + 1
            if node not in children:
                lines[rows[node]] = f"{line[:-1]}─ {label}"
            elif not line[start : start + len(label)].strip():
                lines[rows[node]] = line[:start] + label + line[start + len(label) :]
            else:  # A node with one child has no row to itself.
                lines[rows[node]] += f"  [{label} is a node above]"
    bar = float(f"{unit * width / 4:.1g}")
    return "\n".join([*lines, "", f"├{'─' * (round(bar / unit) - 1)}┤ {bar:g}"])


def plot_tree(tree: TreeLike) -> Figure:
    """Draw a tree, with its branches to scale.

    Parameters
    ----------
    tree : Tree, TreeFit, Parsimony, path or str
        A fit's axis names its unit of time.

    Returns
    -------
    matplotlib.figure.Figure
        Its `savefig` method writes it to a file.

    Examples
    --------
    >>> plot_tree("(a:0.1,b:0.2,c:0.1);").axes[0].get_xlabel()
    'branch length'
    """
    axis_label = f"branch length (unit: {tree.time_unit})" if hasattr(tree, "time_unit") else "branch length"
    tree = as_tree(tree)
    figure, axes, places = bare_tree(tree, axis_label, "#1f4e79")
    tips = set(tree.tips)
    for node, (label, (depth, height)) in enumerate(zip(tree.labels, places, strict=True)):
        style: dict[str, Any] = {"xytext": (4, 0), "va": "center", "fontsize": 9}
        if node not in tips:
            style = {"xytext": (-2, 2), "ha": "right", "fontsize": 7, "color": "#c0392b"}
        axes.annotate(literal(label), (depth, height), textcoords="offset points", **style)
    return figure


def bare_tree(tree: Tree[float], axis_label: str, colour: str) -> tuple[Figure, Axes, Vector]:
    """The branches without labels, and the x and y of each node."""
    if len(tree.tips) > MAX_DRAWN:
        raise RatesymError(f"A figure shows at most {MAX_DRAWN:,} tips, and the tree has {len(tree.tips):,}.")
    depths, heights, children = _places(tree)
    figure = new_figure(7.0, 1.0 + len(tree.tips) * (0.3 if len(tree.tips) < 20 else 0.16))
    axes = figure.subplots()
    axes.hlines(heights[1:], [depths[parent] for parent in tree.parents[1:]], depths[1:], colour)
    spans = [(depths[node], heights[below[0]], heights[below[-1]]) for node, below in children.items()]
    across, tops, bottoms = zip(*spans, strict=True)
    axes.vlines(across, tops, bottoms, colour)
    axes.set(xlabel=axis_label, yticks=[], ylim=(max(heights) + 1.5, -1.5))
    axes.spines[["left", "right", "top"]].set_visible(False)
    return figure, axes, numpy.column_stack([depths, heights])
