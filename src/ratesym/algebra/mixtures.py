"""The inverse of a weighted sum of exponentials, which gives distances under categories of rates."""

import flint
import sympy

from ratesym.algebra.balls import UNDEFINED, Ball, Computed, Routine

# Each of Newton's steps gains at least a factor of e in what is left of the fastest category.
_MOST_STEPS = 5000


class time_to_change(Computed):
    """time_to_change(c, w₁, r₁, w₂, r₂, …) is the x at which Σ wᵢ·(1 - exp(-rᵢ·x)) is c."""

    @property
    def categories(self) -> list[tuple[sympy.Expr, sympy.Expr]]:
        return list(zip(self.args[1::2], self.args[2::2], strict=True))

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        slope = sympy.Add(*(weight * rate * sympy.exp(-rate * self) for weight, rate in self.categories))
        if argindex == 1:
            return 1 / slope
        weight, rate = self.categories[argindex // 2 - 1]
        decay = sympy.exp(-rate * self)
        return (-weight * self * decay if argindex % 2 else decay - 1) / slope

    def routine(self) -> Routine:
        """The sum is concave in x, so Newton's steps rise steadily from 0."""
        span = range(len(self.categories))
        name = f"time_to_change_{len(span)}"
        changed = " - ".join(f"w{k} * expm1(-r{k} * x)" for k in span)
        slope = " + ".join(f"w{k} * r{k} * exp(-r{k} * x)" for k in span)
        arguments = ", ".join(f"w{k}: float, r{k}: float" for k in span)
        source = f"""def {name}(change: float, {arguments}) -> float:
    x = 0.0
    step = 1.0
    count = 0
    while abs(step) > 1e-10 * abs(x) and count < {_MOST_STEPS}:
        step = (change - (-{changed})) / ({slope})
        x = x + step
        count = count + 1
    return x
"""
        return Routine(name, self.args, (source,))

    def from_balls(self, arguments: list[Ball]) -> Ball:
        change, *others = (flint.acb(argument).real for argument in arguments)
        categories = list(zip(others[::2], others[1::2], strict=True))
        x = flint.arb(0)
        for _ in range(_MOST_STEPS):
            changed = -sum(weight * (-rate * x).expm1() for weight, rate in categories)
            step = (change - changed) / sum(weight * rate * (-rate * x).exp() for weight, rate in categories)
            if step.contains(0):
                return flint.acb(x + flint.arb(0, 2 * step.abs_upper()))
            x = (x + step).mid()
        return UNDEFINED
