"""The whole derivations of P(t), Pⁿ, π, the scale, the eigenvalues and the diagonalisation."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy

from ratesym.algebra.presentation import Presenter
from ratesym.algebra.structure.recognition import MOST_STATES_IN_A_TABLE
from ratesym.checks.equilibrium import Scaling
from ratesym.core.errors import TooLargeError
from ratesym.derive import diagonalisation as by_eigenvectors
from ratesym.derive import rates
from ratesym.derive.eigensystem import Eigen
from ratesym.derive.evolution import Evolution
from ratesym.derive.spectral import Solution, from_spectrum, solved
from ratesym.derive.structured import results
from ratesym.derive.transition import in_time
from ratesym.derive.worked.equilibrium import (
    balance_step,
    has_balance_equations,
    matrix_name,
    rates_step,
    scale_step,
    stated_distribution_step,
)
from ratesym.derive.worked.sheet import Sheet
from ratesym.derive.worked.spectrum import (
    eigenvalue_steps,
    eigenvector_step,
    function_steps,
    site_rates_sentence,
)
from ratesym.derive.worked.structure import Structured, theorem
from ratesym.formulas.formula import Formula
from ratesym.formulas.indexed import IndexedFormula
from ratesym.formulas.steps import Steps
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.site_rates.base import SiteRates

# Gives P(t) or Pⁿ, and adds the algebra behind each table that it derives to the list.
Evolving = Callable[[list[Solution]], Evolution]


@dataclass(frozen=True)
class Opening:
    """A sheet with the rates, π and the scale on it. `name` is that of the rates, and `pi` may be empty."""

    sheet: Sheet
    name: str
    pi: Sequence[sympy.Expr]


def opening(
    analysis: Analysis,
    working: Analysis,
    presenter: Presenter,
    pi: Sequence[sympy.Expr],
    scaling: Scaling | None,
    is_discrete: bool = False,
) -> Opening:
    sheet = Sheet(presenter)
    name = matrix_name(sheet, analysis)
    rates_step(sheet, name, analysis, working, is_discrete)
    if pi and has_balance_equations(working):
        pi = balance_step(sheet, name, working, pi)
    else:
        pi = ()
        stated_distribution_step(sheet, name, analysis)
    if scaling is not None:
        scale_step(sheet, name, scaling, pi)
    return Opening(sheet, name, pi)


def opened(analysis: Analysis, solution: Solution) -> Opening:
    is_discrete = bool(solution.form.shift)
    return opening(
        analysis, solution.analysis, solution.presenter, solution.pi, solution.scaling, is_discrete
    )


def up_to_table(analysis: Analysis, solution: Solution, table: Formula, time: sympy.Symbol) -> Opening:
    """Every step but the one that lists the entries."""
    start = opened(analysis, solution)
    function_steps(start.sheet, start.name, Eigen(solution), table, time)
    return start


def _by_structure(analysis: Analysis, variable: sympy.Symbol, is_discrete: bool, has_kernel: bool) -> Sheet:
    assert analysis.structure is not None
    structured = Structured(analysis, analysis.structure, variable, has_kernel)
    # A rule has the invariant sites in its scalar function, and not in its rates.
    scaling = replace(structured.scaling, model=replace(analysis.definition, site_rates=SiteRates()))
    # The stationary distribution of a matrix with parts is plainer as a rule in theirs.
    is_whole = not structured.solved.parts and has_balance_equations(analysis)
    pi = analysis.presented_stationary(structured.presenter)[0] if is_whole else ()
    start = opening(analysis, analysis, structured.presenter, pi, scaling, is_discrete)
    structured.explain(start.sheet, start.name)
    return start.sheet


def _kernel_sentence(sheet: Sheet, analysis: Analysis, evolution: Evolution) -> None:
    if evolution.is_discrete:
        sheet.say(
            "Pⁿ and the exponential of P - I have the same eigenvectors. So the rule for the exponential "
            "gives Pⁿ, with the n-th power of 1 + λ in place of the exponential of each eigenvalue λ."
        )
    elif sentence := site_rates_sentence(analysis.definition.site_rates, evolution.variable):
        sheet.say(*sentence)


def evolution_steps(analysis: Analysis, evolving: Evolving) -> Steps:
    record: list[Solution] = []
    evolution = evolving(record)
    formula = results.evolved(analysis, evolution)
    is_rule = isinstance(formula, IndexedFormula)
    table = None if is_rule else formula
    if is_rule and len(analysis.definition.states) <= MOST_STATES_IN_A_TABLE:
        with suppress(TooLargeError):
            table = evolution.table(analysis, None)
    if table is None:
        has_kernel = evolution.is_discrete or analysis.definition.is_mixture
        sheet = _by_structure(analysis, evolution.variable, evolution.is_discrete, has_kernel)
        sheet.step("The rule")
        sheet.say("Written with indices, the argument above gives this rule.")
        _kernel_sentence(sheet, analysis, evolution)
    else:
        shown = replace(table, name="Pⁿ") if evolution.is_discrete else table
        sheet = up_to_table(analysis, record[-1], shown, evolution.variable).sheet
        sheet.step("The transition probabilities")
        sheet.say("Multiplied out, that is")
        sheet.result(shown)
        if not is_rule:
            return sheet.finished(formula)
        assert analysis.structure is not None
        sheet.step("The rule")
        sheet.say(
            f"The matrix has {analysis.structure.description}. {theorem(analysis.structure)} That gives one "
            "rule for all the entries."
        )
    sheet.result(formula)
    return sheet.finished(formula)


def transition(analysis: Analysis) -> Steps:
    return evolution_steps(analysis, lambda record: in_time(analysis, record))


def stationary(analysis: Analysis, is_discrete: bool = False, formula: Formula | None = None) -> Steps:
    """`formula` is the result, where that is not the model's own."""
    formula = formula or results.stationary(analysis)
    presenter = analysis.presenter()
    sheet = Sheet(presenter)
    if has_balance_equations(analysis):
        pi = analysis.presented_stationary(presenter)[0]
        name = matrix_name(sheet, analysis)
        rates_step(sheet, name, analysis, analysis, is_discrete)
        balance_step(sheet, name, analysis, pi)
        is_rule = isinstance(formula, IndexedFormula)
        if is_rule:
            sheet.say("As one rule, that is")
        sheet.result(formula, is_shown=is_rule)
    else:
        name = matrix_name(sheet, analysis)
        rates_step(sheet, name, analysis, analysis, is_discrete)
        stated_distribution_step(sheet, name, analysis, formula)
    return sheet.finished(formula)


