"""Checks that two programs' parameters describe the same model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.abbreviations import Definitions, written_out
from ratesym.algebra.field import Rows
from ratesym.algebra.simplex import Simplex
from ratesym.checks.certificate import Certificate, Certified
from ratesym.checks.facts import Facts


@dataclass(frozen=True, eq=False)
class AreSameRates(Certificate):
    """Read by each program's convention, both lists give one rate matrix, up to a factor.

    `source` names the rate of each pair that it lists, and `target` lists pairs; any other has rate 1.
    If the target lists them all, the last is 1.
    """

    pairs: Sequence[str]
    source: Mapping[str, str]
    target: Sequence[str]

    def verify(self, rows: Rows, where: Definitions) -> bool:
        old = {pair: sympy.Symbol(name) for name, pair in self.source.items()}
        new = dict(zip(self.target, rows[0], strict=True))
        before, after = ([rates.get(pair, sympy.S.One) for pair in self.pairs] for rates in (old, new))
        is_relative = len(new) < len(self.pairs) or after[-1] == 1
        return is_relative and Facts(where).equal(
            [x * before[0] for x in after], [x * after[0] for x in before]
        )


@dataclass(frozen=True, eq=False)
class IsSameRatio(Certificate):
    """Each side is a certified ratio R in terms of `parameter`, or None for R itself."""

    source: Certified | None
    target: Certified | None
    parameter: sympy.Symbol
    given: sympy.Symbol
    simplex: Simplex

    def verify(self, rows: Rows, where: Definitions) -> bool:
        before, after = (
            written_out(side.rows[0][0], side.where).xreplace({self.parameter: value}) if side else value
            for side, value in ((self.source, self.given), (self.target, rows[0][0]))
        )
        premises = (side.holds for side in (self.source, self.target) if side)
        return Facts({**self.simplex.elimination(), **where}).equal([before], [after]) and all(premises)
