import numpy as np
import pytest
from scipy.linalg import expm, null_space

from ratesym.markov.portable.exponential import exponential, matrix_power
from ratesym.markov.powers import Squares, stochastic_power
from ratesym.markov.stationary import stationary_distribution, stationary_of_rates
from ratesym.markov.uniformisation import EQUAL_RATES, INTERPRETED, TransitionSeries, uniformised


def random_rates(size, reversible=False):
    rng = np.random.default_rng(size)
    rates = rng.random((size, size))
    if reversible:
        rates = (rates + rates.T) * rng.random(size)
    return rates - np.diag(rates.sum(axis=1))


def test_both_uniformisations_match_pade():
    rates = random_rates(9)
    times = np.array([0, 1e-9, 0.3, 7, 200])
    fastest, jump = uniformised(rates)
    series = TransitionSeries((jump + np.eye(9)) / 2, 2 * fastest, 1)
    out = np.empty((len(times), 81))
    assert series.fill(times, 200, EQUAL_RATES, 0.0, INTERPRETED, out) == []
    for time, row in zip(times, out, strict=True):
        portable = np.zeros(81)
        exponential(time * rates.ravel(), np.zeros(81), 9, 1, 1, 0, portable)
        for found in (row, portable):
            np.testing.assert_allclose(found, expm(time * rates).ravel(), rtol=1e-11)


@pytest.mark.parametrize("exponent", [1, 2, 13, 64, 1001])
@pytest.mark.parametrize("matrix", [uniformised(random_rates(3))[1], np.roll(np.eye(3), 1, axis=1)])
def test_powers_match_numpy(matrix, exponent):
    portable = np.zeros(9)
    matrix_power(matrix.ravel(), np.array([float(exponent)]), 3, 1, portable)
    for found in (
        stochastic_power(matrix, exponent),
        Squares(matrix).power(exponent),
        portable.reshape(3, 3),
    ):
        np.testing.assert_allclose(found, np.linalg.matrix_power(matrix, exponent), rtol=1e-11)


@pytest.mark.parametrize("reversible", [False, True])
def test_stationary_distribution_is_the_null_vector(reversible):
    rates = random_rates(50, reversible)
    (expected,) = null_space(rates.T).T
    expected = expected / expected.sum()
    np.testing.assert_allclose(stationary_of_rates(rates, range(50)), expected, rtol=1e-10)
    with_transient = np.block([[np.ones((1, 51))], [np.zeros((50, 1)), rates]])
    np.testing.assert_allclose(
        stationary_distribution(with_transient, range(1, 51)), [0, *expected], rtol=1e-10
    )
