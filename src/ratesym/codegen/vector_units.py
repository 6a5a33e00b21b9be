"""What a compiled program uses in place of a library call that would stop it from being vectorised."""

from numpy import float64, int64


def reduced_exp(z: float) -> tuple[int, float]:
    """k and expm1(r), where z = k·ln(2) + r and |r| ≤ ln(2)/2. Estrin's scheme keeps the chain short."""
    # Adding 1.5·2^52 rounds to a whole number, and leaves it in the lowest bits.
    shifted = z * 1.4426950408889634 + 6755399441055744.0
    k = shifted - 6755399441055744.0
    r = (z - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    square = r * r
    fourth = square * square
    low = 1 / 2 + r * (1 / 6) + square * (1 / 24 + r * (1 / 120))
    middle = 1 / 720 + r * (1 / 5040) + square * (1 / 40320 + r * (1 / 362880))
    high = 1 / 3628800 + r * (1 / 39916800) + square * (1 / 479001600 + r * (1 / 6227020800))
    whole = int(float64(shifted).view(int64)) - 0x4338000000000000
    return whole, r + square * (low + fourth * (middle + fourth * high))


def exp(z: float) -> float:
    """Right to one unit in the last place."""
    z = -800.0 if z < -800.0 else z
    whole, rest = reduced_exp(800.0 if z > 800.0 else z)
    # Two factors, since 2^k alone may be out of range when the result is not.
    first = int64(((whole >> 1) + 1023) << 52).view(float64)
    second = int64((whole - (whole >> 1) + 1023) << 52).view(float64)
    return float((1 + rest) * first * second)


def exp_minus_one(z: float) -> float:
    """Right to two units in the last place, with one polynomial for every z."""
    z = -40.0 if z < -40.0 else z
    whole, rest = reduced_exp(710.0 if z > 710.0 else z)
    half = int64((whole + 1022) << 52).view(float64)
    return float(2 * (half * rest + (half - 0.5)))
