"""Gradients through exported JAX code, beside those through jax.scipy.linalg.expm, on one thread.

The work is the gradient of a pair's log-likelihood, Σ counts·log P(t), in t and every parameter.
"""

import os
import time

import timing

# isort: split
import jax
import jax.numpy as jnp
import numpy as np

import ratesym as rs

# XLA sizes its pool of threads by the cores that it may use, when it first runs.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
RNG = np.random.default_rng(1)
COUNTS = RNG.integers(1, 50, (4, 4)).astype(float)


def through_expm(t, exchangeabilities, frequencies):
    a, b, c, d, e, f = exchangeabilities
    pi = frequencies / frequencies.sum()
    rates = jnp.array([[0, a, b, c], [a, 0, d, e], [b, d, 0, f], [c, e, f, 0]]) * pi
    leaving = rates.sum(1)
    return jax.scipy.linalg.expm((rates - jnp.diag(leaving)) * (t / (pi @ leaving)))


PEERS = {
    "HKY85": lambda x: through_expm(x[0], [1, x[1], 1, 1, x[1], 1], x[2:]),
    "GTR": lambda x: through_expm(x[0], x[1:7], x[7:]),
}


def cpu_times(functions, values, calls):
    best = [float("inf")] * len(functions)
    for _ in range(15):
        for k, function in enumerate(functions):
            start = time.process_time()
            for _ in range(calls):
                function(values).block_until_ready()
            best[k] = min(best[k], (time.process_time() - start) / calls)
    return best


def compare(name):
    formula = rs.model(name).transition()
    space = {}
    exec(formula.code("jax", name="exported"), space)
    gradients = [
        jax.grad(lambda x, p=p: (COUNTS * jnp.log(p(x))).sum())
        for p in (lambda x: space["exported"](*x), PEERS[name])
    ]
    for count, calls in ((1, 500), (100, 20), (10_000, 1)):
        rates = RNG.uniform(0.5, 5, (count, len(formula.parameters) - 5))
        values = np.column_stack([RNG.uniform(0.01, 2, count), rates, RNG.dirichlet([10] * 4, count)])
        values = jnp.asarray(values[0] if count == 1 else values)
        functions = [jax.jit(g if count == 1 else jax.vmap(g)) for g in gradients]
        np.testing.assert_allclose(*(function(values) for function in functions), rtol=1e-8, atol=1e-8)
        ours, theirs = cpu_times(functions, values, calls)
        work = f"{name}'s gradient in JAX, " + ("one call" if count == 1 else f"{count:,} sets under vmap")
        print(
            f"| {work} | {timing.duration(ours)} | expm | {timing.duration(theirs)} | {theirs / ours:.1f} |"
        )


if __name__ == "__main__":
    timing.header()
    for model in PEERS:
        compare(model)
    (overhead,) = cpu_times([jax.jit(jnp.negative)], jnp.ones(6), 500)
    print(f"\nOf each single call, JAX's dispatch takes about {timing.duration(overhead)}.")
