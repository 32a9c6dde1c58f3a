"""Work that stays in a dot's fragments, against NumPy in f64."""

import numpy as np

import iron
from lanes import COOPMAT, COOPMAT2, FLOOR, PLAIN, SUBGROUP, Lane, on

M, N, K, D = iron.dims("M N K D")
EVERY_TIER = (PLAIN, SUBGROUP, COOPMAT, COOPMAT2, FLOOR)


def halves(rng, *shape):
    return rng.standard_normal(shape).astype(np.float16)


@iron.kernel
def attend(
    q: iron.In[iron.f16, M, 32],
    k: iron.In[iron.f16, N, 32],
    v: iron.In[iron.f16, N, 32],
    y: iron.Out[iron.f32, M, 32],
    log_sums: iron.Out[iron.f32, M],
):
    first = iron.grid(iron.cdiv(M, 64)) * 64
    queries = iron.load(q, (first, 0), (64, 32))
    rows = first + iron.arange(64)
    top, total = iron.full(64, -1e30), iron.zeros(64)
    acc = iron.zeros((64, 32))
    for n in range(0, N, 32):
        scores = queries @ iron.load(k, (n, 0), (32, 32)).T * 0.25
        columns = n + iron.arange(32)
        scores = iron.where((columns < N) & (columns <= rows[:, None] + 20), scores, -1e30)
        peak = iron.maximum(top, scores.max(axis=1))
        weights, fade = iron.exp(scores - peak[:, None]), iron.exp(top - peak)
        top, total = peak, total * fade + weights.sum(axis=1)
        values = iron.load(v, (n, 0), (32, 32))
        acc = iron.dot(weights.astype(iron.f16), values, acc * fade[:, None])
    iron.store(y, (first, 0), acc / total[:, None])
    iron.store(log_sums, first, top + iron.log(total))


@on(*EVERY_TIER, Lane("coopmat2", unrolled=True))
def test_a_softmax_between_two_dots(lane, rng):
    q, k, v = halves(rng, 70, 32), halves(rng, 75, 32), halves(rng, 75, 32)
    y, log_sums = attend(q, k, v)
    lane.assert_ran(iron.f16, reduces=True)
    weights = np.tril(np.exp(q.astype(np.float64) @ k.T * 0.25), 20)
    np.testing.assert_allclose(y, weights / weights.sum(1, keepdims=True) @ v, atol=2e-3)
    np.testing.assert_allclose(log_sums, np.log(weights.sum(1)), atol=1e-4)


@iron.kernel
def extremes(
    x: iron.In[iron.f16, 64, 16],
    w: iron.In[iron.f16, 32, 16],
    lows: iron.Out[iron.f32, 64, 1],
    highs: iron.Out[iron.f32, 64],
    totals: iron.Out[iron.f32, 32],
):
    product = iron.load(x, (0, 0), (64, 16)) @ iron.load(w, (0, 0), (32, 16)).T
    iron.store(lows, (0, 0), product.min(axis=1, keepdims=True))
    iron.store(highs, 0, product.max(axis=1))
    iron.store(totals, 0, iron.where(iron.isnan(product), 0.0, product).sum(axis=0))


@on(COOPMAT, COOPMAT2)
def test_reductions_of_sums_pass_nan_on(lane, rng):
    x, w = halves(rng, 64, 16), halves(rng, 32, 16)
    x[5, 3] = np.nan
    exact = x.astype(np.float64) @ w.T
    # Whole rows a subgroup keep the first two in fragments, and whole columns the last.
    for subgroup_rows in (32, 1):
        lows, highs, totals = extremes._override({"subgroup_rows": subgroup_rows})(x, w)
        lane.assert_ran(iron.f16, reduces=True)
        np.testing.assert_allclose(lows[:, 0], exact.min(1), atol=1e-5)
        np.testing.assert_allclose(highs, exact.max(1), atol=1e-5)
        np.testing.assert_allclose(totals, np.nansum(exact, 0), atol=1e-4)


@iron.kernel
def peaks(
    x: iron.In[iron.f16, 64, 16],
    w: iron.In[iron.f16, 32, 16],
    of_rows: iron.Out[iron.f32, 64],
    positive: iron.Out[iron.f32, 64, 32],
):
    product = iron.load(x, (0, 0), (64, 16)) @ iron.load(w, (0, 0), (32, 16)).T
    iron.store(of_rows, 0, iron.nanmax(product, axis=1))
    iron.store(positive, (0, 0), iron.fmax(product, 0.0))


@on(COOPMAT, COOPMAT2)
def test_nanmax_of_sums_passes_over_nan(lane, rng):
    x, w = halves(rng, 64, 16), halves(rng, 32, 16)
    x[5, 3] = w[[0, 20], 1] = np.nan
    exact = x.astype(np.float64) @ w.T
    of_rows, positive = peaks._override({"subgroup_rows": 32})(x, w)
    lane.assert_ran(iron.f16, reduces=True)
    np.testing.assert_allclose(of_rows, np.fmax.reduce(exact, 1), atol=1e-5)
    np.testing.assert_allclose(positive, np.fmax(exact, 0), atol=1e-5)


@iron.kernel
def scaled_groups(
    x: iron.In[iron.i8, M, K],
    w: iron.In[iron.i8, N, K],
    scales: iron.In[iron.f16, D, N],
    y: iron.Out[iron.f32, M, N],
):
    i, j = iron.grid(iron.cdiv(M, 32), iron.cdiv(N, 32))
    total = iron.zeros((32, 32))
    for group in range(D):
        a = iron.load(x, (i * 32, group * 32), (32, 32))
        b = iron.load(w, (j * 32, group * 32), (32, 32))
        total += (a @ b.T).astype(iron.f32) * iron.load(scales, (group, j * 32), (1, 32))
    iron.store(y, (i * 32, j * 32), total)


@on(*EVERY_TIER)
def test_integer_sums_are_scaled_into_a_float_total(lane, rng):
    x, w = (rng.integers(-128, 128, (rows, 96), np.int8) for rows in (35, 41))
    scales = halves(rng, 3, 41)
    y = scaled_groups(x, w, scales)
    lane.assert_ran(iron.i8)
    exact = x.astype(np.float64) @ (w * np.repeat(scales.astype(np.float64).T, 32, axis=1)).T
    np.testing.assert_allclose(y, exact, atol=0.1)
