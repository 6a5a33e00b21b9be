"""Series and limits of formulas. Each is an expansion in a small step along a path towards a point."""

import numbers
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import flint
import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Where, cost, depending_on, needed, resolved, symbols_in, without
from ratesym.algebra.balls import Balls, precision, sign_of
from ratesym.algebra.laurent import LOG_STEP, STEP, Expander, NoSeries, Series, TooFewTerms
from ratesym.algebra.linear import flattened
from ratesym.algebra.signs import is_plainly_positive
from ratesym.algebra.special import CONDITIONAL, Continued, is_rational
from ratesym.algebra.steady import computable
from ratesym.checks.expansions import FromPowers, IsExpansion, Path
from ratesym.codegen.composition import is_undefined, joined_parameters, parameters_at, value_at
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import MatrixFunction, Recipe
from ratesym.core.errors import RatesymError, TooLargeError, located, shortened
from ratesym.formulas.formula import Formula
from ratesym.formulas.operations.arithmetic import INFINITY, Given, exact_value
from ratesym.formulas.operations.naming import Abbreviations, same_names
from ratesym.formulas.operations.powers import Powers, plain
from ratesym.formulas.operations.sampling import sample_points
from ratesym.formulas.origin import Operated, Origin
from ratesym.formulas.printers import as_text

MAX_ORDER = 12
MAX_ENTRIES = 4096
# Further terms to work with, where the first ones cancel.
_SPARE_TERMS = (0, 1, 2, 4, 8)
_LONGEST_TO_REWRITE = 400
_BITS = 512
_INFINITIES = {mark + name: -1 if mark == "-" else 1 for mark in ("", "+", "-") for name in (*INFINITY, "∞")}
# The value of one of these at a point need not be its limit there.
_JUMPS = (sympy.Piecewise, sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling, sympy.frac, sympy.Mod)


def recipe_from_display(
    entries: Sequence[sympy.Expr], where: Where, shape: tuple[int, ...], inputs: Parameters
) -> Recipe:
    values = resolved(where)

    def form(entry: sympy.Expr) -> sympy.Expr:
        entry = entry.xreplace(values)
        is_short = cost(entry) <= _LONGEST_TO_REWRITE and not entry.has(sympy.RootSum)
        return computable(entry) if is_short or is_rational(entry) else Continued(entry)

    forms = {entry: form(entry) for entry in set(entries)}
    return Recipe(tuple(forms[entry] for entry in entries), shape, inputs)


def _with_powers(expression: sympy.Expr) -> sympy.Expr:
    """x^n, which is expanded as exp(n·log x), in its own form again."""
    powers = Where()
    for call in expression.atoms(sympy.exp):
        factors = sympy.Mul.make_args(call.args[0])
        if len(logarithms := [factor for factor in factors if isinstance(factor, sympy.log)]) == 1:
            powers[call] = logarithms[0].args[0] ** (call.args[0] / logarithms[0])
    return expression.xreplace(powers)


