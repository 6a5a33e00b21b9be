"""Sequences that are like a given one, but unrelated to it."""

from collections.abc import Callable

import numpy

from ratesym.alignment.scheme import LetterCodes, Scheme
from ratesym.chains.sequences import SequenceModel, fit_sequence_model
from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.jit.compiling import jit_function
from ratesym.markov.sampling import Sampler
from ratesym.significance import shuffle_kernel

NULLS = ("shuffle", "window", "pairs", "background", "markov", "reverse")
Maker = Callable[[int, numpy.random.Generator], LetterCodes]
_PERMUTE = jit_function(
    shuffle_kernel.permute, "void(uint8[::1], int64, npy_rng, uint8[:, ::1])", first_patience=1.0
)


def null_maker(scheme: Scheme, codes: LetterCodes, null: str | SequenceModel, window: int) -> Maker:
    """A function from a count and an rng to that many rows."""
    if null == "markov":
        text = "".join(scheme.letters[code] for code in codes)
        null = fit_sequence_model([text], max_order=2, pseudocount=0, alphabet=scheme.matrix.alphabet)
    if isinstance(null, SequenceModel):
        return lambda count, rng: numpy.array(
            [scheme.encoded(null.sample(len(codes), rng).encode()) for _ in range(count)]
        )
    if null not in NULLS:
        raise RatesymError(
            f"The null must be a SequenceModel or one of {listed(NULLS)}, not {shortened(repr(null))}."
        )
    if null == "reverse":
        return lambda count, _: numpy.tile(codes[::-1], (count, 1))
    if null == "background":
        sampler = Sampler(scheme.matrix.background[None])
        return lambda count, rng: (
            sampler.step(numpy.zeros(count * len(codes), numpy.int32), rng)
            .astype(numpy.uint8)
            .reshape(count, -1)
        )
    width = {"shuffle": len(codes), "window": whole_number(window, "The window", 2, 10**9), "pairs": 0}[null]

    def shuffled(count: int, rng: numpy.random.Generator) -> LetterCodes:
        rows = numpy.tile(codes, (count, 1))
        seconds = len(codes) * (5e-6 + 3e-8 * count if width else 1e-5 * count)  # Uncompiled.
        _PERMUTE.for_work(seconds)(codes, width, rng, rows)
        return rows

    return shuffled
