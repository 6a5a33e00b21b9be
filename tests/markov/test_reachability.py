import math

import numpy as np
import pytest
from scipy.sparse import csgraph

from ratesym.markov import reachability


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_against_scipy(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 80))
    possible = rng.random((size, size)) < rng.uniform(0.5, 3) / size
    steps = csgraph.shortest_path(possible.astype(float), unweighted=True)
    reached = np.isfinite(steps)
    classes = sorted({tuple(np.flatnonzero(row)) for row in reached & reached.T})
    assert list(map(tuple, reachability.communicating_classes(possible))) == classes
    closed = [group for group in classes if reached[group[0]].sum() == len(group)]
    assert list(map(tuple, reachability.closed_classes(possible))) == closed
    assert reachability.reachable_sets(possible) == [set(np.flatnonzero(row)) for row in reached]
    assert (reachability.leads_to(possible, [0, size - 1]) == reached[:, [0, -1]].any(axis=1)).all()
    assert reachability.diameter(possible) == max(steps[reached].max(), 1)
    for target in range(size):
        path = reachability.shortest_path(possible, 0, target)
        assert (len(path) - 1 if path else math.inf) == steps[0, target]
        assert not path or (possible[path[:-1], path[1:]].all() and path[0] == 0 and path[-1] == target)


@pytest.mark.parametrize(("size", "chord"), [(6, 6), (12, 8), (12, 9), (7, 3), (3000, 1000)])
def test_period_of_two_cycles(size, chord):
    possible = np.roll(np.eye(size, dtype=bool), 1, axis=1)
    possible[chord - 1, 0] = True
    assert reachability.period(possible) == math.gcd(size, chord)
    assert reachability.closed_classes(possible) == [list(range(size))]
