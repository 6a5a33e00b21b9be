"""Models made of other models: products, unordered copies, and hidden rate classes."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import sympy

from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, listed, located, shortened, suggestion
from ratesym.core.names import Namer, spelled
from ratesym.models import joining, modifiers
from ratesym.models.building import from_function, joined_labels
from ratesym.models.catalogue import as_model
from ratesym.models.model import Model, Value
from ratesym.substitution.definition import Definition
from ratesym.substitution.validation import MAX_STATES, check_distinct_names, state_names


def product(
    *models: Model | str,
    rates: Sequence[Value] | None = None,
    shared: bool | str | Iterable[str] = True,
    name: str | None = None,
) -> Model:
    """Build the model of several parts that change independently, so that P(t) is their Kronecker product.

    Parameters
    ----------
    *models : Model or str
        Two or more models, or names from the catalogue. Each keeps its own scaling.
    rates : list, optional
        A factor for the rates of each part: a number, a new name or an expression.
    shared : bool or list of str
        Whether a parameter that several parts have is one parameter, or the names of those that are, with
        "pi" for the frequencies. The others get the number of their part, as in kappa_1 and kappa_2.
    name : str, optional
        What formulas and messages call the model.

    Returns
    -------
    Model
        It has a state for each combination, in the order AA, AC, AG, ….

    Examples
    --------
    >>> product("HKY85", "HKY85", shared="pi")
    <HKY85 × HKY85: 16 states; kappa_1, kappa_2, pi_A, pi_C, pi_G, pi_T>
    """
    if len(models) < 2:
        raise RatesymError("A product needs two or more models, as in product(K80, K80).")
    given = [_without_site_rates(as_model(model)) for model in models]
    joining.check_size(math.prod(len(model.states) for model in given), "The product")
    factors = _as_list([1] * len(given) if rates is None else rates, "rates")
    if len(factors) != len(given):
        raise RatesymError(
            f"The product has {len(given)} models but {len(factors)} rates. Give one for each."
        )
    parts = joining.parts_of([model.analysis for model in given], _separate(given, shared))
    states = joined_labels(
        [[model.states[i] for model, i in zip(given, state, strict=True)] for state in joining.tuples(parts)]
    )
    name = name or " × ".join(model.name for model in given)
    return _checked(joining.independent(parts, _factors(factors, parts), name, states))


def copies(model: Model | str, count: int, counting: str | None = None, name: str | None = None) -> Model:
    """Build the model of independent copies that cannot be told apart, such as the alleles of a genotype.

    Parameters
    ----------
    model : Model or str
        The model of one copy, which keeps its scaling, or a name from the catalogue.
    count : int
        The number of copies.
    counting : str, optional
        One state of a model that has two. The new states are then the numbers of copies in it, from 0.
    name : str, optional
        What formulas and messages call the model.

    Returns
    -------
    Model
        It has a state for each unordered combination, in the order AA, AC, AG, AT, CC, ….

    Examples
    --------
    >>> copies("K80", 2).states
    ('AA', 'AC', 'AG', 'AT', 'CC', 'CG', 'CT', 'GG', 'GT', 'TT')
    >>> gate = Model([["*", "a"], ["b", "*"]], ["shut", "open"])
    >>> copies(gate, 2, counting="open").rate_matrix
    Matrix([
    [-2*a,    2*a,    0],
    [   b, -a - b,    a],
    [   0,    2*b, -2*b]])
    """
    base = _without_site_rates(as_model(model))
    count = whole_number(count, "The number of copies", 1, MAX_STATES - 1)
    joining.check_size(math.comb(len(base.states) + count - 1, count), f"{count} copies of {base.name}")
    part = joining.Part.of(base.analysis)
    members = joining.multisets(part, count)
    if counting is None:
        states = joined_labels([[base.states[i] for i in state] for state in members])
    elif len(base.states) == 2 and str(counting) in base.states:
        counted = base.states.index(str(counting))
        members.sort(key=lambda state: state.count(counted))
        states = tuple(map(str, range(count + 1)))
    else:
        raise RatesymError(
            f"`counting` names one state of a model that has two. It is {shortened(counting)}, and the "
            f"states are {listed(base.states)}."
        )
    return _checked(joining.unordered(part, members, name or f"{count} copies of {base.name}", states))


def hidden_classes(
    model: Model | str,
    rates: int | Sequence[Value] | Mapping[str, Value] | None = None,
    switching: Model | Value | None = None,
    name: str | None = None,
) -> Model:
    """Build a model whose sites switch between hidden classes, each of which has its own rate.

    Parameters
    ----------
    model : Model or str
        The model within a class, or a name from the catalogue. If it is scaled, substitutions still average
        one per unit time, so only the ratios of the classes' rates count.
    rates : int, list or dict, optional
        The rate of each class, in order or by the class's name. A count gives the parameters r_1, r_2, ….
        By default each state of `switching` has a parameter, or there are two classes.
    switching : Model, number, str or sympy expression, optional
        A model whose states are the classes, or one rate for every switch, which by default is s.
    name : str, optional
        What formulas and messages call the model.

    Returns
    -------
    Model
        Its states are those of `model` in each class in turn, such as A_slow, …, A_fast, ….

    Examples
    --------
    >>> hidden_classes("K80", 3)
    <K80 in 3 classes: 12 states; kappa, r_1, r_2, r_3, s>
    """
    base = as_model(model)
    namer = base.analysis.namer(
        [str(s) for s in switching.parameters] if isinstance(switching, Model) else ()
    )
    labels = _class_names(rates, switching)
    joining.check_size(len(labels) * len(base.states), f"{base.name} in {len(labels)} classes")
    if not isinstance(switching, Model):
        with located("The rate of switching"):
            given = namer.fresh("s") if switching is None else switching
            rate = modifiers.new_value(base.definition, given, "the switch")
        switching = from_function(labels, lambda source, target: rate)
    parts = joining.parts_of([base.analysis, _without_site_rates(switching).analysis])
    class_rates = _factors(_class_rates(rates, labels, namer), parts)
    name = name or f"{base.name} in {len(labels)} classes"
    definition = joining.modulated(parts[0], parts[1], class_rates, name)
    return _checked(replace(definition, states=state_names(definition.states, len(definition.states))))


def _class_names(rates: object, switching: object) -> tuple[str, ...]:
    if isinstance(switching, Model):
        return switching.states
    if isinstance(rates, Mapping):
        return tuple(map(str, rates))
    if rates is None:
        return ("1", "2")
    count = len(_as_list(rates, "rates")) if isinstance(rates, Iterable) else rates
    return tuple(str(k + 1) for k in range(whole_number(count, "The number of classes", 2, MAX_STATES // 2)))


def _class_rates(rates: object, labels: tuple[str, ...], namer: Namer) -> list[object]:
    if isinstance(rates, Mapping):
        by_name = {str(label): rate for label, rate in rates.items()}
        if by_name.keys() != set(labels):
            raise RatesymError(
                f"The classes are {listed(labels)}, but there are rates for {listed(by_name)}."
            )
        return [by_name[label] for label in labels]
    if rates is None or (not isinstance(rates, Iterable) and rates == len(labels)):
        return [sympy.Symbol(namer.fresh(f"r_{label}")) for label in labels]
    if not isinstance(rates, Iterable) or len(values := _as_list(rates, "rates")) != len(labels):
        raise RatesymError(f"The classes are {listed(labels)}. Give a rate for each, not {shortened(rates)}.")
    return values


def _as_list(values: object, what: str) -> list[object]:
    if not isinstance(values, Iterable) or isinstance(values, str | Mapping | set):
        raise RatesymError(f"`{what}` must be a list, such as [1, 'r'], not {shortened(repr(values))}.")
    return list(values)


def _factors(given: Sequence[object], parts: Sequence[joining.Part]) -> list[sympy.Expr]:
    """Exact values. A bare name must be new, since a clash is more often a slip than a wish."""
    factors = []
    for number, value in enumerate(given, start=1):
        with located(f"Rate {number}"):
            exact = [modifiers.new_value(part.analysis.definition, value, "this rate") for part in parts]
            if exact[0].is_negative:
                raise RatesymError(f"it is {value}, and must be 0 or more.")
        factors.append(exact[0])
    return factors


def _separate(models: Sequence[Model], shared: object) -> set[sympy.Symbol]:
    """The parameters that several models have, and do not share."""
    uses = Counter(symbol for model in models for symbol in model.parameters)
    repeated = {symbol for symbol, count in uses.items() if count > 1}
    if isinstance(shared, bool):
        return set() if shared else repeated
    groups = {spelled(symbol.name): {symbol} for symbol in uses}
    if frequencies := {symbol for model in models for symbol in model.definition.simplex.symbols}:
        groups = {"pi": frequencies, "frequencies": frequencies} | groups
    for name in map(str, [shared] if isinstance(shared, str) else _as_list(shared, "shared")):
        if spelled(name) not in groups:
            raise RatesymError(
                f"Cannot share {shortened(name)}: the models' parameters are {listed(uses) or 'none'}."
                f"{suggestion(name, groups)}"
            )
        repeated -= groups[spelled(name)]
    return repeated


def _without_site_rates(model: Model) -> Model:
    if model.definition.is_mixture:
        raise RatesymError(
            f"{model.name} has rates that vary across sites, so it is no one rate matrix to build on. "
            "Build from the plain model, and add +G, +R or +I to the result."
        )
    return model


def _checked(definition: Definition) -> Model:
    check_distinct_names(definition.symbols)
    return Model.defined_by(modifiers.checked(definition))
