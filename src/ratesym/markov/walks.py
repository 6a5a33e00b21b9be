"""Kernels that are run as they are for small jobs, and compiled for large ones."""

from numpy import float64, int32, int64, uint8
from numpy.typing import NDArray


def walk(
    cuts: NDArray[float64], targets: NDArray[int32], draws: NDArray[float64], state: int, out: NDArray[int32]
) -> None:
    """Walker's alias method: a draw picks a column, and its remainder one of that column's two targets."""
    width = cuts.shape[1]
    for step in range(len(draws)):
        scaled = draws[step] * width
        column = int(scaled)
        state = targets[state, column, int(scaled - column >= cuts[state, column])]
        out[step] = state


def count_words(
    text: NDArray[uint8],
    codes: NDArray[int64],
    shape: NDArray[int64],
    carried: NDArray[int64],
    counts: NDArray[int64],
) -> None:
    """Count, at each letter of FASTA text, the longest word that ends there, up to the model's length.

    A byte's code is its letter's number, -1 to skip it, -2 to break the word, or -3 to open a header.
    `shape` is the alphabet's size, the longest word, bits per letter, and the number of longest words.
    Words are numbered by length, then in base `size`. `carried` holds the state between pieces of text.
    """
    size, longest, bits, words = shape[0], shape[1], shape[2], shape[3]
    in_header, length, offset, word, recent, breaks = (
        carried[0],
        carried[1],
        carried[2],
        carried[3],
        carried[4],
        carried[5],
    )
    oldest, mask = bits * (longest - 1), (1 << bits) - 1
    for byte in text:
        code = codes[byte]
        if in_header:
            in_header = int64(byte != 10 and byte != 13)
        elif code >= 0:
            if length < longest:
                offset = offset * size + size if length else 0
                length += 1
            word = word * size + code - ((recent >> oldest) & mask) * words
            recent = ((recent & ((1 << oldest) - 1)) << bits) | code
            counts[offset + word] += 1
        elif code < -1:
            in_header, length, word, recent = int64(code == -3), 0, 0, 0
            breaks += code == -2
    carried[0], carried[1], carried[2], carried[3], carried[4], carried[5] = (
        in_header,
        length,
        offset,
        word,
        recent,
        breaks,
    )
