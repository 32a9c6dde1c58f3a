"""Random bytes in each format's own layout, and what other packages decode them to.

Each function returns the array and its f32 values. Where no package has a format, the values come
from ml_dtypes and the published layout.
"""

import gguf
import ml_dtypes
import mlx.core as mx
import numpy as np

import iron
from iron import quant

N, K = iron.dims("N K")

GGUF_TYPES = (
    *("Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K"),
    *("IQ4_NL", "MXFP4", "NVFP4", "TQ1_0", "TQ2_0", "Q1_0", "Q2_0"),
    *("IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "IQ4_XS"),
)
GGUF_SIZES = {kind.name: sizes for kind, sizes in gguf.GGML_QUANT_SIZES.items()} | {
    "Q2_0": (64, 18)
}
_SCALES_AT = {"Q2_K": (80, 82), "Q3_K": (108,), "Q6_K": (208,), "TQ1_0": (52,), "TQ2_0": (64,)}
E2M1, E4M3, E5M2 = ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
E8M0, BF16 = ml_dtypes.float8_e8m0fnu, ml_dtypes.bfloat16

_WIDTHS = (2, 3, 4, 5, 6, 8)
_FLOAT_SCALED = {
    "nvfp8": (E4M3, 16),
    "fp4": (E2M1, 32),
    "fp8_e4m3": (E4M3, 32),
    "fp8_e5m2": (E5M2, 32),
    **{f"int{bits}": (bits, 64) for bits in _WIDTHS},
}
PLANAR = {
    "nvfp4": (E2M1, 16, E4M3),
    "mxfp4": (E2M1, 32, E8M0),
    "mxfp8_e4m3": (E4M3, 32, E8M0),
    "mxfp8_e5m2": (E5M2, 32, E8M0),
    **{f"mxint{bits}": (bits, 32, E8M0) for bits in _WIDTHS},
    **{name: (*rest, np.float32) for name, rest in _FLOAT_SCALED.items()},
    **{f"{name}_f16": (*rest, np.float16) for name, rest in _FLOAT_SCALED.items()},
}
"""The element, which is a dtype or an integer's width, the block and the scale's dtype."""


def decoded(w, dtype=iron.f32):
    """By `iron.load`, in tiles that overhang the rows."""

    @iron.kernel
    def decode(w: iron.In[w.dtype, iron.batch(N), K], y: iron.Out[dtype, iron.batch(N), K]):
        i, j = iron.grid(iron.cdiv(N, 16), iron.cdiv(K, 128))
        iron.store(y, (i * 16, j * 128), iron.load(w, (i * 16, j * 128), (16, 128), dtype=dtype))

    return decode(w).numpy()


def assert_same(actual, expected):
    """Bit for bit, but any NaN will do, and an f32 denormal may have become zero."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    bits = f"u{actual.itemsize}"
    is_same = actual.view(bits) == expected.view(bits)
    is_same |= np.isnan(actual) & np.isnan(expected)
    if actual.dtype == np.float32:
        is_same |= (actual == 0) & (expected != 0) & (np.abs(expected) < 2.0**-126)
    wrong = np.argwhere(~is_same)
    assert not len(wrong), (
        f"{len(wrong)} differ: {wrong[:4]}, {actual[~is_same][:4]}, {expected[~is_same][:4]}"
    )


def random_bits(rng, shape, dtype):
    dtype = np.dtype(dtype)
    return rng.integers(256**dtype.itemsize, size=shape, dtype=f"u{dtype.itemsize}").view(dtype)


def random_scales(rng, shape, dtype):
    """Random bits, starting with the special values. An f32 or bf16 denormal is made zero."""
    scales, limits = random_bits(rng, shape, dtype), ml_dtypes.finfo(dtype)
    specials = [0, np.inf, np.nan, limits.max, limits.smallest_normal, limits.smallest_subnormal]
    specials = np.array([*specials, *(-np.float32(each) for each in specials)], dtype)
    scales.flat[: len(specials)] = specials[: scales.size]
    with np.errstate(invalid="ignore"):
        scales[(scales != 0) & (np.abs(scales.astype(np.float32)) < 2.0**-126)] = 0
    return scales


def usual_scales(rng, shape, dtype):
    return rng.uniform(0.05, 0.2, shape).astype(dtype)


def packed(codes, width):
    bits = np.unpackbits(codes.astype(np.uint8)[..., None], axis=-1, count=width, bitorder="little")
    return np.packbits(bits.reshape(*codes.shape[:-1], -1), axis=-1, bitorder="little")


def gguf_blocks(rng, name, shape):
    """Random bytes, but for the first scales, which are the special values."""
    weights, size = GGUF_SIZES[name]
    blocks = random_bits(rng, (np.prod(shape) // weights, size), np.uint8)
    if name in ("MXFP4", "NVFP4"):
        blocks[:, 0] = np.arange(len(blocks)) % 256
    else:
        for first, place in zip((0, 12), _SCALES_AT.get(name, (0, 2)), strict=False):
            scales = random_scales(rng, (len(blocks[first:]), 1), np.float16)
            blocks[first:, place : place + 2] = scales.view(np.uint8)
    return blocks.reshape(*shape[:-1], -1)


@np.errstate(all="ignore")
def gguf_values(raw, name):
    if name not in ("Q1_0", "Q2_0"):
        return gguf.dequantize(raw, gguf.GGMLQuantizationType[name]).astype(np.float32)
    # The package decodes neither. Each is an f16 and then a stream of bits.
    blocks = raw.reshape(-1, 18)
    bits = np.unpackbits(blocks[:, 2:], axis=1, bitorder="little").astype(np.float32)
    steps = 2 * bits - 1 if name == "Q1_0" else bits[:, ::2] + 2 * bits[:, 1::2] - 1
    return (steps * blocks[:, :2].view(np.float16)).reshape(*raw.shape[:-1], -1)


def gguf_weights(rng, name, shape):
    raw = gguf_blocks(rng, name, shape)
    return quant.from_gguf(raw, name, shape), gguf_values(raw, name)


def planar_weights(rng, name, shape=None):
    """With no shape, every code meets every 8-bit scale, or the special wider ones."""
    element, block, scale_dtype = PLANAR[name]
    width = element if isinstance(element, int) else ml_dtypes.finfo(element).bits
    is_whole, shape = shape is None, shape or (259, 320)
    codes = rng.integers(2**width, size=shape, dtype=np.uint8)
    draw = random_bits if scale_dtype in (E4M3, E8M0) else random_scales
    scales = draw(rng, (*shape[:-1], -(-shape[-1] // block)), scale_dtype)
    if is_whole:
        codes[:, :256] = np.arange(256) % 2**width
        every = (
            np.arange(shape[0]).astype(np.uint8).view(scale_dtype) if draw is random_bits else None
        )
        column = draw(rng, shape[0], scale_dtype) if every is None else every
        scales[:, : 256 // block] = column[:, None]
    if isinstance(element, int):
        values = (codes ^ 2 ** (width - 1)).astype(np.float64) - 2 ** (width - 1)
        values *= 2.0 ** (2 - width) if scale_dtype is E8M0 else 1
    else:
        values = codes.view(element).astype(np.float64)
    factor = rng.uniform(0.1, 9, shape[:-2]).astype(np.float32) if name == "nvfp4" else None
    with np.errstate(all="ignore"):
        values *= scales.astype(np.float64).repeat(block, axis=-1)[..., : shape[-1]]
        values = (values if factor is None else values * factor[..., None, None]).astype(np.float32)
    return quant.from_planar(packed(codes, width), scales, name, factor), values


def mlx_weights(rng, bits, group, dtype, shape):
    words = random_bits(rng, (*shape[:-1], shape[-1] * bits // 32), np.uint32)
    scales = random_scales(rng, (*shape[:-1], shape[-1] // group), dtype)
    biases = rng.permutation(random_scales(rng, scales.shape, dtype).ravel()).reshape(scales.shape)
    # Half the groups are ordinary, so that the rounding of the product shows in the sum.
    scales[..., 1::2], biases[..., 1::2] = rng.standard_normal((2, *scales[..., 1::2].shape))
    wide = (mx.array(each.astype(np.float32)) for each in (scales, biases))
    values = mx.dequantize(mx.array(words), *wide, group_size=group, bits=bits)
    return quant.from_mlx(words, scales, biases, group, bits), np.array(values)


def q4gsw_weights(rng, group, dtype, shape, padding=8, draw=random_scales, **options):
    *lead, rows, length = shape
    codes = rng.integers(16, size=shape)
    scales = draw(rng, (*lead, -(-length // group), rows + -rows % padding), dtype)
    values = _times(codes - 8, scales[..., :rows], group)
    return quant.from_q4gsw(packed(codes, 4), scales, **options), values


def gptq_tensors(rng, group, dtype, shape, act_order=False, draw=random_scales, version=1):
    *lead, rows, length = shape
    codes, zeros, scales = _with_zeros(rng, group, dtype, shape, draw)
    g_idx = np.broadcast_to(np.arange(length, dtype=np.int32) // group, (*lead, length))
    g_idx = g_idx[..., rng.permutation(length)] if act_order else g_idx
    zero, scale = (np.take_along_axis(each, g_idx[..., None], -2) for each in (zeros, scales))
    values = _times(codes[..., :rows, :] - zero[..., :rows].swapaxes(-1, -2), scale, 1)
    qweight = _words(codes[..., :rows, :]).swapaxes(-1, -2)
    qzeros = _words(zeros) - np.int32(0x11111111 if version == 1 else 0)
    return (qweight, qzeros, scales, g_idx), values


def gptq_weights(*arguments, version=1, **options):
    tensors, values = gptq_tensors(*arguments, version=version, **options)
    return quant.from_gptq(*tensors, version=version), values


def awq_weights(rng, group, dtype, shape, **options):
    codes, zeros, scales = _with_zeros(rng, group, dtype, shape, random_scales)
    steps = codes - zeros.swapaxes(-1, -2).repeat(group, axis=-1)[..., : shape[-1]]
    columns = (np.arange(0, zeros.shape[-1], 8)[:, None] + [0, 2, 4, 6, 1, 3, 5, 7]).ravel()
    qweight, qzeros = _words(codes.swapaxes(-1, -2)[..., columns]), _words(zeros[..., columns])
    values = _times(steps[..., : shape[-2], :], scales, group)
    return quant.from_awq(qweight, qzeros, scales, **options), values


def _with_zeros(rng, group, dtype, shape, draw):
    """Codes and zeros are padded to whole words along N."""
    *lead, rows, length = shape
    padded, groups = -(-rows // 8) * 8, -(-length // group)
    codes = rng.integers(16, size=(*lead, padded, length))
    zeros = rng.integers(16, size=(*lead, groups, padded))
    return codes, zeros, draw(rng, (*lead, groups, rows), dtype)


def _words(codes):
    return np.ascontiguousarray(packed(codes, 4)).view(np.int32)


def _times(steps, scales, group):
    """Scales have a row for each group."""
    each = scales.astype(np.float32).swapaxes(-1, -2).repeat(group, -1)[..., : steps.shape[-1]]
    with np.errstate(all="ignore"):
        return steps.astype(np.float32) * each


def act_order_weights(rng, shape):
    return gptq_weights(rng, 32, np.float16, shape, act_order=True, draw=usual_scales)
