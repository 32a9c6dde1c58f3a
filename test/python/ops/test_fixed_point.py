"""A few rows by weights with integer codes, whose activations become fixed point."""

import numpy as np
import pytest

import iron
import quantised_oracles as oracles
from iron.ops import expert_linear, linear, rms_norm_linear
from iron.ops._products.vectors import linear_levels
from iron.quant import get_format
from iron.quant._groups import fitted
from iron.quant._random import random_weights as of_format
from lanes import spread
from library import BF16, F16, F32, normal, random_weights, steps, unit, wide

pytestmark = pytest.mark.usefixtures("untuned")

TABLED = ("IQ4_NL", "IQ4_XS", "MXFP4", "NVFP4", "Q1_0")
LEVELS = {"exact": 2.0**-15, "fast": 1 / 254}
"""The most that an activation moves, as a share of its run's peak."""


def assert_within_steps(result, x, weights, precision="exact"):
    x = np.asarray(x, np.float64)
    runs = np.pad(abs(x), [(0, 0), (0, -x.shape[1] % 32)]).reshape(len(x), -1, 32)
    peaks = runs.max(2).repeat(32, 1)[:, : x.shape[1]]
    # Roundings mostly cancel, so a third of the worst case is ample.
    allowed = (peaks * LEVELS[precision]) @ abs(weights).T / 3
    assert (abs(np.asarray(result) - x @ weights.T) <= allowed).all()


def tame_weights(rng, name, shape):
    raw = oracles.gguf_blocks(rng, name, (64 * shape[0], shape[1]))
    raw = raw.reshape(-1, oracles.GGUF_SIZES[name][1])
    with np.errstate(all="ignore"):
        peaks = abs(oracles.gguf_values(raw, name)).max(1)
    count = len(raw) // 64
    raw = np.resize(raw[(peaks > 2**-6) & (peaks < 64)], (count, raw.shape[1]))
    raw = raw.reshape(shape[0], -1)
    return iron.quant.from_gguf(raw, name, shape), oracles.gguf_values(raw, name).astype(float)


@spread("name", [(name,) for name in oracles.GGUF_TYPES if name not in TABLED])
def test_every_gguf_type_with_integer_codes(lane, name, rng):
    x, (w, exact) = normal(rng, F16, 1, 1280), tame_weights(rng, name, (19, 1280))
    y = linear(x, w, out_dtype=iron.f32)
    assert steps() == ["linear_levels"]
    assert_within_steps(y, x, exact)


OTHERS = ("int2", "int3_f16", "int5", "int8", "mlx_affine6_g32", "gptq4_g128", "q4gsw_g32")


@spread("name, length", [*((name, 384) for name in OTHERS), ("int6", 104), ("int2", 72)])
def test_other_families(lane, name, length, rng):
    x, (w, exact) = (
        normal(rng, BF16, 2, length),
        of_format(fitted(get_format(name), length), (9, length), rng),
    )
    y = linear(x, w, out_dtype=iron.f32)
    assert steps() == ["level_pairs"]
    assert_within_steps(y, x, exact)