@dataclass
class _Expansion:
    """A formula along a `path`, which gives symbols in terms of STEP. `inputs` are the result's."""

    formula: Formula
    path: Where
    inputs: Parameters
    directions: tuple[sympy.Symbol, ...] = ()

    def __post_init__(self) -> None:
        formula = self.formula
        if sympy.prod(formula.shape) > MAX_ENTRIES:
            raise TooLargeError(f"It has more than {MAX_ENTRIES:,} entries. Take a row or an entry first.")
        self.names = Abbreviations(self.inputs)
        moving = depending_on(formula.where, self.path)
        self.renamed = self.names.add(without(formula.where, moving), {})
        self.changes = self.renamed | self.path
        for symbol, definition in moving.items():
            self.changes[symbol] = definition.xreplace(self.changes)
        self.shortener = self.names.shortener
        (self.point,) = sample_points(self.inputs, (*self.directions, LOG_STEP), 1)
        self.from_powers: FromPowers | None = None

    def _value(self, expression: sympy.Expr) -> Any:
        with precision(_BITS):
            return Balls(self.point | self.names.where).value(expression)

    def is_zero(self, coefficient: sympy.Expr) -> bool:
        value = flint.acb(self._value(coefficient))
        if value.is_finite() and not value.contains(0):
            return False
        if self.shortener.is_zero(coefficient):
            return True
        raise NoSeries("One of its terms seems to be zero, but that could not be proved.")

    def is_negative(self, coefficient: sympy.Expr) -> bool:
        opposite = self.shortener.written_out(-coefficient)
        if opposite.is_number:
            return sign_of(opposite) == 1
        is_short = is_rational(opposite) and cost(opposite) <= _LONGEST_TO_REWRITE
        return is_plainly_positive(sympy.factor(opposite) if is_short else opposite, self.inputs.positive)

    def expander(self, order: int, known: dict[sympy.Symbol, Series]) -> Expander:
        return Expander(order, known, self.is_zero, self.is_negative)

    def broken_requirement(self) -> Requirement | None:
        """One that is seen to fail all along the end of the path."""
        for requirement in self.formula.inputs.requirements:
            if requirement.value.has(*self.path):
                with suppress(RatesymError, TooFewTerms):
                    expander = self.expander(2, {})
                    series = expander.of(plain(requirement.value).xreplace(self.path))
                    first = expander.stripped(series, series.order)
                    if first.terms and self.is_negative(first.terms[first.lowest]):
                        return requirement
        return None

    def abbreviation_for(self, expression: sympy.Expr) -> sympy.Expr | None:
        """A number times an abbreviation that is proved equal to the expression, as β is to the scale."""
        if not isinstance(value := self._value(expression), flint.fmpq) or not value or expression.is_number:
            return None
        for symbol in reversed(self.names.where):
            known = self._value(symbol)
            if isinstance(known, flint.fmpq) and known and (ratio := value / known).height_bits() < 12:
                multiple = sympy.Rational(int(ratio.p), int(ratio.q)) * symbol
                if self.shortener.is_zero(expression - multiple):
                    return multiple
        return None

    def _time_order(self, function: MatrixFunction) -> int:
        """Positive if the function's time tends to 0, negative if it grows without bound, and otherwise 0."""
        fixed = [*function.rates, *function.reward, function.invariant, function.shape or sympy.S.One]
        if (
            function.inverse
            or function.steps
            or symbols_in(function.at_late_values(tuple(fixed))) & {*self.path}
        ):
            return 0
        expander = self.expander(2, {})
        time = plain(function.time).xreplace(function.late).xreplace(self.path)
        return expander.stripped(expander.of(time), 1).lowest if time.has(STEP) else 0

    def _recipe(self) -> Recipe | None:
        """The recipe, if all its matrix functions are near time 0 or in the long run."""
        recipe = self.formula.recipe.trimmed()
        if recipe.unknown is not None or not recipe.functions:
            return None
        for function in recipe.functions:
            order = self._time_order(function)
            # Under gamma rates the approach is slow, so that a power of the time could outweigh it.
            is_slow = function.shape is not None and bool(symbols_in(recipe.entries) & {*self.path})
            has_lost_rate = any(x != 0 and x.xreplace(function.late) == 0 for x in function.rates)
            if order == 0 or (order < 0 and (function.reward or is_slow or has_lost_rate)):
                return None
        return recipe

    def _scale_names(self, function: MatrixFunction) -> Where:
        """The mean rate in terms of β, so that β is what the powers of the time bring in."""
        time = plain(function.time).xreplace(function.late)
        scale, _ = time.as_independent(*self.path, as_Add=False)
        below = [f.base for f in sympy.Mul.make_args(scale) if f.is_Pow and f.exp == -1 and f.base.is_Add]
        name = self.abbreviation_for(scale) if below else None
        return {} if name is None else {below[0]: below[0] * scale / name}

    def _from_recipe(self, recipe: Recipe, order: int) -> list[Series]:
        used = symbols_in(recipe.entries)
        known = {}
        projectors: list[list[sympy.Expr] | None] = []
        names = Where()
        for function in recipe.functions:
            powers = Powers(function, self.inputs.positive)
            places = [k for k, symbol in enumerate(function.symbols) if symbol in used]
            if self._time_order(function) > 0:
                projectors.append(None)
                names |= self._scale_names(function)
                entries = powers.polynomials(places, order)
                reach = order
            else:
                projectors.append(projector := powers.projector())
                entries = powers.limits(places, projector)
                names |= {x: name for x in set(entries.values()) if (name := self.abbreviation_for(x))}
                reach = order if function.shape is None else 1
            expander = self.expander(order, {})
            for symbol, entry in entries.items():
                series = expander.of(entry.xreplace(names).xreplace(self.path))
                known[symbol] = Series(
                    {k: x for k, x in series.terms.items() if k < reach}, min(reach, series.order)
                )
        forms = [plain(entry) for entry in recipe.entries]
        self.from_powers = FromPowers(forms, recipe.functions, projectors, names, order)
        expander = self.expander(order, known)
        return [expander.of(entry.xreplace(self.path)) for entry in forms]

    def _from_display(self, order: int) -> list[Series]:
        self.from_powers = None
        entries = [entry.xreplace(self.changes) for entry in flattened(self.formula._rows)]
        if any(part.atoms(AppliedUndef) for part in {*entries, *needed(entries, self.names.where).values()}):
            raise NoSeries("Its entries are only named.")
        return list(map(self.expander(order, {}).of, entries))

    def series(self, order: int) -> list[dict[int, sympy.Expr]]:
        """For each entry, the coefficients of the powers of STEP below that one, with none that is zero."""
        recipe = self._recipe()
        for source in (recipe, None) if recipe else (None,):
            for spare in _SPARE_TERMS:
                with suppress(TooFewTerms):
                    working = max(order, 1) + spare
                    found = self._from_recipe(source, working) if source else self._from_display(working)
                    if all(series.order >= order for series in found):
                        return self._tidied([{k: x for k, x in s.terms.items() if k < order} for s in found])
        raise NoSeries("Its terms cancel, or vanish faster than any power.")

    def _tidied(self, found: list[dict[int, sympy.Expr]]) -> list[dict[int, sympy.Expr]]:
        coefficients = list(dict.fromkeys(x for terms in found for x in terms.values()))
        if any(map(is_undefined, coefficients)):
            raise NoSeries("A function in it is not smooth there.")
        forms = dict(zip(coefficients, self.shortener.shortest(coefficients, is_needed=True), strict=True))
        for coefficient, form in forms.items():
            if form != 0 and flint.acb(self._value(form)).contains(0) and self.shortener.is_zero(form):
                forms[coefficient] = sympy.S.Zero
        return [{k: _with_powers(forms[x]) for k, x in terms.items() if forms[x] != 0} for terms in found]

    def limits(self) -> list[sympy.Expr]:
        found = self.series(1)
        if any(power < 0 or x.has(LOG_STEP) for terms in found for power, x in terms.items()):
            raise RatesymError("It grows without bound.")
        return [terms.get(0, sympy.S.Zero) for terms in found]

    def result(self, entries: list[sympy.Expr], order: int, title: str, subject: str) -> Formula:
        formula = self.formula
        inputs = self.inputs
        where = self.names.where
        basis = ", by its definition in terms of exp(tQ)" if self.from_powers else ""
        certificate = IsExpansion(
            f"it is {subject} a formula that passes its own check{basis}",
            formula.certified(),
            Path(STEP, self.path, self.directions),
            order,
            self.renamed,
            dict(where),
            inputs.simplices,
            inputs.positive,
            self.from_powers,
        )
        result = Formula.of(
            formula.name,
            title,
            entries,
            where,
            formula.axes,
            certificate=certificate,
            inputs=inputs,
            plan=lambda: recipe_from_display(entries, where, formula.shape, inputs),
            index=formula.index,
        )
        if not result.is_defined():
            raise NoSeries("A function in it is not smooth there.")
        return result


