"""The LogDet distance, which needs no model."""

from dataclasses import replace
from functools import cache

import sympy

from ratesym.algebra.linear import in_rows
from ratesym.checks.certificate import Certified
from ratesym.checks.distances import IsLogDet
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError
from ratesym.data.alphabets import DNA
from ratesym.derive.distances import (
    SATURATED,
    Estimator,
)
from ratesym.derive.log_distances import leibniz_determinant
from ratesym.derive.transition import scaled_transition
from ratesym.formulas.formula import Formula
from ratesym.substitution.definition import Definition, t, with_diagonal


def _equal_rates_transition() -> Certified:
    return scaled_transition(Definition("JC69", DNA, with_diagonal(sympy.ones(len(DNA)).tolist())))


@cache
def logdet() -> Estimator:
    """The paralinear distance of Lake 1994 and Lockhart et al. 1994, for DNA.

    For any Markov process along a path, det F = det P·Π r_i, and log det P = t·trace Q by Jacobi's formula.
    """
    size = len(DNA)
    table = sympy.Matrix(size, size, lambda i, j: sympy.Symbol(f"F_{DNA[i]}{DNA[j]}"))
    first, second = ([sympy.Add(*row) for row in side.tolist()] for side in (table, table.T))
    rows, columns = (
        {sympy.Symbol(f"{x}_{base}"): total for base, total in zip(DNA, totals, strict=True)}
        for x, totals in (("r", first), ("c", second))
    )
    determinant = sympy.Symbol("D")
    where = {**rows, **columns, determinant: table.det(method="berkowitz").expand()}
    value = -sympy.log(determinant / sympy.sqrt(sympy.Mul(*rows, *columns))) / size

    def relative(side: sympy.Matrix, totals: list[sympy.Expr]) -> sympy.Expr:
        """det P, as 1 + a polynomial in the chances of change, which keeps the digits of a small distance."""
        changes = {(i, j): sympy.Dummy() for i in range(size) for j in range(size)}
        moved = sympy.eye(size) + sympy.Matrix(with_diagonal(in_rows(list(changes.values()), size)))
        return (
            leibniz_determinant(moved.tolist())
            .expand()
            .xreplace({x: side[at] / totals[at[0]] for at, x in changes.items()})
        )

    ratios = relative(table, first), relative(table.T, second)
    requirements = (
        Requirement(total, "a base is absent from one of the sequences", strict=True)
        for total in (*first, *second)
    )
    inputs = (
        Parameters(())
        .preceded_by(*table)
        .requiring(*requirements, Requirement(ratios[0], SATURATED, strict=True))
    )
    formula = Formula.of(
        "d",
        "LogDet: the distance, from the proportions F of sites with each pair of bases",
        [value],
        where,
        (),
        certificate=IsLogDet(
            "exp(-8d) = (det F)²/Π r_i·c_i at every table, and at the table that JC69 implies it returns t",
            table.tolist(),
            _equal_rates_transition,
            t,
        ),
        inputs=inputs,
        plan=lambda: Recipe((-(sympy.log(ratios[0]) + sympy.log(ratios[1])) / (2 * size),), (), inputs),
    )
    plain = replace(formula, plan=lambda: Recipe((formula.explicit(),), (), inputs))
    return Estimator(
        formula, {table[i, j]: [(i, j)] for i in range(size) for j in range(size)}, ratios[:1], plain
    )


def is_logdet(name: object, has_values: bool = False) -> bool:
    """Whether this stands for LogDet, where a model's name could stand."""
    if (found := isinstance(name, str) and name.lower() in ("logdet", "paralinear")) and has_values:
        raise RatesymError("LogDet has no parameters.")
    return found


def logdet_distance() -> Formula:
    """Derive the LogDet (paralinear) distance for DNA.

    It is additive along a tree even where base composition drifts. With equal frequencies it estimates t.

    Returns
    -------
    Formula
        A scalar in the sixteen proportions F_AA to F_TT.

    Examples
    --------
    >>> logdet_distance().parameters[:3]
    (F_AA, F_AC, F_AG)
    """
    return logdet().distance


def logdet_variance() -> Formula:
    """Derive the variance of `logdet_distance` over n sites, by the delta method.

    Returns
    -------
    Formula
        A scalar in the sixteen proportions and n.

    Examples
    --------
    >>> logdet_variance().parameters[-1]
    n
    """
    return logdet().variance()
