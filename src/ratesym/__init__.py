"""Derive, prove and evaluate models of sequence evolution from a symbolic rate matrix."""

from importlib import import_module
from typing import TYPE_CHECKING

from ratesym.core.errors import RatesymError, RatesymNotice, TooLargeError

if TYPE_CHECKING:
    from ratesym.alignment.pairwise import PairAlignment, align
    from ratesym.chains.exact import Chain, n
    from ratesym.chains.floating import FloatChain
    from ratesym.chains.reading import chain, read_chain
    from ratesym.chains.sequences import SequenceModel, background, fit_sequence_model
    from ratesym.data.alignment import Alignment
    from ratesym.data.tree import Tree
    from ratesym.derive.logdet import logdet_distance, logdet_variance
    from ratesym.formulas.formula import Formula
    from ratesym.formulas.proof import Proof
    from ratesym.io.alignments import read_alignment
    from ratesym.io.newick import read_tree
    from ratesym.models.catalogue import model
    from ratesym.models.conversions import gtr_conversion, kappa_conversion
    from ratesym.models.files import paml_text, read_model
    from ratesym.models.model import Model
    from ratesym.phylo.distances.matrix import Distances, distances
    from ratesym.phylo.inference import find_tree, fit_tree, likelihood, likelihood_function
    from ratesym.phylo.likelihood.results import TreeFit, likelihood_ratio
    from ratesym.phylo.parsimony.search import parsimony
    from ratesym.phylo.search.starts import neighbour_joining
    from ratesym.phylo.simulation import simulate_alignment, simulate_history
    from ratesym.plots.diagram import plot_chain
    from ratesym.plots.heat_map import plot_scores
    from ratesym.plots.null_scores import plot_null_scores
    from ratesym.plots.phylogram import draw_tree, plot_tree
    from ratesym.plots.transition import plot_transition
    from ratesym.scoring.blosum import blosum, blosum_counts
    from ratesym.scoring.chemistry import PROPERTY_CLASSES, base_changes, score_trends
    from ratesym.scoring.log_odds import gonnet_gap_score, log_odds, model_scores
    from ratesym.scoring.matrix import ScoreMatrix
    from ratesym.scoring.pam import Pam, chain_scores, dayhoff, pam, pam_from_counts
    from ratesym.scoring.tables import score_matrix
    from ratesym.significance.search import Hit, search
    from ratesym.significance.shuffles import ShuffleTest, shuffle_test
    from ratesym.significance.statistics import KarlinAltschul, karlin_altschul
    from ratesym.substitution.definition import t

# Loaded on first use, so that importing ratesym does not import sympy.
_HOMES = {
    "likelihood_function": "phylo.inference",
    "plot_tree": "plots.phylogram",
    "draw_tree": "plots.phylogram",
    "neighbour_joining": "phylo.search.starts",
    "likelihood_ratio": "phylo.likelihood.results",
    "TreeFit": "phylo.likelihood.results",
    "find_tree": "phylo.inference",
    "fit_tree": "phylo.inference",
    "likelihood": "phylo.inference",
    "plot_null_scores": "plots.null_scores",
    "Hit": "significance.search",
    "search": "significance.search",
    "KarlinAltschul": "significance.statistics",
    "karlin_altschul": "significance.statistics",
    "ShuffleTest": "significance.shuffles",
    "shuffle_test": "significance.shuffles",
    "PairAlignment": "alignment.pairwise",
    "align": "alignment.pairwise",
    "ScoreMatrix": "scoring.matrix",
    "score_matrix": "scoring.tables",
    "log_odds": "scoring.log_odds",
    "model_scores": "scoring.log_odds",
    "gonnet_gap_score": "scoring.log_odds",
    "blosum": "scoring.blosum",
    "blosum_counts": "scoring.blosum",
    "pam": "scoring.pam",
    "Pam": "scoring.pam",
    "dayhoff": "scoring.pam",
    "pam_from_counts": "scoring.pam",
    "chain_scores": "scoring.pam",
    "parsimony": "phylo.parsimony.search",
    "base_changes": "scoring.chemistry",
    "score_trends": "scoring.chemistry",
    "PROPERTY_CLASSES": "scoring.chemistry",
    "plot_scores": "plots.heat_map",
    "paml_text": "models.files",
    "Chain": "chains.exact",
    "FloatChain": "chains.floating",
    "chain": "chains.reading",
    "read_chain": "chains.reading",
    "n": "chains.exact",
    "SequenceModel": "chains.sequences",
    "fit_sequence_model": "chains.sequences",
    "background": "chains.sequences",
    "Tree": "data.tree",
    "read_tree": "io.newick",
    "simulate_alignment": "phylo.simulation",
    "simulate_history": "phylo.simulation",
    "plot_chain": "plots.diagram",
    "Formula": "formulas.formula",
    "Model": "models.model",
    "Proof": "formulas.proof",
    "Alignment": "data.alignment",
    "Distances": "phylo.distances.matrix",
    "distances": "phylo.distances.matrix",
    "gtr_conversion": "models.conversions",
    "kappa_conversion": "models.conversions",
    "logdet_distance": "derive.logdet",
    "logdet_variance": "derive.logdet",
    "model": "models.catalogue",
    "read_alignment": "io.alignments",
    "plot_transition": "plots.transition",
    "read_model": "models.files",
    "t": "substitution.definition",
}

__all__ = [
    "PROPERTY_CLASSES",
    "Alignment",
    "Chain",
    "Distances",
    "FloatChain",
    "Formula",
    "Hit",
    "KarlinAltschul",
    "Model",
    "PairAlignment",
    "Pam",
    "Proof",
    "RatesymError",
    "RatesymNotice",
    "ScoreMatrix",
    "SequenceModel",
    "ShuffleTest",
    "TooLargeError",
    "Tree",
    "TreeFit",
    "align",
    "background",
    "base_changes",
    "blosum",
    "blosum_counts",
    "chain",
    "chain_scores",
    "dayhoff",
    "distances",
    "draw_tree",
    "find_tree",
    "fit_sequence_model",
    "fit_tree",
    "gonnet_gap_score",
    "gtr_conversion",
    "kappa_conversion",
    "karlin_altschul",
    "likelihood",
    "likelihood_function",
    "likelihood_ratio",
    "log_odds",
    "logdet_distance",
    "logdet_variance",
    "model",
    "model_scores",
    "n",
    "neighbour_joining",
    "pam",
    "pam_from_counts",
    "paml_text",
    "parsimony",
    "plot_chain",
    "plot_null_scores",
    "plot_scores",
    "plot_transition",
    "plot_tree",
    "read_alignment",
    "read_chain",
    "read_model",
    "read_tree",
    "score_matrix",
    "score_trends",
    "search",
    "shuffle_test",
    "simulate_alignment",
    "simulate_history",
    "t",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'ratesym' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"ratesym.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
