"""Derive, prove and evaluate models of sequence evolution from a symbolic rate matrix."""

from importlib import import_module
from typing import TYPE_CHECKING

from ratesym.core.errors import RatesymError, RatesymNotice, TooLargeError

if TYPE_CHECKING:
    from ratesym.core.alignment import Alignment
    from ratesym.formulas.formula import Formula
    from ratesym.formulas.proof import Proof
    from ratesym.io.alignments import read_alignment
    from ratesym.models.catalogue import model
    from ratesym.models.conversions import gtr_conversion, kappa_conversion
    from ratesym.models.definition import t
    from ratesym.models.files import read_model
    from ratesym.models.log_distances import logdet_distance, logdet_variance
    from ratesym.models.model import Model
    from ratesym.phylo.distances import Distances, distances
    from ratesym.plots.transition import plot_transition

# Loaded on first use, so that importing ratesym does not import sympy.
_HOMES = {
    "Formula": "formulas.formula",
    "Model": "models.model",
    "Proof": "formulas.proof",
    "Alignment": "core.alignment",
    "Distances": "phylo.distances",
    "distances": "phylo.distances",
    "gtr_conversion": "models.conversions",
    "kappa_conversion": "models.conversions",
    "logdet_distance": "models.log_distances",
    "logdet_variance": "models.log_distances",
    "model": "models.catalogue",
    "read_alignment": "io.alignments",
    "plot_transition": "plots.transition",
    "read_model": "models.files",
    "t": "models.definition",
}

__all__ = [
    "Alignment",
    "Distances",
    "Formula",
    "Model",
    "Proof",
    "RatesymError",
    "RatesymNotice",
    "TooLargeError",
    "distances",
    "gtr_conversion",
    "kappa_conversion",
    "logdet_distance",
    "logdet_variance",
    "model",
    "plot_transition",
    "read_alignment",
    "read_model",
    "t",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'ratesym' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"ratesym.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
