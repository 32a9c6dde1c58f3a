"""f32 activations with narrower weights, exact and fast."""

import numpy as np
import pytest

import iron
from iron._jit.growing import GrowingBundle
from iron._jit.tuning import Tunings
from iron._runtime.device import current_device
from iron.ops import expert_linear, linear
from lanes import spread
from library import BF16, F16, F32, check, normal, random_weights, steps, wide

pytestmark = pytest.mark.usefixtures("untuned")


def weights(rng, kind, *shape):
    if isinstance(kind, str):
        return random_weights(rng, kind, *shape)
    return (dense := normal(rng, kind, *shape)), dense.astype(np.float64)


def of_all_sizes(rng, *shape):
    """Rows from 2^-90 to 2^90."""
    return normal(rng, F32, *shape) * np.exp2(np.linspace(-90, 90, shape[0], dtype=F32))[:, None]


def assert_rows_close(result, exact, tolerance):
    errors = np.abs(np.asarray(result) - exact) / np.abs(exact).max(-1, keepdims=True)
    assert errors.max() < tolerance


@spread("kind, m", [(F16, 1), (BF16, 3), (F16, 20), (BF16, 70)])
def test_an_exact_product_rounds_no_activation(lane, kind, m, rng):
    x, (w, exact) = normal(rng, F32, m, 75), weights(rng, kind, 21, 75)
    check(linear(x, w), x @ exact.T, F32)


@spread(
    "kind, m, k, kernels",
    [
        (F16, 70, 75, ["halve_rows", "scaled_tiles"]),
        ("Q4_0", 19, 1120, ["halve_rows", "scaled_strips", "add_parts"]),
        ("IQ4_NL", 3, 96, ["linear_runs"]),
    ],
)
def test_a_fast_product_rounds_to_halves_with_no_overflow(lane, kind, m, k, kernels, rng):
    x, (w, exact) = of_all_sizes(rng, m, k), weights(rng, kind, 21, k)
    y = linear(x, w, precision="fast")
    assert steps() == kernels
    assert_rows_close(y, x @ exact.T, 2e-3)


def test_a_fast_product_keeps_its_epilogue_in_f32(rng):
    x, w, up = normal(rng, F32, 9, 40), normal(rng, F16, 21, 40), normal(rng, F16, 21, 40)
    x = x.astype(F16).astype(F32)
    bias, gate, residual = (normal(rng, F32, *shape) for shape in [(21,), (9, 21), (9, 21)])
    y = linear(x, w, bias, "relu", up=up, gate=gate, residual=residual, precision="fast")
    x, w, up = wide(x, w, up)
    check(y, residual + gate * np.maximum(x @ w.T + bias, 0) * (x @ up.T), F32)


def test_special_values_stay_in_their_rows(rng):
    x, w = np.ones((9, 40), F32), np.ones((21, 40), F16)
    x[0], x[1, 3], x[2, 5], x[3] = 0, np.inf, np.nan, 3e38 / 64
    expected = [0, np.inf, np.nan, 40 * (3e38 / 64), 40]
    np.testing.assert_allclose(linear(x, w, precision="fast")[:5, 0], expected, rtol=1e-3)


@spread("kind, m, precision", [(F16, 2, "exact"), (BF16, 9, "exact"), ("Q4_0", 9, "fast")])
def test_experts(lane, kind, m, precision, rng):
    x, (w, exact) = of_all_sizes(rng, m, 64), weights(rng, kind, 3, 21, 64)
    chosen = rng.integers(0, 3, (m, 2))
    y = expert_linear(x, w, chosen, precision=precision)
    assert ("gather_halves" in steps()) == (precision == "fast")
    right = np.einsum("mk,msnk->msn", x, exact[chosen])
    assert_rows_close(y, right, 2e-3 if precision == "fast" else 1e-5)


def test_weights_are_never_wider_than_activations(rng):
    with pytest.raises(iron.ArgumentError, match="unless it is quantised, or T is f32"):
        linear(normal(rng, F16, 2, 8), normal(rng, F32, 3, 8))


@pytest.mark.parametrize(
    ("named", "count"), [({}, 0), ({"T": iron.f32}, 0), ({"T": iron.f32, "W": [iron.f16]}, 1)]
)
def test_a_bundle_mixes_only_if_its_export_names_both(named, count):
    entry = iron.export(linear, bias=False, activation=None, out_dtype=iron.f32, **named)
    assert sum(way["T"] != way["W"] for way in entry._definition.signature.settings()) == count


def test_one_bundle_serves_both_precisions(rng):
    settings = {"T": iron.f32, "W": iron.f16, "out_dtype": iron.f32, "bias": False, "SPLITS": 1}
    entry = iron.export(linear, activation=None, precision="fast", **settings)
    op = entry._definition
    bundle = GrowingBundle(
        op, next(op.signature.settings()), current_device().info.target_json, Tunings("")
    )
    x, w = np.full((9, 8), 1 + 2**-15, F32), np.ones((3, 8), F16)
    for given, right in [
        ({}, 8 + 2**-12),
        ({"precision": "exact"}, 8 + 2**-12),
        ({"precision": "fast"}, 8),
    ]:
        launch = bundle.launch("linear", {"x": x, "w": w, "activation": "none"} | given)
        assert (launch.outputs["out"] == right).all()


def test_the_interpreter_is_exact(monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    x, w = np.full((9, 8), 1 + 2**-15, F32), np.ones((3, 8), F16)
    assert (linear(x, w, precision="fast") == 8 + 2**-12).all()


def test_only_an_op_can_ask_for_the_precision():
    @iron.kernel
    def asks(y: iron.Out[iron.f32, 1]):
        y[0] = 1.0 if iron.is_fast() else 0.0

    with pytest.raises(iron.CompileError, match=r"only an @iron\.op can ask"):
        asks()
