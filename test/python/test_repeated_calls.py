"""A repeated call on device arrays skips most of Python's work, and must not skip its meaning."""

import gc
import weakref

import numpy as np
import pytest

import iron
import processes
from iron._device import Device
from iron._launch import Bundle

N = iron.dim("N")
OFFSET = 0.0


@iron.kernel
def scale(
    x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N], a: iron.f32, times: iron.Const[1, 2]
) -> None:
    i = iron.grid(iron.cdiv(N, 64))
    iron.store(y, (i * 64,), iron.load(x, (i * 64,), (64,)) * a * times + OFFSET)


HOST = np.arange(100, dtype=np.float32)


def test_a_repeat_takes_its_own_arrays_and_floats(monkeypatch):
    scale(iron.asarray(HOST), a=1.0)
    monkeypatch.delattr(Bundle, "launch")
    results = [scale(iron.asarray(HOST + n), a=float(n)) for n in range(5)]
    for n, y in enumerate(results):
        np.testing.assert_array_equal(y.numpy(), (HOST + n) * n)


def test_other_views_consts_and_globals_are_not_taken_for_a_repeat(monkeypatch):
    x = iron.asarray(HOST)
    for _ in range(2):
        for view in (slice(None), slice(None, None, -1), slice(1, 51), slice(2, 52)):
            for times in (1, 2):
                y = scale(x[view], a=3.0, times=times)
                np.testing.assert_array_equal(y.numpy(), HOST[view] * 3 * times)
    monkeypatch.setitem(globals(), "OFFSET", 7.0)
    np.testing.assert_array_equal(scale(x, a=3.0, times=1).numpy(), HOST * 3 + 7)


def test_a_repeat_is_still_checked():
    x, y = iron.asarray(HOST), iron.asarray(HOST)
    scale(x[:50], y[10:60], 1.0)
    with pytest.raises(iron.ArgumentError, match="overlap"):
        scale(x[:50], x[10:60], 1.0)
    with Device(), pytest.raises(iron.ArgumentError, match="another"):
        scale(x[:50], y[10:60], 1.0)


def test_a_kernel_keeps_no_array_of_its_calls():
    x = iron.asarray(HOST)
    buffer = weakref.ref(x._buffer)
    for _ in range(2):
        scale(x, a=1.0)
    del x
    gc.collect()
    assert buffer() is None


def leave_launches_running():
    x = iron.asarray(HOST)
    globals()["kept"] = [scale(x, a=float(n)) for n in range(600)]


def test_exit_with_launches_running():
    processes.call(leave_launches_running)
