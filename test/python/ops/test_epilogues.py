"""The epilogues of iron.ops.linear, against NumPy in f64."""

import numpy as np
import pytest

import iron
from iron._runtime.launch import Bundle
from iron.ops import linear
from lanes import COOPMAT, FLOOR, SUBGROUP, spread
from library import BF16, F16, F32, assert_close, normal, random_weights, steps
from programs import build_source
from quantised_oracles import act_order_weights

pytestmark = pytest.mark.usefixtures("untuned")

SPLIT = ["linear_strips", "add_parts"]


def silu(x):
    return x / (1 + np.exp(-x))


def weights(rng, name, dtype, n, k):
    if name:
        return random_weights(rng, name, n, k)
    w = (normal(rng, F32, n, k) / k**0.5).astype(dtype)
    return iron.asarray(w), w


@spread(
    "name, dtype, m, n, k, has_up, kernels",
    [
        (None, F16, 3, 21, 1100, True, ["linear_runs"]),
        ("Q4_K", BF16, 1, 19, 512, True, ["linear_levels"]),
        (None, F16, 130, 131, 72, True, ["linear_tiles"] * 2),
        (None, BF16, 9, 33, 1096, True, SPLIT * 2),
        ("Q4_0", F32, 7, 35, 96, False, ["linear_strips"]),
        (None, F32, 2, 9, 77, False, ["linear_rows"]),
    ],
)
def test_the_whole_epilogue_in_place(lane, name, dtype, m, n, k, has_up, kernels, rng):
    both, values = weights(rng, name, dtype, 2 * n, k)
    x, bias = normal(rng, dtype, m, k), normal(rng, dtype, n)
    gate, before = normal(rng, dtype, m, n), normal(rng, dtype, m, n)
    stream, up = iron.asarray(before), both[n:] if has_up else None
    linear(x, both[:n], bias, "silu", out=stream, up=up, gate=gate, residual=stream)
    assert steps() == kernels
    values = values if m <= 4 else values.astype(dtype)
    products = x.astype(np.float64) @ values.astype(np.float64).T
    y = silu(products[:, :n] + bias) * (products[:, n:] if has_up else 1)
    assert_close(stream.numpy(), before + gate * y, dtype)


@spread("m, gate_shape", [(5, (2, 1, 24)), (40, (24,))], (COOPMAT,))
def test_a_gate_broadcasts_and_the_residual_sets_the_dtype(lane, m, gate_shape, rng):
    x, w, gate = normal(rng, F16, 2, m, 32), normal(rng, F16, 24, 32), normal(rng, F16, *gate_shape)
    residual = normal(rng, F32, 2, m, 24)
    y = linear(x, w, gate=gate, residual=residual)
    lane.assert_ran(iron.f16)
    assert_close(y, residual + gate * (x.astype(np.float64) @ w.T), F32)


@spread("m, kernel", [(3, "int8_strips"), (70, "int8_tiles")], (FLOOR, SUBGROUP))
def test_the_8_bit_path_quantises_its_input_once(lane, m, kernel, rng):
    n, k = 21, 128
    both = iron.quant.quantize(normal(rng, F32, 2 * n, k) / k**0.5, "dq8ca_q4gsw")
    x = rng.integers(-128, 128, (m, k)).astype(F32) / 64
    x[:, :2] = -2, 127 / 64  # The step is then 1/64, so the codes lose nothing.
    bias, gate, before = normal(rng, F32, n), normal(rng, F32, n), normal(rng, F32, m, n)
    stream = before.copy()
    linear(x, both[:n], bias, "silu", out=stream, up=both[n:], gate=gate, residual=stream)
    assert steps() == ["quantize_rows", kernel, kernel]
    products = x.astype(np.float64) @ both.numpy().T
    assert_close(stream, before + gate * silu(products[:, :n] + bias) * products[:, n:], F32)


def test_both_weights_must_be_stored_in_one_order(rng):
    (w, values), (twin, _) = (
        act_order_weights(np.random.default_rng(1), (10, 64)) for _ in range(2)
    )
    x, (other, _) = normal(rng, F32, 2, 64), act_order_weights(rng, (5, 64))
    products = x.astype(np.float64) @ values.T
    y = linear(x, w[:5], up=twin[5:]).numpy()
    np.testing.assert_allclose(y, products[:, :5] * products[:, 5:], rtol=1e-4, atol=1e-3)
    for first, second in (w[:5], other), (w[:5], other.stored), (other.stored, other):
        with pytest.raises(iron.ArgumentError, match="w and up are stored in different orders"):
            linear(x, first, up=second)


def test_refusals(rng):
    x, w, stream = (
        normal(rng, F32, 2, 8),
        normal(rng, F32, 3, 8),
        iron.asarray(np.ones((3, 3), F32)),
    )
    for others, message in [
        ({"residual": stream[:2], "out": stream[1:]}, "only as the very same view"),
        ({"residual": np.ones((2, 3), F16), "out": stream[1:]}, "f32 in out and f16 in residual"),
        ({"residual": np.ones((2, 4), F32)}, "N is 3 in w and 4 in residual"),
        ({"up": w.astype(F16)}, "W is f32 in w and f16 in up"),
    ]:
        with pytest.raises(iron.ArgumentError, match=message):
            linear(x, w, **others)


EXPORTS = """
import iron

narrow = dict(T=iron.f32, out_dtype=iron.f32, activation=None, bias=False, SPLITS=0)
iron.export(iron.ops.linear, name="bare", **narrow)
iron.export(iron.ops.linear, name="added", residual=[True, False], **narrow)
"""


def test_a_bundle_has_only_the_tensors_that_an_export_names(tmp_path, rng):
    bundle = Bundle(build_source(tmp_path, EXPORTS, "--target=floor"))
    listed = {e["name"]: [p["name"] for p in e["parameters"]] for e in bundle.manifest["entries"]}
    assert listed["bare"] == ["x", "w", "bias", "out", "activation"]
    assert listed["added"] == ["x", "w", "bias", "out", "residual", "activation"]
    x, w, residual = normal(rng, F32, 2, 8), normal(rng, F32, 3, 8), normal(rng, F32, 2, 3)
    y = bundle.launch("added", {"x": x, "w": w, "residual": residual}).outputs["out"]
    assert_close(y, residual + x.astype(np.float64) @ w.T, F32)
    assert_close(bundle.launch("added", {"x": x, "w": w}).outputs["out"], x @ w.T, F32)
    with pytest.raises(iron.ArgumentError, match="this export takes no gate"):
        iron.export(linear, residual=True)(x, w, gate=residual, residual=residual)
