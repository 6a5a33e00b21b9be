"""A recipe as two functions: a closed form that knows when to be trusted, and a general method."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.simplex import SUM_TOLERANCE
from ratesym.algebra.special import Continued
from ratesym.codegen.emitter import Emitter, Value, literal
from ratesym.codegen.newton import newton_form
from ratesym.codegen.recipe import Flat, MatrixFunction, Recipe

# How far rounding errors may grow. With a few roundings in each term this leaves well under 1e-12.
GROWTH = 400.0
# The same in each of two stages: a matrix function, and arithmetic on its entries.
_COMPOUND_GROWTH = 60.0
# The same for a rate, whose error is not multiplied by cancellation; and in Newton's form, where it can be.
RATE_GROWTH = 1000.0
_RATE_GROWTH_FOR_NEWTON = 60.0
DECAY_GROWTH = 3000.0
_DERIVATIVE_GROWTH = 2000.0
# Past this, not even six digits are left.
_RUINOUS_GROWTH = 1e10
IMPRECISE = -1
GENERAL_METHOD = "uniformisation with squaring"

Check = tuple[str, set[sympy.Symbol]]


@dataclass(frozen=True)
class Program:
    """The bodies of two functions of `arguments` that fill in `out`. The first may be absent.

    `closed_form` has no branches, and sets `ok` if the input is valid and no digits were lost.
    Otherwise `general` is to be run. It returns 0, or k if the input fails `checks[k - 1]`, or IMPRECISE
    once it has filled in what it could.
    `inner` is the source of any functions that it calls.
    """

    arguments: tuple[str, ...]
    closed_form: tuple[str, ...]
    general: tuple[str, ...]
    checks: tuple[Check, ...]
    method: str
    inner: str = ""

    def definition(self, name: str, body: Sequence[str]) -> str:
        return "\n".join([f"def {name}({', '.join([*self.arguments, 'out'])}):", *body])

    @property
    def source(self) -> str:
        """Both, and `evaluate`, which tries one and then the other."""
        if not self.closed_form:
            return self.inner + self.definition("evaluate", self.general)
        call = f"({', '.join([*self.arguments, 'out'])})"
        both = [
            f"    ok = closed_form{call}",
            "    if ok:",
            "        return 0",
            f"    status = general{call}",
            "    return status",
        ]
        parts = {
            "closed_form": [*self.closed_form, "    return ok"],
            "general": self.general,
            "evaluate": both,
        }
        return self.inner + "\n\n\n".join(self.definition(name, body) for name, body in parts.items())


def _closed_method(function: MatrixFunction) -> str | None:
    if function.shortcuts.terms is not None and not function.reward:
        return "closed form over rational eigenvalues"
    return (
        "Newton's form over closed-form eigenvalues"
        if function.shortcuts.factors and function.is_plain
        else None
    )


def generate(recipe: Recipe) -> Program:
    """Raises NoDoublePrecision for a recipe that needs complex numbers or unsolved roots."""
    if recipe.unknown is not None:
        return _bisection(generate(recipe.residual()))
    general = _GeneralWriter(recipe)
    methods = [_closed_method(function) for function in recipe.functions]
    closed_form: tuple[str, ...] = ()
    method = GENERAL_METHOD if methods else "closed form"
    if methods and all(methods):
        writer = _ClosedFormWriter(recipe)
        closed_form = writer.body()
        general.emitter.routines |= writer.emitter.routines
        method = f"{methods[0]}, or where that loses digits {method}"
    body = general.body()
    inner = "".join(f"{source}\n\n" for source in general.emitter.routines)
    return Program(tuple(general.inputs.values()), closed_form, body, tuple(general.checks), method, inner)


def _bisection(residual: Program) -> Program:
    """Solve for the residual's first argument: bracket by doubling, then halve down to adjacent doubles."""
    arguments = residual.arguments[1:]
    body = f"""
    lower = -1.0
    upper = INFINITY
    guess = 0.0
    while lower < guess and guess < upper:
        status = inner_evaluate({", ".join(["guess", *arguments, "out"])})
        if status > 0:
            return status
        if out[0] < 0.0:
            lower = guess
        if not out[0] < 0.0:
            upper = guess
        guess = min(0.5 * (max(lower, 0.0) + upper), 2.0 * max(lower, 0.0) + 1.0)
    out[0] = upper
    return 0"""
    inner = re.sub(r"\b(closed_form|general|evaluate)\(", r"inner_\1(", residual.source) + "\n\n\n"
    return Program(
        arguments, (), tuple(body.splitlines()[1:]), residual.checks, f"bisection on {residual.method}", inner
    )


