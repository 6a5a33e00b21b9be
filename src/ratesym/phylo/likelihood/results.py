"""A tree with its likelihood."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

from ratesym.core.arrays import Vector
from ratesym.core.errors import notify
from ratesym.data.site_patterns import Patterns
from ratesym.data.tree import Tree
from ratesym.models.model import Model
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.standard_errors import StandardErrors, standard_errors
from ratesym.phylo.time_scale import time_unit, with_scaling_applied
from ratesym.phylo.topology import Topology
lazy from ratesym.phylo.ancestors.results import Ancestors

_MOST_CHANGES_LISTED = 4


@dataclass(frozen=True, eq=False, repr=False)
class TreeFit:
    """A tree with its likelihood, and the parameters of the model.

    Attributes
    ----------
    tree : Tree
        Its branch lengths are in `time_unit`, and its inner labels are any bootstrap support.
    log_likelihood : float
        The natural logarithm of the likelihood.
    site_log_likelihoods : numpy.ndarray
        The same for each site, or codon.
    parameterisation, patterns, topology
        The model, the alignment and the tree in the forms that were computed on. They are for internal use.
    fits_lengths : bool
        Whether the branch lengths were fitted, and not given.
    replicates : tuple of Tree
        The best tree of each bootstrap replicate.
    was_interrupted : bool
        Whether Ctrl-C ended the search or the bootstrap early.
    starting_tree : Tree or None
        The tree that `fit_tree` was given, which has any names of inner nodes.
    """

    tree: Tree[float]
    log_likelihood: float
    site_log_likelihoods: Vector
    parameterisation: Parameterisation
    patterns: Patterns
    topology: Topology
    fits_lengths: bool
    replicates: tuple[Tree[float], ...] = ()
    was_interrupted: bool = False
    starting_tree: Tree[float] | None = None

    @property
    def name(self) -> str:
        """The model's name, with +ASC if Lewis's correction was applied."""
        name = self.parameterisation.definition.name
        return f"{name}+ASC" if self.ascertainment else name

    @property
    def ascertainment(self) -> bool:
        """Whether the likelihood is conditional on every site being variable."""
        return self.patterns.is_variable_only

    @property
    def time_unit(self) -> str:
        """What a branch length measures, in words."""
        return time_unit(self.parameterisation.definition)

    @property
    def mean_rate(self) -> float:
        """Expected substitutions for each site, or codon, in one unit of branch length."""
        return self.parameterisation.numeric.mean_rate

    @property
    def parameters(self) -> dict[str, float]:
        """The values of all the parameters, whether fitted, observed or fixed."""
        return dict(self.parameterisation.values)

    @property
    def parameter_changes(self) -> dict[str, list[str]]:
        """For each rate parameter that acts on only a few changes, those changes, such as A↔C or A→G."""
        definition = self.parameterisation.definition
        states = definition.states
        pairs = defaultdict(set)
        for i, j in permutations(range(len(states)), 2):
            for symbol in definition.rates[i][j].free_symbols - set(definition.simplex.symbols):
                pairs[symbol.name].add((i, j))
        changes = {
            name: [
                f"{states[i]}{'↔' if (j, i) in pairs[name] else '→'}{states[j]}"
                for i, j in sorted(pairs[name])
                if i < j or (j, i) not in pairs[name]
            ]
            for name in self.parameters
        }
        return {name: found for name, found in changes.items() if 0 < len(found) <= _MOST_CHANGES_LISTED}

    @property
    def rate_categories(self) -> list[tuple[float, float]]:
        """Each category's weight and relative rate, as IQ-TREE lists them.

        Invariant sites come first, with a rate of 0. The weights sum to 1, and the mean rate is 1.
        """
        model = self.parameterisation.numeric
        weights = model.category_weights * (1 - model.invariant)
        rates = model.category_rates / model.mean_rate
        varying = list(zip(weights.tolist(), rates.tolist(), strict=True))
        return [(model.invariant, 0.0), *varying] if model.invariant else varying

    @property
    def model(self) -> Model:
        """The model with those values, scaled and in rate categories as it was used."""
        definition = self.parameterisation.definition
        unscaled = Model.defined_by(replace(definition, scaled=False))
        return with_scaling_applied(unscaled.subs(self.parameterisation.values), definition.scaled)

    @property
    def sites(self) -> int:
        """The number of sites, or codons."""
        return len(self.site_log_likelihoods)

    @property
    def parameter_count(self) -> int:
        """How many numbers came from the data: branch lengths, fitted parameters and observed frequencies."""
        lengths = len(self.topology.free_branches(len(self.patterns.names))) if self.fits_lengths else 0
        return self.parameterisation.degrees_of_freedom + lengths

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.parameter_count - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with `sites` as the sample size."""
        return math.log(self.sites) * self.parameter_count - 2 * self.log_likelihood

    @cached_property
    def _errors(self) -> StandardErrors:
        engine = Engine(self.patterns, self.parameterisation.numeric, self.topology)
        return standard_errors(engine, self.parameterisation, self.fits_lengths)

    @property
    def standard_errors(self) -> dict[str, float | None]:
        """Those of the fitted parameters, given the topology. One on a bound, or undetermined, has None."""
        return self._errors.parameters if self.parameterisation.free else {}

    @property
    def length_errors(self) -> tuple[float | None, ...]:
        """The standard error of each of `tree.lengths`, where it has one."""
        if not self.fits_lengths:
            return (None,) * len(self.tree.parents)
        branches = [step.branch for step in self.topology.tree_nodes(len(self.patterns.names))]
        errors = self._errors.branches[branches]
        if self.topology.tips == 2:  # The one branch is shown as two halves.
            errors /= 2
        return None, *(None if math.isnan(error) else error for error in errors.tolist())

    def ancestors(self, *, hidden: bool = False) -> Ancestors:
        """Infer the states at the inner nodes, the changes on the branches and the rates of the sites.

        Parameters
        ----------
        hidden : bool
            Whether to keep apart states such as A_on and A_off, which are both seen as A.

        Returns
        -------
        Ancestors
            Posterior probabilities and expectations on `tree`, as arrays, tables and annotated Newick.

        Examples
        --------
        >>> import ratesym as rs
        >>> fit = rs.likelihood({"a": "AC", "b": "AT", "c": "GT"}, "((a:0.1,b:0.1)ab:0.1,c:0.1)top;", "JC69")
        >>> fit.ancestors().likeliest["ab"]
        'AT'
        """
        return Ancestors(self, hidden)

    def newick(self) -> str:
        """Write the tree as Newick text.

        Returns
        -------
        str
            With branch lengths, and any support as the labels of inner nodes.
        """
        return self.tree.newick()

    def __repr__(self) -> str:
        return (
            f"<{self.name} on {len(self.patterns.names)} sequences: log-likelihood {self.log_likelihood:.4f}>"
        )


def result_of(
    engine: Engine, parameterisation: Parameterisation, given_tree: Tree[float] | None = None
) -> TreeFit:
    """The engine's tree and likelihood. Without a `given_tree`, its branch lengths count as fitted."""
    patterns = engine.patterns
    topology = engine.topology
    logs = engine.pattern_log_likelihoods()
    if site := patterns.impossible_site(logs):
        notify(
            f"Site {site} is impossible under this tree and model, so the log-likelihood is minus infinity."
        )
    return TreeFit(
        tree=given_tree or topology.tree(patterns.names),
        log_likelihood=float(logs @ patterns.weights),
        site_log_likelihoods=logs[patterns.of_site],
        parameterisation=parameterisation.normalised(),
        patterns=patterns,
        topology=topology,
        fits_lengths=given_tree is None,
    )