def _point(formula: Formula, symbol: sympy.Symbol, given: object) -> sympy.Expr:
    if isinstance(given, str) and (sign := _INFINITIES.get(given.strip())):
        return sign * sympy.oo
    if isinstance(given, float | sympy.Expr) and abs(given) == sympy.oo:
        return sympy.S(given)
    point = exact_value(given)
    point = point.xreplace(same_names(point.free_symbols, formula.inputs))
    if point.has(symbol):
        raise RatesymError(f"The point {point} must not depend on {symbol}.")
    return point


def _variable(formula: Formula, name: str | sympy.Symbol) -> sympy.Symbol:
    symbol = formula.inputs.find(name)
    if symbol in formula.inputs.frequencies:
        raise RatesymError(
            f"{symbol} cannot vary alone, since the frequencies have a fixed sum. Say how the others follow "
            'it first, as in subs(pi=["x", "1/2 - x", "1/4", "1/4"]).'
        )
    return symbol


def series(formula: Formula, name: str | sympy.Symbol, order: int, around: object) -> Formula:
    symbol = _variable(formula, name)
    if not isinstance(order, numbers.Integral) or not 1 <= order <= MAX_ORDER:
        raise RatesymError(
            f"The order of a series must be a whole number from 1 to {MAX_ORDER}, not "
            f"{shortened(repr(order))}. "
            'It comes second, as in series("t", 3).'
        )
    point = _point(formula, symbol, around)
    if point.is_infinite:
        raise RatesymError(
            f'For a series at infinity, put 1/x for {symbol} first, with subs({symbol}="1/x").'
        )
    inputs = joined_parameters(formula.inputs, Parameters(tuple(sorted(point.free_symbols, key=str))))
    gap = symbol - point
    inputs = replace(inputs, rising=gap)
    with located(f"No series was found in {symbol} around {point}"):
        expansion = _Expansion(formula, {symbol: point + STEP}, inputs)
        entries = [
            sympy.Add(*(x.xreplace({LOG_STEP: sympy.log(gap)}) * gap**power for power, x in terms.items()))
            for terms in expansion.series(int(order))
        ]
        title = f"{formula.title}, to the terms below {as_text(gap**order)}"
        return expansion.result(entries, int(order), title, "the Taylor series of")


