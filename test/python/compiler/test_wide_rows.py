"""Rows move in wide words when they are unaligned, and when they are gathered or scattered."""

import math

import numpy as np
import pytest

import iron
from iron import f16, f32, i8, i32
from lanes import COOPMAT, FLOOR, PLAIN, SUBGROUP, TIERS, UNROLLED, on, spread
from oracle import MARKER, assert_close, assert_product, random

M, N, K, B, P = iron.dims("M N K B P")
PAD = 5


def within(x, rows, columns):
    """`x[rows, columns]`, with the pad outside."""
    inside = (rows >= 0) & (rows < x.shape[0]) & (columns >= 0) & (columns < x.shape[1])
    return np.where(inside, x[rows % x.shape[0], columns % x.shape[1]], x.dtype.type(PAD))


@spread(
    "dtype, height, width",
    [(f16, 32, 64), (i8, 32, 128), (f16, 150, 12), (i8, 100, 24), (f16, 70, 16)],
    (PLAIN, FLOOR, SUBGROUP),
)
def test_a_loop_loads_rows_of_every_skew(lane, dtype, height, width, rng):
    @iron.kernel
    def window(x: iron.In[dtype, M, N], y: iron.Out[dtype, height, K], top: i32, left: i32):
        for k in range(0, K, width):
            iron.store(y, (0, k), iron.load(x, (top, left + k), (height, width), pad=PAD))

    # Few threads hold long runs, and several.
    window = window._override({"threads": 32})
    host = random(rng, (height + 2, 6 * width + 1), dtype)
    whole, rows, columns = iron.asarray(host), *np.ogrid[:height, : 7 * width]
    for view in np.s_[:, :], np.s_[1:, 3:-2], np.s_[::-1, 1:], np.s_[:, ::2]:
        for top, left in (-1, -9), (0, 0), (1, 2), (5, 3):
            y = iron.asarray(np.zeros((height, 7 * width), dtype.numpy))
            window(whole[view], y, top, left)
            np.testing.assert_array_equal(y.numpy(), within(host[view], top + rows, left + columns))
    lane.assert_ran()


