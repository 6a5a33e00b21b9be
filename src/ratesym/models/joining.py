"""New definitions from several: independent parts, unordered copies, and hidden rate classes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, product

import sympy

from ratesym.algebra.simplex import Simplex
from ratesym.core.errors import RatesymError
from ratesym.core.names import Namer
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, with_diagonal
from ratesym.substitution.validation import MAX_STATES, check_distinct_names

Members = tuple[int, ...]


@dataclass(frozen=True)
class Part:
    """A model whose Q is `factor` times the rates of its `changes`, once `names` replace its own symbols."""

    analysis: Analysis
    names: dict[sympy.Symbol, sympy.Expr]
    simplex: Simplex

    @classmethod
    def of(cls, analysis: Analysis) -> Part:
        return cls(analysis, {}, analysis.definition.simplex)

    @property
    def size(self) -> int:
        return len(self.analysis.definition.states)

    @property
    def factor(self) -> sympy.Expr:
        return self.analysis.plain_scale.xreplace(self.names)

    @property
    def changes(self) -> list[list[tuple[int, sympy.Expr]]]:
        """For each state, those that it can change to, with their rates."""
        return [
            [(j, rate.xreplace(self.names)) for j, rate in enumerate(row) if j != i and rate != 0]
            for i, row in enumerate(self.analysis.definition.rates)
        ]

    @property
    def substitution_rate(self) -> sympy.Expr | None:
        """The mean rate of the changes that are not hidden, without `factor`. None if it is not unique."""
        mean = self.analysis.definition.substitution_rate
        closed = self.analysis.generator.closed_classes
        if mean is None and len(closed) == 1:
            mean = self.analysis.plain_mean if len(closed[0]) > 1 else sympy.S.Zero
        return None if mean is None else mean.xreplace(self.names)

    @property
    def is_scaled(self) -> bool:
        definition = self.analysis.definition
        hidden_mean = definition.substitution_rate
        return definition.scaled or (hidden_mean is not None and definition.speed * hidden_mean == 1)


def check_size(count: int, what: str) -> None:
    if count > MAX_STATES:
        shown = f"{count:,}" if count < 10**9 else "over a billion"
        raise RatesymError(f"{what} would have {shown} states, and the limit is {MAX_STATES}.")


def parts_of(analyses: Sequence[Analysis], separate: Collection[sympy.Symbol] = ()) -> list[Part]:
    """Each `separate` symbol gets the number of its part."""
    symbols = {symbol for analysis in analyses for symbol in analysis.definition.symbols}
    check_distinct_names(symbols)
    namer = Namer(symbol.name for symbol in symbols if symbol not in separate)
    parts = []
    for number, analysis in enumerate(analyses, start=1):
        names = {
            symbol: sympy.Symbol(namer.fresh(f"{symbol.name}_{number}"), **symbol.assumptions0)
            for symbol in analysis.definition.symbols
            if symbol in separate
        }
        simplex = analysis.definition.simplex
        renamed = replace(simplex, symbols=tuple(names.get(symbol, symbol) for symbol in simplex.symbols))
        parts.append(Part(analysis, names, renamed))
    return _with_one_simplex(parts)


def _with_one_simplex(parts: list[Part]) -> list[Part]:
    """A definition has one set of frequencies. Of several sets, the last of each is what the others leave."""
    simplexes = list(dict.fromkeys(part.simplex for part in parts if part.simplex.symbols))
    if len({(frozenset(simplex.symbols), simplex.total) for simplex in simplexes}) < 2:
        return [replace(part, simplex=simplexes[0]) for part in parts] if simplexes else parts
    uses = Counter(symbol for simplex in simplexes for symbol in simplex.symbols)
    symbol, count = uses.most_common(1)[0]
    if count > 1:
        raise RatesymError(
            f"The models share the frequency {symbol}, but not all their frequencies. Share all or none of "
            "them: in a product, shared=False keeps them apart."
        )
    last = {symbol: rest for simplex in simplexes for symbol, rest in simplex.elimination().items()}
    return [
        Part(part.analysis, last | {old: new.xreplace(last) for old, new in part.names.items()}, Simplex())
        for part in parts
    ]


def _without_common_factor(values: Sequence[sympy.Expr]) -> tuple[sympy.Expr, list[sympy.Expr]]:
    """The factor, and what is left of each value. sympy's division would leave (2a + 2b)/(a + b)."""
    factors = [set(sympy.Mul.make_args(value)) for value in values]
    common = set.intersection(*factors) - {sympy.S.Zero}
    return sympy.Mul(*common), [sympy.Mul(*(own - common)) for own in factors]


