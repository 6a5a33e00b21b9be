"""A score matrix in colour."""

import numpy
lazy from matplotlib.figure import Figure

from ratesym.plots.figures import literal, new_figure
from ratesym.scoring.matrix import ScoreMatrix

_MOST_NUMBERED = 24


def plot_scores(matrix: ScoreMatrix) -> Figure:
    """Draw a score matrix as a heat map.

    Parameters
    ----------
    matrix : ScoreMatrix
        Only its alphabet is drawn, without ambiguity codes.

    Returns
    -------
    matplotlib.figure.Figure
        Positive scores are red and negative ones blue. Up to 24 letters, each cell shows its number.

    Examples
    --------
    >>> import ratesym as rs
    >>> figure = rs.plot_scores(rs.score_matrix("BLOSUM62"))
    >>> figure.axes[0].get_title()
    'BLOSUM62'
    """
    size = len(matrix.alphabet)
    scores = matrix.scores
    reach = float(abs(scores).max()) or 1.0
    inches = min(3 + 0.22 * size, 16)
    figure = new_figure(inches + 1, inches)
    axes = figure.subplots()
    labels = [literal(letter) for letter in matrix.alphabet]
    image = axes.imshow(scores, cmap="RdBu_r", vmin=-reach, vmax=reach)
    axes.set_xticks(range(size), labels, rotation=90 if max(map(len, labels)) > 1 else 0)
    axes.set_yticks(range(size), labels)
    axes.set_title(literal(matrix.name))
    for (i, j), score in numpy.ndenumerate(scores) if size <= _MOST_NUMBERED else []:
        colour = "white" if abs(score) > 0.6 * reach else "black"
        axes.text(
            j, i, f"{round(score, 1) + 0.0:g}", ha="center", va="center", fontsize="x-small", color=colour
        )
    figure.colorbar(image, label=f"score ({matrix.units.name})" if matrix.units else "score", shrink=0.8)
    return figure
