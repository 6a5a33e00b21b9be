"""From the characteristic polynomial to eigenvectors or projectors, and from those to a function of Q."""

from collections.abc import Sequence

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.indexed.notation import Sentence
from ratesym.algebra.kernels import GammaMixture
from ratesym.algebra.linear import flattened
from ratesym.algebra.roots import Root
from ratesym.checks.worked import (
    Characteristic,
    Diagonalises,
    Exponentiates,
    Let,
    Line,
    MatrixEquation,
    Roots,
    Table,
    Term,
)
from ratesym.core.errors import TooLargeError
from ratesym.derive.categories import averaged, named_categories
from ratesym.derive.eigensystem import Eigen, Factor
from ratesym.derive.worked.projectors import Projectors
from ratesym.derive.worked.sheet import Sheet, how_often, in_words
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
        return (
            f"A factor of degree {len(values)} has no useful solution in radicals, so its roots are only "
            "named."
        )
    if len(values) == 2:
        return "The quadratic formula gives " + (
            "a complex pair of roots." if is_complex else "two more roots."
        )
    if is_complex:
        return "The cubic has one real root, by Cardano's formula, and a complex pair."
    reason = ", since the process is reversible" if eigen.solution.analysis.is_reversible else ""
    return f"The cubic has three real roots{reason}. The trigonometric solution gives them."


