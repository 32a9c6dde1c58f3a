"""iron.ops.attention with garbage in hidden keys, finite masks and huge scores."""

import ml_dtypes
import numpy as np
import pytest

from iron.ops import attention
from lanes import on, spread
from library import BF16, F16, F32, steps
from test_attention import FEW, HEADS, LANES, OUTLINED, ROWS, assert_close, exact, inputs

GARBAGE = [np.nan, np.inf, -np.inf]


def over_seen_keys(q, k, v, is_seen):
    """One query at a time, on only the keys that it sees. All have one item and one key head."""
    out = np.zeros(q.shape)
    with np.errstate(invalid="ignore"):
        for head, row in np.ndindex(q.shape[1:3]):
            keys = np.broadcast_to(is_seen, (*q.shape[1:3], k.shape[2]))[head, row]
            query = q[:, head, None, row, None]
            out[0, head, row] = exact(query, k[:, :, keys], v[:, :, keys])[0, 0, 0]
    return out


@spread(
    "dtype, queries, keys, low, kernels",
    [
        (F16, 60, 200, None, OUTLINED),
        (F32, 60, 200, -1e9, OUTLINED),
        (F16, 3, 1300, -65504, HEADS + FEW),
        (F32, 2, 1300, -np.inf, HEADS + FEW),
        (BF16, 1, 300, -1e4, ROWS),
        (F32, 2, 300, None, ROWS),
    ],
    lanes=LANES,
)
def test_garbage_under_a_mask_has_no_effect(lane, dtype, queries, keys, low, kernels, rng):
    q, k, v = inputs(rng, dtype, 1, 2, 1, queries, keys, 32)
    is_stale = rng.random(keys) < 0.3
    is_stale[:140] = True
    is_seen = (rng.random((2, queries, keys)) < 0.8) & ~is_stale
    for cache in k, v:
        cache[:, :, is_stale] = rng.choice([*GARBAGE, 1, 2], (is_stale.sum(), 32))
    v[:, :, :40] = ml_dtypes.finfo(dtype).max
    mask = is_seen if low is None else np.where(is_seen, 0, low).astype(dtype)
    assert_close(attention(q, k, v, mask), over_seen_keys(q, k, v, is_seen), dtype)
    assert steps() == kernels


@spread(
    "dtype, heads, queries",
    [(F16, 2, 70), (F16, 2, 70), (F32, 2, 40), (BF16, 2, 3), (F16, 9, 30), (F16, 2, 1)],
    lanes=LANES,
)
def test_nan_and_infinity_reach_only_the_queries_that_see_them(lane, dtype, heads, queries, rng):
    q, k, v = inputs(rng, dtype, 1, heads, 1, queries, 150, 32)
    v[0, 0, rng.integers(80, 150, 12), rng.integers(0, 32, 12)] = GARBAGE * 4
    k[0, 0, [100, 149]] = v[0, 0, 101] = np.nan
    behind = np.arange(150 - queries, 150)[:, None] - np.arange(150)
    for causal, window in (True, 0), (True, 9), (False, 5):
        is_seen = ~(causal & (behind < 0) | (window > 0) & (abs(behind) >= window))
        result = attention(q, k, v, causal=causal, window=window)
        assert_close(result, over_seen_keys(q, k, v, is_seen), dtype)
        k[0, 0, 149] = 1


@spread(
    "dtype, queries, keys",
    [(F16, 40, 100), (F16, 1, 300), (F32, 1, 1300), (BF16, 2, 1300), (F32, 40, 100)],
    lanes=LANES,
)
def test_huge_scores_weigh_their_ties_alike(lane, dtype, queries, keys, rng):
    q, k, v = inputs(rng, dtype, 1, 2, 1, queries, keys, 32)
    for size in 64, 1000, 20000, -20000, 60000:
        q[:], k[:] = size, abs(size)
        k[:, :, 5:9] *= 0.5
        assert_close(attention(q, k, v), exact(q, k, v), dtype)


@pytest.mark.parametrize("keys, kernels", [(300, ROWS), (1300, HEADS + FEW)])
@on(LANES[-1])
def test_a_finite_mask_over_a_whole_row_still_weighs_every_key(lane, keys, kernels, rng):
    q, k, v = inputs(rng, F32, 1, 2, 1, 2, keys, 32)
    v[:, :, 256:] += 9
    for low in -1e4, -1e9, np.finfo(F32).min:
        result = attention(q * 0, k, v, np.full((2, keys), low, F32))
        assert_close(result, exact(q * 0, k, v), F32)
        assert steps() == kernels
