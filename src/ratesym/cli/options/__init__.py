"""The commands and their options. Nothing here loads NumPy or sympy, so that --help is quick."""

import argparse
from typing import Any
lazy from importlib.metadata import version

from ratesym.cli.options import alignment, chains, models, scores, traits, trees


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        prog="ratesym",
        description="Derive, prove and evaluate models of sequence evolution.",
        epilog="Try: ratesym derive HKY85",
    )
    main.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = main.add_subparsers(title="commands", metavar="COMMAND", required=True)

    for group in (models, chains, scores, alignment, trees, traits):
        group.add(commands)
    return main


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(f"ratesym {version('ratesym')}")
        parser.exit()
