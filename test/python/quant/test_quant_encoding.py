"""`quantize`, against the encoders of gguf, mlx and gfloat, and the rules of the other formats."""

import gfloat
import gfloat.formats
import gguf
import ml_dtypes
import mlx.core as mx
import numpy as np
import pytest

import quantised_oracles as oracles
from iron import quant
from quantised_oracles import BF16, E4M3, E8M0, decoded


@pytest.fixture
def w(rng):
    """Rows of many sizes, with zeros, a constant, ties and an outlier."""
    w = rng.standard_normal((9, 256)) * np.logspace(-3, 2, 9)[:, None]
    w[0, :128], w[1, :128] = 0, -0.75
    w[2] = rng.integers(-254, 255, 256) / 2
    w[2, ::16] = 127
    w[3] = rng.integers(-24, 25, 256) / 4
    w[4, 7] = 300
    return w.astype(np.float32)


def assert_encodes(w, name, expected):
    np.testing.assert_array_equal(decoded(quant.quantize(w, name)), expected.astype(np.float32))


@pytest.mark.parametrize("name", ["Q4_0", "Q8_0"])
def test_as_gguf(name, w):
    kind = gguf.GGMLQuantizationType[name]
    assert_encodes(w, name, gguf.dequantize(gguf.quantize(w, kind), kind))


@pytest.mark.parametrize(
    ("bits", "group", "suffix", "dtype"),
    [
        (2, 32, "", mx.float16),
        (3, 64, "_bf16", mx.bfloat16),
        (4, 64, "_f32", mx.float32),
        (5, 128, "_f32", mx.float32),
        (6, 32, "_bf16", mx.bfloat16),
        (8, 128, "_f16", mx.float16),
    ],
)
def test_as_mlx(bits, group, suffix, dtype, w):
    rounded = mx.array(w).astype(dtype)
    codes, scales, biases = mx.quantize(rounded, group, bits)
    wide = (each.astype(mx.float32) for each in (scales, biases))
    expected = np.array(mx.dequantize(codes, *wide, group, bits))
    assert_encodes(
        np.array(rounded.astype(mx.float32)), f"mlx_affine{bits}_g{group}{suffix}", expected
    )
    np.testing.assert_array_equal(
        decoded(quant.from_mlx(codes, scales, biases, group, bits)), expected
    )


@pytest.mark.parametrize("name", ["mxfp4_e2m1", "mxfp8_e4m3", "mxfp8_e5m2", "mxint8"])
def test_as_gfloat(name, w):
    info = getattr(gfloat.formats, f"format_info_{name}")
    mode = gfloat.RoundMode.TiesToAway if name == "mxint8" else gfloat.RoundMode.TiesToEven
    w = np.vstack([w, w[5:7] * np.float32([[2.0**-110], [2.0**120]])])
    blocks = w.astype(np.float64).reshape(-1, 32)
    expected = np.array(
        [gfloat.quantize_block(info, b, gfloat.compute_scale_amax, mode) for b in blocks]
    )
    if name == "mxint8":  # gfloat emits the most negative code.
        limit = 127 / 64 * np.array([[gfloat.compute_scale_amax(0, block)] for block in blocks])
        expected = np.maximum(expected, -limit)
    weights = quant.quantize(w, name.removesuffix("_e2m1"))
    actual, expected = decoded(weights), expected.reshape(w.shape).astype(np.float32)
    oracles.assert_same(actual + np.float32(0), expected + np.float32(0))  # Adding makes -0 into 0.


def nearest(values, element):
    if not isinstance(element, int):
        largest = float(ml_dtypes.finfo(element).max)
        return np.clip(values, -largest, largest).astype(element).astype(np.float64)
    rounded = np.floor(np.abs(values.astype(np.float64)) + 0.5)
    return np.sign(values) * np.minimum(rounded, 2 ** (element - 1) - 1)


def by_the_rules(w, element, block, scale_dtype):
    is_integer = isinstance(element, int)
    largest = 2 ** (element - 1) - 1 if is_integer else float(ml_dtypes.finfo(element).max)
    blocks = w.reshape(-1, block)
    peaks = np.abs(blocks).max(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        if scale_dtype is E8M0:
            exact = steps = (2 ** (np.floor(np.log2(peaks)) + 2 - element)).astype(np.float32)
        elif scale_dtype is E4M3:
            factor = (peaks / largest).max() / 448
            exact = nearest(peaks / largest / factor, E4M3) * factor
            steps = exact.astype(np.float32)
        else:
            exact = steps = (peaks / largest).astype(scale_dtype).astype(np.float32)
        return (nearest(np.where(steps == 0, 0, blocks / steps), element) * exact).reshape(w.shape)


@pytest.mark.parametrize("name", [name for name in oracles.PLANAR if not name.startswith("mxfp")])
def test_planar_rules(name, w):
    assert_encodes(w, name, by_the_rules(w, *oracles.PLANAR[name]))


@pytest.mark.parametrize(
    ("name", "group", "dtype"),
    [
        ("q4gsw", 128, np.float16),
        ("q4gsw_g32_bf16", 32, BF16),
        ("DQ8CA_q4gsw_g64_f32", 64, np.float32),
    ],
)
def test_q4gsw_rules(name, group, dtype, w):
    assert_encodes(w, name, by_the_rules(w, 4, group, dtype))


def test_each_matrix_has_its_own_global_scale(w):
    experts = np.stack([w, w / 1000, 0 * w])
    expected = [by_the_rules(each, *oracles.PLANAR["nvfp4"]) for each in experts[:2]]
    assert_encodes(experts, "nvfp4", np.stack([*expected, 0 * w]))


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float64])
def test_any_float_and_any_strides(dtype, w):
    given = np.asfortranarray(w.astype(dtype))
    assert_encodes(given, "int4", by_the_rules(given.astype(np.float32), 4, 64, np.float32))


@pytest.mark.parametrize("name", ["q4_0", "q8_0", "nvfp4", "mxint3", "mlx_affine4", "q4gsw"])
def test_empty_and_tiny_weights(name):
    for shape in [(0, 128), (3, 0), (0, 2, 128)]:
        assert quant.quantize(np.zeros(shape), name).shape == shape
    tiny = np.full((1, 128), 1e-44, np.float32)
    assert np.abs(decoded(quant.quantize(tiny, name))).max() < 1e-37
