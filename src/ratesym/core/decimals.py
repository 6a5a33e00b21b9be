"""Which exact numbers can be written as decimals, and which were most likely typed as one."""

_MOST_PLACES = 17


def decimal_places(denominator: int) -> int | None:
    """How many places a fraction in lowest terms takes, or None if that is too many or endless."""
    return next((places for places in range(_MOST_PLACES + 1) if 10**places % denominator == 0), None)


def suggests_decimals(denominator: int) -> bool:
    """Tenths and the like do. People type halves, quarters and thirds as fractions."""
    return denominator % 5 == 0 and decimal_places(denominator) is not None
