"""Tile sorts, against NumPy's stable sort."""

import numpy as np
import pytest

import iron
from iron import bf16, f16, f32, i8, i32, u32, u64
from lanes import FLOOR, PLAIN, SUBGROUP, UNROLLED, spread
from twins import whole


def awkward(shape, dtype):
    """Few distinct values, with the dtype's extremes among them."""
    if dtype.kind == "float":
        tiny = np.array(1, f"u{dtype.bits // 8}").view(dtype.numpy)
        pool = np.array([-np.inf, -2.5, -0.0, 0, tiny, 1, 7, np.inf, np.nan, -np.nan], dtype.numpy)
    else:
        limits = np.iinfo(dtype.numpy)
        pool = np.array([limits.min, limits.max, limits.max // 2 + 1, 0, 1, 5], dtype.numpy)
    return np.random.default_rng(0).choice(pool, shape)


def check(shape, axis, k, descending, dtype, threads):
    kept = (*shape[:axis], k or shape[axis], *shape[axis + 1 :])

    @iron.kernel(threads=threads)
    def order(x: iron.In[dtype, *shape], y: iron.Out[dtype, *kept], at: iron.Out[i32, *kept]):
        if k:
            values, indices = iron.topk(whole(x), k, axis, largest=descending)
        else:
            values, indices = iron.sort(whole(x), axis, descending=descending)
        iron.store(y, (0,) * y.ndim, values)
        iron.store(at, (0,) * y.ndim, indices)

    x = awkward(shape, dtype)
    _, ranks = np.unique(x.astype(np.float64) if dtype.kind == "float" else x, return_inverse=True)
    expected = np.argsort(-ranks if descending else ranks, axis, kind="stable")
    expected = expected.take(range(kept[axis]), axis)
    values, indices = order(x)
    np.testing.assert_array_equal(indices, expected)
    assert values.tobytes() == np.take_along_axis(x, expected, axis).tobytes()


CASES = [
    ((1000,), 0, None, False, f32, None),
    ((5, 100), 1, 7, True, f32, None),
    ((13, 3, 2), 0, None, True, bf16, None),
    ((3, 33), 1, 30, False, u64, None),
    ((40, 6), 0, 1, False, u32, None),
    ((2, 5), 1, None, True, f16, 1),
    ((4, 1), 1, None, False, i8, None),
    ((8,), 0, 3, True, i32, 1),
]


@spread("shape, axis, k, descending, dtype, threads", CASES, (FLOOR, SUBGROUP, UNROLLED[0], PLAIN))
def test_order(lane, shape, axis, k, descending, dtype, threads):
    check(shape, axis, k, descending, dtype, threads)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_order_in_the_interpreter(case, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    check(*case)