def _is_only_approached(requirement: Requirement, values: Where) -> bool:
    """As x = 0 is for the time 1/x, or for a gamma shape x."""
    value = value_at(requirement.value, values)
    return is_undefined(value) or (requirement.strict and value == 0)


def _path_to_point(
    formula: Formula, symbol: sympy.Symbol, point: sympy.Expr, inputs: Parameters
) -> Iterator[_Expansion]:
    """From above, unless only the values below the point are allowed."""
    above = _Expansion(formula, {symbol: point + STEP}, inputs)
    yield _Expansion(formula, {symbol: point - STEP}, inputs) if above.broken_requirement() else above


def _paths_to_infinity(
    formula: Formula, symbol: sympy.Symbol, sign: int, inputs: Parameters
) -> Iterator[_Expansion]:
    """In powers of 1/t, and then in powers of a decay that the formula has."""
    first = _Expansion(formula, {symbol: sign / STEP}, inputs)
    yield first
    parts = [*flattened(formula._rows), *formula.where.values()]
    slopes = [
        power.args[0].diff(symbol)
        for part in set(parts)
        for power in part.atoms(sympy.exp)
        if power.has(symbol)
    ]
    if slopes and not symbols_in(slopes) & {symbol, *depending_on(formula.where, {symbol})}:
        ratios = [slope / slopes[0] for slope in slopes]
        if all(ratio.is_Rational for ratio in ratios):
            unit = (slopes[0] * sympy.gcd(ratios)).xreplace(first.renamed)
            for rate in (unit, -unit):
                if first.is_negative(rate):
                    yield _Expansion(formula, {symbol: sign * sympy.log(STEP) / rate}, inputs)


