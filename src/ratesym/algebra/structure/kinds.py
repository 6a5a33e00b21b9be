"""The structures that a rate matrix can have. Each refers to smaller blocks, which have their own."""

from dataclasses import dataclass

import sympy

from ratesym.algebra.structure.block import Block

# For each state, its place in each of the smaller blocks.
Coordinates = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class Structure:
    """`block` is the whole matrix."""

    block: Block

    @property
    def description(self) -> str:
        """Words that can follow "Q has"."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Parts(Structure):
    """Independent parts: Q is the Kronecker sum of each part times its speed, less a constant loss.

    Parts that are multiples of each other are the same object.
    """

    parts: tuple[Block, ...]
    speeds: tuple[sympy.Expr, ...]
    coordinates: Coordinates

    @property
    def description(self) -> str:
        if len(self.parts) == 1:
            return "the same rate of loss from every state"
        return f"independent parts of {' and '.join(str(part.size) for part in self.parts)} states"


@dataclass(frozen=True, eq=False)
class Copies(Structure):
    """Unordered copies of `base`. A state's coordinates are the copies' states, sorted."""

    base: Block
    coordinates: Coordinates

    @property
    def count(self) -> int:
        return len(self.coordinates[0])

    @property
    def description(self) -> str:
        return f"{self.count} unordered copies of a process with {self.base.size} states"


@dataclass(frozen=True, eq=False)
class HiddenClasses(Structure):
    """`base` runs at the speed of a class, which changes by `switching`. Coordinates are (state, class)."""

    base: Block
    switching: Block
    speeds: tuple[sympy.Expr, ...]
    coordinates: Coordinates

    @property
    def description(self) -> str:
        return f"{self.switching.size} hidden rate classes over a process with {self.base.size} states"


@dataclass(frozen=True, eq=False)
class StateClasses(Structure):
    """A rate is its target's weight, times a factor that depends only on the two states' classes.

    `lumped` is the process of the classes. Within a class, a state is forgotten at the rate in `decays`.
    `excesses` say how much larger the factor is within a class than into it.
    """

    classes: tuple[tuple[int, ...], ...]
    weights: tuple[sympy.Expr, ...]
    totals: tuple[sympy.Expr, ...]
    decays: tuple[sympy.Expr, ...]
    excesses: tuple[sympy.Expr, ...]
    lumped: Block

    @property
    def description(self) -> str:
        if len(self.classes) == 1:
            return "rates that depend only on the target"
        return f"rates that depend only on the target and on {len(self.classes)} classes of states"


@dataclass(frozen=True, eq=False)
class TwoLevels(Structure):
    """A rate is its target's `common` one, and within a class its target's `extra` one as well."""

    classes: tuple[tuple[int, ...], ...]
    common: tuple[sympy.Expr, ...]
    extra: tuple[sympy.Expr, ...]

    @property
    def description(self) -> str:
        return "rates that depend only on the target, and on whether the source is of its class"


@dataclass(frozen=True, eq=False)
class Path(Structure):
    """Steps go only between neighbours in `order`."""

    order: tuple[int, ...]

    @property
    def ups(self) -> list[sympy.Expr]:
        return list(map(self.block.rate, self.order, self.order[1:], strict=False))

    @property
    def downs(self) -> list[sympy.Expr]:
        return list(map(self.block.rate, self.order[1:], self.order, strict=False))

    @property
    def losses(self) -> list[sympy.Expr]:
        return [self.block.losses[state] for state in self.order]

    @property
    def description(self) -> str:
        return "steps only between neighbours on a path"


@dataclass(frozen=True, eq=False)
class Walk(Path):
    """A path with constant rates. Its first end, or both, may lose what a further step would take."""

    @property
    def description(self) -> str:
        return "constant rates up and down a path"


@dataclass(frozen=True, eq=False)
class Stages(Path):
    """A path with one rate forwards and none back."""

    @property
    def description(self) -> str:
        return "stages that follow each other at one rate"


@dataclass(frozen=True, eq=False)
class Group(Structure):
    """States are tuples modulo `orders`, and a rate depends only on their difference, as `steps` says."""

    orders: tuple[int, ...]
    steps: dict[tuple[int, ...], sympy.Expr]
    coordinates: Coordinates

    @property
    def description(self) -> str:
        if len(self.orders) == 1:
            return "the same rates all round a cycle"
        return f"the symmetry of a product of cycles of {' and '.join(map(str, self.orders))} states"


@dataclass(frozen=True, eq=False)
class OneWay(Structure):
    """No way leads back to one of the `classes` once it is left. `parts` are their blocks, with losses."""

    classes: tuple[tuple[int, ...], ...]
    parts: tuple[Block, ...]

    @property
    def is_triangular(self) -> bool:
        return len(self.classes) == self.block.size

    @property
    def description(self) -> str:
        if self.is_triangular:
            return "no way back to any state"
        return f"no way back between {len(self.classes)} classes of states"
