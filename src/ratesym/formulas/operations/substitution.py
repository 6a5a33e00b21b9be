"""A formula with values for its parameters. Where its written form is then 0/0, the result is the limit."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

from ratesym.algebra.abbreviations import Where, symbols_in
from ratesym.algebra.linear import flattened
from ratesym.algebra.samples import is_defined
from ratesym.algebra.simplex import Simplex, remaining_simplex
from ratesym.algebra.substitution import within_limits
from ratesym.checks.operations import IsCombination, Operand
from ratesym.codegen.composition import Values, is_undefined, parameters_at, recipe_at
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, listed, located, shortened
from ratesym.formulas import layout
from ratesym.formulas.formula import Axes, Chosen, Formula
from ratesym.formulas.indexed import IndexedFormula
from ratesym.formulas.operations.arithmetic import Given, as_given, exact_value, refuse_vector_names
from ratesym.formulas.operations.expansion import at_hole, recipe_from_display
from ratesym.formulas.operations.naming import Abbreviations, all_symbols, same_names
from ratesym.formulas.operations.sampling import sample_points
from ratesym.formulas.origin import Derived, Operated, Substituted, with_origin
from ratesym.formulas.printers import as_text
lazy from ratesym.codegen.pasting.plain import Printed

# A rule with more entries than this stays a rule.
_MOST_ENTRIES_TO_WRITE = 64


def substituted(formula: Formula, pairs: Iterable[tuple[Any, Any]]) -> Formula:
    given: dict[str, Any] = {}
    for name, value in pairs:
        if str(name) in given:
            raise RatesymError(f"{name} is given twice.")
        if value is None:
            raise RatesymError(f"{name} is None. Give it a value, or leave it out.")
        if isinstance(value, float | sympy.Expr) and value == sympy.oo:
            raise RatesymError(f'{name} cannot be infinite. Use limit("{name}", sympy.oo).')
        given[str(name)] = value
    values = Where()
    for symbol, value in formula.inputs.assign(given).items():
        with located(symbol.name):
            if isinstance(value, Formula) and value.axes:
                raise RatesymError("A value must be a scalar. Take one entry of that formula.")
            value = exact_value(value.explicit() if isinstance(value, Formula) else value)
            refuse_vector_names(value.free_symbols, formula.inputs)
        values[symbol] = value.xreplace(same_names(value.free_symbols, formula.inputs))
    result = _at(formula, values)
    if result is not formula:
        origin = result.origin
        result = replace(result, title=f"{formula.title}, at {_in_words(values)}", **_lazy(result))
        result = with_origin(result, origin) if origin else result
    return result


def _lazy(formula: Formula) -> dict[str, Any]:
    """What keeps a copy of a rule from writing out its entries."""
    return {"expr": None, "where": {}} if isinstance(formula, IndexedFormula) else {}


def _in_words(values: Values) -> str:
    return listed((f"{as_text(symbol)} = {shortened(as_text(x), 30)}" for symbol, x in values.items()), 10)


def _is_renaming(values: Values, inputs: Parameters) -> bool:
    new = set(values.values())
    return len(new) == len(values) and all(x.is_Symbol for x in new) and new.isdisjoint(all_symbols(inputs))


def _completed(values: Values, inputs: Parameters) -> tuple[Where, Parameters]:
    """The values with any that the frequencies' sum implies, and the parameters that are left."""
    values = dict(values)
    simplices = []
    for simplex in inputs.simplices:
        own = {symbol: values[symbol] for symbol in simplex.symbols if symbol in values}
        names = tuple(values.get(symbol, symbol) for symbol in simplex.symbols)
        is_renamed = len(own) == len(names) == len(set(names)) and all(name.is_Symbol for name in names)
        others = [other for other in inputs.simplices if other != simplex and {*other.symbols} & {*names}]
        if not is_renamed:
            simplices.append(remaining_simplex(simplex, values))
        elif not others:
            simplices.append(Simplex(names, simplex.total))
        elif ({*others[0].symbols}, others[0].total) != ({*names}, simplex.total):
            raise RatesymError(f"{listed(names)} belong to different sets of frequencies.")
    return values, parameters_at(inputs, values, simplices)


