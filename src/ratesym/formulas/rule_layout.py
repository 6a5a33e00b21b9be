"""The rules and tables of an indexed formula, as equations and sentences."""

import itertools
import re
from collections import defaultdict

import sympy

from ratesym.algebra.abbreviations import depending_on, symbols_in
from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.notation import Blocks, Indexed, Rule, Sentence, Table
from ratesym.core.names import natural_order
from ratesym.formulas.grids import Grid
from ratesym.formulas.layout import Equation, Lines, Name, grouped
from ratesym.formulas.notation import shown


def _rule_equations(name: str, rule: Rule, indexed: Indexed) -> list[Equation]:
    # An argument with several coordinates is shown as the state that they belong to: i for i_1 and i_2.
    index = tuple(
        sympy.Symbol(symbols[0].name.partition("_")[0]) if len(symbols) > 1 else symbols[0]
        for symbols in rule.indices
    )
    left = shown(notation.entry(name, *index), indexed)
    return [([Name(name, left=left)], shown(rule.body, indexed))]


def _named_after_labels(table: Table) -> list[int]:
    """The places, if there are several, whose values are named after their labels, as pi_A is."""
    places = defaultdict(list)
    for (k, *others), value in table.cells.items():
        label = table.labels[k]
        for ending in {label, re.sub(r"^\D+(?=\d+$)", "", label)}:
            if not others and value.is_Symbol and value.name.endswith(ending):
                places[value.name.removesuffix(ending), label.removesuffix(ending)].append(k)
    most = max(places.values(), key=len, default=[])
    return sorted(most, key=lambda k: natural_order(table.labels[k])) if len(most) > 3 else []


def _table_equations(name: str, table: Table, indexed: Indexed) -> Lines:
    others = set(range(len(table.labels))) - set(_named_after_labels(table))
    order = sorted(others, key=lambda k: natural_order(table.labels[k]))
    forms = {value: shown(value, indexed) for value in {sympy.S.Zero, *table.cells.values()}}
    if table.rank == 2 and len(table.cells) > 2 * len(order) - 2:
        labels = [table.labels[k] for k in order]
        rows = [[forms[table.cells.get((a, b), sympy.S.Zero)] for b in order] for a in order]
        taken = [*symbols_in(indexed.expressions), *indexed.where]
        return [Grid(name, rows, labels, labels, table.variables, taken)]
    entries = {
        tuple(table.labels[k] for k in position): forms[table.cells.get(position, sympy.S.Zero)]
        for position in itertools.product(order, repeat=table.rank)
    }
    return grouped(name, entries, table.variables) if entries else []


def _blocks_equations(name: str, blocks: Blocks, indexed: Indexed) -> list[Equation]:
    singles = [
        (blocks.labels[states[0]], stay) for states, stay in blocks.blocks if not isinstance(stay, str)
    ]
    singles.sort(key=lambda pair: natural_order(pair[0]))
    return [
        ([Name(name, (label,) * (1 if blocks.is_diagonal else 2))], shown(stay, indexed))
        for label, stay in singles
    ]


def equations(indexed: Indexed) -> tuple[Lines, Lines]:
    """Those of the head, and those of all that it refers to."""
    found: list[Lines] = []
    for name, item in indexed.items.items():
        match item:
            case Rule():
                found.append(_rule_equations(name, item, indexed))
            case Table():
                found.append(_table_equations(name, item, indexed))
            case Blocks():
                found.append(_blocks_equations(name, item, indexed))
    abbreviations: list[Equation] = [([Name(symbol.name)], value) for symbol, value in indexed.where.items()]
    return found[0], [*itertools.chain(*found[1:]), *abbreviations]


def sentences(indexed: Indexed) -> list[Sentence]:
    """What the indices stand for, and the tables that a sentence says better."""
    found: list[Sentence] = []
    for name, item in indexed.items.items():
        letter = sympy.Symbol(name)
        if isinstance(item, Rule):
            start: Sentence = () if name == indexed.head else ("In ", letter, ": ")
            found += [(*start, *legend) for legend in item.legend]
        elif isinstance(item, Blocks) and not item.is_diagonal:
            found.append((letter, " is 0 between its blocks. The sum includes the term with no steps."))
            for states, block in item.blocks:
                if isinstance(block, str):
                    members = ", ".join(sorted((item.labels[state] for state in states), key=natural_order))
                    found[-1] += (f" On {members} it is ", sympy.Symbol(block), ".")
        elif isinstance(item, Table) and (places := _named_after_labels(item)):
            first, second = (
                (shown(notation.entry(name, k), indexed), " is ", item.cells[k,]) for k in places[:2]
            )
            found.append((*first, ", ", *second, ", and so on."))
    bound = {variable for item in indexed.items.values() for variable in getattr(item, "variables", ())}
    for variable in sympy.ordered(bound):
        if functions := list(depending_on(indexed.where, [variable])):
            listed = [part for function in functions for part in (", ", function)][1:]
            found.append((*listed, " depends on " if len(functions) == 1 else " depend on ", variable, "."))
    # A derivative has its original's indices.
    tails = [sentence[3:] if sentence[0] == "In " else sentence for sentence in found]
    return [sentence for k, sentence in enumerate(found) if tails[k] not in tails[:k]]
