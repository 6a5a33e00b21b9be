"""`evalf` and `eval --digits`, and values that are too extreme for them."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import mpmath
import pytest
import sympy
from oracles import example, matrix_model

import ratesym as rs


def mismatch(time):
    return -mpmath.expm1(-4 * mpmath.mpf(time) / 3) / 4


def test_threads_and_the_callers_precision():
    entry, jobs = (
        example("JC69").transition()["A", "C"],
        [(15 + 37 * (k % 7), 2.0 ** (k - 20)) for k in range(40)],
    )
    with mpmath.workdps(23), ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda job: entry.evalf(job[0], t=mpmath.mpf(job[1])), jobs))
        assert mpmath.mp.dps == 23
    with mpmath.workdps(300):
        assert all(
            abs(x / mismatch(t) - 1) < mpmath.mpf(10) ** -d for x, (d, t) in zip(found, jobs, strict=True)
        )


@pytest.mark.parametrize("time", [120, 3000])
def test_a_small_value_is_not_zero(time):
    found = rs.log_odds("JC69", "nats")["A", "C"].evalf(t=time)
    assert abs(found / -mpmath.exp(-mpmath.mpf(4) * time / 3) - 1) < 1e-12


@pytest.mark.parametrize("digits", [30, 10_000])
def test_json_keeps_its_digits(cli, digits):
    found = json.loads(cli("eval", "JC69", "-t", 3, "--digits", digits, "--json")[1], parse_float=Decimal)
    with mpmath.workdps(digits + 10):
        above, below = found["transition"][0][1].as_integer_ratio()
        error = mpmath.mpf(above) / below - mismatch(3)
        assert abs(error) < mpmath.mpf(10) ** -digits


@pytest.mark.parametrize(
    ("rate", "values"), [("exp(exp(exp(exp(a))))", {"a": 5}), ("a^b^c^d", dict.fromkeys("abcd", 9))]
)
def test_towers_are_refused(rate, values, cli, tmp_path):
    model = matrix_model(f"* {rate}; 1 *")
    for job in (model.subs, lambda **v: model.evalf(t=1, **v), lambda **v: model.lambdify()(t=1, **v)):
        with pytest.raises(rs.RatesymError):
            job(**values)
    (tmp_path / "Q.csv").write_text(f"*,{rate}\n1,*\n")
    options = [part for name, value in values.items() for part in ("--set", f"{name}={value}")]
    assert cli("eval", tmp_path / "Q.csv", "-t", 1, *options)[0] == 2


def test_a_rate_with_very_many_parameters():
    symbols = sympy.symbols("a:990")
    model = rs.Model([["*", sympy.Add(*symbols)], [1, "*"]])
    found = model.transition().lambdify(compiled=False)(t=1, **{s.name: 1 / 990 for s in symbols})
    assert found[0, 1] == pytest.approx(0.432332358381694, rel=1e-12)


def test_a_decay_that_no_precision_can_follow_is_refused():
    derivative = rs.model("HKY85").transition(closed_form=False).diff("kappa")
    with pytest.raises(rs.TooLargeError, match="too near to 0"):
        derivative.evalf(t=1e9, kappa=1, pi=[0.25] * 4)
