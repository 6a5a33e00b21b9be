"""The equation that each structure without parts is solved by, in the matrix's own rates."""

import sympy

from ratesym.algebra.structure import kinds
from ratesym.checks.worked import Characteristic, Equal, MatrixEquation, Table
from ratesym.derive.worked.sheet import Sheet, entry_symbol, in_words

ONE = sympy.S.One
_MOST_STATES = 20
_MOST_TERMS = 8


def _row_times(
    name: str, structure: kinds.Structure, row: int, vector: dict[int, sympy.Expr], value: sympy.Expr
) -> Equal:
    """One row of the matrix, times a vector that has these entries where the row has any."""
    labels = structure.block.labels
    entries = {entry_symbol(name, labels[row], labels[j]): (name, row, j) for j in vector}
    return Equal((sympy.Add(*(symbol * vector[j] for symbol, (_, _, j) in entries.items())), value), entries)


def _walk(sheet: Sheet, name: str, walk: kinds.Walk) -> None:
    z = sympy.Symbol(sheet.letter("z", "zeta", "y"))
    before, state, after = walk.order[:3]
    up, down = walk.ups[1], walk.downs[0]
    value = up * z + down / z - up - down - walk.losses[1]
    sheet.tell("If each entry of a vector is {z} times the last, an inner row multiplies it by", z=z)
    sheet.show(_row_times(name, walk, state, {before: 1 / z, state: ONE, after: z}, value))
    sheet.tell(
        "That is the same for the two values of {z} that have the modulus {r} and the angles θ and -θ. The "
        "wave of angle θ is a sum of those two vectors.",
        z=z,
        r=sympy.sqrt(down / up),
    )


def _group(sheet: Sheet, name: str, group: kinds.Group) -> None:
    letter = sheet.namer.stem("z", "zeta", "y")
    count = len(group.orders)
    roots = [sympy.Symbol(letter if count == 1 else f"{letter}_{k + 1}") for k in range(count)]
    origin = group.coordinates.index((0,) * count)
    moves = group.block.moves[origin]
    wave = {j: sympy.Mul(*map(sympy.Pow, roots, group.coordinates[j], strict=True)) for j in (origin, *moves)}
    value = sympy.Add(*(rate * (wave[j] - 1) for j, rate in moves.items())) - group.block.losses[origin]
    conditions = in_words([(z**order, " = 1") for z, order in zip(roots, group.orders, strict=True)])
    sheet.say(
        "A wave has the powers of ",
        *in_words([(z,) for z in roots]),
        " as its entries, where ",
        *conditions,
        ". Its eigenvalue is",
    )
    sheet.show(_row_times(name, group, origin, wave, value))


def _equal_input(sheet: Sheet, name: str, classes: kinds.StateClasses) -> None:
    labels = classes.block.labels
    letter = sheet.namer.fresh("A", "Pi", "H")
    rows = [[weight / classes.totals[0] for weight in classes.weights]] * len(labels)
    rate = classes.decays[0]
    sheet.tell("Let every row of {A} be the stationary distribution. Then", A=letter)
    sheet.show(
        Table(letter, rows, labels, labels, is_shown=False),
        MatrixEquation([(ONE, (name,))], [(rate, (letter,)), (-rate, ())]),
        MatrixEquation([(ONE, (letter, letter))], [(ONE, (letter,))]),
    )
    sheet.tell(
        "So {A} projects onto the eigenvalue 0, and I - {A} onto the only other, {x}.", A=letter, x=-rate
    )


def _triangular(sheet: Sheet, name: str, structure: kinds.Structure) -> None:
    x = sympy.Symbol(sheet.letter("x", "z", "y"))
    matrix = structure.block.matrix
    sheet.say("The characteristic polynomial is the product along the diagonal.")
    sheet.show(Characteristic(name, x, sympy.Mul(*(x - row[k] for k, row in enumerate(matrix)))))


def show_argument(sheet: Sheet, name: str, structure: kinds.Structure) -> None:
    """`name` is that of the structure's matrix."""
    block = structure.block
    is_small = block.size <= _MOST_STATES
    match structure:
        case kinds.Walk() if block.size > 2:
            _walk(sheet, name, structure)
        case kinds.Group() if len(block.moves[0]) <= _MOST_TERMS:
            _group(sheet, name, structure)
        case kinds.StateClasses() if is_small and len(structure.classes) == 1 and not block.has_losses:
            _equal_input(sheet, name, structure)
        case kinds.Stages() if is_small:
            _triangular(sheet, name, structure)
        case kinds.OneWay(is_triangular=True) if block.size <= _MOST_TERMS:
            _triangular(sheet, name, structure)
