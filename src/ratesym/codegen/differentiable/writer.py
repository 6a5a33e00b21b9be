"""A recipe as the body of one function in neutral text, which ends with `return`."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.linear import in_rows
from ratesym.codegen.differentiable.routines import LARGEST_SHAPE
from ratesym.codegen.differentiable.scalars import ATOM, POWER, PRODUCT, Scalars
from ratesym.codegen.differentiable.smooth_form import SmoothForm, smooth_form
from ratesym.codegen.recipe import Flat, MatrixFunction, Recipe, product_entries
from ratesym.core.errors import RatesymError

# A larger matrix is written as tables, which are shorter and compile far sooner.
_MOST_STATES_IN_ROWS = 8
# A rate that is exactly zero may be computed as a rounding error below it.
_ROUNDING = sympy.Rational(1, 10**14)


@dataclass(frozen=True)
class Body:
    lines: list[str]
    method: str
    notes: list[str]


def body(recipe: Recipe, arguments: Sequence[str], taken: Sequence[str]) -> Body:
    """`taken` are names that no variable may have."""
    _refuse_unsuitable(recipe)
    first = _Writer(recipe, arguments, taken, set())
    first.body()
    shared = {node for node, count in first.scalars.visits.items() if count > 1}
    return _Writer(recipe, arguments, taken, shared).body()


def _refuse_unsuitable(recipe: Recipe) -> None:
    functions = recipe.functions
    if len(recipe.shape) > 2 or any(function.directions for function in functions):
        raise RatesymError(
            "This formula is a derivative, and JAX, PyTorch and Stan take derivatives themselves. "
            "Export the formula that it was taken of."
        )
    reasons = {
        "is found by solving an equation": recipe.unknown is not None,
        "needs the logarithm of a matrix": any(function.inverse for function in functions),
        "needs an integral over histories": any(function.reward for function in functions),
        "has a whole number of steps": any(function.steps is not None for function in functions),
        "has no derivative where eigenvalues meet": recipe.robust not in ((), recipe.entries),
    }
    for reason, applies in reasons.items():
        if applies:
            raise RatesymError(
                f"This formula {reason}, so it cannot be exported as differentiable code. "
                "Export P(t) and compute it from that, or choose python, c, r or julia."
            )


class _Writer:
    def __init__(
        self, recipe: Recipe, arguments: Sequence[str], taken: Sequence[str], shared: set[sympy.Basic]
    ) -> None:
        self.recipe = recipe
        self.scalars = Scalars(dict(zip(recipe.parameters.symbols, arguments, strict=True)), taken, shared)
        self.methods: dict[str, None] = {}
        self.notes: list[str] = []
        self._matrices: dict[Flat, str] = {}

    def body(self) -> Body:
        scalars = self.scalars
        parameters = self.recipe.parameters
        unsigned = [scalars.text(s) for s in parameters.symbols if s in parameters.frequencies]
        for simplex in parameters.simplices:
            total = scalars.let("total", scalars.text(sympy.Add(*simplex.symbols) / simplex.total))
            for symbol in simplex.symbols:
                name = scalars.text(symbol)
                scalars.known[symbol] = (
                    scalars.let(f"f_{name.removeprefix('pi_')}", f"{name} / {total}"),
                    ATOM,
                )
        if parameters.simplices:
            self.notes.append("Frequencies are divided by their sum.")
        result = self._result([self._matrix_function(function) for function in self.recipe.functions])
        positive = []
        for requirement in parameters.requirements:
            value = requirement.value
            if requirement.strict:
                positive.append(scalars.text(value))
            else:
                unsigned.append(scalars.text(value if value.is_Symbol else value + _ROUNDING))
        for shape in self._discrete_shapes():
            unsigned.append(scalars.text(LARGEST_SHAPE - shape))
            self.notes.append(f"The gamma shape may be {LARGEST_SHAPE} at most.")
        if unsigned or positive:
            bounds = ", ".join(f"[{', '.join(dict.fromkeys(part))}]" for part in (unsigned, positive))
            result = f"checked({scalars.let('result', result)}, {bounds})"
        return Body(
            [*scalars.lines, f"return {result}"], " and ".join(self.methods) or "closed form", self.notes
        )

    def _discrete_shapes(self) -> list[sympy.Expr]:
        calls = (node for node in self.scalars.visits if type(node).__name__ == "gamma_mean_below")
        return list(dict.fromkeys(call.args[1] for call in calls if not call.is_number))

    def _matrix(self, stem: str, entries: Flat, width: int) -> str:
        if entries not in self._matrices:
            if len(entries) == width**2 and width > _MOST_STATES_IN_ROWS and any(entries):
                text = self._tables(entries, width)
            else:
                text = f"matrix([{', '.join(map(self.scalars.listed, in_rows(entries, width)))}])"
            self._matrices[entries] = self.scalars.let(stem, f"balanced({text})" if stem == "Q" else text)
        return self._matrices[entries]

    def _tables(self, entries: Flat, size: int) -> str:
        """Each entry that is not 0, as a constant times frequencies times the rest. Those seldom differ."""
        places = [k for k, entry in enumerate(entries) if entry != 0]
        frequencies = self.recipe.parameters.frequencies
        split = []
        for place in places:
            constant, factors = entries[place].as_coeff_mul()
            frequency = sympy.Mul(*(factor for factor in factors if factor in frequencies))
            split.append((constant, frequency, sympy.Mul(*(f for f in factors if f not in frequencies))))
        names = []
        for stem, column in zip(("constants", "targets", "factors"), zip(*split, strict=True), strict=True):
            distinct = {value: k for k, value in enumerate(dict.fromkeys(column))}
            if stem == "constants" and len(distinct) > len(column) / 4:
                names.append(self.scalars.let(stem, f"vector({self.scalars.listed(column)})"))
            elif list(distinct) != [1] or (stem == "factors" and not names):
                indices = [distinct[value] for value in column]
                names.append(self.scalars.let(stem, f"pick({self.scalars.listed(distinct)}, {indices})"))
        return f"sparse({size}, {places}, {' * '.join(names)})"

    def _rate_matrix(self, function: MatrixFunction) -> str:
        size = function.size
        changes = tuple(sympy.S.Zero if k % (size + 1) == 0 else x for k, x in enumerate(function.rates))
        is_new = changes not in self._matrices
        name = self._matrix("Q", changes, size)
        frequencies = self.recipe.parameters.simplex.symbols
        if is_new and size > _MOST_STATES_IN_ROWS and len(frequencies) == size:
            # Spelled out, the mean rate would have a term for each pair of states.
            mean = sympy.expand(sympy.Add(*(frequencies[k // size] * x for k, x in enumerate(changes))))
            for factor in sympy.Mul.make_args(function.time):
                base, exponent = factor.as_base_exp()
                if exponent == -1 and base.is_Add and mean.is_Add:
                    whole = sympy.expand(base)
                    ratio = whole.as_ordered_terms()[0] / mean.as_ordered_terms()[0]
                    if ratio.is_number and sympy.expand(ratio * mean) == whole:
                        call = f"mean_rate({name}, vector({self.scalars.listed(frequencies)}))"
                        text = f"{self.scalars.text(ratio, PRODUCT)} * {self.scalars.let('mean', call)}"
                        self.scalars.known[base] = text, PRODUCT
        return name

    def _matrix_function(self, function: MatrixFunction) -> str:
        scalars = self.scalars
        form = smooth_form(function.rates, function.shortcuts, self.recipe.parameters.simplices)
        rates = "" if form else self._rate_matrix(function)
        time = scalars.named("time", function.time / (1 - function.invariant))
        shape = "" if function.shape is None else scalars.named("shape", function.shape)
        if form:
            self.methods["closed form in divided differences"] = None
            text = self._closed_form(form, function.size, time, shape)
        else:
            self.methods["uniformisation with squaring"] = None
            exponent = f"{time} * {rates}"
            text = (
                f"exponential(gamma_generator({exponent}, {shape}))" if shape else f"exponential({exponent})"
            )
        name = scalars.let("P", text)
        if function.invariant != 0:
            fixed, varying = (scalars.text(x, PRODUCT) for x in (function.invariant, 1 - function.invariant))
            name = scalars.let("P", f"{fixed} * identity({name}) + {varying} * {name}")
        for k, symbol in enumerate(function.symbols):
            scalars.known[symbol] = f"{name}[{k // function.size}, {k % function.size}]", ATOM
        return name

    def _closed_form(self, form: SmoothForm, size: int, time: str, shape: str) -> str:
        scalars = self.scalars
        limit = self._matrix("limit", form.limit, size)
        base = scalars.named("eigenvalue_", form.base)
        exponent = f"gamma_exponent({base} * {time}, {shape})" if shape else f"{base} * {time}"
        exponent = scalars.let("exponent", exponent)
        text = f"exp({exponent}) * identity({limit}) - exp_minus_one({exponent}) * {limit}"
        for mode in form.modes:
            points = f"{scalars.named('eigenvalue_', mode.eigenvalue)}, {base}, {time}"
            slope = f"gamma_slope({points}, {shape})" if shape else f"exp_slope({points})"
            weight = scalars.let("weight_", f"{scalars.text(mode.weight, PRODUCT)} * {slope}")
            text += f" + {weight} * {self._matrix('mode_', mode.matrix, size)}"
        return text

    def _result(self, matrices: list[str]) -> str:
        recipe = self.recipe
        if not recipe.shape:
            return self.scalars.argument(recipe.entries[0])
        if len(recipe.shape) == 1:
            return f"vector({self.scalars.listed(recipe.entries)})"
        whole = self._weighted_sum(matrices) or self._kronecker_product(matrices)
        return whole or self._matrix("result", recipe.entries, recipe.shape[1])

    def _weighted_sum(self, matrices: list[str]) -> str | None:
        """The result in whole matrices, if it is a mixture of them."""
        functions = self.recipe.functions
        entries = self.recipe.entries
        if not functions or any(self.recipe.shape != (f.size, f.size) for f in functions):
            return None
        weights = [entries[0].diff(function.symbols[0]) for function in functions]
        if any(not weight.free_symbols <= {*self.recipe.parameters.symbols} for weight in weights):
            return None
        for k, entry in enumerate(entries):
            if entry != sympy.Add(*(w * f.symbols[k] for w, f in zip(weights, functions, strict=True))):
                return None
        return " + ".join(
            name if weight == 1 else f"{self.scalars.text(weight, POWER)} * {name}"
            for weight, name in zip(weights, matrices, strict=True)
        )

    def _kronecker_product(self, matrices: list[str]) -> str | None:
        """The result in whole matrices, if it is still the product that the recipe was made as."""
        recipe = self.recipe
        if not recipe.parts or max(recipe.parts) >= len(matrices):
            return None
        factors = [recipe.functions[k] for k in recipe.parts]
        sizes = [factor.size for factor in factors]
        if recipe.shape != (math.prod(sizes),) * 2 or recipe.entries != product_entries(
            factors, recipe.states
        ):
            return None
        text = matrices[recipe.parts[0]]
        for k in recipe.parts[1:]:
            text = f"kron({text}, {matrices[k]})"
        usual = list(itertools.product(*map(range, sizes)))
        order = [usual.index(tuple(state)) for state in recipe.states]
        return text if order == sorted(order) else f"reordered({text}, {order})"
