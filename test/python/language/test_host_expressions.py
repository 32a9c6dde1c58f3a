"""What the host works out for a launch means what it would in the kernel."""

import numpy as np
import pytest

import iron

(N,) = iron.dims("N")


def test_unsigned_comparisons():
    @iron.kernel
    def put(y: iron.InOut[iron.u32, N], large: iron.u32, signed: iron.i32):
        iron.require(large < 3_000_000_000, "too large")
        iron.require(large != 2_500_000_000, "not that one")
        iron.require(signed.astype(iron.u32) < 8, "outside")
        y[signed] = large

    y = np.zeros(8, np.uint32)
    put(y, 2_999_999_999, 7)
    assert y.tolist() == [0] * 7 + [2_999_999_999]
    refusals = {"too large": (3_000_000_000, 0), "not that": (2_500_000_000, 0), "outside": (5, -1)}
    for message, scalars in refusals.items():
        with pytest.raises(iron.ArgumentError, match=message):
            put(y, *scalars)


@pytest.mark.parametrize(("n", "expected"), [(1, [1, 1, 1, 1]), (-1, [-1, -1, 0, 0])])
def test_a_grid_may_choose(n, expected):
    @iron.kernel
    def fill(y: iron.InOut[iron.i32, N], n: iron.i32):
        y[iron.grid(N if n > 0 else 2)] = n

    y = np.zeros(4, np.int32)
    fill(y, n)
    assert y.tolist() == expected


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_a_parameter_may_share_its_name_with_a_function(interpret, monkeypatch):
    max = iron.dim("max")

    @iron.kernel
    def widen(x: iron.In[iron.i32, N], max: iron.i32, y: iron.Out[iron.i32, iron.maximum(N, max)]):
        iron.store(y, 0, iron.load(x, 0, 8))

    @iron.op
    def keep(x: iron.In[iron.i32, N], min: iron.i32, y: iron.Out[iron.i32, N]):
        widen(x[:min], N, y)

    monkeypatch.setenv("IRON_INTERPRET", interpret)
    assert keep(np.int32([5, 6, 7]), 2).tolist() == [5, 6, 0]
