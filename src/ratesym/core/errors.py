"""The errors that a user can cause, and the notices that say how input was read."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RatesymError(ValueError):
    """Input that ratesym cannot work with. The message names the cause and the repair."""


class TooLargeError(RatesymError):
    """An exact result would be too large to derive or to read."""


class RatesymNotice(UserWarning):
    """Input was accepted after a change that the user should know about."""


def notify(message: str) -> None:
    warnings.warn(message, RatesymNotice, stacklevel=3)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Prefix errors raised inside with the file, row or cell that caused them."""
    try:
        yield
    except RatesymError as error:
        raise type(error)(f"{place}: {error}") from None


def suggestion(given: str, known: Iterable[str]) -> str:
    """' Did you mean …?' for a near miss, and otherwise nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(given.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short where there are many."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def shortened(value: object, most: int = 60) -> str:
    text = str(value)
    return text if len(text) <= most else text[: most - 1] + "…"
