"""iron.ops.attention and cache_write, against NumPy in f64."""

import ml_dtypes
import numpy as np
import pytest

import iron
from iron._runtime.launch import BoundCall, last_variant
from iron.ops import attention, cache_write
from lanes import COOPMAT, COOPMAT2, FLOOR, PLAIN, SUBGROUP, on, spread
from library import BF16, F16, F32, normal, steps

LANES = (COOPMAT2, COOPMAT, FLOOR, SUBGROUP, PLAIN)
TILES, HEADS, ROWS = ["attention_tiles"], ["attention_heads"], ["attention_rows"]
OUTLINED = ["outline_mask", *TILES]
FEW, MANY = ["join_few_parts"], ["join_parts"]


def exact(q, k, v, mask=None, causal=False, scale=None, window=0, softcap=0, **by_head):
    q, k, v = (x.astype(np.float64) for x in (q, k, v))
    k, v = (x.repeat(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.swapaxes(2, 3) * (q.shape[3] ** -0.5 if scale is None else scale)
    usual = {"sinks": -np.inf, "alibi_slopes": 0, "mask_scales": 1}
    sinks, slopes, scales = (np.reshape(x, (-1, 1, 1)) for x in (usual | by_head).values())
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    if mask is not None:
        terms = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype(float)
        scores = scores + terms * np.where(terms == -np.inf, 1, scales)
    behind = np.arange(q.shape[2])[:, None] + k.shape[2] - q.shape[2] - np.arange(k.shape[2])
    scores[..., causal & (behind < 0) | (window > 0) & (abs(behind) >= window)] = -np.inf
    scores -= slopes * abs(behind)
    peaks = np.maximum(scores.max(3, keepdims=True, initial=-1e300), sinks)
    weights = np.exp(scores - peaks)
    return weights @ v / np.maximum(weights.sum(3, keepdims=True) + np.exp(sinks - peaks), 1)


def inputs(rng, dtype, batch, heads, key_heads, queries, keys, size):
    q = normal(rng, dtype, batch, heads, queries, size)
    return q, *(normal(rng, dtype, batch, key_heads, keys, size) for _ in "kv")


def assert_close(result, wanted, dtype):
    assert result.dtype == dtype
    bound = max(3 * float(ml_dtypes.finfo(dtype).eps), 2e-5)
    np.testing.assert_allclose(result.astype(float), wanted, rtol=bound, atol=bound / 2)


@spread(
    "dtype, sizes, options, kernels",
    [
        (F16, (1, 4, 2, 140, 150, 32), {"causal": True}, TILES),
        (F16, (2, 2, 1, 37, 135, 80), {"causal": True, "window": 40}, TILES),
        (F32, (1, 1, 1, 33, 21, 256), {"scale": -0.1}, TILES),
        (BF16, (1, 3, 3, 70, 33, 96), {"causal": True}, TILES),
        (F16, (1, 2, 2, 70, 70, 40), {"window": 9, "scale": 0.0}, TILES),
        (F16, (1, 6, 2, 1, 700, 64), {}, HEADS + FEW),
        (F16, (2, 19, 1, 7, 300, 32), {"causal": True, "window": 150}, HEADS + FEW),
        (BF16, (1, 7, 1, 3, 330, 128), {"causal": True}, HEADS + FEW),
        (F16, (1, 1, 1, 40, 2200, 32), {"window": 900}, HEADS + MANY),
        (F16, (2, 6, 2, 29, 20, 40), {"causal": True}, HEADS),
        (F32, (1, 3, 1, 3, 70, 96), {"causal": True, "window": 50, "scale": -0.1}, ROWS),
        (F16, (2, 1, 1, 1, 700, 72), {}, ROWS + FEW),
        (BF16, (1, 1, 1, 2, 70, 256), {}, ROWS),
        (F32, (1, 1, 1, 1, 0, 32), {}, ROWS),
    ],
    lanes=LANES,
)
def test_attention_agrees_with_the_whole_softmax(lane, dtype, sizes, options, kernels, rng):
    q, k, v = inputs(rng, dtype, *sizes)
    assert_close(attention(q, k, v, **options), exact(q, k, v, **options), dtype)
    assert steps() == kernels
    if kernels == TILES:
        lane.assert_ran(iron.asarray(q).dtype, reduces=True)
    elif kernels[:1] == HEADS and dtype == F16:
        assert last_variant().tier.startswith("coopmat") == lane.tier.startswith("coopmat")


@spread(
    "queries, shape, kind",
    [
        (40, (40, 70), bool),
        (40, (2, 1, 1, 70), F16),
        (2, (6, 2, 70), F32),
        (31, (6, 31, 70), F32),
        (31, (2, 1, 1, 70), bool),
    ],
    lanes=LANES,
)
def test_a_mask_broadcasts_and_an_empty_row_gives_zeros(lane, queries, shape, kind, rng):
    q, k, v = inputs(rng, F16, 2, 6, 2, queries, 70, 32)
    mask = rng.random(shape) < 0.6
    mask[0] = False
    if kind is not bool:
        mask = np.where(mask, rng.standard_normal(shape), -np.inf).astype(kind)
        mask[1, ..., :66] = np.finfo(kind).min
    result, wanted = attention(q, k, v, mask), exact(q, k, v, mask)
    assert_close(result, wanted, F16)
    assert (wanted == 0).any() and not result[wanted == 0].any()


@pytest.mark.parametrize("place", [np.asarray, iron.asarray])
def test_a_mask_may_have_one_column(place, rng):
    q, k, v = inputs(rng, F32, 2, 2, 1, 9, 21, 32)
    for mask in rng.random((2, 1, 9, 1)) < 0.5, np.array(True):
        result = np.asarray(attention(q, k, v, place(mask)))
        assert_close(result, exact(q, k, v, mask), F32)


def test_lengths_on_the_host_may_be_any_integers(rng):
    q, k, v = inputs(rng, F32, 2, 2, 1, 1, 21, 32)
    cache = np.zeros_like(k)
    cache_write(cache, k[:, :, :8], 0)
    cache_write(cache, k[:, :, 8:], start=np.array([8, 8], np.uint64))
    np.testing.assert_array_equal(cache, k)
    wanted = exact(q, k[:, :, :5], v[:, :, :5])
    for length in 5, np.array(5), np.array([5, 5]):
        assert_close(attention(q, k, v, kv_len=length, window=2**31 - 1), wanted, F32)


def test_a_start_on_the_device_drops_what_falls_outside(rng):
    x, cache = normal(rng, F32, 2, 1, 8, 32), np.zeros((2, 1, 21, 32), F32)
    cache_write(cache, x, iron.asarray(np.int32([-3, 2**31 - 1])))
    np.testing.assert_array_equal(cache[0, :, :5], x[0, :, 3:])
    assert not cache[0, :, 5:].any() and not cache[1].any()


@spread("queries", [(1,), (80,), (45,)], lanes=LANES)
def test_what_lies_past_a_caches_length_has_no_effect(lane, queries, rng):
    q, k, v = inputs(rng, F16, 3, 2, 1, queries, 300, 32)
    lengths = np.array([141, 0, 999], np.int32)
    caches = [iron.asarray(np.full_like(x, np.nan)) for x in (k, v)]
    for cache, x in zip(caches, (k, v), strict=True):
        cache_write(cache, x[:, :, :100], iron.asarray(np.int32([0, 300, 0])))
        cache_write(cache[:1], x[:1, :, 100:141], np.array([100], np.int32))
        cache_write(cache[2:], np.tile(x[2:, :, 100:], (1, 1, 2, 1)), iron.asarray(np.int32([100])))
    result = attention(q, *caches, causal=True, kv_len=iron.asarray(lengths)).numpy()
    for b, length in enumerate(lengths):
        wanted = exact(q[b, None], k[b, None, :, :length], v[b, None, :, :length], causal=True)
        assert_close(result[b, None], wanted, F16)


@on(COOPMAT2, FLOOR)
def test_packed_sequences_keep_to_themselves(lane, rng):
    q, k, v = inputs(rng, F16, 1, 2, 1, 150, 170, 32)
    cu_q, cu_k = np.array([0, 5, 5, 137, 147], np.int32), np.array([0, 9, 12, 160, 170], np.int32)
    v[:, :, 9:12] = np.nan
    result = attention(q, k, v, causal=True, cu_seqlens_q=cu_q, cu_seqlens_k=cu_k)
    for s in range(4):
        rows, keys = slice(*cu_q[s : s + 2]), slice(*cu_k[s : s + 2])
        wanted = exact(q[:, :, rows], k[:, :, keys], v[:, :, keys], causal=True)
        assert_close(result[:, :, rows], wanted, F16)
    assert not result[:, :, 147:].any()


def test_packed_sequences_take_a_mask_and_a_window(rng):
    q, k, v = inputs(rng, F32, 2, 2, 1, 40, 40, 32)
    bounds, mask = np.array([0, 5, 5, 37, 40]), rng.random((40, 40)) < 0.7
    sequence = np.searchsorted(bounds, np.arange(40), "right")
    wanted = exact(q, k, v, mask & (sequence[:, None] == sequence), window=4)
    assert_close(attention(q, k, v, mask, window=4, cu_seqlens_q=bounds), wanted, F32)


@on(COOPMAT2)
def test_fast_bf16_runs_on_f16_fragments(lane, rng):
    q, k, v = inputs(rng, BF16, 1, 1, 1, 40, 40, 32)
    assert_close(attention(q, k, v, precision="fast"), exact(q, k, v), BF16)
    assert last_variant().tier.startswith("coopmat")


@pytest.mark.parametrize("queries, keys", [(6, 40), (6, 1300), (33, 40)])
def test_a_nan_score_spoils_only_its_row(queries, keys, rng):
    q, k, v = inputs(rng, F16, 1, 1, 1, queries, keys, 32)
    q[0, 0, 2, 5] = np.nan
    assert np.flatnonzero(np.isnan(attention(q, k, v)).all(3)).tolist() == [2]


@pytest.mark.parametrize("shape", [(1, 1, 8192, 32), (2048, 1, 8, 32)])
def test_a_call_with_enough_tiles_takes_no_scratch(shape):
    q = iron.asarray(np.zeros(shape, F16))
    bundle, arguments = attention._prepare(q, q, q)
    bundle.complete()
    assert BoundCall(bundle, "attention", arguments).handle.query("<scratch>")[1][0] == 0


@pytest.mark.parametrize(
    ("key_heads", "options", "message"),
    [
        (2, {}, "key heads must divide"),
        (1, {"window": -1}, "window cannot be negative"),
        (1, {"mask": np.ones((2, 6), bool)}, "mask must broadcast"),
        (1, {"kv_len": np.ones(2, np.int32)}, "kv_len must have one length"),
        (1, {"cu_seqlens_k": np.ones(2, np.int32)}, "needs cu_seqlens_q"),
    ],
)
def test_a_wrong_call_names_its_fault(key_heads, options, message, rng):
    with pytest.raises(iron.Error, match=message):
        attention(*inputs(rng, F32, 1, 3, key_heads, 5, 6, 32), **options)


def test_empty_heads_are_refused_before_the_default_scale_divides_by_them(rng):
    with pytest.raises(iron.ArgumentError, match="D in q is 0"):
        attention(*inputs(rng, F32, 1, 3, 3, 5, 6, 0))
