"""Rules that are a theorem about their parts. The check is that the whole matrix meets its conditions."""

import itertools
from dataclasses import dataclass

import sympy

from ratesym.algebra.indexed.notation import (
    At,
    AtZero,
    Blocks,
    Entry,
    OverPaths,
    Replaced,
    Rule,
    Table,
    entry,
)
from ratesym.checks.equilibrium import closure
from ratesym.checks.indexed.claim import ZERO, Claim, Printed, Refuted, Spectrum, once_each, require


def _axis(rule: Rule, node: sympy.Expr) -> int:
    """Which coordinate of both states the entry is taken at."""
    pairs = list(zip(*rule.indices, strict=True))
    require(isinstance(node, Entry) and node.indices in pairs)
    return pairs.index(node.indices)


def _grid(rule: Rule, sizes: dict[int, int], count: int) -> dict[tuple[int, ...], int]:
    """The state at each place, if the states fill a grid of these sizes."""
    require(sorted(sizes) == list(range(len(rule.indices[0]))) and len(rule.coordinates) == count)
    require(sorted(rule.coordinates) == list(itertools.product(*(range(sizes[k]) for k in sorted(sizes)))))
    return {place: state for state, place in enumerate(rule.coordinates)}


@dataclass(frozen=True, eq=False)
class KroneckerSum(Claim):
    """exp(A ⊕ B) = exp(A) ⊗ exp(B). A part may have its own speed, and a scalar part is exp(c·time)."""

    def _factors(self, printed: Printed) -> tuple[dict[int, tuple[Claim, sympy.Expr]], sympy.Expr]:
        """The part and speed on each axis, and the scalar part."""
        rule = printed.rule(self.name)
        along = {}
        scalar = ZERO
        for factor in sympy.Mul.make_args(rule.body):
            if isinstance(factor, sympy.exp):
                scalar += factor.args[0] / self.time / self.scale
                continue
            node, variable, time = factor.args if isinstance(factor, At) else (factor, self.time, self.time)
            axis = _axis(rule, node)
            part = self.part(node.name)
            require(axis not in along and (part.time, part.scale) == (variable, self.scale))
            along[axis] = part, time / self.time
        return along, scalar

    def follow(self, printed: Printed) -> None:
        along, scalar = self._factors(printed)
        sizes = {axis: len(part.rates) for axis, (part, _) in along.items()}
        grid = _grid(printed.rule(self.name), sizes, len(self.rates))
        terms = [(state, state, scalar) for state in grid.values()]
        for axis, (part, speed) in along.items():
            for a, b, rate in part.terms():
                term = speed * rate
                places = (place for place in grid if place[axis] == a)
                terms += [(grid[at], grid[(*at[:axis], b, *at[axis + 1 :])], term) for at in places]
        printed.require_matrix(self.rates, terms)

    def eigenvalues(self, printed: Printed) -> Spectrum:
        self.follow(printed)
        along, scalar = self._factors(printed)
        spectra = {part: part.spectrum(printed) for part in self.parts}
        scaled = [[speed * value for value in spectra[part]] for part, speed in along.values()]
        return once_each(sympy.Add(self.scale * scalar, *choice) for choice in itertools.product(*scaled))


