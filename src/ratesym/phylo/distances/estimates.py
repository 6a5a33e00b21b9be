"""Values for a model's parameters from a whole alignment."""

from collections.abc import Callable

import numpy
import sympy

from ratesym.algebra.simplex import Simplex
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import DNA
from ratesym.data.encoding import Codes, bases, state_counts
from ratesym.models.model import Model
from ratesym.phylo.distances.pair_likelihood import PairLikelihood

Values = dict[str, float]

# An absent state counts as this rare, which gives every formula its limit in place of 0/0.
_RAREST = 1e-30
_MOST_PAIRS = 300


def _shares(counts: Vector) -> Vector:
    return (
        numpy.maximum(counts / counts.sum(), _RAREST)
        if counts.any()
        else numpy.full(len(counts), 1 / len(counts))
    )


def observed_shares(simplex: Simplex, states: tuple[str, ...], alignment: Alignment, codes: Codes) -> Values:
    """Frequencies that are named after states or, in a codon model, after bases."""
    if len(states[0]) == 3 and len(simplex.symbols) <= len(DNA):
        states, codes = DNA, bases(alignment)
    places = {state.casefold(): k for k, state in enumerate(states)}
    labels = [symbol.name.partition("_")[2].casefold() for symbol in simplex.symbols]
    if not set(labels) <= places.keys():
        raise RatesymError(
            f"The frequencies {listed(simplex.symbols, 4)} are not those of the states. Give them values."
        )
    counts = state_counts(codes, len(states))[[places[label] for label in labels]].astype(float)
    return dict(
        zip(map(str, simplex.symbols), (_shares(counts) * float(simplex.total)).tolist(), strict=True)
    )


def observed_frequencies(model: Model, alignment: Alignment, codes: Codes) -> Values:
    """The model's frequencies, or parameters that its stationary law is linear in, like a GC content."""
    if model.definition.simplex.symbols:
        return observed_shares(model.definition.simplex, model.states, alignment, codes)
    counts = state_counts(codes, len(model.states)).astype(float)
    law = sympy.Matrix(model.analysis.plain_stationary[0])
    symbols = sorted(law.free_symbols, key=str)
    if not symbols or (slopes := law.jacobian(symbols)).free_symbols or slopes.rank() < len(symbols):
        return {}
    offsets = numpy.array(law.xreplace(dict.fromkeys(symbols, 0)), float).ravel()
    # Pulled a hair towards equal shares, so that rounding cannot leave a rate below zero.
    wanted = _shares(counts) * (1 - 1e-14) + 1e-14 / len(counts)
    solution = numpy.linalg.lstsq(numpy.array(slopes, float), wanted - offsets)[0]
    return {symbol.name: float(value) for symbol, value in zip(symbols, solution, strict=True)}


def joint_law(model: Model) -> Callable[[Values], Callable[[Vector], Vector]]:
    """From parameter values to F(t). Without reversibility, the pair's ancestor is taken to be midway."""
    transition, stationary = model.lambdify(), model.stationary().lambdify()
    is_reversible = model.reversibility().holds is True
    if not is_reversible and model.definition.is_mixture:
        raise RatesymError("Distances with +G or +I need a reversible model.")

    def at(values: Values) -> Callable[[Vector], Vector]:
        law = stationary(**values)[:, None]

        def joint(times: Vector) -> Vector:
            if is_reversible:
                return law * transition(times, **values)
            half = transition(times / 2, **values)
            return half.transpose(0, 2, 1) @ (law * half)

        return joint

    return at


def _sample_tables(codes: Codes, size: int) -> Vector:
    """Tables for all the pairs or, where there are many, for some spread evenly over the sequences."""
    count = len(codes)
    if count * (count - 1) // 2 <= _MOST_PAIRS:
        pairs = zip(*numpy.triu_indices(count, 1), strict=True)
    else:
        firsts = numpy.arange(_MOST_PAIRS) * count // _MOST_PAIRS
        pairs = zip(
            firsts, (firsts + 1 + numpy.arange(_MOST_PAIRS) * 7919 % (count - 1)) % count, strict=True
        )
    tables = []
    for i, j in pairs:
        both = (codes[i] >= 0) & (codes[j] >= 0)
        tables.append(
            numpy.bincount(codes[i, both].astype(int) * size + codes[j, both], minlength=size * size)
        )
    return numpy.array(tables, float).reshape(-1, size, size)


def shared_parameters(model: Model, codes: Codes, known: Values) -> Values:
    """The other parameters, by maximising the summed likelihood of pairs, each at its own distance."""
    from scipy.optimize import minimize

    free = [symbol for symbol in model.parameters if symbol.name not in known]
    is_positive = numpy.array([symbol in model.definition.never_negative for symbol in free])
    joint, tables = joint_law(model), _sample_tables(codes, len(model.states))
    met_a_boundary = False

    def values(point: Vector) -> Values:
        natural = numpy.where(is_positive, numpy.exp(numpy.clip(point, -12, 12)), point)
        return known | {symbol.name: float(value) for symbol, value in zip(free, natural, strict=True)}

    def cost(point: Vector) -> float:
        nonlocal met_a_boundary
        try:
            scores = PairLikelihood(joint(values(point)), codes.shape[1]).fit(tables)[2]
        except RatesymError:
            met_a_boundary = True
            return 1e6
        return float(-scores.sum() / max(tables.sum(), 1))

    starts = [
        numpy.where(is_positive, logarithm, other) for other in (0.0, 0.25, 1.0) for logarithm in (0.0, -1.0)
    ]
    if cost(start := min(starts, key=cost)) == 1e6:
        raise RatesymError(f"Cannot find values of {listed(free)} to start from. Give them values.")
    met_a_boundary = False
    point = minimize(cost, start, method="BFGS", jac="3-point", options={"gtol": 1e-7}).x
    if met_a_boundary:  # Gradients mislead beside values that make a rate negative.
        point = minimize(cost, point, method="Nelder-Mead", options={"adaptive": True, "fatol": 1e-10}).x
    found = values(point)
    notify(
        "Estimated from all pairs together: "
        + ", ".join(f"{s.name} = {found[s.name]:.6g}" for s in free)
        + "."
    )
    return found