def equilibrium(analysis: Analysis) -> Opening:
    """The rates, π and the scale, where no spectrum is needed."""
    analysis.renew_budget()
    presenter = analysis.presenter()
    scaling = analysis.scaling(presenter)
    pi = analysis.name_stationary(presenter) if has_balance_equations(analysis) else []
    return opening(analysis, analysis, presenter, pi, scaling)


def scale(analysis: Analysis) -> Steps:
    formula = rates.scale(analysis)
    scaled = replace(analysis.definition, scaled=True, speed=sympy.S.One, site_rates=SiteRates())
    sheet = equilibrium(Analysis(scaled)).sheet
    sheet.result(formula, is_shown=False)
    return sheet.finished(formula)


def eigenvalues(analysis: Analysis, shift: int = 0) -> Steps:
    formula = results.eigenvalues(analysis, shift)
    analysis = Analysis(replace(analysis.definition, site_rates=SiteRates()))
    if isinstance(formula, IndexedFormula) or analysis.generator.size > 2 * MOST_STATES_IN_A_TABLE:
        presenter = analysis.presenter()
        sheet = opening(analysis, analysis, presenter, (), analysis.scaling(presenter), bool(shift)).sheet
        if analysis.structure is not None:
            sheet.step("The structure")
            sheet.say(f"The matrix has {analysis.structure.description}. {theorem(analysis.structure)}")
    else:
        record: list[Solution] = []

        def derive(working: Analysis, presenter: Presenter) -> Formula:
            record.append(solved(working, presenter, shift))
            return formula

        from_spectrum(analysis, derive)
        start = opened(analysis, record[-1])
        sheet = start.sheet
        eigenvalue_steps(sheet, start.name, Eigen(record[-1]))
    sheet.step("The list")
    sheet.say("Each eigenvalue is listed as often as it is a root of the characteristic polynomial.")
    sheet.result(formula)
    return sheet.finished(formula)


def diagonalisation(analysis: Analysis) -> Steps:
    formula, eigen = by_eigenvectors.stacked(analysis)
    if analysis.definition.is_mixture:
        analysis = Analysis(replace(analysis.definition, site_rates=SiteRates()))
    start = opened(analysis, eigen.solution)
    eigenvalue_steps(start.sheet, start.name, eigen)
    eigenvector_step(start.sheet, start.name, eigen)
    start.sheet.result(formula, is_shown=False)
    return start.sheet.finished(formula)
