"""Making and saving figures without a display."""

import io
from pathlib import Path

lazy from matplotlib.figure import Figure

from ratesym.core.errors import RatesymError
from ratesym.io.writing import write_whole

FORMATS = ("png", "svg", "pdf", "eps", "jpg", "jpeg")


def new_figure(width: float, height: float) -> Figure:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise RatesymError("Plots need matplotlib. Install it with: pip install matplotlib") from None
    return Figure(figsize=(width, height), layout="constrained")


def literal(text: str) -> str:
    """Users' text, which matplotlib would otherwise read as mathematics between dollar signs.

    A file's name may hold bytes that are no text, and no font has those.
    """
    return text.encode(errors="replace").decode().replace("$", r"\$")


def picture_format(path: str) -> str:
    if (kind := Path(path).suffix[1:].lower()) not in FORMATS:
        raise RatesymError(f"Cannot tell the picture format of {path}. End its name with .png, .svg or .pdf.")
    return kind


def save(figure: Figure, path: str) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=picture_format(path), dpi=150)
    write_whole(path, [picture.getvalue()])
