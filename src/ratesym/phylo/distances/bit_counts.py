"""A compiled kernel: pair tables from one bit for each site and state."""

from numpy import float64, intp, uint64
from numpy.typing import NDArray


def ones_in(word: uint64) -> uint64:
    """LLVM recognises this idiom, and uses the processor's own instruction where there is one."""
    word = word - ((word >> uint64(1)) & uint64(0x5555555555555555))
    word = (word & uint64(0x3333333333333333)) + ((word >> uint64(2)) & uint64(0x3333333333333333))
    word = (word + (word >> uint64(4))) & uint64(0x0F0F0F0F0F0F0F0F)
    return (word * uint64(0x0101010101010101)) >> uint64(56)


def count_pairs(
    planes: NDArray[uint64], first: NDArray[intp], second: NDArray[intp], out: NDArray[float64]
) -> None:
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        for row in range(planes.shape[1]):
            for column in range(planes.shape[1]):
                total = uint64(0)
                for word in range(planes.shape[2]):
                    total += ones_in(planes[i, row, word] & planes[j, column, word])
                out[pair, row, column] = total
