"""Word of how long work is going, through the "ratesym" logger."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
_SECONDS_BETWEEN_REPORTS = 2.0


class Progress:
    """Says something only if it has been quiet for a while."""

    def __init__(self) -> None:
        self._reported = time.monotonic()

    def report(self, message: str, *values: object) -> None:
        if time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            logging.getLogger("ratesym").info(message, *values)
            self._reported = time.monotonic()


def with_progress[Item](items: Sequence[Item], what: str) -> Iterator[Item]:
    progress = Progress()
    for done, item in enumerate(items):
        progress.report("%d of %d %s done.", done, len(items), what)
        yield item
