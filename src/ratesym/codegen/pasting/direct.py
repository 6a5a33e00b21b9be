"""P(t) in a form that subtracts nothing, so that it needs neither an error bound nor a fallback.

If Q has one eigenvalue λ besides 0, and a limit L = P(∞), then P = L + (I - L)·exp(λt). An entry off the
diagonal is L·(-expm1(λt)), and one on it is a sum of two terms that are not negative. Where λ, L and the
diagonal of I - L are themselves written without subtraction, every entry is right to a few roundings, but
for the error in λt. Uniformisation starts from the same rounded rates, so it could not improve on that.
"""

from dataclasses import replace

import sympy

from ratesym.algebra.special import Continued
from ratesym.codegen.emitter import Emitter, Value
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import MatrixFunction, Recipe

METHOD = "closed form without subtraction"
_OVERFLOW = "the result is undefined or overflows"


def without_fallback(recipe: Recipe) -> Recipe | None:
    """The recipe with formulas in place of its matrix functions, or None if the argument does not apply."""
    if not recipe.functions or recipe.unknown is not None:
        return None
    chances = {
        *recipe.parameters.frequencies,
        *(s for function in recipe.functions for s in function.symbols),
    }
    if not all(_only_adds(entry, chances) for entry in set(recipe.entries)):
        return None
    forms: dict[sympy.Expr, sympy.Expr] = {}
    requirements = []
    for function in recipe.functions:
        if (found := _subtraction_free(function, recipe.parameters)) is None:
            return None
        entries, bounded = found
        forms.update(zip(function.symbols, entries, strict=True))
        requirements += [Requirement(value, _OVERFLOW) for value in bounded]
    return replace(
        recipe,
        entries=tuple(_with_forms(entry, forms) for entry in recipe.entries),
        parameters=recipe.parameters.requiring(*requirements),
        functions=(),
        watches_rounding=False,
    )


def _only_adds(node: sympy.Expr, chances: set[sympy.Symbol]) -> bool:
    """Whether it is a polynomial in probabilities, with no negative coefficient."""
    if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
        return all(_only_adds(part, chances) for part in node.args)
    return node in chances or bool(node.is_Rational and node >= 0)


def _with_forms(node: sympy.Expr, forms: dict[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """sympy would multiply out the forms, and so bring back their subtractions."""
    if not node.args:
        return forms.get(node, node)
    return node.func(*(_with_forms(part, forms) for part in node.args), evaluate=False)


def _factors(value: sympy.Expr, sign: int) -> set[sympy.Expr]:
    """The factors of the numerator, for a sign of 1, or of the denominator."""
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(sympy.factor_terms(value)))
    return {base for base, power in powers if not base.is_number and (sign * power).is_positive}


def _subtraction_free(
    function: MatrixFunction, parameters: Parameters
) -> tuple[list[sympy.Expr], list[sympy.Expr]] | None:
    """The entries, and the values that must not overflow."""
    terms = function.shortcuts.terms
    limit = function.shortcuts.limit
    if not (replace(function, shape=None).is_plain and terms and len(terms) == 1 and limit):
        return None
    eigenvalue, order, complement = terms[0]
    diagonal = range(0, len(limit), function.size + 1)
    weights = {*limit, *(complement[k] for k in diagonal)}
    decay = function.time * -eigenvalue
    shape = function.shape or sympy.S.One
    if order or function.late or any(value.has(Continued) for value in (decay, *weights)):
        return None
    known = {*parameters.frequencies, *(requirement.value for requirement in parameters.requirements)}
    emitter = Emitter({s: Value(f"x{k}", int(s in known)) for k, s in enumerate(parameters.symbols)})
    if not all((value := emitter.value(x)).safe and value.sign == 1 for x in (decay, shape, *weights)):
        return None
    positive = {f for need in parameters.requirements if need.strict for f in _factors(need.value, 1)}
    divisors = {
        factor
        for weight in weights
        for power in weight.atoms(sympy.Pow)
        for factor in _factors(power, -1) - positive
    }
    if not divisors <= _factors(-eigenvalue, 1):
        return None
    exponent = -decay
    if function.shape is not None:
        exponent = -shape * sympy.log(1 + decay / shape, evaluate=False)
    remaining = sympy.exp(exponent, evaluate=False)
    entries = [
        value + complement[k] * remaining
        if k in diagonal
        else sympy.Mul(value, 1 - remaining, evaluate=False)
        for k, value in enumerate(limit)
    ]
    # A time alone cannot give 0·∞. If its multiple overflows, the exponential is 0, as it should be.
    is_simple = function.shape is None and decay.as_coeff_Mul()[1].is_Symbol
    bounded = [] if is_simple else [decay / shape]
    if divisors:
        # They are 0 only where λ is, and then so is Q.
        moves = sympy.And(*(sympy.Gt(divisor, 0, evaluate=False) for divisor in sympy.ordered(divisors)))
        entries = [
            sympy.Piecewise((entry, moves), (int(k in diagonal), True), evaluate=False)
            for k, entry in enumerate(entries)
        ]
    if any(weight.atoms(sympy.Pow) for weight in weights):
        bounded.append(sympy.Add(*dict.fromkeys(entries), evaluate=False))
    return entries, bounded
