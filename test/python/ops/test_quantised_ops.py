"""The library on quantised weights, against f64 products of what `gguf` decodes."""

import numpy as np
import pytest

import iron
import iron.quant
from iron._runtime.launch import last_variant
from iron.ops import embedding, expert_linear, linear
from lanes import COOPMAT, FLOOR, PLAIN, SUBGROUP, on, spread
from library import BF16, F16, F32, assert_close, normal, random_weights, steps

pytestmark = pytest.mark.usefixtures("untuned")


def on_host(result):
    return result.numpy() if isinstance(result, iron.Array) else result


@spread(
    "name, dtype, m, n, k, kernels",
    [
        ("Q4_0", F16, 1, 21, 14336, ["linear_levels"]),
        ("Q6_K", F32, 3, 19, 1280, ["linear_runs"]),
        ("Q4_K", F16, 9, 20, 14336, ["linear_strips", "add_parts"]),
        ("Q5_1", BF16, 2, 17, 96, ["level_pairs"]),
        ("Q8_0", F32, 70, 33, 96, ["linear_tiles"]),
        ("Q2_K", F16, 33, 70, 256, ["linear_strips"]),
        ("Q4_0", F16, 130, 131, 160, ["linear_tiles"]),
        ("Q3_K", BF16, 5, 9, 14336, ["linear_strips", "add_parts"]),
        ("IQ4_NL", F16, 17, 9, 14336, ["linear_strips", "add_parts"]),
        ("Q4_K", F32, 1, 5, 14336, ["linear_codes"]),
    ],
)
def test_linear_multiplies_the_decoded_weights(lane, name, dtype, m, n, k, kernels, rng):
    w, decoded = random_weights(rng, name, n, k)
    x, bias = normal(rng, dtype, m, k), normal(rng, dtype, n)
    y = on_host(linear(x, w, bias))
    assert steps() == kernels
    is_by_rows = kernels[0] not in ("linear_strips", "linear_tiles")
    lane.assert_ran(None if is_by_rows else iron.asarray(x).dtype, reduces=is_by_rows)
    weights = decoded if is_by_rows else decoded.astype(dtype)
    assert_close(y, x.astype(np.float64) @ weights.astype(np.float64).T + bias, dtype)


@on(COOPMAT, FLOOR)
def test_a_partial_tile_reads_nothing_of_the_rows_that_follow(lane, rng):
    w, decoded = random_weights(rng, "Q4_0", 12, 96)
    raw = np.full((20, 3 * 18), 0xFF, np.uint8)  # Every scale is NaN.
    whole = iron.quant.from_gguf(raw, "Q4_0", (20, 96))
    whole._buffer.upload(0, w._words.numpy().view(np.uint8).reshape(-1))
    for m in (1, 9):
        x = normal(rng, F16, m, 96)
        y = on_host(linear(x, whole[:12], out_dtype=iron.f32))
        np.testing.assert_allclose(y, x.astype(np.float64) @ decoded.T, atol=2e-4)


@iron.kernel
def window(
    w: iron.In[iron.quant.get_format("q6_k"), 5, 256],
    row: iron.i32,
    column: iron.i32,
    width: iron.Const[64, 24, 4],
    y: iron.Out[iron.f32, 4, iron.dim("width")],
):
    iron.store(y, (0, 0), iron.load(w, (row, column), (4, width), pad=7))


@pytest.mark.parametrize("width", [64, 24, 4])
def test_a_load_may_start_anywhere(width, rng):
    w, decoded = random_weights(rng, "Q6_K", 5, 256)
    padded = np.pad(decoded, 64, constant_values=7)
    for row, column in (0, 64), (3, 192), (-2, 256), (1, -64), (1, -3), (2, 211), (0, 20):
        wanted = padded[64 + row :, 64 + column :][:4, :width]
        np.testing.assert_array_equal(on_host(window(w, row, column, width)), wanted)


@spread("name, index", [("Q4_K", np.int64), ("Q5_1", np.int32)], lanes=(SUBGROUP, FLOOR))
def test_embedding_decodes_the_rows_that_it_gathers(lane, name, index, rng):
    w, decoded = random_weights(rng, name, 9, 2304)
    indices = np.array([[8, 0, 3], [-1, 9, 3]], index)
    wanted = np.where((indices >= 0)[..., None] & (indices < 9)[..., None], decoded[indices % 9], 0)
    np.testing.assert_array_equal(on_host(embedding(iron.asarray(indices), w)), wanted)
    inside = indices[0]
    np.testing.assert_array_equal(on_host(embedding(inside, w, iron.f16)), wanted[0].astype(F16))
    assert embedding(inside, decoded.astype(F16)).dtype == F16


