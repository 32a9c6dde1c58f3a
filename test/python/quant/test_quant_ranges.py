"""Weights and codes that f16 cannot hold, and loads of parts that start anywhere."""

import numpy as np
import pytest

import iron
import lanes
import quantised_oracles as oracles
from iron import ops, quant
from library import random_weights

F16, F32 = np.float16, np.float32
N, K = iron.dims("N K")


@pytest.mark.usefixtures("untuned")
@pytest.mark.parametrize("size, x_size", [(2.0**20, 2.0**-12), (2.0**-30, 2.0**14)])
def test_f16_activations_meet_weights_outside_f16(size, x_size, rng):
    values = rng.choice([-4, 1, 2, 3], (2, 9, 64)) * size
    w = quant.quantize(values, "mxfp4")
    x, bias = (rng.integers(-2, 3, (9, 64)) * x_size).astype(F16), np.zeros(9, F16)
    exact = np.einsum("mk,enk->men", x, values).astype(F16)
    oracles.assert_same(w[1].numpy(), values[1].astype(F32))
    oracles.assert_same(ops.linear(x, w[1], bias).numpy(), exact[:, 1])
    out = np.zeros_like(exact[:, 1])
    ops.linear(iron.asarray(x), w[1], bias, out=out, precision="fast")
    oracles.assert_same(out, exact[:, 1])
    oracles.assert_same(ops.expert_linear(x, w, np.int32([[0, 1]] * 9)).numpy(), exact)
    with pytest.raises(iron.ArgumentError, match="outside the range of f16"):
        iron.export(ops.linear, T=iron.f16, W="mxfp4")(x, w[1])


@pytest.mark.usefixtures("untuned")
def test_act_order_weights_outside_f16(rng):
    def draw(rng, shape, dtype):
        return np.full(shape, 2.0**15, dtype)

    w, values = oracles.gptq_weights(rng, 32, F16, (8, 64), act_order=True, draw=draw)
    x = (rng.integers(-2, 3, (9, 64)) * 2.0**-15).astype(F16)
    np.testing.assert_array_equal(ops.linear(x, w[2:]).numpy(), x @ values[2:].T)


def test_wide_integer_codes_are_rounded_once(rng):
    format = quant.Format(
        "wide_codes",
        8,
        {"codes": quant.Plane(20), "scale": quant.Plane(16, 8)},
        lambda codes, scale: (codes.astype(iron.i32), scale.astype(iron.u16).view(iron.f16)),
        {"raw": iron.In[iron.i32, N, K]},
        lambda n, k, raw: {"codes": raw[n, k], "scale": k * 0 + int(F16(3 / 64).view("u2"))},
    )
    raw = rng.integers(2**20, size=(4, 32), dtype=np.int32)
    w = quant.from_sources(format, raw.shape, raw=raw)
    oracles.assert_same(oracles.decoded(w, iron.f16), (raw * (3 / 64)).astype(F16))


@iron.kernel
def parts_at(
    w: iron.In[quant.get_format("q5_1"), 3, 128],
    column: iron.i32,
    weights: iron.Out[iron.f32, 4, 64],
    codes: iron.Out[iron.f32, 4, 64],
):
    each, scale, offset = quant.load_parts(w, (0, column), (4, 64))
    iron.store(weights, (0, 0), (each * scale + offset).reshape(4, 64))
    iron.store(codes, (0, 0), each.reshape(4, 64))


@lanes.on(lanes.SUBGROUP, lanes.FLOOR)
def test_parts_may_start_anywhere(lane, rng):
    w, values = random_weights(rng, "Q5_1", 3, 128)
    padded = np.pad(values, [(0, 1), (64, 64)])
    for column in 64, 32, 96, -32, 5, -7, 101:
        for run in parts_at, parts_at._interpret:
            weights, codes = (each.numpy() for each in run(w, column))
            np.testing.assert_allclose(weights, padded[:, 64 + column :][:, :64], atol=1e-6)
            assert np.isin(codes, range(32)).all() == (column % 32 == 0)
