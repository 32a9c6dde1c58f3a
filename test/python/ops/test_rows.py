"""The library's norms, softmax, reductions and elementwise entries, against NumPy in f64."""

import math

import numpy as np
import pytest

import iron
from iron import ops
from iron._runtime.launch import Bundle
from lanes import FLOOR, NARROW, PLAIN, SUBGROUP, UNROLLED, on, spread
from library import BF16, F16, F32, check, normal, steps, unit, wide
from programs import build_source

LANES = (SUBGROUP, FLOOR, PLAIN)
LONG_NORM = ["norm_parts", "norm_merge", "norm_chunks"]
# The lengths reach each width of tile, at and past its edge.
SHORT_SHAPES = [(300, 1), (37, 17), (5, 512), (2, 513), (3, 4096), (2, 4099)]


def longest(lane):
    """More tiles than a row has parts. Only one lane is quick enough."""
    return [(1, 600_001)] * (lane == SUBGROUP)


def standard(x, eps=1e-5):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)


def exact_softmax(x, axis=-1):
    with np.errstate(invalid="ignore"):
        weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


@spread("dtype", [(F16,), (BF16,), (F32,)], LANES)
def test_rms_norm_at_every_length(lane, dtype, rng):
    for shape in [*SHORT_SHAPES, (2, 8193)]:
        # Small enough for the default eps to matter.
        x, weight = normal(rng, dtype, *shape) / dtype(512), normal(rng, dtype, shape[1])
        y = ops.rms_norm(x, weight)
        assert steps() == (["rms_norm_rows"] if shape[1] <= 8192 else LONG_NORM)
        lane.assert_ran(reduces=True)
        check(y, unit(*wide(x), 1e-6) * wide(weight)[0], dtype)


@spread("dtype, n", [(BF16, 200), (F16, 8200)], (FLOOR, SUBGROUP))
def test_rms_norm_with_a_residual_and_modulation_in_place(lane, dtype, n, rng):
    x, residual = normal(rng, dtype, 2, 3, n), normal(rng, dtype, 2, 3, n)
    weight, both = normal(rng, dtype, n), normal(rng, dtype, 2, 1, 2 * n)
    y, stream, factors = map(iron.asarray, (x, residual, both))
    modulation = {"scale": factors[..., :n], "shift": factors[..., n:]}
    ops.rms_norm(y, weight, 0.25, residual=stream, summed=stream, out=y, **modulation)
    np.testing.assert_array_equal(stream.numpy(), x + residual)
    summed, weight, both = wide(x + residual, weight, both)
    check(y, unit(summed, 0.25) * weight * (1 + both[..., :n]) + both[..., n:], dtype)


@on(SUBGROUP)
def test_layer_norm_keeps_its_precision_under_a_large_mean(lane, rng):
    for shape in [*SHORT_SHAPES[1:], (1, 1_100_001)]:
        x = normal(rng, F32, *shape) + np.linspace(200, 203, shape[1], dtype=F32)
        weight, bias = normal(rng, F32, 2, shape[1])
        y = ops.layer_norm(x, weight, bias)
        assert steps() == (["layer_norm_rows"] if shape[1] <= 8192 else LONG_NORM)
        check(y, standard(*wide(x)) * weight + bias, F32, 2e-4)


@on(FLOOR)
def test_layer_norm_with_modulation(lane, rng):
    x, (scale, shift) = normal(rng, BF16, 2, 5, 72), normal(rng, BF16, 2, 2, 1, 72)
    y = ops.layer_norm(x, eps=0.5, scale=scale, shift=shift)
    x, scale, shift = wide(x, scale, shift)
    check(y, standard(x, 0.5) * (1 + scale) + shift, BF16)


