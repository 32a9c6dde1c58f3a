"""Every format, from its own layout through repacking and `iron.load`, against outside oracles."""

import mlx.core as mx
import numpy as np
import pytest

import lanes
import quantised_oracles as oracles
from iron import quant
from quantised_oracles import BF16, assert_same, decoded

F16, F32 = np.float16, np.float32


@pytest.fixture
def rng():
    return np.random.default_rng(6)


def check(lane, weights, expected):
    assert_same(decoded(weights), expected)
    lane.assert_ran()


@lanes.spread("name", [(name,) for name in oracles.GGUF_TYPES], (lanes.FLOOR, lanes.COOPMAT))
def test_gguf(lane, name, rng):
    shape = (19, 1280) if name.endswith("K") else (53, 320)
    check(lane, *oracles.gguf_weights(rng, name, shape))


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
