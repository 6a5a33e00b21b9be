"""From a matrix as a user gives it to exact rates with a correct diagonal, or to a clear error."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy
import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.balls import sign_of
from ratesym.algebra.holes import with_holes_closed
from ratesym.algebra.linear import flattened
from ratesym.algebra.signs import is_plainly_positive
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.substitution import within_limits
from ratesym.checks.facts import Facts
from ratesym.core.errors import RatesymError, listed, located, notify, shortened
from ratesym.core.names import keyword_for, spelled
from ratesym.data.alphabets import default_states
from ratesym.data.tables import SINGLE_ROUNDING, unlabelled, without_negative_noise
from ratesym.io.expressions import exact
from ratesym.io.tables import MISSING
from ratesym.substitution.definition import with_diagonal

MAX_STATES = 256
_FILL_IN = re.compile(r"[-—.*•]*")
_FLOAT_NOISE = 1e-12
_ROUNDING = 0.0100001
_SINGLE_PLACES = 6


def square_cells(matrix: Any, states: Iterable[object] | None) -> tuple[list[list[Any]], tuple[str, ...]]:
    """The cells and the state names of a sympy, NumPy or pandas matrix, or of nested lists."""
    matrix, states = unlabelled(matrix, states)
    rows = matrix.tolist() if hasattr(matrix, "tolist") else matrix
    if not isinstance(rows, list | tuple) or not all(
        hasattr(r, "__len__") and not isinstance(r, str) for r in rows
    ):
        hint = " To read a file, use read_model." if isinstance(matrix, str) else ""
        raise RatesymError(f"Expected a square matrix, not {shortened(repr(matrix))}.{hint}")
    if not 2 <= len(rows) <= MAX_STATES:
        raise RatesymError(f"A matrix needs from 2 to {MAX_STATES} states, and this has {len(rows)}.")
    if widths := {len(row) for row in rows} - {len(rows)}:
        raise RatesymError(f"The matrix is not square: it has {len(rows)} rows, and a row of {widths.pop()}.")
    return [list(row) for row in rows], state_names(states, len(rows))


def state_names(states: Iterable[object] | None, count: int) -> tuple[str, ...]:
    if states is not None and not isinstance(states, Iterable):
        raise RatesymError(f"states must be a string of letters or a list of names, not {states!r}.")
    names = default_states(count) if states is None else tuple(map(str, states))
    if len(names) != count:
        raise RatesymError(f"The matrix has {count} rows, but {len(names)} states are named.")
    for name, uses in Counter(names).items():
        if uses > 1 or not name.strip() or not name.isprintable():
            raise RatesymError(f"The state name {name!r} is blank, repeated or not printable.")
    return names


def exact_entries(
    cells: list[list[Any]], states: Sequence[str], reserved: str
) -> list[list[sympy.Expr | None]]:
    """Exact real expressions, with None for a diagonal cell that is to be filled in."""
    known: dict[Any, sympy.Expr] = {}

    def entry(i: int, j: int, cell: Any) -> sympy.Expr | None:
        text = (
            cell.name if isinstance(cell, sympy.Symbol) else cell.strip() if isinstance(cell, str) else None
        )
        is_mark = text is not None and bool(_FILL_IN.fullmatch(text))
        is_missing = cell is None or (isinstance(cell, str) and cell.strip().lower() in MISSING)
        if i == j and (is_mark or is_missing or (isinstance(cell, float) and cell != cell)):
            return None
        key = (type(cell), cell) if isinstance(cell, str | sympy.Expr | int | float) else id(cell)
        if key not in known:
            with located(f"Row {states[i]}, column {states[j]}"):
                if is_missing or is_mark:
                    raise RatesymError("there is no value. Write 0 for a change that cannot happen.")
                known[key] = with_holes_closed(checked_value(cell, None))
        return known[key]

    entries = [[entry(i, j, cell) for j, cell in enumerate(row)] for i, row in enumerate(cells)]
    symbols = {symbol for value in known.values() for symbol in value.free_symbols}
    check_distinct_names(symbols)
    for symbol in symbols:
        if symbol.name == reserved:
            return _without_time(entries, symbol)
    return entries


def _without_time(entries: list[list[Any]], time: sympy.Symbol) -> list[list[sympy.Expr | None]]:
    """HyPhy writes Q·t where we expect Q."""
    rates = [[entry and sympy.factor_terms(entry) / time for entry in row] for row in entries]
    if time.name != "t" or any(rate and rate.has(time) for rate in flattened(rates)):
        raise _reserved(time.name)
    notify("Every rate is a multiple of t, which was taken as the time and left out of Q.")
    return rates


def _reserved(name: str) -> RatesymError:
    return RatesymError(
        f"The name {name} is kept for the {'time' if name == 't' else 'number of steps'}. "
        "Leave it out, or give the parameter another name."
    )


def without_noise(entries: list[list[Any]]) -> list[list[Any]]:
    """With 0 for numbers that are negative only by a float's rounding."""
    if not all(entry is None or entry.is_Rational for entry in flattened(entries)):
        return entries
    if not any(x is not None and -SINGLE_ROUNDING < x < 0 for x in flattened(entries)):
        return entries
    floats = numpy.array([[float(entry or 0) for entry in row] for row in entries])
    # A slow state's diagonal is small, and no noise.
    is_slow = numpy.eye(len(floats), dtype=bool) & (floats.sum(axis=1) < 0.5) & (floats.max(axis=1) > 0)
    kept = without_negative_noise(numpy.where(is_slow, abs(floats), floats))
    return [
        [sympy.S.Zero if entry and not value else entry for entry, value in zip(*pair, strict=True)]
        for pair in zip(entries, kept, strict=True)
    ]


