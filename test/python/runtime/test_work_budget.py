"""Launches that are cut by their grids to keep each submission short."""

import numpy as np
import pytest

import iron
from iron._runtime.device import Device

M, N = iron.dims("M N")


@iron.kernel
def doubled(x: iron.In[iron.f32, M, N], y: iron.Out[iron.f32, M, N], flops: iron.i32) -> None:
    i, j = iron.grid(M, iron.cdiv(N, 32))
    iron.cost(flops=flops * M, bytes=0)
    iron.store(y, (i, j * 32), iron.load(x, (i, j * 32), (1, 32)) * 2)


@pytest.mark.parametrize("budget", [1, 700, 7000])
def test_watchdog_pieces_give_the_same_bits(monkeypatch, rng, budget):
    monkeypatch.setenv("IRON_WORK_BUDGET", str(budget))
    x = rng.standard_normal((23, 150), np.float32)
    with Device():
        np.testing.assert_array_equal(doubled(x, flops=1000), 2 * x)


def test_the_declared_cost_decides_the_pieces(monkeypatch):
    monkeypatch.setenv("IRON_WORK_BUDGET", str(10**9))
    x = np.ones((70_000, 1), np.float32)
    with Device():
        np.testing.assert_array_equal(doubled(x, flops=1), 2 * x)
        with pytest.raises(iron.DeviceError, match="65536 dispatches to stay within the work"):
            doubled(x, flops=10**9)


@pytest.mark.parametrize("text", ["0", "-1", "1e9", "lots"])
def test_a_bad_budget_is_named(monkeypatch, text):
    monkeypatch.setenv("IRON_WORK_BUDGET", text)
    with pytest.raises(iron.ArgumentError, match="IRON_WORK_BUDGET must be a positive integer"):
        Device()