@spread(
    "dtype, first, step", [(f32, 1, 16), (f16, 0, 3), (i8, 16, 2), (f16, 8, 24)], (PLAIN, FLOOR)
)
def test_an_offset_that_a_loop_carries_has_its_own_alignment(lane, dtype, first, step, rng):
    @iron.kernel
    def windows(x: iron.In[dtype, N], y: iron.Out[dtype, 2, 4, 2048]):
        at, doubled = first, first + 1
        for k in range(0, N // 64, 16):
            iron.store(y[0, k // 16], 0, iron.load(x, at, 2048))
            iron.store(y[1, k // 16], 0, iron.load(x, doubled, 2048))
            at, doubled = at + step, doubled * 2

    x = random(rng, 4096, dtype)
    starts = [first + step * np.arange(4), (first + 1) << np.arange(4)]
    np.testing.assert_array_equal(windows(x), x[np.add.outer(starts, np.arange(2048))])


@iron.kernel
def linear(x: iron.In[f16, M, K], w: iron.In[f16, N, K], y: iron.Out[f16, M, N]):
    i, j = iron.grid(iron.cdiv(M, 16), iron.cdiv(N, 16))
    acc = iron.zeros((16, 16))
    for k in range(0, K, 32):
        a, b = iron.load(x, (i * 16, k), (16, 32)), iron.load(w, (j * 16, k), (16, 32))
        acc = iron.dot(a, b.T, acc)
    iron.store(y, (i * 16, j * 16), acc.astype(f16))


@spread(
    "schedule",
    [({},), ({"pipeline_depth": 2},), ({"reuse_loads": True},), ({"prefetch": "none"},)],
    (COOPMAT, FLOOR),
)
def test_unaligned_tiles_go_round_a_pipelined_loop(lane, schedule, rng):
    kernel = linear._override({"threads": 32, "predicate_limit": 0, **schedule})
    for length in (131, 132, 159):
        x, w = random(rng, (19, length), f16), random(rng, (21, length), f16)
        assert_product(kernel(x, w), x, w.T)
    lane.assert_ran(f16)


@spread("dtype", [(f16,), (i8,), (f32,), (f16,)])
def test_rows_are_gathered_and_scattered_at_any_alignment(lane, dtype, rng):
    @iron.kernel
    def move(
        x: iron.In[dtype, M, N],
        sources: iron.In[i32, 20],
        targets: iron.In[i32, 20],
        y: iron.InOut[dtype, P, K],
        left: i32,
    ):
        columns = iron.arange(64)
        rows = iron.gather(x, (iron.load(sources, 0, 20)[:, None], left + columns), pad=PAD)
        y[iron.load(targets, 0, 20)[:, None], columns] = rows

    sources = rng.integers(-2, 12, 20, np.int32)
    targets = rng.permutation(24)[:20].astype(np.int32) - 2
    kept = (targets >= 0) & (targets < 20)
    for length, left in (64, 0), (48, -16), (80, 3), (61, 0):
        x, want = random(rng, (10, length), dtype), np.full((20, length), MARKER, dtype.numpy)
        y, columns = iron.asarray(want), np.arange(min(length, 64))
        move(x, sources, targets, y, left)
        want[targets[kept, None], columns] = within(x, sources[kept, None], left + columns)
        np.testing.assert_array_equal(y.numpy(), want)
    lane.assert_ran()


@on(PLAIN)
@pytest.mark.parametrize("way", range(3), ids=["diagonal", "every other", "backwards"])
def test_other_gathers_are_not_taken_for_rows(lane, way, rng):
    def indices(xp):
        along = xp.arange(64)
        columns = (along, along + along, 63 - along)[way]
        return xp.arange(8)[:, None] + (along if way == 0 else 0), columns

    traced = iron.func(indices)

    @iron.kernel
    def pick(x: iron.In[f16, 72, 128], y: iron.Out[f16, 8, 64]):
        iron.store(y, (0, 0), iron.gather(x, traced(iron)))

    x = random(rng, (72, 128), f16)
    np.testing.assert_array_equal(pick(x), x[indices(np)])
    lane.assert_ran()


PAGE, D, GROUP = 16, 32, 4


@iron.kernel
def paged_attention(
    q: iron.In[f16, B, M, GROUP, D],
    k: iron.In[f16, P, PAGE, M, D],
    v: iron.In[f16, P, PAGE, M, D],
    table: iron.In[i32, B, N],
    lengths: iron.In[i32, B],
    out: iron.Out[f16, B, M, GROUP, D],
):
    head, sequence = iron.grid(M, B)
    queries = iron.load(q[sequence, head], (0, 0), (16, D))
    peak, total, acc = iron.full((16, 1), -math.inf), iron.zeros((16, 1)), iron.zeros((16, D))
    for start in range(0, lengths[sequence], 32):
        tokens = start + iron.arange(32)
        pages = table[sequence, tokens // PAGE]
        rows = pages[:, None], tokens[:, None] % PAGE, head, iron.arange(D)
        scores = iron.dot(queries, k[rows].T) * D**-0.5
        scores = iron.where(tokens < lengths[sequence], scores, -math.inf)
        raised = iron.maximum(peak, scores.max(axis=1, keepdims=True))
        fade, weights = iron.exp(peak - raised), iron.exp(scores - raised)
        peak, total = raised, total * fade + weights.sum(axis=1, keepdims=True)
        acc = iron.dot(weights.astype(f16), v[rows], acc * fade)
    iron.store(out[sequence, head], (0, 0), (acc / total).astype(f16))


@on(*TIERS, UNROLLED[1])
def test_paged_attention(lane, rng):
    q = random(rng, (2, 2, GROUP, D), f16)
    k, v = random(rng, (2, 10, PAGE, 2, D), f16)
    table, lengths = rng.permutation(10).astype(np.int32).reshape(2, 5), np.int32([77, 9])
    out = paged_attention(q, k, v, table, lengths)
    for queries, pages, length, got in zip(q, table, lengths, out, strict=True):
        keys, values = (x[pages].reshape(-1, 2, D)[:length].astype(np.float64) for x in (k, v))
        weights = np.exp(np.einsum("hgd,thd->hgt", queries, keys) * D**-0.5)
        exact = np.einsum("hgt,thd->hgd", weights / weights.sum(2, keepdims=True), values)
        assert_close(got, exact, 2e-3)
