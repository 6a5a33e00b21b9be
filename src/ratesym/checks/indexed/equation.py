"""Rules that are checked entry by entry against P(0) = I and P′ = QP.

An entry of a part is a variable, whose derivative the part's own claim gives. So is each exp, cos and sin.
"""

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeVar

import flint
import sympy

from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.field import Fraction, Polynomial
from ratesym.algebra.indexed.notation import Position
from ratesym.algebra.indexed.reader import Bound, Indices, Reader
from ratesym.checks.indexed.claim import BITS, ONE, ZERO, Claim, Printed, Ring, Spectrum, once_each, require

Value = TypeVar("Value")
Unknowns = dict[tuple[str, Position], sympy.Expr]


def _total[Value](terms: Sequence[Value]) -> Value:
    """In halves, since adding a short polynomial to a long one costs as much as the long one."""
    half = len(terms) // 2
    return operator.add(_total(terms[:half]), _total(terms[half:])) if half else terms[0]


class _Skeleton(Reader[Value]):
    """Does a rule's sums and products itself, and asks `atom` for the value of everything else."""

    def __init__(self, printed: Printed, unknowns: Unknowns, atom: Callable[[sympy.Expr], Value]) -> None:
        super().__init__(printed.indexed)
        self._expansion = printed.expansion
        self._unknowns = unknowns
        self._atom = atom

    def constant(self, expression: sympy.Expr | int) -> Value:
        return self._atom(sympy.S(expression))

    def add(self, terms: Sequence[Value]) -> Value:
        return _total(terms) if terms else self.constant(0)

    def multiply(self, factors: Sequence[Value]) -> Value:
        return reduce(operator.mul, factors) if factors else self.constant(1)

    def power(self, base: Value, exponent: int) -> Value:
        return operator.pow(base, exponent)

    def worked_out(self, name: str, position: Position) -> Value:
        unknown = self._unknowns.get((name, position))
        return super().worked_out(name, position) if unknown is None else self.constant(unknown)

    def other(self, node: sympy.Expr, bound: Bound) -> Callable[[Indices], Value]:
        plain = self._expansion.other(node, bound)
        return lambda indices: self.constant(plain(indices))


class _Atoms(_Skeleton[int]):
    """Only meets the atoms."""

    def add(self, terms: Sequence[int]) -> int:
        return 0

    def multiply(self, factors: Sequence[int]) -> int:
        return 0

    def power(self, base: int, exponent: int) -> int:
        return 0


class _Fractions(_Skeleton[Fraction]):
    """Most entries repeat others' arithmetic, which is costly where there are denominators."""

    @cached_property
    def _results(self) -> dict[tuple[object, ...], tuple[Fraction, Sequence[Fraction]]]:
        return {}

    def _once(
        self, operation: Callable[[Sequence[Fraction]], Fraction], operands: Sequence[Fraction]
    ) -> Fraction:
        if all(operand.denominator.is_one() for operand in operands):
            return operation(operands)
        if (key := (operation, *map(id, operands))) not in self._results:
            # The operands are kept, so that their ids stay theirs.
            self._results[key] = operation(operands), operands
        return self._results[key][0]

    def add(self, terms: Sequence[Fraction]) -> Fraction:
        return self._once(super().add, terms)

    def multiply(self, factors: Sequence[Fraction]) -> Fraction:
        return self._once(super().multiply, factors)

    def power(self, base: Fraction, exponent: int) -> Fraction:
        if (key := (id(base), exponent)) not in self._results:
            self._results[key] = base**exponent, [base]
        return self._results[key][0]


