"""The two strands of DNA."""

from dataclasses import replace

from ratesym.alignment.result import PairAlignment
from ratesym.alignment.scheme import Scheme
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.data.alphabets import DNA, Alphabet

_CHOICES = {"both": ("plus", "minus"), "plus": ("plus",), "minus": ("minus",)}


def strands_of(scheme: Scheme, strand: str = "both") -> tuple[str, ...]:
    """The strands to try. Anything but DNA has only the plus strand."""
    if str(strand).lower() not in _CHOICES:
        raise RatesymError(f"The strand must be one of {listed(_CHOICES)}, not {shortened(repr(strand))}.")
    if scheme.matrix.alphabet == DNA:
        return _CHOICES[strand.lower()]
    if strand.lower() == "minus":
        raise RatesymError(f"Only DNA has a minus strand, and {scheme.matrix.name} is not for DNA.")
    return _CHOICES["plus"]


def on_strand(text: bytes, strand: str) -> bytes:
    """The text itself, or its reverse complement."""
    return text if strand == "plus" else Alphabet.of(DNA).reverse_complement(text)


def placed_on_strand(alignment: PairAlignment, strand: str, length: int) -> PairAlignment:
    """Place an alignment of one strand on the first sequence, which has `length` residues."""
    if strand == "plus":
        return alignment
    (start, end), second = alignment.spans
    return replace(alignment, spans=((length - end, length - start), second), strand=strand)
