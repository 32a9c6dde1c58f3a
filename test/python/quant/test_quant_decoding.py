"""Every format, from its own layout through repacking and `iron.load`, against outside oracles."""

import mlx.core as mx
import numpy as np
import pytest

import iron
import lanes
import quantised_oracles as oracles
from iron import quant
from iron._runtime.no_device import NO_DEVICE
from iron.quant import _upload
from iron.quant._random import random_weights
from iron.quant._repack import repack_entry
from quantised_oracles import BF16, assert_same, decoded

F16, F32 = np.float16, np.float32


def check(lane, weights, expected):
    assert_same(decoded(weights), expected)
    lane.assert_ran()


@lanes.spread("name", [(name,) for name in oracles.GGUF_TYPES], (lanes.FLOOR, lanes.COOPMAT))
def test_gguf(lane, name, rng):
    shape = (19, 1280) if oracles.GGUF_SIZES[name][0] > 64 else (53, 320)
    raw = oracles.gguf_blocks(rng, name, shape)
    weights = quant.from_gguf(raw, name, shape)
    check(lane, weights, oracles.gguf_values(raw, name))
    np.testing.assert_array_equal(quant.to_gguf(weights), raw)


@lanes.spread(
    "name", [(name,) for name in oracles.PLANAR], (lanes.PLAIN, lanes.FLOOR, lanes.COOPMAT)
)
def test_planar(lane, name, rng):
    check(lane, *oracles.planar_weights(rng, name))


@lanes.spread(
    "bits, group, dtype",
    [(2, 32, F16), (3, 64, BF16), (4, 64, F32), (5, 128, F32), (6, 32, BF16), (8, 128, F16)],
)
def test_mlx_affine(lane, bits, group, dtype, rng):
    check(lane, *oracles.mlx_weights(rng, bits, group, dtype, (21, 384)))


