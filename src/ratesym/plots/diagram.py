"""A chain's states and steps."""

import math

import numpy
import sympy
lazy from matplotlib.figure import Figure

from ratesym.chains.structure import Structure
from ratesym.core.errors import RatesymError
from ratesym.formulas.printers import as_text
from ratesym.plots.figures import literal, new_figure

_MOST_STATES = 40
_MOST_LABELS = 50
_BEND = 0.15


def plot_chain(chain: Structure) -> Figure:
    """Draw a Markov chain's state diagram.

    Parameters
    ----------
    chain : Chain or FloatChain
        With up to 40 states.

    Returns
    -------
    matplotlib.figure.Figure
        The states on a circle, coloured by closed class and white if transient. Likelier steps are
        thicker.

    Examples
    --------
    >>> import ratesym as rs
    >>> figure = rs.plot_chain(rs.read_chain("examples/five_states.csv"))
    >>> len(figure.axes)
    1
    """
    if (count := len(chain.states)) > _MOST_STATES:
        raise RatesymError(f"A diagram can show up to {_MOST_STATES} states, and this chain has {count}.")
    inches = 4.5 + 0.2 * count
    figure = new_figure(inches, inches)
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Circle, FancyArrowPatch

    axes = figure.subplots()
    radius = min(0.15, 1.2 / count)
    places = numpy.exp(1j * (math.pi / 2 - 2 * math.pi * numpy.arange(count) / count))
    colours = {state: f"C{k % 10}" for k, group in enumerate(chain.closed_indices) for state in group}
    discs = [
        Circle((z.real, z.imag), radius, facecolor=to_rgba(colours.get(k, "white"), 0.35), edgecolor="0.2")
        for k, z in enumerate(places)
    ]
    for disc, state in zip(discs, chain.states, strict=True):
        axes.add_patch(disc)
        axes.text(disc.center[0], disc.center[1], literal(state), ha="center", va="center")
    for i, j in numpy.argwhere(chain.possible):
        entry = chain.matrix[i, j]
        is_number = not isinstance(entry, sympy.Expr) or entry.is_number
        ends: tuple[complex, ...] = (places[i], places[j])
        bend = _BEND
        # Labels stand nearer the start, since chords cross in the middle.
        spot = places[i] + (places[j] - places[i]) * (0.36 - 2j * 0.36 * 0.64 * _BEND)
        if i == j:
            ends = tuple(places[i] * (1 + radius * numpy.exp(0.7j * side)) for side in (-1, 1))
            bend = 1.5
            spot = places[i] * (1 + 2.3 * radius)
        width = 0.4 + 2.2 * float(entry) if is_number else 1.2
        trimmed = {} if i == j else {"patchA": discs[i], "patchB": discs[j]}
        points = [(z.real, z.imag) for z in ends]
        axes.add_patch(
            FancyArrowPatch(
                *points,
                connectionstyle=f"arc3,rad={bend}",
                arrowstyle="-|>",
                mutation_scale=14,
                linewidth=width,
                color="0.35",
                **trimmed,
            )
        )
        if chain.possible.sum() <= _MOST_LABELS:
            text = f"{float(entry):.3g}" if is_number else literal(as_text(entry))
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1.0}
            axes.text(spot.real, spot.imag, text, ha="center", va="center", fontsize="small", bbox=box)
    axes.set(xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), aspect="equal", title=literal(chain.name))
    axes.set_axis_off()
    return figure
