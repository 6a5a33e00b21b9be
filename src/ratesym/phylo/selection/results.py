"""The outcome of choosing a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ratesym.data.tree import Tree
lazy from ratesym.phylo.likelihood.results import TreeFit

# A dataclass reads its annotations, which would load TreeFit and with it sympy.
type _Refit = Callable[[], TreeFit]

MOST_ROWS = 10


class ModelScore(NamedTuple):
    """One row of a `ModelChoice`.

    Attributes
    ----------
    model : str
        Its name. That of a named model can be given to any function that takes one.
    log_likelihood : float
        With the parameters and the branch lengths fitted.
    parameter_count : int
        Branch lengths, fitted parameters and counted frequencies.
    aic, bic : float
        The information criteria.
    delta_bic : float
        How far its BIC lies above the best.
    weight : float
        exp(-delta_bic/2), as a share of the sum over all fitted models.
    """

    model: str
    log_likelihood: float
    parameter_count: int
    aic: float
    bic: float
    delta_bic: float
    weight: float


@dataclass(frozen=True, eq=False, repr=False)
class ModelChoice:
    """Models ranked by BIC. It prints as a table.

    Attributes
    ----------
    scores : tuple of ModelScore
        Best first: the five best, all others within 14 of the best BIC, and the models that you listed.
    ruled_out : mapping
        For the name of each other model, the least BIC that the fits which were made leave open to it.
    tree : Tree
        The tree that the models were compared on, with the best model's branch lengths.
    sites : int
        The number of sites, or codons, which is the sample size in BIC.
    ascertainment : bool
        Whether all the models have Lewis's correction for variable sites only.
    """

    scores: tuple[ModelScore, ...]
    ruled_out: Mapping[str, float]
    tree: Tree[float]
    sites: int
    ascertainment: bool
    _always_shown: frozenset[str] = field(default=frozenset())
    _refit: _Refit = field(kw_only=True)

    @property
    def best(self) -> str:
        """The name of the model with the lowest BIC."""
        return self.scores[0].model

    @cached_property
    def fit(self) -> TreeFit:
        """The best model's fit on `tree`, with its parameters and their standard errors."""
        return self._refit()

    def __str__(self) -> str:
        rows = [["model", "log-likelihood", "parameters", "BIC", "ΔBIC", "weight"]]
        for rank, score in enumerate(self.scores):
            if rank < MOST_ROWS or score.model in self._always_shown:
                numbers = [f"{score.log_likelihood:.3f}", str(score.parameter_count), f"{score.bic:.2f}"]
                rows.append([score.model, *numbers, f"{score.delta_bic:.2f}", f"{score.weight:.3f}"])
        name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return "\n".join(
            "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths, strict=True)])
            for name, *cells in rows
        )

    def __repr__(self) -> str:
        count = len(self.scores) + len(self.ruled_out)
        return f"<{self.best} is the best of {count} models: BIC {self.scores[0].bic:.2f}>"
