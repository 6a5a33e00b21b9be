"""A tree with a pie at each inner node, for the probabilities of a trait's states."""

import colorsys

import numpy
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import PathCollection
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Patch
lazy from matplotlib.path import Path
lazy from matplotlib.transforms import IdentityTransform, ScaledTranslation

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.phylo.ancestors.names import inner_nodes
from ratesym.phylo.ancestors.results import Ancestors
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.plots.figures import literal
from ratesym.plots.phylogram import bare_tree

# Okabe and Ito's, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
_UNKNOWN = "white"
_OUTLINE = "#333333"
_LEAST_SLICE = 0.002
_LEGEND_WIDTH = 80  # In characters.


def plot_ancestors(fit: TreeFit | Ancestors) -> Figure:
    """Draw a trait's tree, with a pie of the states' probabilities at each inner node.

    Parameters
    ----------
    fit : TraitFit or Ancestors
        Each tip shows the states that its entry allows, and is blank if it allows all.

    Returns
    -------
    matplotlib.figure.Figure
        Its `savefig` method writes it to a file.

    Examples
    --------
    >>> import ratesym as rs
    >>> fit = rs.fit_trait({"a": "red", "b": "red", "c": "blue"}, "((a:1,b:1):4,c:5);")
    >>> [text.get_text() for text in rs.plot_ancestors(fit).legends[0].texts]
    ['blue', 'red']
    """
    if (trait := getattr(fit, "trait", None)) is None:
        raise RatesymError("Pies show one character, so they need the result of `fit_trait`.")
    ancestors = fit if isinstance(fit, Ancestors) else fit.ancestors()
    tree = ancestors.tree
    states = ancestors.states
    figure, axes, places = bare_tree(tree, "distance from the root", "#555555")
    inner = inner_nodes(tree)
    colours = _colours(len(states))
    diameter = 17.0 if len(tree.tips) < 20 else 10.5
    _add_pies(axes, places[inner], ancestors.probabilities, colours, diameter)
    allowed = numpy.array([[state in own for state in states] for own in ancestors.tip_states.values()])
    is_unknown = allowed.all(axis=1, keepdims=True)
    proportions = numpy.hstack([allowed & ~is_unknown, is_unknown]).astype(float)
    proportions /= proportions.sum(axis=1, keepdims=True)
    # Tips are moved aside, so that they do not cover the pies of nodes just above them.
    _add_pies(
        axes, places[list(tree.tips)], proportions, [*colours, _UNKNOWN], 0.7 * diameter, 0.9 * diameter
    )
    for tip in tree.tips:
        _label(axes, tree.labels[tip], places[tip], 1.25 * diameter + 3, 9)
    for node in inner:
        if ancestors.labels[node]:
            _label(axes, ancestors.labels[node], places[node], 0.5 * diameter + 2, 7)
    entries = list(zip(states, colours, strict=True))
    if is_unknown.any():
        entries.append(("unknown", _UNKNOWN))
    columns = min(max(_LEGEND_WIDTH // (max(len(name) for name, _ in entries) + 8), 1), len(entries))
    figure.legend(
        [Patch(facecolor=colour, edgecolor=_OUTLINE, linewidth=0.5) for _, colour in entries],
        [literal(name) for name, _ in entries],
        title=literal(trait),
        loc="outside upper center",
        ncols=columns,
        frameon=False,
        fontsize=9,
    )
    figure.set_figheight(figure.get_figheight() + 0.3 + 0.2 * -(-len(entries) // columns))
    return figure


def _colours(count: int) -> list[str]:
    """Beyond the usual eight, hues go round by the golden angle, so that neighbours differ most."""
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    shades = (colorsys.hls_to_rgb(0.382 * k % 1, (0.35, 0.55, 0.75)[k % 3], 0.7) for k in range(count))
    return ["#" + bytes(round(255 * part) for part in shade).hex() for shade in shades]


def _label(axes: Axes, text: str, place: Vector, offset: float, size: int) -> None:
    point = place[0], place[1]
    axes.annotate(literal(text), point, (offset, 0), textcoords="offset points", va="center", fontsize=size)


def _add_pies(
    axes: Axes, places: Vector, proportions: Vector, colours: list[str], diameter: float, shift: float = 0.0
) -> None:
    """Sizes are in points, so pies stay round whatever the axes' scales. Each covers those before."""
    circle = Path.unit_circle()
    pieces = []
    for place, row in zip(places, proportions, strict=True):
        ends = 90 - 360 * row.cumsum()  # Clockwise from the top.
        for state in numpy.flatnonzero(row >= _LEAST_SLICE):
            is_whole = row[state] > 1 - _LEAST_SLICE
            path = circle if is_whole else Path.wedge(ends[state], ends[state] + 360 * row[state])
            pieces.append((path, place, colours[state], "none"))
        pieces.append((circle, place, "none", _OUTLINE))
    paths, offsets, faces, edges = zip(*pieces, strict=True)
    pies = PathCollection(
        paths,
        sizes=[(diameter / 2) ** 2],
        offsets=offsets,
        offset_transform=axes.transData + ScaledTranslation(shift / 72, 0, axes.figure.dpi_scale_trans),
        transform=IdentityTransform(),
        facecolors=faces,
        edgecolors=edges,
        linewidths=0.5,
        zorder=3,
        clip_on=False,
    )
    axes.add_collection(pies, autolim=False)
