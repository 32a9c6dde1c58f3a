"""Weights and codes that f16 cannot hold, and loads of parts that start anywhere."""

import numpy as np

import iron
import lanes
import quantised_oracles as oracles
from iron import quant
from library import random_weights

F16, F32 = np.float16, np.float32
N, K = iron.dims("N K")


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