class _Writer:
    """What both functions do: check the input, get each matrix function, and combine their entries."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        parameters = recipe.parameters
        self.inputs = {symbol: f"x{k}" for k, symbol in enumerate(parameters.symbols)}
        self.growth = _COMPOUND_GROWTH if recipe.is_compound else GROWTH
        known = {*parameters.frequencies, *(r.value for r in parameters.requirements)}
        self.presumptions = [
            f"{name} >= 0.0" for s, name in self.inputs.items() if s in parameters.presumed - known
        ]
        signs = {symbol: int(symbol in known or symbol in parameters.presumed) for symbol in self.inputs}
        self.emitter = Emitter({symbol: Value(name, signs[symbol]) for symbol, name in self.inputs.items()})

    def require(self, conditions: Sequence[str], check: Check | None) -> None:
        """Go on only if the conditions hold. Without a check, they are about precision."""
        raise NotImplementedError

    def matrix_function(self, function: MatrixFunction, targets: dict[int, str]) -> None:
        raise NotImplementedError

    def body(self) -> tuple[str, ...]:
        recipe = self.recipe
        emitter = self.emitter
        self.check_input()
        outputs = [f"out[{k}]" for k in range(len(recipe.entries))]
        if len(recipe.functions) == 1 and recipe.entries == recipe.functions[0].symbols:
            self.matrix_function(recipe.functions[0], dict(enumerate(outputs)))
            return tuple(emitter.lines)
        used = {symbol for entry in set(recipe.entries) for symbol in entry.free_symbols}
        for function in recipe.functions:
            names = {k: emitter.variable("p") for k, symbol in enumerate(function.symbols) if symbol in used}
            self.matrix_function(function, names)
            for k, name in names.items():
                emitter.values[function.symbols[k]] = Value(name, int(not function.directions))
        for output, entry in zip(outputs, recipe.entries, strict=True):
            emitter.line(f"{output} = {emitter.value(entry).text}")
        if recipe.watches_rounding:
            self.require_digits(recipe.entries, self.growth, recipe.signed)
        return tuple(emitter.lines)

    def require_digits(self, values: Flat, growth: float, signed: bool) -> None:
        self.require(self.presumptions + self.emitter.within(values, growth, signed), None)

    def check_input(self) -> None:
        parameters = self.recipe.parameters
        emitter = self.emitter
        for symbol, name in self.inputs.items():
            if symbol not in parameters.frequencies:
                self.require([f"abs({name}) < INFINITY"], ("every value must be a finite number", {symbol}))
        for simplex in parameters.simplices:
            frequencies = [self.inputs[symbol] for symbol in simplex.symbols]
            involved = set(simplex.symbols)
            wanted = literal(simplex.total)
            self.require(
                [f"{name} >= 0.0" for name in frequencies],
                ("frequencies must be non-negative numbers", involved),
            )
            total = emitter.chain("+", frequencies)
            near = [f"abs({total} - {wanted}) <= {SUM_TOLERANCE}", f"{total} > 0.0"]
            self.require(near, (simplex.sum_message, involved))
            correction = emitter.let(f"{wanted} / {total}")
            for name in frequencies:
                emitter.line(f"{name} = {name} * {correction}")
        self.check_requirements()

    def check_requirements(self) -> None:
        emitter = self.emitter
        for requirement in self.recipe.parameters.requirements:
            node = requirement.value
            value = emitter.value(node)
            if requirement.strict:
                lowest = f"{value.text} > 0.0"
            else:  # A rate that is exactly zero may be computed as a rounding error below it.
                lowest = f"{value.text} >= " + (
                    "0.0" if value.safe else f"-8.0 * EPSILON * {emitter.magnitude(node)}"
                )
            finite = [] if node.is_Symbol else [f"{value.text} < INFINITY"]
            self.require([lowest, *finite], (requirement.message, node.free_symbols))


class BranchlessWriter(_Writer):
    """Its lines never stop early. They set `ok` if every requirement is met."""

    def body(self) -> tuple[str, ...]:
        self.emitter.line("ok = True")
        self.require(self.presumptions, None)
        return super().body()

    def require(self, conditions: Sequence[str], check: Check | None) -> None:
        for condition in dict.fromkeys(conditions):
            self.emitter.line(f"ok = ok & ({condition})")


class _ClosedFormWriter(BranchlessWriter):
    def check_requirements(self) -> None:
        in_newton = (function for function in self.recipe.functions if function.shortcuts.terms is None)
        parts = {
            part for function in in_newton for rate in set(function.rates) for part in rate.atoms(Continued)
        }
        self.require(self.emitter.trust(sympy.ordered(parts), _RATE_GROWTH_FOR_NEWTON), None)
        super().check_requirements()

    def matrix_function(self, function: MatrixFunction, targets: dict[int, str]) -> None:
        emitter = self.emitter
        if function.shortcuts.terms is None:
            listed, conditions = newton_form(emitter, function)
            if not all(emitter.value(part).safe for part in (function.time, *function.rates)):
                conditions += emitter.within([function.time, *function.rates], _RATE_GROWTH_FOR_NEWTON, False)
            entries = dict(enumerate(listed))
        else:
            forms = {k: function.closed_form(k) for k in targets}
            entries = {k: emitter.value(form).text for k, form in forms.items()}
            if function.directions:
                conditions = emitter.within(list(forms.values()), self.growth, signed=True)
            else:
                conditions = emitter.probable(list(forms.values()), self.growth)
        self.require(conditions, None)
        for k, target in targets.items():
            # Adding zero turns -0.0 into 0.0.
            emitter.line(f"{target} = {entries[k]} + 0.0")


class _GeneralWriter(_Writer):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.checks: list[Check] = []

    def body(self) -> tuple[str, ...]:
        self.emitter.line("status = 0")
        return (*super().body(), "    return status")

    def require(self, conditions: Sequence[str], check: Check | None) -> None:
        if check:
            self.checks.append(check)
        if conditions:
            with self.emitter.block(f"if not ({' and '.join(conditions)})"):
                self.emitter.line(f"return {len(self.checks)}" if check else f"status = {IMPRECISE}")

    def require_digits(self, values: Flat, growth: float, signed: bool) -> None:
        super().require_digits(values, growth, signed)
        # Exported code cannot redo a rate at higher precision, and must not pass off noise as one.
        if in_rates := [
            value for value in dict.fromkeys(values) if value.has(Continued) and not value.is_number
        ]:
            sizes = [self.emitter.value(value).size for value in dict.fromkeys(values)]
            worst = self.emitter.largest([self.emitter.magnitude(value) for value in in_rates])
            kept = f"not {worst} > {_RUINOUS_GROWTH} * max({self.emitter.largest(sizes)}, {int(signed)}.0)"
            involved = set(self.inputs) & set().union(*(value.free_symbols for value in in_rates))
            self.require([kept], ("rounding leaves too few digits of a rate", involved))

    def check_rates(self, function: MatrixFunction, jets: Flat, result: str) -> None:
        """Rates that subtract can lose digits, and an error in a rate of leaving grows with the decay."""
        emitter = self.emitter
        count = len(function.rates)
        for start in range(0, len(jets), count):
            if not all(emitter.value(entry).safe for entry in jets[start : start + count]):
                self.require_digits(jets[start : start + count], RATE_GROWTH, signed=start > 0)
        if leaving := [rate for rate in jets[: count : function.size + 1] if not emitter.value(rate).safe]:
            depth = emitter.let(f"deepest_decay({result}, {count})")
            limits = (f"{DECAY_GROWTH} * max(1.0, {emitter.value(rate).size} / {depth})" for rate in leaving)
            self.require(
                [f"{emitter.magnitude(r)} <= {x}" for r, x in zip(leaving, limits, strict=True)], None
            )

    def check_derivative(
        self, function: MatrixFunction, arrays: list[Flat], names: list[str], result: str
    ) -> None:
        """A derivative that is far below those of the rates is what is left of a subtraction."""
        emitter = self.emitter
        count = len(function.rates)
        jets = arrays[0]
        limit = arrays[-1]
        shaky = [entry for entry in dict.fromkeys(limit[-count:]) if not emitter.value(entry).safe]
        drift = emitter.largest(list(map(emitter.magnitude, shaky)) or ["0.0"])
        sizes = f"{function.size}, {len(jets) // count}, {int(bool(limit))}"
        noise = emitter.let(f"derivative_noise({names[0]}, {names[-1]}, {result}, {sizes}, {drift})")
        slopes = [entry for entry in dict.fromkeys(jets[-count:]) if not entry.is_number]
        if any(entry.has(Continued) for entry in slopes):
            worst = emitter.largest(list(map(emitter.magnitude, slopes)))
            largest = f"largest_size({names[0]}, {len(jets) - count}, {count})"
            noise = emitter.let(f"{noise} * max(1.0, {worst} / ({largest} + 1e-300))")
        found = f"largest_size({result}, {len(jets) - count}, {count})"
        self.require([f"{noise} <= {_DERIVATIVE_GROWTH} * {found} + 1e-296"], None)

    def array(self, entries: Flat) -> str:
        name = self.emitter.variable("a")
        self.emitter.line(f"{name} = zeros({max(len(entries), 1)})")
        for k, entry in enumerate(entries):
            if entry != 0:
                self.emitter.line(f"{name}[{k}] = {self.emitter.value(entry).text}")
        return name

    def matrix_function(self, function: MatrixFunction, targets: dict[int, str]) -> None:
        emitter = self.emitter
        count = len(function.rates)
        routine, arrays, numbers = function.call()
        result = self.array((sympy.S.Zero,) * len(arrays[0]))
        names = list(map(self.array, arrays))
        emitter.line(f"{routine}({', '.join([*names, *map(str, numbers), result])})")
        if self.recipe.watches_rounding:
            self.check_rates(function, arrays[0], result)
            if function.directions and function.is_exponential:
                self.check_derivative(function, arrays, names, result)
        last = len(arrays[0]) - count
        index = emitter.variable("k")
        copies_all = list(targets.values()) == [f"out[{k}]" for k in range(count)]
        with emitter.block(f"for {index} in range({count})"):
            entry = f"{result}[{last} + {index}]" if last else f"{result}[{index}]"
            self.require(
                [f"abs({entry}) < INFINITY"], ("the result is undefined or overflows", function.free_symbols)
            )
            if copies_all:
                emitter.line(f"out[{index}] = {entry}")
        if not copies_all:
            for k, target in targets.items():
                emitter.line(f"{target} = {result}[{last + k}]")
