"""Newick, read without recursion. Names are kept byte for byte, underscores included."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ratesym.core.errors import RatesymError, located, notify, shortened
from ratesym.data.tree import Length, Tree
from ratesym.io.nexus import commands, unquoted
from ratesym.io.numerals import NUMBER
from ratesym.io.text import Source, read_text, source_name

MAX_FILE_BYTES = 200 * 10**6
MARK = rf"[#$] ?{NUMBER}"
_TOKEN = re.compile(r"""\[[^\]]*\]|'(?:[^']|'')*'|"[^"]*"|[(),:;]|[^(),:;\[\]\s'"][^(),:;\[\]\n]*|\S""")


def parse_newick(text: str, length: Callable[[str], Length]) -> list[Tree[Length]]:
    """Every tree in the text. `length` converts what follows a colon. The last semicolon is optional."""
    trees: list[Tree[Length]] = []
    parents = [-1]
    labels = [""]
    lengths = list[Length | None]([None])
    node = 0
    previous = ";"

    def fail(position: int, reason: str) -> RatesymError:
        return RatesymError(
            f"Line {text.count(chr(10), 0, position) + 1}, at "
            f"'{shortened(text[position : position + 25], 20)}': {reason}."
        )

    tokens = [(m[0].strip(), m.start()) for m in _TOKEN.finditer(text) if m[0][0] != "[" or len(m[0]) == 1]
    if tokens and tokens[-1][0] != ";":
        tokens.append((";", len(text)))
    for token, position in tokens:
        if previous == ":":
            if token in ("(", ")", ",", ":", ";"):
                raise fail(position, "a branch length is missing")
            with located(f"The branch above {labels[node] or 'an inner node'}"):
                lengths[node] = length(token)
                token = "length"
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
            parents = [-1]
            labels = [""]
            lengths = [None]
        elif previous == "length" or token in "[]'\"" or (token != ":" and previous == "label"):
            raise fail(position, "this is out of place; quote names that contain punctuation")
        elif token != ":":
            labels[node] = unquoted(token)
            token = "label"
        previous = token
    if not trees:
        raise RatesymError("There is no tree in it.")
    return trees


def _number(text: str) -> float:
    text = re.sub(rf"\s*{MARK}$", "", text)
    if not re.fullmatch(rf"[-+]?{NUMBER}", text) or not math.isfinite(float(text)):
        raise RatesymError(f"'{shortened(text, 20)}' is not a length.")
    return float(text)


def _from_nexus(text: str) -> tuple[list[str], dict[str, str]]:
    """The Newick text of each tree command, and the table that translates their numbers to names."""
    trees = []
    names = {}
    for _, name, rest in commands(text):
        if name in ("tree", "utree") and (found := re.match(r"(?:'[^']*'|[^='])*=(.*)", rest, re.DOTALL)):
            trees.append(found[1])
        elif name == "taxlabels" and not trees:  # Without a table, a tip's number is its place here.
            taxa = [unquoted(word) for word in re.findall(r"(?:'[^']*')+|\S+", rest)]
            names = {str(k): taxon for k, taxon in enumerate(taxa, start=1) if str(k) not in taxa}
        elif name == "translate" and not trees:
            words = [unquoted(word) for word in re.findall(r"(?:'[^']*')+|[^\s,]+", rest)]
            names = dict(zip(words[::2], words[1::2], strict=False))
    return trees, names


def _first_tree(text: str) -> tuple[str, int]:
    """The first tree's text, and how many more there are. Titles and notes may stand around it."""
    start = re.search(r"^[ \t]*(?:\d+\s+\d+[ \t]*)?(?=[(\[])", text, re.MULTILINE)
    begin = start.end() if start else text.rfind("\n", 0, text.index("(")) + 1
    end = next((token.end() for token in _TOKEN.finditer(text, begin) if token[0] == ";"), len(text))
    rest = re.split(r"(?m)^\s*//", text[end:])[0]  # PAML's files end there.
    others = len(re.findall(r"(?m)(?:^|;)\s*(?:\[[^\]]*\]\s*)?\((?=[^;]*,[^;]*;)", rest))
    return "\n" * text.count("\n", 0, begin) + text[begin:end], others


def _without_marks(tree: Tree[float], text: str, is_paml: bool) -> Tree[float]:
    """PAML marks branches with #1 and clades with $1, and HyPhy with {name}.

    A name may end that way too, if it needs to."""
    mark = re.compile(rf"(?<=\S)\s*{MARK}$" if is_paml else rf"(?<=\S)(?:\s+{MARK}|\{{\w+\}})$")
    labels = list(tree.labels)
    for tip in tree.tips:
        if mark.search(labels[tip]) and f"'{labels[tip]}'" not in text:
            labels[tip] = mark.sub("", labels[tip])
    return (
        replace(tree, labels=tuple(labels)) if len({labels[k] for k in tree.tips}) == len(tree.tips) else tree
    )


def read_tree(source: Source) -> Tree[float]:
    """Read the first tree of a Newick or NEXUS file.

    Parameters
    ----------
    source : str or path
        The file, or Newick text itself.

    Returns
    -------
    Tree
        With names as they were written, and None for a length that is not given.

    Examples
    --------
    >>> read_tree("((a:0.1,b:0.2 #1):0.1,c:0.3);").tip_names
    ('a', 'b', 'c')
    """
    is_text = isinstance(source, str) and source.lstrip().startswith("(")
    text = str(source) if is_text else read_text(source, MAX_FILE_BYTES)
    with located("The tree" if is_text else source_name(source)):
        is_nexus, names = bool(re.match(r"(?i)(?:\s|\[[^\]]*\])*#NEXUS", text)), dict[str, str]()
        if is_nexus:
            texts, names = _from_nexus(text)
            text = "".join(f"{part.strip()};\n" for part in texts)
        if "(" not in text:
            raise RatesymError("It holds no tree in Newick or NEXUS.")
        newick, others = _first_tree(text if is_text or "\n" in text else text.replace("\r", "\n"))
        tree, *_ = parse_newick(newick, _number)
        tree = _without_marks(tree, newick, is_paml=bool(re.match(r"\s*\d+\s", text)))
        tips = set(tree.tips)
        tree = replace(
            tree, labels=tuple(names.get(x, x) if k in tips else x for k, x in enumerate(tree.labels))
        )
        if others:
            notify(f"There are {others + 1} trees. Only the first was read.")
        if faulty := [name for name, count in Counter(tree.tip_names).items() if count > 1 or not name]:
            raise RatesymError(f"Each tip needs a name of its own, but {faulty[0]!r} is blank or repeated.")
        return tree


def as_tree(given: Any) -> Tree[float]:
    """From a Tree, a fit, a path, Newick text or Biopython's tree."""
    given = given if isinstance(given, str) else getattr(given, "tree", given)
    if isinstance(given, Tree):
        return given
    if not hasattr(given, "find_clades"):
        return read_tree(given)
    rows: list[Any] = []
    stack = [(-1, given.root)]
    while stack:
        parent, clade = stack.pop()
        stack += [(len(rows), child) for child in reversed(clade.clades)]
        rows.append((parent, clade.name or "", clade.branch_length))
    return Tree(*zip(*rows, strict=True))
