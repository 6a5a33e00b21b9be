"""Export to JAX."""

from ratesym.codegen.differentiable.arrays import PYTHON_WORDS, module_text
from ratesym.codegen.export import Export

RESERVED = ""
CALLED = "jax jnp warnings"
LIBRARY = PYTHON_WORDS

_PRIMITIVES = """
def number(x):
    return jnp.asarray(x, dtype=float)

def sparse(size, places, values):
    return jnp.zeros(size * size).at[jnp.asarray(places)].set(values).reshape(size, size)

def product(A, B):
    return jnp.matmul(A, B, precision="highest")

def anywhere(condition):
    # One answer for a whole batch, so that a branch stays a branch under vmap.
    over_batch = jax.custom_batching.custom_vmap(lambda x: x.any())
    over_batch.def_vmap(lambda size, batched, conditions: (over_batch(conditions), False))
    return over_batch(jax.lax.stop_gradient(condition))

def repeat(step, state, count, lengths=(32, 32)):
    # Reverse mode needs loops of fixed length. These reach 1024 steps, and skip those that are not needed.
    if isinstance(count, int):
        return jax.lax.fori_loop(0, count, lambda _, state: step(*state), state)

    def run(state):
        if not lengths:
            return [jnp.where(count > 0, new, old) for new, old in zip(step(*state), state)]
        starts = jnp.arange(lengths[0]) * (lengths[1] if lengths[1:] else 1)
        return jax.lax.scan(lambda s, k: (repeat(step, s, count - k, lengths[1:]), None), state, starts)[0]

    return jax.lax.cond(anywhere(count > 0), jax.checkpoint(run), lambda state: state, state)

def broadcast(function, values):
    if not jax.config.jax_enable_x64:
        warnings.warn('32 bits give about 5 digits. Set "jax_enable_x64" in jax.config.', stacklevel=3)
    values = [number(x) for x in values]
    shape = jnp.broadcast_shapes(*[x.shape for x in values])
    values = [jnp.broadcast_to(x, shape) if x.ndim else x for x in values]
    for _ in shape:
        function = jax.vmap(function, [0 if x.ndim else None for x in values])
    return function(*values)
"""

_NAMES = {"xp": "jnp", "frozen": "jax.lax.stop_gradient", "lgamma": "jax.lax.lgamma"}


def write(export: Export) -> str:
    imports = "import warnings\n\nimport jax\nimport jax.numpy as jnp"
    note = "Turn on jax_enable_x64 first: 32 bits give about 5 digits, and a warning."
    return module_text(export, imports, _PRIMITIVES, _NAMES, note)