def _at(formula: Formula, given: Values) -> Formula:
    """Deriving again from the substituted model gives the special case's own form, so it is tried first."""
    known = set(all_symbols(formula.inputs))
    given = {symbol: value for symbol, value in given.items() if symbol in known and value != symbol}
    if not given:
        return formula
    if isinstance(formula, Given):
        return as_given(
            [exact_value(within_limits(x, given)) for x in flattened(formula._rows)], formula.shape
        )
    values, inputs = _completed(given, formula.inputs)
    changes_model = not _is_renaming(given, formula.inputs) and not _model_parameters(formula).isdisjoint(
        given
    )
    if changes_model and (result := _made_again(formula, values, inputs)):
        return result
    if result := _directly(formula, values, inputs):
        if _is_at_time_zero(formula, values, result):
            with suppress(RatesymError):
                result = at_hole(formula, values, inputs)
        return with_origin(result, Substituted(formula, values))
    if not changes_model and (result := _made_again(formula, values, inputs)):
        return result
    with located(f"At {_in_words(given)} the formula as written divides by zero"):
        return at_hole(formula, values, inputs)


def _is_at_time_zero(formula: Formula, values: Where, written: Formula) -> bool:
    """Whether P(0) = I would remove abbreviations that the `written` result is left with, such as roots."""
    if isinstance(written, IndexedFormula) or not written.where or any(x != 0 for x in values.values()):
        return False
    functions = formula.recipe.trimmed().functions
    return bool(functions) and all(f.time.xreplace(f.late).xreplace(values) == 0 for f in functions)


def _model_parameters(formula: Formula) -> set[sympy.Symbol]:
    """Those of the models that it can be derived from again."""
    match origin := formula.origin:
        case Derived() if origin.is_continuous:
            return set(origin.parameters)
        case Operated():
            return set().union(*map(_model_parameters, origin.operands))
        case Substituted():
            return symbols_in(origin.values.get(s, s) for s in _model_parameters(origin.original))
    return set()


def _made_again(formula: Formula, values: Where, inputs: Parameters) -> Formula | None:
    """None if the steps that made the formula cannot be repeated at these values."""
    with suppress(RatesymError):
        result = _repeated(formula, values)
        if result is not None and result.axes == formula.axes:
            return _with_inputs(result, inputs)
    return None


def _repeated(formula: Formula, values: Where) -> Formula | None:
    origin = formula.origin
    if isinstance(origin, Substituted):
        composed = {symbol: value.xreplace(values) for symbol, value in origin.values.items()}
        return _at(origin.original, values | composed)
    if isinstance(origin, Derived):
        early = {symbol: value for symbol, value in values.items() if symbol in origin.parameters}
    elif isinstance(origin, Operated):
        early = {s: x for s, x in values.items() if origin.bound.isdisjoint({s, *x.free_symbols})}
    else:
        return None
    later = {symbol: value for symbol, value in values.items() if symbol not in early}
    if not early or not symbols_in(early.values()).isdisjoint(later):
        return None
    if isinstance(origin, Derived):
        source = origin.source.subs(**{symbol.name: value for symbol, value in early.items()})
        if not origin.is_limit_for(source):
            return None
        result = getattr(source, origin.method)(*origin.arguments)
    else:
        result = origin.repeated([_at(operand, early) for operand in origin.operands])
    return _at(result, later) if later else result


def _with_inputs(formula: Formula, inputs: Parameters) -> Formula | None:
    """A special case may have lost a parameter or a requirement, and its abbreviations a name's meaning."""
    symbols = {*all_symbols(inputs)}
    if not symbols >= {*all_symbols(formula.inputs)}:
        return None
    if isinstance(formula, IndexedFormula) or symbols.isdisjoint(formula.where):
        result = replace(
            formula, inputs=inputs, plan=lambda: recipe_at(formula.recipe, {}, inputs), **_lazy(formula)
        )
        return with_origin(result, formula.origin) if formula.origin else result
    return _directly(formula, {}, inputs)


