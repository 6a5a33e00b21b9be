"""What model choice needs of a model: its size, what it contains, and a fit."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from ratesym.data.site_patterns import Patterns
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.topology import Topology

GAMMA_CATEGORIES = 4


class Variation(NamedTuple):
    """How rates vary across sites."""

    has_gamma: bool
    has_invariant: bool

    @property
    def suffix(self) -> str:
        gamma = f"+G{GAMMA_CATEGORIES}" if self.has_gamma else ""
        return f"{gamma}+I" if self.has_invariant else gamma

    def contains(self, other: Variation) -> bool:
        return self.has_gamma >= other.has_gamma and self.has_invariant >= other.has_invariant


UNIFORM = Variation(False, False)
# Each comes before those that it contains.
VARIATIONS = (Variation(True, True), Variation(True, False), Variation(False, True), UNIFORM)


class Start(NamedTuple):
    """Where a fit begins. A candidate takes what it has a use for."""

    topology: Topology
    shape: float = 0.8
    invariant: float = 0.1
    relative: Estimate | None = None  # The fit of a model with similar rates.


class Estimate(NamedTuple):
    """A fitted candidate. `slack` is how much more it might gain, if its fit was cut short."""

    candidate: Candidate
    log_likelihood: float
    topology: Topology
    model: NumericModel
    shape: float
    values: dict[str, float]
    slack: float = 0.0

    @property
    def start(self) -> Start:
        return Start(self.topology, self.shape, self.model.invariant, self)

    @property
    def parameter_count(self) -> int:
        lengths = self.topology.free_branches(len(self.candidate.patterns.names))
        return self.candidate.degrees_of_freedom + len(lengths)

    @property
    def bic(self) -> float:
        return self.candidate.penalty * self.parameter_count - 2 * self.log_likelihood


class Engines:
    """Keeps the last engine, which serves the next model of the same shape. They can be large."""

    def __init__(self) -> None:
        self._key: object = None
        self._engine: Engine | None = None

    def at(self, patterns: Patterns, model: NumericModel, topology: Topology) -> Engine:
        key = patterns, len(model.category_rates), model.diameter, topology.tips
        if self._engine is not None and key == self._key:
            self._engine.set_model(model)
            self._engine.set_topology(topology)
        else:
            self._engine = None  # Its memory is freed before the next is taken.
            self._engine = Engine(patterns, model, topology)
            self._key = key
        return self._engine


class Candidate(ABC):
    """A rate matrix, called `family`, with one kind of variation across sites, on some data."""

    degrees_of_freedom: int  # Without the branch lengths.
    is_rooted = False

    def __init__(self, family: str, variation: Variation, patterns: Patterns) -> None:
        self.family = family
        self.variation = variation
        self.patterns = patterns

    @property
    def name(self) -> str:
        name = self.family + self.variation.suffix
        return f"{name}+ASC" if self.patterns.is_variable_only else name

    @property
    def penalty(self) -> float:
        """What each parameter adds to BIC."""
        return math.log(len(self.patterns.of_site))

    def contains(self, other: Candidate) -> bool:
        """Whether the other is a special case, whose likelihood therefore cannot be higher."""
        return self.family == other.family and self.variation.contains(other.variation)

    @abstractmethod
    def model_at(self, start: Start) -> NumericModel:
        """The numbers from which a fit would begin."""

    def glance(self, engines: Engines, start: Start) -> Estimate:
        """The likelihood at the start, with a generous guess at what a fit would add, or else no limit."""
        model = self.model_at(start)
        log_likelihood = engines.at(self.patterns, model, start.topology).log_likelihood()
        return Estimate(self, log_likelihood, start.topology, model, start.shape, {}, math.inf)

    @abstractmethod
    def fit(self, engines: Engines, start: Start, tolerance: float) -> Estimate:
        """Fit the parameters and the branch lengths, until steps gain less than the tolerance."""
