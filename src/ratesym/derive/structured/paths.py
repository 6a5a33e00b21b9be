"""The general theorems for paths and cycles, with one matrix's rates put in."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import sympy

from ratesym.algebra.indexed.notation import (
    Cases,
    Factorial,
    NthRoot,
    OverRoots,
    Product,
    Remainder,
    Rule,
    Sentence,
    Table,
    Total,
    entry,
)
from ratesym.algebra.special import exponential
from ratesym.algebra.structure.kinds import Group, Path, Stages, Walk
from ratesym.core.errors import TooLargeError
from ratesym.derive.structured.writer import Writer, legend_of_places, spaced

# The polynomials' recurrence is this deep.
MOST_BIRTH_DEATH_STATES = 50
HALF = sympy.S.Half
ONE = sympy.S.One


@dataclass(frozen=True)
class Leaf:
    """The rule for exp(scale·time·Q), and the eigenvalues of scale·Q as a rule or a table."""

    transition: Rule
    eigenvalues: Rule | Table


def along(writer: Writer, path: Path, body: sympy.Expr, rank: int = 2) -> Rule:
    """A rule whose indices are places on the path."""
    labels = path.block.labels
    indices = (writer.i, writer.j)[-rank:]
    order = [labels[state] for state in path.order]
    legend = (
        *spaced(indices, " and "),
        f" count{'s' if rank == 1 else ''} the states from 0, in the order {', '.join(order)}.",
    )
    is_plain = order == list(map(str, range(len(order))))
    places = tuple((path.order.index(state),) for state in range(len(labels)))
    return Rule(tuple((index,) for index in indices), body, labels, places, () if is_plain else (legend,))


def _from_zero(writer: Writer, path: Path, value: sympy.Expr) -> Rule:
    return Rule(((writer.k,),), value if path.block.has_losses else Cases(0, writer.k, 1, value))


def walk_stationary(writer: Writer, walk: Walk) -> sympy.Expr:
    """At place j."""
    ratio = writer.brief(walk.ups[0], "u", "b") / writer.brief(walk.downs[0], "d", "l")
    size = walk.block.size
    return ONE / size if ratio == 1 else ratio**writer.j / Total(ratio**writer.m, writer.m, 0, size - 1)


def walk(writer: Writer, path: Walk, time: sympy.Symbol, scale: sympy.Expr) -> Leaf:
    """The eigenvectors are sines. With unequal rates and no losses, this is Takács's formula."""
    i, j, k = writer.i, writer.j, writer.k
    size = path.block.size
    up = writer.brief(path.ups[0], "u", "b")
    down = writer.brief(path.downs[0], "d", "l")
    losing_ends = sum(loss != 0 for loss in path.losses)
    period = size + HALF * losing_ends
    turns = (k + HALF * losing_ends) / period
    angle = writer.function((k,), sympy.factor(turns) * sympy.pi, "theta", "phi", "psi")(k)
    mean = up if up == down else sympy.sqrt(up * down)

    def eigenvalue(angle: sympy.Expr) -> sympy.Expr:
        if up == down:
            return (
                sympy.Mul(-2 * scale * up, 1 - sympy.cos(angle), evaluate=False)
                if scale * up == 1
                else -2 * scale * up * (1 - sympy.cos(angle))
            )
        return scale * (2 * mean * sympy.cos(angle) - up - down)

    rate = writer.function((k,), eigenvalue(angle), "lambda", "eta", "nu")(k)
    decay = exponential(rate * time)
    bias = ONE
    if up != down:
        root = sympy.sqrt(up / down) if up.is_Atom and down.is_Atom else mean / down
        bias = writer.presenter.define(root, "rho", "r", "gamma")
    front = bias ** (j - i) * 2 / period
    if losing_ends:
        body = front * Total(sympy.sin((i + 1) * angle) * sympy.sin((j + 1) * angle) * decay, k, 0, size - 1)
    elif up == down:
        term = sympy.cos((i + HALF) * angle) * sympy.cos((j + HALF) * angle) * decay
        body = ONE / size + front * Total(term, k, 1, size - 1)
    else:
        wave = writer.function(
            (i, k), sympy.sin(i * angle) - bias * sympy.sin((i + 1) * angle), "v", "s", "y"
        )
        limit = writer.function((j,), walk_stationary(writer, path), "pi", "p")
        body = limit(j) - front * scale * down * Total(wave(i, k) * wave(j, k) * decay / rate, k, 1, size - 1)
    return Leaf(
        along(writer, path, body), _from_zero(writer, path, eigenvalue(sympy.factor(turns) * sympy.pi))
    )


def _rates_along(
    writer: Writer, values: list[sympy.Expr], *choices: str
) -> Callable[[sympy.Expr], sympy.Expr]:
    return writer.listing([str(place) for place in range(len(values))], values, *choices)


def birth_death_weight(writer: Writer, path: Path) -> Callable[[sympy.Expr], sympy.Expr]:
    """The weights of detailed balance."""
    birth = _rates_along(writer, [*path.ups, sympy.S.Zero], "b", "u", "beta")
    death = _rates_along(writer, [sympy.S.Zero, *path.downs], "d", "l", "delta")
    m = writer.m
    return writer.function((writer.j,), Product(birth(m - 1) / death(m), m, 1, writer.j), "w", "g")


