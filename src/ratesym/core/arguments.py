"""Checks on plain arguments."""

import numbers

from ratesym.core.errors import RatesymError, shortened


def whole_number(value: object, what: str, least: int, most: int) -> int:
    if not isinstance(value, numbers.Real) or not least <= float(value) <= most or int(value) != value:  # type: ignore[call-overload]
        raise RatesymError(
            f"{what} must be a whole number from {least} to {most:,}, not {shortened(repr(value))}."
        )
    return int(value)  # type: ignore[call-overload]
