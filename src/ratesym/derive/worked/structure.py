"""The steps for a matrix that is solved through its structure: the theorem, and each small part."""

from dataclasses import replace

import sympy

from ratesym.algebra.indexed.notation import Blocks, Sentence
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.structure import kinds
from ratesym.algebra.structure.block import Block
from ratesym.algebra.structure.recognition import MOST_STATES_IN_A_TABLE
from ratesym.checks.worked import IDENTITY, KroneckerEquation, Table, Term
from ratesym.core.errors import TooLargeError
from ratesym.derive.eigensystem import Eigen
from ratesym.derive.spectral import Solution
from ratesym.derive.structured.joins import Solved, Solver
from ratesym.derive.structured.writer import Writer, members
from ratesym.derive.transition import closed_form
from ratesym.derive.worked.arguments import show_argument
from ratesym.derive.worked.equilibrium import MOST_STATES_SHOWN, rates_line
from ratesym.derive.worked.sheet import Sheet
from ratesym.derive.worked.spectrum import function_steps
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis

ONE = sympy.S.One
# Why each structure gives its rule. The certificate of the rule checks that the matrix meets the conditions.
_THEOREMS = {
    kinds.Parts: (
        "The terms of such a Kronecker sum commute, so its exponential is the Kronecker product of the "
        "parts' exponentials. The parts change independently, and their probabilities multiply."
    ),
    kinds.Copies: (
        "The copies change independently. So the probability of a change of the whole is a product over "
        "the copies, summed over the distinct ways to give them their final states."
    ),
    kinds.HiddenClasses: (
        "On an eigenvector of the visible process, that process is only a number. What is left is the "
        "switching between classes, in which each class loses probability in proportion to its speed. The "
        "exponential of that small matrix takes the place of the eigenvalue's own exponential."
    ),
    kinds.StateClasses: (
        "A change that lands in a class chooses its target there by weight, whatever its source. So the "
        "classes make a Markov process of their own, and within a class the starting state is forgotten at "
        "one rate."
    ),
    kinds.TwoLevels: "There are two kinds of event. One draws a new state from all the states, and the other "
    "draws it from the present class. The state at the end depends only on which kinds have happened, and "
    "the chance that a kind has not happened is one exponential.",
    kinds.Path: (
        "The matrix is tridiagonal. So each entry of an eigenvector follows from the two before it, and "
        "the same recurrence gives the characteristic polynomial. The exponential is a sum over its roots, "
        "of a right eigenvector times a left one."
    ),
    kinds.Walk: (
        "Away from the ends, an eigenvector obeys a recurrence with constant coefficients. So it is a sine "
        "wave, times a geometric factor if the rates up and down differ. The two ends allow only some "
        "wavelengths, one for each eigenvalue. The exponential is the sum over those waves."
    ),
    kinds.Stages: (
        "The number of steps taken in a time has a Poisson distribution, until the last stage is reached."
    ),
    kinds.Group: (
        "A rate depends only on the difference of two states. So the Fourier waves are eigenvectors, the "
        "eigenvalues are the Fourier transform of one row, and the exponential is the inverse transform of "
        "their exponentials."
    ),
    kinds.OneWay: (
        "In a suitable order of the states the matrix is triangular, or so in blocks, and its eigenvalues "
        "are those of the blocks. A history passes through each block at most once. Its probability is the "
        "product of the rates between the blocks, times the convolution of the stays within them. The "
        "exponential is the sum over those paths."
    ),
}


def _groups(block: Block, classes: tuple[tuple[int, ...], ...]) -> str:
    return ", ".join("{" + members(block, states) + "}" for states in classes)


def _particulars(structure: kinds.Structure) -> Sentence:
    block = structure.block
    match structure:
        case kinds.StateClasses() | kinds.TwoLevels() | kinds.OneWay() if (
            1 < len(structure.classes) < block.size
        ):
            return (f" The classes are {_groups(block, structure.classes)}.",)
        case kinds.Path():
            ends = (
                f" The path runs from {block.labels[structure.order[0]]} to "
                f"{block.labels[structure.order[-1]]}"
            )
            ups, downs = ({*rates} - {sympy.S.Zero} for rates in (structure.ups, structure.downs))
            if len(ups) == len(downs) == 1:
                return (ends, ", at the rate ", *ups, " forwards and ", *downs, " backwards.")
            return (ends, ".")
    return ()


def theorem(structure: kinds.Structure) -> str:
    if isinstance(structure, kinds.StateClasses) and len(structure.classes) == 1:
        return (
            "Events happen at one rate, and each draws a new state by weight, whatever the old one was. So "
            "either no event has happened, or the state is drawn from the stationary distribution."
        )
    return _THEOREMS[type(structure)]


