"""Choosing the model with the lowest BIC."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy

from ratesym.core.errors import RatesymError, notify, shortened
from ratesym.core.random import Seed, as_rng
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import PROTEIN
from ratesym.data.inputs import AlignmentLike, TreeLike
from ratesym.data.site_patterns import Patterns
from ratesym.data.tree import Tree
from ratesym.io.alignments import as_alignment
from ratesym.io.newick import as_tree
from ratesym.phylo.likelihood.ascertainment import checked_choice, may_need_correction, needs_correction
from ratesym.phylo.search.starts import MAX_SEARCHED, by_parsimony, starting_topology
from ratesym.phylo.selection.candidates import Candidate, Engines, Estimate, Start
from ratesym.phylo.selection.field import Field, distinctly_named
from ratesym.phylo.selection.guide_tree import ROUGH, climbed, searched
from ratesym.phylo.selection.ranking import TOLERANCE, Ranking
from ratesym.phylo.selection.results import ModelChoice, ModelScore
from ratesym.phylo.selection.tabulated import TabulatedCandidate
from ratesym.phylo.selection.usual import PROTEIN_TABLES, RATE_CODES
from ratesym.phylo.tips import matched_tree
from ratesym.phylo.topology import Topology, topology_of
lazy from ratesym.models.model import Model
lazy from ratesym.phylo import inference
lazy from ratesym.phylo.likelihood.results import TreeFit
lazy from ratesym.phylo.selection.listed import Listed, ListedCandidate

# About how much work a choice takes, which decides whether to compile.
_GRADIENTS = 300
_CLIMBS = 4


def refuse_single_character(sites: float) -> None:
    if sites == 1:
        raise RatesymError(
            "The alignment has a single character, and branch lengths cannot be fitted to that. "
            "`ratesym trait` compares models of one character on a tree whose lengths it keeps."
        )


class _Contest:
    """The steps from a field of models to their ranking."""

    def __init__(self, field: Field, tree: Tree[float] | None, rng: numpy.random.Generator) -> None:
        self._field = field
        self._tree = tree
        self._rng = rng
        self._engines = Engines()

    def _topology(self, patterns: Patterns, is_rooted: bool, leader: Estimate | None) -> Topology:
        if self._tree is not None:
            return starting_topology(self._tree, patterns, is_rooted)
        if leader is None:
            found = by_parsimony(patterns, self._rng)
        else:
            found = topology_of(leader.topology.tree(patterns.names), patterns.names, False, 1e-6)
        return found.rooted() if is_rooted else found

    def first_fit(self, candidate: Candidate, leader: Estimate | None = None) -> Estimate:
        start = Start(self._topology(candidate.patterns, candidate.is_rooted, leader))
        if leader is not None:
            start = leader.start._replace(topology=start.topology)
        engine = self._engines.at(candidate.patterns, candidate.model_at(start), start.topology)
        if leader is None:
            engine.expect(gradients=_GRADIENTS, climbs=_CLIMBS if self._tree is None else 0)
        engine.refuse_impossible_data()
        engine.smooth(1.0, 3)
        found = candidate.fit(self._engines, start._replace(topology=engine.topology), ROUGH)
        needs_root = candidate.is_rooted and leader is not None and self._tree is None
        return climbed(found, self._engines) if needs_root else found

    def _by_promise(self, candidates: list[Candidate], first: Estimate) -> list[Candidate]:
        """Protein tables do not contain each other, so those that fit best at a glance go first."""
        glances: dict[str, float] = {}
        for candidate in candidates:
            if isinstance(candidate, TabulatedCandidate) and candidate.family not in glances:
                model = candidate.model_at(first.start)
                log_likelihood = self._engines.at(candidate.patterns, model, first.topology).log_likelihood()
                penalty = candidate.penalty * candidate.degrees_of_freedom
                glances[candidate.family] = penalty - 2 * log_likelihood
        return sorted(candidates, key=lambda candidate: glances.get(candidate.family, math.inf))

    def _at_best_optimum(self, leader: Estimate) -> Estimate:
        """+I and +G explain the same slow sites, so each end of that ridge may have an optimum."""
        candidate = leader.candidate
        found = [candidate.fit(self._engines, leader.start, TOLERANCE)]
        if all(candidate.variation):
            patterns = candidate.patterns
            constant = float(patterns.weights @ patterns.is_constant / patterns.weights.sum())
            low_shape = min(max(leader.shape / 2, 0.05), 1.0)
            high_shape = min(max(leader.shape * 2, 1.0), 20.0)
            for invariant, shape in ((0.0, low_shape), (0.9 * constant, high_shape)):
                start = leader.start._replace(invariant=invariant, shape=shape)
                found.append(candidate.fit(self._engines, start, 10 * TOLERANCE))
        return max(found, key=lambda estimate: estimate.log_likelihood)

    def ranked(self, ascertainment: bool | None, fits_all: bool) -> tuple[list[Candidate], Ranking]:
        field = self._field
        candidates = field.candidates(is_corrected=bool(ascertainment))
        leader = self.first_fit(candidates[0])
        may_correct = ascertainment is None and may_need_correction(field.patterns)
        if may_correct and needs_correction(field.patterns, leader.model, leader.topology):
            candidates = field.candidates(is_corrected=True)
            leader = self.first_fit(candidates[0])
        if field.states == PROTEIN:
            candidates = self._by_promise(candidates, leader)
            leader = candidates[0].fit(self._engines, leader.start, ROUGH)
        if self._tree is None:
            leader = searched(leader, self._engines, self._rng)
        required = set(candidates) if fits_all else field.asked_for(candidates)
        ranking = Ranking(candidates, self._at_best_optimum(leader), self._engines, self.first_fit, required)
        ranking.run()
        return candidates, ranking


def _refitted(alignment: Alignment, tree: Tree[float], best: Candidate) -> TreeFit:
    is_corrected = best.patterns.is_variable_only
    if not isinstance(best, ListedCandidate):
        return inference.fit_tree(alignment, tree, best.name, ascertainment=is_corrected)
    listed = best.listed
    keywords: dict[str, Any] = {"frequencies": listed.frequencies, **listed.values}
    return inference.fit_tree(
        alignment, tree, listed.varied(best.variation), ascertainment=is_corrected, **keywords
    )


def _scores(estimates: list[Estimate], everything: Iterable[Estimate]) -> tuple[ModelScore, ...]:
    least = estimates[0].bic
    total = sum(math.exp((least - estimate.bic) / 2) for estimate in everything)
    return tuple(
        ModelScore(
            model=estimate.candidate.name,
            log_likelihood=estimate.log_likelihood,
            parameter_count=estimate.parameter_count,
            aic=2 * estimate.parameter_count - 2 * estimate.log_likelihood,
            bic=estimate.bic,
            delta_bic=estimate.bic - least,
            weight=math.exp((least - estimate.bic) / 2) / total,
        )
        for estimate in estimates
    )


def choose_among(
    alignment: Alignment,
    models: Sequence[Listed],
    tree: TreeLike | None,
    only: bool,
    fits_all: bool,
    ascertainment: bool | None,
    seed: Seed,
) -> ModelChoice:
    """`choose_model`, for models that are loaded already."""
    for model in models:
        ascertainment = checked_choice(ascertainment, model.label, model.asks_for_correction)
    if len(alignment.names) < 2:
        raise RatesymError("A tree needs at least two sequences.")
    field = Field(alignment, models, only)
    patterns = field.patterns
    refuse_single_character(len(patterns.of_site))
    if tree is None and len(patterns.names) > MAX_SEARCHED:
        raise RatesymError(
            f"A search takes at most {MAX_SEARCHED:,} sequences, and there are {len(patterns.names):,}. "
            "Give a tree to compare the models on."
        )
    if not (patterns.has_data & ~patterns.is_constant).any():
        notify("No column varies, so the models differ only in how well their frequencies fit the letters.")
    given = None if tree is None else matched_tree(as_tree(tree), alignment.names, patterns.names)
    candidates, ranking = _Contest(field, given, as_rng(seed)).ranked(ascertainment, fits_all)
    estimates = sorted(ranking.estimates.values(), key=lambda estimate: estimate.bic)
    asked_for = field.asked_for(candidates)
    shown = candidates if fits_all else field.worth_showing(estimates, asked_for)
    threshold = ranking.threshold
    rows = [estimate for estimate in estimates if estimate.bic <= threshold or estimate.candidate in shown]
    in_table = {estimate.candidate for estimate in rows}
    best_tree = rows[0].topology.tree(patterns.names)
    return ModelChoice(
        _scores(rows, estimates),
        {other.name: ranking.least_bic(other) for other in candidates if other not in in_table},
        best_tree,
        len(patterns.of_site),
        rows[0].candidate.patterns.is_variable_only,
        frozenset(candidate.name for candidate in shown),
        _refit=partial(_refitted, alignment, best_tree, rows[0].candidate),
    )


def choose_model(
    alignment: AlignmentLike,
    models: str | Model | Iterable[str | Model] = (),
    *,
    tree: TreeLike | None = None,
    only: bool = False,
    fit_all: bool = False,
    ascertainment: bool | None = None,
    seed: Seed = 0,
) -> ModelChoice:
    """Rank the usual models for an alignment, and any of your own, by BIC.

    Each is tried with and without +G4 and +I, and the usual ones with and without counted frequencies. A
    model is skipped only if one that contains it fits too badly for it to reach the table.

    Parameters
    ----------
    alignment : path, Alignment or dict
        DNA, protein, or characters coded 0 to 9. Other data need `models`.
    models : str, Model, or iterable of those
        More models to try, which always appear in the table. One that has +G, +R or +I is taken as written.
    tree : Tree, TreeFit, path or str, optional
        The topology to compare the models on. By default a short search finds one.
    only : bool
        Whether to leave out the usual models.
    fit_all : bool
        Whether to fit and list every model, even those that cannot win.
    ascertainment : bool, optional
        Whether all models get Lewis's correction for variable sites only. The default is as in `likelihood`.
    seed : int or numpy.random.Generator
        For the search. The same seed gives the same result.

    Returns
    -------
    ModelChoice
        Its `best` is the winner's name, and it prints as a table.

    Examples
    --------
    >>> choose_model("examples/primates.phy").best
    'HKY85+G4'
    """
    ascertainment = checked_choice(ascertainment)
    for name, flag in (("only", only), ("fit_all", fit_all)):
        if flag not in (True, False):
            raise RatesymError(f"`{name}` is True or False, not {shortened(repr(flag))}.")
    if isinstance(models, str) or not isinstance(models, Iterable):
        models = [models]
    usual = [] if only else [*PROTEIN_TABLES, *(name for names in RATE_CODES.values() for name in names)]
    listed = distinctly_named([Listed.of(model) for model in models], usual)
    return choose_among(as_alignment(alignment), listed, tree, only, fit_all, ascertainment, seed)
