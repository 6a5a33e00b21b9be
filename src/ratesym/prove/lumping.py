"""Whether the process is still Markov when states are merged into groups."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import sympy

from ratesym.checks.proofs import GroupTotals
from ratesym.core.errors import RatesymError, listed
from ratesym.core.names import joined
from ratesym.data.states import state_indices
from ratesym.formulas.proof import Proof, Step
from ratesym.prove.equalities import counterexample, decide
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, with_diagonal

Partition = str | Iterable[str | Iterable[str]] | Mapping[str, str | Iterable[str]]


def _groups(definition: Definition, partition: Partition) -> dict[str, list[int]]:
    if isinstance(partition, str):
        partition = re.split(r"[/|;]" if re.search(r"[/|;]", partition) else r"[,\s]+", partition.strip())
    if not isinstance(partition, Iterable):
        raise RatesymError('Give the groups of states as "AG/CT" or as a list of lists.')
    members = [
        state_indices(definition, g)
        for g in (partition.values() if isinstance(partition, Mapping) else partition)
    ]
    uses = Counter(index for group in members for index in group)
    if misplaced := [state for k, state in enumerate(definition.states) if uses[k] != 1]:
        raise RatesymError(
            f"Every state must be in exactly one group, which is not so for {listed(misplaced)}."
        )
    if len(members) < 2 or not all(members):
        raise RatesymError('There must be at least two groups, none empty, as in "AG/CT".')
    names = (
        partition
        if isinstance(partition, Mapping)
        else (joined(tuple(definition.states[k] for k in g)) for g in members)
    )
    return dict(zip(map(str, names), members, strict=True))


def _into(definition: Definition, state: int, group: list[int]) -> sympy.Expr:
    return sympy.Add(*(definition.rates[state][target] for target in group))


def lumpability(analysis: Analysis, partition: Partition) -> Proof:
    definition = analysis.definition
    groups = _groups(analysis.definition, partition)
    analysis.renew_budget()
    letter = analysis.namer().stem("q", "Q")
    steps = [
        Step(
            "By Kemeny and Snell's criterion, the groups form a Markov process from every start exactly when "
            "all states of a group have the same total rate into each other group."
        )
    ]
    sides = []
    totals = []
    names: dict[sympy.Symbol, tuple[int, int]] = {}
    for source in groups.values():
        for place, (name, target) in enumerate(groups.items()):
            if source is not target and len(source) > 1:
                rates = [_into(definition, state, target) for state in source]
                sides += [(rates[0], rate) for rate in rates[1:]]
                labels = [sympy.Symbol(f"{letter}_{definition.states[state]}→{name}") for state in source]
                names |= {label: (state, place) for label, state in zip(labels, source, strict=True)}
                totals += list(zip(labels, rates, strict=True))
    steps.append(Step("Those totals are:", tuple(totals)))
    decision = decide(analysis, sides)
    over = f"lumpable over {listed(groups)}"
    verdict, last = {
        True: (f"{definition.name} is {over}.", "They agree within every group."),
        False: (f"{definition.name} is not {over}.", "No positive rates make them agree within every group."),
        None: (
            f"With positive rates, {definition.name} is {over} exactly when:",
            "Equating them gives the conditions.",
        ),
    }[decision.holds]
    example = {} if decision.holds else counterexample(analysis, sides)
    evidence = GroupTotals(definition, list(groups.values()), names, decision.hints)
    return Proof(verdict, decision.holds, decision.conditions, (*steps, Step(last)), evidence, example)


def lumped(analysis: Analysis, partition: Partition) -> Definition:
    """The process on the groups, on the same time scale."""
    definition = analysis.definition
    groups = _groups(analysis.definition, partition)
    if lumpability(analysis, partition).holds is not True:
        raise RatesymError(
            f"{definition.name} is not lumpable over {listed(groups)}. lumpability() says why."
        )
    rates = [
        [_into(definition, source[0], target) for target in groups.values()] for source in groups.values()
    ]
    return replace(
        definition,
        name=f"{definition.name}, lumped",
        states=tuple(groups),
        rates=with_diagonal(rates),
        scaled=False,
        substitution_rate=None,
        speed=analysis.plain_scale,
    )
