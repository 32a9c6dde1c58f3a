"""The norms on rows that are far from zero, constant, huge or tiny, against NumPy in f64."""

import numpy as np

import iron
from iron import ops
from lanes import FLOOR, PLAIN, SUBGROUP, on, spread
from library import BF16, F16, F32, check, normal, unit, wide

LANES = (SUBGROUP, FLOOR, PLAIN)


def standard(x, eps):
    return unit(x - x.mean(-1, keepdims=True), eps)


def extreme_rows(rng, dtype, length):
    noise = normal(rng, F32, length).clip(-3, 3)
    if dtype == F16:
        nearly_constant = 1000 + (np.arange(length) == 5)
        return np.array([noise * 0 + 60000, noise + 1000, noise * 20000, nearly_constant], F16)
    outlier, rising = noise.copy(), np.geomspace(1e-15, 1e30, length)
    outlier[0] = 1e6
    constant = [np.full(length, value) for value in (0, 12345.67, -1e20, 3e38)]
    scaled = [noise * size for size in (1e20, 1e38)]
    return np.array([*constant, *scaled, noise + 1e6, noise - 1e7, outlier, rising], dtype)


@spread("dtype, length", [(F32, 77), (F32, 9000), (BF16, 77), (F16, 3000), (F16, 9000)], LANES)
def test_layer_norm_and_rms_norm(lane, dtype, length, rng):
    x = extreme_rows(rng, dtype, length)
    check(ops.layer_norm(x), standard(*wide(x), 1e-5), dtype)
    check(ops.rms_norm(x), unit(*wide(x), 1e-6), dtype)


@on(FLOOR)
def test_tiny_rows_with_and_without_eps(lane, rng):
    for length in 77, 9000:
        x = (normal(rng, F32, 2, length) + 5) * F32([[1e-25], [1e-33]])
        check(ops.rms_norm(x, eps=0), unit(*wide(x), 0), F32)
        check(ops.layer_norm(x, eps=0), standard(*wide(x), 0), F32)
        np.testing.assert_allclose(ops.rms_norm(x), unit(*wide(x), 1e-6), rtol=1e-5)


@on(FLOOR)
def test_group_norm(lane, rng):
    x = extreme_rows(rng, F32, 2 * 50 * 50)
    y = ops.group_norm(x.reshape(2, -1, 50, 50), len(x) // 2)
    check(y.reshape(x.shape), standard(*wide(x), 1e-5), F32)


@spread("dtype", [(F32,), (F16,)], LANES)
def test_group_norm_with_channels_last(lane, dtype, rng):
    def normed(x, eps):
        y = iron.asarray(x.reshape(1, -1, 50, 50).transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
        ops.group_norm(y, len(x), eps=eps, out=y)
        return y.numpy().reshape(x.shape)

    x = extreme_rows(rng, dtype, 2 * 50 * 50)
    opposed = np.repeat([1, -1], 50 * 50) * np.finfo(dtype).max
    for rows in x, opposed[None].astype(dtype), *x[-4:, None]:
        check(normed(rows, 1e-5), standard(*wide(rows), 1e-5), dtype)
    x = (normal(rng, F32, 3, 2 * 50 * 50) + 5).astype(dtype)
    x *= 1e-25 if dtype == F32 else 1e-3
    x[0, 7], x[2, 4000] = np.nan, np.inf
    y = normed(x, 0)
    assert np.isnan(y[[0, 2]]).all()
    check(y[1], standard(*wide(x[1]), 0), dtype)


@on(SUBGROUP)
def test_the_norm_inside_rope(lane, rng):
    x = extreme_rows(rng, F32, 64)
    y = ops.rope(x[:, None], norm_weight=np.ones(64, F32))
    check(y[:, 0], unit(*wide(x), 1e-6), F32)


@on(SUBGROUP)
def test_nan_and_infinity_stay_in_their_rows(lane, rng):
    for length in 77, 9000:
        x = normal(rng, F32, 3, length)
        x[0, 0], x[2, 40] = np.nan, np.inf
        y = ops.layer_norm(x)
        assert np.isnan(y[[0, 2]]).all()
        check(y[1], standard(*wide(x[1]), 1e-5), F32)