@spread("dtype", [(BF16,), (F32,)], (FLOOR, SUBGROUP))
def test_group_norm(lane, dtype, rng):
    for shape, groups in [((2, 70, 3, 3), 7), ((3, 6, 17, 19), 6), ((1, 6, 61, 67), 2)]:
        x = (normal(rng, F32, *shape) + np.arange(shape[1])[:, None, None] % 5).astype(dtype)
        weight, bias = normal(rng, dtype, 2, shape[1])
        y = iron.asarray(x)
        ops.group_norm(y, groups, weight, bias, activation="silu", out=y)
        x, weight, bias = wide(x, weight[:, None, None], bias[:, None, None])
        exact = standard(x.reshape(shape[0], groups, -1)).reshape(shape) * weight + bias
        check(y, exact / (1 + np.exp(-exact)), dtype)


@spread("dtype, layouts", [(F16, "last last"), (F32, "last first"), (BF16, "first last")], LANES)
def test_group_norm_with_channels_last(lane, dtype, layouts, rng):
    x_is_last, out_is_last = (each == "last" for each in layouts.split())
    for shape, groups in [((2, 70, 9, 37), 7), ((1, 3, 300, 2), 3)]:
        x = (normal(rng, F32, *shape) + np.arange(shape[1])[:, None, None] % 5).astype(dtype)
        weight, bias = normal(rng, dtype, 2, shape[1])
        padded = np.pad(x.transpose(0, 2, 3, 1), [(0, 0), (1, 1), (1, 1), (0, 0)], "empty")
        source = iron.asarray(padded)[:, 1:-1, 1:-1].transpose(0, 3, 1, 2) if x_is_last else x
        asked = {} if x_is_last == out_is_last else {"out_channels_last": out_is_last}
        y = ops.group_norm(source, groups, iron.asarray(weight), bias, 1e-5, "silu", **asked)
        first = "norm_pixel_parts" if x_is_last else "norm_parts"
        assert steps() == [first, "norm_merge", "norm_pixels"]
        assert (y._strides[1] == 1) == out_is_last
        x, weight, bias = wide(x, weight[:, None, None], bias[:, None, None])
        exact = standard(x.reshape(shape[0], groups, -1)).reshape(shape) * weight + bias
        check(y, exact / (1 + np.exp(-exact)), dtype)


@spread("dtype", [(F32,), (F16,), (BF16,)], LANES)
def test_softmax_at_every_length(lane, dtype, rng):
    for shape in [*SHORT_SHAPES, (2, 8193)]:
        x = (100 + 3 * normal(rng, F32, *shape)).astype(dtype)
        y = iron.asarray(x)
        ops.softmax(y, out=y)
        assert len(steps()) == (1 if shape[1] <= 8192 else 3)
        lane.assert_ran(reduces=True)
        check(y, exact_softmax(*wide(x)), dtype)


@on(SUBGROUP)
def test_softmax_of_infinities_and_nan(lane, rng):
    for n in (9, 13000):
        x = normal(rng, F32, 5, n)
        x[0], x[1, : n - 2], x[2, 3], x[3, n - 1] = -np.inf, -np.inf, np.inf, np.nan
        y = ops.softmax(x)
        assert np.isnan(y[[0, 2, 3]]).all() and not y[1, : n - 2].any()
        check(y, exact_softmax(*wide(x)), F32)
    x = np.linspace(-9, 3, 1_100_001, dtype=F32)
    check(ops.softmax(x), exact_softmax(*wide(x)), F32)


@spread("dtype", [(F32,), (BF16,)], (SUBGROUP, FLOOR))
def test_argmax_finds_the_first_peak(lane, dtype, rng):
    for shape in [(300, 1), (37, 17), (3, 5000), (3, 20001), *longest(lane)]:
        x = rng.integers(-9000, -10, shape).astype(dtype)
        x[:, rng.integers(0, shape[1], 4)] = -3
        found = ops.argmax(x)
        assert len(steps()) == 1 + (shape[1] > 16384) and found.dtype == np.int32
        lane.assert_ran(reduces=True)
        np.testing.assert_array_equal(found, wide(x)[0].argmax(-1))


