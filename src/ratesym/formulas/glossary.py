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
        r"&\mathrm{Root}(k, c_{0}, \ldots, c_{m}) = \text{root } k \text{, by falling real part, of } "
        r"c_{0} + \cdots + c_{m} x^{m} + x^{m+1}",
    ),
    "gamma_mean_below": Note(
        "gamma_mean_below(p, α) is ∫x·f(x) dx from 0 to the p-quantile of f, the gamma density of shape α "
        "and mean 1. A third argument is the order of a derivative in α.",
        r"&\mathrm{gamma\_mean\_below}(p, \alpha) = \int_{0}^{F^{-1}(p)} x \, dF(x) "
        r"\text{, for the gamma distribution } F \text{ of shape } \alpha \text{ and mean 1}",
    ),
    "Replaced": Note(
        "For any f, ⟨f | exp(-x·τ) ↦ g(x)⟩ is f multiplied out, with g(x) in place of each exp(-x·τ). "
        "A term τᵐ·exp(-x·τ) becomes (-d/dx)ᵐ g(x).",
        r"&\langle f \mid \mathrm{e}^{-x \tau} \mapsto g(x) \rangle \text{ is } f "
        r"\text{ multiplied out, with } (-\partial_{x})^{m} g(x) \text{ in place of each } "
        r"\tau^{m} \mathrm{e}^{-x \tau}",
    ),
    "OverPaths": Note(
        "∗ is convolution in time: exp(λ₀·t) ∗ … ∗ exp(λₘ·t) is Σ[k] exp(λₖ·t)/Π[l ≠ k] (λₖ - λₗ), "
        "or its limit where some λ are equal.",
        r"&\mathrm{e}^{\lambda_{0} t} \ast \cdots \ast \mathrm{e}^{\lambda_{m} t} = \sum_{k} "
        r"\frac{\mathrm{e}^{\lambda_{k} t}}{\prod_{l \ne k} (\lambda_{k} - \lambda_{l})}"
        r"\text{, or its limit, is the convolution in time}",
    ),
    "NthRoot": Note(
        "root(k, χ) is root number k of χ, from 0 and in falling order.",
        r"\mathrm{root}(k, \chi) &= \text{root number } k \text{ of } \chi "
        r"\text{, from 0 and in falling order}",
    ),
    "Orders": Note(
        "orders(…) is the number of distinct orders of its arguments.",
        r"\mathrm{orders}(\ldots) &= \text{the number of distinct orders of its arguments}",
    ),
}
_DERIVATIVE = (
    r"&\mathrm{gamma\_mean\_below}(p, \alpha, k) = "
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
