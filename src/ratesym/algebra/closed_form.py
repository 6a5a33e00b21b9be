"""A function of a matrix in closed form, assembled from its spectrum one irreducible factor at a time."""

from collections.abc import Sequence
from functools import cached_property

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.field import Fraction, rational, too_large
from ratesym.algebra.kernels import Kernel
from ratesym.algebra.lemma import Lemma
from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.roots import Root, RootSum, monic
from ratesym.algebra.signs import Signs
from ratesym.algebra.spectrum import Mode, Spectrum
from ratesym.algebra.stationary import is_reversible

# Distinct monomials in the coefficient matrices. Past this a formula is of no use to a reader.
MAX_MONOMIALS = 12_000

_EIGENVALUES = ("lambda", "eta", "nu")

Term = tuple[sympy.Expr, Sequence[sympy.Expr]]


class ClosedForm:
    """The eigenvalues of shift·I + scale·Q, and a kernel's value at that matrix."""

    def __init__(
        self, spectrum: Spectrum, presenter: Presenter, signs: Signs, scale: sympy.Expr, shift: int = 0
    ) -> None:
        self.spectrum = spectrum
        self.presenter = presenter
        self.signs = signs
        self.scale = scale
        self.shift = shift
        # The roots of Q's own polynomial are the eigenvalues only if nothing scales or shifts them.
        self.root_stems = _EIGENVALUES if (scale, shift) == (1, 0) else ("x", "r")
        self.lemmas: list[Lemma] = []
        # For each part, the functions and matrices that `entries` added up.
        self.terms: list[list[Term]] = []
        self.parts = [self._solve(mode) for mode in spectrum.modes]

    def _solve(self, mode: Mode) -> _Linear | _RealPair | _Quadratic | _Higher:
        if mode.factor.degree == 1:
            return _Linear(self, mode)
        if mode.factor.degree > 2:
            return _Higher(self, mode)
        constant, linear, _ = mode.factor.coefficients
        discriminant = linear**2 - constant * 4
        sign = 1 if is_reversible(self.spectrum.generator) else self.signs.of(discriminant)
        if sign > 0 and not self.presenter.fraction(discriminant).is_number:
            return _RealPair(self, mode, discriminant)
        return _Quadratic(self, mode, sign)

    def eigenvalue(self, root: sympy.Expr, shift: int | None = None) -> sympy.Expr:
        value = (self.shift if shift is None else shift) + self.scale * root
        if value.is_Rational or value.as_coeff_Mul()[1].is_Symbol:
            return value
        return self.presenter.numbered(value, *_EIGENVALUES)

    def eigenvalues(self, unsolved: bool = False) -> list[sympy.Expr]:
        """Each as often as it is a root of the characteristic polynomial.

        With `unsolved`, a cubic's real roots are left as Root, which has no singular points.
        """
        values = []
        for part in self.parts:
            if unsolved and isinstance(part, _Higher) and not part.complex_pair:
                roots = part.unsolved()
            else:
                roots = part.eigenvalues()
            values += roots * self.spectrum.multiplicity(part.mode)
        return values

    def entries(self, kernel: Kernel) -> list[sympy.Expr]:
        """The kernel's value, row by row."""
        distinct = {entry for mode in self.spectrum.modes for entry in flattened(flattened(mode.matrices))}
        if sum(entry.size() - 1 for entry in distinct) > MAX_MONOMIALS:
            raise too_large()
        self.terms = [part.terms(kernel) for part in self.parts]
        functions, matrices = zip(*flattened(self.terms), strict=True)
        columns = list(zip(*matrices, strict=True))
        sums = {
            column: _common_factor_out(sympy.Add(*map(sympy.Mul, column, functions, strict=False)))
            for column in set(columns)
        }
        return [sums[column] for column in columns]

    def presented(self, fractions: Sequence[Fraction]) -> list[sympy.Expr]:
        return [self.presenter.brief(fraction) for fraction in fractions]

    def named(self, definitions: list[list[sympy.Expr]], action: sympy.Matrix) -> list[sympy.Symbol]:
        """Name a mode's coefficient functions. `action` is how Z acts on its basis; N raises the order."""
        symbols = [
            self.presenter.numbered(d, "u", "v", "h", first=0, distinct=True) for d in flattened(definitions)
        ]
        matrix = sympy.diag(*[action] * len(definitions))
        for index in range(action.rows, len(symbols)):
            matrix[index, index - action.rows] = index // action.rows
        whole = self.shift * sympy.eye(len(symbols)) + self.scale * matrix
        self.lemmas.append(Lemma(tuple(symbols), whole.as_immutable()))
        return symbols

    def real(self, kernel: Kernel, order: int, eigenvalue: sympy.Expr) -> sympy.Expr:
        return self.scale**order * kernel.real(order, eigenvalue)

    def pair(self, kernel: Kernel, order: int, centre: sympy.Expr, spread: sympy.Expr) -> list[sympy.Expr]:
        parts = kernel.pair(order, self.shift + self.scale * centre, self.scale * spread)
        return [self.scale**order * part for part in parts]