def _directly(formula: Formula, values: Where, inputs: Parameters) -> Formula | None:
    """None if the written form is undefined at the values."""
    if isinstance(formula, IndexedFormula) and len(formula.axes) == 2:
        is_long = formula.shape[0] * formula.shape[1] > _MOST_ENTRIES_TO_WRITE
        # Only the model's own parameters can make a rule divide by zero.
        keeps_form = _is_renaming(values, formula.inputs) or _model_parameters(formula).isdisjoint(values)
        if is_long and keeps_form and formula.origin:
            return RuleAtValues.of_rule(formula, values, inputs)
    original = flattened(formula._rows)
    points = sample_points(inputs)
    tries = [point | {symbol: value.xreplace(point) for symbol, value in values.items()} for point in points]
    if not is_defined(original, formula.where, tries):
        return None
    names = Abbreviations(inputs)
    changes = names.add(formula.where, values)
    entries = [within_limits(entry, changes) for entry in original]
    if any(map(is_undefined, [*entries, *names.where.values()])):
        return None
    if not _is_renaming(values, formula.inputs):
        entries = names.shortener.shortest(entries)

    def plan() -> Recipe:
        recipe = recipe_at(formula.recipe, values, inputs)
        if any(map(is_undefined, recipe.entries)):
            return recipe_from_display(entries, names.where, formula.shape, inputs)
        return recipe

    certificate = IsCombination(
        "it follows by substitution from a formula that passes its own check",
        "substitution",
        (Operand(formula.certified(), formula.axes, changes),),
        formula.axes,
        dict(names.where),
        inputs.simplices,
        inputs.positive,
        values,
    )
    return Formula.of(
        formula.name,
        formula.title,
        entries,
        names.where,
        formula.axes,
        certificate=certificate,
        inputs=inputs,
        plan=plan,
        index=formula.index,
    )


@dataclass(frozen=True, eq=False, repr=False)
class RuleAtValues(IndexedFormula):
    """The rule of `general`, printed with the `values` below it. They go into each entry on demand."""

    general: IndexedFormula = field(kw_only=True)
    values: Mapping[sympy.Symbol, sympy.Expr] = field(kw_only=True)

    @classmethod
    def of_rule(cls, general: IndexedFormula, values: Where, inputs: Parameters) -> RuleAtValues:
        if isinstance(general, RuleAtValues):
            composed = {symbol: value.xreplace(values) for symbol, value in general.values.items()}
            return cls.of_rule(general.general, values | composed, inputs)
        values = {symbol: value for symbol, value in values.items() if symbol in all_symbols(general.inputs)}
        return cls(
            general.name,
            general.title,
            None,
            {},
            general.axes,
            replace(
                general.certificate, statement=f"before the substitution, {general.certificate.statement}"
            ),
            inputs,
            lambda: recipe_at(general.recipe, values, inputs),
            rule=general.rule,
            general=general,
            values=values,
        )

    def _part(self, chosen: Chosen, axes: Axes, index: tuple[str | None, ...]) -> Formula:
        part = _directly(self.general._part(chosen, axes, index), dict(self.values), self.inputs)
        if part is None:
            raise RatesymError(f"At {_in_words(self.values)} the rule divides by zero.")
        return replace(part, title=self.title)

    def _differentiated(self, symbol: sympy.Symbol) -> Formula:
        return self._written_out()._differentiated(symbol)

    @property
    def _printed(self) -> Printed:
        """The rule is still the general one, so the plain form needs the entries."""
        return Printed(self.name, {}, self._with_abbreviations)

    def _equations(self) -> tuple[layout.Lines, layout.Lines]:
        rules, definitions = super()._equations()
        given: layout.Lines = [
            ([layout.Name(symbol.name, remark="in the lines above")], value)
            for symbol, value in self.values.items()
        ]
        return rules, [*definitions, *given]
