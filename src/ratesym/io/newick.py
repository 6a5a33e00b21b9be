"""Newick, read without recursion. Names are kept byte for byte, underscores included."""

import re
from collections.abc import Callable

from ratesym.core.errors import RatesymError, located, shortened
from ratesym.core.tree import Length, Tree

_TOKEN = re.compile(r"""\[[^\]]*\]|'(?:[^']|'')*'|"[^"]*"|[(),:;]|[^(),:;\[\]\s'"][^(),:;\[\]\n]*|\S""")


def parse_newick(text: str, length: Callable[[str], Length]) -> list[Tree[Length]]:
    """Every tree in the text. `length` converts what follows a colon. The last semicolon is optional."""
    trees: list[Tree[Length]] = []
    parents, labels, lengths = [-1], [""], list[Length | None]([None])
    node, previous = 0, ";"

    def fail(position: int, reason: str) -> RatesymError:
        return RatesymError(
            f"Line {text.count(chr(10), 0, position) + 1}, at "
            f"'{shortened(text[position : position + 25], 20)}': {reason}."
        )

    tokens = [(m[0].strip(), m.start()) for m in _TOKEN.finditer(text) if m[0][0] != "[" or len(m[0]) == 1]
    for token, position in tokens + [(";", len(text))] * bool(tokens and tokens[-1][0] != ";"):
        if previous == ":":
            if token in ("(", ")", ",", ":", ";"):
                raise fail(position, "a branch length is missing")
            with located(f"The branch above {labels[node] or 'an inner node'}"):
                lengths[node], token = length(token), "length"
        elif token == "(" and previous not in ("(", ",", ";"):
            raise fail(position, "a bracket opens in mid-node; quote names that contain brackets")
        elif token in (",", ")") and node == 0:
            raise fail(position, "the brackets do not match")
        elif token in ("(", ","):
            parents.append(node if token == "(" else parents[node])
            labels.append("")
            lengths.append(None)
            node = len(parents) - 1
        elif token == ")":
            node = parents[node]
        elif token == ";":
            if node != 0:
                raise fail(position, "the tree ends with a bracket still open")
            if previous != ";":
                trees.append(Tree(tuple(parents), tuple(labels), tuple(lengths)))
            parents, labels, lengths = [-1], [""], [None]
        elif previous == "length" or token in "[]'\"" or (token != ":" and previous == "label"):
            raise fail(position, "this is out of place; quote names that contain punctuation")
        elif token != ":":
            labels[node], token = token[1:-1].replace("''", "'") if token[0] in "'\"" else token, "label"
        previous = token
    if not trees:
        raise RatesymError("There is no tree in it.")
    return trees
