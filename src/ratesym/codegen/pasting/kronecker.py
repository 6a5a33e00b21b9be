"""P(t) of independent parts as a loop over the parts' own matrices, found from a recipe's entries."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import sympy

from ratesym.codegen.recipe import Recipe


@dataclass(frozen=True)
class Part:
    """A matrix that starts at `offset` among all the parts' entries, and its state within each whole one."""

    offset: int
    size: int
    states: tuple[int, ...]


@dataclass(frozen=True)
class Product:
    """`recipe` gives the entries of the distinct parts, one matrix after another."""

    recipe: Recipe
    parts: tuple[Part, ...]

    def source(self, arguments: tuple[str, ...], inner: str) -> str:
        """The function `evaluate`. `inner` names the one that computes `recipe`."""
        size = len(self.parts[0].states)
        tables = [
            f"    state_{k} = positions({', '.join(map(str, part.states))})"
            for k, part in enumerate(self.parts, start=1)
        ]
        factors = [
            f"parts[{part.offset} + state_{k}[row] * {part.size} + state_{k}[column]]"
            for k, part in enumerate(self.parts, start=1)
        ]
        lines = [
            f"def evaluate({', '.join([*arguments, 'out'])}):",
            f"    parts = zeros({len(self.recipe.entries)})",
            f"    status = {inner}({', '.join([*arguments, 'parts'])})",
            *tables,
            f"    for row in range({size}):",
            f"        for column in range({size}):",
            f"            out[row * {size} + column] = {' * '.join(factors)}",
            "    return status",
        ]
        return "\n".join(lines)


def as_product(recipe: Recipe) -> Product | None:
    """None unless the loop gives exactly the recipe's entries."""
    if len(recipe.shape) != 2 or len(set(recipe.shape)) != 1 or recipe.signed or recipe.unknown is not None:
        return None
    size = recipe.shape[0]
    symbols = [symbol for function in recipe.functions for symbol in function.symbols]
    # For each symbol: where its matrix starts, its size, and the row and column.
    cells = {
        symbol: (symbols.index(function.symbols[0]), function.size, *divmod(k, function.size))
        for function in recipe.functions
        if function.size < size
        for k, symbol in enumerate(function.symbols)
    }
    factors: list[Counter[sympy.Expr]] = []
    for entry in recipe.entries:
        powers = entry.as_powers_dict()
        if not all(base in cells and power.is_Integer for base, power in sympy.Dict(powers).items()):
            return None
        factors.append(Counter({base: int(power) for base, power in powers.items()}))

    def changes(start: int, end: int) -> list[tuple[int, int, int, int]]:
        return [cells[s] for s in factors[start * size + end].elements() if cells[s][2] != cells[s][3]]

    # Two neighbours of the first state are in the same part if they are neighbours of each other.
    neighbours = [state for state in range(size) if len(changes(0, state)) == 1]
    parts = []
    while neighbours:
        line = [state for state in neighbours if len(changes(neighbours[0], state)) <= 1]
        neighbours = [state for state in neighbours if state not in line]
        offset, count, first, _ = changes(0, line[0])[0]
        own = {0: first} | {state: changes(0, state)[0][3] for state in line}
        nearest = (min(own, key=lambda member: len(changes(member, state))) for state in range(size))
        parts.append(Part(offset, count, tuple(own[member] for member in nearest)))
    if math.prod(part.size for part in parts) != size:
        return None
    for place, found in enumerate(factors):
        row, column = divmod(place, size)
        if found != Counter(symbols[p.offset + p.states[row] * p.size + p.states[column]] for p in parts):
            return None
    return Product(replace(recipe, entries=tuple(symbols), shape=(len(symbols),)), tuple(parts[::-1]))
