"""Functions of time as sums of c·t^m·exp(λt), and the convolution of such terms."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce

import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.roots import Root
from ratesym.algebra.special import exponential

# The coefficient for each λ and m.
Terms = dict[tuple[sympy.Expr, int], sympy.Expr]
ZERO = sympy.S.Zero
ONE = sympy.S.One


def _gathered(terms: Iterable[tuple[tuple[sympy.Expr, int], sympy.Expr]]) -> Terms:
    groups = defaultdict(list)
    for key, coefficient in terms:
        groups[key].append(coefficient)
    return {key: total for key, group in groups.items() if (total := sympy.Add(*group)) != 0}


def _product(left: Terms, right: Terms) -> Terms:
    return _gathered(((a + b, m + n), c * d) for (a, m), c in left.items() for (b, n), d in right.items())


class Exponentials:
    """Multiplies out expressions in `time`. `where` may grow between calls."""

    def __init__(self, time: sympy.Symbol, where: Definitions) -> None:
        self.time = time
        self.where = where
        self._found: dict[sympy.Expr, Terms] = {}

    def terms(self, node: sympy.Expr) -> Terms:
        if node not in self._found:
            self._found[node] = self._terms(node)
        return self._found[node]

    def _is_constant(self, node: sympy.Expr) -> bool:
        return all(self.terms(symbol) == {(ZERO, 0): symbol} for symbol in node.free_symbols)

    def _terms(self, node: sympy.Expr) -> Terms:
        if node == self.time:
            return {(ZERO, 1): ONE}
        if node in self.where and not self._is_constant(self.where[node]):
            return self.terms(self.where[node])
        if node.is_Atom or self._is_constant(node):
            return {(ZERO, 0): node} if node != 0 else {}
        if node.is_Add:
            return _gathered(term for part in node.args for term in self.terms(part).items())
        if node.is_Mul:
            return reduce(_product, map(self.terms, node.args))
        if node.is_Pow:
            half = node.exp // 2
            return _product(self.terms(node.base**half), self.terms(node.base ** (node.exp - half)))
        if isinstance(node, sympy.RootSum):
            coefficients = node.poly.all_coeffs()[:0:-1]
            roots = (Root(k + 1, *coefficients) for k in range(len(coefficients)))
            return self.terms(sympy.Add(*map(node.fun, roots)))
        if isinstance(node, sympy.Piecewise):
            # The case of real roots also holds for complex ones.
            return self.terms(node.args[0].expr)
        if isinstance(node, sympy.re):
            return self.terms(node.args[0])
        return self._of_function(node)

    def _of_function(self, node: sympy.Expr) -> Terms:
        line = self.terms(node.args[0])
        start = line.get((ZERO, 0), ZERO)
        slope = line[ZERO, 1]
        if isinstance(node, sympy.exp):
            return {(slope, 0): exponential(start)}
        cosine, sine = (f(start, evaluate=start == 0) for f in (sympy.cos, sympy.sin))
        even, odd = (cosine, -sine) if isinstance(node, sympy.cos) else (sine, cosine)
        return {(side * sympy.I * slope, 0): (even - side * sympy.I * odd) / 2 for side in (1, -1)}


def divided_difference(nodes: Mapping[sympy.Expr, int], time: sympy.Symbol) -> sympy.Expr:
    """Of exp(x·time), at distinct nodes with their multiplicities. It is their exponentials' convolution."""
    terms = []
    for node, count in nodes.items():
        # Taylor's coefficients, at this node, of 1/Π(x - other)^repeats.
        series = [ONE, *[ZERO] * (count - 1)]
        for other, repeats in nodes.items():
            if other != node:
                factor = [
                    (-1) ** k * math.comb(repeats + k - 1, k) * (node - other) ** -(repeats + k)
                    for k in range(count)
                ]
                series = [
                    sympy.Add(*map(sympy.Mul, series, factor[k::-1], strict=False)) for k in range(count)
                ]
        powers = (series[count - 1 - m] * time**m / math.factorial(m) for m in range(count))
        terms.append(sympy.Add(*powers) * exponential(node * time))
    return sympy.Add(*terms)
