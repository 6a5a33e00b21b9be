"""P(t), Pⁿ, the eigenvalues and π of a whole model, from its structure where that reads better."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import depending_on, written_out
from ratesym.algebra.indexed.expansion import expanded
from ratesym.algebra.indexed.notation import At, Indexed, Replaced, Rule, Table, entry
from ratesym.algebra.structure import kinds
from ratesym.algebra.structure.recognition import MOST_STATES_IN_A_TABLE
from ratesym.checks.indexed.proofs import IsEquilibrium, IsSpectrum, IsTransition, Proved, ScalarKernel
from ratesym.codegen.recipe import Flat, Recipe
from ratesym.core.errors import TooLargeError
from ratesym.derive import eigenvalues as by_spectrum
from ratesym.derive import stationary as by_algebra
from ratesym.derive.evolution import Evolution
from ratesym.derive.structured.joins import Solved, Solver
from ratesym.derive.structured.vectors import Eigenvalues, Sources, Stationary, has_stationary_rule, shifted
from ratesym.derive.structured.writer import MATRIX_NAMES, Writer
from ratesym.derive.transition import closed_form, in_time
from ratesym.formulas.formula import Formula
from ratesym.formulas.indexed import IndexedFormula
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition

# Rules that say little more than "solve it" give way to a table of this many characters, up to this size.
_SHORT_TABLE = 2000
_MOST_STATES_TO_COMPARE = 8
_LONG_RULE = 6000


def _is_telling(structure: kinds.Structure) -> bool:
    if isinstance(structure, kinds.StateClasses):
        return 2 * len(structure.classes) <= structure.block.size
    return type(structure) not in (kinds.Path, kinds.OneWay)


def _turns(structure: kinds.Structure | None) -> bool:
    """Whether it is a cycle with complex eigenvalues."""
    if not isinstance(structure, kinds.Group):
        return False
    return any(structure.block.rate(i, j) != structure.block.rate(j, i) for i, j in structure.block.edges)


def _has_kernel(analysis: Analysis, evolution: Evolution) -> bool:
    return evolution.is_discrete or not analysis.definition.site_rates.is_equal


def _better(
    structure: kinds.Structure | None,
    table: Callable[[], Formula],
    rule: Callable[[], Formula],
    has_kernel: bool = False,
) -> Formula:
    """The rule, unless the table of entries is the plainer, or the only one."""
    if structure is None:
        return table()
    try:
        stated = rule()
    except TooLargeError as reason:
        try:
            return table()
        except TooLargeError:
            raise TooLargeError(f"The matrix has {structure.description}. {reason}") from None
    length = len(str(stated))
    # A kernel at complex eigenvalues stays complex in a rule, and is real in a table.
    is_telling = _is_telling(structure) and not (has_kernel and _turns(structure))
    if length > _LONG_RULE or (not is_telling and structure.block.size <= _MOST_STATES_TO_COMPARE):
        with suppress(TooLargeError):
            if len(str(listed := table())) <= max(length, _SHORT_TABLE):
                return listed
    return stated


def _is_linear(solved: Solved) -> bool:
    """Whether its rules show it as a sum of single exponentials."""
    structure = solved.structure
    if isinstance(structure, kinds.StateClasses):
        return all(map(_is_linear, solved.parts))
    return type(structure) in (kinds.Walk, kinds.Path, kinds.TwoLevels, kinds.Group) and not _turns(structure)


def _with_kernel(writer: Writer, solved: Solved, evolution: Evolution) -> ScalarKernel:
    """Turn the rules for exp into rules for the evolution, whose head is P."""
    x = writer.symbol("x", "y", "z")
    zero = sympy.S.Zero
    decay = Definition(
        "Decay", ("0", "1"), ((-x, x), (zero, zero)), site_rates=writer.analysis.definition.site_rates
    )
    formula = evolution.table(Analysis(decay), writer.presenter)
    name = writer.name("g", "f", "G")
    time = solved.claim.time

    def with_function(expression: sympy.Expr) -> sympy.Expr:
        calls = (call for call in expression.atoms(sympy.exp) if call.has(time))
        return expression.xreplace({call: At(entry(name), x, -call.args[0] / time) for call in calls})

    if solved.claim.name == "P":
        writer.items.update({key: item.with_expressions(with_function) for key, item in writer.items.items()})
    else:
        body = Replaced(entry(solved.claim.name, writer.i, writer.j), time, x, entry(name))
        writer.items["P"] = Rule(((writer.i,), (writer.j,)), body, writer.analysis.definition.states)
    writer.items[name] = Rule(
        (), written_out(formula.expr[0, 0], depending_on(formula.where, [x])), variables=(x,)
    )
    return ScalarKernel(name, x, formula.certified())


def _transition_rule(analysis: Analysis, structure: kinds.Structure, evolution: Evolution) -> Formula:
    # The statement of what is checked then has an X of its own.
    has_invariant_sites = analysis.definition.site_rates.invariant != 0
    writer = Writer(analysis, ["P", evolution.variable.name, *(["X"] if has_invariant_sites else [])])
    scaling = analysis.scaling(writer.presenter)
    solver = Solver(writer, lambda part, time: closed_form(part, within=writer.presenter, time=time)[0])
    kernel = None
    if not _has_kernel(analysis, evolution):
        solved = solver.joined(structure, "P", evolution.variable, scaling.factor)
    else:
        solved = solver.joined(structure, "P", writer.symbol("tau", "s", "z"), scaling.factor)
        if not _is_linear(solved):
            name = writer.name(*MATRIX_NAMES)
            writer.items[name] = writer.items.pop("P")
            solved = replace(solved, claim=replace(solved.claim, name=name))
        kernel = _with_kernel(writer, solved, evolution)
    proof = IsTransition(scaling, evolution.variable, solved.claim, kernel, evolution.is_discrete)
    formula = IndexedFormula.stating(
        evolution.title,
        Proved(writer.indexed("P").trimmed(), proof),
        f"Q has {structure.description}, and by that {evolution.statement}",
        (analysis.definition.states,) * 2,
        evolution.inputs,
        evolution.recipe,
    )
    if not formula.is_defined():
        raise TooLargeError("Its rule divides by zero for this matrix.")
    return formula


def evolved(analysis: Analysis, evolution: Evolution) -> Formula:
    """P(t) or Pⁿ."""
    structure = analysis.structure
    try:
        return _better(
            structure,
            lambda: evolution.table(analysis, None),
            lambda: _transition_rule(analysis, structure, evolution),  # type: ignore[arg-type]
            _has_kernel(analysis, evolution),
        )
    except TooLargeError as error:
        sentences = [
            f"{evolution.subject} has no closed form of a useful size.",
            str(error),
            evolution.advice,
        ]
        if found := _what_remains(analysis, evolution):
            sentences.append(f"There are formulas for {' and '.join(found)}.")
        raise TooLargeError(" ".join(sentences)) from None


def transition(analysis: Analysis) -> Formula:
    return evolved(analysis, in_time(analysis))


def _what_remains(analysis: Analysis, evolution: Evolution) -> list[str]:
    results = {
        "its eigenvalues (eigenvalues(), or --what eigenvalues)": lambda: eigenvalues(
            analysis, int(evolution.is_discrete)
        ),
        "π (stationary(), or --what stationary)": lambda: stationary(analysis),
    }
    found = []
    for name, derive in results.items():
        with suppress(TooLargeError):
            derive()
            found.append(name)
    return found


def _computed(
    analysis: Analysis, indexed: Indexed, sources: Sources, normaliser: sympy.Expr, robust: bool
) -> Flat:
    """The entries with each part's own forms to compute with, in place of those that read best."""
    items = dict(indexed.items)
    for name in sources.keys() & items.keys():
        formula, kept = sources[name]
        values = (formula.recipe.robust if robust else ()) or formula.recipe.entries
        items[name] = Table(1, items[name].labels, {(k,): values[at] for k, at in enumerate(kept)})
    size = len(analysis.definition.states)
    entries, where = expanded(replace(indexed, items=items), [(k,) for k in range(size)])
    return by_spectrum.to_compute(analysis, entries, where, normaliser)


