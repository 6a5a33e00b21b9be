"""Formulas that are built from P(t): expected identity and its inverse, and site patterns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import sympy

from ratesym.algebra.certificates import Certified, Definitions, Follows
from ratesym.algebra.field import Rows
from ratesym.algebra.identities import are_equal
from ratesym.algebra.linear import in_rows
from ratesym.algebra.presentation import Presenter, depending_on
from ratesym.codegen.parameters import Requirement
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.core.states import state_indices
from ratesym.core.tree import Tree
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import joined
from ratesym.io.expressions import parse_expression
from ratesym.io.newick import parse_newick
from ratesym.models import equilibrium, spectral
from ratesym.models.analysis import Analysis
from ratesym.models.definition import t

MAX_BRANCHES = 30
_MOST_EXPANDED_TERMS = 70


def transition_or_name(analysis: Analysis, presenter: Presenter) -> Formula:
    """P(t) in closed form if there is one, and otherwise by name."""
    try:
        return spectral.transition(analysis, presenter)
    except TooLargeError:
        analysis.generator.field.begin_task()
        return spectral.unevaluated_transition(analysis)


def _law(analysis: Analysis, presenter: Presenter, purpose: str) -> list[sympy.Expr]:
    analysis.unique_stationary(purpose)
    return analysis.name_stationary(presenter)


def expected_identity(analysis: Analysis) -> Formula:
    definition, presenter, size = analysis.definition, analysis.presenter(), analysis.generator.size
    transition, law = (
        transition_or_name(analysis, presenter),
        _law(analysis, presenter, "find the expected identity"),
    )
    plain = sympy.Add(*(share * transition.expr[i, i] for i, share in enumerate(law)))

    def plan() -> Recipe:
        recipe = transition.recipe
        terms = map(sympy.Mul, analysis.stable_stationary[0], recipe.entries[:: size + 1])
        return replace(recipe, entries=(sympy.Add(*terms),), shape=())

    premises = (transition.certified(), equilibrium.certified_law(analysis, law, presenter))
    statement = "it is Σ π_i·P_ii(t), with π and P(t) certified"
    return Formula.of(
        presenter.namer.fresh("I", "identity"),
        f"{definition.name}: the share of sites that are the same at time 0 and time t",
        [presenter.collected(plain, {t})],
        presenter.where,
        (),
        certificate=Follows(
            statement, premises, [plain], dict(presenter.where), definition.simplex, frozenset({t})
        ),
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
    solution = _solved(forward.expr, target, forward.where)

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
        certificate=_Inverts(
            "the certified expected identity, at this time, is the target", forward.certified(), target
        ),
        inputs=inputs,
        plan=plan,
    )


@dataclass(frozen=True)
class _Inverts:
    statement: str
    forward: Certified
    target: sympy.Symbol

    def verify(self, rows: Rows, where: Definitions) -> bool:
        ((time,),), ((identity,),) = rows, self.forward.rows
        if any(self.forward.where.get(symbol) != definition for symbol, definition in where.items()):
            return False
        if time == _inverse_by_name(identity, self.target):
            return self.forward.holds()
        # The bases are positive wherever the time is finite.
        reached = sympy.powdenest(identity.xreplace({t: time}), force=True)
        return are_equal([[reached]], [[self.target]], {}) and self.forward.holds()


def _inverse_by_name(value: sympy.Expr, target: sympy.Expr) -> sympy.Expr:
    return sympy.Function("inverse")(sympy.Lambda(t, value), target)


def _gathered(total: sympy.Expr, moving: set[sympy.Symbol]) -> sympy.Expr:
    weights: dict[sympy.Expr, sympy.Expr] = {}
    for term in total.args:
        weight, function = term.as_independent(*moving, as_Add=False)
        weights[function] = weights.get(function, 0) + weight
    return sympy.Add(*(weight * function for function, weight in weights.items()))


def _solved(value: sympy.Expr, target: sympy.Expr, where: Mapping[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
    """t such that value = target, by undoing one operation at a time; or else an inverse by name."""
    moving, node, wanted = {t, *depending_on(where, {t})}, value, target
    while node != t:
        if node.is_Add:  # Terms that share their function of time count as one.
            node = _gathered(node, moving)
        inner = [argument for argument in node.args if argument.has(*moving)]
        rest = [argument for argument in node.args if not argument.has(*moving)]
        if len(inner) == 1 and (node.is_Add or node.is_Mul):
            wanted = wanted - sympy.Add(*rest) if node.is_Add else wanted / sympy.Mul(*rest)
        elif isinstance(node, sympy.exp):
            wanted = sympy.log(wanted)
        elif node.is_Pow and inner == [node.base]:
            wanted = wanted ** (1 / node.exp)
        else:
            return _inverse_by_name(value, target)
        node = inner[0]
    return wanted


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


def _pruned(
    tree: Tree[sympy.Expr],
    seen: dict[int, list[int]],
    law: list[sympy.Expr],
    matrices: dict[int, list[sympy.Expr]],
    name: Callable[[int, int, sympy.Expr], sympy.Expr] | None = None,
) -> sympy.Expr:
    """Felsenstein's pruning. `name` may abbreviate the partial likelihood of a node in a state."""
    size = len(law)
    partial = [
        [sympy.Integer(int(i in seen.get(node, range(size)))) for i in range(size)]
        for node in range(len(tree.parents))
    ]
    for node in reversed(range(1, len(tree.parents))):
        below = [
            name(node, i, value) if name and node not in seen else value
            for i, value in enumerate(partial[node])
        ]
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
    everything = list(range(len(states)))
    seen = {
        tip: everything if tree.labels[tip] in ("?", "-") else state_indices(definition, tree.labels[tip])
        for tip in tree.tips
    }
    if not all(seen.values()):
        raise RatesymError('Every tip needs a state, or ? for any, as in "(A:t1,A:t2,C:t3)".')
    times = list(dict.fromkeys(s for length in lengths[1:] for s in sorted(length.free_symbols, key=str)))
    presenter = analysis.presenter(tuple(symbol.name for symbol in times))
    transition, law = transition_or_name(analysis, presenter), _law(analysis, presenter, "start at the root")
    branches, moving = range(1, len(tree.parents)), depending_on(transition.where, {t})
    is_closed = bool(transition.expr.atoms(sympy.exp)) and not moving
    is_short = (
        is_closed and (1 + len(transition.expr.atoms(sympy.exp))) ** len(branches) <= _MOST_EXPANDED_TERMS
    )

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
    plain = _pruned(
        tree,
        seen,
        law,
        matrices,
        None if is_short else lambda node, i, value: presenter.define(value, f"L_{states[i]},{node}"),
    )
    inputs = analysis.parameters.preceded_by(*times).requiring(
        *(Requirement(length, "a branch length is negative") for length in lengths[1:] if not length.is_Atom)
    )

    def plan() -> Recipe:
        functions = {length: analysis.matrix_function(length) for length in lengths[1:]}
        entries = {node: list(functions[lengths[node]].symbols) for node in branches}
        return Recipe(
            (_pruned(tree, seen, analysis.stable_stationary[0], entries),),
            (),
            inputs,
            tuple(functions.values()),
        )

    premises = (transition.certified(), equilibrium.certified_law(analysis, law, presenter))
    statement = "it is the sum over all inner states, with π and P(t) certified"
    varying = frozenset({*times, *(s for s in presenter.where if "," in s.name)})
    return Formula.of(
        presenter.namer.fresh("p", "Pr"),
        f"{definition.name}: the probability of the site pattern {' '.join(newick.split())}",
        [presenter.collected(plain, times) if is_short else plain],
        presenter.where,
        (),
        certificate=Follows(statement, premises, [plain], dict(presenter.where), definition.simplex, varying),
        inputs=inputs,
        plan=plan,
    )
