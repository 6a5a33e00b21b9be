"""A MODEL that is written as a call, such as product(K80, K80). It is parsed, and never run as code."""

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

from ratesym.core.errors import RatesymError, listed, located, shortened, suggestion
from ratesym.io.edge_text import ARROW
from ratesym.models import building, composition
from ratesym.models.model import Model
from ratesym.models.names import CALL

_CONSTRUCTORS: dict[str, Callable[..., Model]] = {
    "from_edges": building.from_edges,
    "from_function": building.from_function,
    "birth_death": building.birth_death,
    "product": composition.product,
    "copies": composition.copies,
    "hidden_classes": composition.hidden_classes,
}
_KEYWORD = re.compile(r"(\w+)\s*=(?![=>])\s*(.*)", re.DOTALL)
_MOST_NESTING = 50


def constructed(text: str, load: Callable[[str], Model], is_model: Callable[[str], bool]) -> Model:
    """`load` gives the model that an argument names, and `is_model` tells such an argument from a rate."""
    name, inside = _name_and_inside(text)
    if name not in _CONSTRUCTORS:
        raise RatesymError(
            f"There is no way to build a model called {shortened(name)}.{suggestion(name, _CONSTRUCTORS)} "
            f"The ways are {listed(_CONSTRUCTORS)}."
        )
    if name == "from_edges":  # Its commas belong to the edges.
        return building.from_edges(_unquoted(inside))
    constructor = _CONSTRUCTORS[name]
    with located(name):
        bound = _bound(constructor, _pieces(inside))
        for key, given in bound.arguments.items():
            if key == "models":
                bound.arguments[key] = tuple(load(_unquoted(part)) for part in given)
            elif key == "model" or (key == "switching" and is_model(_unquoted(given))):
                bound.arguments[key] = load(_unquoted(given))
            else:
                bound.arguments[key] = _states(given) if key == "states" else _value(key, given)
        return constructor(*bound.args, **bound.kwargs)


def is_call(text: str) -> bool:
    """Whether the text starts as a call of a constructor does."""
    name, bracket, _ = text.partition("(")
    return bool(bracket) and _key(name) in _CONSTRUCTORS


def _key(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def arguments_in(text: str) -> Iterator[str]:
    """The text of each argument of a call, any of which may name a file."""
    name, inside = _name_and_inside(text)
    for piece in [] if name == "from_edges" else _pieces(inside):
        keyword = _KEYWORD.fullmatch(piece)
        yield _unquoted(keyword[2] if keyword else piece)


def _name_and_inside(text: str) -> tuple[str, str]:
    if not (found := CALL.fullmatch(text)):
        raise _unmatched(text)
    return _key(found[1]), found[2].strip()


def _bound(constructor: Callable[..., Model], pieces: list[str]) -> inspect.BoundArguments:
    positional: list[str] = []
    named: dict[str, str] = {}
    for piece in pieces:
        if not (keyword := _KEYWORD.fullmatch(piece)):
            positional.append(piece)
        elif keyword[1] in named:
            raise RatesymError(f"{keyword[1]} is given twice.")
        else:
            named[keyword[1]] = keyword[2]
    signature = inspect.signature(constructor)
    try:
        return signature.bind(*positional, **named)
    except TypeError as error:
        raise RatesymError(f"{error}. It takes {listed(signature.parameters)}.") from None


def _pieces(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    pieces = [""]
    depth = 0
    for token in re.findall(r"\"[^\"]*\"|(?<!\w)'[^']*'|.", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0:
            break
        if depth > _MOST_NESTING:
            raise RatesymError(f"'{shortened(text)}' is nested more than {_MOST_NESTING} deep.")
        if token == "," and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += token
    if depth:
        raise _unmatched(text)
    pieces = [piece.strip() for piece in pieces]
    if text.strip() and not all(pieces):
        raise RatesymError(f"'{shortened(text)}' has an empty argument. Remove the spare comma.")
    # Only an arrow that comes before any bracket or quote is this call's own.
    if any(ARROW.search(re.split(r"[(\"']", piece)[0]) for piece in pieces):
        raise RatesymError("Put edges that are an argument inside from_edges(…), or in quotes.")
    return [piece for piece in pieces if piece]


def _unmatched(text: str) -> RatesymError:
    return RatesymError(f"The brackets in '{shortened(text)}' do not match.")


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"\"[^\"]*\"|'[^']*'", text) else text


def _value(key: str, text: str) -> Any:
    """A list, a dict, a whole number or a truth value. Anything else stays text."""
    if key == "name":
        return _unquoted(text)
    if text.startswith("[") and text.endswith("]"):
        return [_value("", piece) for piece in _pieces(text[1:-1])]
    if text.startswith("{") and text.endswith("}"):
        pairs = [piece.partition(":") for piece in _pieces(text[1:-1])]
        by_name = {_unquoted(name.strip()): _value("", value.strip()) for name, _, value in pairs}
        if len(by_name) < len(pairs) or "" in by_name.values():
            raise RatesymError(
                f"Cannot read '{shortened(text)}'. Give each name one value, as in {{a: 1, b: r}}."
            )
        return by_name
    if key == "shared" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,8}", text) else _unquoted(text)


def _states(text: str) -> Any:
    """As `_value`, but 5..20 stands for the numbers from 5 to 20."""
    if found := re.fullmatch(r"(-?[0-9]{1,9})\s*\.\.\s*(-?[0-9]{1,9})", text):
        return range(int(found[1]), int(found[2]) + 1)
    states = _value("states", text)
    if isinstance(states, str) and not states.isalpha():
        raise RatesymError(
            f"Cannot read the states '{shortened(text)}'. Write 5, 5..20, ACGT or [low, high]."
        )
    return states
