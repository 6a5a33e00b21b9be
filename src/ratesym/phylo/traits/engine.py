"""The likelihood engine for one character, on a rooted tree whose lengths stay as they are."""

import numpy

from ratesym.core.arrays import Vector
from ratesym.data.site_patterns import Patterns
from ratesym.phylo.fitting.numeric_model import ModelGradient, NumericModel
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.topology import Topology
from ratesym.phylo.traits.pruning import Likelihoods, Pruning


def rate_matrix(model: NumericModel) -> Vector:
    """Q for one unit of branch length."""
    return model.matrix * model.mean_rate


class TraitEngine(Engine):
    """Evaluates by `Pruning`, so that fitting and standard errors serve a trait without compiling."""

    def __init__(self, patterns: Patterns, model: NumericModel, topology: Topology) -> None:
        self.pruning = Pruning(topology, patterns.allowed[patterns.codes[:, 0]])
        super().__init__(patterns, model, topology)

    def expect(self, *, gradients: int = 0, climbs: int = 0) -> None:
        """No amount of work needs the kernels."""

    def set_model(self, model: NumericModel) -> None:
        self.model = model
        self._found: Likelihoods | None = None

    def _likelihoods(self) -> Likelihoods:
        if self._found is None:
            self._found = self.pruning(rate_matrix(self.model)[None], self.model.frequencies[None])
        return self._found

    def pattern_log_likelihoods(self) -> Vector:
        return self._likelihoods().log_likelihoods

    def log_likelihood(self) -> float:
        return float(self.pattern_log_likelihoods()[0])

    def root_probabilities(self) -> Vector:
        """Given the tips."""
        probabilities: Vector = self.model.frequencies * self._likelihoods().root_gradients[0]
        return probabilities

    def gradient(self) -> tuple[float, ModelGradient, Vector]:
        """The gradient in the branch lengths is left at 0."""
        found = self._likelihoods()
        model = self.model
        model_gradient = ModelGradient(
            matrix=found.matrix_gradients[0] * model.mean_rate,
            frequencies=found.root_gradients[0],
            invariant=0.0,
            category_weights=numpy.ones(1),
            category_rates=numpy.array([(found.matrix_gradients[0] * model.matrix).sum()]),
        )
        return self.log_likelihood(), model_gradient, numpy.zeros(len(self.work.lengths))
