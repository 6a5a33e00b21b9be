"""What a whole indexed formula is checked for, and the certificate of entries that are taken from one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy

from ratesym.algebra.abbreviations import Definitions, depending_on, needed, written_out
from ratesym.algebra.field import Rows
from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.expansion import expanded
from ratesym.algebra.indexed.notation import Indexed, Position
from ratesym.algebra.linear import flattened
from ratesym.checks.certificate import Certificate, Certified, Process, facts_about
from ratesym.checks.equilibrium import Scaling, are_stationary
from ratesym.checks.indexed.claim import (
    Claim,
    Printed,
    Refuted,
    require,
    require_certified,
)
from ratesym.checks.indexed.series import is_entry
from ratesym.core.errors import RatesymError, TooLargeError

_MOST_ENTRIES_TO_CONFIRM = 3
_MOST_TERMS_TO_CONFIRM = 10_000


@dataclass(frozen=True, eq=False)
class RuleProof:
    """A check of an indexed formula as it is printed."""

    def prove(self, indexed: Indexed) -> None:
        """Raise Refuted unless it holds."""
        raise NotImplementedError

    def confirms(self, indexed: Indexed, position: Position, value: sympy.Expr, where: Definitions) -> bool:
        """A further test of one entry as it was written out, where `prove` does not write entries out."""
        return True

    def holds(self, indexed: Indexed) -> bool:
        try:
            self.prove(indexed)
        except TooLargeError:
            raise
        except Refuted, RatesymError:  # The second is a division by zero.
            return False
        return True


@dataclass(frozen=True, eq=False)
class Proved:
    """An indexed formula with its check, which is run only once for all its entries."""

    indexed: Indexed
    proof: RuleProof

    @cached_property
    def holds(self) -> bool:
        return self.proof.holds(self.indexed)


@dataclass(frozen=True, eq=False)
class FollowsRule(Certificate):
    """The entries are those of a proved rule, at `positions`. Their names avoid those `taken`."""

    rule: Proved
    positions: Sequence[Position]
    taken: Sequence[sympy.Symbol]

    def verify(self, rows: Rows, where: Definitions) -> bool:
        entries, names = expanded(self.rule.indexed, self.positions, self.taken)
        pairs = list(zip(self.positions, entries, strict=True))
        sample = pairs[:: len(pairs) // _MOST_ENTRIES_TO_CONFIRM + 1]
        return (
            flattened(rows) == entries
            and dict(where) == names
            and self.rule.holds
            and all(self.rule.proof.confirms(self.rule.indexed, at, value, where) for at, value in sample)
        )


def _printed(indexed: Indexed, scaling: Scaling, claim: Claim) -> Printed:
    """Once the claim is known to be about the whole of Q."""
    if (facts := scaling.facts(indexed.where)) is None:
        raise Refuted
    printed = Printed(indexed, scaling.model, facts)
    require(claim.scale == scaling.factor and len(claim.rates) == len(scaling.model.rates))
    printed.require_matrix(scaling.model.rates, claim.terms())
    return printed


@dataclass(frozen=True, eq=False)
class ScalarKernel:
    """The item `name` is g(x), the certified chance of not yet having left a state that is left at rate x."""

    name: str
    x: sympy.Symbol
    certified: Certified


@dataclass(frozen=True, eq=False)
class IsTransition(RuleProof):
    """The claim's rule is exp(Q·time). With a `kernel`, the formula has g(x) for each exp(-x·time) in that.

    Those are rates across sites, or the steps of a chain if it `is_discrete`.
    """

    scaling: Scaling
    variable: sympy.Symbol
    claim: Claim
    kernel: ScalarKernel | None = None
    is_discrete: bool = False

    def prove(self, indexed: Indexed) -> None:
        model = self.scaling.model
        if self.kernel is None:
            require(model.site_rates == type(model.site_rates)() and not self.is_discrete)
            require((indexed.head, self.variable) == (self.claim.name, self.claim.time))
        plain = indexed if self.kernel is None else self._without_kernel(indexed, self.kernel)
        printed = _printed(plain, self.scaling, self.claim)
        if self.kernel is not None:
            self._require_kernel(printed, self.kernel)
        self.claim.prove(printed)
        # These are theorems about their parts, so nothing above has met their entries' denominators.
        if any(part.has(notation.Replaced, notation.OverPaths, notation.At) for part in indexed.expressions):
            self._require_corners(indexed)

    def _require_corners(self, indexed: Indexed) -> None:
        size = len(self.claim.rates)
        for position in ((0, 0), (0, size - 1), (size - 1, 0)):
            try:
                (value,), where = expanded(indexed, [position], most=_MOST_TERMS_TO_CONFIRM)
            except TooLargeError:
                continue
            require(self.confirms(indexed, position, value, where))

    def confirms(self, indexed: Indexed, position: Position, value: sympy.Expr, where: Definitions) -> bool:
        model = self.scaling.model
        point = {**Printed(indexed, model, facts_about(model)).point, **indexed.where, **where}
        return is_entry(value, position, self.scaling, self.variable, self.is_discrete, point)

    def _require_kernel(self, printed: Printed, kernel: ScalarKernel) -> None:
        certificate = kernel.certified.certificate
        model = certificate.model  # type: ignore[attr-defined]
        require(model.rates == ((-kernel.x, kernel.x), (0, 0)) and (model.scaled, model.speed) == (False, 1))
        require(model.site_rates == self.scaling.model.site_rates)
        require(getattr(certificate, "is_discrete", False) == self.is_discrete)
        value = written_out(kernel.certified.rows[0][0], depending_on(kernel.certified.where, [kernel.x]))
        require(printed.indexed.items[kernel.name].expressions == [value])
        require(needed([value], kernel.certified.where).keys() <= printed.indexed.where.keys())
        require_certified(kernel.certified, printed)

    def _without_kernel(self, indexed: Indexed, kernel: ScalarKernel) -> Indexed:
        """The rules for exp, from those that have the kernel in its place."""
        function = notation.entry(kernel.name)
        time = self.claim.time
        if indexed.head != self.claim.name:
            head = indexed.items[indexed.head]
            require(isinstance(head, notation.Rule) and not head.coordinates)
            assert isinstance(head, notation.Rule)
            inner = notation.entry(self.claim.name, *sum(head.indices, ()))
            require(head.body == notation.Replaced(inner, time, kernel.x, function))
            return indexed
        holding = indexed.depending_on({function}) - {kernel.name}

        def degree(node: sympy.Expr) -> int:
            if isinstance(node, notation.At) and node.args[:2] == (function, kernel.x):
                return 1 + 2 * degree(node.args[2])
            if isinstance(node, notation.Entry):
                if node.name in holding:
                    return max(map(degree, indexed.items[node.name].expressions))
                return 2 * (node == function)
            degrees = [0, *map(degree, node.args)]
            if node.is_Add or isinstance(node, notation.Total | notation.OverRoots | notation.Cases):
                return max(degrees)
            return sum(degrees) * (1 if node.is_Mul else 2) + 2 * (node == time)

        require(degree(notation.entry(indexed.head)) <= 1)

        def undone(expression: sympy.Expr) -> sympy.Expr:
            calls = (call for call in expression.atoms(notation.At) if call.args[0] == function)
            return expression.xreplace({call: sympy.exp(-call.args[2] * time) for call in calls})

        return replace(indexed, items={n: item.with_expressions(undone) for n, item in indexed.items.items()})


@dataclass(frozen=True, eq=False)
class IsSpectrum(RuleProof):
    """The entries are the eigenvalues of shift·I + Q. `witness` has the rules that the claim is about."""

    scaling: Scaling
    shift: int
    claim: Claim
    witness: Indexed
    # The item that lists the eigenvalues of each part, by the name of the part's claim.
    listings: Mapping[str, str]

    def prove(self, indexed: Indexed) -> None:
        items = {**self.witness.items, **indexed.items}
        printed = _printed(
            Indexed(indexed.head, items, self.witness.where | indexed.where), self.scaling, self.claim
        )
        printed.listings |= self.listings
        listed = printed.listed(indexed.head, len(self.claim.rates))
        printed.require_same(self.claim.eigenvalues(printed), [value - self.shift for value in listed])


@dataclass(frozen=True, eq=False)
class IsEquilibrium(RuleProof):
    model: Process

    def prove(self, indexed: Indexed) -> None:
        entries, where = expanded(indexed, [(state,) for state in range(len(self.model.rates))])
        require(are_stationary(self.model, [entries], facts_about(self.model, where)))
