"""A real model's weights, quantised by gguf and by mlx. IRON_TEST_MODELS=1 downloads its 270 MB."""

import os

import gguf
import mlx.core as mx
import numpy as np
import pytest

import iron
from iron import quant

pytestmark = pytest.mark.skipif(os.getenv("IRON_TEST_MODELS") != "1", reason="needs a download")

LAYERS = ("0.self_attn.q_proj", "14.mlp.up_proj", "29.mlp.down_proj")


@pytest.fixture(scope="module")
def matrices():
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
    tensors = mx.load(path, format="safetensors")
    return [tensors[f"model.layers.{layer}.weight"] for layer in LAYERS]


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def check(name, rng, original, weights, values, loss):
    """`loss` bounds what quantising costs, which shows that these are the model's weights."""
    np.testing.assert_array_equal(weights.numpy(), values)
    for rows, dtype, bound in ((1, np.float32, 1e-6), (33, np.float16, 5e-4)):
        x = rng.standard_normal((rows, values.shape[1])).astype(dtype)
        actual = iron.ops.linear(x, weights, out_dtype=iron.f32).numpy()
        error = relative_error(actual, x.astype(np.float64) @ values.T)
        lost = relative_error(actual, x.astype(np.float64) @ original.T)
        print(f"{name} {values.shape} M={rows}: {error:.1e} from decoded, {lost:.3f} from original")
        assert error < bound
        assert lost < loss


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("Q4_0", 0.15),
        ("Q4_1", 0.15),
        ("Q5_0", 0.08),
        ("Q5_1", 0.08),
        ("Q8_0", 0.01),
        ("MXFP4", 0.15),
    ],
)
def test_by_gguf(name, loss, matrices, rng):
    kind = gguf.GGMLQuantizationType[name]
    for matrix in matrices:
        original = np.array(matrix.astype(mx.float32))
        raw = gguf.quantize(original, kind)
        weights = quant.from_gguf(raw, name, original.shape)
        check(name, rng, original, weights, gguf.dequantize(raw, kind), loss)


@pytest.mark.parametrize(
    ("mode", "bits", "loss"),
    [
        ("affine", 3, 0.3),
        ("affine", 4, 0.15),
        ("affine", 8, 0.02),
        ("mxfp4", 4, 0.15),
        ("mxfp8", 8, 0.1),
        ("nvfp4", 4, 0.15),
    ],
)
def test_by_mlx(mode, bits, loss, matrices, rng):
    for matrix in matrices:
        codes, *rest = mx.quantize(matrix, bits=bits, mode=mode)
        weights = quant.from_mlx(codes, *rest, bits=bits, mode=mode)
        wide = [each.astype(mx.float32) for each in rest] if mode == "affine" else rest
        values = np.array(mx.dequantize(codes, *wide, bits=bits, mode=mode, dtype=mx.float32))
        check(f"{mode} {bits}", rng, np.array(matrix.astype(mx.float32)), weights, values, loss)