class _Linear:
    def __init__(self, form: ClosedForm, mode: Mode) -> None:
        self.form = form
        self.mode = mode
        # A shift, which comes only with a scale of 1, is simplified into the root.
        shifted = mode.factor.field.constant(form.shift) - mode.factor.coefficients[0]
        self.eigenvalue = form.eigenvalue(form.presenter.fraction(shifted), shift=0)

    def eigenvalues(self) -> list[sympy.Expr]:
        return [self.eigenvalue]

    def terms(self, kernel: Kernel) -> list[Term]:
        return [
            (self.form.real(kernel, order, self.eigenvalue), self.form.presented(matrix))
            for order, (matrix,) in enumerate(self.mode.matrices)
        ]


class _RealPair:
    """Two real roots that depend on the parameters. An entry's part is A·g(λ₁) + B·g(λ₂)."""

    def __init__(self, form: ClosedForm, mode: Mode, discriminant: Fraction) -> None:
        self.form = form
        self.mode = mode
        presenter = form.presenter
        # A shift comes only with a scale of 1, so these are then the roots for the shifted matrix.
        self._shift = mode.factor.field.constant(form.shift)
        linear = mode.factor.coefficients[1]
        trace = -presenter.fraction(linear - self._shift * 2)
        outside, radical = _square_root(presenter, discriminant)
        whole = sympy.sqrt(presenter.with_square(discriminant, linear))
        gap = min([presenter.fraction(outside) * radical, whole], key=cost)
        self.gap = presenter.numbered(gap, "omega", "delta")
        stems = _EIGENVALUES if form.scale == 1 else form.root_stems
        self.roots = [presenter.numbered(_half(trace + side * self.gap), *stems) for side in (1, -1)]
        self._eigenvalues = [form.eigenvalue(root, shift=0) for root in self.roots]

    def eigenvalues(self) -> list[sympy.Expr]:
        return self._eigenvalues

    def terms(self, kernel: Kernel) -> list[Term]:
        terms: list[Term] = []
        for order, (projector, moved) in enumerate(self.mode.matrices):
            entries = list(zip(projector, moved, strict=True))
            weights = {entry: self._weights(*entry) for entry in dict.fromkeys(entries)}
            for k, eigenvalue in enumerate(self._eigenvalues):
                terms.append((self.form.real(kernel, order, eigenvalue), [weights[e][k] for e in entries]))
        return terms

    def _weights(self, projector: Fraction, moved: Fraction) -> list[sympy.Expr]:
        """The A and B for which A + B is the projector's entry, and x₁·A + x₂·B that of Q times it."""
        presenter = self.form.presenter
        total, moment = self.form.presented([projector, moved + self._shift * projector])
        upper, lower = self.roots
        if total == 0 or moment == 0:
            return [(moment - lower * total) / self.gap, (upper * total - moment) / self.gap]
        # Entries that differ only by a number then share their names.
        number, total = total.as_coeff_Mul()
        moment = moment / number
        return [
            number * presenter.numbered(_quotient(moment - lower * total, self.gap), "A", "C", "F"),
            number * presenter.numbered(_quotient(upper * total - moment, self.gap), "B", "D", "G"),
        ]


