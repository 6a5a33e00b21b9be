"""P(t) against t."""

import math

import numpy
lazy from matplotlib.figure import Figure

from ratesym.codegen.function import Function
from ratesym.data.inputs import ParameterValue
from ratesym.models.model import Model
from ratesym.plots.figures import literal, new_figure

_MOST_PANELS = 20
_MOST_NAMED = 4
_DASHES = ("-", "--", "-.", ":")


def _settling_time(transition: Function) -> float:
    """A time after which no entry moves by more than 0.01."""
    times = 2.0 ** numpy.arange(-40, 60, 1.0)
    matrices = transition(times)
    moving = numpy.flatnonzero(abs(matrices - matrices[-1]).max(axis=(1, 2)) > 0.01)
    return float(times[moving[-1] + 1]) if len(moving) else 1.0


def plot_transition(model: Model, until: float | None = None, /, **values: ParameterValue) -> Figure:
    """Draw a model's transition probabilities P(t) against t.

    Parameters
    ----------
    model : Model
        A substitution model.
    until : float, optional
        The last time to show. By default, the time by which P(t) has settled.
    **values
        A value for each of the model's parameters.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each starting state, up to the first twenty.

    Examples
    --------
    >>> import ratesym as rs
    >>> figure = rs.plot_transition(rs.model("K80"), 3, kappa=2)
    >>> [axes.get_title() for axes in figure.axes]
    ['from A', 'from C', 'from G', 'from T']
    """
    transition = (model.subs(values) if values else model).lambdify(compiled=False)
    times = numpy.linspace(0, until or _settling_time(transition), 150)
    matrices = transition(times)
    states = [literal(state) for state in model.states]
    panels = min(len(states), _MOST_PANELS)
    across = 2 if panels == 4 else min(panels, 3 if panels < 10 else 5)
    down = math.ceil(panels / across)
    figure = new_figure(3.2 * across + 0.6, 2.5 * down + 0.8)
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for start, axes in enumerate(grid[:panels]):
        curves = matrices[:, start].T
        named = sorted(numpy.argsort(-curves.max(axis=1), kind="stable")[:_MOST_NAMED])
        axes.plot(times, numpy.delete(curves, named, axis=0).T, color="0.8", linewidth=0.7)
        for rank, end in enumerate(named):
            # Curves often coincide, and dashes keep each in sight.
            axes.plot(
                times, curves[end], linestyle=_DASHES[rank], color=f"C{rank}", label=f"to {states[end]}"
            )
        axes.set(title=f"from {states[start]}", xlim=(0, times[-1]), ylim=(-0.02, 1.02))
        axes.legend(frameon=False, fontsize="small", ncols=2)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in grid[panels:]:
        axes.remove()
    shown = f" (the first {panels} of {len(states)} states)" if panels < len(states) else ""
    figure.suptitle(f"{literal(model.name)}: P(t){shown}")
    in_substitutions = model.definition.scaled and model.definition.speed == 1
    figure.supxlabel("t (expected substitutions per site)" if in_substitutions else "t")
    figure.supylabel("probability")
    return figure
