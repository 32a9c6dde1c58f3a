"""GPTQ with act-order, whose columns are stored sorted by group."""

import copy

import numpy as np
import pytest

import iron
import lanes
import quantised_oracles as oracles
from iron import quant
from iron._runtime.device import Device
from quantised_oracles import act_order_weights


@lanes.on(lanes.FLOOR, lanes.COOPMAT)
def test_library_entries_see_the_original_order(lane, rng):
    w, values = act_order_weights(rng, (21, 160))
    oracles.assert_same(w.dequantize().numpy(), values)
    oracles.assert_same(iron.ops.embedding(np.int32([20, 3]), w).numpy(), values[[20, 3]])
    x = rng.standard_normal((2, 160)).astype(np.float32)
    iron.ops.linear(iron.asarray(x), w.stored)  # What this call leaves behind must not serve w.
    for given in (x, iron.asarray(x)):
        actual = iron.ops.linear(given, w).numpy()
        np.testing.assert_allclose(actual, x.astype(np.float64) @ values.T, atol=1e-4)


def test_views_copies_and_given_outputs(rng):
    w, values = act_order_weights(rng, (2, 9, 64))
    oracles.assert_same(w[1, 2:7].numpy(), values[1, 2:7])
    oracles.assert_same(copy.copy(w[1, 2:7]).numpy(), values[1, 2:7])
    oracles.assert_same(w.stored.numpy(), values[..., w.order.numpy()])
    out = np.zeros(w.shape, np.float16)
    assert iron.ops.dequantize(w, out=out) is None
    oracles.assert_same(out, values.astype(np.float16))
    with Device():
        oracles.assert_same(iron.asarray(w).numpy(), values)


def test_experts_that_share_an_order(rng):
    w, values = act_order_weights(rng, (2, 9, 64))
    x = rng.standard_normal((1, 1, 64)).astype(np.float32)
    actual = iron.ops.expert_linear(x, w, np.int32([[1, 0]])).numpy()
    np.testing.assert_allclose(actual[0], values[::-1].astype(np.float64) @ x[0, 0], atol=1e-4)


def test_refusals(rng):
    w, _ = act_order_weights(rng, (9, 64))
    with pytest.raises(iron.ArgumentError, match=r"stored in another order.*pass w\.stored"):
        oracles.decoded(w)
    with pytest.raises(iron.ArgumentError, match="K is 32 in x and 64 in w"):
        iron.ops.linear(np.zeros((1, 32), np.float32), w)
    (*tensors, g_idx), _ = oracles.gptq_tensors(rng, 32, np.float16, (2, 9, 64))
    with pytest.raises(iron.ArgumentError, match="g_idx differ"):
        quant.from_gptq(*tensors, rng.permuted(g_idx, axis=1), version=1)
    assert quant.from_gptq(*tensors, g_idx, version=1).order is None
