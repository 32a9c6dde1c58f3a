"""Calls that are cut in pieces, since the device can neither bind a tensor nor take its address."""

import json

import numpy as np
import pytest

import iron
from iron._runtime.device import Device
from iron._runtime.launch import last_variant
from iron.ops import embedding, expert_linear, linear, rms_norm_linear
from library import F16, F32, check, normal, random_weights, unit, wide

M, N = iron.dims("M N")
RANGE = 16384


@iron.kernel(divisible={"M": "first"})
def numbered(x: iron.In[iron.i32, M, N], y: iron.Out[iron.i32, M, N], first: iron.i32):
    j, row = iron.grid(iron.cdiv(N, 64), M)
    iron.store(y, (row, j * 64), iron.load(x, (row, j * 64), (1, 64)) + first + row)


@pytest.fixture(scope="module")
def small_range():
    with Device(profile="floor") as floor:
        facts = json.loads(floor.info.target_json)
    facts["limits"]["maxStorageBufferRange"] = RANGE
    with Device(profile=json.dumps(facts)), pytest.MonkeyPatch.context() as patch:
        patch.setattr("iron.quant._upload._WEIGHTS_AT_ONCE", RANGE // 2)
        patch.setattr("iron.quant._upload._FEWEST_ROWS", 8)
        yield


pytestmark = pytest.mark.usefixtures("small_range", "untuned")


@pytest.mark.parametrize("step", [1, -2])
def test_each_piece_knows_its_start(step, rng):
    x = rng.integers(0, 1000, (1301, 37), np.int32)
    y = numbered(iron.asarray(x)[::step], first=5).numpy()
    np.testing.assert_array_equal(y, x[::step] + 5 + np.arange(len(y))[:, None])
    assert "to fit bindings" in last_variant().explanation


def test_a_refusal_says_why_the_whole_call_fails_and_why_a_piece_does():
    told = f"(?s)spans {3 * 8 * RANGE} bytes, past the device's.*a piece.*spans {8 * RANGE} bytes"
    with pytest.raises(iron.Error, match=told):
        numbered(np.zeros((3, 2 * RANGE), np.int32), first=0)


@pytest.mark.parametrize(("kind", "m"), [("f16", 1), ("Q4_0", 3), ("Q8_0", 40)])
def test_linear(kind, m, rng):
    dense = normal(rng, F16, 1187, 96)
    w, exact = (dense, *wide(dense)) if kind == "f16" else random_weights(rng, kind, 1187, 96)
    x, bias, before = normal(rng, F32, m, 96), normal(rng, F32, 1187), normal(rng, F32, m, 1187)
    y = iron.asarray(before)
    linear(x, w, bias, residual=y, out=y)
    check(y, x.astype(np.float64) @ exact.T + bias + before, F32)


def test_weights_are_decoded(rng):
    w, exact = random_weights(rng, "Q8_0", 2, 300, 96)
    np.testing.assert_array_equal(w.numpy(), exact)


def test_a_norm_and_an_output_head(rng):
    x, norm, w = normal(rng, F32, 96), normal(rng, F32, 96), normal(rng, F16, 700, 96)
    check(rms_norm_linear(x, norm, w), unit(*wide(x), 1e-6) * norm @ w.T, F32)


@pytest.mark.parametrize("kind", ["f16", "Q4_0"])
def test_embedding(kind, rng):
    dense = normal(rng, F16, 1187, 96)
    w, exact = (dense, dense) if kind == "f16" else random_weights(rng, kind, 1187, 96)
    indices = np.int32([0, 1186, -1, 1187, -(2**31), 2**31 - 1, *rng.integers(0, 1187, 90)])
    out = iron.asarray(np.full((96, 96), np.nan, F32))
    embedding(iron.asarray(indices), w, out=out)
    is_inside = (indices >= 0) & (indices < 1187)
    np.testing.assert_array_equal(out.numpy(), exact[indices * is_inside] * is_inside[:, None])


@pytest.mark.parametrize(("m", "n"), [(3, 40), (20, 40), (2, 300)])
def test_experts(m, n, rng):
    """At 300 rows, even one expert is past the range."""
    x, w = normal(rng, F16, m, 64), normal(rng, F16, 7, n, 64)
    chosen = rng.integers(0, 7, (m, 2), np.int32)
    chosen[0], chosen[1] = (-1, 6), (7, 0)
    out = iron.asarray(np.full((m, 2, n), np.nan, F32))
    expert_linear(x, w, iron.asarray(chosen), "sigmoid", out=out)
    sums = np.einsum("mk,msnk->msn", *wide(x, np.concatenate([w, 0 * w[:1]])[chosen]))
    check(out, 1 / (1 + np.exp(-sums)), F32)


@pytest.mark.parametrize(
    ("divisible", "told"),
    [
        ("M", "divisible is a dict"),
        ({"m": None}, "divisible names 'm'"),
        ({"M": "x"}, "the name of an i32 parameter"),
        ({"M": None}, "x has it twice, in a formula"),
        ({"N": None}, "y is written and lacks it"),
    ],
)
def test_what_cannot_be_cut_is_refused(divisible, told):
    with pytest.raises(iron.CompileError, match=told):

        @iron.kernel(divisible=divisible)
        def copy(x: iron.In[iron.f32, M + 1, N], y: iron.Out[iron.f32, M]):
            y[0] = x[0, 0]