class _Quadratic:
    """Roots centre ± √discriminant: real numbers, complex, or either according to the parameters."""

    def __init__(self, form: ClosedForm, mode: Mode, sign: int) -> None:
        self.form = form
        self.mode = mode
        presenter = form.presenter
        constant, linear, _ = mode.factor.coefficients
        self._centre = -linear / 2
        discriminant = self._centre**2 - constant
        self.sign = sign
        self.centre = presenter.fraction(self._centre)
        if self.centre.has(sympy.Add):
            self.centre = presenter.numbered(self.centre, "sigma", "s")
        if not self.sign:
            square = presenter.with_square(discriminant * 4, linear)
            quarter = sympy.Mul(sympy.Rational(1, 4), square, evaluate=not square.is_Add)
            self.discriminant = presenter.numbered(quarter, "Delta", "D", distinct=True)
            self.spread = sympy.sqrt(self.discriminant)
            return
        self._outside, self._radical = _square_root(presenter, discriminant * self.sign)
        self.spread = presenter.fraction(self._outside) * self._radical
        if not (self.spread.is_Atom or self.spread.is_number):
            self.spread = presenter.numbered(self.spread, "omega", "delta")
        if self.sign > 0:
            self.real_roots = [form.eigenvalue(self.centre + side * self.spread) for side in (1, -1)]

    def eigenvalues(self) -> list[sympy.Expr]:
        if self.sign > 0:
            return self.real_roots
        spread = self.spread * sympy.I if self.sign else self.spread
        return [self.form.shift + self.form.scale * (self.centre + side * spread) for side in (1, -1)]

    def terms(self, kernel: Kernel) -> list[Term]:
        form = self.form
        orders = range(len(self.mode.matrices))
        if not self.sign:
            action = sympy.Matrix([[0, self.discriminant - self.centre**2], [1, 2 * self.centre]])
            names = form.named([self._line(kernel, order) for order in orders], action)
            return list(zip(names, map(form.presented, flattened(self.mode.matrices)), strict=True))
        terms: list[Term] = []
        for order, (projector, moved) in enumerate(self.mode.matrices):
            even = form.presented(projector)
            offsets = [b - self._centre * a for a, b in zip(projector, moved, strict=True)]
            if self._radical.is_number:
                odd = [
                    entry / self._radical for entry in form.presented([o / self._outside for o in offsets])
                ]
            else:
                odd = [entry / self.spread for entry in form.presented(offsets)]
            if self.sign < 0:
                terms += zip(form.pair(kernel, order, self.centre, self.spread), (even, odd), strict=True)
                continue
            for side, root in zip((1, -1), self.real_roots, strict=True):
                weights = [(a + side * b) / 2 for a, b in zip(even, odd, strict=True)]
                terms.append((form.real(kernel, order, root), weights))
        return terms

    def _line(self, kernel: Kernel, order: int) -> list[sympy.Expr]:
        """The intercept and slope of the line through the kernel's values at the two roots."""
        form = self.form
        square = self.discriminant
        roots = [self.centre + side * self.spread for side in (1, -1)]
        upper, lower = (form.real(kernel, order, form.eigenvalue(root)) for root in roots)
        if (form.scale, form.shift) == (1, 0):
            roots = list(map(form.eigenvalue, roots))
        real = [part / (2 * self.spread) for part in (roots[0] * lower - roots[1] * upper, upper - lower)]
        cosine, sine = form.pair(kernel, order, self.centre, sympy.sqrt(-square))
        value, slope = (form.real(kernel, order + k, form.shift + form.scale * self.centre) for k in (0, 1))
        cases = [(cosine, sine / sympy.sqrt(-square)), (value, slope)]
        lines = [real, *([mean - self.centre * slope, slope] for mean, slope in cases)]
        return [
            sympy.Piecewise((a, square > 0), (b, square < 0), (c, True))
            for a, b, c in zip(*lines, strict=True)
        ]