@pytest.mark.parametrize(
    "mode, bits, group", [("mxfp4", 4, 32), ("mxfp8", 8, 32), ("nvfp4", 4, 16)]
)
def test_mlx_planar_modes(mode, bits, group, rng):
    """MLX reads the NaN codes as numbers, which its encoder never emits."""
    data = oracles.random_bits(rng, (21, 320 * bits // 8), np.uint8)
    data[(data & 0x7F == 0x7F) & (bits == 8)] = 0
    scales = rng.integers(
        *((0, 127) if mode == "nvfp4" else (16, 240)), (21, 320 // group), np.uint8
    )
    tensors = mx.array(data.view(np.uint32)), mx.array(scales)
    expected = np.array(mx.dequantize(*tensors, mode=mode, dtype=mx.float32))
    assert_same(decoded(quant.from_mlx(*tensors, mode=mode)), expected)


@lanes.spread("group, dtype", [(32, F16), (96, F32), (128, BF16), (256, F16)])
def test_q4gsw(lane, group, dtype, rng):
    check(lane, *oracles.q4gsw_weights(rng, group, dtype, (21, 768)))


@lanes.spread(
    "family, group, dtype",
    [("gptq", 32, F16), ("awq", 128, F16), ("awq", 48, BF16), ("gptq", 384, BF16)],
)
def test_zero_points(lane, family, group, dtype, rng):
    check(lane, *getattr(oracles, f"{family}_weights")(rng, group, dtype, (21, 384)))


@lanes.spread("name", [("Q4_0",), ("Q6_K",), ("IQ4_NL",), ("NVFP4",)], (lanes.COOPMAT, lanes.FLOOR))
def test_decoding_to_f16_rounds_once(lane, name, rng):
    weights, expected = oracles.gguf_weights(rng, name, (19, 1280))
    with np.errstate(over="ignore"):
        assert_same(decoded(weights, iron.f16), expected.astype(F16))
    lane.assert_ran()


@lanes.on(*lanes.UNROLLED[:1], lanes.WIDE)
def test_as_gpus_compile_it(lane):
    rng = np.random.default_rng(6)
    check(lane, *oracles.gguf_weights(rng, "Q4_K", (9, 512)))
    check(lane, *oracles.planar_weights(rng, "mxfp8_e4m3"))


SAMPLES = {
    "q3_k": lambda rng, shape: oracles.gguf_weights(rng, "Q3_K", shape),
    "nvfp4": lambda rng, shape: oracles.planar_weights(rng, "nvfp4", shape),
    "mlx": lambda rng, shape: oracles.mlx_weights(rng, 3, 64, BF16, shape),
    "q4gsw": lambda rng, shape: oracles.q4gsw_weights(rng, 32, F16, shape),
    "gptq": lambda rng, shape: oracles.gptq_weights(rng, 32, F16, shape),
    "awq": lambda rng, shape: oracles.awq_weights(rng, 128, F16, shape),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_experts_repacked_in_ranges_of_rows(name, rng, monkeypatch):
    monkeypatch.setattr(_upload, "_WEIGHTS_AT_ONCE", 1)
    weights, expected = SAMPLES[name](rng, (2, 269, 256))
    assert weights.shape == (2, 269, 256)
    assert_same(decoded(weights), expected)


@pytest.mark.parametrize("name", SAMPLES)
def test_interpreter(name, rng, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    weights, expected = SAMPLES[name](rng, (9, 256))
    assert weights._device is NO_DEVICE
    assert_same(decoded(weights), expected)


@lanes.on(lanes.FLOOR, lanes.SUBGROUP)
def test_dq8ca_has_the_sum_of_each_row(lane, rng):
    codes = rng.integers(16, size=(11, 288))
    scales = (rng.integers(-64, 64, (3, 11)) / 16).astype(F16)  # Every sum is then exact.
    weights = quant.from_q4gsw(oracles.packed(codes, 4), scales, int8_activations=True)
    expected = (codes - 8).astype(F32) * scales.T.repeat(96, axis=1)
    assert weights.dtype is quant.get_format("dq8ca_q4gsw_g96")
    assert_same(decoded(weights), expected)
    totals = weights.planes["total"].numpy().view(F32)
    np.testing.assert_array_equal(totals, np.pad(expected.sum(1, keepdims=True), [(0, 0), (0, 3)]))


def test_layout_of_a_row(rng):
    """Bundles freeze it: slices, low bits first, with neighbours 16 bits apart and zero padding."""
    codes, scales = rng.integers(32, size=(3, 64)), rng.standard_normal((3, 1)).astype(F16)
    weights = quant.from_planar(oracles.packed(codes, 5), scales, "int5_f16")
    stored, expected = codes ^ 16, np.zeros((3, 16), np.uint32)
    for k in range(64):
        expected[:, k // 8] |= (stored[:, k] % 16 << k % 8 // 2 * 4 + k % 2 * 16).astype("u4")
        expected[:, 8 + k // 32] |= (stored[:, k] // 16 << k % 32 // 2 + k % 2 * 16).astype("u4")
    expected[:, 12] = scales.view(np.uint16)[:, 0]

    dirty = quant.QuantizedArray._of_words(iron.asarray(~expected), weights.dtype, 64)
    repack_entry(weights.dtype)(oracles.packed(codes, 5), scales, dirty)
    np.testing.assert_array_equal(dirty._words.numpy(), expected)
    assert list(weights.planes) == ["codes", "codes.4", "scale"]


@pytest.mark.parametrize(
    "name", ["q5_k", "iq2_s", "nvfp4", "mlx_affine4_g64_f32", "dq8ca_q4gsw_g32"]
)
def test_random_weights_decode_to_their_values(name, rng):
    weights, values = random_weights(quant.get_format(name), (2, 131, 256), rng)
    assert_same(decoded(weights), values.astype(F32))


def test_random_weights_are_of_unit_size_in_every_format(rng):
    for name in quant.format_names()[::4]:
        _, values = random_weights(quant.get_format(name), (16, 1024), rng)
        assert 0.4 < np.sqrt(np.square(values).mean()) < 2.5, name
        assert len(np.unique(values, axis=0)) == 16, name
