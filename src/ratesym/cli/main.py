"""Run one command, and turn whatever goes wrong into a message and an exit status."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ratesym.cli.options import parser
from ratesym.core.errors import RatesymError, RatesymNotice

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    arguments = parser().parse_args(argv)
    logging.basicConfig(format="ratesym: %(message)s")
    logging.getLogger("ratesym").setLevel(logging.INFO)
    if "threads" in arguments:  # Otherwise OpenBLAS starts one for each core, and they spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from ratesym.cli.output import check_targets, deliver

        check_targets(arguments.output, getattr(arguments, "plot", None))
        # Commands are imported only now, so that --help needs neither sympy nor NumPy.
        command = getattr(import_module(f"ratesym.cli.{arguments.module}"), arguments.function)
        notices: list[str] = []
        with warnings.catch_warnings():
            warnings.simplefilter("always", RatesymNotice)
            warnings.showwarning = lambda message, *_, **__: _notice(str(message), notices)
            result = command(arguments)
        deliver(result, notices, arguments.output)
    except RatesymError as error:
        print(f"ratesym: {error}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("ratesym: There is not enough memory for this. Try a smaller job.", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has all it wants. This keeps Python from complaining as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return INTERRUPTED if getattr(arguments, "was_interrupted", False) else 0


def run() -> None:
    """As a process. Loading sympy and numba makes a million objects, which the collector need not revisit."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def _notice(message: str, seen: list[str]) -> None:
    if message not in seen:
        seen.append(message)
        print(f"ratesym: note: {message}", file=sys.stderr)
