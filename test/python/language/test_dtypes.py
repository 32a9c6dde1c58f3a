"""Every dtype on every device, and rounding at casts."""

import numpy as np
import pytest

import iron
from iron import f16, f32, i32, i64, u32, u64
from iron._core.dtypes import BY_NAME
from lanes import FLOOR, PLAIN, SUBGROUP, TIERS, on, spread
from oracle import random
from twins import check_twins, small, whole

(N,) = iron.dims("N")


def everyday(xp, a, b):
    larger = xp.where(a > b, a, b)
    return a + b, a * b, larger.T[1:], xp.concatenate((a[0], b[2])), larger.max(1), a.sum(0)


@on(FLOOR)
@pytest.mark.parametrize("name", [name for name, dtype in BY_NAME.items() if dtype.bits < 64])
def test_the_floor_has_every_dtype(lane, name, rng):
    check_twins(everyday, *(small(rng, (3, 13), BY_NAME[name]) for _ in range(2)))
    lane.assert_ran()


@on(FLOOR)
def test_the_floor_refuses_64_bits(lane):
    @iron.kernel
    def increment(x: iron.In[i64, 4], y: iron.Out[i64, 4]):
        iron.store(y, 0, whole(x) + 1)

    with pytest.raises(iron.CompileError, match="shaderInt64"):
        increment(np.arange(4))


def arithmetic(xp, a, b):
    odd = b | 1
    return (
        *(a + b, a - b, a * b, a // odd, a % odd, a // (odd >> 30 | 1), -a, ~a, a & b, a ^ b),
        *(a < b, a >= b, xp.maximum(a, b), xp.minimum(a, b), xp.abs(a), a + 2**62),
    )


@spread("dtype", [(i64,), (u64,)], (PLAIN, SUBGROUP))
def test_64_bit_arithmetic(lane, dtype, rng):
    check_twins(arithmetic, random(rng, (3, 21), dtype), random(rng, (3, 21), dtype))
    lane.assert_ran()


@spread("narrow, wide", [(i32, i64), (u32, i64), (u32, u64)], (PLAIN, SUBGROUP))
def test_64_bit_casts(lane, narrow, wide, rng):
    @iron.kernel
    def square(
        x: iron.In[narrow, 30],
        y: iron.Out[wide, 30],
        low: iron.Out[narrow, 30],
        rounded: iron.Out[f32, 30],
    ):
        product = whole(x).astype(wide) * whole(x)
        iron.store(y, 0, product)
        iron.store(low, 0, product.astype(narrow))
        iron.store(rounded, 0, product.astype(f32))

    x = random(rng, 30, narrow)
    exact = x.astype(wide.numpy) * x
    for got in square(x):
        np.testing.assert_array_equal(got, exact.astype(got.dtype))
    lane.assert_ran()


@on(*TIERS)
@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_a_cast_rounds_to_nearest_even_at_the_cast(lane, name):
    dtype = BY_NAME[name]

    @iron.kernel
    def round_trip(
        x: iron.In[f32, N, 16],
        zeros: iron.In[f16, 16, 16],
        y: iron.Out[f32, N, 16],
        z: iron.Out[dtype, N, 16],
    ):
        # Adding a dot of zeros puts the values where the tier keeps its sums.
        start = iron.grid(iron.cdiv(N, 16)) * 16, 0
        rounded = iron.dot(whole(zeros), whole(zeros), iron.load(x, start, (16, 16))).astype(dtype)
        iron.store(y, start, rounded.astype(f32))
        iron.store(z, start, rounded)

    # Halfway between neighbours, and one f32 step to each side of that.
    low, high = (1e-4, 6e4) if dtype is f16 else (1e-30, 1e30)
    below = np.geomspace(low, high, 160).astype(dtype.numpy)
    above = (below.view(np.uint16) + 1).view(dtype.numpy)
    ties = (below.astype(np.float32) + above.astype(np.float32)) / 2
    x = np.concatenate([ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    x = x.reshape(-1, 16)
    for got in round_trip(x, np.zeros((16, 16), np.float16)):
        np.testing.assert_array_equal(
            got.astype(np.float32), x.astype(dtype.numpy).astype(np.float32)
        )
    lane.assert_ran(f16)