class _Higher:
    """Degree three or more. The coefficient functions interpolate the kernel at the roots."""

    def __init__(self, form: ClosedForm, mode: Mode) -> None:
        self.form = form
        self.mode = mode
        presenter = form.presenter
        self.coefficients = [
            presenter.numbered(presenter.fraction(coefficient), "c", "p", "m", first=0, distinct=True)
            for coefficient in mode.factor.coefficients[:-1]
        ]
        self.roots: list[sympy.Expr] = []
        self.complex_pair: tuple[sympy.Expr, sympy.Expr] | None = None
        if mode.factor.degree == 3:
            self._solve_cubic()
        self.real_eigenvalues = [form.eigenvalue(root) for root in self.roots]

    def _solve_cubic(self) -> None:
        def invariants(c0: sympy.Expr, c1: sympy.Expr, c2: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
            """y = 3x + c2 solves y³ = 3·first·y + second."""
            return c2**2 - c1 * 3, c1 * c2 * 9 - c2**3 * 2 - c0 * 27

        form = self.form
        presenter = self.form.presenter
        c2 = self.coefficients[2]
        real = int(is_reversible(form.spectrum.generator))
        side = 0
        if not real and self.mode.factor.coefficients[0].size() < 10:
            first, second = invariants(*self.mode.factor.coefficients[:3])
            real = form.signs.of(first**3 * 4 - second**2)
            side = form.signs.of(second) if second else 1
        first, second = invariants(*self.coefficients)
        stems = form.root_stems
        if real > 0:
            radius = presenter.define(sympy.sqrt(first), "rho", "R")
            angle = presenter.define(sympy.acos(second / radius**3 / 2) / 3, "theta", "phi", "psi")
            cosines = [sympy.cos(angle + 2 * sympy.pi * k / 3, evaluate=False) for k in (0, -1, 1)]
            self.roots = [presenter.numbered(_third(2 * radius * cosine - c2), *stems) for cosine in cosines]
        elif real < 0 and side:
            root = presenter.define(
                sympy.cbrt(side * second / 2 + sympy.sqrt(second**2 / 4 - first**3)), "rho", "R"
            )
            self.roots = [presenter.numbered(_third(side * (root + first / root) - c2), *stems)]
            centre = presenter.numbered(-(c2 + self.roots[0]) / 2, "sigma", "s")
            spread = presenter.numbered(sympy.sqrt(3) * (root - first / root) / 6, "omega", "delta")
            self.complex_pair = centre, spread

    def unsolved(self) -> list[sympy.Expr]:
        roots = (Root(k + 1, *self.coefficients) for k in range(len(self.coefficients)))
        return [self.form.shift + self.form.scale * root for root in roots]

    def eigenvalues(self) -> list[sympy.Expr]:
        if not self.complex_pair:
            return self.real_eigenvalues or self.unsolved()
        centre, spread = self.complex_pair
        pair = (self.form.shift + self.form.scale * (centre + side * sympy.I * spread) for side in (1, -1))
        return [*self.real_eigenvalues, *pair]

    def terms(self, kernel: Kernel) -> list[Term]:
        degree = len(self.coefficients)
        companion = sympy.Matrix(degree, degree, lambda i, j: int(i == j + 1))
        companion[:, -1] = [-coefficient for coefficient in self.coefficients]
        solve = (
            self._with_pair if self.complex_pair else self._with_real_roots if self.roots else self._summed
        )
        names = self.form.named([solve(kernel, order) for order in range(len(self.mode.matrices))], companion)
        return list(zip(names, self._matrices(), strict=True))

    def _weight(self, definition: sympy.Expr) -> sympy.Symbol:
        return self.form.presenter.numbered(definition, "w", "g")

    def _with_real_roots(self, kernel: Kernel, order: int) -> list[sympy.Expr]:
        columns = []
        for root, eigenvalue in zip(self.roots, self.real_eigenvalues, strict=True):
            a, b = (other for other in self.roots if other != root)
            weight = self._weight(self.form.real(kernel, order, eigenvalue) / ((root - a) * (root - b)))
            columns.append([a * b * weight, -weight * (a + b), weight])
        return [sympy.Add(*row) for row in zip(*columns, strict=True)]

    def _with_pair(self, kernel: Kernel, order: int) -> list[sympy.Expr]:
        """Newton's interpolation: a line through the pair, and a multiple of their quadratic."""
        assert self.complex_pair
        centre, spread = self.complex_pair
        (root,) = self.roots
        cosine, sine = self.form.pair(kernel, order, centre, spread)
        level = self._weight(cosine)
        slope = self._weight(sine / spread)
        excess = self.form.real(kernel, order, self.real_eigenvalues[0]) - level - slope * (root - centre)
        bend = self._weight(excess / ((root - centre) ** 2 + spread**2))
        return [level - centre * slope + (centre**2 + spread**2) * bend, slope - 2 * centre * bend, bend]

    @cached_property
    def _unknown(self) -> sympy.Symbol:
        return sympy.Symbol(self.form.presenter.namer.fresh("x", "z", "xi"))

    def _summed(self, kernel: Kernel, order: int) -> list[sympy.Expr]:
        form = self.form
        x = self._unknown
        polynomial = monic(self.coefficients, x)
        weight = form.real(kernel, order, form.shift + form.scale * x) / polynomial.diff(x)
        return [
            RootSum(polynomial, sympy.Lambda(x, monic(self.coefficients[power + 1 :], x) * weight), x)
            for power in range(len(self.coefficients))
        ]

    def _matrices(self) -> list[list[sympy.Expr]]:
        """Where the matrices are simply powers of Q, they are shorter with Q's diagonal named."""
        form = self.form
        generator = self.form.spectrum.generator
        matrices = flattened(self.mode.matrices)
        size = generator.size
        rates = [generator.rate(i, j) for i in range(size) for j in range(size)]
        if matrices[1] != rates or all(rate.numerator.is_constant() for rate in rates):
            return [form.presented(matrix) for matrix in matrices]
        named = sympy.Matrix(size, size, form.presented(rates))
        for i in range(size):
            if named[i, i].has(sympy.Add):
                named[i, i] = -form.presenter.leaving_rate(i)
        square = [_common_factor_out(entry) for entry in named * named]
        return [form.presented(matrices[0]), list(named), square, *map(form.presented, matrices[3:])]


def _square_root(presenter: Presenter, square: Fraction) -> tuple[Fraction, sympy.Expr]:
    """A rational part and a radical. Either sign will do, since the closed form is even in the root."""
    field = square.field
    content, factors = field.factor(square.numerator * square.denominator)
    outside = field.one
    inside = field.one * (1 if content > 0 else -1)
    for factor, exponent in factors:
        outside = outside * factor ** (exponent // 2)
        inside = inside * factor ** (exponent % 2)
    radicand = abs(rational(content)) * presenter.polynomial(inside)
    return field.ratio(outside, square.denominator), sympy.sqrt(radicand)


def _is_all_negative(total: sympy.Expr) -> bool:
    return all(term.could_extract_minus_sign() for term in sympy.Add.make_args(total))


def _quotient(total: sympy.Expr, divisor: sympy.Expr) -> sympy.Expr:
    """With shared factors in front, and -(a + b) for -a - b."""
    if _is_all_negative(total):
        return sympy.Mul(-1, _common_factor_out(-total), 1 / divisor)
    return _common_factor_out(total) / divisor


def _half(expression: sympy.Expr) -> sympy.Expr:
    if _is_all_negative(expression):
        return sympy.Mul(-sympy.S.Half, -expression, evaluate=False)
    return sympy.Mul(sympy.S.Half, expression, evaluate=False)


def _third(expression: sympy.Expr) -> sympy.Expr:
    return sympy.Mul(sympy.Rational(1, 3), expression, evaluate=False)


def _common_factor_out(total: sympy.Expr) -> sympy.Expr:
    if not total.is_Add:
        return total
    terms = [{*sympy.Mul.make_args(term)} for term in total.args]
    if not (shared := {factor for factor in set.intersection(*terms) if not factor.is_Rational}):
        return total
    return sympy.Mul(*shared, sympy.Add(*(sympy.Mul(*(term - shared)) for term in terms)))
