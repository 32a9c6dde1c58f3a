"""Forks, Ctrl-C and exits. Each test has a process of its own."""

import copy
import gc
import os
import signal
import sys
import threading
import time

import numpy as np
import pytest

import iron
import processes
from iron._jit.pool import Pool

N = iron.dim("N")
PROMPT = 10
"""Seconds, on a busy machine. All the work that is interrupted here would take minutes."""


@iron.kernel
def climb(steps: iron.i32, y: iron.InOut[iron.f32, N]) -> None:
    i = iron.grid(N)
    height = y[i]
    for _ in range(steps):
        height += iron.tanh(height * 0) + 1
    y[i] = height


@iron.kernel
def number(y: iron.Out[iron.i32, 7, 5, 67]) -> None:
    k, j, i = iron.grid(67, 5, 7)
    y[i, j, k] = (i * 5 + j) * 67 + k


@iron.kernel
def slow_to_compile(x: iron.InOut[iron.f32, 32, 32]) -> None:
    tile = iron.load(x, (0, 0), (32, 32))
    for step in tuple(range(400)):
        tile = iron.tanh(tile @ tile.T) + step
    iron.store(x, (0, 0), tile)


def climbed(steps, count=4):
    y = np.zeros(count, np.float32)
    climb(steps, y)
    return y.tolist()


def status_of_child(work):
    """The child ends as a script does, through the interpreter's exit."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.alarm(60)
    work()
    sys.exit(7)


def fork_before_and_after():
    def use_a_device():
        assert climbed(3) == [3] * 4

    statuses = [status_of_child(use_a_device)]
    arrays = [iron.asarray(np.zeros(4, np.float32)) for _ in range(2)]
    for array in arrays:
        climb(2, array)

    def try_everything():
        for action in (
            lambda: climb(2, arrays[0]),
            lambda: climbed(2),
            lambda: number(),
            lambda: arrays[0].numpy(),
            lambda: copy.copy(arrays[0]),
            lambda: iron.asarray([9], iron.f32),
            iron._runtime.device.Device,
        ):
            with pytest.raises(iron.DeviceError, match='"spawn" start method'):
                action()
        arrays.clear()
        gc.collect()

    with climb._lock, number._lock:  # As if other threads were compiling.
        statuses.append(status_of_child(try_everything))
    return statuses, [array.numpy().tolist() for array in arrays]


def test_a_child_has_a_device_only_if_its_parent_had_none():
    assert processes.call(fork_before_and_after) == ([7, 7], [[2] * 4] * 2)


def seconds_to_stop(work):
    """From Ctrl-C to the end of a later call."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    climbed(1)
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert climbed(5) == [5] * 4
    return time.monotonic() - start - 1


def long_calls():
    while True:
        climbed(60_000, 10**6)


def long_calls_in_a_pool():
    with Pool(2) as pool:
        pool.submit(long_compile)
        pool.submit(long_calls).result()


def long_compile():
    slow_to_compile(np.ones((32, 32), np.float32))


@pytest.mark.parametrize("work", [long_calls, long_compile, long_calls_in_a_pool])
def test_ctrl_c_is_prompt_and_leaves_the_process_usable(work):
    assert processes.call(seconds_to_stop, work) < PROMPT


def calls_with_a_handler_that_returns():
    seen = []
    signal.signal(signal.SIGINT, lambda *_: seen.append(True))
    climbed(1)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    while not seen:
        assert set(climbed(100, 20_000)) == {100}


def test_a_handler_that_raises_nothing_drops_nothing():
    processes.call(calls_with_a_handler_that_returns)


def test_a_grid_that_runs_in_timed_parts_is_covered_once():
    np.testing.assert_array_equal(number().reshape(-1), np.arange(7 * 5 * 67))
    assert set(climbed(1, 5000)) == {1}