def tuples(parts: Sequence[Part]) -> list[Members]:
    """The states of a product. The last part changes fastest, as in a Kronecker product."""
    return list(product(*(range(part.size) for part in parts)))


def multisets(part: Part, count: int) -> list[Members]:
    return list(combinations_with_replacement(range(part.size), count))


def _kronecker_sum(parts: Sequence[Part], weights: Sequence[sympy.Expr]) -> list[list[sympy.Expr]]:
    index = {state: i for i, state in enumerate(tuples(parts))}
    rates = [[sympy.S.Zero] * len(index) for _ in index]
    for k, (part, weight) in enumerate(zip(parts, weights, strict=True)):
        changes = part.changes
        for state, i in index.items():
            for target, rate in changes[state[k]]:
                rates[i][index[(*state[:k], target, *state[k + 1 :])]] = weight * rate
    return rates


def independent(
    parts: Sequence[Part], relative_rates: Sequence[sympy.Expr], name: str, states: tuple[str, ...]
) -> Definition:
    """Q is the Kronecker sum of the parts' matrices. What multiplies them all becomes the speed."""
    speed, rests = _without_common_factor([part.factor for part in parts])
    weights = [rate * rest for rest, rate in zip(rests, relative_rates, strict=True)]
    mean = None
    if any(part.analysis.definition.substitution_rate for part in parts):
        means = [part.substitution_rate for part in parts]
        if None not in means:
            mean = sympy.Add(*(weight * mean for weight, mean in zip(weights, means, strict=True)))
    rates = with_diagonal(_kronecker_sum(parts, weights))
    return Definition(name, states, rates, parts[0].simplex, speed=speed, substitution_rate=mean)


def unordered(part: Part, members: Sequence[Members], name: str, states: tuple[str, ...]) -> Definition:
    """Any one of the copies that are in a state may leave it."""
    index = {state: i for i, state in enumerate(members)}
    rates = [[sympy.S.Zero] * len(index) for _ in index]
    changes = part.changes
    for state, i in index.items():
        for source, count in Counter(state).items():
            k = state.index(source)
            for target, rate in changes[source]:
                rates[i][index[tuple(sorted((*state[:k], target, *state[k + 1 :])))]] = count * rate
    hidden_mean = part.analysis.definition.substitution_rate
    mean = hidden_mean and len(members[0]) * hidden_mean
    return Definition(
        name, states, with_diagonal(rates), part.simplex, speed=part.factor, substitution_rate=mean
    )


def modulated(base: Part, switching: Part, class_rates: Sequence[sympy.Expr], name: str) -> Definition:
    """Q = D ⊗ B + S ⊗ I, where D has the classes' rates. Switches are not substitutions."""
    mean_class_rate = None
    if len(switching.analysis.generator.closed_classes) == 1:
        weights = zip(switching.analysis.plain_stationary[0], class_rates, strict=True)
        mean_class_rate = sympy.together(sympy.Add(*(p.xreplace(switching.names) * r for p, r in weights)))
    factor = base.factor
    if base.is_scaled:
        if not mean_class_rate:
            raise RatesymError(
                f"Cannot keep {base.analysis.definition.name} scaled: the classes have no one mean "
                "rate above 0. Let every class reach the others, or start from the unscaled model."
            )
        factor /= mean_class_rate
    rates = _kronecker_sum([switching, base], [switching.factor, sympy.S.Zero])
    changes = base.changes
    for k, class_rate in enumerate(class_rates):
        for i, row in enumerate(changes):
            for j, rate in row:
                rates[k * base.size + i][k * base.size + j] = factor * class_rate * rate
    definition = base.analysis.definition
    if base.is_scaled:
        mean = definition.speed.xreplace(base.names) if definition.scaled else sympy.S.One
    else:
        base_mean = base.substitution_rate
        mean = factor * mean_class_rate * base_mean if mean_class_rate and base_mean else None
    classes = switching.analysis.definition.states
    states = tuple(f"{state}_{label}" for label in classes for state in definition.states)
    return Definition(
        name,
        states,
        with_diagonal(rates),
        base.simplex,
        site_rates=definition.site_rates,
        substitution_rate=mean,
    )
