"""From the characteristic polynomial to eigenvectors or projectors, and from those to a function of Q."""

from collections.abc import Sequence

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.indexed.notation import Sentence
from ratesym.algebra.kernels import GammaMixture
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.roots import Root
from ratesym.checks.worked import Characteristic, Diagonalises, Let, Line, MatrixEquation, Roots, Table, Term
from ratesym.core.errors import TooLargeError
from ratesym.derive.categories import averaged, named_categories
from ratesym.derive.eigensystem import Eigen, Factor
from ratesym.derive.worked.sheet import Sheet, in_words
from ratesym.formulas.formula import Formula
from ratesym.substitution.definition import t
from ratesym.substitution.site_rates.base import SiteRates

ONE = sympy.S.One
MOST_STATES_WITH_VECTORS = 8
_MOST_STATES_WITH_PROJECTORS = 6
_LONG_FUNCTION = 10


def _how_it_is_solved(factor: Factor, eigen: Eigen) -> str:
    values = [eigen.presenter.where.get(root, root) for root in factor.roots]
    is_complex = any(value.has(sympy.I) for value in values)
    if any(value.has(Root) for value in values):
        return f"A factor of degree {len(values)} has no useful solution in radicals, so its roots are only named."
    if len(values) == 2:
        return "The quadratic formula gives " + (
            "a complex pair of roots." if is_complex else "two more roots."
        )
    if is_complex:
        return "The cubic has one real root, by Cardano's formula, and a complex pair."
    reason = ", since the process is reversible" if eigen.solution.analysis.is_reversible else ""
    return f"The cubic has three real roots{reason}. The trigonometric solution gives them."


def eigenvalue_steps(sheet: Sheet, name: str, eigen: Eigen) -> None:
    matrix = sympy.Symbol(name)
    form = eigen.form
    sheet.step("The characteristic polynomial")
    sheet.say(
        "The eigenvalues of ", matrix, " are the roots of this polynomial. 0 is one, as the rows sum to 0."
    )
    polynomial = sympy.Mul(*(factor.polynomial**factor.multiplicity for factor in eigen.factors))
    sheet.show(Characteristic(name, eigen.x, polynomial))
    sheet.step("The eigenvalues")
    for factor in eigen.factors:
        if len(factor.roots) > 1:
            sheet.say(_how_it_is_solved(factor, eigen))
            sheet.show(Roots(factor.polynomial, eigen.x, factor.roots))
    listing = [
        (eigenvalue, {1: "", 2: " (twice)"}.get(factor.multiplicity, f" ({factor.multiplicity} times)"))
        for factor in eigen.factors
        for eigenvalue in factor.eigenvalues
    ]
    start: Sentence = ("So the eigenvalues are ",)
    if form.shift:
        start = ("Adding 1 to each root gives the eigenvalues of P: ",)
    elif form.scale != 1:
        start = ("Multiplying each root by ", form.scale, " gives the eigenvalues: ")
    sheet.say(*start, *in_words(listing), ".")
    sheet.define([eigenvalue for eigenvalue, _ in listing])


def eigenvector_step(sheet: Sheet, name: str, eigen: Eigen, whole: str) -> tuple[str, str, str] | None:
    """`whole` is the matrix that has the eigenvalues. Returns the names of U, Λ and U⁻¹, if they are shown."""
    try:
        vectors, eigenvalues, inverse = eigen.matrices
    except TooLargeError:
        eigen.solution.analysis.renew_budget()
        return None
    letter = sheet.letter("U", "V", "W", "T")
    names = letter, sheet.letter("Lambda", "D"), f"{letter}⁻¹"
    matrix = sympy.Symbol(name)
    x = eigen.x
    sheet.step("The eigenvectors")
    sentence = [
        "For each root ",
        x,
        ", a right eigenvector solves ",
        matrix,
        "·u = ",
        x,
        "·u, and a left one solves v·",
    ]
    sentence += [
        matrix,
        " = ",
        x,
        "·v. Any multiple will do, so u is cleared of fractions, and v is scaled to make v·u = 1.",
    ]
    if eigen.is_symmetric:
        sentence.append(" As the process is reversible, v is in proportion to u times π, entry by entry.")
    if any(factor.multiplicity > 1 for factor in eigen.factors):
        sentence.append(
            " A repeated root has several pairs, which are chosen so that v·u = 0 between any two."
        )
    sentence.append(
        f" The right eigenvectors are the columns of {letter}, and the left ones are the rows of its inverse."
    )
    sheet.say(*sentence)
    if eigen.functions:
        sheet.say(
            "The roots of one factor share a formula. These are entries of the vectors, and the product v·u before scaling."
        )
        sheet.show(*(Let(call, value) for call, value in eigen.functions.items()))
        sheet.say("Taking them at each root gives")
    numbers = list(map(str, range(len(eigenvalues))))
    sheet.show(
        Table(names[0], vectors, eigen.states, numbers),
        Table(names[1], sympy.diag(*eigenvalues).tolist(), numbers, numbers),
        Table(names[2], inverse, numbers, eigen.states),
    )
    sheet.say("Multiplying out confirms that")
    sheet.show(Diagonalises(whole, names, eigen.system, eigen.form.shift + eigen.form.scale * x))
    return names


