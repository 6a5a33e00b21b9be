"""The best scores of many pairs, each found in the narrowest numbers that hold it."""

from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from ratesym.alignment import batch_kernel
from ratesym.alignment.scheme import LetterCodes, Scheme
from ratesym.core.arrays import Vector
from ratesym.jit.compiling import JitFunction, jit_function

_MODES = {"local": 0, "ungapped": 0, "global": 1, "semiglobal": 2}
# The kernel looks scores up in banks of 32: this many letters, and a 0.
_BANK_LETTERS = 31
_KINDS = {1: "int8", 2: "int16", 8: "float64"}
# What 8 bits save over 16.
_SECONDS_PER_CELL = 2e-10
_SIGNATURE = (
    "void(uint8[::1], int64[:, ::1], uint8[::1], int64[:, ::1], {}[:, ::1], UniTuple(float64, 4), int64, "
    "float64[:, ::1])"
)


def _kernel(table: NDArray[Any]) -> JitFunction:
    return jit_function(batch_kernel.scan, _SIGNATURE.format(_KINDS[table.itemsize]), first_patience=1.5)


class Batch(NamedTuple):
    """Sequences as (start, end) in one array of codes. Sort them by length, for speed."""

    codes: LetterCodes
    spans: NDArray[numpy.int64]

    @classmethod
    def of_rows(cls, rows: LetterCodes) -> Batch:
        count, length = numpy.atleast_2d(rows).shape
        return cls(rows.ravel(), length * (numpy.arange(count)[:, None] + [0, 1]))

    @classmethod
    def of(cls, sequences: list[LetterCodes]) -> Batch:
        lengths = numpy.array([len(codes) for codes in sequences])
        ends = lengths.cumsum()
        return cls(numpy.concatenate(sequences), numpy.stack([ends - lengths, ends], axis=1))

    @property
    def lengths(self) -> NDArray[numpy.int64]:
        return self.spans[:, 1] - self.spans[:, 0]

    def subset(self, which: Any) -> Batch:
        return Batch(self.codes, self.spans[which])


class Scorer:
    def __init__(self, scheme: Scheme, mode: str = "local") -> None:
        self._scheme = scheme
        self._mode = _MODES[mode]
        self._largest = abs(scheme.table).max()
        size = len(scheme.table)
        banks = numpy.pad(scheme.table, [(0, 0), (0, -size % _BANK_LETTERS)]).reshape(size, -1, _BANK_LETTERS)
        padded = numpy.pad(banks, [(0, 0), (0, 0), (0, 1)]).reshape(size, -1)
        whole = [kind for kind in ("int8", "int16") if scheme.step and self._largest <= numpy.iinfo(kind).max]
        self._tables = [padded.astype(kind) for kind in (*whole, "float64")]

    def scores(self, queries: Batch, targets: Batch, narrowest: int = 0) -> Vector:
        """In the scheme's steps, with a row for each query."""
        table = self._tables[narrowest]
        gap_open, further = self._scheme.costs
        first = gap_open + further
        zero = 0.0
        ceiling = numpy.inf
        is_local = self._mode == _MODES["local"]
        lowest = 0.0 if is_local else -numpy.inf
        if table.dtype.kind == "i":
            top = float(numpy.iinfo(table.dtype).max)
            if is_local:  # Saturating at the bottom of the range is local alignment's floor.
                zero = -top - 1
                ceiling = top if first > top else 2 * top + 1
            elif self._widest_global(queries, targets) >= top:
                return self.scores(queries, targets, narrowest + 1)
            first = min(first, top)
            further = min(further, top)
            lowest = -top - 1
        if table.itemsize == 1 and not self._repays_8_bits(queries, targets):
            return self.scores(queries, targets, narrowest + 1)
        out = numpy.empty((len(queries.spans), len(targets.spans)))
        _kernel(table).compiled()(*queries, *targets, table, (first, further, zero, lowest), self._mode, out)
        for row in numpy.flatnonzero(out.max(axis=1) >= ceiling):
            full = out[row] >= ceiling
            out[row, full] = self.scores(queries.subset([row]), targets.subset(full), narrowest + 1)[0]
        return out

    def _repays_8_bits(self, queries: Batch, targets: Batch) -> bool:
        """Most jobs need 16 bits somewhere, so a small one makes do with that kernel alone."""
        kernel = _kernel(self._tables[0])
        return kernel.machine_code is not None or kernel.repays(
            _SECONDS_PER_CELL * float(queries.lengths.sum()) * float(targets.lengths.sum())
        )

    def _widest_global(self, queries: Batch, targets: Batch) -> float:
        """No cell is above a perfect match, or below two gaps that span both sequences."""
        m, n = queries.lengths.max(), targets.lengths.max()
        gap_open, further = self._scheme.costs
        return float(max(min(m, n) * self._largest, 3 * gap_open + (m + n + 5) * further + self._largest))
