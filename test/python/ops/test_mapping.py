"""`map`, `gather_rows`, `scatter_rows` and `image_patches`."""

import gguf
import numpy as np
import pytest

import iron
from iron.ops import gather_rows, image_patches, scatter_rows
from lanes import FLOOR, PLAIN, on, spread
from library import BF16, F16, F32, check, normal, wide


@iron.func
def blend(a, b, c, scale, shift):
    return iron.tanh(a) * b * scale + c + shift


@iron.func
def minus(a, b):
    return a - b


@spread(
    "shapes",
    [
        [((3, 5, 301), (301,), (3, 1, 1))],
        [((1,), (70,), (70,))],
        [((2, 1, 9, 1), (4, 1, 33), (9, 33))],
        [((0, 5), (5,), (1, 5))],
    ],
)
def test_map_broadcasts_mixed_dtypes(lane, shapes):
    rng = np.random.default_rng(0)
    a, b, c = (
        normal(rng, kind, *shape) for kind, shape in zip((F32, F16, BF16), shapes, strict=True)
    )
    x, y, z = wide(a, b, c)
    exact = np.tanh(x) * y * 0.5 + z - 2
    check(iron.ops.map(blend, a, b, c, 0.5, -2), exact, F32)
    on_device = iron.ops.map(blend, *map(iron.asarray, (a, b, c)), 0.5, -2, out_dtype=iron.f16)
    check(on_device.numpy(), exact, F16)


@on(PLAIN, FLOOR)
def test_map_copies_views_and_works_in_place(lane):
    values = np.arange(5 * 37, dtype=np.uint8).reshape(5, 37)
    x = iron.asarray(values)
    assert (iron.ops.map(None, x.T[::-2]).numpy() == values.T[::-2]).all()
    row = iron.asarray(np.arange(41, dtype=np.int32))
    assert iron.ops.map(minus, row, np.int32([2**30 + 1]), out=row) is None
    assert (row.numpy() == np.arange(41) - 2**30 - 1).all()


@pytest.mark.parametrize(
    ("operands", "message"),
    [
        ((F32([1, 2]), F32([1, 2, 3])), r"cannot broadcast \(2,\) and \(3,\)"),
        ((2.0, F32([1])), "arrays and then up to 4 numbers"),
        ((F32([1]),) * 4, "1 to 3 arrays"),
    ],
)
def test_map_refuses(operands, message):
    with pytest.raises(iron.ArgumentError, match=message):
        iron.ops.map(minus, *operands)


@spread("length", [[1], [77], [1100]])
def test_rows_outside_their_matrix_are_zeros_and_are_dropped(lane, length):
    x = normal(np.random.default_rng(0), F16, 2, 6, length)
    indices = iron.asarray(np.int32([[5, -1, 0], [6, 2, 3]]))
    exact = np.stack([x[0, [5, 0, 0]], x[1, [0, 2, 3]]]) * F16([[1, 0, 1], [0, 1, 1]])[..., None]
    rows = gather_rows(x, indices, out_dtype=iron.f32)
    assert (rows.numpy() == exact).all()
    target = iron.asarray(np.ones_like(x))
    scatter_rows(target, indices, rows)
    is_named = np.bool_([[1, 0, 0, 0, 0, 1], [0, 0, 1, 1, 0, 0]])[..., None]
    assert (target.numpy() == np.where(is_named, x, 1)).all()
    with pytest.raises(iron.ArgumentError, match="6"):
        gather_rows(x, np.int32([[6]]))


def signs(x):
    blocks = x.reshape(-1, 128)
    return np.where(blocks < 0, -1, 1) * F16(abs(blocks).cumsum(1)[:, -1:] / 128)


def trits(x):
    blocks = x.reshape(-1, 64)
    peaks = abs(blocks).max(1, keepdims=True)
    return np.round(blocks / peaks) * F16(peaks)


def q5_1(x):
    kind = gguf.GGMLQuantizationType.Q5_1
    return gguf.dequantize(gguf.quantize(x, kind), kind)


@spread("kind, size, oracle", [("Q5_1", 288, q5_1), ("Q1_0", 54, signs), ("Q2_0", 108, trits)])
def test_scattered_rows_are_quantised(lane, kind, size, oracle):
    x, order = normal(np.random.default_rng(0), F32, 5, 384), np.int32([6, 0, 3, 2, 5])
    target = iron.quant.from_gguf(bytes(7 * size), kind, (7, 384))
    scatter_rows(target, order, x)
    assert (target.numpy()[order] == oracle(x).reshape(x.shape)).all()
    assert not target.numpy()[[1, 4]].any()


@on(PLAIN, FLOOR)
def test_patches_times_weights_are_a_convolution(lane):
    rng = np.random.default_rng(0)
    x, weight = normal(rng, F32, 2, 5, 11, 40), normal(rng, F32, 3, 5, 3, 4)
    steps = dict(stride_h=2, stride_w=1, padding_h=1, padding_w=3, dilation_h=1, dilation_w=2)
    padded = np.pad(np.float64(x), ((0, 0), (0, 0), (1, 1), (3, 3)))
    taps = [padded[:, :, r : r + 11 : 2, 2 * s : 2 * s + 40] for r in range(3) for s in range(4)]
    exact = np.einsum("tbcpq,oct->bpqo", taps, weight.reshape(3, 5, 12))
    patches = np.float64(image_patches(x, 3, 4, **steps))
    np.testing.assert_allclose(patches @ weight.reshape(3, -1).T, exact, atol=1e-12)
