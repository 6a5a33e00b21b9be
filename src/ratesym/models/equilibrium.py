"""The stationary distribution, the scale, and the jump process of a model."""

from collections.abc import Callable

import sympy

from ratesym.algebra.certificates import Certified, EqualsDefinition, Follows, IsStationary, Setting
from ratesym.algebra.field import Fraction
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.presentation import Presenter
from ratesym.codegen.recipe import Recipe
from ratesym.core.alphabets import DNA, RNA
from ratesym.core.errors import RatesymError
from ratesym.formulas.formula import Axes, Formula
from ratesym.models.analysis import Analysis


def stationary(analysis: Analysis) -> Formula:
    definition, presenter = analysis.definition, analysis.presenter()
    rows = analysis.presented_stationary(presenter)
    axes: Axes = (definition.states,)
    title = f"{definition.name}: the stationary distribution"
    if len(rows) > 1:
        classes = analysis.generator.closed_classes
        axes = (
            tuple("{" + ",".join(definition.states[i] for i in states) + "}" for states in classes),
            *axes,
        )
        title += " of each closed class"
    return Formula.of(
        "pi",
        title,
        flattened(rows),
        presenter.where,
        axes,
        certificate=IsStationary(
            "πQ = 0 and Σπ = 1, once for each closed class", Setting(definition.rates, definition.simplex)
        ),
        inputs=analysis.parameters,
        plan=lambda: Recipe(
            tuple(flattened(analysis.stable_stationary)), tuple(map(len, axes)), analysis.parameters
        ),
    )


def certified_law(analysis: Analysis, law: list[sympy.Expr], presenter: Presenter) -> Certified:
    """The stationary distribution, as the presenter wrote it, as a premise."""
    definition = analysis.definition
    return Certified(
        [law], dict(presenter.where), IsStationary("", Setting(definition.rates, definition.simplex))
    )


def ts_tv_ratio(analysis: Analysis) -> Formula:
    definition, generator, presenter = analysis.definition, analysis.generator, analysis.presenter()
    if definition.states not in (DNA, RNA):
        raise RatesymError(
            f"Transitions and transversions are changes of bases, and {definition.name} is not on ACGT."
        )
    analysis.unique_stationary("find the ratio of transitions to transversions")
    law = analysis.name_stationary(presenter)
    # In the order ACGT, a transition is a step of two.
    kinds = [[(i, j) for i in range(4) for j in range(4) if i != j and (j - i) % 2 == odd] for odd in (0, 1)]
    above, below = (sympy.Add(*(law[i] * definition.rates[i][j] for i, j in kind)) for kind in kinds)
    flows = [sum(analysis.weights[0][i] * generator.matrix[i][j] for i, j in kind) for kind in kinds]
    if flows[1] == 0:
        raise RatesymError(f"{definition.name} makes no transversions.")
    ratio, statement = (
        generator.field.ratio(*flows),
        "it is the flow of transitions over that of transversions",
    )
    return Formula.of(
        presenter.namer.fresh("R"),
        f"{definition.name}: the expected ratio of transitions to transversions",
        [presenter.fraction(ratio) if ratio.size() < 40 else above / below],
        presenter.where,
        (),
        certificate=Follows(
            statement,
            (certified_law(analysis, law, presenter),),
            [above / below],
            dict(presenter.where),
            definition.simplex,
        ),
        inputs=analysis.parameters,
        plan=lambda: Recipe((analysis.stable.fraction(ratio),), (), analysis.parameters),
    )


def scale(analysis: Analysis) -> Formula:
    definition, presenter = analysis.definition, analysis.presenter()
    normaliser = analysis.presented_normaliser(presenter)
    law = analysis.stable_stationary[0]
    flow = sympy.Add(*(-p * row[i] for i, (p, row) in enumerate(zip(law, definition.rates, strict=True))))
    setting = Setting(definition.rates, definition.simplex, normaliser=1 / flow, stationary=law)
    return Formula.of(
        presenter.namer.fresh("beta", "nu", "B"),
        f"{definition.name}: the factor that scales Q to one substitution per unit time",
        [normaliser],
        presenter.where,
        (),
        certificate=EqualsDefinition("it is -1/Σ π_i·q_ii, with π stationary", setting, [[1 / flow]]),
        inputs=analysis.parameters,
        plan=lambda: Recipe((1 / analysis.stable.fraction(analysis.mean_rate),), (), analysis.parameters),
    )


Entry = Callable[[list[sympy.Expr], int, sympy.Expr], list[sympy.Expr]]


def _row_by_row(
    analysis: Analysis, name: str, title: str, statement: str, width: int, entries: Entry
) -> Formula:
    """A formula whose row i follows from row i of the rates and from the scale."""
    definition, generator, presenter = analysis.definition, analysis.generator, analysis.presenter()
    setting, size = analysis.setting(presenter), generator.size
    fractions: list[Fraction] = [generator.rate(i, j) for i in range(size) for j in range(size)]
    shown = in_rows([presenter.fraction(fraction) for fraction in fractions], size)
    for i, row in enumerate(shown):
        if width > 1 and row[i].has(sympy.Add):
            row[i] = -presenter.leaving_rate(i)

    def table(rates: list[list[sympy.Expr]], factor: sympy.Expr) -> list[sympy.Expr]:
        return flattened([entries(row, i, factor) for i, row in enumerate(rates)])

    axes = (definition.states,) * (2 if width > 1 else 1)
    reference = in_rows(table([list(row) for row in definition.rates], setting.scale), size)
    return Formula.of(
        name,
        f"{definition.name}: {title}",
        table(shown, setting.scale),
        presenter.where,
        axes,
        certificate=EqualsDefinition(statement, setting, reference),
        inputs=analysis.parameters,
        plan=lambda: Recipe(
            tuple(table(analysis.stable_rates, analysis.stable_scale)),
            tuple(map(len, axes)),
            analysis.parameters,
        ),
    )


def rates(analysis: Analysis) -> Formula:
    def entries(row: list[sympy.Expr], _: int, factor: sympy.Expr) -> list[sympy.Expr]:
        return [factor * rate for rate in row]

    return _row_by_row(
        analysis, "Q", "the rate matrix", "it equals the model's definition", analysis.generator.size, entries
    )


def holding_times(analysis: Analysis) -> Formula:
    def entries(row: list[sympy.Expr], i: int, factor: sympy.Expr) -> list[sympy.Expr]:
        return [1 / factor / -row[i] if row[i] != 0 else sympy.oo]

    return _row_by_row(
        analysis, "tau", "the mean time spent in a state before a jump", "τ_i = -1/q_ii", 1, entries
    )


def jump_chain(analysis: Analysis) -> Formula:
    def entries(row: list[sympy.Expr], i: int, _: sympy.Expr) -> list[sympy.Expr]:
        if row[i] == 0:
            return [sympy.Integer(int(i == j)) for j in range(len(row))]
        return [rate / -row[i] if i != j else sympy.S.Zero for j, rate in enumerate(row)]

    return _row_by_row(
        analysis, "J", "where each jump goes", "J_ij = -q_ij/q_ii", analysis.generator.size, entries
    )