class _Functions:
    """Variables for the functions of time, each with its derivative and its value at 0."""

    def __init__(self, time: sympy.Symbol, printed: Printed) -> None:
        self.time = time
        self.printed = printed
        self.slopes: dict[sympy.Symbol, sympy.Expr] = {time: ONE}
        self.starts: dict[sympy.Symbol, int] = {time: 0}
        self._variables: dict[tuple[type, sympy.Expr], sympy.Symbol] = {}

    def _variable(self, function: type, rate: sympy.Expr) -> sympy.Symbol:
        if (function, rate) not in self._variables:
            variable = self._variables[function, rate] = sympy.Dummy()
            self.starts[variable] = int(function is not sympy.sin)
            other = {sympy.exp: sympy.exp, sympy.cos: sympy.sin, sympy.sin: sympy.cos}[function]
            self.slopes[variable] = (-rate if function is sympy.cos else rate) * self._variable(other, rate)
        return self._variables[function, rate]

    def _in_variables(self, call: sympy.Expr) -> sympy.Expr:
        phase, motion = call.args[0].as_independent(self.time, as_Add=True)
        rate = motion.diff(self.time)
        require(self.printed.is_free_of([phase, rate], self.time))
        if isinstance(call, sympy.exp):
            return sympy.exp(phase) * self._variable(sympy.exp, rate)
        cosine, sine = (self._variable(function, rate) for function in (sympy.cos, sympy.sin))
        first, second = (function(phase, evaluate=phase == 0) for function in (sympy.cos, sympy.sin))
        return (
            first * cosine - second * sine if isinstance(call, sympy.cos) else second * cosine + first * sine
        )

    def rewritten(self, atom: sympy.Expr) -> sympy.Expr:
        calls = (call for call in atom.atoms(sympy.exp, sympy.cos, sympy.sin) if call.has(self.time))
        form = atom.xreplace({call: self._in_variables(call) for call in calls})
        require(self.printed.is_free_of(form.free_symbols - {self.time}, self.time))
        require(not form.has(*self.slopes) or form.is_polynomial(*form.free_symbols & self.slopes.keys()))
        return form


