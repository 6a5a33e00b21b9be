"""The distributions of rates across sites, by their suffix in a model's name."""

import re

from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.substitution.site_rates.base import SiteRates
from ratesym.substitution.site_rates.discrete_gamma import DiscreteGamma
from ratesym.substitution.site_rates.free_rate import FreeRate
from ratesym.substitution.site_rates.gamma import ContinuousGamma

MAX_CATEGORIES = 64
# A 4 stands for any number of categories, and is the default where the bare letter is not listed.
DISTRIBUTIONS: dict[str, type[SiteRates]] = {
    "G": ContinuousGamma,
    "G4": DiscreteGamma,
    "R4": FreeRate,
}


def suffix_pattern() -> str:
    return "(?:" + "|".join(name.removesuffix("4") for name in DISTRIBUTIONS) + r")\d*"


def distribution_for(suffix: str) -> tuple[type[SiteRates], int]:
    """The distribution that a suffix such as +G4 names, and its number of categories."""
    found = re.fullmatch(r"\+?([A-Z]+)(\d{0,9})", str(suffix).strip().upper())
    if found and not found[2] and found[1] in DISTRIBUTIONS:
        return DISTRIBUTIONS[found[1]], 1
    if not found or f"{found[1]}4" not in DISTRIBUTIONS:
        known = listed(f"+{name}" for name in DISTRIBUTIONS)
        raise RatesymError(
            f"{shortened(suffix)} is no distribution of rates across sites. Those are {known}."
        )
    return DISTRIBUTIONS[f"{found[1]}4"], whole_number(
        int(found[2] or 4), "The number of categories", 1, MAX_CATEGORIES
    )
