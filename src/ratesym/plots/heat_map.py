"""A score matrix in colour."""

from typing import TYPE_CHECKING

import numpy

from ratesym.plots.figures import literal, new_figure
from ratesym.scoring.matrix import ScoreMatrix

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NUMBERED = 24


def plot_scores(matrix: ScoreMatrix) -> "Figure":
    size, scores, reach = len(matrix.alphabet), matrix.scores, float(abs(matrix.scores).max()) or 1.0
    figure = new_figure((side := min(3 + 0.22 * size, 16)) + 1, side)
    axes, labels = figure.subplots(), [literal(letter) for letter in matrix.alphabet]
    image = axes.imshow(scores, cmap="RdBu_r", vmin=-reach, vmax=reach)
    axes.set_xticks(range(size), labels, rotation=90 * (max(map(len, labels)) > 1))
    axes.set_yticks(range(size), labels)
    axes.set_title(literal(matrix.name))
    for (i, j), score in numpy.ndenumerate(scores) if size <= _MOST_NUMBERED else []:
        colour = "white" if abs(score) > 0.6 * reach else "black"
        axes.text(
            j, i, f"{round(score, 1) + 0.0:g}", ha="center", va="center", fontsize="x-small", color=colour
        )
    figure.colorbar(image, label=f"score ({matrix.units.name})" if matrix.units else "score", shrink=0.8)
    return figure
