"""The language's operations and control flow, run on a device against NumPy and Python."""

import functools
import math

import numpy as np
import pytest

import iron
import lanes
from iron import bf16, f16, f32, i8, i16, i32, u8, u16, u32
from oracle import assert_close, assert_product, random

M, N = iron.dims("M N")
FLOATS = (f32, f16, bf16)
INTEGERS = (i8, u8, i16, u16, i32, u32)
BOTH = (lanes.FLOOR, lanes.PLAIN)
"""Small types travel in words on the first, and as they are on the second."""


def apply(helper, a, b, result_dtype, count):
    """Each of the `count` results of `helper(a, b)`, converted to `result_dtype`."""
    a_dtype, b_dtype = (iron._core.dtypes.from_numpy(array.dtype) for array in (a, b))

    @iron.kernel
    def run(a: iron.In[a_dtype, N], b: iron.In[b_dtype, N], y: iron.Out[result_dtype, count, N]):
        start = iron.grid(iron.cdiv(N, 64)) * 64
        results = helper(iron.load(a, start, 64), iron.load(b, start, 64, pad=1))
        for row, result in enumerate(results):
            iron.store(y, (row, start), result.astype(result_dtype)[None])

    return run(a, b)


@iron.func
def integer_operators(a, b):
    arithmetic = a + b, a - b, a * b, a // b, a % b, -a, abs(a), a**2, 100 - a
    return *arithmetic, a & b, a | b, a ^ b, ~a, a < b, a >= b, a == b, a > 100, a // 7, a % 7


@lanes.spread("dtype", [[dtype] for dtype in INTEGERS], BOTH)
def test_integer_operators_follow_numpy(lane, dtype, rng):
    a, b = random(rng, 200, dtype), random(rng, 200, dtype)
    b[:100] //= np.iinfo(dtype.numpy).max // 9
    b[b == 0] = 1
    with np.errstate(over="ignore"):
        expected = integer_operators.__wrapped__(a, b)
    results = apply(integer_operators, a, b, dtype, len(expected))
    np.testing.assert_array_equal(results, np.array(expected, dtype.numpy))
    lane.assert_ran()


@iron.func
def divisions(a, b):
    return a % 768, a % b, iron.cdiv(a, b), iron.maximum(a, b), iron.minimum(a, b)


