"""Formulas that are built from P(t): expected identity and its inverse, and site patterns."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import depending_on
from ratesym.algebra.inversion import solved
from ratesym.algebra.linear import in_rows
from ratesym.algebra.presentation import Presenter
from ratesym.checks.composite import Inverts, IsExpectedIdentity, IsPatternProbability
from ratesym.codegen.parameters import Requirement
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, TooLargeError, listed, notify
from ratesym.core.states import state_indices
from ratesym.core.tree import Tree
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import joined
from ratesym.io.expressions import parse_expression
from ratesym.io.newick import parse_newick
from ratesym.models import spectral
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition, t

MAX_BRANCHES = 30
_MOST_EXPANDED_TERMS = 70


def transition_or_name(analysis: Analysis, taken: Sequence[str] = ()) -> tuple[Formula, Presenter]:
    """P(t) in closed form if there is one, and otherwise by name; and the presenter to go on with."""
    try:
        return spectral.transition(analysis, taken)
    except TooLargeError:
        return spectral.unevaluated_transition(analysis), analysis.presenter(taken)


def premises(transition: Formula) -> str:
    """What a statement about a formula made from P(t) and π ends with."""
    return (
        "with π certified and P(t) only named"
        if transition.certificate.is_definition
        else "with π and P(t) certified"
    )


def expected_identity(analysis: Analysis) -> Formula:
    definition, size = analysis.definition, analysis.generator.size
    transition, presenter = transition_or_name(analysis)
    distribution = analysis.distribution(presenter, "find the expected identity")
    plain = sympy.Add(*(share * transition.expr[i, i] for i, share in enumerate(distribution.entries)))

    def plan() -> Recipe:
        recipe = transition.recipe
        terms = map(sympy.Mul, analysis.stable_stationary[0], recipe.entries[:: size + 1])
        return replace(recipe, entries=(sympy.Add(*terms),), shape=())

    statement = f"it is Σ π_i·P_ii(t), {premises(transition)}"
    return Formula.of(
        presenter.namer.fresh("I", "identity"),
        f"{definition.name}: the share of sites that are the same at time 0 and time t",
        [presenter.collected(plain, {t})],
        presenter.where,
        (),
        certificate=IsExpectedIdentity(statement, transition.certified(), distribution, t),
        inputs=transition.inputs,
        plan=plan,
    )


def time_to_identity(analysis: Analysis) -> Formula:
    forward, definition, size = expected_identity(analysis), analysis.definition, analysis.generator.size
    target = sympy.Symbol(analysis.presenter().namer.fresh("identity"))
    law = analysis.stable_stationary[0]
    limit = sympy.Add(*(share**2 for share in law))
    if definition.invariant != 0:
        limit = definition.invariant + (1 - definition.invariant) * limit
    inputs = analysis.parameters.preceded_by(target).requiring(
        Requirement(1 - target, "an identity cannot be above 1"),
        Requirement(target - limit, "the identity must be above that of unrelated sequences", strict=True),
    )
    solution = solved(forward.expr, target, t, depending_on(forward.where, {t}))
    statement = "the certified expected identity, at this time, is the target"
    if by_name := solution is None:
        solution = sympy.Function("inverse")(sympy.Lambda(t, forward.expr), target)
        statement = "it stands for the inverse of the certified expected identity"

    def plan() -> Recipe:
        (function,) = spectral.transition_recipe(analysis).functions
        rows = in_rows(function.symbols, size)
        # The mismatch keeps its digits at small times, where the identity is all but 1.
        mismatch = sympy.Add(
            *(
                share * sympy.Add(*row[:i], *row[i + 1 :])
                for i, (share, row) in enumerate(zip(law, rows, strict=True))
            )
        )
        residual = sympy.Add(mismatch, sympy.Mul(-1, 1 - target, evaluate=False), evaluate=False)
        return Recipe((residual,), (), inputs, (function,), unknown=t)

    return Formula.of(
        t.name,
        f"{definition.name}: the time at which the expected identity has fallen to a given value",
        [solution],
        forward.where,
        (),
        certificate=Inverts(statement, forward.certified(), t, target, by_name),
        inputs=inputs,
        plan=plan,
    )


def _pattern_tree(analysis: Analysis, newick: str) -> tuple[Tree[sympy.Expr], list[sympy.Expr]]:
    """The tree, and a length for each branch: t_1, t_2, … where none is written."""
    if not isinstance(newick, str):
        raise RatesymError('Give the pattern as Newick with states for tips, as in "(A:t1,A:t2,C:t3)".')
    tree, *_ = parse_newick(newick, parse_expression)
    if not 1 < len(tree.parents) <= MAX_BRANCHES + 1:
        raise RatesymError(f"A symbolic tree may have from 1 to {MAX_BRANCHES} branches.")
    namer = analysis.presenter(
        tuple(s.name for x in tree.lengths if x is not None for s in x.free_symbols)
    ).namer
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
    law: Sequence[sympy.Expr],
    matrices: dict[int, list[sympy.Expr]],
    name: Callable[[int, int, sympy.Expr], sympy.Expr] | None = None,
) -> sympy.Expr:
    """Felsenstein's pruning. `name` may abbreviate the partial likelihood of an inner node in a state."""
    size = len(law)
    partial = [[sympy.Integer(int(i in states)) for i in range(size)] for states in allowed]
    for node in reversed(range(1, len(tree.parents))):
        below = partial[node]
        if name and node not in tree.tips:
            below = [name(node, i, value) for i, value in enumerate(below)]
        for i, row in enumerate(in_rows(matrices[node], size)):
            partial[tree.parents[node]][i] *= sympy.Add(
                *(p * x for p, x in zip(row, below, strict=True) if x != 0)
            )
    return sympy.Add(*map(sympy.Mul, law, partial[0]))


def pattern_probability(analysis: Analysis, newick: str) -> Formula:
    definition, states = analysis.definition, analysis.definition.states
    if definition.is_mixture:
        raise RatesymError("Site patterns are derived for equal rates only. Leave out +G and +I.")
    tree, lengths = _pattern_tree(analysis, newick)
    allowed = _allowed_states(definition, tree)
    times = list(dict.fromkeys(s for length in lengths[1:] for s in sorted(length.free_symbols, key=str)))
    transition, presenter = transition_or_name(analysis, [symbol.name for symbol in times])
    distribution = analysis.distribution(presenter, "start at the root")
    branches, moving = range(1, len(tree.parents)), depending_on(transition.where, {t})
    decays = [decay for decay in transition.expr.atoms(sympy.exp) if decay.has(t)]
    is_short = bool(decays) and not moving and (1 + len(decays)) ** len(branches) <= _MOST_EXPANDED_TERMS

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

    def plan() -> Recipe:
        functions = {length: analysis.matrix_function(length) for length in lengths[1:]}
        entries = {node: list(functions[lengths[node]].symbols) for node in branches}
        total = _pruned(tree, allowed, analysis.stable_stationary[0], entries)
        return Recipe((total,), (), inputs, tuple(functions.values()))

    statement = f"it is the sum over all inner states, {premises(transition)}"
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
