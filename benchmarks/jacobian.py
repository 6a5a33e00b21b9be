"""All first derivatives of P(t) at 10,000 parameter sets, beside JAX. Needs `pip install jax`."""

import os
import time

from timing import duration, header, report

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
os.environ["JAX_ENABLE_X64"] = "1"
if hasattr(os, "sched_setaffinity"):  # XLA sizes its pool of threads by the cores that it may use.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import jax
import jax.numpy as jnp
import numpy as np

import ratesym as rs

SETS = 10_000
UPPER = np.triu_indices(4, 1)
OFF_DIAGONAL = np.nonzero(1 - np.eye(4))


def cpu_times(*jobs, rounds=15):
    """Each job's best CPU time, with the jobs taking turns."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for k, job in enumerate(jobs):
            start = time.process_time()
            job()
            best[k] = min(best[k], time.process_time() - start)
    return best


def reversible(t, rates, frequencies):
    pi = frequencies / frequencies.sum()
    exchanges = jnp.zeros((4, 4)).at[UPPER].set(rates)
    exchanges += exchanges.T
    leaving = exchanges @ pi
    root = jnp.sqrt(pi)
    values, vectors = jnp.linalg.eigh(
        (exchanges * jnp.outer(root, root) - jnp.diag(leaving)) / (pi @ leaving)
    )
    return (vectors * jnp.exp(values * t)) @ vectors.T * root / root[:, None]


def gtr(x):
    return reversible(x[0], x[1:7], x[7:])


def hky(x):
    return reversible(x[0], jnp.ones(6).at[jnp.array([1, 4])].set(x[1]), x[2:])


def unrest(x):
    rates = jnp.zeros((4, 4)).at[OFF_DIAGONAL].set(x[1:])
    leaving = rates.sum(axis=1)
    rates -= jnp.diag(leaving)
    pi = jnp.linalg.solve(rates.T.at[3].set(1.0), jnp.eye(4)[3])
    return jax.scipy.linalg.expm(rates * x[0] / (pi @ leaving))


def compare(name, peer, method, rates, has_frequencies, rng):
    columns = [rng.uniform(0.01, 2, SETS), *rng.uniform(0.2, 5, (rates, SETS))]
    if has_frequencies:
        columns += list(rng.dirichlet([5] * 4, SETS).T)
    transition = rs.model(name).transition()
    start = time.process_time()
    ours = transition.jacobian().lambdify()
    found = ours(*columns)
    first_call = time.process_time() - start
    theirs = jax.jit(jax.vmap(jax.jacfwd(peer)))
    table = jnp.asarray(np.column_stack(columns))
    assert np.allclose(found, theirs(table), rtol=0, atol=1e-7)
    mine, other = cpu_times(lambda: ours(*columns), lambda: theirs(table).block_until_ready())
    work = f"All {len(columns)} first derivatives of {name}, {SETS:,} parameter sets"
    report(work, mine, f"JAX's `jit(vmap(jacfwd))` over `{method}`", other)
    return f"{name} {duration(first_call)}"


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    header()
    firsts = [
        compare("GTR", gtr, "eigh", 6, True, rng),
        compare("HKY85", hky, "eigh", 1, True, rng),
        compare("UNREST", unrest, "expm", 12, False, rng),
    ]
    print("\nThe first call, with any compiling:", ", ".join(firsts))
