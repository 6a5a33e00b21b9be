"""How a table of numbers gives transition probabilities: by rows or columns, scaled or rounded."""

from collections.abc import Sequence

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.tables import SINGLE_ROUNDING

_FLOAT_NOISE = 1e-12
MOST_ROUNDING = 0.03
_MOST_PLACES = 12


def _half_units(table: Vector) -> Vector:
    """How far each entry may be from the number that was rounded to it. Trailing zeros may be unwritten."""
    places = numpy.full(table.shape, _MOST_PLACES)
    for digits in reversed(range(_MOST_PLACES)):
        places[table.round(digits) == table] = digits
    usual = numpy.ceil(numpy.quantile(places[table > 0], 0.25)) if table.any() else 0
    return 0.5 * 10.0 ** -numpy.maximum(places, usual)


def is_by_columns(table: Vector, states: Sequence[str]) -> bool:
    """Check the table, and say what will be done to it. The caller transposes it, and rescales its rows."""
    if not (is_valid := numpy.isfinite(table) & (table >= 0)).all():
        i, j = numpy.argwhere(~is_valid)[0]
        looks_like_rates = i == j and table[i, j] < 0
        hint = " For a matrix of rates, use a model, not a chain." if looks_like_rates else ""
        raise RatesymError(
            f"Row {states[i]}, column {states[j]}: {table[i, j]:g} is not a probability.{hint}"
        )
    sums = [table.sum(axis=1), table.sum(axis=0)]
    if (abs(sums[0] - 1) <= _FLOAT_NOISE).all():
        return False
    total = 10.0 ** max(round(numpy.log10(max(numpy.median(sums[0]), 1e-300))), 0)
    halves = _half_units(table)
    misses = [abs(side - total) for side in sums]
    allowed = [
        numpy.minimum(halves.sum(axis=axis), MOST_ROUNDING * total) + SINGLE_ROUNDING * total
        for axis in (1, 0)
    ]
    fits = [bool((miss <= most).all()) for miss, most in zip(misses, allowed, strict=True)]
    by_columns = fits[1] and (not fits[0] or bool(misses[1].max() <= _FLOAT_NOISE * total < misses[0].max()))
    if not any(fits):
        side = int((misses[1] > allowed[1]).sum() < (misses[0] > allowed[0]).sum())
        # Whole percentages with a slip in one row are not counts.
        is_mostly_off = 2 * (misses[side] > allowed[side]).sum() > len(table)
        if (table == table.round()).all() and table.any() and (is_mostly_off or total not in (100, 10_000)):
            row = int(sums[0].argmax())
            raise RatesymError(
                f"The table looks like counts: its entries are whole numbers, and row {states[row]} sums to "
                f"{sums[0][row]:.15g}. A chain needs probabilities, so divide each row by its sum."
            )
        worst = int((misses[side] - allowed[side]).argmax())
        raise RatesymError(
            f"{('Row', 'Column')[side]} {states[worst]} sums to {sums[side][worst]:.6g}, not {total:g}."
        )
    if by_columns:
        notify(
            f"The columns sum to {total:g} and the rows do not, so the table was transposed: rows are 'from'."
        )
    if total != 1:
        notify(f"The entries are out of {total:g}, and were divided by that.")
    if rounded := [
        state for state, miss in zip(states, misses[by_columns], strict=True) if miss > _FLOAT_NOISE * total
    ]:
        notify(f"Sums that miss {total:g} only by rounding were rescaled: {listed(rounded)}.")
    return by_columns