def _eigenvalue_rule(analysis: Analysis, structure: kinds.Structure, shift: int) -> Formula:
    writer = Writer(analysis)
    head = writer.name("lambda", "Lambda")
    scaling = analysis.scaling(writer.presenter)
    solver = Solver(writer, lambda part, _: by_spectrum.eigenvalues(part, within=writer.presenter), True)
    solved = solver.joined(structure, writer.name("P"), writer.symbol("tau"), scaling.factor)
    listing = Eigenvalues(writer)
    listing.write(solved, head)
    item = writer.items[head] = shifted(writer.items[head], shift)
    if isinstance(item, Rule) and not item.legend:
        writer.items[head] = replace(
            item, legend=((writer.k, f" runs from 0 to {structure.block.size - 1}."),)
        )
    indexed = writer.indexed(head)
    size = structure.block.size
    matrix = "P" if shift else "Q"

    def plan() -> Recipe:
        fast, robust = (
            _computed(analysis, indexed, listing.sources, scaling.normaliser, flag) for flag in (False, True)
        )
        return Recipe(fast, (size,), analysis.parameters, robust=robust)

    formula = IndexedFormula.stating(
        f"{analysis.definition.name}: the eigenvalues of {matrix}",
        Proved(indexed.trimmed(), IsSpectrum(scaling, shift, solved.claim, indexed, listing.names)),
        f"Q has {structure.description}, and by that these are all the eigenvalues of {matrix}",
        (tuple(map(str, range(size))),),
        analysis.parameters,
        plan,
    )
    return formula[:] if isinstance(indexed.items[head], Table) else formula


