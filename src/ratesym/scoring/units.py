"""The units of scores."""

import math
import re
from dataclasses import dataclass

from ratesym.core.errors import RatesymError, shortened


@dataclass(frozen=True)
class Units:
    """The unit of a score, as a multiple of a logarithm.

    Attributes
    ----------
    name : str
        Such as "bits/2".
    per : float
        A score is this many times the logarithm of the odds.
    base : int or None
        The base of that logarithm. None is e.
    """

    name: str
    per: float
    base: int | None

    @property
    def nats(self) -> float:
        """The size of one unit, in nats."""
        return (math.log(self.base) if self.base else 1.0) / self.per


def parse_units(given: str) -> Units:
    text = (
        re.sub(r"[\s*·_-]", "", str(given).lower()).replace("halfbit", "bit/2").replace("thirdbit", "bit/3")
    )
    if (found := re.fullmatch(r"bits?(?:/(\d{1,6}(?:\.\d+)?)s?)?", text)) and (per := float(found[1] or 1)):
        return Units("bits" if per == 1 else f"bits/{per:g}", per, 2)
    if text in ("10log10", "deciban", "decibans"):
        return Units("10log10", 10, 10)
    if text in ("nat", "nats"):
        return Units("nats", 1, None)
    raise RatesymError(
        f"There are no units {shortened(given)}. Use bits, bits/2, bits/3, …, 10log10 or nats."
    )