@spread(
    "group, m, n, k",
    [(128, 70, 37, 384), (32, 3, 70, 96), (256, 17, 9, 14336), (64, 5, 9, 128)],
    lanes=(COOPMAT, SUBGROUP, COOPMAT, FLOOR),
)
def test_8_bit_activations_are_summed_as_integers(lane, group, m, n, k, rng):
    codes, scales = rng.integers(0, 16, (n, k)), rng.uniform(-0.1, 0.1, (k // group, n)).astype(F16)
    packed = (codes[:, ::2] | codes[:, 1::2] << 4).astype(np.uint8)
    w = iron.quant.from_q4gsw(packed, scales, int8_activations=True)
    x = normal(rng, F32, m, k) + 1
    x[0] = 0
    y = on_host(linear(x, w))
    assert steps() == ["quantize_rows", "int8_tiles" if m > 64 else "int8_strips"]
    lane.assert_ran(iron.i8)

    low, high = np.minimum(x.min(1, keepdims=True), 0), np.maximum(x.max(1, keepdims=True), 0)
    step = np.maximum(high / 255 - low / 255, 1e-30)
    zero = np.round(-128 - low / step)
    rounded = (np.clip(np.round(x / step) + zero, -128, 127) - zero).astype(np.float64) * step
    weights = (codes - 8) * scales.T.repeat(group, 1).astype(np.float64)
    # A device's division may round a tie between two levels the other way.
    np.testing.assert_allclose(y, rounded @ weights.T, atol=2 * step.max() * abs(weights).max())
    assert not y[0].any()


@spread(
    "name, tokens, rows, kernels",
    [
        ("Q4_0", 2, 1, ["expert_levels"]),
        (None, 3, 2, ["expert_rows"]),
        ("Q4_K", 90, 1, ["sort_by_expert", "gather_rows", "expert_tiles"]),
        (None, 9, 2, ["sort_by_expert", "gather_rows", "expert_tiles"]),
        ("IQ4_NL", 2, 1, ["expert_rows"]),
    ],
    lanes=(SUBGROUP, PLAIN, COOPMAT, FLOOR),
)
def test_each_token_meets_its_own_experts(lane, name, tokens, rows, kernels, rng):
    w, decoded = random_weights(rng, name or "Q8_0", 4, 19, 256)
    x, experts = normal(rng, F16, tokens, rows, 256), rng.choice([0, 0, 0, 1, 3], (tokens, 2))
    experts[1] = -1, 4
    y = on_host(
        expert_linear(x, w if name else decoded.astype(F16), iron.asarray(experts, iron.i32))
    )
    assert steps() == kernels
    assert last_variant().tier == lane.tier
    weights = decoded if name and tokens == 2 else decoded.astype(F16)
    exact = (weights[experts % 4].astype(np.float64) * x[:, :, None]).sum(-1)
    exact[1] = 0
    assert_close(y, exact, F16)


@spread(
    "place, tokens",
    [(iron.asarray, 1), (iron.asarray, 5), (np.asarray, 1)],
    lanes=(SUBGROUP, PLAIN, FLOOR),
)
def test_experts_take_a_routers_i64_and_one_row_a_token(lane, place, tokens, rng):
    w, decoded = random_weights(rng, "Q8_0", 4, 19, 64)
    x, experts = normal(rng, F32, 2, tokens, 64), rng.integers(0, 4, (2, tokens, 3))
    exact = (decoded[experts].astype(np.float64) * x[:, :, None, None]).sum(-1)
    if place is iron.asarray:
        experts[1, 0, :2], exact[1, 0, :2] = (2**32 + 1, -(2**32)), 0
    y = on_host(expert_linear(place(x), w, place(experts)))
    assert ("sort_by_expert" in steps()) == (tokens == 5)
    assert_close(y, exact, F32)


@on(FLOOR)
def test_host_indices_need_no_64_bit_integers(lane, rng):
    table = normal(rng, F32, 3, 8)
    for dtype in np.int64, np.uint64:
        np.testing.assert_array_equal(embedding(np.array([2, 0], dtype), table), table[[2, 0]])


@on(SUBGROUP)
def test_8_bit_activations_keep_a_bad_row_to_itself(lane, rng):
    w = iron.quant.quantize(normal(rng, F32, 9, 128), "dq8ca_q4gsw")
    x = normal(rng, F32, 4, 128)
    good = on_host(linear(x, w))[3]
    x[0, 5], x[1, 5], x[2, 5] = np.nan, np.inf, -np.inf
    y = on_host(linear(x, w))
    assert not np.isfinite(y[:3]).any()
    np.testing.assert_array_equal(y[3], good)

    empty = iron.quant.quantize(np.zeros((9, 0), F32), "dq8ca_q4gsw")
    assert not empty.planes["total"].numpy().any()
    assert not on_host(linear(x[:, :0], empty)).any()
