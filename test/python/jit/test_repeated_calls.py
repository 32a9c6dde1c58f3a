"""A repeated call on device arrays skips most of Python's work, and must not skip its meaning."""

import gc
import weakref

import numpy as np
import pytest

import iron
import processes
from iron._runtime.device import Device
from iron._runtime.launch import Bundle, last_variant

N = iron.dim("N")
WIDTH = iron.dim("WIDTH", values=(4, 8))
OFFSET = 0.0


@iron.kernel
def scale(
    x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N], a: iron.f32, times: iron.Const[1, 2]
) -> None:
    i = iron.grid(iron.cdiv(N, 64))
    iron.store(y, (i * 64,), iron.load(x, (i * 64,), (64,)) * a * times + OFFSET)


@iron.kernel
def spread(
    x: iron.In[iron.i32, N, WIDTH],
    n: iron.i32,
    y: iron.Out[iron.i32, N, WIDTH],
    z: iron.Out[iron.i32, WIDTH, N],
) -> None:
    i = iron.grid(N)
    row = iron.load(x, (i, 0), (1, WIDTH)) + n
    iron.store(y, (i, 0), row)
    iron.store(z, (0, i), row.T)


HOST = np.arange(100, dtype=np.float32)


def test_a_repeat_takes_its_own_arrays_and_floats(monkeypatch):
    scale(iron.asarray(HOST), a=1.0)
    monkeypatch.delattr(Bundle, "launch")
    results = [scale(iron.asarray(HOST + n), a=float(n)) for n in range(5)]
    for n, y in enumerate(results):
        np.testing.assert_array_equal(y.numpy(), (HOST + n) * n)


def test_new_shapes_and_integers_are_repeats_but_other_listed_sizes_are_not(monkeypatch):
    host = np.arange(72, dtype=np.int32).reshape(9, 8)
    x = iron.asarray(host)
    for width in (4, 8):
        spread(x[:1, :width], 0)
    monkeypatch.delattr(Bundle, "launch")
    for rows in (0, 2, 7, 9):
        for width in (4, 8):
            view = np.s_[9 - rows :, -width:]
            y, z = spread(x[view], -rows)
            np.testing.assert_array_equal(y.numpy(), host[view] - rows, strict=True)
            np.testing.assert_array_equal(z.numpy(), host[view].T - rows, strict=True)


def test_a_repeat_is_refused_in_the_words_of_a_first_call():
    x = iron.asarray(np.zeros((3, 8), np.int32))
    for bad in ((x[0], 1), (x[:, :5], 1), (x, 2**31), (x, 2**70), (x[(None,) * 9], 1)):
        fresh, messages = spread._override(), []
        spread(x, 1)
        for kernel in (fresh, spread):
            with pytest.raises(iron.ArgumentError) as error:
                kernel(*bad)
            messages.append(str(error.value))
        assert messages[0] == messages[1]


@iron.kernel
def total(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, 512]) -> None:
    sums = iron.zeros((512,), iron.f32)
    for start in range(0, N, 512):
        sums += iron.load(x, (start,), (512,))
    iron.store(y, (0,), sums)


def test_a_repeat_reports_its_own_variant():
    x = iron.asarray(np.ones(1025, np.float32))
    chosen = []
    for view in (x[:1024], x[1:], x[:1024]):
        np.testing.assert_array_equal(total(view).numpy(), 2)
        variant = last_variant()
        bundle, arguments = total._prepare(view)
        assert variant.explanation == bundle.launch("total", arguments).variant.explanation
        chosen.append(variant.index)
    assert chosen[0] == chosen[2] != chosen[1]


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
