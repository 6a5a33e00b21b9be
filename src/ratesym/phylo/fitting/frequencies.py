"""A model's frequencies, counted from an alignment."""

import numpy
import sympy

from ratesym.algebra.simplex import Simplex
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import DNA
from ratesym.data.encoding import Codes, bases, state_counts
from ratesym.models.model import Model
from ratesym.phylo.fitting.coordinates import Values

# An absent state counts as this rare, which gives every formula its limit in place of 0/0.
_RAREST = 1e-30


def _proportions(counts: Vector) -> Vector:
    if not counts.any():
        return numpy.full(len(counts), 1 / len(counts))
    return numpy.maximum(counts / counts.sum(), _RAREST)


def frequency_labels(simplex: Simplex) -> list[str]:
    """What each frequency is named after, in lower case: pi_A gives a."""
    return [symbol.name.partition("_")[2].casefold() for symbol in simplex.symbols]


def is_by_position(simplex: Simplex, states: tuple[str, ...]) -> bool:
    """Whether the frequencies are those of the bases at each position of a codon, as in +F3X4."""
    by_position = [f"{base}{position}" for position in "123" for base in "acgt"]
    return len(states[0]) == 3 and frequency_labels(simplex) == by_position


def counted_frequencies(
    simplex: Simplex, states: tuple[str, ...], alignment: Alignment, codes: Codes
) -> Values:
    """Frequencies that are named after states or, in a codon model, after bases, or bases and positions."""
    if is_by_position(simplex, states):
        letters = bases(alignment)
        by_position = [state_counts(letters[:, k::3], len(DNA)).astype(float) for k in range(3)]
        frequencies = numpy.concatenate(list(map(_proportions, by_position)))
        return dict(zip(map(str, simplex.symbols), frequencies.tolist(), strict=True))
    if len(states[0]) == 3 and len(simplex.symbols) <= len(DNA):
        states = DNA
        codes = bases(alignment)
    places = {state.casefold(): k for k, state in enumerate(states)}
    labels = frequency_labels(simplex)
    if not set(labels) <= places.keys():
        raise RatesymError(
            f"The frequencies {listed(simplex.symbols, 4)} are not those of the states. Give them values."
        )
    counts = state_counts(codes, len(states))[[places[label] for label in labels]].astype(float)
    frequencies = _proportions(counts) * float(simplex.total)
    return dict(zip(map(str, simplex.symbols), frequencies.tolist(), strict=True))


def composition_parameters(model: Model, alignment: Alignment, codes: Codes) -> Values:
    """The frequencies, or parameters that the stationary distribution is linear in, like a GC content."""
    if model.definition.simplex.symbols:
        return counted_frequencies(model.definition.simplex, model.states, alignment, codes)
    counts = state_counts(codes, len(model.states)).astype(float)
    stationary = sympy.Matrix(model.analysis.plain_stationary[0])
    symbols = sorted(stationary.free_symbols, key=str)
    if not symbols:
        return {}
    jacobian = stationary.jacobian(symbols)
    if jacobian.free_symbols or jacobian.rank() < len(symbols):
        return {}
    offsets = numpy.array(stationary.xreplace(dict.fromkeys(symbols, 0)), float).ravel()
    # Pulled a hair towards equal frequencies, so that rounding cannot leave a rate below zero.
    wanted = _proportions(counts) * (1 - 1e-14) + 1e-14 / len(counts)
    solution = numpy.linalg.lstsq(numpy.array(jacobian, float), wanted - offsets)[0]
    return {symbol.name: float(value) for symbol, value in zip(symbols, solution, strict=True)}
