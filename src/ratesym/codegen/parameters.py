"""The parameters of a formula: what callers may call them, and which values are allowed."""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

import sympy
lazy import numpy

from ratesym.algebra.simplex import Simplex
from ratesym.core.errors import RatesymError, listed, suggestion
from ratesym.core.names import keyword_for, spelled

NOT_NEGATIVE = "must not be negative"


@dataclass(frozen=True)
class Requirement:
    """`value` must be finite and not negative, or positive if `strict`."""

    value: sympy.Expr
    message: str
    strict: bool = False


@dataclass(frozen=True)
class Parameters:
    """Symbols in calling order. Those `presumed` are expected, but not required, to be non-negative."""

    symbols: tuple[sympy.Symbol, ...]
    simplex: Simplex = field(default_factory=Simplex)
    requirements: tuple[Requirement, ...] = ()
    presumed: frozenset[sympy.Symbol] = frozenset()
    aliases: Mapping[str, sympy.Symbol] = field(default_factory=dict)
    ignored: tuple[sympy.Symbol, ...] = ()
    # Whether the model's own numbers are decimals, so that its formulas should be printed in them.
    in_decimals: bool = False
    # A formula made from several models may have further sets of frequencies. `pi` names only the first.
    other_simplices: tuple[Simplex, ...] = ()
    # In a series, what the terms are printed in rising powers of.
    rising: sympy.Expr | None = None

    @cached_property
    def simplices(self) -> tuple[Simplex, ...]:
        return tuple(simplex for simplex in (self.simplex, *self.other_simplices) if simplex.symbols)

    @cached_property
    def frequencies(self) -> set[sympy.Symbol]:
        return {symbol for simplex in self.simplices for symbol in simplex.symbols}

    @cached_property
    def positive(self) -> frozenset[sympy.Symbol]:
        """The symbols that algebra may take to be positive."""
        required = (requirement.value for requirement in self.requirements if requirement.value.is_Symbol)
        return frozenset({*self.frequencies, *self.presumed, *required})

    def simplex_of(self, symbol: sympy.Symbol) -> Simplex:
        return next((simplex for simplex in self.simplices if symbol in simplex.symbols), self.simplex)

    def preceded_by(self, *symbols: sympy.Symbol) -> Parameters:
        """With non-negative arguments, such as times, at the front."""
        requirements = [Requirement(symbol, f"{symbol.name} {NOT_NEGATIVE}") for symbol in symbols]
        return replace(
            self, symbols=(*symbols, *self.symbols), requirements=(*requirements, *self.requirements)
        )

    def followed_by(self, *symbols: sympy.Symbol) -> Parameters:
        return replace(self, symbols=(*self.symbols, *symbols))

    def requiring(self, *requirements: Requirement) -> Parameters:
        return replace(self, requirements=(*self.requirements, *requirements))

    def restricted_to(self, used: set[sympy.Symbol]) -> Parameters:
        """Keep only the symbols in use. Callers may still pass the others."""
        simplex = self.simplex if used & {*self.simplex.symbols} else Simplex()
        others = tuple(other for other in self.other_simplices if used & {*other.symbols})
        used = used.union(*(kept.symbols for kept in (simplex, *others)))
        return replace(
            self,
            symbols=tuple(symbol for symbol in self.symbols if symbol in used),
            simplex=simplex,
            other_simplices=others,
            requirements=tuple(r for r in self.requirements if r.value.free_symbols <= used),
            presumed=self.presumed & used,
            ignored=(*self.ignored, *(symbol for symbol in self.symbols if symbol not in used)),
        )

    @cached_property
    def keywords(self) -> dict[sympy.Symbol, str]:
        return {symbol: keyword_for(symbol.name) for symbol in (*self.symbols, *self.ignored)}

    @cached_property
    def _by_name(self) -> dict[str, sympy.Symbol]:
        """Exact names come last, so that they win."""
        return {
            **self.aliases,
            **{keyword_for(spelled(symbol.name)): symbol for symbol in self.keywords},
            **{symbol.name: symbol for symbol in self.keywords},
            **{keyword: symbol for symbol, keyword in self.keywords.items()},
        }

    @cached_property
    def vector_names(self) -> list[str]:
        """The keywords that take all the frequencies at once."""
        has_frequencies = self.simplex.symbols or any(s.name.startswith("pi_") for s in self.ignored)
        return [name for name in ("pi", "frequencies") if has_frequencies and name not in self._by_name]

    def find(self, name: str | sympy.Symbol) -> sympy.Symbol:
        text = name.name if isinstance(name, sympy.Symbol) else str(name)
        for spelling in (text, keyword_for(spelled(text))):
            if spelling in self._by_name:
                return self._by_name[spelling]
        known = [*self.keywords.values(), *self.vector_names[:1]]
        hint = " To give a model other frequencies, add +F to its name." if spelled(text) == "pi" else ""
        choices = f"The parameters are {listed(known)}." if known else "There are none."
        raise RatesymError(f"There is no parameter called {text}.{suggestion(text, known)} {choices}{hint}")

    def repeated(self, variables: Sequence[str | sympy.Symbol | int], most: int) -> list[sympy.Symbol]:
        """The symbols in a call like sympy's diff(t, 2, x)."""
        symbols: list[sympy.Symbol] = []
        for variable in variables:
            if isinstance(variable, int) and symbols and variable > 0:
                symbols += symbols[-1:] * min(variable - 1, most)
            else:
                symbols.append(self.find(variable))
        if not 1 <= len(symbols) <= most:
            raise RatesymError(f"Name from 1 to {most} variables to differentiate in.")
        return symbols

    def by_keyword(self, positional: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        if len(positional) > len(self.symbols):
            raise RatesymError(f"Expected at most {len(self.symbols)} values, but got {len(positional)}.")
        leading = dict(zip(self.keywords.values(), positional, strict=False))
        if not named.keys().isdisjoint(leading):
            raise RatesymError(f"{listed(named.keys() & leading)} is given twice.")
        return leading | named

    def assign(self, named: Mapping[str, Any]) -> dict[sympy.Symbol, Any]:
        """Match arguments to symbols. `pi` is split along its last axis."""
        pairs = []
        for name, value in named.items():
            if spelled(name) not in self.vector_names:
                pairs.append((self.find(name), value))
            elif value is not None and self.simplex.symbols:
                pairs += zip(self.simplex.symbols, self._split(name, value), strict=True)
        values: dict[sympy.Symbol, Any] = {}
        for symbol, value in pairs:
            if symbol in values:
                raise RatesymError(f"{symbol.name} is given twice.")
            if value is not None:
                values[symbol] = value
        return values

    def _split(self, name: str, vector: Any) -> list[Any]:
        symbols = self.simplex.symbols
        expected = f"{name} needs {len(symbols)} values on its last axis, for {listed(symbols)}"
        if isinstance(vector, Mapping) or hasattr(vector, "to_dict"):  # Labels beat position.
            labels = [symbol.name.partition("_")[2] for symbol in symbols]
            if set(labels) == set(vector.keys()):
                return [vector[label] for label in labels]
        if isinstance(vector, sympy.MatrixBase) or hasattr(vector, "rows"):
            vector = list(vector)
        if not isinstance(vector, Sized) or isinstance(vector, str | Mapping | set):
            raise RatesymError(f"{expected}.")
        try:
            array = numpy.asarray(vector)
        except ValueError:
            raise RatesymError(f"{expected}; its rows differ in length.") from None
        if array.shape[-1:] != (len(symbols),):
            raise RatesymError(f"{expected}; it has {array.shape[-1] if array.ndim else 1}.")
        if array.ndim == 1 and isinstance(vector, list | tuple):
            return list(vector)
        return list(numpy.moveaxis(array, -1, 0))

    def complete(self, named: Mapping[str, Any]) -> list[Any]:
        """A value for every symbol, in order."""
        values = self.assign(named)
        missing = [self.keywords[symbol] for symbol in self.symbols if symbol not in values]
        if self.vector_names and self.simplex.symbols and not values.keys() & {*self.simplex.symbols}:
            frequencies = [self.keywords[symbol] for symbol in self.simplex.symbols]
            missing = [name for name in missing if name not in frequencies]
            missing.append(f"{self.vector_names[0]} ({listed(frequencies, 4)})")
        if missing:
            raise RatesymError(f"No value was given for {listed(missing)}.")
        return [values[symbol] for symbol in self.symbols]

    def violation(self, message: str, involved: set[sympy.Symbol], values: Sequence[Any]) -> RatesymError:
        shown = [
            f"{s.name} = {float(v):g}" for s, v in zip(self.symbols, values, strict=True) if s in involved
        ]
        place = f" at {listed(shown)}" if shown else ""
        return RatesymError(f"Cannot evaluate{place}: {message}.")


def plain_reader(parameters: Parameters, given: tuple[str, ...]) -> Callable[[dict[str, Any]], Any]:
    """A quick way from keyword arguments with these names to their values in order.

    It returns None for anything but a complete set of plain numbers, which `complete` then deals with.
    """
    frequencies = parameters.simplex.symbols
    plain = {float, int, numpy.float64}
    names = [parameters.keywords[symbol] for symbol in parameters.symbols]
    at = -1
    count = len(names)
    if frequencies and parameters.vector_names and parameters.vector_names[0] in given:
        at = parameters.symbols.index(frequencies[0])
        names[at : at + len(frequencies)] = parameters.vector_names[:1]
    if set(names) != set(given):
        return lambda _: None
    pick = itemgetter(*names) if len(names) > 1 else lambda named: tuple(named.values())

    def read(named: dict[str, Any]) -> Sequence[float] | None:
        values = pick(named)
        if at >= 0:
            vector = values[at]
            if type(vector) is numpy.ndarray and vector.ndim == 1:
                vector = vector.tolist()
            elif type(vector) is not list and type(vector) is not tuple:
                return None
            values = (*values[:at], *vector, *values[at + 1 :])
        return values if len(values) == count and plain.issuperset(map(type, values)) else None

    return read
