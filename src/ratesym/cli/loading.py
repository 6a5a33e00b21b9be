"""From MODEL and --set to a model."""

import argparse
import os
import re
from contextlib import suppress
from typing import Any

import sympy

from ratesym.cli.constructors import constructed, is_call
from ratesym.core.errors import RatesymError, located
from ratesym.core.names import spelled
from ratesym.io.edge_text import ARROW
from ratesym.io.expressions import parse_expression
from ratesym.models import catalogue
from ratesym.models.building import from_edges
from ratesym.models.files import read_model
from ratesym.models.model import Model
from ratesym.models.names import CALL


def settings(texts: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise RatesymError(f"--set takes NAME=VALUE, as in --set kappa=2, not '{text}'.")
        if name in values:
            raise RatesymError(f"{name} is set twice.")
        with located(f"--set {name}"):
            if spelled(name) in ("pi", "frequencies") and re.search(r"[,;]|\d\s+[\d.]", value):
                values[name] = [
                    parse_expression(part) for part in re.split(r"[,;\s]+", value.strip("[](){} "))
                ]
            else:
                values[name] = parse_expression(value)
    return values


def numbers(option: str, text: str) -> list[sympy.Expr]:
    with located(option):
        values = [parse_expression(part) for part in text.split(",")]
        if not all(value.is_number for value in values):
            raise RatesymError(f"'{text}' is not a finite number.")
    return values


def is_own_file(text: str) -> bool:
    """Whether the whole text names a file, though it may have a + in it."""
    with suppress(RatesymError):
        return os.path.exists(text) and not catalogue.is_named(catalogue.parsed_name(text).base.name)
    return os.path.exists(text)


def named_model(text: str, scaled: bool | None, code: str | None = None) -> Model:
    """A catalogue name wins over a file of the same name, which ./NAME still reaches."""
    if is_own_file(text):
        return read_model(text, scaled)
    name = catalogue.parsed_name(text)
    base = name.base.name
    if _is_built(base) and not os.path.exists(base):
        built = catalogue.extended(_built(base, scaled, code), name)
        return built.scaled() if scaled else built
    if not catalogue.is_named(base) and (
        os.path.exists(base) or base == "-" or re.search(r"[/\\]|\.[a-z]{3}$", base)
    ):
        return catalogue.extended(read_model(base, scaled), name)
    return catalogue.model(text, scaled is not False, genetic_code=code)


def _is_built(text: str) -> bool:
    return bool(is_call(text) or CALL.fullmatch(text) or ARROW.search(text))


def _built(text: str, scaled: bool | None, code: str | None) -> Model:
    """--unscaled is for the parts, and --scaled is for the whole."""
    if not (is_call(text) or CALL.fullmatch(text)):
        return from_edges(text)
    part_scaling = False if scaled is False else None
    return constructed(text, lambda part: named_model(part, part_scaling, code), _is_model)


def _is_model(text: str) -> bool:
    """As opposed to a rate, such as s, 1/2 or exp(x)."""
    is_file = os.path.isfile(text) or re.search(r"\.[a-z]{3,4}$", text)
    is_in_catalogue = catalogue.is_named(text) and not re.fullmatch(r"[\d.]+", text)
    return bool(is_file or is_in_catalogue or is_call(text) or ARROW.search(text))


def with_settings(model: Model, texts: list[str]) -> Model:
    values = settings(texts)
    is_empirical = len(model.states) > 4 and not any(rate.free_symbols for rate in model.definition.changes)
    if is_empirical and any(isinstance(value, list) for value in values.values()):
        model = model.with_frequencies()
    return model.subs(values) if values else model


def with_rate(model: Model, rate: str | None) -> Model:
    with located("--rate"):
        return model.with_rate(rate) if rate else model


def load(arguments: argparse.Namespace, with_values: bool = True) -> Model:
    model = named_model(arguments.model, arguments.scaled, arguments.code)
    if arguments.covarion:
        model = model.covarion()
    model = with_rate(model, arguments.rate)
    return with_settings(model, arguments.settings) if with_values else model
