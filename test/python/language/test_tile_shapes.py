"""Rearranging and indexing tiles, and their bits, against NumPy."""

import numpy as np

import iron
from iron import bf16, f16, f32, i8, i16, i32, i64, u8, u16, u32, u64
from lanes import FLOOR, NARROW, PLAIN, SUBGROUP, TIERS, UNROLLED, on, spread
from oracle import random
from twins import check_twins, small, whole

WITH_64_BITS = (PLAIN, SUBGROUP)


def reshapes(xp, a, b):
    return (
        a.reshape(10, 9),
        a.reshape(-1),
        xp.reshape(a, (5, -1, 2)),
        a.reshape(1, 3, 5, 1, 6),
        a.transpose(1, 2, 0).reshape(15, 6),
        xp.transpose(a),
        a.transpose((0, -1, 1)),
        a[1:2, 2:3, 3:4].reshape(()),
    )


def slices(xp, a, b):
    return a[1:], a[:, ::2, 1:-1], a[::-1, None, 4:0:-3], a[..., 5:99], a[:, -2:].T, a[::7]


def elements(xp, a, b):
    return a[2], a[:, -1], a[..., 3], a[1, 4, 5], a[0, 1:4, None, 2], a[1, 2, 3][None]


def joins(xp, a, b):
    return (
        xp.concatenate((a, a[:1], a)),
        xp.concatenate([a[:, :2], a], axis=1),
        xp.concatenate((a[..., 3:], a[..., :3]), -1),
        xp.concatenate((a[0, 0, 0][None], a[1, 1])),
    )


@spread(
    "function, dtype",
    [(f, t) for f in (reshapes, slices, elements, joins) for t in (f32, i8, f16)]
    + [(reshapes, iron.bool), (elements, iron.bool), (joins, bf16), (slices, u16)],
    (*TIERS, NARROW),
)
def test_rearranging(lane, function, dtype, rng):
    check_twins(function, random(rng, (3, 5, 6), dtype))
    lane.assert_ran()


def picks(xp, a, b):
    row = b[0]
    return (
        a[b],
        a[:, b],
        a[b, b.T[0][:, None], 2],
        a[row, :, row + 1],
        a[1, ::2, row],
        a[None, :, row, 1:3],
        a[b[1, 1]],
        a[b[0, 0], b[0, 1], b[1, 0]],
    )


@spread("dtype, index", [(f32, i32), (u8, u8), (f16, i16), (i32, u32)])
def test_tiles_index_tiles(lane, dtype, index, rng):
    check_twins(picks, random(rng, (3, 5, 6), dtype), rng.integers(0, 3, (2, 4), index.numpy))
    lane.assert_ran()


@on(PLAIN, UNROLLED[0])
def test_a_run_time_index_outside_a_tile_gives_zero(lane):
    @iron.kernel
    def pick(x: iron.In[f32, 2, 3], at: iron.In[i64, 7], y: iron.Out[f32, 2, 7]):
        iron.store(y, (0, 0), whole(x)[:, whole(at)])

    at = np.array([-1, 0, 2, 3, 2**32, 1 - 2**32, 1])
    y = pick(np.float32([[1, 2, 3], [4, 5, 6]]), at)
    np.testing.assert_array_equal(y, [[0, 1, 3, 0, 0, 0, 2], [0, 4, 6, 0, 0, 0, 5]])
    lane.assert_ran()


def shifts(xp, a, b):
    return a << b, a >> b, a << 3, a >> 3, a << 100, a >> 100, 1 << b, a[0, 0] >> b[0, 1]


def check_shifts(dtype, rng):
    counts = rng.integers(-3, dtype.bits + 4, (5, 13)).astype(dtype.numpy)
    check_twins(shifts, random(rng, (5, 13), dtype), counts)


@spread("dtype", [(t,) for t in (i32, u32, i8, u8, i16, u16, u16, i8)])
def test_shifts(lane, dtype, rng):
    check_shifts(dtype, rng)
    lane.assert_ran()


@spread("dtype", [(i64,), (u64,)], WITH_64_BITS)
def test_64_bit_shifts(lane, dtype, rng):
    check_shifts(dtype, rng)
    lane.assert_ran()


def check_view(source, target, rng):
    length = 24 * source.bits // target.bits

    @iron.kernel
    def view(x: iron.In[source, 3, 24], y: iron.Out[target, 3, length]):
        iron.store(y, (0, 0), whole(x).view(target))

    x = random(rng, (3, 24), source)
    assert view(x).tobytes() == x.tobytes()


