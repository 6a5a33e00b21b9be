"""First derivatives in several variables. None is written out until it is shown or checked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy

from ratesym.checks.derivatives import IsDerivative
from ratesym.checks.stacks import IsStack, Layer
from ratesym.codegen.recipe import Direction, Recipe
from ratesym.core.errors import RatesymError, listed
from ratesym.core.names import spelled
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import text_name
from ratesym.formulas.stack import Key, Layers, Stack
from ratesym.io.expressions import exact
lazy from ratesym.codegen.stacks import jacobian_recipe


class Derivatives(Layers):
    """Parts and values are taken from the `original` first, which leaves less to differentiate."""

    def __init__(self, original: Formula, variables: Sequence[sympy.Symbol]) -> None:
        super().__init__((), tuple(variable.name for variable in variables))
        self.original = original
        self.variables = variables

    @cached_property
    def formulas(self) -> Sequence[Formula]:
        return [self.original.diff(variable) for variable in self.variables]

    @property
    def _directions(self) -> list[Direction]:
        return [self.original.inputs.simplex_of(symbol).direction(symbol) for symbol in self.variables]

    def certified(self) -> list[Layer]:
        """All derivatives rest on one check of the original."""
        original = self.original.certified()

        def sharing(layer: Layer) -> Layer:
            certificate = layer.formula.certificate
            if not isinstance(certificate, IsDerivative) or self.are_rules:
                return layer
            shared = replace(certificate, original=original)
            return replace(layer, formula=replace(layer.formula, certificate=shared))

        return list(map(sharing, super().certified()))

    def layer(self, keys: tuple[Key, ...], position: int) -> Formula:
        return self.original[keys].diff(self.variables[position])

    def part(self, keys: tuple[Key, ...], positions: list[int], title: str) -> Formula:
        return jacobian(self.original[keys], [self.variables[position] for position in positions])

    def at_values(self, values: Mapping[Any, Any]) -> Formula | None:
        moving = {symbol.name for direction in self._directions for symbol in direction}
        for symbol, value in self.original.inputs.assign(values).items():
            if isinstance(value, Formula) or moving & {s.name for s in (symbol, *exact(value).free_symbols)}:
                return None
        return jacobian(self.original.subs(values), self.labels)

    def recipe(self) -> Recipe:
        return jacobian_recipe(self.original.recipe, self._directions, "J")


def _all_variables(formula: Formula) -> list[sympy.Symbol]:
    """All parameters but a number of steps, which is whole."""
    steps = {
        s for function in formula.recipe.functions if function.steps for s in function.steps.free_symbols
    }
    variables = [symbol for symbol in formula.parameters if symbol not in steps]
    if not variables:
        raise RatesymError(f"{formula.name} has no parameters to differentiate in.")
    return variables


def _variables(formula: Formula, names: Sequence[str | sympy.Symbol]) -> list[sympy.Symbol]:
    inputs = formula.inputs
    variables: list[sympy.Symbol] = []
    for name in names:
        if not isinstance(name, str | sympy.Symbol):
            raise RatesymError(
                f'Give each variable by its name, as in jacobian("t", "kappa"), not as {name!r}.'
            )
        is_all = inputs.simplex.symbols and spelled(str(name)) in inputs.vector_names
        variables += inputs.simplex.symbols if is_all else [inputs.find(name)]
    if repeats := [symbol for symbol in dict.fromkeys(variables) if variables.count(symbol) > 1]:
        raise RatesymError(f"{listed(repeats)} is named twice. For a second derivative, use diff.")
    return variables


def jacobian(formula: Formula, names: Sequence[str | sympy.Symbol]) -> Formula:
    if isinstance(formula, Stack):
        formula.require_matrix("A Jacobian")
    layers = Derivatives(formula, _variables(formula, names) if names else _all_variables(formula))
    statement = f"for each of {listed(layers.labels)}, {formula._derivative_statement}"
    return Stack(
        "J",
        f"{formula.title}, differentiated in each of {listed(map(text_name, layers.labels), 12)}",
        None,
        {},
        (*formula.axes, layers.labels),
        IsStack(statement, layers.certified, formula.certificate.is_definition, layers.labels),
        formula.inputs,
        layers.recipe,
        worked=formula.worked,
        layers=layers,
    )
