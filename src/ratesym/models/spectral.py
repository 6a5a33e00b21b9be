"""P(t) and the eigenvalues of a model."""

from dataclasses import replace

import sympy

from ratesym.algebra.certificates import AreEigenvalues, Certificate, Follows, SolvesEquation
from ratesym.algebra.closed_form import ClosedForm
from ratesym.algebra.kernels import Exponential, GammaMixture, Kernel
from ratesym.algebra.presentation import Presenter, Where, resolved
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import TooLargeError
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import as_text, joined
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition, t


def transition_recipe(analysis: Analysis) -> Recipe:
    function, size = analysis.matrix_function(t), len(analysis.definition.states)
    return Recipe(function.symbols, (size, size), analysis.parameters.preceded_by(t), (function,))


def _title(definition: Definition) -> str:
    return f"{definition.name}: P(t)" + (
        ", averaged over rates across sites" if definition.is_mixture else " = exp(tQ)"
    )


def transition(analysis: Analysis, presenter: Presenter | None = None) -> Formula:
    """P(t) in closed form, with its abbreviations left in the presenter, if one is given."""
    definition, resting = analysis.definition, analysis.definition.invariant
    kernel: Kernel = Exponential(t) if definition.shape is None else GammaMixture(t, definition.shape)
    try:
        presenter = presenter or analysis.presenter()
        spectrum, setting = analysis.spectrum, analysis.setting(presenter)
        analysis.name_stationary(presenter)
        setting = replace(setting, scale=setting.scale / (1 - resting))
        form = ClosedForm(spectrum, presenter, analysis.signs, setting.scale)
        entries = form.entries(kernel)
    except TooLargeError as error:
        raise TooLargeError(
            f"P(t) of {definition.name} has no closed form of a useful size. {error} "
            "Its values are still available, from model.lambdify() or `ratesym eval`."
        ) from None
    subject, rate, where = "P", "Q", ""
    if resting != 0:
        size, subject, rate = len(definition.states), "X", f"Q/({as_text(1 - resting)})"
        where = f", where P = {as_text(resting)}·I + ({as_text(1 - resting)})·X"
        entries = [
            resting * int(k % (size + 1) == 0) + (1 - resting) * entry for k, entry in enumerate(entries)
        ]
    moved = subject if definition.shape is None else f"({subject} + t·{subject}′/{as_text(definition.shape)})"
    statement = f"{subject}(0) = I and {subject}′ = {rate}·{moved}{where}"
    certificate = SolvesEquation(statement, setting, kernel, tuple(form.lemmas), resting)
    return _transition_formula(analysis, entries, presenter.where, certificate)


def unevaluated(letter: str, states: tuple[str, ...]) -> list[sympy.Expr]:
    """A matrix of functions of time that are named but not spelt out."""
    return [sympy.Function(f"{letter}_{joined((a, b))}")(t) for a in states for b in states]


def unevaluated_transition(analysis: Analysis) -> Formula:
    """P(t) by name alone. It evaluates, differentiates and exports like the closed form."""
    entries = unevaluated("P", analysis.definition.states)
    return _transition_formula(analysis, entries, {}, Follows("P(t) stands for itself", (), entries, {}))


def _transition_formula(
    analysis: Analysis, entries: list[sympy.Expr], where: Where, certificate: Certificate
) -> Formula:
    return Formula.of(
        "P",
        _title(analysis.definition),
        entries,
        where,
        (analysis.definition.states,) * 2,
        certificate=certificate,
        inputs=analysis.parameters.preceded_by(t),
        plan=lambda: transition_recipe(analysis),
    )


def eigenvalues(analysis: Analysis, shift: int = 0) -> Formula:
    """Those of Q or, with a shift of 1, of the chain I + Q."""
    matrix = "P" if shift else "Q"
    definition, presenter = analysis.definition, analysis.presenter()
    setting = analysis.setting(presenter)
    try:
        form = ClosedForm(analysis.spectrum, presenter, analysis.signs, setting.scale, shift)
    except TooLargeError as error:
        raise TooLargeError(f"{error} For their values, pass the matrix's to numpy.linalg.eigvals.") from None
    # The entries are the eigenvalues themselves, so those need no names here.
    named = {s: d for s, d in presenter.where.items() if s in form.eigenvalues()}
    entries = [named.get(entry, entry) for entry in form.eigenvalues()]

    def plan() -> Recipe:
        values = resolved(
            {
                **presenter.where,
                **(
                    {setting.normaliser: analysis.stable_scale / definition.speed}
                    if setting.normaliser in presenter.where
                    else {}
                ),
            }
        )
        fast, robust = (
            tuple(entry.xreplace(values) for entry in listing)
            for listing in (entries, form.eigenvalues(unsolved=True))
        )
        return Recipe(fast, (len(entries),), analysis.parameters, robust=robust)

    return Formula.of(
        "lambda",
        f"{definition.name}: the eigenvalues of {matrix}",
        entries,
        presenter.where,
        (tuple(str(k) for k in range(len(entries))),),
        certificate=AreEigenvalues(f"Π(x - λ) is the characteristic polynomial of {matrix}", setting, shift),
        inputs=analysis.parameters,
        plan=plan,
    )
