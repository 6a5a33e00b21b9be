"""Sums, products and functions of formulas. All but `@` work entry by entry, and broadcast as NumPy's do."""

import itertools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Where, symbols_in
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.substitution import within_limits
from ratesym.checks.operations import IsCombination, Operand
from ratesym.codegen.composition import (
    combined_recipe,
    is_undefined,
    joined_parameters,
    parameters_at,
    recipe_at,
)
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Flat, Recipe
from ratesym.core.errors import RatesymError, TooLargeError, listed, shortened
from ratesym.core.names import Namer, spelled
from ratesym.formulas.formula import Axes, Formula
from ratesym.formulas.operations.naming import Abbreviations, all_symbols, same_names
from ratesym.formulas.origin import Operated, with_origin
from ratesym.formulas.printers import as_text, text_name
from ratesym.formulas.stack import Stack, stacked
from ratesym.io.expressions import MAX_EXPONENT, exact

MAX_PRODUCTS = 10_000
INFINITY: tuple[str, ...] = ("oo", "inf", "Inf", "infinity", "Infinity")
_LONGEST_TITLE = 90
_NAMES = ("F", "Phi")
_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": lambda base, exponent: within_limits(sympy.Pow(base, exponent, evaluate=False), {}),
}
_METHODS = {
    "+": "__add__",
    "-": "__sub__",
    "*": "__mul__",
    "/": "__truediv__",
    "**": "__pow__",
    "@": "__matmul__",
}

Operation = Callable[[list[Flat]], Flat]


class Given(Formula):
    """Numbers or expressions that stand beside a formula. Their entries have positions, and no labels."""


def exact_value(given: object) -> sympy.Expr:
    value = exact(given)
    is_plain = not value.atoms(AppliedUndef) and all(symbol.is_Symbol for symbol in value.free_symbols)
    if not is_plain or value.has(sympy.I, sympy.oo, -sympy.oo, sympy.zoo, sympy.nan):
        raise RatesymError(
            f"{shortened(value)} is not a finite real number, or an expression in plain symbols."
        )
    if isinstance(given, str) and any(symbol.name in INFINITY for symbol in value.free_symbols):
        raise RatesymError(f"{shortened(given)} is not finite. To let a parameter grow, use limit().")
    return value


def refuse_vector_names(new: Iterable[sympy.Symbol], inputs: Parameters) -> None:
    """A new parameter called pi would take the name of all the frequencies."""
    for symbol in new:
        if spelled(symbol.name) in inputs.vector_names:
            raise RatesymError(
                f"{symbol} stands for all the frequencies, so it cannot be part of an expression. Name one "
                "frequency, or use model.stationary() for the vector."
            )


