"""The same quantity as different programs and papers write it."""

from collections.abc import Mapping

import sympy

from ratesym.checks.conversions import AreSameRates, IsSameRatio
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.formulas.formula import Formula
from ratesym.models.catalogue import model

_PAIRS = ("AC", "AG", "AT", "CG", "CT", "GT")

# What each program calls the rates that it lists, in its order. A pair that is left out has rate 1.
_GTR_ORDERS: dict[str, dict[str, str]] = {
    "ratesym": dict(zip("abcdef", _PAIRS, strict=True)),
    "PAML": dict(zip("abcde", ("CT", "AT", "GT", "AC", "CG"), strict=True)),
    "IQ-TREE": {pair: pair for pair in _PAIRS[:5]},
    "RAxML": {pair: pair for pair in _PAIRS},
}
_RATIOS = {"kappa": "HKY85", "R": None, "F84": "F84"}


def _choice(given: str, known: Mapping[str, object]) -> str:
    for name in known:
        if str(given).lower().replace("-", "") == name.lower().replace("-", ""):
            return name
    raise RatesymError(f"Expected one of {listed(known)}, not {shortened(given)}.")


def gtr_conversion(source: str, target: str) -> Formula:
    """Convert GTR's rates from one program's order and scale to another's.

    Parameters
    ----------
    source, target : {"ratesym", "PAML", "IQ-TREE", "RAxML"}
        The two programs. Frequencies are not converted: PAML lists them as TCAG.

    Returns
    -------
    Formula
        The target's rates, in terms of the source's.

    Examples
    --------
    >>> gtr_conversion("PAML", "IQ-TREE").expr
    Matrix([[d/c, 1/c, b/c, e/c, a/c]])
    """
    source = _choice(source, _GTR_ORDERS)
    target = _choice(target, _GTR_ORDERS)
    given = {pair: sympy.Symbol(name) for name, pair in _GTR_ORDERS[source].items()}
    rates = dict.fromkeys(_PAIRS, sympy.S.One) | given
    reference = "AG" if target == "PAML" else "GT"
    entries = [rates[pair] / rates[reference] for pair in _GTR_ORDERS[target].values()]
    inputs = Parameters(()).preceded_by(*given.values())
    inputs = inputs.requiring(
        Requirement(rates[reference], f"{target} divides by the rate of {reference}", strict=True)
    )
    return Formula.of(
        "rate",
        f"GTR's rates for {target}, from those of {source}",
        entries,
        {},
        (tuple(_GTR_ORDERS[target]),),
        certificate=AreSameRates(
            "both lists give the same rate matrix, up to its scale",
            _PAIRS,
            _GTR_ORDERS[source],
            [*_GTR_ORDERS[target].values()],
        ),
        inputs=inputs,
        plan=lambda: Recipe(tuple(entries), (len(entries),), inputs),
    )


def kappa_conversion(source: str, target: str) -> Formula:
    """Convert between three measures of transition bias, for models with the same R.

    Parameters
    ----------
    source, target : {"kappa", "R", "F84"}
        HKY85's kappa, the expected ratio R of transitions to transversions, or F84's parameter.

    Returns
    -------
    Formula
        The target, in the frequencies and in an argument called kappa, R or K.

    Examples
    --------
    >>> float(kappa_conversion("R", "kappa").evalf(R=2, pi=[0.25] * 4))
    4.0
    """
    source = _choice(source, _RATIOS)
    target = _choice(target, _RATIOS)
    old, new = (sympy.Symbol("K" if name == "F84" else name) for name in (source, target))
    analysis = model("HKY85", scaled=False).analysis
    kappa = sympy.Symbol("kappa")
    analysis.renew_budget()
    generator = analysis.generator
    presenter = analysis.presenter()
    formulas = [model(name).ts_tv_ratio() if (name := _RATIOS[side]) else None for side in (source, target)]
    ratios = [formula.explicit() if formula else kappa for formula in formulas]
    before, after = (formula.certified() if formula else None for formula in formulas)
    # R is linear in each parameter.
    start, end = (generator.fraction(ratios[1].subs(kappa, value)) for value in (0, 1))
    solution = generator.reduced((generator.fraction(ratios[0]) - start) / (end - start))
    simplex = analysis.definition.simplex
    inputs = Parameters((old, *simplex.symbols), simplex)
    if source != "F84":
        inputs = inputs.requiring(Requirement(old, f"{old} must not be negative"))
    return Formula.of(
        new.name,
        f"{new} from {old}, for the same expected ratio of transitions to transversions",
        [presenter.collected(presenter.fraction(solution), {kappa}).subs(kappa, old)],
        presenter.where,
        (),
        certificate=IsSameRatio("both sides give the same certified R", before, after, kappa, old, simplex),
        inputs=inputs,
        plan=lambda: Recipe((analysis.stable(solution).subs(kappa, old),), (), inputs),
    )
