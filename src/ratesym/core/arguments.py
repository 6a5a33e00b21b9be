"""Plain arguments: their types and checks."""

import numbers
from collections.abc import Iterable, Mapping
from typing import SupportsFloat, TypeAlias

from ratesym.core.errors import RatesymError, shortened

ParameterValue: TypeAlias = (
    SupportsFloat | str | Mapping[str, SupportsFloat | str] | Iterable[SupportsFloat | str]
)
"""A number or an expression; or, for a vector such as `pi`, one for each state."""


def whole_number(value: object, what: str, least: int, most: int) -> int:
    if not isinstance(value, numbers.Real) or not least <= float(value) <= most or int(value) != value:  # type: ignore[call-overload]
        raise RatesymError(
            f"{what} must be a whole number from {least} to {most:,}, not {shortened(repr(value))}."
        )
    return int(value)  # type: ignore[call-overload]
