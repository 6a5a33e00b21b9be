"""What the functions mean that a formula may print, and that a reader cannot look up."""

from collections.abc import Iterable
from typing import NamedTuple

import sympy


class Note(NamedTuple):
    text: str
    latex: str


# By the functions' names, since some of them belong to packages that this one may not import.
_NOTES = {
    "Root": Note(
        "Root(k, c₀, …, cₘ) is the k-th root, by falling real part, of c₀ + c₁·x + … + cₘ·xᵐ + xᵐ⁺¹.",
        r"\mathrm{Root}(k, c_{0}, \ldots, c_{m}) &= \text{root } k \text{, by falling real part, of } "
        r"c_{0} + \cdots + c_{m} x^{m} + x^{m+1}",
    ),
    "gamma_mean_below": Note(
        "gamma_mean_below(p, α) is ∫x·f(x) dx from 0 to the p-quantile of f, the gamma density of shape α "
        "and mean 1. A third argument is the order of a derivative in α.",
        r"\mathrm{gamma\_mean\_below}(p, \alpha) &= \int_{0}^{F^{-1}(p)} x \, dF(x) "
        r"\text{, for the gamma distribution } F \text{ of shape } \alpha \text{ and mean 1}",
    ),
}
_DERIVATIVE = (
    r"\mathrm{gamma\_mean\_below}(p, \alpha, k) &= "
    r"\partial_{\alpha}^{k} \mathrm{gamma\_mean\_below}(p, \alpha)"
)


def notes(expressions: Iterable[sympy.Expr]) -> list[Note]:
    """A note for each such function in the expressions. Its LaTeX is for an amsmath alignment."""
    calls = {
        (type(call).__name__, len(call.args)) for e in set(expressions) for call in e.atoms(sympy.Function)
    }
    found = {name: note for name, note in _NOTES.items() if name in dict(calls)}
    if ("gamma_mean_below", 3) in calls:
        text, latex = found["gamma_mean_below"]
        found["gamma_mean_below"] = Note(text, f"{latex} \\\\\n{_DERIVATIVE}")
    return list(found.values())
