"""An alignment and a model, checked and made ready for the likelihood of any tree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from ratesym.core.errors import RatesymError
from ratesym.data.inputs import AlignmentLike, TreeLike
from ratesym.data.site_patterns import Patterns, patterns_of
from ratesym.data.tree import Tree
from ratesym.io.alignments import as_alignment
from ratesym.io.newick import as_tree
from ratesym.models.catalogue import parsed_name
from ratesym.models.model import Model
from ratesym.phylo.fitting.coordinates import ParameterValue
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.ascertainment import (
    checked_choice,
    corrected,
    may_need_correction,
    needs_correction,
    variable_only,
    without_free_invariant,
)
from ratesym.phylo.likelihood.model_options import ModelOptions, parameterise
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.phylo.tips import matched_tree


@dataclass(frozen=True, eq=False)
class Problem:
    """`names` has the sequences without data too. `is_open` leaves Lewis's correction to the default rule."""

    names: tuple[str, ...]
    patterns: Patterns
    parameterisation: Parameterisation
    is_open: bool

    def tree(self, given: TreeLike) -> Tree[float]:
        return matched_tree(as_tree(given), self.names, self.patterns.names)

    def corrected_by_default(self, fit_on: Callable[[Patterns, Parameterisation], TreeFit]) -> Problem:
        """With Lewis's correction, if that is left open and the uncorrected fit calls for it."""
        if not (self.is_open and may_need_correction(self.patterns)):
            return self
        plain = fit_on(self.patterns, self.parameterisation)
        if not needs_correction(self.patterns, plain.parameterisation.numeric, plain.topology):
            return self
        patterns = variable_only(self.patterns)
        return replace(
            self, patterns=patterns, parameterisation=without_free_invariant(self.parameterisation)
        )

    def fitted(self, fit_on: Callable[[Patterns, Parameterisation], TreeFit]) -> TreeFit:
        fit_on = cache(fit_on)  # An uncorrected fit that stands is not repeated.
        problem = self.corrected_by_default(fit_on)
        return fit_on(problem.patterns, problem.parameterisation)


def problem_of(
    alignment: AlignmentLike,
    model: str | Model,
    values: Mapping[str, ParameterValue],
    options: ModelOptions,
    ascertainment: bool | None,
) -> Problem:
    ascertainment = checked_choice(ascertainment)
    if isinstance(model, str):
        name = parsed_name(model)
        model = str(name.without("ASC"))
        ascertainment = checked_choice(ascertainment, model, "ASC" in name.suffixes)
    alignment = as_alignment(alignment)
    if len(alignment.names) < 2:
        raise RatesymError("A tree needs at least two sequences.")
    parameterisation = parameterise(alignment, model, values, options)
    # Leaving out a sequence that has no data could move the root.
    has_root = parameterisation.parametric.root is not None
    patterns = patterns_of(alignment, parameterisation.definition.states, keeps_empty=has_root)
    if ascertainment:
        patterns = corrected(patterns, parameterisation)
    return Problem(alignment.names, patterns, parameterisation, ascertainment is None)