def checked_value(given: object, reserved: str | None) -> sympy.Expr:
    value = exact(given)
    within_limits(value, {})
    if value.has(sympy.I, sympy.oo, -sympy.oo, sympy.zoo, sympy.nan) or (
        value.is_number and sign_of(value) is None
    ):
        raise RatesymError(f"{shortened(value)} is not finite and real.")
    if value.atoms(AppliedUndef) or not all(symbol.is_Symbol for symbol in value.free_symbols):
        raise RatesymError(
            f"{shortened(value)} has an undefined function or an indexed name. Use plain symbols."
        )
    if reserved and any(symbol.name == reserved for symbol in value.free_symbols):
        raise _reserved(reserved)
    return value


def check_distinct_names(symbols: Iterable[sympy.Symbol]) -> None:
    seen: dict[str, sympy.Symbol] = {}
    for symbol in sorted(symbols, key=str):
        if (other := seen.setdefault(keyword_for(spelled(symbol.name)), symbol)) != symbol:
            raise RatesymError(
                f"Two different symbols, {other.name} and {symbol.name}, have the same name once it is spelt "
                "out. Write one parameter in one way, or rename the other."
            )


def frequencies_among(symbols: Iterable[sympy.Symbol], states: Sequence[str]) -> Simplex:
    """The symbols pi_<state>, if every state has one."""
    for fold in (str, str.casefold):
        by_name = {fold(spelled(symbol.name)): symbol for symbol in symbols}
        found = [by_name.get(fold(spelled(f"pi_{state}"))) for state in states]
        if None not in found and len(set(found)) == len(states):
            return Simplex(tuple(found))
    return Simplex()


def check_signs(entries: Sequence[Sequence[Any]], states: Sequence[str], simplex: Simplex) -> None:
    frequencies = frozenset(simplex.symbols)
    seen = set()
    for i, row in enumerate(entries):
        for j, rate in enumerate(row):
            if i == j or rate in seen:
                continue
            seen.add(rate)
            if sign_of(rate) not in (0, 1) if rate.is_number else is_plainly_positive(-rate, frequencies):
                shown = f"{float(rate):g}" if rate.is_Rational else shortened(rate)
                raise RatesymError(
                    f"The rate from {states[i]} to {states[j]} is {shown}. It must be 0 or more."
                )


