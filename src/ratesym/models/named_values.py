"""Which parameter each number in a model's name stands for, in the orders of IQ-TREE and RAxML-NG."""

from itertools import combinations, permutations

import sympy

from ratesym.algebra.simplex import SUM_TOLERANCE
from ratesym.core.errors import RatesymError, listed
from ratesym.data.alphabets import DNA
from ratesym.models.names import CODON_FREQUENCIES, ModelName, Numbers, Part
from ratesym.substitution.definition import Definition
from ratesym.substitution.site_rates.free_rate import FreeRate

type Values = dict[str, sympy.Expr]


def values_in(name: ModelName, definition: Definition) -> Values:
    """The values in the braces of a name, for the model that has that name without them."""
    values = _rates(name.base, definition) if name.base.braces else {}
    for part in name.parts:
        if not part.braces:
            continue
        if part.name in ("F", "FU", *CODON_FREQUENCIES):
            values |= _frequencies(part, definition)
        elif part.name == "I":
            values[str(definition.site_rates.invariant)] = _counted(part, [1], "the proportion")[0]
        elif part.name in ("FO", "FQ", "ASC"):
            raise RatesymError(f"+{part.name} takes no values in braces. For frequencies, write +F{{…}}.")
        else:
            values |= _site_rates(part, definition)
    return values


def _counted(part: Part, counts: list[int], meaning: str) -> Numbers:
    numbers = part.braces[0]
    if len(part.braces) > 1 or len(numbers) not in counts:
        given = "two pairs of braces" if len(part.braces) > 1 else len(numbers)
        expected = " or ".join(map(str, sorted(set(counts) - {0})))
        raise RatesymError(f"The braces of {part.name} take {expected}, not {given}: {meaning}.")
    return numbers


def _frequencies(part: Part, definition: Definition) -> Values:
    """They are rescaled if they miss their sum by rounding, for each codon position apart."""
    symbols = definition.simplex.symbols
    numbers = _counted(part, [len(symbols)], listed(symbols, 4))
    size = len(symbols) // max(int(definition.simplex.total), 1)
    values: Values = {}
    for start in range(0, len(symbols), size):
        group = slice(start, start + size)
        total = sum(numbers[group])
        if abs(total - 1) > SUM_TOLERANCE:
            raise RatesymError(f"The frequencies {listed(symbols[group], 4)} sum to {float(total):g}, not 1.")
        values |= {s.name: number / total for s, number in zip(symbols[group], numbers[group], strict=True)}
    return values


def _site_rates(part: Part, definition: Definition) -> Values:
    site_rates = definition.site_rates
    names = [str(symbol) for symbol in site_rates.values]
    if not isinstance(site_rates, FreeRate):
        return dict(zip(names, _counted(part, [len(names)], listed(names)), strict=True))
    if list(map(len, part.braces)) == [site_rates.count] * 2:  # RAxML-NG's way.
        rates, weights = part.braces
    else:
        numbers = _counted(part, [len(names)], "a weight and a rate for each category")
        weights = numbers[::2]
        rates = numbers[1::2]
    return dict(zip(names, (*weights, *rates), strict=True))


def _rates(base: Part, definition: Definition) -> Values:
    if len(definition.states[0]) == 3:
        counts = [1, 2] if definition.name.startswith("MG94") else [2]
        omega, kappa, *_ = *_counted(base, counts, "omega, then kappa"), sympy.S.One
        return {"omega": omega, "kappa": kappa}
    factors = _factors(definition)
    classes = list(dict.fromkeys(factors.values()))
    if not all(isinstance(factor, sympy.Symbol) or factor.is_number for factor in classes) or not any(
        factor.free_symbols for factor in classes
    ):
        raise RatesymError(
            f"{base.name} takes no values in braces. Give any parameters by name, as with --set."
        )
    last = list(factors.values())[-1]
    labels = [next(label for label in factors if factors[label] == factor) for factor in classes]
    meaning = f"the rates of {listed(labels)}, where that of {list(factors)[-1]} may be left out as 1"
    numbers = _counted(base, [len(classes) - 1, len(classes), len(factors)], meaning)
    if len(numbers) == len(factors):
        by_class = dict(zip(factors.values(), numbers, strict=True))
        for (label, factor), number in zip(factors.items(), numbers, strict=True):
            if by_class[factor] != number:
                twins = [other for other in factors if factors[other] == factor]
                raise RatesymError(
                    f"In {base.name}, {listed(twins)} have one rate, but that of {label} differs."
                )
    elif len(numbers) == len(classes):
        by_class = dict(zip(classes, numbers, strict=True))
    else:
        by_class = dict(zip([c for c in classes if c != last], numbers, strict=True)) | {last: sympy.S.One}
    unit = next((number for factor, number in by_class.items() if factor.is_number), sympy.S.One)
    if unit <= 0:
        raise RatesymError(f"In {base.name}, the rate that the others are relative to must be above 0.")
    return {str(factor): number / unit for factor, number in by_class.items() if not factor.is_number}


def _factors(definition: Definition) -> dict[str, sympy.Expr]:
    """Each change's rate without its frequency and numeric factor, for models whose order is agreed on."""
    if definition.name.startswith("UNREST"):
        return {f"{DNA[i]}→{DNA[j]}": definition.rates[i][j] for i, j in permutations(range(len(DNA)), 2)}
    if definition.states != DNA or definition.name.startswith("SSM"):
        return {}
    frequencies = definition.simplex.symbols or (1,) * len(DNA)
    return {
        f"{DNA[i]}↔{DNA[j]}": (definition.rates[i][j] / frequencies[j]).as_coeff_Mul()[1]
        for i, j in combinations(range(len(DNA)), 2)
    }
