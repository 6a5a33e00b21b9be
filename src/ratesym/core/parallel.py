"""Running kernels, which release the interpreter's lock, on several threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ratesym.core.arguments import whole_number

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: object) -> int:
    return whole_number(threads, "The number of threads", 1, 1024)


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterable[Result]:
    """The results in order, each as soon as it is ready."""
    if thread_count(threads) == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(int(threads)) as pool:
        yield from pool.map(function, items)