@dataclass(frozen=True, eq=False)
class Switching(Claim):
    """Q = D ⊗ B + S ⊗ I is S - x·D at x = -B, and these blocks commute. So exp(Q) is exp(S - x·D) there.

    A third part is S itself, where the rule has a case for x = 0 or the eigenvalues are wanted.
    """

    def _pieces(self, printed: Printed) -> tuple[Claim, Claim, sympy.Symbol]:
        rule = printed.rule(self.name)
        require(isinstance(rule.body, Replaced))
        visible, time, x, hidden = rule.body.args
        if isinstance(hidden, AtZero):
            require(hidden.args[:3] == (entry(self.parts[-1].name, *hidden.args[3].args[1:]), x, 1))
            require(len(self.parts) == 3)
            hidden = hidden.args[3]
        require((_axis(rule, visible), _axis(rule, hidden)) == (0, 1))
        base = self.part(visible.name)
        classes = self.part(hidden.name)
        require((base.time, base.scale, classes.time, classes.scale) == (time, 1, self.time, self.scale))
        return base, classes, x

    def follow(self, printed: Printed) -> None:
        base, classes, x = self._pieces(printed)
        grid = _grid(printed.rule(self.name), {0: len(base.rates), 1: len(classes.rates)}, len(self.rates))
        terms = []
        for c, d, rate in classes.terms():
            switch = rate.xreplace({x: ZERO})
            speed = -rate.diff(x)
            require(printed.is_free_of([switch, speed], x))
            terms += [(grid[a, c], grid[a, d], switch) for a in range(len(base.rates))]
            terms += [(grid[a, c], grid[b, d], speed * change) for a, b, change in base.terms()]
        printed.require_matrix(self.rates, terms)
        for switching in self.parts[2:]:
            require(
                (switching.time, switching.scale, len(switching.rates))
                == (self.time, self.scale, len(classes.rates))
            )
            printed.require_matrix(
                switching.rates, ((c, d, r.xreplace({x: ZERO})) for c, d, r in classes.terms())
            )

    def eigenvalues(self, printed: Printed) -> Spectrum:
        self.follow(printed)
        base, classes, x = self._pieces(printed)
        require(len(self.parts) == 3)
        general = classes.spectrum(printed)
        at_zero = self.parts[-1].spectrum(printed)
        return once_each(
            printed.expansion.at(value, x, -visible)
            for visible in base.spectrum(printed)
            for value in (at_zero if visible == 0 else general)
        )


@dataclass(frozen=True, eq=False)
class Triangular(Claim):
    """Dyson's series for exp(X + q) has finitely many terms if q leads from no block of X back to it."""

    def _pieces(self, printed: Printed) -> tuple[Blocks, Table]:
        rule = printed.rule(self.name)
        require(isinstance(rule.body, OverPaths) and not rule.coordinates)
        require(rule.body.args[2:] == (self.time, *sum(rule.indices, ())))
        blocks, table = (printed.indexed.items.get(name.name) for name in rule.body.args[:2])
        if not (isinstance(blocks, Blocks) and isinstance(table, Table)):
            raise Refuted
        return blocks, table

    def _exponent(self, stay: sympy.Expr) -> sympy.Expr:
        require(stay == 1 or isinstance(stay, sympy.exp))
        return ZERO if stay == 1 else stay.args[0] / self.time

    def follow(self, printed: Printed) -> None:
        blocks, table = self._pieces(printed)
        listed = [(state, k) for k, (states, _) in enumerate(blocks.blocks) for state in states]
        require(sorted(state for state, _ in listed) == list(range(len(self.rates))))
        block_of = dict(listed)
        steps: list[set[int]] = [set() for _ in blocks.blocks]
        for a, b in table.cells:
            steps[block_of[a]].add(block_of[b])
        reach = closure(steps)
        require(not any(k in reach[onward] for k, targets in enumerate(steps) for onward in targets))
        terms = [(a, b, rate / self.scale) for (a, b), rate in table.cells.items()]
        for states, block in blocks.blocks:
            if isinstance(block, str):
                part = self.part(block)
                require((part.time, part.scale, len(part.rates)) == (self.time, self.scale, len(states)))
                terms += [(states[a], states[b], rate) for a, b, rate in part.terms()]
            else:
                require(len(states) == 1)
                terms.append((states[0], states[0], self._exponent(block) / self.scale))
        printed.require_matrix(self.rates, terms)

    def eigenvalues(self, printed: Printed) -> Spectrum:
        self.follow(printed)
        found = []
        for _, block in self._pieces(printed)[0].blocks:
            found += self.part(block).spectrum(printed) if isinstance(block, str) else [self._exponent(block)]
        return once_each(found)
