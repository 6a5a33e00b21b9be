"""Lines without branches as loops over a block of rows, which the compiler turns into vector instructions.

Every value that outlives a loop has a slot in one array, `work`, with a lane for each row of the block.
Slots are at fixed offsets, which proves to LLVM that they do not overlap.
"""

import os
import re
from collections.abc import Collection, Sequence

from ratesym.jit.vectors import REAL_LANES

LANES = int(os.environ.get("LANES", 64))
# The processor overlaps the turns of a short loop. In a long one it waits for each result in turn.
_LOOP_COST = int(os.environ.get("COST", 100))
_CALL_COSTS = {"exp": 30, "exp_minus_one": 30, "log1p": 40, "exp_difference": 40, "lowest_root": 80}
_VARIABLE = re.compile(r"\b(?:[xvp]\d+|ok)\b")
_CALL = re.compile(r"(\w+)\(")
_CELL = re.compile(r"\b(out|matrix)\[(\d+)\]")
_MATRIX_CALL = re.compile(r"(\w+)\(matrix, (\d+)\)")


class Slots:
    """The arguments, then `ok`, the results, one matrix, and whatever else is asked for."""

    def __init__(self, arguments: Sequence[str], width: int, states: int) -> None:
        self.states = states
        self.ok = len(arguments) * LANES
        self.out = self.ok + LANES
        self.matrix = self.out + width * LANES
        self.end = self.matrix + states**2 * LANES
        self._places = {name: k * LANES for k, name in enumerate([*arguments, "ok"])}

    def reserve(self, count: int) -> int:
        self.end += count
        return self.end - count

    def cell(self, variable: str) -> str:
        if variable not in self._places:
            self._places[variable] = self.reserve(LANES)
        return f"work[{self._places[variable]} + lane]"


def _sides(line: str) -> tuple[str, list[str]]:
    """What a line sets, and the variables that it reads."""
    target, _, value = line.partition(" = ")
    return target, _VARIABLE.findall(value)


def _used_at_once(lines: Sequence[str]) -> list[str]:
    """Each test and result moves up to its last operand, so that few values have to be kept."""
    groups: list[list[str]] = [[]]
    homes: dict[str, int] = {}
    for line in lines:
        target, operands = _sides(line)
        if (target == "ok" or target.startswith("out[")) and "matrix[" not in line:
            groups[max((homes.get(name, 0) for name in operands), default=0)].append(line)
        else:
            homes[target] = len(groups)
            groups.append([line])
    return [line for group in groups for line in group]


def _pieces(lines: Sequence[str], slow: Collection[str]) -> list[list[str]]:
    """Short runs of lines. A call that cannot be vectorised is a piece by itself."""
    pieces: list[list[str]] = [[]]
    cost = 0
    for line in lines:
        calls = _CALL.findall(line)
        if _MATRIX_CALL.fullmatch(line) or any(name in slow for name in calls):
            pieces += [[line], []]
            cost = 0
            continue
        heavy = sum(_CALL_COSTS.get(name, 0) for name in calls)
        if heavy and cost + heavy > _LOOP_COST:
            pieces.append([])
            cost = 0
        pieces[-1].append(line)
        cost += heavy + 1
    return [piece for piece in pieces if piece]


class Loops:
    """`lines` work on `count` lanes. `setup` comes once, before any block."""

    def __init__(self, body: Sequence[str], slots: Slots, slow: Collection[str]) -> None:
        self.setup: list[str] = []
        self.lines: list[str] = []
        self._slots = slots
        pieces = _pieces(_used_at_once([line.strip() for line in body]), slow)
        for number, piece in enumerate(pieces):
            needed = {name for later in pieces[number + 1 :] for line in later for name in _sides(line)[1]}
            suffix = f"_{number}"
            if call := _MATRIX_CALL.fullmatch(piece[0]):
                self.lines.append(f"{call[1]}_of_{call[2]}(work, count)")
            elif any(name in slow for name in _CALL.findall(piece[0])):
                self._write_loop(piece, needed, suffix, is_remembered=True)
            else:
                self._write_loop(piece, {*needed, "ok"}, suffix, is_remembered=False)

    def _write_loop(self, piece: list[str], needed: set[str], suffix: str, is_remembered: bool) -> None:
        slots = self._slots
        known: dict[str, bool] = {}
        body = []
        for line in piece:
            target, operands = _sides(line)
            for name in operands:
                if name not in known:
                    known[name] = False
                    body.append(f"{name} = {slots.cell(name)}" + (" != 0.0" if name == "ok" else ""))
            known[target] = True
            body.append(line)
        if is_remembered and target != "ok" and not _CELL.search(line):
            # A slow routine's arguments, such as the shape of the gamma law, are often the same in every row.
            earlier = {name: f"{name}{suffix}_before" for name in operands}
            self.setup += [f"{name} = INFINITY - INFINITY" for name in (target + suffix, *earlier.values())]
            is_new = " or ".join(f"{name} != {before}" for name, before in earlier.items())
            body[-1:] = [f"if {is_new or True}:", f"    {line}"]
            body += [f"    {before} = {name}" for name, before in earlier.items()]
        body += [
            f"{slots.cell(name)} = {name}" for name, is_set in known.items() if is_set and name in needed
        ]
        text = _VARIABLE.sub(lambda name: name[0] + suffix, "\n".join(body))
        text = _CELL.sub(lambda cell: f"work[{getattr(slots, cell[1]) + int(cell[2]) * LANES} + lane]", text)
        self.lines += ["for lane in range(count):", *(f"    {line}" for line in text.splitlines())]


def matrix_calls(body: Sequence[str]) -> dict[tuple[str, int], None]:
    """The routines of `markov.side_by_side` that the lines call, each with its number of states."""
    return dict.fromkeys((name, int(size)) for name, size in _MATRIX_CALL.findall("\n".join(body)))


def matrix_routine(name: str, size: int, slots: Slots, scratch: int) -> str:
    """What such a call becomes. Idle lanes are cleared, since what they hold could take many squarings."""
    return f"""
def {name}_of_{size}(work, count):
    for lane in range(count, count + -count % {REAL_LANES}):
        for k in range({size**2}):
            work[{slots.matrix} + k * {LANES} + lane] = 0.0
    for lane in range(0, count, {REAL_LANES}):
        {name}(work, {slots.matrix} + lane, {LANES}, {size}, {scratch})
"""
