"""What the tests of `iron.ops` share: operands, comparisons, and which kernels ran."""

import gguf
import ml_dtypes
import numpy as np

import iron
from iron._runtime.launch import last_variant
from iron._tools.testing.check import error_shares

F16, BF16, F32 = np.float16, ml_dtypes.bfloat16, np.float32
# Where each block keeps its f16 scales, which random bytes would make huge or NaN.
HALVES = {"Q4_0": [0], "Q5_1": [0, 2], "Q8_0": [0], "Q2_K": [80, 82], "Q4_K": [0, 2]}
HALVES |= {"Q3_K": [108], "Q6_K": [208], "IQ4_NL": [0]}


def normal(rng, dtype, *shape):
    return rng.standard_normal(shape).astype(dtype)


def assert_close(result, exact, dtype):
    assert result.dtype == dtype and result.shape == exact.shape
    bound = float(ml_dtypes.finfo(dtype).eps)
    np.testing.assert_allclose(result.astype(np.float64), exact, rtol=bound, atol=2e-4)


def steps(variant=None):
    lines = (variant or last_variant()).explanation.splitlines()
    return [line.split()[2].partition(".")[0] for line in lines if line.startswith("  step")]


def wide(*arrays):
    return [np.asarray(array).astype(np.float64) for array in arrays]


def check(result, exact, dtype, tolerance=1e-5):
    result = np.asarray(result)
    assert result.dtype == dtype and result.shape == exact.shape
    assert error_shares(result, exact, tolerance if dtype == F32 else None).max(initial=0) <= 1


def unit(x, eps):
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + eps)


def random_weights(rng, name, *shape):
    """The tensor, and its weights as `gguf` decodes them."""
    kind = gguf.GGMLQuantizationType[name]
    block, size = gguf.GGML_QUANT_SIZES[kind]
    raw = rng.integers(0, 256, (*shape[:-1], shape[-1] // block, size), np.uint8)
    for start in HALVES[name]:
        scales = rng.uniform(-0.002, 0.002, (*raw.shape[:-1], 1)).astype(F16)
        raw[..., start : start + 2] = scales.view(np.uint8)
    raw = raw.reshape(*shape[:-1], -1)
    return iron.quant.from_gguf(raw, name, shape), gguf.dequantize(raw, kind)