def birth_death(writer: Writer, path: Path, time: sympy.Symbol, scale: sympy.Expr) -> Leaf:
    """Karlin and McGregor's sum over the roots of orthogonal polynomials."""
    i, j, m = writer.i, writer.j, writer.m
    size = path.block.size
    if size > MOST_BIRTH_DEATH_STATES:
        raise TooLargeError(f"A path with unequal rates may have at most {MOST_BIRTH_DEATH_STATES} states.")
    weight = birth_death_weight(writer, path)
    birth = _rates_along(writer, [*path.ups, sympy.S.Zero], "b", "u", "beta")
    death = _rates_along(writer, [sympy.S.Zero, *path.downs], "d", "l", "delta")
    loss = _rates_along(writer, path.losses, "e", "mu", "eta")
    x = writer.symbol("x", "z", "xi")
    name = writer.name("phi", "psi", "f")

    def step(place: sympy.Expr, before: sympy.Expr) -> sympy.Expr:
        return (x + birth(place) + death(place) + loss(place)) * entry(name, place) - death(place) * before

    first = (x + birth(sympy.S.Zero) + loss(sympy.S.Zero)) / birth(sympy.S.Zero)
    later = step(i - 1, entry(name, i - 2)) / birth(i - 1)
    writer.items[name] = Rule(((i,),), Cases(1, i, 1, first, i, 2, later), variables=(x,))
    last = sympy.Integer(size - 1)
    characteristic = Rule((), step(last, entry(name, size - 2)), variables=(x,))
    polynomial = entry(writer.add(characteristic, "chi", "f", "h"))
    norm = Rule((), Total(weight(m) * entry(name, m) ** 2, m, 0, size - 1), variables=(x,))
    term = (
        entry(name, i)
        * entry(name, j)
        * exponential(scale * x * time)
        / entry(writer.add(norm, "W", "N", "Z"))
    )
    body = weight(j) * OverRoots(term, x, polynomial)
    return Leaf(along(writer, path, body), _from_zero(writer, path, scale * NthRoot(writer.k, x, polynomial)))


def stages(writer: Writer, path: Stages, time: sympy.Symbol, scale: sympy.Expr) -> Leaf:
    """The number of steps is Poisson, until the last stage is reached."""
    i, j, m = writer.i, writer.j, writer.m
    last = path.block.size - 1
    rate = scale * writer.brief(path.ups[0], "r", "q")
    poisson = writer.function((m,), (rate * time) ** m * exponential(-rate * time) / Factorial(m), "p", "f")
    body = Cases(0, j, i, poisson(j - i), j, last, 1 - Total(poisson(m), m, 0, last - 1 - i))
    return Leaf(along(writer, path, body), _from_zero(writer, path, -rate))


def fourier(writer: Writer, group: Group, time: sympy.Symbol, scale: sympy.Expr) -> Leaf:
    """The eigenvectors are the group's characters."""
    rank = len(group.orders)
    i, j, k, m = (
        (index,) if rank == 1 else writer.subscripted(index, rank)
        for index in (writer.i, writer.j, writer.k, writer.m)
    )

    def angle(step: tuple[sympy.Expr, ...]) -> sympy.Expr:
        return (
            2
            * sympy.pi
            * sympy.Add(*(a * b / order for a, b, order in zip(k, step, group.orders, strict=True)))
        )

    real = imaginary = sympy.S.Zero
    for step, forward in group.steps.items():
        reverse = tuple(-part % order for part, order in zip(step, group.orders, strict=True))
        if step <= reverse or reverse not in group.steps:
            back = group.steps.get(reverse, 0) if reverse != step else 0
            shortest = tuple(min(s, s - order, key=abs) for s, order in zip(step, group.orders, strict=True))
            real += (
                sympy.Mul(-forward - back, 1 - sympy.cos(angle(shortest)), evaluate=False)
                if (forward + back).is_Number
                else -((forward + back) * (1 - sympy.cos(angle(shortest))))
            )
            imaginary += (forward - back) * sympy.sin(angle(shortest)) if reverse != step else 0
    decay = writer.function(k, scale * real, "sigma" if imaginary != 0 else "lambda", "eta", "nu")(*k)
    turning = writer.function(k, scale * imaginary, "omega", "nu")(*k) if imaginary != 0 else sympy.S.Zero
    total = exponential(decay * time) * sympy.cos(angle(m) - turning * time)
    for index, order in zip(k[::-1], group.orders[::-1], strict=True):
        total = Total(total, index, 0, order - 1)
    offset = writer.function(m, total / math.prod(group.orders), "p", "f")
    body = offset(*(Remainder(b - a, order) for a, b, order in zip(i, j, group.orders, strict=True)))
    labels = group.block.labels
    legend: Sentence
    if rank == 1:
        ring = [label for _, label in sorted(zip(group.coordinates, labels, strict=True))]
        legend = (i[0], " and ", j[0], f" count the states round the cycle from 0: {', '.join(ring)}.")
    else:
        names = [list(map(str, range(order))) for order in group.orders]
        places = legend_of_places(labels, group.coordinates, names)
        legend = ("State ", writer.i, " is (", *spaced(i), "). ", *places)
    characters = tuple(itertools.product(*map(range, group.orders)))
    eigenvalue = scale * real + sympy.I * scale * imaginary
    return Leaf(
        Rule((i, j), body, labels, group.coordinates, (legend,)),
        Rule((k,), eigenvalue, coordinates=characters if rank > 1 else ()),
    )
