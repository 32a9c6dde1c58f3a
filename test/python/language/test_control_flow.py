"""Loops and early exits. The oracle is Python itself, running the same function on integers."""

import re

import numpy as np
import pytest

import iron
import lanes
from iron._jit.compile import emit_ir
from linking import every_instance

(N,) = iron.dims("N")


def collatz(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def break_and_continue(n):
    total = 0
    for i in range(n):
        if i % 3 == 0:
            continue
        if total > 40:
            break
        total += i
    return total


def nested_exits(n):
    total = 0
    for i in range(n, -2, -2):
        if i % 4 == 1:
            if n == 17:
                return -1
            if i == 5:
                break
            if i == 9:
                continue
            step = 3
        else:
            step = 5
        total += step
    return total


def first_factors(n):
    for a in range(2, n):
        b = a
        while a * b <= n:
            if a * b == n:
                return 100 * a + b
            if b > 7:
                break
            b += 1
    return 0


def endless_with_break(n):
    while True:
        n += 3
        if n % 7 == 0:
            last = 2 * n
            break
    return last + n


def endless_with_return(n):
    while True:
        if n >= 20:
            return n
        n = 2 * n + 9


def first_trip_only(n):
    for i in range(3, n):
        return i + n
    for _ in range(n):
        n += 50
        break
    while False:
        n = 0
    return n


def unrolled(n):
    total = 0
    for divisor in (2, 3, 5, 7):
        if n % divisor == 0:
            continue
        if n == 3 * divisor + 2:
            break
        if n == divisor + 6:
            return -divisor
        total += divisor
    return total * 10 + divisor


def either_exit(n):
    for i in range(4):
        n += i
        if n % 2:
            break
        else:
            continue
        n = None
    return n


def guards(n):
    if n < 0:
        return 0
    if n < 9:
        half = n // 2
    else:
        return 1
    if half:
        if n % 2:
            return half
        n += 100
    return n


def backwards(n):
    for i in reversed(range(2, n, 3)):
        n = 3 * n % 101 + i
    for i in reversed(range(5)):
        n = 2 * n + i
    for i, j in enumerate(range(4, 7)):
        n += (10, 20, 30)[i] * j
    return n


FUNCTIONS = [
    backwards,
    collatz,
    break_and_continue,
    nested_exits,
    first_factors,
    endless_with_break,
    endless_with_return,
    first_trip_only,
    unrolled,
    either_exit,
    guards,
]


@lanes.spread("name", [(function.__name__,) for function in FUNCTIONS])
def test_a_helper_does_what_python_does(lane, name):
    function = globals()[name]
    helper = iron.func(function)

    @iron.kernel
    def apply(y: iron.Out[iron.i32, N]):
        i = iron.grid(N)
        iron.store(y, i, helper(i - 3))

    y = np.zeros(40, np.int32)
    apply(y)
    assert y.tolist() == [function(n) for n in range(-3, 37)]
    lane.assert_ran()


@iron.func
def halved_below(tile, count, limit):
    while count > 0:
        if count == limit:
            return tile, -1
        tile, count = tile * 0.5, count - 1
    return tile + 1, count


@lanes.on(*lanes.TIERS, lanes.NARROW)
def test_tiles_pass_through_exits(lane, rng):
    @iron.kernel
    def k(x: iron.InOut[iron.f32, N, 24], limit: iron.i32):
        row = iron.grid(N)
        if row == 1:
            return
        tile, mark = halved_below(iron.load(x, (row, 0), (1, 24)), row, limit)
        for column in range(3):
            if row == 7 + column:
                return
            if row == 4 + column:
                break
            tile = tile + mark
        iron.store(x, (row, 0), tile)

    x = rng.integers(-9, 9, (12, 24)).astype(np.float32)
    expected = x.copy()
    for row in set(range(12)) - {1, 7, 8, 9}:
        tile, mark = halved_below.__wrapped__(x[row], row, 3)
        expected[row] = tile + mark * (row - 4 if 4 <= row < 7 else 3)
    k(x, 3)
    np.testing.assert_array_equal(x, expected)
    lane.assert_ran()


@lanes.on(*lanes.TIERS)
def test_a_dot_in_a_loop_that_breaks(lane, rng):
    @iron.kernel
    def k(x: iron.In[iron.f16, 32, N], y: iron.Out[iron.f32, 32, 32], stop: iron.i32):
        acc = iron.zeros((32, 32))
        for start in range(0, N, 32):
            if start >= stop:
                break
            a = iron.load(x, (0, start), (32, 32))
            acc = iron.dot(a, a.T, acc)
        iron.store(y, (0, 0), acc)

    x = rng.integers(-3, 4, (32, 160)).astype(np.float16)
    for stop in (0, 96, 999):
        part = x[:, :stop].astype(np.float64)
        np.testing.assert_array_equal(k(x, stop=stop), part @ part.T)
    lane.assert_ran(iron.f16)


@iron.func
def first_above(x, limit):
    for i in range(N):
        if x[i] > limit:
            return i
    return -1


@lanes.on(lanes.PLAIN, lanes.SUBGROUP, lanes.FLOOR)
def test_threads_that_take_different_exits_meet_again(lane):
    """Each reduction would be refused if a flag made the loop seem to differ between threads."""

    @iron.kernel(threads=16)
    def k(x: iron.In[iron.i32, N], y: iron.Out[iron.i32], stop: iron.i32):
        total, mine = 0, first_above(x, iron.tid())
        for i in range(N):
            total += iron.reduce_sum(mine)
            if i > 0:
                if i == stop:
                    break
                if stop < 0:
                    return
                if iron.tid() % 2:
                    continue
            mine += 1
        total += iron.reduce_sum(mine)
        if iron.tid() == 0:
            iron.store(y, (), total)

    x = np.array([1, 0, 5, 3, 9, 12], np.int32)
    start = sum(int(np.argmax(x > thread)) if thread < 12 else -1 for thread in range(16))
    assert k(x, stop=3) == 5 * start + 0 + 16 + 24 + 32 + 32


def structure(kernel):
    text = emit_ir(every_instance([kernel._definition]))
    return re.findall(r"(= )?scf\.(if|for|while)", text)


def test_common_exits_need_no_flags():
    @iron.kernel
    def k(y: iron.Out[iron.i32, N], n: iron.i32, stops: iron.Const[False]):
        if n < 0:
            return
        for i in range(N):
            if stops:
                break
            if i == n:
                continue
            iron.store(y, i, i)

    assert structure(k) == [("", "if"), ("", "for"), ("", "if")]


def test_paths_must_return_one_type():
    @iron.func
    def forgetful(n):
        if n > 0:
            return n

    @iron.kernel
    def k(n: iron.i32):
        n = forgetful(n)

    with pytest.raises(
        iron.CompileError, match="the result is a run-time i32 scalar in one .* None"
    ):
        structure(k)