def eigenvalues(analysis: Analysis, shift: int = 0) -> Formula:
    """Those of Q or, with a shift of 1, of the chain I + Q."""
    structure = analysis.structure if len(analysis.definition.states) > MOST_STATES_IN_A_TABLE else None
    try:
        return _better(
            structure,
            lambda: by_spectrum.eigenvalues(analysis, shift),
            lambda: _eigenvalue_rule(analysis, structure, shift),  # type: ignore[arg-type]
        )
    except TooLargeError as error:
        raise TooLargeError(f"{error} For their values, pass the matrix's to numpy.linalg.eigvals.") from None


def _stationary_rule(analysis: Analysis, structure: kinds.Structure) -> Formula:
    writer = Writer(analysis)
    head = writer.name("pi", "Pi")
    listing = Stationary(writer, lambda part: by_algebra.stationary(part, within=writer.presenter))
    writer.items[head] = listing.rule(structure)
    indexed = writer.indexed(head)
    size = structure.block.size
    return IndexedFormula.stating(
        f"{analysis.definition.name}: the stationary distribution",
        Proved(indexed.trimmed(), IsEquilibrium(analysis.definition)),
        "πQ = 0 and Σπ = 1",
        (analysis.definition.states,),
        analysis.parameters,
        lambda: Recipe(
            _computed(analysis, indexed, listing.sources, sympy.S.One, False), (size,), analysis.parameters
        ),
    )


def stationary(analysis: Analysis) -> Formula:
    is_large = len(analysis.definition.states) > MOST_STATES_IN_A_TABLE
    has_rule = (
        is_large and has_stationary_rule(analysis.structure) and len(analysis.generator.closed_classes) == 1
    )
    structure = analysis.structure if has_rule else None
    return _better(
        structure,
        lambda: by_algebra.stationary(analysis),
        lambda: _stationary_rule(analysis, structure),  # type: ignore[arg-type]
    )
