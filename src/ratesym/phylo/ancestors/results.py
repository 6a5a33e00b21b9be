"""The ancestors on a fitted tree."""

from collections.abc import Iterator
from functools import cached_property

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify, shortened, suggestion
from ratesym.data.encoding import visible_states
from ratesym.phylo.ancestors.annotations import annotated_newick
from ratesym.phylo.ancestors.names import inner_nodes, with_names_from, with_unique_names
from ratesym.phylo.ancestors.passes import Passes
from ratesym.phylo.tips import tip_numbers
lazy from ratesym.phylo.likelihood.results import TreeFit

type Table = dict[str, NDArray[numpy.generic]]


class Ancestors:
    """The states at the inner nodes of a fitted tree, the changes on its branches and the rates of its sites.

    All are posterior, given the data and the fit's tree and parameters. Each is computed when first used.

    Parameters
    ----------
    fit : TreeFit
        Of sequences or of a trait. `fit.ancestors()` is the same.
    hidden : bool
        Whether to keep apart states such as A_on and A_off, which are both seen as A.

    Attributes
    ----------
    tree : Tree
        The fit's tree, with a name of its own for each inner node: the given one, or else Node1, Node2, ….
    labels : tuple of str
        The label that each of its nodes had before, such as a support.
    states : tuple of str
        In the order of the arrays.
    nodes : tuple of str
        The names of the inner nodes, in preorder. The first is the root.
    trait : str or None
        The trait's name, or None for sequences.
    """

    def __init__(self, fit: TreeFit, hidden: bool = False) -> None:
        self._fit = fit
        self.trait: str | None = getattr(fit, "trait", None)
        patterns = fit.patterns
        if fit.site_log_likelihoods.min() == -numpy.inf:
            site = fit.site_log_likelihoods.argmin() + 1
            subject = f"Site {site}" if self.trait is None else f"The trait {self.trait}"
            raise RatesymError(
                f"{subject} is impossible under this tree and model, so it has no ancestors. Look for a "
                "branch of length 0 between different states, or a rate or frequency of 0."
            )
        tree = fit.tree
        if fit.starting_tree is not None:
            tree = with_names_from(fit.starting_tree, tree, patterns.names)
        self.labels = tree.labels
        self.tree = with_unique_names(tree)
        self.nodes = tuple(self.tree.labels[node] for node in inner_nodes(tree))
        self.states = fit.parameterisation.definition.states
        self._groups = numpy.eye(len(self.states))
        if not hidden:
            self._groups = patterns.letters
            self.states = visible_states(self.states) if self.trait is None else self._seen_trait_states()
        self._counts = patterns.weights
        if fit.ascertainment and len(sites := patterns.sites(~patterns.has_data)):
            self._counts = patterns.weights * patterns.has_data
            notify(
                f"+ASC left out {len(sites)} of the columns: {listed(sites, 8)}. Their ancestors and rates "
                "are the model's prior ones, and they add no changes."
            )
        self._passes = Passes(tree, patterns, fit.parameterisation.numeric)

    def _seen_trait_states(self) -> tuple[str, ...]:
        """States that look alike, such as wet_on and wet_off, differ in their last part."""
        names = [self.states[group.argmax()] for group in self._groups]
        are_merged = self._groups.sum(axis=1) > 1
        return tuple(
            name.rpartition("_")[0] if is_merged else name
            for name, is_merged in zip(names, are_merged, strict=True)
        )

    @cached_property
    def _pattern_probabilities(self) -> Vector:
        return self._passes.state_probabilities(self._groups)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.nodes)}

    def _by_site(self, probabilities: Vector) -> Vector:
        sites = self._fit.patterns.of_site
        return probabilities.take(sites if self.trait is None else sites[0], axis=-2)

    @cached_property
    def probabilities(self) -> Vector:
        """The marginal probabilities, by inner node, site and state. A trait has no axis of sites."""
        return self._by_site(self._pattern_probabilities)

    def __getitem__(self, node: str) -> Vector:
        """Get the marginal probabilities at one inner node.

        Parameters
        ----------
        node : str
            One of `nodes`.

        Returns
        -------
        numpy.ndarray
            By site and state, or for a trait by state.
        """
        if not isinstance(node, str) or node not in self._rows:
            raise RatesymError(
                f"No inner node is named {shortened(repr(node))}. They are {listed(self.nodes, 6)}."
                f"{suggestion(str(node), self.nodes)}"
            )
        return self._by_site(self._pattern_probabilities[self._rows[node]])

    def __iter__(self) -> Iterator[str]:
        return iter(self.nodes)

    @cached_property
    def likeliest(self) -> dict[str, str]:
        """For each inner node, its likeliest state, or the sequence of the likeliest state at each site."""
        states = numpy.array(self.states, object)
        separator = " " if self.trait is None and visible_states(self.states) != self.states else ""
        sites = self._fit.patterns.of_site
        return {
            name: separator.join(states[probabilities.argmax(axis=1)[sites]].tolist())
            for name, probabilities in zip(self.nodes, self._pattern_probabilities, strict=True)
        }

    @property
    def tip_states(self) -> dict[str, tuple[str, ...]]:
        """For a trait, the states that each tip's entry allows. A missing entry allows all."""
        if self.trait is None:
            raise RatesymError("Only a trait has one state for each tip. These are ancestors of sequences.")
        patterns = self._fit.patterns
        allowed = patterns.allowed @ self._groups.T
        sets = [tuple(self.states[k] for k in numpy.flatnonzero(row)) for row in allowed]
        numbers = tip_numbers(self.tree, patterns.names)
        return {name: sets[patterns.codes[numbers[name], 0]] for name in self.tree.tip_names}

    @property
    def branches(self) -> tuple[str, ...]:
        """The name of the node or tip below each branch, in preorder."""
        return self.tree.labels[1:]

    @cached_property
    def changes(self) -> Vector:
        """The expected number of changes over all sites, by branch, from and to. Time runs from the root."""
        changes = self._passes.expected_changes(self._counts)[1:]
        if len(self._groups) < changes.shape[1]:
            changes = self._groups @ changes @ self._groups.T * (1 - numpy.eye(len(self._groups)))
        return changes

    @cached_property
    def possible_changes(self) -> list[tuple[int, int]]:
        """The pairs of places in `states`, from and to, that one change of the model can join."""
        definition = self._fit.parameterisation.definition
        is_direct = numpy.array([[rate != 0 for rate in row] for row in definition.rates], float)
        pairs = numpy.argwhere(self._groups @ is_direct @ self._groups.T).tolist()
        return [(i, j) for i, j in pairs if i != j]

    @cached_property
    def category_probabilities(self) -> Vector:
        """The posterior probability of each of the fit's `rate_categories`, by site and category."""
        return self._passes.category_probabilities()[self._fit.patterns.of_site]

    @property
    def site_rates(self) -> Vector:
        """Each site's posterior mean rate, where the model's mean rate is 1."""
        return self.category_probabilities @ numpy.array(self._fit.rate_categories)[:, 1]

    def state_table(self) -> Table:
        """Tabulate the marginal probabilities, with a row for each inner node and site.

        Returns
        -------
        dict of numpy.ndarray
            For `pandas.DataFrame`. The columns are node, site (not for a trait), the likeliest state, and
            ``p_`` with each state's name.
        """
        rows = self.probabilities.reshape(-1, len(self.states))
        sites = self._fit.sites
        table: Table = {"node": numpy.array(self.nodes, object).repeat(sites)}
        if self.trait is None:
            table["site"] = numpy.tile(numpy.arange(1, sites + 1), len(self.nodes))
        table["state"] = numpy.array(self.states, object)[rows.argmax(axis=1)]
        return table | {f"p_{state}": column for state, column in zip(self.states, rows.T, strict=True)}

    def change_table(self) -> Table:
        """Tabulate the expected changes, with a row for each branch and each change that the model has.

        Returns
        -------
        dict of numpy.ndarray
            For `pandas.DataFrame`. The columns are node, parent, from, to and expected.
        """
        before, after = numpy.array(self.possible_changes, int).reshape(-1, 2).T
        labels = numpy.array(self.tree.labels, object)
        states = numpy.array(self.states, object)
        return {
            "node": labels[1:].repeat(len(before)),
            "parent": labels[list(self.tree.parents[1:])].repeat(len(before)),
            "from": numpy.tile(states[before], len(self.branches)),
            "to": numpy.tile(states[after], len(self.branches)),
            "expected": self.changes[:, before, after].ravel(),
        }

    def rate_table(self) -> Table:
        """Tabulate the posterior rates, with a row for each site.

        Returns
        -------
        dict of numpy.ndarray
            For `pandas.DataFrame`. The columns are site, the mean rate, the likeliest category, that
            category's rate, and ``p_`` with each category's number. Invariant sites are category 0.
        """
        probabilities = self.category_probabilities
        first = 0 if self._fit.parameterisation.numeric.invariant else 1
        likeliest = probabilities.argmax(axis=1)
        table: Table = {
            "site": numpy.arange(1, len(probabilities) + 1),
            "rate": self.site_rates,
            "category": likeliest + first,
            "category_rate": numpy.array(self._fit.rate_categories)[likeliest, 1],
        }
        return table | {f"p_{number}": column for number, column in enumerate(probabilities.T, first)}

    def newick(self) -> str:
        """Write the tree as Newick text, with the ancestors and changes in comments.

        Returns
        -------
        str
            Each comment, such as [&state="A",probability=0.9,changes=0.2], follows its node's name.
        """
        return annotated_newick(self)

    def nexus(self) -> str:
        """Write `newick` inside a NEXUS file, which is where FigTree looks for such comments.

        Returns
        -------
        str
            A block of trees, with the one tree.
        """
        return f"#NEXUS\nbegin trees;\n\ttree ancestors = [&R] {self.newick()}\nend;\n"

    def __repr__(self) -> str:
        subject = f"{self._fit.sites} sites" if self.trait is None else self.trait
        return f"<Ancestors of {subject} at {len(self.nodes)} inner nodes, under {self._fit.name}>"
