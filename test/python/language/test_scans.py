"""Scans by the author's own function, against loops in NumPy."""

import numpy as np
import pytest

import iron
from iron import f32, i32, u8
from lanes import FLOOR, PLAIN, SUBGROUP, UNROLLED, spread
from twins import small, whole

N = iron.dim("N")


@iron.func
def then(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2


def check_recurrence(shape, axis, reverse, dtype, threads):
    @iron.kernel(threads=threads)
    def recur(a: iron.In[dtype, *shape], b: iron.In[dtype, *shape], h: iron.Out[dtype, *shape]):
        _, states = iron.associative_scan((whole(a), whole(b)), axis, then, reverse=reverse)
        iron.store(h, (0,) * h.ndim, states)

    rng = np.random.default_rng(0)
    a, b = rng.choice([-1, 1], shape).astype(dtype.numpy), small(rng, shape, dtype)
    expected, state = np.empty_like(b), 0
    for t in range(shape[axis])[:: -1 if reverse else 1]:
        state = a.take([t], axis) * state + b.take([t], axis)
        np.moveaxis(expected, axis, 0)[t] = state.squeeze(axis)
    np.testing.assert_array_equal(recur(a, b), expected)


RECURRENCES = [
    ((1000,), 0, False, i32, None),
    ((5, 37), 1, True, f32, None),
    ((33, 3, 6), 0, False, u8, None),
    ((4, 1), -1, False, i32, None),
    ((2, 7), 1, True, i32, 1),
]


@spread("shape, axis, reverse, dtype, threads", RECURRENCES, (FLOOR, SUBGROUP, UNROLLED[0], PLAIN))
def test_a_recurrence(lane, shape, axis, reverse, dtype, threads):
    check_recurrence(shape, axis, reverse, dtype, threads)


@pytest.mark.parametrize("case", RECURRENCES, ids=str)
def test_a_recurrence_in_the_interpreter(case, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    check_recurrence(*case)


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_the_function_is_a_helper_like_any_other(interpret, monkeypatch):
    """It reads dimensions and captured values, branches at run time, and may be a const."""
    monkeypatch.setenv("IRON_INTERPRET", interpret)
    limit = [20]

    @iron.func
    def capped(earlier, later):
        cap = limit[0]
        if N > 9:
            cap = N
        return iron.minimum(earlier + later, cap)

    @iron.func
    def latest(earlier, later):
        return iron.where(later != 0, later, earlier)

    @iron.kernel
    def scan(x: iron.In[i32, N], combine: iron.Const[capped, latest], y: iron.Out[i32, N]):
        iron.store(y, 0, iron.associative_scan(iron.load(x, 0, 16), 0, combine))

    x = np.int32([3, 0, 0, 5, 0, 7, 9, 0, 1, 0, 2])
    assert scan(x, latest).tolist() == [3, 3, 3, 5, 5, 7, 9, 9, 1, 1, 2]
    np.testing.assert_array_equal(scan(x), np.minimum(x.cumsum(), 11))
    for limit[0] in (20, 6):
        np.testing.assert_array_equal(scan(x[:9]), np.minimum(x[:9].cumsum(), limit[0]))


@iron.func
def halved(a, b):
    return (a + b) / 2


@iron.func
def first(a1, b1, a2, b2):
    return a1


@iron.func
def misspelt(a, b):
    return a.plus(b)


@pytest.mark.parametrize(
    ("count", "combine", "message"),
    [
        (1, halved, "halved returns a 4-element f32 tile where it took a 4-element i32 tile"),
        (2, first, "for each tile of the scan, which has 2, but returns 1"),
        (2, halved, "wrong call of halved"),
        (1, misspelt, r"return a\.plus\(b\)"),
        (1, max, "combines with an @iron.func"),
        (0, halved, "at least one tile"),
    ],
)
def test_slips(count, combine, message):
    @iron.kernel
    def scan(y: iron.Out[i32, 4]):
        iron.store(y, 0, iron.associative_scan((iron.arange(4),) * count, 0, combine)[0])

    with pytest.raises(iron.CompileError, match=message):
        scan()
