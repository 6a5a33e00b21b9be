"""Q = U·Λ·U⁻¹ as a result of its own."""

from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import Where, needed
from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Presenter
from ratesym.checks.certificate import Part
from ratesym.checks.eigenvectors import IsDiagonalisation
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, TooLargeError
from ratesym.derive.eigensystem import Eigen
from ratesym.derive.eigenvalues import to_compute
from ratesym.derive.spectral import from_spectrum, solved
from ratesym.formulas.diagonalisation import STACKED, Diagonalisation, Stacked
from ratesym.formulas.formula import Axes, Formula
from ratesym.formulas.printers import as_text
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.site_rates.base import SiteRates

MOST_STATES = 20


def _with_names(entries: list[sympy.Expr], eigen: Eigen) -> tuple[list[sympy.Expr], Where]:
    """Each function that is taken at a root becomes an abbreviation."""
    where: Where = {}
    names: dict[sympy.Expr, sympy.Symbol] = {}
    for number, root in enumerate((r for f in eigen.factors if len(f.roots) > 1 for r in f.roots), start=1):
        for call, value in eigen.functions.items():
            bare = call.name.rstrip("'")
            name = f"{bare},{number}" if "_" in bare else f"{bare}_{number}"
            symbol = sympy.Symbol(eigen.presenter.namer.fresh(name))
            where[symbol] = value.xreplace({eigen.x: root}).xreplace(names)
            names[call.func(root)] = symbol
    return [entry.xreplace(names) for entry in entries], where


def _refuse_if_defective(eigen: Eigen, name: str) -> None:
    for factor in eigen.defective:
        eigenvalue = as_text(eigen.presenter.where.get(factor.eigenvalues[0], factor.eigenvalues[0]))
        raise RatesymError(
            f"{name} cannot be diagonalised: its eigenvalue {eigenvalue} occurs {factor.multiplicity} times, "
            f"and has a Jordan block of size {factor.largest_block}. transition().steps(), or "
            "`ratesym derive --steps`, derives P(t) from projectors instead."
        )


def stacked(analysis: Analysis) -> tuple[Formula, Eigen]:
    """The rows of U, the eigenvalues and the rows of U⁻¹; and what they were made from."""
    if analysis.definition.is_mixture:
        analysis = Analysis(replace(analysis.definition, site_rates=SiteRates()))
    definition = analysis.definition
    size = len(definition.states)
    numbers = tuple(map(str, range(size)))
    labels = (*(f"U {state}" for state in definition.states), "lambda", *(f"inverse {k}" for k in numbers))
    found: list[Eigen] = []

    def derive(working: Analysis, presenter: Presenter) -> Formula:
        eigen = Eigen(solved(working, presenter))
        found.append(eigen)
        _refuse_if_defective(eigen, definition.name)
        vectors, eigenvalues, inverse = eigen.matrices
        entries, names = _with_names(flattened([*vectors, eigenvalues, *inverse]), eigen)
        scaling = eigen.solution.scaling
        # The check needs the definitions of the roots and of their polynomials, even where no entry does.
        parts = [part for factor in eigen.factors for part in (factor.polynomial, *factor.roots)]
        where = needed([*entries, *parts, scaling.normaliser], presenter.where | names)
        certificate = IsDiagonalisation("Q·U = U·Λ and U⁻¹·U = I", scaling, eigen.system, frozenset(names))

        def plan() -> Recipe:
            values = to_compute(analysis, entries, where, scaling.normaliser)
            return Recipe(values, (len(labels), size), analysis.parameters)

        return Stacked(
            STACKED,
            f"{definition.name}: Q = U·Λ·U⁻¹, with the eigenvalues λ on the diagonal of Λ",
            sympy.ImmutableMatrix(len(labels), size, entries),
            where,
            (labels, numbers),
            certificate,
            analysis.parameters,
            plan,
        )

    try:
        if size > MOST_STATES:
            raise TooLargeError(f"It has {size} states, and the limit is {MOST_STATES}.")
        return from_spectrum(analysis, derive)[0], found[-1]
    except TooLargeError as error:
        raise TooLargeError(
            f"The eigenvectors of {definition.name} have no closed form of a useful size. {error} "
            "For their values, pass those of rates() to numpy.linalg.eig."
        ) from None


def in_parts(whole: Formula, name: str, states: tuple[str, ...]) -> Diagonalisation:
    size = len(states)
    labels, numbers = whole.axes
    certified = whole.certified()
    statement = f"part of a result for which {whole.certificate.statement}"

    def part(letter: str, title: str, first: int, axes: Axes) -> Formula:
        rows = range(first, first + (size if len(axes) == 2 else 1))
        return Formula.of(
            letter,
            f"{name}: {title}",
            flattened([certified.rows[k] for k in rows]),
            whole.where,
            axes,
            certificate=Part(statement, certified, whole.axes, [[labels[k] for k in rows], numbers]),
            inputs=whole.inputs,
            plan=whole._plan_for([rows, range(size)], axes),
        )._worked_by(whole.worked)

    return Diagonalisation(
        part("U", "the right eigenvectors of Q, as columns", 0, (states, numbers)),
        part("lambda", "the eigenvalues of Q, in the order of the eigenvectors", size, (numbers,)),
        part("U⁻¹", "the left eigenvectors of Q, as rows", size + 1, (numbers, states)),
        whole,
    )
