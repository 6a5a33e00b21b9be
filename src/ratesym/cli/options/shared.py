"""What several commands have in common."""

import argparse
from typing import Any

type Commands = argparse._SubParsersAction[argparse.ArgumentParser]

MODEL_HELP = (
    "a name from `ratesym models`, a file with a rate matrix or edges, edges such as 'a -> b: x; b -> a: y', "
    "or a call such as 'product(K80, K80)'; +F, +G and +I may follow"
)


def command(
    commands: Commands, name: str, module: str, function: str, summary: str, example: str
) -> argparse.ArgumentParser:
    sub = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"Example: ratesym {name} {example}",
    )
    sub.set_defaults(module=module, function=function)
    output = sub.add_argument_group("output")
    output.add_argument("-o", "--output", metavar="FILE", help="write to a file, not standard output")
    output.add_argument("--json", action="store_true", help="print strict JSON")
    return sub


def set_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="NAME=VALUE",
        help="fix a parameter; repeat for more; pi takes all frequencies, with commas between",
    )


def model_options(command: argparse.ArgumentParser, *flags: str, **settings: Any) -> None:
    command.add_argument(*(flags or ["model"]), metavar="MODEL", help=MODEL_HELP, **settings)
    set_option(command)
    command.add_argument("--code", metavar="N", help="a codon model's genetic code, by NCBI's number or name")
    if not flags:
        command.add_argument(
            "--covarion", action="store_true", help="let sites switch on and off, at rates s_on and s_off"
        )
        scaling_options(command)


def scaling_options(command: argparse.ArgumentParser) -> None:
    scaling = command.add_mutually_exclusive_group()
    scaling.add_argument(
        "--unscaled",
        dest="scaled",
        action="store_false",
        default=None,
        help="take the rates as written, even a named model's",
    )
    scaling.add_argument(
        "--scaled",
        dest="scaled",
        action="store_true",
        default=None,
        help="scale the rates to one substitution per unit time, even a file's",
    )
    command.add_argument("--rate", metavar="MU", help="use P(t) = exp(MU·t·Q); MU is a name or a number")


def root_option(command: argparse.ArgumentParser, default: str | None = None) -> None:
    command.add_argument(
        "--root",
        default=default,
        metavar="ROOT",
        help="the states at the tree's root: equal, stationary, one state, or probabilities such as 0.2,0.8 "
        f"or on=0.2,off=0.8 (default: {default or 'stationary'})",
    )


def random_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--seed", type=int, default=0, metavar="N", help="for whatever is random (default: 0)"
    )
    command.add_argument(
        "--threads", type=int, default=1, metavar="N", help="they do not change the result (default: 1)"
    )