def _is_in_formulas_only(origin: Origin | None, symbol: sympy.Symbol) -> TypeGuard[Operated]:
    """Whether the symbol enters a continuous operation only through formulas with limits of their own."""
    if not isinstance(origin, Operated) or origin.bound:
        return False
    if any(isinstance(x, sympy.Lambda) and x.has(*_JUMPS) for x in origin.arguments):
        return False
    return not any(isinstance(x, Given) and symbol in x.inputs.symbols for x in origin.operands)


def limit(formula: Formula, name: str | sympy.Symbol, given: object) -> Formula:
    symbol = _variable(formula, name)
    point = _point(formula, symbol, given)
    title = f"{formula.title}, as {as_text(symbol)} → {as_text(point)}"
    inputs = formula.inputs
    if point.is_infinite:
        inputs = inputs.restricted_to({*inputs.symbols} - {symbol})
        inputs = replace(inputs, ignored=tuple(other for other in inputs.ignored if other != symbol))
        expansions = _paths_to_infinity(formula, symbol, 1 if point > 0 else -1, inputs)
    else:
        kept = tuple(r for r in inputs.requirements if not _is_only_approached(r, {symbol: point}))
        if kept == inputs.requirements and not any(x.has(*CONDITIONAL, *_JUMPS) for x in formula._shown):
            return formula.subs({symbol: point})
        inputs = parameters_at(replace(inputs, requirements=kept), {symbol: point}, inputs.simplices)
        expansions = _path_to_point(formula, symbol, point, inputs)
    with located(f"No limit was found as {symbol} → {as_text(point)}"):
        reason = None
        for expansion in expansions:
            if broken := expansion.broken_requirement():
                raise RatesymError(f"Such values are not allowed, since {broken.message}.")
            try:
                return expansion.result(expansion.limits(), 1, title, "the limit of")
            except NoSeries as error:
                reason = error
        origin = formula.origin
        if _is_in_formulas_only(origin, symbol):
            # Where the operation is defined at the operands' limits, it is continuous there.
            with suppress(RatesymError):
                parts = [
                    limit(x, symbol, point) if symbol in x.inputs.symbols else x for x in origin.operands
                ]
                return replace(origin.repeated(parts), title=title)
        if any(function.steps for function in formula.recipe.functions):
            raise RatesymError("For the limit of Pⁿ, use the chain's own limit().")
        raise RatesymError(
            f"{reason} Give the other parameters values first, or take the limit of each part."
        )


def at_hole(formula: Formula, values: Where, inputs: Parameters) -> Formula:
    """The limit along a straight line to the values, which must be the same from every direction."""
    used = symbols_in(formula._shown) | {*formula.parameters}
    speeds: Where = {symbol: sympy.Dummy() for symbol in values if symbol in used}
    directions = tuple(speeds.values())
    for simplex in formula.inputs.simplices:
        if moved := [symbol for symbol in simplex.symbols if symbol in speeds]:
            speeds[moved[-1]] = -sympy.Add(*(speeds[symbol] for symbol in moved[:-1]))
    path = {symbol: value + speeds.get(symbol, 0) * STEP for symbol, value in values.items()}
    expansion = _Expansion(formula, path, inputs, directions)
    entries = expansion.limits()
    if symbols_in(entries) & {*directions}:
        raise RatesymError(
            "Its limit depends on the direction. Substitute one value at a time, or use limit()."
        )
    return expansion.result(entries, 1, formula.title, "the limit of")
