"""Run one command, and turn whatever goes wrong into a message and an exit status."""

import argparse
import gc
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ratesym.cli.options import parser
from ratesym.core.errors import RatesymError, RatesymNotice
lazy from ratesym.cli.output import deliver
lazy from ratesym.cli.output_checks import check_targets

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    has_stdout = sys.stdout is not None
    _stand_in_for_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return _run_command(_parsed(argv), has_stdout)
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
        return 0


def _parsed(argv: Sequence[str] | None) -> argparse.Namespace:
    try:
        return parser().parse_args(argv)
    finally:
        sys.stdout.flush()  # --help and --version exit from here, and their pipe may be closed too.


def _run_command(arguments: argparse.Namespace, has_stdout: bool) -> int:
    logging.basicConfig(format="ratesym: %(message)s")
    logging.getLogger("ratesym").setLevel(logging.INFO)
    # OpenBLAS starts a thread for each core. They spin and reserve memory, and only large chains gain.
    if arguments.module != "chain":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # These are imported only now, so that --help needs neither sympy nor NumPy.
    if not has_stdout and arguments.output in (None, "-", "/dev/stdout"):
        raise RatesymError("Cannot write the result: standard output is closed. Name a file with -o.")
    check_targets(arguments)
    command = getattr(import_module(f"ratesym.cli.{arguments.module}"), arguments.function)
    notices: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", RatesymNotice)
        warnings.showwarning = lambda message, *_, **__: _notice(str(message), notices)
        result = command(arguments)
    deliver(result, notices, arguments.output)
    return INTERRUPTED if getattr(arguments, "was_interrupted", False) else 0


def run() -> None:
    """As a process. Loading sympy and numba makes a million objects, which the collector need not revisit."""
    gc.set_threshold(200_000)
    status = main()
    if status == INTERRUPTED:  # An ordinary exit would wait for any compilation to finish.
        os._exit(status)
    gc.freeze()
    sys.exit(status)


def _stand_in_for_closed_streams() -> None:
    """Python leaves them as None, and the next file to be opened would take their descriptors."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


def _notice(message: str, seen: list[str]) -> None:
    if message not in seen:
        seen.append(message)
        print(f"ratesym: note: {message}", file=sys.stderr)
