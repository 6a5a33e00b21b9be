import re
from typing import NamedTuple

import numpy as np
import pytest
from oracles import ROOT

from ratesym.jit.call_graph import fingerprint
from ratesym.jit.compiling import JitFunction
from ratesym.jit.vectors import lane_count, larger, load, look_up, minus, plus, repeated, store

SOURCE = """
from ratesym.jit.markers import not_inlined
FACTOR = 2
def helper(x):
    return FACTOR * x
def entry(x):
    return helper(x) + 1
"""


def entry_of(source):
    namespace = {"__name__": "kernels"}
    exec(source, namespace)
    return namespace["entry"]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("def helper", "# Not inlined. zeros( helper( helper(\ndef helper", True),
        ("FACTOR = 2", "FACTOR = 2\nUNUSED = 1", True),
        ("FACTOR = 2", "FACTOR = 3", False),
        ("FACTOR = 2", "FACTOR = 2.0", False),
        ("FACTOR * x", "FACTOR + x", False),
        ("def helper", "@not_inlined\ndef helper", False),
    ],
)
def test_only_behaviour_names_the_cached_code(old, new, is_same):
    changed = entry_of(SOURCE.replace(old, new))
    assert (fingerprint(changed, ()) == fingerprint(entry_of(SOURCE), ())) == is_same


def test_kernels_of_one_name_stay_apart_and_the_original_stays_python():
    for factor in (2, 3, 2):
        kernel = JitFunction(entry_of(SOURCE.replace("= 2", f"= {factor}")), "int64(int64)")
        assert kernel.compiled()(10) == 10 * factor + 1
        assert kernel.interpreted(10**30) == 10**30 * factor + 1


def first_field(pair):
    return pair.first


def test_the_order_of_fields_is_never_stale():
    for fields in (["first", "second"], ["second", "first"]):
        pair = NamedTuple("Pair", [(name, int) for name in fields])(first=1, second=2)
        assert JitFunction(first_field, allocates=False).compiled(pair)(pair) == 1


def test_compiling_waits_for_enough_work():
    kernel = JitFunction(entry_of(SOURCE), "float64(float64)", patience=1.0)
    assert kernel.for_work(0.5) is kernel.for_work(5.0) is kernel.interpreted
    assert kernel.for_work(5.0) is kernel.machine_code
    assert JitFunction(entry_of(SOURCE), "float64(float64)", patience=1.0).repays(1.5)


def scores(values, table, keys, out):
    for start in range(0, len(values), lane_count(values)):
        summed = plus(load(values, start), look_up(table, 0, keys, start))
        store(out, start, larger(minus(summed, repeated(values, 100)), repeated(values, -120)))


def test_whole_numbers_saturate_compiled_or_not():
    rng = np.random.default_rng(1)
    values = rng.integers(-128, 128, 256, np.int8)
    table = rng.integers(-128, 128, 32, np.int8)
    keys = rng.integers(0, 32, 256, np.uint8)
    expected = np.maximum((values.astype(int) + table[keys]).clip(-128, 127) - 100, -120)
    for function in (scores, JitFunction(scores).compiled(values, table, keys, values)):
        out = np.zeros_like(values)
        function(values, table, keys, out)
        assert (out == expected).all()


def test_only_jit_imports_numba_and_only_one_file_its_insides():
    def importing(pattern):
        sources = (ROOT / "src/ratesym").rglob("*.py")
        return [path for path in sources if re.search(rf"(from|import) {pattern}\b", path.read_text("utf-8"))]

    assert {path.parent.name for path in importing("(numba|llvmlite)")} == {"jit"}
    assert [path.name for path in importing(r"numba\.core")] == ["numba_internals.py"]
