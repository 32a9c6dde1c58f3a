"""Matrix products against NumPy, on every tier."""

import functools
import itertools
import json
import math
import runpy

import numpy as np
import pytest

import iron
import kernels
import lanes
import processes
from iron import bf16, f16, f32, i8
from iron._ir.instance import Instance
from iron._jit.compile import compile_bundle
from iron._runtime.device import current_device
from iron._runtime.launch import Bundle
from oracle import assert_close, assert_product, check_ringed_linear, random, summing_error

DTYPES = (f16, bf16, f32, i8)
ALIGNED = {"before": (1, 16), "after": (1, 16)}

matmul = functools.cache(kernels.make_matmul)


def operands(rng, dtype, m, n, k):
    return random(rng, (m, k), dtype), random(rng, (n, k), dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@lanes.on(*lanes.TIERS)
def test_aligned_and_ragged_shapes(lane, dtype, rng):
    for shape, is_general in (((64, 96, 128), False), ((33, 48, 80), False), ((37, 45, 71), True)):
        x, w = operands(rng, dtype, *shape)
        assert_product(matmul(dtype)(x, w), x, w.T)
        assert lane.assert_ran(dtype).is_general == is_general


@lanes.spread(
    "dtype",
    [[f16], [i8], [bf16], [f16], [f32], [bf16], [i8], [i8]],
    lanes.WIDTHS + lanes.UNROLLED,
)
def test_other_widths_and_unrolled_loops(lane, dtype, rng):
    for shape, place in (((33, 48, 80), ALIGNED), ((37, 45, 71), None)):
        check_ringed_linear(matmul(dtype), *operands(rng, dtype, *shape), place, place, place)
        lane.assert_ran(dtype)


@lanes.spread(
    "dtype, transposed",
    itertools.product((f16, i8, bf16, f32), ("", "x", "xw")),
    (*[lanes.COOPMAT] * 6, *[lanes.PLAIN, lanes.SUBGROUP, lanes.FLOOR] * 2),
)
def test_transposed_operands(lane, dtype, transposed, rng):
    for m, n, k in ((48, 80, 64), (35, 19, 41)):
        a, b = random(rng, (m, k), dtype), random(rng, (k, n), dtype)
        x = np.ascontiguousarray(a.T if "x" in transposed else a)
        w = np.ascontiguousarray(b.T if "w" in transposed else b)
        assert_product(matmul(dtype, transposed)(x, w), a, b)
        lane.assert_ran(dtype)


@lanes.spread("dtype", [[f32], [i8], [f16], [bf16]])
def test_empty_and_tiny_sizes(lane, dtype, rng):
    for shape in itertools.product((0, 1, 2), repeat=3):
        check_ringed_linear(matmul(dtype), *operands(rng, dtype, *shape))
        lane.assert_ran(dtype)


@pytest.mark.parametrize("dtype", (f16, i8), ids=str)
@lanes.on(*lanes.TIERS)
def test_views(lane, dtype, rng):
    x, w = operands(rng, dtype, 40, 48, 64)
    for place in (
        ALIGNED,
        {"before": (0, 1), "after": (0, 15)},
        {"before": (0, 16), "after": (0, 3)},
        {"steps": (2, 3)},
        {"steps": (-1, -1)},
        {**ALIGNED, "steps": (-2, 1)},
        {"by_columns": True},
    ):
        for odd_one in range(3):
            places = [place if i == odd_one else ALIGNED for i in range(3)]
            check_ringed_linear(matmul(dtype), x, w, *places)
            lane.assert_ran(dtype)
    repeated = np.broadcast_to(x[0], x.shape)
    assert_product(matmul(dtype)(repeated, w), repeated, w.T)


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * 0.5 * (1 + np.tanh(x / 2)),
    "gelu": lambda x: 0.5 * x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "gelu_tanh": lambda x: 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
}


@lanes.spread(
    "dtype, activation",
    [*itertools.product([f16], ACTIVATIONS), (bf16, "gelu"), (f32, "silu"), (bf16, "relu")],
    (lanes.COOPMAT, lanes.FLOOR, lanes.COOPMAT, lanes.SUBGROUP, lanes.COOPMAT, lanes.PLAIN),
)
def test_prologue_bias_and_activation(lane, dtype, activation, rng):
    for m, n, k in ((40, 48, 64), (35, 19, 41)):
        x, w = operands(rng, dtype, m, n, k)
        gain, bias = random(rng, k, dtype), random(rng, n, dtype)
        y = kernels.fused(x, gain, w, bias, scale=0.25, activation=activation)
        lane.assert_ran(dtype)

        a, b = (x * gain).astype(np.float64), w.T.astype(np.float64)
        shifted = 0.25 * (a @ b) + bias.astype(np.float64)
        allowed = summing_error(a, b) + 2e-6 * (1 + abs(shifted))
        assert_close(y, ACTIVATIONS[activation](shifted), allowed)


