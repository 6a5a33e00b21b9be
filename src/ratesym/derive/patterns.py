"""The probability of a site pattern on a symbolic tree."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import sympy

from ratesym.algebra.abbreviations import depending_on
from ratesym.algebra.linear import in_rows
from ratesym.checks.composite import IsPatternProbability
from ratesym.checks.equilibrium import Distribution, GivenDistribution
from ratesym.codegen.parameters import Requirement
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.core.names import joined
from ratesym.data.states import state_indices
from ratesym.data.tree import Tree
from ratesym.derive.transition import premises, transition_or_name
from ratesym.formulas.formula import Formula
from ratesym.io.expressions import parse_expression
from ratesym.io.newick import parse_newick
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, t
from ratesym.substitution.starts import StartLike, start_from

MAX_BRANCHES = 30


_MOST_EXPANDED_TERMS = 70


def _pattern_tree(analysis: Analysis, newick: str) -> tuple[Tree[sympy.Expr], list[sympy.Expr]]:
    """The tree, and a length for each branch: t_1, t_2, … where none is written."""
    if not isinstance(newick, str):
        raise RatesymError('Give the pattern as Newick with states for tips, as in "(A:t1,A:t2,C:t3)".')
    tree, *_ = parse_newick(newick, parse_expression)
    if not 1 < len(tree.parents) <= MAX_BRANCHES + 1:
        raise RatesymError(f"A symbolic tree may have from 1 to {MAX_BRANCHES} branches.")
    namer = analysis.namer([s.name for x in tree.lengths if x is not None for s in x.free_symbols])
    lengths = [sympy.Symbol(namer.fresh(f"t_{k}")) if x is None else x for k, x in enumerate(tree.lengths)]
    if clashes := {s.name for x in lengths for s in x.free_symbols} & {
        s.name for s in analysis.definition.symbols
    }:
        raise RatesymError(f"The branch length {listed(clashes)} has the name of a parameter of the model.")
    if any(length.is_negative for length in lengths):
        raise RatesymError("Branch lengths must not be negative.")
    return tree, lengths


def _allowed_states(definition: Definition, tree: Tree[sympy.Expr]) -> list[list[int]]:
    """The states that each node's label allows."""
    allowed = []
    for node, label in enumerate(tree.labels):
        states = list(range(len(definition.states)))
        if label not in ("?", "-") and (label or node in tree.tips):
            try:
                states = sorted(set(state_indices(definition, label)))
            except RatesymError:
                if node in tree.tips:
                    raise
                notify(f"The label {label} is not a state, so it was taken as the name of an inner node.")
        allowed.append(states)
    if not all(allowed):
        raise RatesymError('Every tip needs a state, or ? for any, as in "(A:t1,A:t2,C:t3)".')
    return allowed


def _pruned(
    tree: Tree[sympy.Expr],
    allowed: list[list[int]],
    pi: Sequence[sympy.Expr],
    matrices: dict[int, list[sympy.Expr]],
    name: Callable[[int, int, sympy.Expr], sympy.Expr] | None = None,
) -> sympy.Expr:
    """Felsenstein's pruning. `name` may abbreviate the partial likelihood of an inner node in a state."""
    size = len(pi)
    partial = [[sympy.Integer(int(i in states)) for i in range(size)] for states in allowed]
    for node in reversed(range(1, len(tree.parents))):
        below = partial[node]
        if name and node not in tree.tips:
            below = [name(node, i, value) for i, value in enumerate(below)]
        for i, row in enumerate(in_rows(matrices[node], size)):
            partial[tree.parents[node]][i] *= sympy.Add(
                *(p * x for p, x in zip(row, below, strict=True) if x != 0)
            )
    return sympy.Add(*map(sympy.Mul, pi, partial[0], strict=False))


def pattern_probability(analysis: Analysis, newick: str, root: StartLike | None = None) -> Formula:
    definition = analysis.definition
    states = analysis.definition.states
    definition.site_rates.require_equal("Site patterns")
    tree, lengths = _pattern_tree(analysis, newick)
    allowed = _allowed_states(definition, tree)
    times = list(dict.fromkeys(s for length in lengths[1:] for s in sorted(length.free_symbols, key=str)))
    start = None if root is None else start_from(definition, root)
    own = start.symbols if start else ()
    if clashes := {symbol.name for symbol in own} & {symbol.name for symbol in times}:
        raise RatesymError(f"{listed(clashes)} names both a branch length and a probability at the root.")
    transition, presenter = transition_or_name(analysis, [symbol.name for symbol in (*times, *own)])
    if start:
        distribution: Distribution = GivenDistribution(definition, start.entries, {})
    else:
        distribution = analysis.distribution(presenter, "start at the root without a distribution there")
    branches = range(1, len(tree.parents))
    moving = depending_on(transition.where, {t})
    decays = [decay for decay in transition.expr.atoms(sympy.exp) if decay.has(t)]
    # The exponentials of equal branches multiply into powers.
    terms = math.prod(math.comb(len(decays) + count, count) for count in Counter(lengths[1:]).values())
    is_short = bool(decays) and not moving and terms <= _MOST_EXPANDED_TERMS

    matrices = {}
    for node in branches:
        renamed = {t: lengths[node]}
        for symbol, value in moving.items():
            renamed[symbol] = presenter.define(value.xreplace(renamed), f"{symbol.name},{node}")
        matrices[node] = [entry.xreplace(renamed) for entry in transition.expr]
        if not is_short:
            labels = (f"P_{joined((a, b))},{node}" for a in states for b in states)
            matrices[node] = [
                presenter.define(e, label) if e.args and not e.is_Function else e
                for e, label in zip(matrices[node], labels, strict=True)
            ]
    partials: dict[tuple[int, int], sympy.Symbol] = {}

    def name(node: int, state: int, value: sympy.Expr) -> sympy.Expr:
        if value != 0:
            value = partials[node, state] = presenter.define(value, f"L_{states[state]},{node}")
        return value

    plain = _pruned(tree, allowed, distribution.entries, matrices, None if is_short else name)
    value = presenter.collected(plain, times) if is_short else plain
    inputs = analysis.parameters.preceded_by(*times).requiring(
        *(Requirement(length, "a branch length is negative") for length in lengths[1:] if not length.is_Atom)
    )

    if start:
        inputs = start.added_to(inputs)

    def plan() -> Recipe:
        functions = {length: analysis.matrix_function(length) for length in lengths[1:]}
        entries = {node: list(functions[lengths[node]].symbols) for node in branches}
        total = _pruned(tree, allowed, start.entries if start else analysis.stable_stationary[0], entries)
        return Recipe((total,), (), inputs, tuple(functions.values()))

    statement = f"it is the sum over all inner states, {premises(transition)}"
    if start:
        statement = statement.replace("π certified and ", "").replace("π and ", "")
    return Formula.of(
        presenter.namer.fresh("p", "Pr"),
        f"{definition.name}: the probability of the site pattern {' '.join(newick.split())}",
        [value],
        presenter.where,
        (),
        certificate=IsPatternProbability(
            statement,
            transition.certified(),
            distribution,
            t,
            tree.parents,
            lengths,
            allowed,
            partials,
            dict(presenter.where),
        ),
        inputs=inputs,
        plan=plan,
    )
