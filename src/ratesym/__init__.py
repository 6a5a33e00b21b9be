"""Derive, prove and evaluate models of sequence evolution from a symbolic rate matrix."""

from importlib import import_module
from typing import TYPE_CHECKING

from ratesym.core.errors import RatesymError, RatesymNotice, TooLargeError

if TYPE_CHECKING:
    from ratesym.chains.exact import Chain, n
    from ratesym.chains.floating import FloatChain
    from ratesym.chains.reading import chain, read_chain
    from ratesym.chains.sequences import SequenceModel, background, fit_sequence_model
    from ratesym.core.alignment import Alignment
    from ratesym.core.tree import Tree
    from ratesym.formulas.formula import Formula
    from ratesym.formulas.proof import Proof
    from ratesym.io.alignments import read_alignment
    from ratesym.io.newick import read_tree
    from ratesym.models.catalogue import model
    from ratesym.models.conversions import gtr_conversion, kappa_conversion
    from ratesym.models.definition import t
    from ratesym.models.files import paml_text, read_model
    from ratesym.models.log_distances import logdet_distance, logdet_variance
    from ratesym.models.model import Model
    from ratesym.phylo.distances import Distances, distances
    from ratesym.phylo.parsimony import parsimony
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
    from ratesym.significance.pairwise import PairAlignment, align
    from ratesym.significance.search import Hit, search
    from ratesym.significance.shuffles import ShuffleTest, shuffle_test
    from ratesym.significance.statistics import KarlinAltschul, karlin_altschul
    from ratesym.trees.inference import find_tree, fit_tree, likelihood, likelihood_function
    from ratesym.trees.results import TreeFit, likelihood_ratio
    from ratesym.trees.starts import neighbour_joining

# Loaded on first use, so that importing ratesym does not import sympy.
_HOMES = {
    "likelihood_function": "trees.inference",
    "plot_tree": "plots.phylogram",
    "draw_tree": "plots.phylogram",
    "neighbour_joining": "trees.starts",
    "likelihood_ratio": "trees.results",
    "TreeFit": "trees.results",
    "find_tree": "trees.inference",
    "fit_tree": "trees.inference",
    "likelihood": "trees.inference",
    "plot_null_scores": "plots.null_scores",
    "Hit": "significance.search",
    "search": "significance.search",
    "KarlinAltschul": "significance.statistics",
    "karlin_altschul": "significance.statistics",
    "ShuffleTest": "significance.shuffles",
    "shuffle_test": "significance.shuffles",
    "PairAlignment": "significance.pairwise",
    "align": "significance.pairwise",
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
    "parsimony": "phylo.parsimony",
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
    "Tree": "core.tree",
    "read_tree": "io.newick",
    "simulate_alignment": "phylo.simulation",
    "simulate_history": "phylo.simulation",
    "plot_chain": "plots.diagram",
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
