"""Reductions and scans of tiles, against NumPy."""

import math

import numpy as np
import pytest

import iron
from iron import bf16, f16, f32, i8, i32, i64, u8, u32, u64
from lanes import FLOOR, NARROW, PLAIN, SUBGROUP, TIERS, UNROLLED, WIDE, on, spread
from oracle import random
from twins import check_twins, small, whole

LANES = (*TIERS, NARROW, WIDE, UNROLLED[1])


def sums(xp, a, b):
    return a.sum(), a.sum(0), xp.sum(a, 1, keepdims=True), a.sum(axis=-1), a.sum((0, 2))


def extremes(xp, a, b):
    return a.max(), a.min(0), xp.max(a, 1), xp.min(a, -1, keepdims=True), a.min(keepdims=True)


def places(xp, a, b):
    return a.argmax(), a.argmin(0), xp.argmax(a, 1), xp.argmin(a, -1, keepdims=True)


def masks(xp, a, b):
    return (a > 7).any(), xp.any(a > 6, 0), xp.all(a, 1), a.all(-1, keepdims=True), (a < 0).sum()


def running(xp, a, b):
    return a.cumsum(0), xp.cumsum(a, 1), a.cumsum(axis=-1), a.cumsum()


def products(xp, a, b):
    return a.prod(0), xp.prod(a[:, :4], 1, keepdims=True), a[0, :2, :3].prod()


@spread(
    "function, dtype",
    [(f, t) for f in (sums, extremes, places, masks, running, products) for t in (f32, i32)]
    + [(sums, u8), (sums, iron.bool), (running, i8), (places, bf16), (extremes, f16)],
    LANES,
)
def test_every_axis(lane, function, dtype, rng):
    check_twins(function, small(rng, (3, 7, 11), dtype))
    lane.assert_ran(reduces=function is not running)


def whole_range(xp, a, b):
    return a.max(1), a.min(0), a.argmax(1), a.argmin(), a.sum(1), a.cumsum(1)


@spread("dtype", [(u32,), (i64,), (u64,), (i32,)], (FLOOR, SUBGROUP, PLAIN, NARROW))
def test_integers_use_all_their_bits(lane, dtype, rng):
    check_twins(whole_range, random(rng, (5, 37), dtype))
    lane.assert_ran(reduces=True)


def with_nans(xp, a, b):
    return a.max(1), a.min(1), a.argmax(1), a.argmin(1), a.argmax(), a.sum(1)


@on(PLAIN, SUBGROUP)
def test_nan_wins_and_the_first_of_equals(lane, rng):
    x = small(rng, (5, 45), f32)
    x[1, [30, 7]] = x[3, 44] = math.nan
    x[2], x[4, [3, 40]] = -math.inf, math.inf
    check_twins(with_nans, x)
    lane.assert_ran(reduces=True)


def without_nans(xp, a, b):
    return xp.nanmax(a, 1), xp.nanmax(a, 0, keepdims=True), xp.nanmax(a), xp.fmax(a, b)


@pytest.mark.filterwarnings("ignore:All-NaN")
@spread("dtype", [(f32,), (f16,), (f32,), (f16,), (i8,), (u32,), (i64,), (bf16,)])
def test_nanmax_and_fmax_pass_over_nan(lane, dtype, rng):
    a, b = (small(rng, (5, 45), dtype) for _ in "ab")
    if dtype.kind == "float":
        a[1, [30, 7]] = a[2] = a[:, 44] = b[2, :9] = b[0, 3] = math.nan
        a[3, :44], a[4, 5] = -math.inf, math.inf
    else:
        a = random(rng, (5, 45), dtype)
    check_twins(without_nans, a, b)
    lane.assert_ran(reduces=True)


@spread("dtype", [(f16,), (bf16,), (i8,)])
def test_small_dtypes_are_summed_in_32_bits(lane, dtype):
    wide = f32 if dtype.kind == "float" else i32

    @iron.kernel
    def total(x: iron.In[dtype, 1001], y: iron.Out[wide, 1002], peak: iron.Out[dtype, 1]):
        y[1001], peak[0] = whole(x).sum(), whole(x).max()
        iron.store(y, 0, whole(x).cumsum())

    y, peak = total(np.full(1001, 101, dtype.numpy))
    np.testing.assert_array_equal(y, [*range(101, 101102, 101), 101101])
    assert peak == 101
    lane.assert_ran(reduces=True)


@on(SUBGROUP, FLOOR)
def test_reductions_of_short_vectors(lane, rng):
    for function in (sums, places, running):
        check_twins(function, small(rng, (2, 3, 5), f32), threads=1)
    lane.assert_ran()


@spread(
    "kind, dtype, shape, threads",
    [
        ("sum", i32, (2, 16, 256), 64),
        ("max", f32, (3, 12, 128), 32),
        ("min", i64, (1, 32, 64), 128),
        ("sum", f32, (4, 8, 200), 64),
    ],
    lanes=(SUBGROUP, NARROW, WIDE, UNROLLED[1]),
)
def test_many_results_that_are_only_stored_are_dealt_to_lanes(
    lane, kind, dtype, shape, threads, rng
):
    (A, B, C), function = shape, getattr(iron, kind)

    @iron.kernel
    def reduce(x: iron.In[dtype, A, B, C], y: iron.Out[dtype, A, B]):
        first = iron.grid(1)
        iron.store(y, (first, 0), function(iron.load(x, (first, 0, 0), shape), axis=2) + 1)

    x = rng.integers(-99, 99, shape).astype(dtype.numpy)
    if kind == "max":
        x[1, 5, 77] = np.nan
    result = reduce._override({"threads": threads})(x)
    np.testing.assert_array_equal(result, getattr(x, kind)(axis=2) + 1)