def rate_matrix(
    entries: list[list[sympy.Expr | None]], states: Sequence[str], simplex: Simplex
) -> tuple[tuple[sympy.Expr, ...], ...]:
    """Check that the rows sum to 0, allowing for rounding and for a matrix written by columns."""
    entries = without_noise(entries)
    check_signs(entries, states, simplex)
    if _has_zeros_for_diagonal(entries):
        notify("The diagonal holds zeros, so it was filled in to make each row sum to 0.")
        return with_diagonal(entries)
    columns = [list(column) for column in zip(*entries, strict=True)]
    misses = [_miss(row, i, simplex) for i, row in enumerate(entries)]
    if max(misses) > _FLOAT_NOISE:
        by_columns = [_miss(column, i, simplex) for i, column in enumerate(columns)]
        if max(by_columns) <= (_ROUNDING if max(misses) > _ROUNDING else _FLOAT_NOISE):
            notify("The columns sum to 0 and the rows do not, so the matrix was transposed: rows are 'from'.")
            entries = columns
            misses = by_columns
    for i, (row, miss) in enumerate(zip(entries, misses, strict=True)):
        if miss > _ROUNDING:
            raise _bad_row(states[i], row, row[i], all(None not in r and sympy.Add(*r) == 1 for r in entries))
    if rounded := [state for state, miss in zip(states, misses, strict=True) if miss > _FLOAT_NOISE]:
        notify(f"Rows that miss a sum of 0 by rounding had their diagonal recomputed: {listed(rounded)}.")
    return with_diagonal(entries)


def _has_zeros_for_diagonal(entries: list[list[Any]]) -> bool:
    """As R's msm writes Q. A table of probabilities may have such a diagonal too."""
    if not all(row[i] == 0 for i, row in enumerate(entries)) or not any(flattened(entries)):
        return False
    totals = [sympy.Add(*row) for row in entries]
    return not all(total.is_number and abs(total - 1) <= _ROUNDING for total in totals)


def _miss(row: list[Any], index: int, simplex: Simplex) -> float:
    """How far the row is from summing to 0, relative to its diagonal; infinite if not by rounding."""
    if row[index] is None or (total := sympy.Add(*row)) == 0:
        return 0.0
    if not (total.is_Rational and row[index].is_Rational):
        return 0.0 if Facts(simplex.elimination()).equal([total], [sympy.S.Zero]) else float("inf")
    relative = float(abs(total / row[index])) if row[index] else float("inf")
    return relative if relative <= SINGLE_ROUNDING or abs(total) <= rounding_allowance(row) else float("inf")


def rounding_allowance(row: Sequence[sympy.Expr]) -> sympy.Expr:
    """Half a unit in the last decimal place of every entry. Whole numbers and fractions are exact."""
    places = [next((k for k in range(30) if 10**k % entry.q == 0), 0) for entry in row if entry.is_Rational]
    finest = min((k for k in places if k), default=0)
    if finest > _SINGLE_PLACES or any(entry.is_Rational and entry.q > 10**_SINGLE_PLACES for entry in row):
        return sympy.Float(SINGLE_ROUNDING)  # P - I keeps the rounding errors of P.
    return sympy.Rational(len(row), 2 * 10**finest) if finest else sympy.S.Zero


def _bad_row(state: str, row: list[Any], diagonal: sympy.Expr, is_stochastic: bool) -> RatesymError:
    total = sympy.Add(*row)
    if is_stochastic:
        repair = "Every row sums to 1, so this is a matrix of probabilities, not of rates."
    elif total == 2 * diagonal:
        repair = "The diagonal of Q is negative. Change its sign, or write * to have it filled in."
    else:
        repair = "Write * on the diagonal to have it filled in."
    shown = f"{float(total):g}" if total.is_number else shortened(total)
    return RatesymError(f"Row {state}: the rates sum to {shown}, not 0. {repair}")
