"""Word of how long work is going, through the "ratesym" logger."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
_SECONDS_BETWEEN_REPORTS = 2.0


def with_progress(items: Sequence[Item], what: str) -> Iterator[Item]:
    reported = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            logging.getLogger("ratesym").info("%d of %d %s done.", done, len(items), what)
            reported = time.monotonic()
        yield item
