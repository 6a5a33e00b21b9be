"""The derivations of what is estimated from pairs of sequences: distances and log-odds scores."""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import written_out
from ratesym.algebra.linear import in_rows
from ratesym.algebra.presentation import Presenter
from ratesym.checks.worked import Equal, Table
from ratesym.core.errors import TooLargeError
from ratesym.derive.distances import Estimator, known_symbols
from ratesym.derive.eigensystem import Eigen
from ratesym.derive.log_distances import estimator
from ratesym.derive.spectral import Solution, from_spectrum, solved
from ratesym.derive.transition import closed_form
from ratesym.derive.worked.equilibrium import MOST_STATES_SHOWN, rates_line
from ratesym.derive.worked.results import Opening, equilibrium, opening, up_to_table
from ratesym.derive.worked.sheet import Sheet, entry_symbol
from ratesym.derive.worked.spectrum import eigenvalue_steps, scalar_functions
from ratesym.formulas.formula import Formula
from ratesym.formulas.steps import Steps
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import t

_MOST_CELLS_TO_LIST = 12


def _with_transition(analysis: Analysis, taken: Sequence[str] = ()) -> tuple[Opening, Solution, Formula]:
    record: list[Solution] = []
    table = closed_form(analysis, taken, record=record)[0]
    start = up_to_table(analysis, record[-1], table, t)
    start.sheet.step("The transition probabilities")
    start.sheet.say("Multiplied out, that is")
    start.sheet.result(table)
    start.sheet.show(Table(table.name, table.expr.tolist(), table.axes[0], table.axes[1], is_shown=False))
    return start, record[-1], table


def _by_spectrum(analysis: Analysis, found: Estimator) -> Sheet:
    distance = found.distance
    start, solution, table = _with_transition(analysis, [symbol.name for symbol in found.cells])
    sheet = start.sheet
    states = analysis.definition.states
    pi = start.pi or solution.pi
    free = (solution.form.scale,)

    sheet.step("The expected differences")
    sheet.say(
        "At stationarity, a site shows one state in the first sequence and another in the second with the "
        "probability of the first state, times that of the change. Summing over each kind of difference "
        "gives the proportions to expect."
    )
    sums = []
    for proportion, cells in found.cells.items():
        total = sympy.Add(*(solution.pi[i] * table.expr[i, j] for i, j in cells))
        sheet.where[proportion] = solution.presenter.collected(total, {t})
        entries = {entry_symbol(table.name, states[i], states[j]): (table.name, i, j) for i, j in cells}
        terms = sympy.Add(*(pi[i] * symbol for symbol, (_, i, _) in entries.items()))
        sums.append(Equal((proportion, terms), entries, free, len(cells) <= _MOST_CELLS_TO_LIST))
    sheet.show(*sums, lead="With the entries of P(t) put in, that is" if sums[0].is_shown else "")
    sheet.define(found.cells)

    own = {} if sheet.adopt(distance.where) else distance.where
    weights, decays = (
        [written_out(value, own) for value in side] for side in zip(*found.inversion, strict=True)
    )
    eigen = Eigen(solution)
    functions = scalar_functions(eigen, [terms[0][0] for terms in solution.form.terms[1:]])
    sheet.step("Solving for the decays")
    sheet.say(
        "Those equations are linear in the functions of t, and there are as many of each. Solving them gives"
    )
    sheet.show(*(Equal(pair, free=free) for pair in zip(functions, decays, strict=True)))

    sheet.step("The distance")
    moving = 1 - analysis.definition.site_rates.invariant
    times = [-factor.eigenvalues[0] * t for factor in eigen.factors[1:]]
    sheet.say(
        "The mean rate is 1, and it is a weighted sum of the eigenvalues. The weight of each is the "
        "chance, at stationarity, that its projector leaves a state as it is. So t is this sum of "
        "multiples of each λ·t."
    )
    products = (
        sympy.Mul(w, time, evaluate=False) if w != 1 else time for w, time in zip(weights, times, strict=True)
    )
    sheet.show(Equal((t, moving * sympy.Add(*products, evaluate=False))))
    inverse = (
        "Inverting each function" if analysis.definition.is_mixture else "The logarithm of each exponential"
    )
    sheet.say(
        f"{inverse} gives its λ·t. With the observed proportions in place of the expected ones, the sum is "
        "the distance."
    )
    sheet.result(distance)
    return sheet


def _by_logarithm(analysis: Analysis, found: Estimator) -> Sheet:
    assert found.observed is not None
    record: list[Solution] = []
    observed = Analysis(found.observed)

    def derive(working: Analysis, presenter: Presenter) -> Formula:
        record.append(solved(working, presenter))
        return found.distance

    # With the names that the distance itself avoided, so that the two call the roots alike.
    from_spectrum(observed, derive, [symbol.name for symbol in known_symbols(analysis)])
    solution = record[-1]
    presenter = analysis.presenter(within=solution.presenter)
    scaling = analysis.scaling(presenter)
    sheet = opening(analysis, analysis, presenter, analysis.name_stationary(presenter), scaling).sheet
    name = sheet.namer.fresh("F", "C", "H")
    sheet.step("The observed changes")
    sheet.say(
        "The process is reversible, so half of the sites that differ by a pair of states have changed each "
        "way. Dividing by the frequency of the first state estimates an entry of P(t)",
        ", for the sites that can change" if analysis.definition.site_rates.invariant != 0 else "",
        f". That estimate is I + {name}.",
    )
    sheet.show(rates_line(name, observed, solution.analysis))
    eigenvalue_steps(sheet, name, Eigen(solution))
    sheet.step("The distance")
    function = (
        "the logarithm"
        if analysis.definition.site_rates.shape is None
        else "the inverse of the gamma average"
    )
    sheet.say(
        f"The estimate of tQ has the eigenvectors of {name}, and {function} of 1 + λ in place of each "
        "eigenvalue λ. The mean rate of Q is 1, so the distance is minus the mean of that matrix's "
        "diagonal, weighted by π."
    )
    sheet.result(found.distance)
    return sheet


def distance(analysis: Analysis) -> Steps:
    found = estimator(analysis)
    scaled = Analysis(replace(analysis.definition, scaled=True, speed=sympy.S.One))
    return (_by_spectrum if found.inversion else _by_logarithm)(scaled, found).finished(found.distance)


def log_odds(analysis: Analysis, formula: Formula) -> Steps:
    states = analysis.definition.states
    table = None
    try:
        start, solution, table = _with_transition(analysis)
    except TooLargeError:
        start = equilibrium(analysis)
    sheet = start.sheet
    sheet.step("The odds")
    sheet.say(
        "Related sequences show the pair a, b with the frequency of a, times the chance P(t) that a has "
        "become b. Unrelated ones show it with the product of the two frequencies. So the odds are an "
        "entry of P(t), over the frequency of its column's state."
    )
    if table is not None and len(states) <= MOST_STATES_SHOWN:
        ratios = [entry / solution.pi[k % len(states)] for k, entry in enumerate(table.expr)]
        forms = {ratio: solution.presenter.collected(ratio, {t}) for ratio in dict.fromkeys(ratios)}
        rows = in_rows([forms[ratio] for ratio in ratios], len(states))
        sheet.show(Table(sheet.namer.fresh("O", "K"), rows, states, states, in_rows(ratios, len(states))))
    sheet.step("The scores")
    sheet.say(
        "A score is the logarithm of the odds, so that the scores of independent sites add. The units set "
        "its base and its factor."
    )
    sheet.result(formula)
    return sheet.finished(formula)
