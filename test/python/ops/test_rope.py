"""iron.ops.rope, against NumPy in f64."""

import numpy as np
import pytest

import iron
from iron.ops import rope
from lanes import FLOOR, PLAIN, SUBGROUP, on, spread
from library import BF16, F16, F32, check, normal, steps, unit, wide


def angles_of(positions, size, base=10000.0):
    return positions[..., None] * base ** (-np.arange(0, size, 2) / size)


def rotated(x, angles, interleaved=False):
    """x * cos + partner * sin, where a pair's partners are (-second, first)."""
    if interleaved:
        partners = np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape)
        angles = np.repeat(angles, 2, -1)
    else:
        partners = np.roll(x, x.shape[-1] // 2, -1) * np.repeat([-1, 1], x.shape[-1] // 2)
        angles = np.tile(angles, 2)
    return x * np.cos(angles)[..., None, :, :] + partners * np.sin(angles)[..., None, :, :]


@spread("dtype, interleaved", [(F32, False), (F16, True), (BF16, False)], (SUBGROUP, FLOOR, PLAIN))
def test_every_head_size(lane, dtype, interleaved, rng):
    for shape in [(2, 3, 35, 2), (1, 2, 17, 80), (3, 5, 130), (1, 1, 2, 512), (103, 21, 1, 6)]:
        x = normal(rng, dtype, *shape)
        y = rope(x, interleaved=interleaved)
        assert steps() == ["rope_by_angles"]
        check(y, rotated(*wide(x), angles_of(np.arange(shape[-2]), shape[-1]), interleaved), dtype)


@on(SUBGROUP, FLOOR)
def test_angles_are_accurate_at_long_positions(lane, rng):
    positions = np.int32([0, 1, -77, 4095, 4097, 65535, 100_003, 131_071])
    for size, base in [(64, 5e5), (96, 1e4), (128, 1e6), (512, 1e4), (2, 1e4)]:
        x = normal(rng, F32, 2, 8, size)
        exact = rotated(*wide(x), angles_of(positions, size, base))
        check(rope(x, positions, base), exact, F32, 3e-5)
    frequencies = rng.random(32, F32)
    x = normal(rng, F32, 2, 8, 64)
    exact = rotated(*wide(x), positions[:, None] * wide(frequencies)[0])
    check(rope(x, positions, frequencies=frequencies), exact, F32, 3e-5)


@on(SUBGROUP, FLOOR)
def test_angles_are_accurate_to_the_ends_of_i32(lane, rng):
    positions = np.int64([2**24 + 1, -(2**24) - 3, 10**9 + 7, 2**31 - 1, -(2**31)])
    for size, base in [(64, 5e5), (96, 1e4), (512, 1e4), (128, 3.0)]:
        x = np.tile(F32([1, 0]).repeat(size // 2), (1, 5, 1))
        exact = rotated(*wide(x), angles_of(positions, size, base))
        np.testing.assert_allclose(rope(x, positions, base), exact, atol=2e-3 if base < 9 else 5e-4)


@on(SUBGROUP)
def test_a_position_past_i32_on_the_device_gives_nan(lane):
    y = rope(np.ones((1, 2, 8), F32), iron.asarray(np.int64([0, 2**32]))).numpy()
    assert (y[0, 0] == 1).all() and np.isnan(y[0, 1]).all()


@spread("dtype, interleaved", [(F16, False), (BF16, True)], (FLOOR, SUBGROUP))
def test_in_place_on_a_fused_projection_with_a_norm(lane, dtype, interleaved, rng):
    # So many sequences that a workgroup takes two heads, and the last takes one.
    qkv, weight = normal(rng, dtype, 700, 2, 5, 24), normal(rng, dtype, 24)
    positions, fused = rng.integers(0, 9999, (700, 2), np.int32), iron.asarray(qkv)
    q = fused[:, :, 1:4].transpose(0, 2, 1, 3)
    rope(q, iron.asarray(positions), interleaved=interleaved, norm_weight=weight, eps=0.1, out=q)
    x, weight = wide(qkv[:, :, 1:4].transpose(0, 2, 1, 3), weight)
    check(q, rotated(unit(x, 0.1) * weight, angles_of(positions, 24), interleaved), dtype)
    np.testing.assert_array_equal(fused.numpy()[:, :, [0, 4]], qkv[:, :, [0, 4]])


@on(SUBGROUP)
def test_tables(lane, rng):
    x, angles = normal(rng, F32, 2, 3, 19, 40), 9 * rng.random((2, 30, 20))
    cos, sin = np.cos(angles).astype(F32), np.sin(angles).astype(F32)
    y = rope(x, interleaved=True, cos=cos, sin=sin)
    assert steps() == ["rope_by_tables"]
    check(y, rotated(*wide(x), angles[:, :19], True), F32)

    positions = rng.integers(0, 30, (2, 19))
    exact = rotated(*wide(x), angles[0][positions])
    positions[1, 4], exact[1, :, 4] = 2**32, 0
    check(rope(x, iron.asarray(positions), cos=cos[0], sin=sin[0]), exact, F32)


@on(SUBGROUP)
def test_wrong_calls(lane):
    x, table = np.ones((1, 2, 3, 8), F32), np.ones((2, 4), F32)
    for given, others, message in [
        (x[..., :7], {}, "head size must be even"),
        (np.ones((1, 1, 514), F32), {}, "at most 512"),
        (x, {"cos": table}, "cos and sin go together"),
        (x, {"cos": table, "sin": table, "frequencies": table[0]}, "not both"),
        (x, {"cos": table, "sin": table, "interleaved": True}, "a row for each position"),
    ]:
        with pytest.raises(iron.ArgumentError, match=message):
            rope(given, **others)