@spread(
    "source, target",
    [
        *[(f32, i32), (u32, u8), (i8, i32), (f16, u16), (bf16, i16), (f32, i16), (f16, f32)],
        *[(i32, i8), (iron.bool, u16), (u16, i8), (bf16, u8), (u8, u32)],
    ],
)
def test_views_keep_the_bits(lane, source, target, rng):
    check_view(source, target, rng)
    lane.assert_ran()


@spread("source, target", [(u64, u8), (f32, i64)], WITH_64_BITS)
def test_views_of_64_bits(lane, source, target, rng):
    check_view(source, target, rng)
    lane.assert_ran()


LEVELS = iron.constant([-1.0, -0.25, 0.0, 0.5, 3.0])


@spread("dtype", [(f32,), (f16,), (iron.bool,), (i8,), (bf16,), (u32,), (u16,), (f16,)])
def test_constant_tables(lane, dtype, rng):
    values = random(rng, (3, 5), dtype)

    @iron.kernel
    def look_up(at: iron.In[i32, 9], y: iron.Out[dtype, 3, 9], levels: iron.Out[f32, 14]):
        table, i = iron.constant(values), whole(at)
        iron.store(y, (0, 0), table[:2, i])
        iron.store(y[2], 0, table[i - 1, 4])
        iron.store(levels, 0, LEVELS[i])
        iron.store(levels, 9, LEVELS * LEVELS[at[5]])

    at = np.arange(-2, 7, dtype=np.int32)
    y, levels = look_up(at)
    padded = np.pad(values, 4)
    np.testing.assert_array_equal(y, [*padded[4:6, at + 4], padded[at + 3, 8]])
    np.testing.assert_array_equal(
        levels, [0, 0, -1, -0.25, 0, 0.5, 3, 0, 0, -0.5, -0.125, 0, 0.25, 1.5]
    )
    lane.assert_ran()


@spread(
    "dtype, left, right",
    [
        (u8, (5, 7), (7, 3)),
        (i16, (6, 9), (9, 5)),
        (f16, (2, 16, 16), (2, 16, 16)),
        (f32, (3, 5, 7), (3, 7, 2)),
        (i8, (3, 5, 8), (8, 6)),
        (u16, (5, 7), (2, 7, 3)),
        (f32, (1, 3, 3), (2, 3, 3)),
    ],
)
def test_dots(lane, dtype, left, right, rng):
    result = f32 if dtype.kind == "float" else i32
    make = small if result is f32 else random
    a, b = make(rng, left, dtype), make(rng, right, dtype)
    exact = a.astype(result.numpy) @ b.astype(result.numpy)

    @iron.kernel
    def product(
        a: iron.In[dtype, *left], b: iron.In[dtype, *right], y: iron.InOut[result, *exact.shape]
    ):
        iron.store(y, (0,) * y.ndim, iron.dot(whole(a), whole(b), whole(y)))

    start = small(rng, exact.shape, result)
    product(a, b, y := start.copy())
    np.testing.assert_array_equal(y, start + exact)
    lane.assert_ran(dtype if dtype in (f16, i8) else f32)


@spread("function", [(reshapes,), (slices,), (elements,), (joins,), (picks,)])
def test_rearranging_short_vectors(lane, function, rng):
    index = rng.integers(0, 3, (2, 4), np.int32)
    check_twins(function, random(rng, (3, 5, 6), i16), index, threads=1)
    lane.assert_ran()


@on(FLOOR, SUBGROUP)
def test_large_tiles_of_odd_sizes_move_in_rounds(lane, rng):
    @iron.kernel
    def move(
        x: iron.In[iron.i32, 101, 67],
        turned: iron.Out[iron.i32, 67, 101],
        reshaped: iron.Out[iron.i32, 67, 101],
        running: iron.Out[iron.i32, 101, 67],
        sums: iron.Out[iron.i32, 101],
    ):
        tile = iron.load(x, (0, 0), (101, 67))
        iron.store(turned, (0, 0), tile.T)
        iron.store(reshaped, (0, 0), tile.reshape(67, 101))
        iron.store(running, (0, 0), tile.cumsum(0))
        iron.store(sums, 0, (tile + tile.T.reshape(101, 67)).sum(1))

    x = rng.integers(-1000, 1000, (101, 67), np.int32)
    expected = x.T, x.reshape(67, 101), x.cumsum(0), (x + x.T.reshape(101, 67)).sum(1)
    for found, wanted in zip(move(x), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
    lane.assert_ran(reduces=True)