@on(SUBGROUP)
def test_argmax_of_infinities_and_nan(lane, rng):
    for n in (9, 5000, 20001):
        x = normal(rng, F32, 4, n)
        x[0], x[1, 2], x[1, [n // 2, n - 1]], x[2, n - 1] = -np.inf, np.inf, np.nan, np.inf
        x[3, 1::2] = np.nan
        assert ops.argmax(x).tolist() == ops.argmax._interpret(x).tolist() == [0, n // 2, n - 1, 1]


@spread("dtype", [(np.int32,), (F16,)], (FLOOR, SUBGROUP))
def test_sums_and_running_sums(lane, dtype, rng):
    for shape in [(300, 1), (37, 17), (3, 5000), (3, 20001), *longest(lane)]:
        # Small integers have exact sums in f32, in any order, but not in f16.
        x = rng.integers(-30, 31, shape)
        total = ops.sum(x.astype(dtype), out_dtype=F32 if dtype == F16 else None)
        assert len(steps()) == 1 + (shape[1] > 16384)
        np.testing.assert_array_equal(total, x.sum(-1))
        y = iron.asarray(x.astype(dtype))
        ops.cumsum(y, out=y)
        np.testing.assert_array_equal(y.numpy(), x.cumsum(-1).astype(dtype))


@on(SUBGROUP, NARROW)
def test_running_sums_of_infinities_leave_earlier_ones_alone(lane, rng):
    x = rng.integers(-30, 31, (3, 2500)).astype(F32)
    x[0, 5], x[1, 2047], x[2, 131] = np.inf, np.nan, -np.inf
    np.testing.assert_array_equal(ops.cumsum(x), x.cumsum(-1))


@on(SUBGROUP)
def test_another_axis(lane, rng):
    x = normal(rng, F32, 4, 5, 6)
    (exact,), out = wide(x), iron.asarray(x)
    check(ops.softmax(iron.asarray(x), 0), exact_softmax(exact, 0), F32)
    ops.softmax(x, dim=-2, out=out)
    check(out, exact_softmax(exact, 1), F32)
    np.testing.assert_array_equal(ops.argmax(x, dim=0), x.argmax(0))
    assert ops.argmax(x[0, 0]) == x[0, 0].argmax()


@spread("dtype", [(F16,), (np.int32,)], (FLOOR, SUBGROUP))
def test_add_and_mul_broadcast(lane, dtype, rng):
    for left, right in [
        ((2, 3, 2100), (2100,)),
        ((70, 1), (1, 5)),
        ((2, 3, 4, 130), (3, 1, 1)),
        ((1,), (1,)),
        ((3, 0), (3, 1)),
    ]:
        a, b = ((9 * normal(rng, F32, *shape)).astype(dtype) for shape in (left, right))
        np.testing.assert_array_equal(ops.add(a, b), a + b, strict=True)
        np.testing.assert_array_equal(ops.mul(b, a), a * b, strict=True)
    stream = iron.asarray(a := rng.integers(0, 9, (3, 77)).astype(dtype))
    ops.add(stream, stream, out=stream)
    np.testing.assert_array_equal(stream.numpy(), 2 * a)


def test_axes_that_are_broadcast_together_are_joined(rng):
    image = normal(rng, F32, 2, 3, 4, 6)
    for shape, joined in ((3, 1, 1), (2, 3, 24)), ((2, 1, 1, 1), (2, 72)), ((4, 6), (2, 3, 24)):
        other, x, host = normal(rng, F32, *shape), iron.asarray(image), image.copy()
        assert ops.add._prepare(x, other)[1]["a"].shape == joined
        np.testing.assert_array_equal(ops.mul(other, x).numpy(), image * other, strict=True)
        for stream in x, host:
            ops.add(stream, other, out=stream)
            np.testing.assert_array_equal(np.asarray(stream), image + other)
    # No view joins these rows.
    for out in np.zeros((2, 3, 4, 7), F32), iron.asarray(np.zeros((2, 3, 4, 7), F32)):
        ops.add(image, other, out[..., :6])
        np.testing.assert_array_equal(np.asarray(out)[..., :6], image + other)


@spread("dtype", [(BF16,), (F32,)], (FLOOR, UNROLLED[0]))
def test_swiglu_on_the_halves_of_one_projection(lane, dtype, rng):
    both = normal(rng, dtype, 2, 5, 272)
    fused = iron.asarray(both)
    gate, up = wide(both[..., :136], both[..., 136:])
    check(ops.swiglu(fused[..., :136], fused[..., 136:]), gate / (1 + np.exp(-gate)) * up, dtype)


def tanh_gelu(x):
    return x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@spread(
    "entry, settings, dtype, exact",
    [
        ("gelu", {}, F32, lambda x: x / 2 * math.erfc(-x / 2**0.5)),
        ("gelu", {"approximate": "tanh"}, F32, tanh_gelu),
        ("silu", {}, F16, lambda x: x / (1 + math.exp(-x))),
        ("sigmoid", {}, BF16, lambda x: 1 / (1 + math.exp(-x))),
        ("tanh", {}, F32, math.tanh),
    ],
    LANES,
)
def test_activations(lane, entry, settings, dtype, exact):
    x = np.append(np.linspace(-6, 6, 1100), [-200, np.inf, np.nan]).astype(dtype)
    check(getattr(ops, entry)(x, **settings), np.vectorize(exact)(*wide(x)), dtype, 1e-6)


@spread("source, target", [(F32, BF16), (BF16, F16), (F16, np.int32), (np.int32, F32)], LANES)
def test_cast(lane, source, target, rng):
    x = (1000 * normal(rng, F32, 9, 35)).astype(source)
    np.testing.assert_array_equal(ops.cast(x, target), x.astype(F32).astype(target), strict=True)


@on(SUBGROUP)
def test_empty_tensors(lane):
    for shape in [(0, 5), (3, 0)]:
        x = np.zeros(shape, F32)
        assert ops.softmax(x).shape == ops.rms_norm(x, np.ones(shape[1], F32)).shape == shape
        np.testing.assert_array_equal(ops.sum(x), x.sum(-1))


@on(SUBGROUP)
def test_wrong_calls(lane):
    x, image = np.ones((2, 6), F32), np.ones((1, 6, 2, 2), F32)
    for call, message in [
        (lambda: ops.add(x, x[:, :4]), "last axes must be equal"),
        (lambda: ops.argmax(x[:, :0]), "at least one element"),
        (lambda: ops.softmax(x, dim=2), "dim is 2, but must be one of the 2 axes"),
        (lambda: ops.sum(x, out_dtype=iron.i32), "both be floats"),
        (lambda: ops.rms_norm(x, shift=x), "shift needs scale"),
        (lambda: ops.rms_norm(x, summed=x.copy()), "summed needs residual"),
        (lambda: ops.group_norm(image, 4), "num_groups must divide"),
        (lambda: ops.group_norm(image, 0), "num_groups must divide"),
    ]:
        with pytest.raises(iron.ArgumentError, match=message):
            call()


@on(SUBGROUP)
def test_a_repeated_call_keeps_its_defaults(lane, rng):
    x, weight = normal(rng, F32, 3, 8) / 999, np.ones(8, F32)
    arrays = iron.asarray(x), iron.asarray(weight)
    for given, eps in [((), 1e-6), ((None,), 1e-6), ((1e-5,), 1e-5)] * 2:
        check(ops.rms_norm(*arrays, *given), unit(*wide(x), eps), F32)


def test_a_default_may_follow_a_dimension():
    N = iron.dim("N")

    @ops._common.defaults(value=lambda N: 1 / N)
    @iron.kernel
    def fill(x: iron.In[iron.f32, N], value: iron.f32, out: iron.Out[iron.f32, 1]):
        out[0] = value

    for n in (2, 4, 4):
        assert fill(iron.asarray(np.ones(n, F32))).numpy() == 1 / n


EXPORTS = """
import iron

iron.export(iron.ops.rms_norm, T=iron.f32, weight=False, residual=True, summed=False)
"""


def test_an_export_runs_without_python(tmp_path, rng):
    bundle = Bundle(build_source(tmp_path, EXPORTS, "--target=floor"))
    for n in (40, 9000):
        x, residual = normal(rng, F32, 2, 3, n)
        y = bundle.launch("rms_norm", {"x": x, "residual": residual, "eps": 0.5}).outputs["out"]
        check(y, unit(*wide(x + residual), 0.5), F32)
