"""Lines without branches as loops over a block of rows, which the compiler turns into vector instructions.

Every value that outlives a loop has a slot in one array, `work`, with a lane for each row of the block.
Slots are at fixed offsets, which proves to LLVM that they do not overlap.
"""

import re
from collections.abc import Collection, Sequence
from itertools import groupby
from textwrap import indent

from ratesym.jit.vectors import REAL_LANES
from ratesym.markov.side_by_side import SCRATCH_MATRICES

LANES = 16
_LONG_CALLS = ("exp", "exp_minus_one", "log1p", "exp_difference", "lowest_root")
_VARIABLE = re.compile(r"\b(?:[xvp]\d+|ok)\b")
_CALL = re.compile(r"(\w+)\(")
_CELL = re.compile(r"\b(out|matrix)\[(\d+)\]")
_MATRIX_CALL = re.compile(r"(\w+)\(matrix, (\d+)\)")


class Slots:
    """The arguments, then `ok`, the results, one matrix with room to work on it, and the variables."""

    def __init__(self, arguments: Sequence[str], width: int, body: Sequence[str]) -> None:
        states = max((int(size) for _, size in _MATRIX_CALL.findall("\n".join(body))), default=0)
        self.ok = len(arguments) * LANES
        self.out = self.ok + LANES
        self.matrix = self.out + width * LANES
        self.scratch = self.matrix + states**2 * LANES
        self.end = self.scratch + SCRATCH_MATRICES * states**2 * REAL_LANES
        self._places = {name: k * LANES for k, name in enumerate([*arguments, "ok"])}

    def cell(self, variable: str) -> str:
        if variable not in self._places:
            self._places[variable] = self.end
            self.end += LANES
        return f"work[{self._places[variable]} + lane]"


def _sides(line: str) -> tuple[str, list[str]]:
    """What a line sets, and the variables that it reads."""
    target, _, value = line.partition(" = ")
    return target, _VARIABLE.findall(value)


def _is_slow(line: str, slow: Collection[str]) -> bool:
    return any(name in slow for name in _CALL.findall(line))


def _in_stages(lines: Sequence[str], slow: Collection[str]) -> list[list[str]]:
    """Lines regrouped, so that long calls which do not depend on each other are made in the same loop.

    The processor overlaps those, and the turns of a short loop. In a long one it waits for each result.
    Other arithmetic is put off until it is needed, and a test comes straight after its last operand.
    """
    latest: dict[str, int] = {}
    needs: list[set[int]] = []
    depths: list[int] = []
    calls: dict[int, list[int]] = {}
    for number, line in enumerate(lines):
        target, operands = _sides(line)
        needs.append({latest[name] for name in operands if name in latest})
        depths.append(max((depths[k] for k in needs[-1]), default=0))
        if _is_slow(line, {*slow, *_LONG_CALLS}):
            depths[-1] += 1
            calls.setdefault(depths[-1], []).append(number)
        if target != "ok":
            latest[target] = number
    tests = {number for number, line in enumerate(lines) if line.startswith(("ok = ", "out["))}
    tests -= {number for number in tests if "matrix[" in lines[number]}
    waiting = set(range(len(lines))) - tests
    stages: list[list[int]] = []
    for depth in sorted(calls):
        wanted = set(calls[depth])
        for number in reversed(range(max(wanted) + 1)):
            if number in wanted:
                wanted |= needs[number] & waiting
        waiting -= wanted
        alone = [number for number in calls[depth] if _is_slow(lines[number], slow)]
        stages.append(sorted(wanted - set(calls[depth])))
        stages += [[number] for number in alone]
        stages.append([number for number in calls[depth] if number not in alone])
    stages.append(sorted(waiting))

    places = {number: (k, number) for k, stage in enumerate(stages) for number in stage}
    for number in sorted(tests):
        stage, after = max((places[k] for k in needs[number]), default=(0, -1))
        is_alone = after >= 0 and _is_slow(lines[after], slow)
        places[number] = (len(stages) - 1, len(lines)) if is_alone else (stage, after)
    pieces: list[list[str]] = [[] for _ in stages]
    for number in sorted(places, key=lambda number: (places[number], number)):
        pieces[places[number][0]].append(lines[number])
    return pieces


def _pieces(lines: Sequence[str], slow: Collection[str]) -> list[list[str]]:
    """The lines of each loop. A call that cannot be vectorised is a piece by itself."""
    pieces: list[list[str]] = []
    for is_call, group in groupby(lines, lambda line: bool(_MATRIX_CALL.fullmatch(line))):
        run = list(group)
        pieces += [[line] for line in run] if is_call else _in_stages(run, slow)
    return [piece for piece in pieces if piece]


class Loops:
    """Each of `steps` works on `count` lanes. `setup` comes once, before any block."""

    def __init__(self, body: Sequence[str], slots: Slots, slow: Collection[str]) -> None:
        self.setup: list[str] = []
        self.steps: list[str] = []
        self._slots = slots
        pieces = _pieces([line.strip() for line in body], slow)
        for number, piece in enumerate(pieces):
            needed = {name for later in pieces[number + 1 :] for line in later for name in _sides(line)[1]}
            if call := _MATRIX_CALL.fullmatch(piece[0]):
                self._write_call(call[1], int(call[2]))
            else:
                self._write_loop(piece, {*needed, "ok"}, f"_{number}", _is_slow(piece[0], slow))

    def _write_call(self, routine: str, size: int) -> None:
        """Of `markov.side_by_side`. Idle lanes are cleared, as what they hold could take many squarings."""
        slots = self._slots
        self.steps.append(f"""
for lane in range(count, count + -count % {REAL_LANES}):
    for k in range({size**2}):
        work[{slots.matrix} + k * {LANES} + lane] = 0.0
for lane in range(0, count, {REAL_LANES}):
    {routine}(work, {slots.matrix} + lane, {LANES}, {size}, {slots.scratch})""")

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
            # A slow routine's arguments, such as the shape of the gamma, are often the same in every row.
            earlier = {name: f"{name}{suffix}_before" for name in operands}
            self.setup += [f"{name} = INFINITY - INFINITY" for name in (target + suffix, *earlier.values())]
            is_new = " or ".join(f"{name} != {before}" for name, before in earlier.items())
            body[-1:] = [f"if {is_new or True}:", f"    {line}"]
            body += [f"    {before} = {name}" for name, before in earlier.items()]
        body += [
            f"{slots.cell(name)} = " + ("1.0 if ok else 0.0" if name == "ok" else name)
            for name, is_set in known.items()
            if is_set and name in needed
        ]
        text = _VARIABLE.sub(lambda name: name[0] + suffix, "\n".join(body))
        text = _CELL.sub(lambda cell: f"work[{getattr(slots, cell[1]) + int(cell[2]) * LANES} + lane]", text)
        self.steps.append("for lane in range(count):\n" + indent(text, "    "))
