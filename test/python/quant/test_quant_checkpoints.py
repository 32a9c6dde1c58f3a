"""GPTQ's other widths, compressed-tensors, MatMulNBits, NF4 and block FP8, by their layouts."""

import numpy as np
import pytest

import lanes
import quantised_oracles as oracles
from iron import quant
from iron.quant import _upload
from quantised_oracles import BF16, E4M3, E8M0, assert_same, decoded, packed, random_scales

F16, F32 = np.float16, np.float32
NF4 = np.array(
    [
        *(-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453),
        *(-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0.0),
        *(0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224),
        *(0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0),
    ],
    F32,
)
ROWS = 269


@pytest.fixture(autouse=True)
def in_ranges_of_rows(monkeypatch):
    monkeypatch.setattr(_upload, "_WEIGHTS_AT_ONCE", 1)


def words(codes, bits):
    """A little-endian stream along the last axis, padded to whole words."""
    data = packed(codes, bits)
    return np.ascontiguousarray(np.pad(data, [(0, 0), (0, -data.shape[-1] % 4)])).view(np.int32)


@np.errstate(all="ignore")
def weights_of(codes, zeros, scales, groups):
    """Zeros and scales are `[N, groups]`, and `groups` names that of each column."""
    return (codes.astype(F32) - zeros.astype(F32)[:, groups]) * scales.astype(F32)[:, groups]


@lanes.spread("bits, length", [(2, 208), (3, 224), (8, 200)])
def test_gptq(lane, bits, length, rng):
    g_idx = rng.permutation(length).astype(np.int32) // 64
    codes, zeros = (rng.integers(2**bits, size=(ROWS, count)) for count in (length, 4))
    scales = random_scales(rng, (ROWS, 4), F16)
    expected = weights_of(codes, zeros, scales, g_idx)
    if bits == 3:
        older = words((zeros.T - 1) % 8, 3)
    else:
        older = words(zeros.T, bits) - words(np.ones((1, 32 // bits)), bits)
    for version, qzeros in [(1, older), (2, words(zeros.T, bits))]:
        w = quant.from_gptq(
            words(codes, bits).T, qzeros, scales.T, g_idx, version=version, bits=bits
        )
        assert_same(decoded(w.stored), expected[:, w.order.numpy()])
        assert w.dtype is quant.get_format(f"gptq{bits}_g64" + "_k8" * (length % 32 > 0))


@lanes.spread(
    "bits, has_zeros, dtype, group",
    [(4, False, BF16, 128), (4, True, F32, 32), (8, True, F16, 384)],
)
def test_compressed_tensors(lane, bits, has_zeros, dtype, group, rng):
    """Codes and zero points are signed, and stored with a bias."""
    half, g_idx = (
        2 ** (bits - 1),
        (rng.permutation(384) if group == 32 else np.arange(384)) // group,
    )
    codes, zeros = (rng.integers(-half, half, (ROWS, count)) for count in (384, 384 // group))
    scales = random_scales(rng, zeros.shape, dtype)
    points = words(zeros.T + half, bits).T if has_zeros else None
    tensors = words(codes + half, bits), scales, np.array(codes.shape), points
    w = quant.from_compressed_tensors(*tensors, g_idx if group == 32 else None, bits=bits)
    expected = weights_of(codes, zeros * has_zeros, scales, g_idx)
    assert_same(decoded(w.stored), expected[:, g_idx.argsort(kind="stable")])


@lanes.spread(
    "bits, kind, dtype, block",
    [(4, None, F16, 32), (2, "packed", F32, 16), (4, "float", F16, 128), (8, "float", F32, 64)],
)
def test_matmul_nbits(lane, bits, kind, dtype, block, rng):
    length, count = 168, -(-168 // block)
    codes = rng.integers(2**bits, size=(ROWS, count * block))
    scales = random_scales(rng, (ROWS, count), dtype)
    zeros, points = np.full(scales.shape, 2 ** (bits - 1)), None
    if kind == "packed":
        points = packed(zeros := rng.integers(2**bits, size=scales.shape), bits).ravel()
    elif kind == "float":
        zeros = points = rng.uniform(0, 2**bits, scales.shape).astype(dtype)
    b = packed(codes, bits).reshape(ROWS, count, -1)
    w = quant.from_matmul_nbits(b, scales, points, K=length, N=ROWS, block_size=block, bits=bits)
    assert_same(
        decoded(w), weights_of(codes[:, :length], zeros, scales, np.arange(length) // block)
    )


@lanes.spread("shape, is_nested", [((2, 150, 192), True), ((ROWS, 128), False), ((ROWS, 72), True)])
def test_nf4(lane, shape, is_nested, rng):
    """Blocks run over the flattened weights, and the first of a pair is the high nibble."""
    codes, nested = rng.integers(16, size=np.prod(shape), dtype=np.uint8), {}
    absmax = scales = rng.uniform(0.01, 2, -(-codes.size // 64)).astype(F32)
    if is_nested:
        absmax = oracles.random_bits(rng, scales.shape, np.uint8)
        steps, table = rng.random(-(-len(absmax) // 256), F32), rng.standard_normal(256, F32)
        nested = {"nested_absmax": steps, "nested_quant_map": table, "nested_offset": 0.3}
        scales = table[absmax] * steps[np.arange(len(absmax)) // 256] + F32(0.3)
    w = quant.from_nf4((codes[::2] << 4 | codes[1::2])[:, None], absmax, shape, **nested)
    assert_same(decoded(w), (NF4[codes] * scales[np.arange(codes.size) // 64]).reshape(shape))


@lanes.on(lanes.FLOOR)
def test_block_fp8(lane):
    rng = np.random.default_rng(8)
    codes = oracles.random_bits(rng, (2, ROWS, 288), E4M3)
    for scales in (rng.random((2, 3, 3), F32), rng.integers(90, 140, (2, 3, 3), "u1").view(E8M0)):
        each = scales.astype(F32).repeat(128, 1).repeat(128, 2)[:, :ROWS, :288]
        assert_same(decoded(quant.from_block_fp8(codes, scales)), codes.astype(F32) * each)
