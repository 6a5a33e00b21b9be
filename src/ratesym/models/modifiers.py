"""New definitions from old: values for parameters, other frequencies, and rates across sites."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy

from ratesym.algebra.balls import sign_of
from ratesym.algebra.simplex import Simplex, remaining_simplex
from ratesym.algebra.substitution import substituted as at_values
from ratesym.algebra.substitution import within_limits
from ratesym.core.errors import RatesymError, located
from ratesym.core.names import Namer, spelled
from ratesym.models import joining
from ratesym.substitution import validation
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, t, with_diagonal
from ratesym.substitution.site_rates.catalogue import distribution_for


def _value(definition: Definition, given: object) -> sympy.Expr:
    """An exact value in which a name that the model already has means that same symbol."""
    value = validation.checked_value(given, reserved=t.name)
    known = {spelled(symbol.name): symbol for symbol in definition.symbols}
    return value.xreplace({symbol: known.get(spelled(symbol.name), symbol) for symbol in value.free_symbols})


def checked(definition: Definition) -> Definition:
    parts = (*definition.changes, definition.speed, *definition.site_rates.expressions)
    if any(
        part.has(sympy.zoo, sympy.nan, sympy.I) or (part.is_number and sign_of(part) is None)
        for part in parts
    ):
        raise RatesymError("These values leave a rate undefined.")
    validation.check_signs(definition.rates, definition.states, definition.simplex)
    if definition.speed.is_number and sign_of(definition.speed) == -1:
        raise RatesymError(f"The overall rate must be 0 or more, not {definition.speed}.")
    for requirement in definition.site_rates.requirements:
        value = requirement.value
        if value.is_number and sign_of(value) not in ((1,) if requirement.strict else (0, 1)):
            raise RatesymError(f"In {definition.name}, {requirement.message}.")
    return definition


def new_value(definition: Definition, given: object, role: str) -> sympy.Expr:
    value = _value(definition, given)
    if isinstance(given, str) and value in definition.symbols:
        raise RatesymError(f"{definition.name} already has a parameter {given}. Give {role} another name.")
    return value


def with_rate(definition: Definition, rate: object) -> Definition:
    return checked(replace(definition, speed=definition.speed * new_value(definition, rate, "the rate")))


def with_site_rates(definition: Definition, suffix: str, given: Sequence[object] = ()) -> Definition:
    """`given` has values for the first parameters. The others get names that the model does not use."""
    distribution, count = distribution_for(suffix)
    arguments = distribution.arguments(count)
    if definition.site_rates.suffix:
        raise RatesymError(f"{definition.name} already has rates that vary across sites.")
    namer = Namer(symbol.name for symbol in definition.symbols)
    values = [
        new_value(definition, value, argument.meaning)
        for value, argument in zip(given, arguments, strict=False)
    ]
    values += [sympy.Symbol(namer.fresh(*argument.names)) for argument in arguments[len(values) :]]
    site_rates = distribution(tuple(values), count, definition.site_rates.invariant)
    return checked(replace(definition, name=definition.name + site_rates.suffix, site_rates=site_rates))


def with_invariant(definition: Definition, proportion: object) -> Definition:
    if definition.site_rates.invariant != 0:
        raise RatesymError(f"{definition.name} already has invariant sites.")
    site_rates = replace(definition.site_rates, invariant=new_value(definition, proportion, "the proportion"))
    return checked(replace(definition, name=f"{definition.name}+I", site_rates=site_rates))


def with_free_frequencies(analysis: Analysis) -> Definition:
    definition = analysis.definition
    generator = analysis.generator
    frequencies = tuple(sympy.Symbol(f"pi_{state}") for state in definition.states)
    if len(generator.classes) > 1 or not analysis.is_reversible:
        raise RatesymError(
            f"{definition.name} is not reversible and irreducible, so it has no exchangeabilities."
        )
    pi = analysis.stationary[0]
    if tuple(analysis.plain_stationary[0]) == definition.simplex.symbols:
        return definition
    if definition.simplex.symbols or {s.name for s in frequencies} & {s.name for s in definition.symbols}:
        raise RatesymError(f"{definition.name} already has frequencies among its parameters.")
    rates = [
        [
            analysis.factored.fraction(generator.entries[i][j] / pi[j]) * frequency
            for j, frequency in enumerate(frequencies)
        ]
        for i in range(generator.size)
    ]
    return replace(
        definition,
        name=f"{definition.name}+F",
        rates=with_diagonal(rates),
        simplex=Simplex(frequencies),
    )


def covarion(analysis: Analysis, switch_on: object, switch_off: object) -> Definition:
    definition = analysis.definition
    joining.check_size(2 * len(definition.states), f"The covarion of {definition.name}")
    on = new_value(definition, switch_on, "the switch")
    off = new_value(definition, switch_off, "the switch")
    switching = checked(Definition("The switch", ("on", "off"), with_diagonal([[0, off], [on, 0]])))
    base = joining.Part.of(analysis)
    switch = joining.Part.of(Analysis(switching))
    return checked(
        joining.modulated(base, switch, [sympy.S.One, sympy.S.Zero], f"{definition.name} covarion")
    )


def substituted(analysis: Analysis, given: Mapping[str, object]) -> Definition:
    definition = analysis.definition
    values = {}
    for symbol, value in analysis.parameters.assign(given).items():
        with located(symbol.name):
            values[symbol] = _value(definition, value)
    simplex = remaining_simplex(definition.simplex, values)
    replaced = {rate: at_values(rate, values) for rate in definition.changes}
    result = checked(
        replace(
            definition,
            rates=with_diagonal([[replaced.get(rate, rate) for rate in row] for row in definition.rates]),
            simplex=simplex,
            speed=at_values(definition.speed, values),
            site_rates=definition.site_rates.with_values(lambda value: at_values(value, values)),
            substitution_rate=definition.substitution_rate
            and at_values(definition.substitution_rate, values),
        )
    )
    if not definition.scaled:
        return result
    try:
        Analysis(result).require_mean_rate()
    except RatesymError:
        # Zero rates may have cut the states apart. The general model's scale still applies.
        speed = within_limits(analysis.plain_scale, values)
        if speed.has(sympy.zoo, sympy.nan):
            raise RatesymError("With these values the mean rate is zero, so Q cannot be scaled.") from None
        return replace(result, scaled=False, speed=speed)
    return result