class Structured:
    """The matrix solved part by part, with its rule's names, and a record of each part's algebra."""

    def __init__(
        self, analysis: Analysis, structure: kinds.Structure, time: sympy.Symbol, has_kernel: bool
    ) -> None:
        self.analysis = analysis
        self.writer = Writer(analysis, ["P", time.name])
        self.scaling = analysis.scaling(self.writer.presenter)
        self._tables: dict[Formula, tuple[Analysis, Solution]] = {}
        self._names: dict[str, str] = {}
        self._derived: set[str] = set()
        own_time = self.writer.symbol("tau", "s", "z") if has_kernel else time
        self.solved = Solver(self.writer, self._table).joined(structure, "P", own_time, self.scaling.factor)

    @property
    def presenter(self) -> Presenter:
        return self.writer.presenter

    def _table(self, part: Analysis, time: sympy.Symbol) -> Formula:
        *kept, last = part.definition.states
        if set(last) == {"*"} and "lost" not in kept:
            part = Analysis(replace(part.definition, states=(*kept, "lost")))
        record: list[Solution] = []
        formula = closed_form(part, within=self.presenter, time=time, record=record)[0]
        self._tables[formula] = part, record[-1]
        return formula

    def _name(self, part: Solved) -> str:
        """That of the part's rates. Its exponential has the claim's."""
        if part.claim.name not in self._names:
            self._names[part.claim.name] = self.presenter.namer.fresh(f"Q_{part.claim.name}")
        return self._names[part.claim.name]

    def _brief(self, speed: sympy.Expr) -> sympy.Expr:
        """With the name that the rule gives it."""
        return self.writer.brief(speed, "r", "rho")

    def _decomposition(self, sheet: Sheet, solved: Solved, name: str) -> None:
        structure = solved.structure
        terms: list[Term] = []
        tables = []
        if isinstance(structure, kinds.Parts):
            count = len(structure.parts)
            for k, (part, speed) in enumerate(zip(solved.parts, structure.speeds, strict=True)):
                terms.append(
                    (
                        self._brief(speed),
                        tuple(self._name(part) if m == k else IDENTITY for m in range(count)),
                    )
                )
            if loss := structure.block.losses[0]:
                terms.append((-loss, (IDENTITY,) * count))
        elif isinstance(structure, kinds.HiddenClasses):
            labels = structure.switching.labels
            speeds = sheet.namer.fresh("D", "H")
            switching = sheet.namer.fresh("S", "C")
            sheet.say(
                f"{switching} has the rates of switching between the classes, and {speeds} has their speeds."
            )
            tables = [
                Table(switching, structure.switching.matrix, labels, labels),
                Table(speeds, sympy.diag(*map(self._brief, structure.speeds)).tolist(), labels, labels),
            ]
            terms = [(ONE, (self._name(solved.parts[0]), speeds)), (ONE, (IDENTITY, switching))]
        else:
            return
        sheet.show(KroneckerEquation(name, terms, structure.coordinates, self.analysis.definition), *tables)

    def explain(self, sheet: Sheet, name: str, solved: Solved | None = None) -> None:
        """The structure of the matrix with this name, and then its parts."""
        solved = solved or self.solved
        structure = solved.structure
        assert structure is not None
        sheet.step("The structure")
        sheet.say(sympy.Symbol(name), f" has {structure.description}.", *_particulars(structure))
        self._decomposition(sheet, solved, name)
        sheet.say(theorem(structure))
        show_argument(sheet, name, structure)
        if isinstance(structure, kinds.HiddenClasses):
            losing = self.writer.items[solved.parts[1].claim.name]
            assert not isinstance(losing, Blocks)
            (x,) = losing.variables
            sheet.tell("Below, that number is {x}, for any eigenvalue of the visible process.", x=-x)
        for part in solved.parts:
            if part.claim.name not in self._derived:
                self._derived.add(part.claim.name)
                self._part(sheet, part)
        sheet.subject = ""

    def _small_table(self, part: Solved) -> Formula | None:
        """A small part is worked through its eigenvectors, even where its rule comes from a theorem."""
        if part.structure is None:
            return part.formula
        block = part.structure.block
        if block.size > MOST_STATES_IN_A_TABLE or block.has_losses:
            return None
        try:
            return self._table(Analysis(self.analysis.part(block, part.claim.scale)), part.claim.time)
        except TooLargeError:
            return None

    def _part(self, sheet: Sheet, part: Solved) -> None:
        claim = part.claim
        name = self._name(part)
        table = self._small_table(part)
        sheet.subject = f"Part {claim.name}"
        sheet.step("The rates")
        exponent = claim.scale * claim.time * sympy.Symbol(name)
        sentence = ["In the rule, ", sympy.Symbol(claim.name), " is the exponential of ", exponent, "."]
        if table is None:
            assert part.structure is not None
            block = part.structure.block
            sheet.say(*sentence)
            is_shown = block.size <= MOST_STATES_SHOWN
            sheet.show(Table(name, claim.rates, block.labels, block.labels, block.matrix, is_shown))
            self.explain(sheet, name, part)
            return
        analysis, solution = self._tables[table]
        if len(analysis.definition.states) > len(claim.rates):
            sentence.append(
                " The last state collects the probability that is lost, and the rule leaves it out."
            )
        sheet.say(*sentence)
        sheet.show(rates_line(name, analysis, solution.analysis))
        shown = replace(table, name=claim.name)
        function_steps(sheet, name, Eigen(solution), shown, claim.time)
        sheet.say("Multiplied out, that is")
        sheet.result(shown)