@dataclass(frozen=True, eq=False)
class SolvesForward(Claim):
    """P(0) = I and P′ = QP, as identities in the entries of the parts."""

    def _unknowns(self, functions: _Functions) -> Unknowns:
        unknowns: Unknowns = {}
        for part in self.parts:
            require(part.time == self.time)
            span = range(len(part.rates))
            variables = {(a, b): sympy.Dummy() for a in span for b in span}
            unknowns |= {(part.name, place): variable for place, variable in variables.items()}
            for (a, b), variable in variables.items():
                functions.starts[variable] = int(a == b)
                flows = (rate * variables[c, b] for c, rate in enumerate(part.rates[a]) if rate is not ZERO)
                functions.slopes[variable] = part.scale * sympy.Add(*flows)
        return unknowns

    def follow(self, printed: Printed) -> None:
        functions = _Functions(self.time, printed)
        unknowns = self._unknowns(functions)
        span = range(len(self.rates))
        atoms = dict.fromkeys([ZERO, ONE], 0)
        survey = _Atoms(printed, unknowns, lambda atom: atoms.setdefault(atom, 0))
        for position in itertools.product(span, span):
            survey.worked_out(self.name, position)
        forms = {atom: functions.rewritten(atom) for atom in atoms}
        marker = sympy.Dummy()
        rates = [rate for *_, rate in self.terms()]
        known = [marker, self.scale, *rates, *functions.slopes, *functions.slopes.values(), *forms.values()]
        ring = Ring(known, printed.facts)
        values = {atom: ring.of(form) for atom, form in forms.items()}
        reader = _Fractions(printed, unknowns, values.__getitem__)
        holds = self._equation(ring, functions, ring.field.generators[marker])
        for j in span:
            require(holds(j, [reader.worked_out(self.name, (i, j)) for i in span]))

    def _equation(
        self, ring: Ring, functions: _Functions, marker: Polynomial
    ) -> Callable[[int, list[Fraction]], bool]:
        """The test of one column, which is held as one polynomial with marker^i on row i."""
        field = ring.field
        scale = ring.of(self.scale)
        terms = self.terms()
        distinct = list(dict.fromkeys(rate for *_, rate in terms))
        fractions = [*(scale * ring.of(rate) for rate in distinct), *map(ring.of, functions.slopes.values())]
        numerators, _ = field.common_denominator(fractions)
        cleared = dict(zip(distinct, numerators, strict=False))
        places = [field.variables.index(variable) for variable in functions.slopes]
        slopes = dict(zip(places, numerators[len(distinct) :], strict=True))
        starts = dict(zip(places, map(functions.starts.__getitem__, functions.slopes), strict=True))
        # A column of Q is its commonest entry in every row, and a few corrections.
        everywhere = _total([marker**i for i in range(len(self.rates))])
        cleared[ZERO] = field.zero
        usual = []
        corrections = []
        for rates in zip(*self.rates, strict=True):
            ((common, _),) = Counter(rates).most_common(1)
            others = [(cleared[r] - cleared[common]) * marker**i for i, r in enumerate(rates) if r != common]
            usual.append(cleared[common])
            corrections.append(_total([field.zero, *others]))

        def holds(j: int, column: list[Fraction]) -> bool:
            entries, below = field.common_denominator(column)
            packed = _total([entry * marker**i for i, entry in enumerate(entries)])
            used = [place for place, degree in enumerate(packed.degrees()) if degree > 0 and place in slopes]
            slope = _total([field.zero, *(field.multiply(packed.derivative(k), slopes[k]) for k in used)])
            moved = _total(list(map(field.multiply, corrections, entries, strict=False)))
            moved += field.multiply(
                everywhere, _total(list(map(field.multiply, usual, entries, strict=False)))
            )
            start = packed.subs({place: starts[place] for place in used}) if used else packed
            return (
                all(below.degrees()[place] <= 0 for place in slopes)
                and not ring.remainder(below).is_zero()
                and ring.remainder(start - below * marker**j).is_zero()
                and ring.remainder(slope - moved).is_zero()
            )

        return holds

    def eigenvalues(self, printed: Printed) -> Spectrum:
        """The trace of exp(Qt) is Σ exp(λt). A part's diagonal must enter it as the part's own trace."""
        self.follow(printed)
        marks = {(part.name, (a, a)): sympy.Dummy() for part in self.parts for a in range(len(part.rates))}
        unknowns = self._unknowns(_Functions(self.time, printed))
        unknowns |= {place: sympy.exp(mark * self.time) for place, mark in marks.items()}
        reader = _Skeleton(printed, unknowns, sympy.S)
        exponentials = printed.expansion.exponentials(self.time)
        diagonal = (reader.worked_out(self.name, (i, i)) for i in range(len(self.rates)))
        terms = exponentials.terms(sympy.Add(*diagonal))
        counts = {rate: _as_halves(c, printed) for (rate, _), c in terms.items()}
        differences = [c - counts[rate] for (rate, _), c in terms.items()]
        ring = Ring(differences, printed.facts)
        require(not any(order for _, order in terms) and all(ring.is_zero(ring.of(d)) for d in differences))
        require(all(counts.pop(mark, None) == 1 for mark in marks.values()))
        return [*counts.items(), *once_each(value for part in self.parts for value in part.spectrum(printed))]


def _as_halves(value: sympy.Expr, printed: Printed) -> sympy.Rational:
    """The nearest multiple of a half, at one point. A cosine counts half for each of two eigenvalues."""
    with precision(BITS):
        number = complex(flint.acb(Balls({**printed.point, **printed.expansion.where}).value(2 * value)))
    require(math.isfinite(number.real))
    return sympy.Rational(round(number.real), 2)


@dataclass(frozen=True, eq=False)
class SymmetricPower(SolvesForward):
    """Each state is a multiset of the one part's states, as `contents` says. That gives the eigenvalues."""

    contents: Sequence[Position]

    def eigenvalues(self, printed: Printed) -> Spectrum:
        (base,) = self.parts
        count = len(self.contents[0])
        everything = itertools.combinations_with_replacement(range(len(base.rates)), count)
        require(sorted(self.contents) == list(everything) and base.scale == self.scale)
        state_of = {content: state for state, content in enumerate(self.contents)}
        terms = []
        for (content, state), (a, b, rate) in itertools.product(state_of.items(), base.terms()):
            if a in content:
                after = Counter(content) + Counter([b]) - Counter([a])
                terms.append((state, state_of[tuple(sorted(after.elements()))], content.count(a) * rate))
        printed.require_matrix(self.rates, terms)
        choices = itertools.combinations_with_replacement(base.spectrum(printed), count)
        return once_each(sympy.Add(*choice) for choice in choices)