# Faults that other compilers have shipped.


@lanes.on(*lanes.TIERS)
def test_f16_is_summed_in_f32(lane):
    x = np.full((16, 1024), 16, np.float16)
    w = np.concatenate([x[:, :512], -x[:, 512:]], axis=1)
    np.testing.assert_array_equal(matmul(f16)(x, w), np.zeros((16, 16)))
    lane.assert_ran(f16)


@pytest.mark.parametrize("dtype", (f32, bf16), ids=str)
@lanes.on(*lanes.TIERS)
def test_operands_are_not_narrowed(lane, dtype):
    w = np.full((16, 16), 2.0**-10, dtype.numpy)
    for m in (1, 63, 64, 65):
        y = matmul(dtype)(np.full((m, 16), 131072, dtype.numpy), w)
        np.testing.assert_array_equal(y.astype(np.float64), np.full((m, 16), 2048))
        lane.assert_ran(dtype)


@lanes.on(*lanes.TIERS)
def test_nothing_outside_a_tensor_is_read_or_written(lane, rng):
    x, w = (rng.integers(-4, 5, shape).astype(np.float16) for shape in ((2, 8), (5, 8)))
    for place in (ALIGNED, None):
        check_ringed_linear(matmul(f16), x, w, place, place, place)
        lane.assert_ran(f16)


@lanes.on(*lanes.TIERS)
def test_rows_of_14_bytes_from_2_bytes_in(lane, rng):
    x, w = operands(rng, f16, 9, 9, 7)
    flat = iron.asarray(np.append(np.float16("nan"), x))
    shifted = flat._view(x.shape, (7, 1), 1)
    assert_product(matmul(f16)(shifted, w).numpy(), x, w.T)
    assert lane.assert_ran(f16).is_general


@lanes.on(*lanes.TIERS)
def test_i8_row_strides(lane, rng):
    x, w = operands(rng, i8, 32, 32, 32)
    for stride in (32, 33, 34, 48):
        place = {"before": (0, 0), "after": (0, stride - 32)}
        check_ringed_linear(matmul(i8), x, w, place, place, place)
        lane.assert_ran(i8)


@lanes.on(lanes.PLAIN, lanes.COOPMAT)
def test_gelu_of_large_values(lane):
    bias = np.array([-13.24, 20.625, 1e4, -1e4], np.float16)
    x, w = np.zeros((1, 8), np.float16), np.zeros((4, 8), np.float16)
    for activation in ("gelu", "gelu_tanh"):
        y = kernels.fused(x, x[0], w, bias, scale=1, activation=activation)
        np.testing.assert_allclose(y[0], [0, 20.625, 1e4, 0], atol=1e-5)
        lane.assert_ran(f16)


@pytest.fixture(scope="module")
def linear():
    return runpy.run_path(str(processes.ROOT / "examples" / "01_matmul.py"))["linear"]


@lanes.on(lanes.FLOOR)
def test_tiles_shrink_to_fit_the_floor(lane, linear, rng):
    x, w = operands(rng, f32, 130, 70, 65)
    assert_product(linear(x, w), x, w.T)
    assert lane.assert_ran(f32).tuning != {"BM": 128, "BN": 128, "BK": 64}


@lanes.on(lanes.FLOOR)
def test_a_tile_that_cannot_fit_is_refused_with_the_reason(lane, linear, rng):
    with pytest.raises(iron.CompileError, match=r"(?s)01_matmul.py:\d+:\d+: error: .*16384"):
        linear._override(BM=128, BN=128, BK=64)(*operands(rng, f32, 8, 8, 8))


@pytest.mark.parametrize("width", (4, 8, 16, 32, 64, 128))
def test_one_tile_compiles_for_every_subgroup_width(width, linear):
    target = json.loads(current_device().info.target_json)
    target["subgroup_size"] = {"min": width, "max": width, "preferred": width}
    target["fragments"] = []
    definition = linear._override(BM=64, BN=64, BK=16)._definition
    bundle = Bundle(compile_bundle([Instance(definition, {"T": "f32"})], [json.dumps(target)]))
    variants = [v for v in bundle.manifest["entries"][0]["variants"] if v["tier"] == "subgroup"]
    assert variants
    for variant in variants:
        assert variant["requirements"]["subgroup_size"] == width
        assert variant["workgroup_size"][0] % width == 0