def eigenvalue_steps(sheet: Sheet, name: str, eigen: Eigen) -> None:
    form = eigen.form
    sheet.step("The characteristic polynomial")
    sheet.tell(
        "The eigenvalues of {R} are the roots of this polynomial. As the rows sum to 0, one is 0.", R=name
    )
    polynomial = sympy.Mul(*(factor.polynomial**factor.multiplicity for factor in eigen.factors))
    sheet.show(Characteristic(name, eigen.x, polynomial))
    sheet.step("The eigenvalues")
    for factor in eigen.factors:
        if len(factor.roots) > 1:
            sheet.say(_how_it_is_solved(factor, eigen))
            sheet.show(Roots(factor.polynomial, eigen.x, factor.roots))
    listing = [
        (eigenvalue, f" ({how_often(factor.multiplicity)})" if factor.multiplicity > 1 else "")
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


def _with_eigenvalues(sheet: Sheet, name: str, eigen: Eigen) -> tuple[sympy.Expr, str]:
    """A factor and a matrix, whose product has the eigenvalues."""
    if eigen.form.shift and not sheet.subject:
        return ONE, "P"
    if sheet.scaled is None or sheet.subject:
        return eigen.form.scale, name
    return 1 / (1 - eigen.solution.analysis.definition.site_rates.invariant), sheet.scaled


def eigenvector_step(sheet: Sheet, name: str, eigen: Eigen) -> tuple[str, str, str] | None:
    """Returns the names of U, Λ and U⁻¹, unless the vectors are too long."""
    try:
        vectors, eigenvalues, inverse = eigen.matrices
    except TooLargeError:
        eigen.solution.analysis.renew_budget()
        return None
    letter = sheet.letter("U", "V", "W", "T")
    names = letter, sheet.letter("Lambda", "D"), f"{letter}⁻¹"
    u, v = eigen.letters
    sheet.step("The eigenvectors")
    sentence = (
        "For each root {x}, a right eigenvector solves {R}·{u} = {x}·{u}, and a left one solves {v}·{R} = "
        "{x}·{v}. Any multiple will do, so {u} is cleared of fractions, and {v} is scaled to make {v}·{u} "
        "= 1."
    )
    if eigen.is_symmetric:
        sentence += " As the process is reversible, {v} is in proportion to {u} times π, entry by entry."
    if any(factor.multiplicity > 1 for factor in eigen.factors):
        sentence += (
            " A repeated root has several pairs, which are chosen so that {v}·{u} = 0 between any two."
        )
    sentence += (
        " The right eigenvectors are the columns of {U}, and the left ones are the rows of its inverse."
    )
    sheet.tell(sentence, x=eigen.x, R=name, u=u, v=v, U=letter)
    if eigen.functions:
        sheet.tell(
            "The roots of one factor share a formula for their vectors. Its long entries, and the product "
            "{v}·{u} before scaling, are these functions of the root.",
            u=u,
            v=v,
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
    factor, matrix = _with_eigenvalues(sheet, name, eigen)
    sheet.show(Diagonalises(factor, matrix, names, eigen.system, eigen.form.shift, eigen.form.scale))
    return names


def site_rates_sentence(site_rates: SiteRates, time: sympy.Symbol) -> Sentence:
    """What takes the place of each exponential."""
    eigenvalue = sympy.Symbol("lambda")
    decay = sympy.exp(eigenvalue * time)
    sentence: Sentence = ()
    if site_rates.shape is not None or len(site_rates.categories) > 1:
        sentence += (
            "A site with the rate r has P(r·t). That is linear in the exponentials, so its mean over sites "
            "has the mean of ",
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
        table = self._diagonal(diagonal)
        self.sheet.show(*self._equation([(ONE, (names[0], table.name, names[2]))]), table)

    def _diagonal(self, entries: Sequence[sympy.Expr]) -> Table:
        numbers = list(map(str, range(len(entries))))
        return Table(self.sheet.letter("E", "F", "H"), sympy.diag(*entries).tolist(), numbers, numbers)

    def through_roots(self, names: tuple[str, str, str]) -> None:
        """U·E·U⁻¹ with each root by itself, before the roots of one factor are collected."""
        eigenvalues = self.eigen.matrices[1]
        time = self.time
        diagonal = [x**time if self.eigen.form.shift else sympy.exp(x * time) for x in eigenvalues]
        table = self._diagonal(diagonal)
        self.sheet.show(Exponentiates(self.formula.name, names, table.name, time), table)

    def by_projectors(self) -> None:
        terms = Projectors(self.sheet, self.name, self.eigen)
        for factor, own in zip(self.eigen.factors, self.eigen.form.terms, strict=True):
            functions = scalar_functions(self.eigen, [function for function, _ in own])
            terms.add(factor, functions, [entries for _, entries in own])
        self.sheet.show(*self._equation(terms.total))
        terms.explain()


def function_steps(sheet: Sheet, name: str, eigen: Eigen, formula: Formula, time: sympy.Symbol = t) -> None:
    """Everything between the scale and the entries of P(t) or Pⁿ."""
    is_discrete = bool(eigen.form.shift)
    is_mixture = eigen.solution.analysis.definition.is_mixture
    size = len(eigen.states)
    eigenvalue_steps(sheet, name, eigen)
    has_vectors = not eigen.defective and size <= MOST_STATES_WITH_VECTORS
    names = eigenvector_step(sheet, name, eigen) if has_vectors else None
    eigenvalue = sympy.Symbol("lambda")
    scalar = eigenvalue**time if is_discrete else sympy.exp(eigenvalue * time)
    sheet.step("The powers" if is_discrete else "The exponential")
    for factor in eigen.defective:
        sheet.say(
            "The eigenvalue ",
            factor.eigenvalues[0],
            f" occurs {how_often(factor.multiplicity)}, but has fewer eigenvectors: its largest Jordan "
            f"block has size {factor.largest_block}. So the matrix cannot be diagonalised.",
            " The other roots of its factor are alike." if len(factor.roots) > 1 else "",
        )
    if sheet.subject:
        start = "The exponential of this part"
    elif is_discrete:
        start = "A power of P"
    elif is_mixture:
        start = "At a site of any one rate, P(t) is the exponential of t times its rate matrix. That"
    else:
        start = "P(t) solves P′ = Q·P with P(0) = I, so it is exp(tQ). That"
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
        return
    if names and not is_mixture:
        assembly.through_roots(names)
    if size <= (MOST_STATES_WITH_VECTORS if eigen.defective else _MOST_STATES_WITH_PROJECTORS):
        if names:
            sheet.say(
                "A right eigenvector times its left one is a projector. Collecting the terms of the "
                "product by eigenvalue gives a form that needs no eigenvectors."
            )
        assembly.by_projectors()
