"""iron.ops.linear and matmul, against NumPy in f64."""

import numpy as np
import pytest

import iron
from iron._runtime.launch import BoundCall
from iron.ops import linear, matmul
from lanes import COOPMAT, on, spread
from library import BF16, F16, F32, assert_close, normal, steps

pytestmark = pytest.mark.usefixtures("untuned")


@spread(
    "dtype, m, n, k, kernels",
    [
        (F16, 1, 45, 1500, ["linear_rows"]),
        (BF16, 3, 9, 77, ["linear_runs"]),
        (F16, 17, 70, 1096, ["linear_strips", "add_parts"]),
        (F32, 5, 33, 1025, ["linear_strips", "add_parts"]),
        (BF16, 40, 65, 96, ["linear_strips"]),
        (F32, 70, 20, 40, ["linear_tiles"]),
        (F16, 130, 131, 72, ["linear_tiles"]),
    ],
)
def test_linear_picks_its_kernels_by_shape(lane, dtype, m, n, k, kernels, rng):
    x, w, bias = normal(rng, dtype, m, k), normal(rng, dtype, n, k), normal(rng, dtype, n)
    y = linear(x, w, bias, "relu")
    assert steps() == kernels
    assert_close(y, np.maximum(x.astype(np.float64) @ w.astype(np.float64).T + bias, 0), dtype)


@on(COOPMAT)
def test_the_output_follows_the_inputs_unless_told(lane, rng):
    x, w = normal(rng, F16, 2, 3, 64), normal(rng, F16, 5, 64)
    exact = x.astype(np.float64) @ w.T
    assert_close(linear(x, w), exact, F16)
    lane.assert_ran(iron.f16)
    on_device = iron.asarray(x), iron.asarray(w)
    for dtype, wanted in (iron.f32, F32), (iron.f32, F32), (iron.f16, F16), (F32, F32):
        assert_close(linear(*on_device, None, None, dtype).numpy(), exact, wanted)
    out = np.empty((2, 3, 5), F32)
    assert linear(x, w, out=out) is None
    assert_close(out, exact, F32)
    with pytest.raises(iron.ArgumentError, match="out_dtype is f16 in out_dtype and f32 in out"):
        linear(x, w, out_dtype=iron.f16, out=out)
    with pytest.raises(iron.ArgumentError, match="must be a dtype"):
        linear(x, w, out_dtype=3)


@iron.func
def squared(x):
    return x * x


def test_an_activation_may_be_any_helper(rng):
    x, w = normal(rng, F32, 2, 8), normal(rng, F32, 3, 8)
    assert_close(linear(x, w, activation=squared), (x.astype(np.float64) @ w.T) ** 2, F32)


@spread(
    "left, right",
    [
        ((1100,), (1100, 21)),
        ((2, 1, 9, 24), (3, 24, 17)),
        ((3, 66, 40), (40,)),
        ((24,), (24,)),
        ((24,), (2, 24, 5)),
        ((7, 0), (0, 3)),
    ],
)
def test_matmul_follows_numpy(lane, left, right, rng):
    a, b = normal(rng, F16, *left), normal(rng, F16, *right)
    assert_close(np.asarray(matmul(a, b)), np.asarray(a.astype(np.float64) @ b), F16)


@pytest.mark.parametrize(("m", "k"), [(1, 4096), (32, 4096), (512, 256)])
def test_the_cost_counts_the_whole_sum(m, k):
    x, w = iron.asarray(np.zeros((m, k), F16)), iron.asarray(np.zeros((128, k), F16))
    for entry, right in (linear, w), (matmul, w.T):
        bundle, arguments = entry._prepare(x, right)
        cost = BoundCall(bundle, entry._name, arguments).select().cost
        assert cost.flops == pytest.approx(2 * m * 128 * k, rel=0.2)
        assert cost.bytes >= 2 * (m + 128) * k


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ({}, r"\bb\b"),
        ({"b": np.ones((8, 3), F32), "out": np.ones((), F32)}, "out must have shape"),
        ({"b": np.ones((8, 3), F32), "out": [0, 0, 0]}, "out must be a NumPy array"),
    ],
)
def test_a_wrong_call_with_a_vector_names_its_fault(others, message):
    with pytest.raises(iron.ArgumentError, match=message):
        matmul(np.ones(8, F32), **others)