@spread(
    "dtype, rows, precision, kernel",
    [
        (F32, 1, "fast", "linear_levels"),
        (F16, 2, "fast", "level_pairs"),
        (F32, 3, "fast", "level_runs"),
        (BF16, 4, "exact", "level_runs"),
    ],
)
def test_each_run_has_a_step_of_its_own(lane, dtype, rows, precision, kernel, rng):
    reach = 6 if dtype is F16 else 100
    sizes = np.exp2(np.linspace(-reach, reach, rows))[:, None] * np.exp2(np.arange(1120) // 32 % 7)
    x = (rng.standard_normal((rows, 1120)) * sizes).astype(dtype)
    w, exact = random_weights(rng, "Q5_1", 21, 1120)
    y = linear(x, w, out_dtype=iron.f32, precision=precision)
    assert steps() == [kernel]
    assert_within_steps(y, x, exact, precision)


@spread("name", [("Q4_0",), ("Q8_0",)])
def test_the_largest_values_of_a_run_are_exact(lane, name, rng):
    w, exact = random_weights(rng, name, 9, 64)
    for value in 1, 65504, -65504, 2047, 2**-24, 255:
        x = np.zeros((1, 64), F16)
        x[0, 37] = value
        y = np.asarray(linear(x, w, out_dtype=iron.f32))
        np.testing.assert_allclose(y[0], value * exact[:, 37].astype(float), rtol=2e-7)


@spread("precision", [("exact",), ("fast",)])
def test_what_is_not_finite_spoils_its_own_row(lane, precision, rng):
    x, (w, exact) = np.ones((4, 96), F16), random_weights(rng, "Q4_0", 9, 96)
    x[0], x[1, 40], x[2, 95] = 0, -np.inf, np.nan
    y = np.asarray(linear(x, w, out_dtype=iron.f32, precision=precision))
    assert (y[0] == 0).all() and np.isnan(y[1:3]).all()
    np.testing.assert_allclose(y[3], exact.sum(1), atol=1e-5)


def test_the_largest_f32_has_a_level(rng):
    x, (w, exact) = np.zeros((1, 32), F32), random_weights(rng, "Q4_0", 9, 32)
    x[0, 5] = 3e38
    y = np.asarray(linear(x, w, precision="fast"))
    np.testing.assert_allclose(y[0], 3e38 * exact[:, 5].astype(float), rtol=1e-5)


def test_exact_f32_rows_stay_floats(rng):
    x, (w, exact) = normal(rng, F32, 1, 64), random_weights(rng, "Q4_0", 9, 64)
    np.testing.assert_allclose(np.asarray(linear(x, w)), x @ exact.T, atol=1e-7)
    assert steps() == ["linear_codes"]


@spread(
    "dtype, size, precision", [(F16, 1e3, "exact"), (BF16, 1e30, "exact"), (F32, 1e-30, "fast")]
)
def test_a_norm_before_two_weights(lane, dtype, size, precision, rng):
    x, norm = (rng.standard_normal((2, 1120)) * size).astype(dtype), normal(rng, dtype, 1120)
    (w, first), (up, second) = (random_weights(rng, "Q4_0", 21, 1120) for _ in range(2))
    y = rms_norm_linear(x, norm, w, eps=0.0, up=up, out_dtype=iron.f32, precision=precision)
    assert steps() == ["level_pairs"]
    normed = unit(*wide(x), 0) * wide(norm)[0]
    expected = (normed @ first.T) * (normed @ second.T)
    np.testing.assert_allclose(
        np.asarray(y), expected, atol=8 * LEVELS[precision] * abs(expected).max()
    )


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_no_peak_rounds_past_the_highest_level(precision):
    """Each row of w picks one run, whose peak is a product just under a power of two."""
    runs = np.arange(1024)
    x, norm, picks = np.zeros((2, 1024, 32), F16), np.ones((1024, 32), F16), np.eye(1024, dtype=F32)
    x[0, :, 0], norm[:, 0] = 1 + runs // 32 / 1024, 2 - (runs % 32 + runs // 16) / 1024
    x[1] = -x[0]
    x, norm = x.reshape(2, -1), norm.reshape(-1)
    w = iron.quant.quantize(picks.repeat(32, 1) * 127, "q8_0")
    y = rms_norm_linear(x, norm, w, out_dtype=iron.f32, precision=precision)
    expected = 127 * (unit(*wide(x), 1e-6) * wide(norm)[0])[:, ::32]
    np.testing.assert_allclose(np.asarray(y), expected, rtol=1e-4)


def test_a_norm_of_nothing_leaves_the_bias(rng):
    w, bias = iron.quant.from_gguf(b"", "Q4_0", (5, 0)), normal(rng, F16, 5)
    y = rms_norm_linear(np.zeros((1, 0), F16), np.zeros(0, F16), w, bias, eps=0.0)
    np.testing.assert_array_equal(np.asarray(y)[0], bias)


def test_a_choice_of_no_expert_gives_zeros(rng):
    x, (w, exact) = normal(rng, F32, 1, 256), random_weights(rng, "Q4_K", 3, 21, 256)
    y = np.asarray(expert_linear(x, w, iron.asarray(np.int32([[2, 3]])), precision="fast"))
    assert steps() == ["expert_levels"] and not y[0, 1].any()
    assert_within_steps(y[:, 0], x, exact[2], "fast")


@pytest.mark.parametrize(
    "name, threads, tunes",
    [("Q6_K", 32, (32, 512)), ("Q2_K", 256, (4, 2048)), ("Q4_0", 512, (8, 512))],
)
def test_other_tiles(name, threads, tunes, rng):
    x, (w, exact) = normal(rng, F16, 1, 2304), random_weights(rng, name, 37, 2304)
    y = np.empty((1, 37), F32)
    linear_levels._override({"threads": threads}, BN=tunes[0], BK=tunes[1])(x, w, out=y, eps=0.0)
    assert_within_steps(y, x, exact)
