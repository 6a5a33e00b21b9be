"""A third way to compute a recipe, which only compiled kernels use: small matrices, many at a time."""

from collections.abc import Sequence

import sympy

from ratesym.codegen.program import DECAY_GROWTH, RATE_GROWTH, BranchlessWriter
from ratesym.codegen.recipe import MatrixFunction, Recipe
from ratesym.markov.side_by_side import MOST_STATES

# Past these, entries on the way could underflow where those of the result do not.
_MOST_JUMPS = 1e30
_SHAPES = (1e-6, 1e5)
# -log of the least double.
_DEEPEST_DECAY = 745.0


def series_body(recipe: Recipe) -> tuple[str, ...]:
    """Lines like those of a closed form, or none if a matrix function is of another kind.

    They also fill in `matrix`, call `routine(matrix, size)` from `markov.side_by_side`, and read it again.
    """
    if recipe.unknown is None and recipe.functions and all(map(_has_series, recipe.functions)):
        return _SeriesWriter(recipe).body()
    return ()


def _has_series(function: MatrixFunction) -> bool:
    is_other = function.reward or function.inverse or function.steps is not None or function.directions
    return function.size <= MOST_STATES and not is_other


class _SeriesWriter(BranchlessWriter):
    def matrix_function(self, function: MatrixFunction, targets: dict[int, str]) -> None:
        emitter = self.emitter
        size = function.size
        time, invariant = function.at_late_values((function.time, function.invariant))
        varying = 1 - invariant
        rates = function.at_late_values(function.rates)
        self.write_rates(time / varying, rates, size)
        if function.shape is not None:
            shape = emitter.value(function.shape.xreplace(function.late)).text
            self.require([f"{shape} >= {_SHAPES[0]}", f"{shape} <= {_SHAPES[1]}"], None)
            emitter.line(f"matrix[0] = {shape}")
            emitter.line(f"gamma_generators(matrix, {size})")
        emitter.line(f"exponentials(matrix, {size})")
        for k, target in targets.items():
            entry = f"matrix[{k}]"
            if invariant != 0:
                entry = f"{emitter.value(varying).text} * {entry}"
                if k % (size + 1) == 0:
                    entry = f"{entry} + {emitter.value(invariant).text}"
            emitter.line(f"{target} = {entry}")

    def write_rates(self, time: sympy.Expr, rates: Sequence[sympy.Expr], size: int) -> None:
        emitter = self.emitter
        factor = emitter.value(time)
        moves = {k: rate for k, rate in enumerate(rates) if k % (size + 1)}
        entries = {
            k: emitter.let(f"{factor.text} * {emitter.value(rate).text}") if rate != 0 else "0.0"
            for k, rate in moves.items()
        }
        for k, entry in entries.items():
            emitter.line(f"matrix[{k}] = {entry}")
        total = emitter.chain("+", list(dict.fromkeys(entries.values())) or ["0.0"])
        self.require([f"abs({total}) <= {_MOST_JUMPS}"], None)
        if self.recipe.watches_rounding and not all(emitter.value(x).safe for x in (time, *moves.values())):
            # The general method's tests of rates that subtract, as if every entry had decayed to nothing.
            self.require_digits((time, *moves.values()), RATE_GROWTH / 2, signed=False)
            for leaving in (time * rate for rate in rates[:: size + 1]):
                allowed = f"{DECAY_GROWTH} * max(1.0, {emitter.value(leaving).size} / {_DEEPEST_DECAY})"
                self.require([f"{emitter.magnitude(leaving)} <= {allowed}"], None)
