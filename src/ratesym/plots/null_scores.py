"""The histogram of a shuffle test."""

import numpy
lazy from matplotlib.figure import Figure

from ratesym.plots.figures import new_figure
from ratesym.significance.shuffles import ShuffleTest


def plot_null_scores(test: ShuffleTest) -> Figure:
    """Draw the histogram of a shuffle test's null scores.

    Parameters
    ----------
    test : ShuffleTest
        The result of `shuffle_test`.

    Returns
    -------
    matplotlib.figure.Figure
        The null scores, their Gumbel fit and the pair's own score. Counts are on a log scale, to show
        the tail.

    Examples
    --------
    >>> import ratesym as rs
    >>> test = rs.shuffle_test("MSTAGKVIKCRAAVLWEPHQ", "MSTAGKVIRCKAAILWEPNQ", shuffles=999)
    >>> rs.plot_null_scores(test).axes[0].get_xlabel()
    'alignment score'
    """
    figure = new_figure(6.4, 4.0)
    nulls = test.null_scores
    step = test.step or 0.0
    width = float(numpy.ptp(nulls)) / 60
    width = step * max(1, round(width / step)) if step else width or 1.0
    lowest = nulls.min() + width * numpy.arange(int(numpy.ptp(nulls) / width + 1e-9) + 2)
    axes = figure.subplots()
    axes.hist(
        nulls, (lowest - step / 2).tolist(), color="#9db8d2", log=True, label=f"{len(nulls):,} null scores"
    )
    if test.gumbel:
        expected = -len(nulls) * numpy.diff([test.gumbel.p_value(score) for score in lowest])
        label = f"Gumbel fit, λ = {test.gumbel.lambda_:.3g}"
        axes.plot(lowest[:-1] + (width - step) / 2, expected, color="#1f4e79", label=label)
    label = f"observed: {test.score:.6g}" + ("" if test.z is None else f" (Z = {test.z:.3g})")
    if test.score <= nulls.max() + 2 * numpy.ptp(nulls):
        axes.axvline(test.score, color="#c0392b", label=label)
    else:  # Showing it to scale would flatten the histogram.
        axes.plot(0.985, 0.1, ">", color="#c0392b", transform=axes.transAxes, label=f"{label}, off the scale")
    axes.set(xlabel="alignment score", ylabel="count", ylim=(0.5, None))
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    return figure
