"""Shared by the benchmarks. Import it first: it pins the numeric libraries to one thread."""

import os
import subprocess
import tempfile
import time
from typing import NamedTuple

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"


def side_by_side(*jobs, rounds=7):
    """Each job's best time, with the jobs taking turns so that they meet the same load."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for k, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[k] = min(best[k], time.perf_counter() - start)
    return best


class Run(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def run_measured(*command):
    """By GNU time, since a child of Python starts with Python's own peak memory."""
    with tempfile.NamedTemporaryFile("r") as figures:
        start = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", figures.name, *map(str, command)]
        output = subprocess.run(timed, check=True, capture_output=True, text=True).stdout
        user, system, kilobytes = map(float, figures.read().split())
    return Run(output, time.perf_counter() - start, user + system, kilobytes / 1000)


def duration(seconds):
    unit, scale = next(
        ((u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= s), ("ns", 1e-9)
    )
    return f"{seconds / scale:.3g} {unit}"


def header():
    print("| Work | ratesym | Peer | Its time | Ratio |\n|---|---|---|---|---|")


def report(work, ours, peer, theirs, finished=True):
    """One row of a Markdown table."""
    over = "" if finished else "over "
    ratio = f"{theirs / ours:,.0f}" if theirs > 20 * ours else f"{theirs / ours:.1f}"
    print(f"| {work} | {duration(ours)} | {peer} | {over}{duration(theirs)} | {over}{ratio} |", flush=True)
