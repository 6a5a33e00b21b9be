"""A recipe as one function: check the input, try the closed form, and fall back where it loses digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.simplex import SUM_TOLERANCE
from ratesym.codegen.emitter import Emitter, Value, literal
from ratesym.codegen.newton import newton_form
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Flat, MatrixFunction, Recipe

# How far rounding errors may grow. With a few roundings in each term this leaves well under 1e-12.
GROWTH = 400.0
IMPRECISE = -1
GENERAL_METHOD = "uniformisation with squaring"


@dataclass(frozen=True)
class Program:
    """The source of `evaluate(x0, x1, …, out)`.

    That returns 0, or k if it fails `checks[k - 1]`, or IMPRECISE if `out` may have lost digits.
    """

    source: str
    checks: tuple[tuple[str, set[sympy.Symbol]], ...]
    method: str


def generate(recipe: Recipe) -> Program:
    """Raises NoDoublePrecision for a recipe that needs complex numbers or unsolved roots."""
    return _Writer(recipe).program()


def _non_negative(parameters: Parameters) -> set[sympy.Symbol]:
    return {*parameters.simplex.symbols, *(r.value for r in parameters.requirements if r.value.is_Symbol)}


class _Writer:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, parameters = recipe, recipe.parameters
        self.inputs = {symbol: f"x{k}" for k, symbol in enumerate(parameters.symbols)}
        known = _non_negative(parameters)
        self.emitter = Emitter(
            {s: Value(name, int(s in known or s in parameters.presumed)) for s, name in self.inputs.items()}
        )
        self.presumptions = [
            f"{name} >= 0.0" for s, name in self.inputs.items() if s in parameters.presumed - known
        ]
        self.checks: list[tuple[str, set[sympy.Symbol]]] = []
        self.methods: list[str] = []

    def program(self) -> Program:
        recipe, emitter = self.recipe, self.emitter
        self.check_input()
        outputs = [f"out[{k}]" for k in range(len(recipe.entries))]
        if len(recipe.functions) == 1 and recipe.entries == recipe.functions[0].symbols:
            self.matrix_function(recipe.functions[0], dict(enumerate(outputs)))
        else:
            used = {symbol for entry in set(recipe.entries) for symbol in entry.free_symbols}
            for function in recipe.functions:
                names = {
                    k: emitter.variable("p") for k, symbol in enumerate(function.symbols) if symbol in used
                }
                self.matrix_function(function, names)
                for k, name in names.items():
                    emitter.values[function.symbols[k]] = Value(name, int(not function.directions))
            for output, entry in zip(outputs, recipe.entries, strict=True):
                emitter.line(f"{output} = {emitter.value(entry).text}")
            self.exit_unless(
                self.presumptions + emitter.within(recipe.entries, GROWTH, recipe.signed), IMPRECISE
            )
        emitter.line("return 0")
        header = f"def evaluate({', '.join([*self.inputs.values(), 'out'])}):"
        method = "; ".join(dict.fromkeys(self.methods)) or "closed form"
        return Program("\n".join([header, *emitter.lines]), tuple(self.checks), method)

    def exit_unless(self, conditions: Sequence[str], status: int) -> None:
        if conditions:
            with self.emitter.block(f"if not ({' and '.join(conditions)})"):
                self.emitter.line(f"return {status}")

    def require(self, conditions: Sequence[str], message: str, involved: set[sympy.Symbol]) -> None:
        self.checks.append((message, involved))
        self.exit_unless(conditions, len(self.checks))

    def check_input(self) -> None:
        parameters, emitter = self.recipe.parameters, self.emitter
        simplex = parameters.simplex
        for symbol, name in self.inputs.items():
            if symbol not in simplex.symbols:
                self.require([f"abs({name}) < INFINITY"], "every value must be a finite number", {symbol})
        if frequencies := [self.inputs[symbol] for symbol in simplex.symbols]:
            involved, wanted = set(simplex.symbols), literal(simplex.total)
            self.require(
                [f"{name} >= 0.0" for name in frequencies],
                "frequencies must be non-negative numbers",
                involved,
            )
            total = emitter.chain("+", frequencies)
            self.require(
                [f"abs({total} - {wanted}) <= {SUM_TOLERANCE}", f"{total} > 0.0"],
                parameters.sum_message(),
                involved,
            )
            correction = emitter.let(f"{wanted} / {total}")
            for name in frequencies:
                emitter.line(f"{name} = {name} * {correction}")
        for requirement in parameters.requirements:
            node = requirement.value
            value = emitter.value(node)
            if requirement.strict:
                lowest = f"{value.text} > 0.0"
            else:  # A rate that is exactly zero may be computed as a rounding error below it.
                lowest = f"{value.text} >= " + (
                    "0.0" if value.safe else f"-8.0 * EPSILON * {emitter.magnitude(node)}"
                )
            finite = [] if node.is_Symbol else [f"{value.text} < INFINITY"]
            self.require([lowest, *finite], requirement.message, node.free_symbols)

    def matrix_function(self, function: MatrixFunction, targets: dict[int, str]) -> None:
        emitter, shortcuts = self.emitter, function.shortcuts
        if shortcuts.terms is not None and not function.reward:
            forms = {k: function.closed_form(k) for k in targets}
            entries = {k: emitter.value(form).text for k, form in forms.items()}
            conditions = emitter.within(list(forms.values()), GROWTH, signed=bool(function.directions))
            if not function.directions:
                conditions += [
                    f"{entries[k]} >= 0.0" for k, form in forms.items() if emitter.value(form).sign != 1
                ]
            self.methods.append(
                f"closed form over rational eigenvalues, with {GENERAL_METHOD} where that would lose digits"
            )
        elif shortcuts.factors and function.is_plain:
            listed, conditions = newton_form(emitter, function)
            entries = dict(enumerate(listed))
            self.methods.append(
                f"Newton's form over closed-form eigenvalues, with {GENERAL_METHOD} where that would lose digits"
            )
        else:
            self.methods.append(GENERAL_METHOD)
            self.general_method(function, targets)
            return
        with emitter.block(f"if {' and '.join(dict.fromkeys(self.presumptions + conditions)) or 'True'}"):
            for k, target in targets.items():
                # Adding zero turns -0.0 into 0.0.
                emitter.line(f"{target} = {entries[k]} + 0.0")
        with emitter.block("else"):
            self.general_method(function, targets)

    def array(self, entries: Flat) -> str:
        name = self.emitter.variable("a")
        self.emitter.line(f"{name} = zeros({max(len(entries), 1)})")
        for k, entry in enumerate(entries):
            if entry != 0:
                self.emitter.line(f"{name}[{k}] = {self.emitter.value(entry).text}")
        return name

    def general_method(self, function: MatrixFunction, targets: dict[int, str]) -> None:
        emitter = self.emitter
        routine, arrays, numbers = function.call()
        result = self.array((sympy.S.Zero,) * len(arrays[0]))
        emitter.line(f"{routine}({', '.join([*map(self.array, arrays), *map(str, numbers), result])})")
        last = len(arrays[0]) - len(function.rates)
        index = emitter.variable("k")
        with emitter.block(f"for {index} in range({len(function.rates)})"):
            message = "the result is undefined or overflows"
            self.require([f"abs({result}[{last} + {index}]) < INFINITY"], message, function.free_symbols)
            if copies_all := list(targets.values()) == [f"out[{k}]" for k in range(len(function.rates))]:
                emitter.line(f"out[{index}] = {result}[{last} + {index}]")
        if not copies_all:
            for k, target in targets.items():
                emitter.line(f"{target} = {result}[{last + k}]")
