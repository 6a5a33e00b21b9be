"""A function of a matrix as a sum of scalar functions times projectors, with any nilpotent parts."""

from collections.abc import Sequence

import sympy

from ratesym.algebra.linear import in_rows
from ratesym.checks.worked import Line, MatrixEquation, Table, Term
from ratesym.derive.eigensystem import Eigen, Factor
from ratesym.derive.worked.sheet import Sheet, in_words

ONE = sympy.S.One
type Entries = Sequence[sympy.Expr]


class Projectors:
    """`total` is the sum, once each factor of the characteristic polynomial of `matrix` has been added."""

    def __init__(self, sheet: Sheet, matrix: str, eigen: Eigen) -> None:
        self.total: list[Term] = []
        self._sheet = sheet
        self._matrix = matrix
        self._eigen = eigen
        self._projector = sheet.namer.stem("A", "Pi", "H", "K")
        self._nilpotent = sheet.namer.stem("N", "J", "L")
        self._combined = sheet.namer.stem("C", "F", "T")
        self._count = 0
        self._tables: list[Table] = []
        self._single: list[tuple[str, sympy.Expr]] = []
        self._summed: list[str] = []
        self._jordan: list[Line] = []
        self._has_combined = False

    def _table(self, stem: str, entries: Entries) -> str:
        states = self._eigen.states
        name = f"{stem}_{self._count}"
        self._tables.append(Table(name, in_rows(entries, len(states)), states, states))
        return name

    def _add_root(self, factor: Factor, functions: Entries, matrices: Sequence[Entries]) -> None:
        projector = self._table(self._projector, matrices[0])
        self._single.append((projector, factor.eigenvalues[0]))
        self.total.append((functions[0], (projector,)))
        if len(matrices) > 1:
            nilpotent = self._table(self._nilpotent, matrices[1])
            self.total += [(g / sympy.factorial(j), (nilpotent,) * j) for j, g in enumerate(functions) if j]
            moved: list[Term] = [(factor.roots[0], (projector,)), (ONE, (nilpotent,))]
            self._jordan.append(MatrixEquation([(ONE, (self._matrix, projector))], moved))
            self._jordan.append(MatrixEquation([(ONE, (nilpotent,) * len(matrices))], []))

    def add(self, factor: Factor, functions: Entries, matrices: Sequence[Entries]) -> None:
        """The factor's terms, each a function times a matrix."""
        interpolating = {function for lemma in self._eigen.form.lemmas for function in lemma.functions}
        if len(factor.roots) == 1:
            self._add_root(factor, functions, matrices)
            self._count += 1
        elif functions[0] in interpolating and factor.largest_block == 1:
            projector = self._table(self._projector, matrices[0])
            self._summed.append(projector)
            self.total += [(g, (*[self._matrix] * power, projector)) for power, g in enumerate(functions)]
            self._count += 1
        else:
            values = [self._sheet.where.get(root, root) for root in factor.roots]
            is_complex = any(x.has(sympy.I, sympy.cos, sympy.sin) for x in (*values, *functions))
            is_single = factor.largest_block == 1 and not is_complex
            self._has_combined |= not is_single
            for k, (function, entries) in enumerate(zip(functions, matrices, strict=True)):
                name = self._table(self._projector if is_single else self._combined, entries)
                self.total.append((function, (name,)))
                if is_single:
                    self._single.append((name, factor.eigenvalues[k]))
                self._count += 1

    def explain(self) -> None:
        """Say what the matrices are, and display them."""
        sheet = self._sheet
        names = in_words([(sympy.Symbol(name),) for name, _ in self._single])
        values = in_words([(value,) for _, value in self._single])
        if len(self._single) == 1:
            sheet.say(*names, " projects onto the space of the eigenvalue ", *values, ", along the others.")
        else:
            sheet.say(
                *names, " project onto the spaces of the eigenvalues ", *values, ", each along the others."
            )
        for projector in self._summed:
            sheet.tell(
                "{A} is the sum of the projectors for the roots of one factor. On it, the function is a "
                "polynomial in {R} that has the right value at each of those roots. Lagrange's formula "
                "gives its coefficients.",
                A=projector,
                R=self._matrix,
            )
        if self._has_combined:
            sheet.tell(
                "The matrices {C} collect the terms of several roots into real ones. A complex pair gives "
                "a cosine and a sine.",
                C=self._combined,
            )
        sheet.show(*self._tables)
        if not self._has_combined:
            projectors = [name for name, _ in self._single] + self._summed
            sheet.say("The projectors add up to the identity.")
            sheet.show(MatrixEquation([(ONE, (name,)) for name in sorted(projectors)], [(ONE, ())]))
        if self._jordan:
            sheet.tell(
                "Each {N} is what is left of {R} on its space once the root is taken away. A power of it "
                "is 0.",
                N=self._nilpotent,
                R=self._matrix,
            )
            sheet.show(*self._jordan)
