"""sympy expressions as text in the subset of Python, laid out as they would be written by hand."""

from collections.abc import Callable, Mapping

import sympy

from ratesym.algebra.balls import Computed
from ratesym.algebra.linear import in_rows
from ratesym.algebra.special import Continued, as_cases
from ratesym.codegen.emitter import FUNCTIONS, NoDoublePrecision, literal

# Longer sums are bracketed in pieces, since compilers recurse on them.
_LONGEST_SUM = 40
_UNDEFINED = "(INFINITY - INFINITY)"


def is_negative(term: sympy.Expr) -> bool:
    """Whether it is written with a minus sign."""
    return bool(term.as_coeff_Mul()[0] < 0)


class Printer:
    """`known` has the text of each symbol, and of any other part that is not to be written out."""

    def __init__(self, known: Mapping[sympy.Basic, str]) -> None:
        self.known = dict(known)
        # The source of each special function that the text calls, after those that it calls.
        self.routines: dict[str, None] = {}
        # May give a call a name of its own, from the node and its text.
        self.on_call: Callable[[sympy.Expr, str], str] = lambda _, text: text

    def text(self, node: sympy.Expr) -> str:
        """Sums come in brackets. Those that are not needed go when the text is translated."""
        if node in self.known:
            return self.known[node]
        if node.is_Add:
            return self._sum(sorted(node.as_ordered_terms(), key=is_negative))
        if node.is_Mul or node.is_Rational or (node.is_Pow and node.exp.is_Number and node.exp < 0):
            return self._product(node)
        if node.is_Atom:
            if node.is_Symbol:
                raise NoDoublePrecision
            return literal(node)
        if node.is_Pow:
            return self._power(node)
        if isinstance(node, Continued):
            return self.text(node.args[0])
        if isinstance(node, Computed) and (routine := node.routine()):
            self.routines |= dict.fromkeys(routine.sources)
            return self.on_call(node, f"{routine.name}({', '.join(map(self.text, routine.operands))})")
        if isinstance(node, sympy.Piecewise):
            result = _UNDEFINED
            for case, test in reversed(node.args):
                result = self._chosen(test, self.text(case), result)
            return result
        if isinstance(node, sympy.KroneckerDelta):
            return self._chosen(sympy.Eq(*node.args, evaluate=False), "1.0", "0.0")
        if isinstance(node, sympy.atan2):
            return self.on_call(node, f"atan2({', '.join(map(self.text, node.args))})")
        if (name := type(node).__name__.lower()) in FUNCTIONS:
            return self.on_call(node, f"{name}({self.text(node.args[0])})")
        if (cases := as_cases(node)) != node:
            return self.text(cases)
        raise NoDoublePrecision

    def _sum(self, terms: list[sympy.Expr]) -> str:
        if len(terms) > _LONGEST_SUM:
            return f"({' + '.join(map(self._sum, in_rows(terms, _LONGEST_SUM)))})"
        text = self.text(terms[0])
        for term in terms[1:]:
            text += f" - {self._product(term, sign='')}" if is_negative(term) else f" + {self.text(term)}"
        return f"({text})"

    def _product(self, node: sympy.Expr, sign: str = "-") -> str:
        coefficient, rest = node.as_coeff_Mul()
        size = abs(coefficient)
        is_short = size.is_Rational and max(size.p, size.q) < 2**53
        above, below = (
            [literal(x)] if x != 1 else [] for x in (size.as_numer_denom() if is_short else (size, 1))
        )
        for factor in rest.as_ordered_factors() if rest != 1 else ():
            base, exponent = factor.as_base_exp()
            if factor.is_Pow and exponent.is_Number and exponent < 0 and factor not in self.known:
                below.append(
                    self.text(base if exponent == -1 else sympy.Pow(base, -exponent, evaluate=False))
                )
            else:
                above.append(self.text(factor))
        text = (sign if coefficient < 0 else "") + (" * ".join(above) or "1.0")
        return f"({text} / ({' * '.join(below)}))" if below else f"({text})"

    def _power(self, node: sympy.Pow) -> str:
        base = self.text(node.base)
        if node.exp in (2, 3) and base.isidentifier():
            return " * ".join([base] * int(node.exp))
        if node.exp == sympy.S.Half:
            return f"sqrt({base})"
        text = f"pow({base}, {self.text(node.exp)})"
        return text if node.exp.is_number else self.on_call(node, text)

    def _chosen(self, test: sympy.Basic, first: str, second: str) -> str:
        if test in (sympy.true, sympy.false):
            return first if test else second
        if test.is_Relational:
            left, right = map(self.text, test.args)
            return f"({first} if {left} {test.rel_op} {right} else {second})"
        if not isinstance(test, sympy.And | sympy.Or):
            raise NoDoublePrecision
        for part in test.args:
            if isinstance(test, sympy.And):
                first = self._chosen(part, first, second)
            else:
                second = self._chosen(part, first, second)
        return first if isinstance(test, sympy.And) else second