@lanes.spread("dtype", [[i32], [u32]], BOTH)
def test_divisions_round_as_pythons_do(lane, dtype):
    pairs = [(-1, 768), (-5, 768), (-769, 768), (7, -2), (-7, -2), (6, 3), (0, 5), (-(2**31), 3)]
    a, b = np.array(pairs).astype(dtype.numpy).T
    rows = zip(a.tolist(), b.tolist(), strict=True)
    expected = [(x % 768, x % y, -(-x // y), max(x, y), min(x, y)) for x, y in rows]
    np.testing.assert_array_equal(apply(divisions, a, b, dtype, 5).T, expected)
    lane.assert_ran()


@iron.func
def float_operators(a, b):
    return a + b, a - b, a * b, -a, abs(a), a * 0.25, a < b, a <= b, a > b, a >= b, a == b, a != b


@lanes.spread("dtype", [[dtype] for dtype in FLOATS], BOTH)
def test_float_operators_round_to_their_dtype(lane, dtype, rng):
    a, b = random(rng, 200, dtype), random(rng, 200, dtype)
    b[:9] = a[:9]
    expected = np.array(float_operators.__wrapped__(a, b), np.float32)
    np.testing.assert_array_equal(apply(float_operators, a, b, f32, len(expected)), expected)
    lane.assert_ran()


@iron.func
def functions(a, b):
    smooth = iron.exp(a), iron.tanh(a), iron.erf(a), iron.sigmoid(a), iron.sqrt(iron.abs(a)), a / b
    return *smooth, iron.maximum(a, b), iron.minimum(a, 0.5), iron.where(a > b, a, -1)


@lanes.spread("dtype", [[dtype] for dtype in FLOATS], BOTH)
def test_functions(lane, dtype, rng):
    a = np.append(2 * rng.standard_normal(200), [0, 1e-9, -11, 10]).astype(dtype.numpy)
    b = rng.uniform(0.5, 2, a.size).astype(dtype.numpy)
    results = apply(functions, a, b, dtype, 9)
    lane.assert_ran()
    a, b = a.astype(np.float64), b.astype(np.float64)
    smooth = np.exp(a), np.tanh(a), np.vectorize(math.erf)(a), 1 / (1 + np.exp(-a))
    others = np.sqrt(abs(a)), a / b, np.maximum(a, b), np.minimum(a, 0.5), np.where(a > b, a, -1)
    exact = np.array(smooth + others)
    assert_close(results, exact, 2e-6 * abs(exact))


@iron.func
def with_nans(a, b):
    return iron.maximum(a, b), iron.minimum(a, b), a != b, a == b, a < b, a.astype(iron.bool)


@lanes.on(lanes.PLAIN)
def test_nans(lane):
    a, b = np.array([[math.nan, 1, math.nan], [1, math.nan, math.nan]], np.float32)
    expected = np.maximum(a, b), np.minimum(a, b), a != b, a == b, a < b, a.astype(bool)
    np.testing.assert_array_equal(apply(with_nans, a, b, f32, 6), expected)
    lane.assert_ran()


@iron.func
def masks(a, b):
    return a & b, a | b, a ^ b, ~a, a + b, a * b, a < b, a == b


@lanes.on(*BOTH)
def test_boolean_tensors(lane, rng):
    a, b = random(rng, 77, iron.bool), random(rng, 77, iron.bool)
    np.testing.assert_array_equal(apply(masks, a, b, iron.bool, 8), masks.__wrapped__(a, b))
    lane.assert_ran()


@lanes.spread("source", [[dtype] for dtype in (*FLOATS, *INTEGERS, iron.bool)], BOTH)
def test_casts(lane, source, rng):
    targets = (*FLOATS, *INTEGERS, iron.bool)

    @iron.func
    def casts(a, _):
        results = ()
        for target in targets:
            results = (*results, a.astype(target))
        return results

    a = random(rng, 100, source)
    if source.kind == "float":
        a = rng.uniform(0, 127, 100).astype(source.numpy)
    with np.errstate(over="ignore"):
        expected = [a.astype(target.numpy).astype(np.float32) for target in targets]
    np.testing.assert_array_equal(apply(casts, a, a, f32, len(targets)), expected)
    lane.assert_ran()


@iron.kernel
def window(x: iron.In[f32, M, N], y: iron.Out[f32, 8, 16], row: i32, column: i32, pad: f32):
    iron.store(y, (0, 0), iron.load(x, (row, column), (8, 16), pad=pad))


@lanes.on(*BOTH)
def test_offsets_outside_a_tensor_read_as_pad(lane, rng):
    x = random(rng, (6, 12), f32)
    padded = np.pad(x, 40, constant_values=-3)
    for row, column in ((0, 0), (-2, -3), (4, 8), (-8, 0), (0, 12), (-1, -4)):
        expected = padded[40 + row :, 40 + column :][:8, :16]
        np.testing.assert_array_equal(window(x, row=row, column=column, pad=-3), expected)
        lane.assert_ran()


@iron.kernel
def outer(u: iron.In[f32, M], v: iron.In[f16, N], y: iron.InOut[f32, M, N]):
    iron.grid(iron.cdiv(M, 8), iron.cdiv(y.shape[1], 16))
    row, column = iron.program_id(0) * 8, iron.program_id(1) * 16
    rows, columns = row + iron.arange(8), column + iron.arange(16)
    table = iron.load(u, row, 8)[:, None] + iron.load(v, column, 16)
    old = iron.load(y, (row, column), (8, 16))
    ramp = iron.full((8, 1), 0.5) * iron.arange(30, -2, -2)
    iron.store(y, (row, column), iron.where(rows[..., None] >= columns, table, old + ramp))


@lanes.on(*BOTH)
def test_broadcasting(lane, rng):
    u, v, y = random(rng, 21, f32), random(rng, 19, f16), random(rng, (21, 19), f32)
    ramp = (15 - np.arange(19) % 16).astype(np.float32)
    expected = np.where(np.tri(21, 19, dtype=bool), u[:, None] + v, y + ramp)
    outer(u, v, y)
    np.testing.assert_array_equal(y, expected)
    lane.assert_ran()


@iron.kernel
def square(x: iron.In[f16, 32, 32], y: iron.Out[f16, 32, 32]):
    tile = iron.load(x, (0, 0), x.shape)
    iron.store(y, (0, 0), (tile @ tile.T).astype(y.dtype))


@lanes.on(lanes.PLAIN, lanes.COOPMAT)
def test_the_product_operator(lane, rng):
    x = random(rng, (32, 32), f16)
    assert_product(square(x), x, x.T)
    lane.assert_ran(f16)


@iron.func
def steer(start, stop, step):
    total, a, b = 0, 1, 2
    for i in range(start, stop, step):
        a, b = b, a
        if i % 3 == 0 and not i < 0:
            total += i
        elif 2 < i <= 7 or i == -4:
            for j in range(i):
                total += j * a
        else:
            total -= 1 if i > step else max(b, i, -9)
    down = 0
    for i in range(stop, start, -2):
        down = 3 * down + i
    return total, a, down, (start or 5) + (stop and min(step, 2))


@iron.kernel
def steered(y: iron.Out[i32, 4], start: i32, stop: i32, step: i32):
    for at, result in enumerate(steer(start, stop, step)):
        iron.store(y, at, result)


@lanes.on(*BOTH)
def test_control_flow_follows_python(lane):
    run = functools.partial(steered, None)
    for bounds in ((0, 10, 1), (-7, 12, 3), (9, -6, -1), (8, -9, -4), (3, 3, 1), (5, 0, 2)):
        assert tuple(run(*bounds)) == steer.__wrapped__(*bounds)
        lane.assert_ran()
    assert tuple(run(0, 9, 0)[:2]) == (0, 1)


@iron.kernel
def repeat(x: iron.InOut[f32, 64], trips: u32, limit: f32):
    tile = iron.load(x, 0, 64)
    part = tile[None]  # The loop reuses this name for a tile of another shape.
    for i in range(trips):
        if i < limit:
            part = tile * 2
        else:
            part = tile + 1
        tile = part
    if trips != 1:
        iron.store(x, 0, tile)


@pytest.mark.parametrize(("trips", "factor", "added"), [(0, 1, 0), (1, 1, 0), (2, 4, 0), (4, 8, 1)])
@lanes.on(lanes.PLAIN)
def test_tiles_pass_through_loops_and_branches(lane, trips, factor, added):
    x = np.arange(64, dtype=np.float32)
    repeat(x, trips, 2.5)
    np.testing.assert_array_equal(x, np.arange(64) * factor + added)
    lane.assert_ran()
