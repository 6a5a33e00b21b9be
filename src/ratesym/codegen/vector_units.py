"""What a compiled program uses in place of a library call that would stop it from being vectorised."""

from numpy import float64, int64


def exp(z: float) -> float:
    """2^k·exp(r), with |r| ≤ ln(2)/2. Right to one unit in the last place."""
    z = -800.0 if z < -800.0 else 800.0 if z > 800.0 else z
    # Adding 1.5·2^52 rounds to a whole number, and leaves it in the lowest bits.
    shifted = z * 1.4426950408889634 + 6755399441055744.0
    k = shifted - 6755399441055744.0
    r = (z - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    tail = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600 + r * (1 / 6227020800))))
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * tail))))
    # Two factors, since 2^k alone may be out of range when the result is not.
    whole = float64(shifted).view(int64) - 0x4338000000000000
    first = int64(((whole >> 1) + 1023) << 52).view(float64)
    second = int64((whole - (whole >> 1) + 1023) << 52).view(float64)
    return float((1 + (r + r * r * (1 / 2 + r * (1 / 6 + r * tail)))) * first * second)
