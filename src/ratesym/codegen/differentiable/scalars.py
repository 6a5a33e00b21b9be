"""sympy expressions as readable neutral text, with a name for each part that is used twice."""

from collections import Counter
from collections.abc import Iterable, Mapping

import sympy

from ratesym.algebra.special import Bernoulli, Continued, as_cases
from ratesym.codegen.emitter import FUNCTIONS, NoDoublePrecision, literal

# How tightly a piece of text binds.
SUM, PRODUCT, POWER, ATOM = range(4)
_LONGEST_CHAIN = 40


class Guarded(sympy.Function):
    """Guarded(condition, x) is x where a case is taken, and a constant elsewhere.

    Reverse mode multiplies the slope of a case that is not taken by 0, which gives NaN if that slope is not
    finite. Through this the NaN goes to the constant instead of x.
    """


class Scalars:
    """Collects the lines of one function. `shared` are the parts that an earlier pass met more than once."""

    def __init__(self, inputs: Mapping[sympy.Symbol, str], taken: Iterable[str], shared: set[sympy.Basic]):
        self.lines: list[str] = []
        self.visits: Counter[sympy.Basic] = Counter()
        self.known: dict[sympy.Basic, tuple[str, int]] = {s: (name, ATOM) for s, name in inputs.items()}
        self._taken = {*inputs.values(), *taken}
        self._shared = shared
        self._names: dict[str, str] = {}

    def let(self, stem: str, text: str) -> str:
        """A variable with this value. A stem that ends with _ is always numbered."""
        if text.isidentifier():
            return text
        if text not in self._names:
            count = 1
            name = f"{stem}1" if stem.endswith("_") else stem
            while name in self._taken:
                count += 1
                name = f"{stem.rstrip('_')}_{count}"
            self._taken.add(name)
            self._names[text] = name
            self.lines.append(f"{name} = {text}")
        return self._names[text]

    def named(self, stem: str, node: sympy.Expr) -> str:
        name = self.let(stem, self.argument(node))
        if not node.is_number:
            self.known[node] = name, ATOM
        return name

    def argument(self, node: sympy.Expr) -> str:
        """For a call, where a bare constant would not do."""
        return f"number({self.text(node)})" if node.is_number else self.text(node)

    def listed(self, nodes: Iterable[sympy.Expr]) -> str:
        return f"[{', '.join(map(self.text, nodes))}]"

    def text(self, node: sympy.Basic, binding: int = SUM) -> str:
        self.visits[node] += 1
        if node not in self.known:
            text, own = self._written(node)
            is_short = node.is_number or (own > SUM and len(text) < 20 and "(" not in text)
            is_named = node in self._shared and not is_short and not node.is_Boolean
            self.known[node] = (self.let("part_", text), ATOM) if is_named else (text, own)
        text, own = self.known[node]
        return text if own >= binding else f"({text})"

    def _written(self, node: sympy.Basic) -> tuple[str, int]:
        if node.is_number:
            return _constant(node)
        if node.is_Add:
            return self._sum(node.as_ordered_terms()), SUM
        if node.is_Mul or (node.is_Pow and node.exp.is_negative and node.exp.is_Rational):
            return self._product(node)
        if node.is_Pow:
            return self._power(node)
        if isinstance(node, Continued):
            self.text(node.args[0])
            return self.known[node.args[0]]
        if isinstance(node, sympy.Piecewise):
            return self._cases(node.args, sympy.true), ATOM
        if isinstance(node, Guarded):
            return f"where({self._condition(node.args[0])}, {self.text(node.args[1])}, 1.0)", ATOM
        if (cases := as_cases(node)) != node:
            return self.text(cases, ATOM), ATOM
        return self._call(node), ATOM

    def _call(self, node: sympy.Basic) -> str:
        name = type(node).__name__.lower()
        arguments = node.args
        if isinstance(node, Bernoulli) and arguments[0] == 0:
            arguments = arguments[1:]
        elif name == "log" and 1 in sympy.Add.make_args(arguments[0]):
            return f"log1p({self.text(arguments[0] - 1)})"
        elif name not in FUNCTIONS and (name, len(arguments)) != ("gamma_mean_below", 2):
            raise NoDoublePrecision
        return f"{name}({', '.join(map(self.argument, arguments))})"

    def _sum(self, terms: list[sympy.Expr]) -> str:
        if len(terms) > _LONGEST_CHAIN:  # Compilers recurse on a long chain.
            half = len(terms) // 2
            return " + ".join(self.let("part_", self._sum(part)) for part in (terms[:half], terms[half:]))
        text = ""
        for term in sorted(terms, key=lambda term: bool(term.as_coeff_Mul()[0] < 0)):
            is_taken = term.as_coeff_Mul()[0] < 0
            text += f" - {self.text(-term, PRODUCT)}" if is_taken else f" + {self.text(term, PRODUCT)}"
        return text[3:] if text[1] == "+" else f"-{text[3:]}"

    def _product(self, node: sympy.Expr) -> tuple[str, int]:
        coefficient, factors = node.as_coeff_mul()
        above = [self.text(abs(coefficient), PRODUCT)] if abs(coefficient) != 1 else []
        below = []
        for factor in factors:
            if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                below.append(self.text(factor.base**-factor.exp, POWER))
            else:
                above.append(self.text(factor, POWER))
        text = " / ".join([" * ".join(above) or "1.0", *below])
        return (f"-{text}", SUM) if coefficient < 0 else (text, PRODUCT)

    def _power(self, node: sympy.Pow) -> tuple[str, int]:
        if node.exp == sympy.S.Half:
            return f"sqrt({self.text(node.base)})", ATOM
        exponent = str(node.exp) if node.exp.is_Integer else self.text(node.exp, ATOM)
        return f"{self.text(node.base, ATOM)} ** {exponent}", POWER

    def _cases(self, cases: tuple[sympy.Basic, ...], reached: sympy.Basic) -> str:
        if not cases:
            return "number(NAN)"
        value, condition = cases[0].args
        if not value.is_polynomial():
            taken = sympy.And(reached, condition)
            value = value.xreplace({symbol: Guarded(taken, symbol) for symbol in value.free_symbols})
        if condition == sympy.true:
            return self.text(value)
        others = self._cases(cases[1:], sympy.And(reached, ~condition))
        return f"where({self._condition(condition)}, {self.text(value)}, {others})"

    def _condition(self, condition: sympy.Basic) -> str:
        if condition in (sympy.true, sympy.false):
            return f"number({float(bool(condition))}) > 0.0"
        if condition.is_Relational:
            return f"{self.text(condition.lhs)} {condition.rel_op} {self.text(condition.rhs)}"
        condition = sympy.to_nnf(condition, simplify=False)
        if not isinstance(condition, sympy.And | sympy.Or):
            raise NoDoublePrecision
        operator = " & " if isinstance(condition, sympy.And) else " | "
        return operator.join(f"({self._condition(part)})" for part in condition.args)


def _constant(node: sympy.Expr) -> tuple[str, int]:
    text = literal(node).strip("()")
    if "INFINITY" in text:
        raise NoDoublePrecision
    if node.is_Rational and len(text) > 12 and max(abs(node.p), node.q) < 1000:
        return f"{node.p}.0 / {node.q}.0", SUM if node < 0 else PRODUCT
    return text, SUM if text[0] == "-" else ATOM
