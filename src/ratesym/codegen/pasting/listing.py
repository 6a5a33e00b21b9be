"""The functions that are exported, as syntax trees, and the few tools that every pass over them uses.

They are in the subset of Python that programs use, with these additions:

- `require(condition, "message")` refuses the input unless the condition holds.
- `name = listed(a, b, …)` makes an array, or fills `out`. `name = positions(0, 1, …)` makes one of indices.
- `a if condition else b`.
"""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ratesym.core.names import spelled

type Function = ast.FunctionDef


@dataclass(frozen=True)
class Listing:
    """`main` fills `out` from the arguments, and may call the `helpers`.

    If it `has_status`, it returns what `Program.general` does. Otherwise it is the body of the function that
    users call. `notes` are sentences for the heading.
    """

    helpers: list[Function]
    main: Function
    method: str
    has_status: bool
    notes: tuple[str, ...] = ()

    @property
    def refuses(self) -> bool:
        return any(is_call(node, "require") for f in (*self.helpers, self.main) for node in ast.walk(f))

    @property
    def loops(self) -> bool:
        """Whether `main` sets the entries of `out` in a loop, and so needs it to exist."""
        return isinstance(self.main.body[-1], ast.For)

    @property
    def has_cases(self) -> bool:
        return any(isinstance(node, ast.IfExp) for node in ast.walk(self.main)) and not self.loops

    @property
    def warns(self) -> bool:
        """Whether the status can say that digits were lost."""
        return any(
            isinstance(node, ast.Assign) and target_of(node) == "status" and whole_number(node.value) == -1
            for function in (*self.helpers, self.main)
            for node in ast.walk(function)
        )


class Names:
    """Hands out identifiers that are valid in every language, and neither taken nor reserved."""

    def __init__(self, taken: Iterable[str], prefixes: tuple[str, ...]) -> None:
        self._taken = set(taken)
        self._prefixes = prefixes
        self._counts: Counter[str] = Counter()

    def fresh(self, name: str) -> str:
        word = re.sub(r"[^A-Za-z0-9_]", "_", spelled(name))
        if not word[:1].isalpha() or word.startswith(self._prefixes):
            word = f"{'q' if 'p_' in self._prefixes else 'p'}_{word}"
        while word in self._taken:
            word += "_"
        self._taken.add(word)
        return word

    def numbered(self, stem: str) -> str:
        self._counts[stem] += 1
        name = f"{stem}_{self._counts[stem]}"
        return self.numbered(stem) if name in self._taken else self.fresh(name)


def functions_in(source: str) -> list[Function]:
    return [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]


def is_call(node: ast.AST, *names: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name), list(arguments))


def assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


def target_of(node: ast.AST) -> str | None:
    """The variable that a statement assigns to, if it is that kind of statement."""
    match node:
        case ast.Assign([ast.Name(name)]):
            return name
    return None


def whole_number(node: ast.AST) -> int | None:
    match node:
        case ast.Constant(value) if type(value) is int:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(value)) if type(value) is int:
            return -value
    return None


def names_read(node: ast.AST) -> Iterator[str]:
    return (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))


def names_assigned(node: ast.AST) -> Counter[str]:
    return Counter(n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))


def arguments_of(function: Function) -> list[str]:
    return [argument.arg for argument in function.args.args]


def rewritten[T: ast.AST](node: T, rule: Callable[[ast.AST], object]) -> T:
    """Apply the rule to each node in place, children first. It may turn a statement into a list of them."""

    class Rewriter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> object:
            return rule(self.generic_visit(node))

    return Rewriter().visit(node)  # type: ignore[return-value]


def rename(function: Function, names: dict[str, str]) -> None:
    """Give variables new names, all at once. Those of called functions stay."""
    callees = {id(node.func) for node in ast.walk(function) if isinstance(node, ast.Call)}
    for node in {id(node): node for node in ast.walk(function)}.values():
        if isinstance(node, ast.Name) and id(node) not in callees:
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)
