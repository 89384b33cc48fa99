"""Kernels have their own optimisation and cache, and must still mean what the Python means."""

import os
import subprocess
import sys

import numpy as np

import mgraph


def allocate_and_compare(x, count):
    table, flags = np.zeros((np.int32(count), 3), np.float32), np.zeros(count, np.bool_)
    cells = np.empty((2, count, 2))
    for i in range(count):
        table[i, 1], flags[i] = max(x[i], i, 0.5), min(i, np.uint32(2)) < 2
        cells[0, i, 0] = cells[1, i, 1] = min(x[i], 1.0)
        cells[0, i, 1] = cells[1, i, 0] = max(np.int32(-i), -2)
    cells[-1, np.uint8(1), -2], table[-count, np.int8(-1)] = count / 2 - x[-4], flags[0]
    strided = cells[:, ::2, 1]
    strided[1, -1] = strided[0, 1] * np.uint64(3) + (np.uint64(2) > -count)
    return table, flags, cells, np.zeros(2, dtype=np.int8), max(flags[0], flags[-1])


def test_a_kernel_agrees_with_python():
    x = np.array([-1.0, 7.0, 0.25, np.nan, np.inf])
    compiled = mgraph.kernel(allocate_and_compare)
    for found, expected in zip(compiled(x, 5), allocate_and_compare(x, 5), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


def test_a_cached_kernel_may_hash_and_be_called_by_a_new_one(tmp_path):
    (tmp_path / "example.py").write_text(
        "import mgraph\n"
        "@mgraph.kernel\ndef first(x):\n    return x\n"
        "@mgraph.kernel\ndef second(x):\n    return first(x) + 1\n"
        "@mgraph.kernel\ndef third(x):\n    return hash(x) == hash('a')\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for calls in ("first(2), third('a')", "first(2), third('a'), second(2)"):
        line = [sys.executable, "-c", f"from example import *; print({calls})"]
        printed = subprocess.check_output(line, cwd=tmp_path, env=environment, text=True)
    assert printed.split() == ["2", "True", "3"]
