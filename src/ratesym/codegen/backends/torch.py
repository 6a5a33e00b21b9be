"""Export to PyTorch."""

from ratesym.codegen.differentiable.arrays import PYTHON_WORDS, module_text
from ratesym.codegen.export import Export

RESERVED = ""
CALLED = "torch"
LIBRARY = PYTHON_WORDS
OTHER_NAMES = ("pytorch",)

_PRIMITIVES = """
def number(x):
    return x.double() if torch.is_tensor(x) else torch.tensor(x, dtype=torch.float64)

def where(condition, first, second):
    return torch.where(condition, number(first), number(second))

def sparse(size, places, values):
    empty = torch.zeros(size * size, dtype=values.dtype)
    return empty.scatter(0, torch.tensor(places), values).reshape(size, size)

def largest(count):
    # One answer for a whole batch, so that it can end a loop under vmap.
    class Largest(torch.autograd.Function):
        forward = staticmethod(lambda x: x.max())
        setup_context = staticmethod(lambda context, inputs, output: None)
        vmap = staticmethod(lambda info, axes, x: (Largest.apply(x), None))

    return int(Largest.apply(count.detach().nan_to_num(0.0, 0.0))) if torch.is_tensor(count) else count

def repeat(step, state, count):
    for done in range(largest(count)):
        state = [torch.where(number(count) > done, new, old) for new, old in zip(step(*state), state)]
    return state

def broadcast(function, values):
    values = [number(x) for x in values]
    shape = torch.broadcast_shapes(*[x.shape for x in values])
    values = [x.expand(shape) if x.ndim else x for x in values]
    for _ in shape:
        function = torch.func.vmap(function, tuple(0 if x.ndim else None for x in values))
    return function(*values)
"""

_NAMES = {"xp": "torch", "frozen": "torch.detach", "lgamma": "torch.lgamma", "product": "torch.matmul"}


def write(export: Export) -> str:
    return module_text(export, "import torch", _PRIMITIVES, _NAMES, "The result is in float64.")
