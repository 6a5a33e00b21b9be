"""The probabilities of the states at the root of a tree, where they are not the stationary ones."""

import numbers

import numpy

from ratesym.core.errors import RatesymError, listed, located
from ratesym.data.inputs import FrequenciesLike
from ratesym.markov.reachability import closed_classes
from ratesym.substitution.definition import Definition
from ratesym.substitution.starts import start_from

type RootLike = str | int | FrequenciesLike
"""A state, "stationary", "equal", or a probability for each state: in order, by name or as text."""

# None stands for the stationary distribution, which moves with the parameters.
type Root = tuple[float, ...] | None


def root_distribution(definition: Definition, given: RootLike | None) -> Root:
    if isinstance(given, numbers.Integral):  # States are often 0 and 1.
        given = str(given)
    is_keyword = isinstance(given, str) and given not in definition.states
    if given is None or (is_keyword and str(given).strip().casefold() == "stationary"):
        return None
    with located("The root"):
        entries = start_from(definition, given).entries  # type: ignore[arg-type]
        if unknown := [entry for entry in entries if not entry.is_number]:
            raise RatesymError(f"Its probabilities must be numbers, not {listed(unknown, 3)}.")
    return tuple(map(float, entries))


def has_long_run_rate(definition: Definition) -> bool:
    """Whether there is one stationary distribution, and changes go on under it."""
    is_possible = numpy.array([[rate != 0 for rate in row] for row in definition.rates])
    closed = closed_classes(is_possible)
    return len(closed) == 1 and len(closed[0]) > 1


def scaling_with_root(definition: Definition, root: Root, scaled: bool | None) -> bool | None:
    """A model that has no mean rate to scale by is by default taken as written."""
    return False if scaled is None and root is not None and not has_long_run_rate(definition) else scaled
