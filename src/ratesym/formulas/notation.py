"""How the notation of indexed formulas is printed, as text and as LaTeX."""

from typing import Any

import sympy
from sympy.printing.precedence import PRECEDENCE

from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.notation import Blocks, Indexed, Str


class Shown(sympy.Expr):
    """Shown(name, indices, arguments): an entry as it is printed. An index may be a label, in a `Str`."""

    is_commutative = True

    def sort_key(self, order: object = None) -> Any:
        """Among the symbols, so that λ[k]·t is not turned round."""
        return sympy.Symbol(" ".join(map(str, self.args))).sort_key()


class OverStates(notation.OverPaths):
    """A sum over paths whose blocks are single states."""


def shown(expression: sympy.Expr, indexed: Indexed) -> sympy.Expr:
    """With labels for the positions of entries, and with the arguments that each is a function of."""

    def entry(node: notation.Entry, values: dict[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
        item = indexed.items[node.name]
        labels = item.labels
        indices = (Str(labels[k]) if k.is_Integer and labels else k for k in node.indices)
        variables = () if isinstance(item, Blocks) else item.variables
        arguments = (visit(values.get(variable, variable)) for variable in variables)
        return Shown(sympy.Symbol(node.name), sympy.Tuple(*indices), sympy.Tuple(*arguments))

    def visit(node: sympy.Expr) -> sympy.Expr:
        if isinstance(node, notation.Entry):
            return entry(node, {})
        if isinstance(node, notation.At):
            return entry(node.args[0], dict([node.args[1:]]))
        if isinstance(node, notation.OverPaths):
            blocks = indexed.items[node.args[0].name]
            return OverStates(*node.args) if isinstance(blocks, Blocks) and blocks.is_diagonal else node
        if isinstance(node, notation.Cases):
            # No index is below 0, so the first to be below 1 is 0, and so on.
            cases = [
                (
                    visit(value),
                    sympy.Eq(a, k, evaluate=False) if b == k + 1 else sympy.Lt(a, b, evaluate=False),
                )
                for k, (value, a, b) in enumerate(node.cases)
            ]
            return sympy.Piecewise(*cases, (visit(node.args[-1]), True), evaluate=False)
        if not node.has(notation.Notation):
            return node
        if isinstance(node, notation.Notation | sympy.Pow) or node.is_Function:
            return node.func(*map(visit, node.args), evaluate=False)
        return node.func(*map(visit, node.args))

    return visit(expression)


_SUMS = (notation.Total, notation.Product, notation.OverRoots, notation.OverOrders, notation.OverPaths)


class _Shared:
    """A sum over an index stands last in its product, and reaches to the end of it."""

    _print: Any
    parenthesize: Any

    def _term(self, node: sympy.Expr) -> str:
        return self.parenthesize(node, PRECEDENCE["Add"])

    def _each(self, nodes: Any, separator: str = ",") -> str:
        return separator.join(map(self._print, nodes))

    def with_sum_last(self, product: sympy.Mul, times: str) -> str | None:
        sums = [factor for factor in product.args if isinstance(factor, _SUMS)]
        if len(sums) != 1:
            return None
        front = sympy.Mul(*(factor for factor in product.args if factor is not sums[0]))
        sign = "-" if front.could_extract_minus_sign() and not front.is_Add else ""
        front = -front if sign else front
        return sign + ("" if front == 1 else self._term(front) + times) + self._print(sums[0])

    def _orders_term(self, node: notation.OverOrders, times: str) -> str:
        name = sympy.Symbol(node.args[0].name)
        pairs = zip(*node.sides, strict=True)
        return self._each((Shown(name, sympy.Tuple(*pair), sympy.Tuple()) for pair in pairs), times)

    def _path_factors(self, node: notation.OverPaths) -> tuple[str, str, str, str]:
        stays, rates = (self._print(sympy.Symbol(name.name)) for name in node.args[:2])
        return stays, rates, self._print(node.args[3]), self._print(node.args[4])


class TextNotation(_Shared):
    def _print_Str(self, label: Str) -> str:
        return label.name

    def _print_Shown(self, node: Shown) -> str:
        name, indices, arguments = node.args
        return (
            self._print(name)
            + (f"[{self._each(indices)}]" if indices else "")
            + (f"({self._each(arguments, ', ')})" if arguments else "")
        )

    def _over(self, sign: str, node: sympy.Expr) -> str:
        term, index, first, last = node.args
        return f"{sign}[{self._print(index)} = {self._print(first)} … {self._print(last)}] {self._term(term)}"

    def _print_Total(self, node: notation.Total) -> str:
        return self._over("Σ", node)

    def _print_Product(self, node: notation.Product) -> str:
        return self._over("Π", node)

    def _print_Delta(self, node: notation.Delta) -> str:
        return f"δ[{self._each(node.args)}]"

    def _print_Binomial(self, node: notation.Binomial) -> str:
        return f"binomial({self._each(node.args, ', ')})"

    def _print_Factorial(self, node: notation.Factorial) -> str:
        return f"{self._term(node.args[0])}!"

    def _print_Remainder(self, node: notation.Remainder) -> str:
        return f"{self._term(node.args[0])} mod {self._print(node.args[1])}"

    def _print_Least(self, node: notation.Least) -> str:
        return f"min({self._each(node.args, ', ')})"

    def _print_Greatest(self, node: notation.Greatest) -> str:
        return f"max({self._each(node.args, ', ')})"

    def _print_Orders(self, node: notation.Orders) -> str:
        return f"orders({self._each(node.args, ', ')})"

    def _print_Replaced(self, node: notation.Replaced) -> str:
        total, time, x, function = node.args
        return f"⟨{self._print(total)} | {self._print(sympy.exp(-x * time))} ↦ {self._print(function)}⟩"

    def _print_Slope(self, node: notation.Slope) -> str:
        return f"(∂/∂{self._print(node.args[1])} {self._print(node.args[0])})"

    def _print_NthRoot(self, node: notation.NthRoot) -> str:
        return f"root({self._print(node.args[0])}, {self._print(node.args[2])})"

    def _print_OverRoots(self, node: notation.OverRoots) -> str:
        term, x, polynomial = node.args
        return f"Σ[{self._print(x)}: {self._print(polynomial)} = 0] {self._term(term)}"

    def _print_OverOrders(self, node: notation.OverOrders) -> str:
        return f"Σ[distinct orders of {self._each(node.sides[1], ', ')}] {self._orders_term(node, '·')}"

    def _print_OverPaths(self, node: notation.OverPaths) -> str:
        stays, rates, i, j = self._path_factors(node)
        steps = f"{rates}[a₁,b₁]·…·{rates}[aₘ,bₘ]"
        return (
            f"Σ[steps a₁ → b₁, …, aₘ → bₘ] {steps}·({stays}[{i},a₁] ∗ {stays}[b₁,a₂] ∗ … ∗ {stays}[bₘ,{j}])"
        )

    def _print_OverStates(self, node: OverStates) -> str:
        stays, rates, i, j = self._path_factors(node)
        steps = f"{rates}[s₀,s₁]·…·{rates}[sₘ₋₁,sₘ]"
        return f"Σ[paths {i} = s₀ → … → sₘ = {j}] {steps}·({stays}[s₀] ∗ … ∗ {stays}[sₘ])"


class LatexNotation(_Shared):
    label: Any

    def _print_Str(self, label: Str) -> str:
        return self.label(label.name)

    def _print_Shown(self, node: Shown, exp: str | None = None) -> str:
        name, indices, arguments = node.args
        text = self._print(name)
        if indices:
            text = f"{{{text}}}_{{{self._each(indices)}}}"
        if arguments:
            text += f"({self._each(arguments, ', ')})"
        return (
            f"{text}^{{{exp}}}"
            if exp and (arguments or indices)
            else f"{{{text}}}^{{{exp}}}"
            if exp
            else text
        )

    def _over(self, sign: str, node: sympy.Expr, exp: str | None) -> str:
        term, index, first, last = node.args
        text = (
            f"{sign}_{{{self._print(index)}={self._print(first)}}}^{{{self._print(last)}}} {self._term(term)}"
        )
        return rf"\left({text}\right)^{{{exp}}}" if exp else text

    def _print_Total(self, node: notation.Total, exp: str | None = None) -> str:
        return self._over(r"\sum", node, exp)

    def _print_Product(self, node: notation.Product) -> str:
        return self._over(r"\prod", node, None)

    def _print_Delta(self, node: notation.Delta) -> str:
        return rf"\delta_{{{self._each(node.args)}}}"

    def _print_Binomial(self, node: notation.Binomial) -> str:
        return rf"\binom{{{self._each(node.args, '}{')}}}"

    def _print_Factorial(self, node: notation.Factorial) -> str:
        return f"{self._term(node.args[0])}!"

    def _print_Remainder(self, node: notation.Remainder) -> str:
        return rf"{self._term(node.args[0])} \bmod {self._print(node.args[1])}"

    def _print_Least(self, node: notation.Least) -> str:
        return rf"\min({self._each(node.args, ', ')})"

    def _print_Greatest(self, node: notation.Greatest) -> str:
        return rf"\max({self._each(node.args, ', ')})"

    def _print_Orders(self, node: notation.Orders) -> str:
        return rf"\mathrm{{orders}}({self._each(node.args, ', ')})"

    def _print_Replaced(self, node: notation.Replaced) -> str:
        total, time, x, function = node.args
        rule = rf"{self._print(sympy.exp(-x * time))} \mapsto {self._print(function)}"
        return rf"\left\langle {self._print(total)} \mid {rule} \right\rangle"

    def _print_Slope(self, node: notation.Slope) -> str:
        return rf"\left(\partial_{{{self._print(node.args[1])}}} {self._print(node.args[0])}\right)"

    def _print_NthRoot(self, node: notation.NthRoot) -> str:
        return rf"\mathrm{{root}}({self._print(node.args[0])}, {self._print(node.args[2])})"

    def _print_OverRoots(self, node: notation.OverRoots) -> str:
        term, _, polynomial = node.args
        return rf"\sum_{{{self._print(polynomial)} = 0}} {self._term(term)}"

    def _print_OverOrders(self, node: notation.OverOrders) -> str:
        below = rf"\text{{distinct orders of }} {self._each(node.sides[1])}"
        return rf"\sum_{{{below}}} {self._orders_term(node, ' ')}"

    def _print_OverPaths(self, node: notation.OverPaths) -> str:
        stays, rates, i, j = self._path_factors(node)
        steps = rf"{rates}_{{a_1 b_1}} \cdots {rates}_{{a_m b_m}}"
        waits = rf"{stays}_{{{i} a_1}} \ast {stays}_{{b_1 a_2}} \ast \cdots \ast {stays}_{{b_m {j}}}"
        return rf"\sum_{{a_1 \to b_1, \ldots, a_m \to b_m}} {steps} \left({waits}\right)"

    def _print_OverStates(self, node: OverStates) -> str:
        stays, rates, i, j = self._path_factors(node)
        steps = rf"{rates}_{{s_0 s_1}} \cdots {rates}_{{s_{{m-1}} s_m}}"
        waits = rf"{stays}_{{s_0}} \ast \cdots \ast {stays}_{{s_m}}"
        return rf"\sum_{{{i} = s_0 \to \cdots \to s_m = {j}}} {steps} \left({waits}\right)"