def _given(value: Any) -> Formula | None:
    """None for a kind of thing that may know how to do the operation itself."""
    shape: tuple[int, ...] = ()
    if isinstance(value, sympy.MatrixBase):
        value = list(value) if 1 in value.shape else value.tolist()
    elif hasattr(value, "tolist") and not hasattr(value, "index"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        is_table = bool(value) and all(isinstance(row, list | tuple) for row in value)
        if not value or (is_table and (not value[0] or len(set(map(len, value))) > 1)):
            raise RatesymError("A list beside a formula needs entries, and rows of one length.")
        shape = (len(value), len(value[0])) if is_table else (len(value),)
        entries = list(map(exact_value, flattened(value) if is_table else value))
    elif isinstance(value, numbers.Number | str | sympy.Expr):
        entries = [exact_value(value)]
    else:
        return None
    return as_given(entries, shape)


def as_given(entries: list[sympy.Expr], shape: tuple[int, ...]) -> Formula:
    inputs = Parameters(tuple(sorted(symbols_in(entries), key=str)))
    return Given.of(
        "",
        "[" + shortened(", ".join(map(as_text, entries)), 40) + "]" if shape else as_text(entries[0]),
        entries,
        {},
        tuple(tuple(map(str, range(size))) for size in shape),
        certificate=None,  # type: ignore[arg-type]
        inputs=inputs,
        plan=lambda: Recipe(tuple(entries), shape, inputs),
    )


def _label(formula: Formula) -> str:
    """How the title of a result speaks of an operand."""
    if isinstance(formula, Given):
        return formula.title if formula.axes or formula.expr.is_Atom else f"({formula.title})"
    subject, *values = formula.title.split(", at ")
    if formula.name in _NAMES:
        subject = f"({subject})" if " " in subject else subject
    else:
        subject = text_name(formula.name)
    index = ",".join(":" if label is None else label for label in formula.index)
    return subject + (f"[{index}]" if index else "") + (f"({', '.join(values)})" if values else "")


def _common(first: Sequence[str], second: Sequence[str], owners: Sequence[Formula]) -> tuple[str, ...]:
    """The labels of an axis that two operands share."""
    is_given = [isinstance(owner, Given) for owner in owners]
    if len(first) != len(second) or not (any(is_given) or set(first) == set(second)):
        raise RatesymError(
            f"The entries do not match: one operand has {listed(first)}, and the other has {listed(second)}."
        )
    return tuple(second if is_given[0] else first)


def _places(formula: Formula, axes: Axes) -> list[int]:
    """Where the operand has each entry of an array with these axes, of which its own are the last."""
    steps = [[0] * len(labels) for labels in axes]
    for k in range(-len(formula.axes), 0):
        own = formula.axes[k]
        stride = formula.shape[-1] if k == -2 else 1
        positions = range(len(own)) if isinstance(formula, Given) else map(own.index, axes[k])
        steps[k] = [stride * position for position in positions]
    return [sum(offsets) for offsets in itertools.product(*steps)]


def binary(sign: str, left: Any, right: Any) -> Formula:
    left, right = (side if isinstance(side, Formula) else _given(side) for side in (left, right))
    if left is None or right is None:
        return NotImplemented
    is_beside = sign != "@" and (_is_like_a_layer(left, right) or _is_like_a_layer(right, left))
    if is_beside or max(len(left.axes), len(right.axes)) > 2:
        return _layer_by_layer(sign, left, right)
    axes, operation = _matrix_product(left, right) if sign == "@" else _entrywise(sign, left, right)
    origin = Operated(_METHODS[sign], (left, right))
    return _combination(f"{_label(left)} {sign} {_label(right)}", sign, origin, axes, operation)


def _is_like_a_layer(side: Formula, stack: Formula) -> bool:
    """Whether its labels show that it goes with each layer, as P does with each derivative in J / P."""
    if not isinstance(stack, Stack) or isinstance(side, Given) or not 0 < len(side.axes) < len(stack.axes):
        return False
    return set(stack.axes[-1]) != set(side.axes[-1]) == set(stack.axes[-2])


def _layer_by_layer(sign: str, left: Formula, right: Formula) -> Formula:
    """Each position of a Jacobian's last axis is done by itself."""
    stack = left if len(left.axes) >= len(right.axes) else right
    assert isinstance(stack, Stack)
    if sign == "@":
        stack.require_matrix("@")
    whole = [side for side in (left, right) if not side.axes or _is_like_a_layer(side, stack)]
    owners = [stack if side in whole else side for side in (left, right)]
    labels = _common(owners[0].axes[-1], owners[1].axes[-1], owners)

    def layer(side: Formula, k: int) -> Formula:
        if side in whole:
            return side
        if isinstance(side, Given):
            return as_given([row[k] for row in side._rows], side.shape[:-1])
        return side[(*[slice(None)] * (len(side.axes) - 1), labels[k])]

    layers = [binary(sign, layer(left, k), layer(right, k)) for k in range(len(labels))]
    return stacked(layers, labels, f"{_label(left)} {sign} {_label(right)}")


def _entrywise(sign: str, left: Formula, right: Formula) -> tuple[Axes, Operation]:
    merged = list(left.axes if len(left.axes) > len(right.axes) else right.axes)
    for k in range(-min(len(left.axes), len(right.axes)), 0):
        merged[k] = _common(left.axes[k], right.axes[k], (left, right))
    axes = tuple(merged)
    if sign == "**" and any(x.is_number and abs(x) > MAX_EXPONENT for x in flattened(right._rows)):
        raise RatesymError(f"An exponent is above the limit of {MAX_EXPONENT}.")
    pairs = list(zip(_places(left, axes), _places(right, axes), strict=True))
    return axes, lambda sides: tuple(_OPERATORS[sign](sides[0][i], sides[1][j]) for i, j in pairs)


def _matrix_product(left: Formula, right: Formula) -> tuple[Axes, Operation]:
    if not left.axes or not right.axes:
        raise RatesymError("@ needs a vector or a matrix on each side. To multiply by a scalar, use *.")
    inner = _common(left.axes[-1], right.axes[0], (left, right))
    # A plain square matrix keeps the states that it acts on.
    down, across = (
        tuple(inner if isinstance(side, Given) and len(axis) == len(inner) else axis for axis in outer)
        for side, outer in ((left, left.axes[:-1]), (right, right.axes[1:]))
    )
    if math.prod(map(len, (*down, inner, *across))) > MAX_PRODUCTS:
        raise TooLargeError(
            f"This matrix product has more than {MAX_PRODUCTS:,} terms. Multiply one row by one column, "
            "as in P[a] @ R[:, b], or multiply the values that lambdify() gives."
        )
    rows = in_rows(_places(left, (*down, inner)), len(inner))
    width = len(across[0]) if across else 1
    columns = list(zip(*in_rows(_places(right, (inner, *across)), width), strict=True))

    def product(sides: list[Flat]) -> Flat:
        first, second = sides
        return tuple(
            sympy.Add(*(first[i] * second[j] for i, j in zip(row, column, strict=True)))
            for row, column in itertools.product(rows, columns)
        )

    return (*down, *across), product


def applied(formula: Formula, function: Callable[[sympy.Expr], sympy.Expr]) -> Formula:
    x = sympy.Dummy("x")
    try:
        body = function(x)
    except (TypeError, AttributeError) as error:
        raise RatesymError(
            f"apply needs a function of one sympy expression, such as sympy.log. This one failed: {error}"
        ) from None
    if getattr(function, "__name__", "") in ("simplify", "factor", "expand", "cancel", "together", "N"):
        raise RatesymError(
            f"apply takes a mathematical function, such as sympy.log. To rewrite a formula, call "
            f"sympy.{function.__name__}(formula.explicit())."
        )
    template = sympy.Lambda(x, exact_value(body))
    origin = Operated("apply", (formula,), (template,), frozenset(template.free_symbols))
    title = as_text(template.expr.xreplace({x: sympy.Symbol("□")})).replace("□", _label(formula))
    return _combination(
        title.replace(f"({_label(formula)})", _label(formula)) if _label(formula)[0] == "(" else title,
        template,
        origin,
        formula.axes,
        lambda sides: tuple(within_limits(template.expr, {x: entry}) for entry in sides[0]),
        template.free_symbols,
    )


def transposed(formula: Formula) -> Formula:
    if len(formula.axes) < 2:
        return formula
    height, width = formula.shape
    places = [i * width + j for j in range(width) for i in range(height)]
    return _combination(
        f"{_label(formula)}.T",
        "transpose",
        Operated("transpose", (formula,)),
        formula.axes[::-1],
        lambda sides: tuple(sides[0][k] for k in places),
    )


def summed(formula: Formula, axis: int | None) -> Formula:
    count = len(formula.axes)
    if axis is not None and not (isinstance(axis, numbers.Integral) and -count <= axis < count):
        raise RatesymError(
            f"There is no axis {shortened(repr(axis))}: the formula has {count}, counted from 0."
        )
    kept = [k for k in range(count) if axis is not None and k != axis % count]
    groups: dict[tuple[int, ...], list[int]] = {}
    for place, index in enumerate(itertools.product(*map(range, formula.shape))):
        groups.setdefault(tuple(index[k] for k in kept), []).append(place)
    return _combination(
        f"{_label(formula)}.sum({'' if axis is None else axis})",
        "sum" if not kept else ("sum of each row", "sum of each column")[kept[0]],
        Operated("sum", (formula,), (axis,)),
        tuple(formula.axes[k] for k in kept),
        lambda sides: tuple(sympy.Add(*(sides[0][k] for k in group)) for group in groups.values()),
    )


def trace(formula: Formula) -> Formula:
    if len(formula.axes) != 2 or set(formula.axes[0]) != set(formula.axes[1]):
        raise RatesymError("A trace needs a matrix with the same states on both axes.")
    diagonal = _places(formula, (formula.axes[0],) * 2)[:: formula.shape[0] + 1]
    return _combination(
        f"{_label(formula)}.trace()",
        "trace",
        Operated("trace", (formula,)),
        (),
        lambda sides: (sympy.Add(*(sides[0][place] for place in diagonal)),),
    )


def _named_functions(formula: Formula) -> set[sympy.Expr]:
    return {
        call
        for part in {*flattened(formula._rows), *formula.where.values()}
        for call in part.atoms(AppliedUndef)
    }


def _kept_apart(formula: Formula, earlier: Sequence[Formula]) -> Where:
    """Primes for functions that are only named, such as P_AG(t), if an earlier operand's may be others."""

    def meaning(operand: Formula) -> set[tuple[Any, ...]]:
        times = dict.fromkeys(symbols_in(_named_functions(operand)), sympy.S.One)
        functions = operand.recipe.functions
        return {(f.rates, f.time.xreplace(times), f.shape, f.invariant, f.reward) for f in functions}

    calls = _named_functions(formula)
    taken = {
        call.name
        for other in earlier
        for call in _named_functions(other)
        if calls and meaning(other) != meaning(formula)
    }
    if taken.isdisjoint(call.name for call in calls):
        return {}
    primes = "'" * (1 + max(name.count("'") for name in taken))
    return {call: sympy.Function(call.name + primes)(*call.args) for call in calls}


def _combination(
    title: str,
    kind: str | sympy.Lambda,
    origin: Operated,
    axes: Axes,
    operation: Operation,
    extra: set[sympy.Symbol] = frozenset(),  # type: ignore[assignment]
) -> Formula:
    """Do one operation twice: on the entries as they are shown, and on those that are computed with."""
    operands = origin.operands
    if any(len(call.args) > 1 for operand in operands for call in _named_functions(operand)):
        raise RatesymError(
            "A result that is found by solving an equation cannot be combined. Evaluate it first."
        )
    inputs = Parameters(())
    twins: dict[int, Where] = {}
    # A model's symbols come first, so that a name in text means the model's parameter.
    for k, operand in sorted(enumerate(operands), key=lambda pair: isinstance(pair[1], Given)):
        own = operand.inputs
        if isinstance(operand, Given):
            refuse_vector_names(own.symbols, inputs)
        twins[k] = same_names(all_symbols(own), inputs)
        if twins[k]:
            renamed = [
                replace(s, symbols=tuple(x.xreplace(twins[k]) for x in s.symbols)) for s in own.simplices
            ]
            own = parameters_at(own, twins[k], renamed)
        inputs = joined_parameters(inputs, own)
    if same_names(extra, inputs):
        raise RatesymError(
            f"The function has its own {listed(same_names(extra, inputs))}. Use the formula's symbol."
        )
    inputs = joined_parameters(inputs, Parameters(tuple(sorted(extra, key=str))))

    names = Abbreviations(inputs)
    premises = []
    shown = []
    for k, operand in enumerate(operands):
        changes = names.add(operand.where, twins[k] | _kept_apart(operand, operands[:k]))
        shown.append(tuple(entry.xreplace(changes) for entry in flattened(operand._rows)))
        is_given = isinstance(operand, Given)
        premises.append(Operand(operand.certified(), operand.axes, changes, is_given))
    entries = operation(shown)
    if any(map(is_undefined, entries)):
        raise _undefined(title)
    try:
        entries = tuple(names.shortener.shortest(entries))
    except RatesymError:  # It divides by something that is zero in disguise.
        raise _undefined(title) from None

    def plan() -> Recipe:
        recipes = [
            recipe_at(x.recipe, twins[k], inputs) if twins[k] else x.recipe for k, x in enumerate(operands)
        ]
        recipe = combined_recipe(recipes, operation, tuple(map(len, axes)), inputs)
        # What has cancelled exactly need not be computed.
        computed = (a if a.is_Rational else b for a, b in zip(entries, recipe.entries, strict=True))
        return replace(recipe, entries=tuple(computed))

    statement = "each entry follows by arithmetic from formulas that pass their own checks"
    certificate = IsCombination(
        statement, kind, tuple(premises), axes, dict(names.where), inputs.simplices, inputs.positive
    )
    formula = Formula.of(
        Namer(symbol.name for symbol in (*all_symbols(inputs), *names.where)).fresh(*_NAMES),
        shortened(title, _LONGEST_TITLE),
        list(entries),
        names.where,
        axes,
        certificate=certificate,
        inputs=inputs,
        plan=plan,
    )
    if not formula.is_defined():
        raise _undefined(title)
    return with_origin(formula, origin)


def _undefined(title: str) -> RatesymError:
    return RatesymError(
        f"{shortened(title, _LONGEST_TITLE)} is undefined: an entry divides by zero, or takes the logarithm "
        "of zero. Take the entries that you need first."
    )
