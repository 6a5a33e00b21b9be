"""Which structure a matrix has, where it has several."""

from ratesym.algebra.structure.block import Arithmetic, Block
from ratesym.algebra.structure.classes import state_classes, two_levels
from ratesym.algebra.structure.copies import unordered_copies
from ratesym.algebra.structure.hidden import hidden_classes
from ratesym.algebra.structure.kinds import Path, Structure
from ratesym.algebra.structure.parts import independent_parts
from ratesym.algebra.structure.shapes import group, one_way, path

# Up to this size a table of entries reads better than most rules.
MOST_STATES_IN_A_TABLE = 4


def structure_of(block: Block, arithmetic: Arithmetic) -> Structure | None:
    """The structure that gives the most telling formula. None where there is none, or a table is better."""
    if block.size < 3:
        return None
    classes = state_classes(block, arithmetic)
    if classes and len(classes.classes) == 1:
        # With equal weights there are only two distinct entries.
        return classes if len(set(classes.weights)) > 1 else None
    if found := independent_parts(block, arithmetic) or unordered_copies(block, arithmetic):
        return found
    if block.size <= MOST_STATES_IN_A_TABLE:
        return None
    if classes and 2 * len(classes.classes) <= block.size:
        return classes
    line = path(block)
    if line and type(line) is not Path:
        return line
    shape = group(block) or hidden_classes(block, arithmetic) or line or one_way(block, arithmetic)
    return shape or two_levels(block, arithmetic) or classes