def site_rates_sentence(site_rates: SiteRates, time: sympy.Symbol) -> Sentence:
    """What takes the place of each exponential."""
    eigenvalue = sympy.Symbol("lambda")
    decay = sympy.exp(eigenvalue * time)
    sentence: Sentence = ()
    if site_rates.shape is not None or len(site_rates.categories) > 1:
        sentence += (
            "A site with the rate r has P(r·t). That is linear in the exponentials, so its mean over sites has the "
            "mean of ",
            sympy.exp(eigenvalue * sympy.Symbol("r") * time),
            " in place of each ",
            decay,
        )
        if site_rates.shape is not None:
            mean = GammaMixture(time, site_rates.shape).real(0, eigenvalue)
            sentence += (
                ". For a gamma distribution of mean 1 that is its moment generating function, ",
                mean,
                ". ",
            )
        else:
            sentence += (
                f". That is a weighted sum over the {len(site_rates.categories)} categories of sites. ",
            )
    if site_rates.invariant != 0:
        sentence += (
            "The sites that never change add ",
            site_rates.invariant,
            " times I, and the rest is weighted by ",
            1 - site_rates.invariant,
            ".",
        )
    return sentence


def scalar_functions(eigen: Eigen, functions: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """The functions of time, averaged over any categories of sites, and with names if they are long."""
    presenter = eigen.presenter
    site_rates = eigen.solution.analysis.definition.site_rates
    if len(site_rates.categories) > 1:
        functions = averaged(list(functions), presenter.where, named_categories(site_rates, presenter))[0]
    return [f if cost(f) <= _LONG_FUNCTION else presenter.numbered(f, "g", "f", "h") for f in functions]


class Assembly:
    """The step that puts a scalar function in place of each eigenvalue. `formula` is what that makes."""

    def __init__(self, sheet: Sheet, name: str, eigen: Eigen, formula: Formula, time: sympy.Symbol) -> None:
        self.sheet = sheet
        self.name = name
        self.eigen = eigen
        self.formula = formula
        self.time = time
        self.site_rates = eigen.solution.analysis.definition.site_rates

    def _equation(self, terms: Sequence[Term]) -> list[Line]:
        """The formula's own entries are the left side."""
        resting = self.site_rates.invariant
        if resting != 0:
            terms = [(resting, ()), *(((1 - resting) * factor, names) for factor, names in terms)]
        formula = self.formula
        states = self.eigen.states
        free = (self.time, self.eigen.form.scale)
        return [
            Table(formula.name, formula.expr.tolist(), states, states, is_shown=False),
            MatrixEquation([(ONE, (formula.name,))], terms, free),
        ]

    def by_eigenvectors(self, names: tuple[str, str, str]) -> None:
        """Where every eigenvalue has a function of its own."""
        functions = scalar_functions(self.eigen, [terms[0][0] for terms in self.eigen.form.terms])
        diagonal = flattened(
            [[g] * f.multiplicity for g, f in zip(functions, self.eigen.factors, strict=True)]
        )
        numbers = list(map(str, range(len(diagonal))))
        letter = self.sheet.letter("E", "F", "H")
        self.sheet.show(
            *self._equation([(ONE, (names[0], letter, names[2]))]),
            Table(letter, sympy.diag(*diagonal).tolist(), numbers, numbers),
        )

    def by_projectors(self) -> None:
        sheet = self.sheet
        eigen = self.eigen
        form = eigen.form
        size = len(eigen.states)
        stems = [
            sheet.namer.stem(*letters)
            for letters in (("A", "Pi", "H", "K"), ("N", "J", "L"), ("C", "F", "T"))
        ]
        interpolating = {function for lemma in form.lemmas for function in lemma.functions}
        tables: list[Line] = []
        properties: list[Line] = []
        total: list[Term] = []
        remarks: dict[Sentence, None] = {}

        def table(stem: str, number: int, entries: Sequence[sympy.Expr]) -> str:
            tables.append(Table(f"{stem}_{number}", in_rows(entries, size), eigen.states, eigen.states))
            return f"{stem}_{number}"

        count = 0
        for factor, terms in zip(eigen.factors, form.terms, strict=True):
            functions = scalar_functions(eigen, [function for function, _ in terms])
            if len(factor.roots) == 1:
                projector = table(stems[0], count, terms[0][1])
                total.append((functions[0], (projector,)))
                if len(terms) > 1:
                    nilpotent = table(stems[1], count, terms[1][1])
                    total += [
                        (g / sympy.factorial(j), (nilpotent,) * j) for j, g in enumerate(functions) if j
                    ]
                    moved = [(factor.roots[0], (projector,)), (ONE, (nilpotent,))]
                    properties.append(MatrixEquation([(ONE, (self.name, projector))], moved))
                    properties.append(MatrixEquation([(ONE, (nilpotent,) * len(terms))], []))
            elif functions[0] in interpolating and factor.largest_block == 1:
                projector = table(stems[0], count, terms[0][1])
                total += [(g, (*[self.name] * power, projector)) for power, g in enumerate(functions)]
                remark = (
                    " is the sum of the projectors for the roots of one factor. On it, the function is a polynomial in ",
                    sympy.Symbol(self.name),
                    " that has the right value at each of those roots. Lagrange's formula gives its coefficients.",
                )
                remarks[(sympy.Symbol(projector), *remark)] = None
            else:
                is_real = factor.largest_block == 1 and not functions[0].has(sympy.cos, sympy.sin)
                is_real = is_real and not any(value.has(sympy.I) for value in factor.eigenvalues)
                for k, (function, (_, entries)) in enumerate(zip(functions, terms, strict=True)):
                    total.append((function, (table(stems[0 if is_real else 2], count + k, entries),)))
                count += len(terms) - 1
                if not is_real:
                    remark = (
                        " collect the terms of several roots into real ones. A complex pair gives a cosine and a sine.",
                    )
                    remarks[("The matrices ", sympy.Symbol(stems[2]), *remark)] = None
            count += 1
        sheet.show(*self._equation(total))
        sheet.say(
            "Each ",
            sympy.Symbol(stems[0]),
            " projects onto the space that belongs to its eigenvalue, along the others.",
        )
        for sentence in remarks:
            sheet.say(*sentence)
        sheet.show(*tables)
        if properties:
            sheet.say(
                "Each ",
                sympy.Symbol(stems[1]),
                " is what is left of ",
                sympy.Symbol(self.name),
                " on that space, and a power of it is 0.",
            )
            sheet.show(*properties)


def function_steps(sheet: Sheet, name: str, eigen: Eigen, formula: Formula, time: sympy.Symbol = t) -> None:
    """Everything between the scale and the entries of P(t) or Pⁿ."""
    is_discrete = bool(eigen.form.shift)
    size = len(eigen.states)
    eigenvalue_steps(sheet, name, eigen)
    whole = "P" if is_discrete else name if eigen.form.scale == 1 else "Q"
    has_vectors = not eigen.defective and size <= MOST_STATES_WITH_VECTORS
    names = eigenvector_step(sheet, name, eigen, whole) if has_vectors else None
    eigenvalue = sympy.Symbol("lambda")
    scalar = eigenvalue**time if is_discrete else sympy.exp(eigenvalue * time)
    sheet.step("The powers" if is_discrete else "The exponential")
    for factor in eigen.defective:
        sheet.say(
            "The eigenvalue ",
            factor.eigenvalues[0],
            f" occurs {factor.multiplicity} times, but has fewer eigenvectors: its largest Jordan block has size "
            f"{factor.largest_block}. So the matrix cannot be diagonalised.",
        )
    start = "A power of P" if is_discrete else "P(t) solves P′ = QP with P(0) = I, so it is exp(tQ). That"
    if sheet.subject:
        start = "The exponential of this part"
    if eigen.defective:
        sheet.say(
            start,
            " acts on each eigenvalue's space by the Taylor series of ",
            scalar,
            " in λ, which ends after as many terms as the largest block has rows.",
        )
    else:
        sheet.say(start, " has the same eigenvectors, with ", scalar, " in place of each eigenvalue λ.")
    assembly = Assembly(sheet, name, eigen, formula, time)
    if sentence := site_rates_sentence(assembly.site_rates, time):
        sheet.say(*sentence)
    if names and all(len(factor.roots) == 1 for factor in eigen.factors):
        assembly.by_eigenvectors(names)
    elif size <= _MOST_STATES_WITH_PROJECTORS:
        assembly.by_projectors()
