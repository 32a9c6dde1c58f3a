"""Views, gathers, scatters and atomics of tensors, and what a kernel says of its calls."""

import itertools
import json
import zipfile
from io import BytesIO

import numpy as np
import pytest

import iron
from iron import bf16, f16, f32, i8, i16, i32, i64, u8, u32
from iron._jit.compile import compile_bundle
from lanes import FLOOR, PLAIN, SUBGROUP, on, spread
from linking import every_instance
from oracle import MARKER, Ringed, random
from twins import small, whole

A, B, C, M, N = iron.dims("A B C M N")


@iron.kernel
def window(x: iron.In[f32, M, N], y: iron.Out[f32, 13], row: i32, start: i32, stop: i32, step: i32):
    view = x[row, start:stop:step]
    iron.store(y, 0, iron.load(view, -1, 12, pad=-1))
    y[12] = view.shape[0].astype(f32)


@on(PLAIN, FLOOR)
def test_a_view_pads_at_its_own_edge_and_never_wraps(lane, rng):
    x = random(rng, (3, 9), f32)
    ringed = Ringed(x, np.nan, steps=(1, -2))
    bounds = [(0, 9), (2, 7), (-3, 4), (5, 99), (7, 2), (99, -5), (4, 4), (-(2**31), 2**31 - 1)]
    for (start, stop), step, row in zip(
        bounds * 5, np.repeat([1, 2, -1, -3, 0], 8), itertools.cycle([0, 1, 2, 1, 3, 2, -1])
    ):
        low, high = (0, 9) if step > 0 else (-1, 8)
        columns = range(*np.clip([start, stop], low, high), step) if step else []
        found = x[row, columns] if 0 <= row < 3 else []
        expected = [-1, *found, *[-1] * (11 - len(found)), len(columns)]
        y = window(ringed.view, None, row, start, stop, int(step)).numpy()
        np.testing.assert_array_equal(y, expected, str((row, start, stop, step)))
    lane.assert_ran()


@spread("dtype", [(f32,), (f16,), (i16,), (u8,)])
def test_stores_stop_at_the_edge_of_a_view(lane, dtype, rng):
    @iron.kernel
    def paste(x: iron.In[dtype, A, B, C], y: iron.InOut[dtype, M, N]):
        i = iron.grid(A + 1)
        tile = iron.load(x.transpose(0, 2, 1)[i, ::-1], (0, 0), (6, 7), pad=3)
        iron.store(y[4 * i : 4 * i + 3].T[1::2].T, (0, 0), tile)

    x, y = random(rng, (2, 5, 4), dtype), random(rng, (10, 12), dtype)
    ringed = Ringed(y, MARKER)
    paste(iron.asarray(x), ringed.view)
    for i in range(3):
        tile = np.full((3, 6), 3, dtype.numpy)
        if i < 2:
            tile[:, :5] = x[i].T[::-1][:3]
        y[4 * i : 4 * i + 3, 1::2] = tile[: 10 - 4 * i]
    np.testing.assert_array_equal(ringed.download(), y)
    lane.assert_ran()


@iron.kernel(threads=32)
def regroup(x: iron.In[i32, A, B, C], y: iron.Out[i32, M, N]):
    i, j = iron.thread_grid(M, N)
    y[i, j] = x.reshape(M, -1)[i, j]


@on(SUBGROUP)
def test_a_reshape_is_refused_exactly_where_numpy_would_copy(lane):
    host = np.arange(4 * 6 * 8, dtype=np.int32).reshape(4, 6, 8)
    device = iron.asarray(host)
    keys = [np.s_[:], np.s_[::2], np.s_[:, :3], np.s_[..., ::2], np.s_[..., :4], np.s_[:, :1]]
    keys += [np.s_[..., :1], np.s_[::-1], np.s_[:1, :, :2]]
    outcomes = set()
    for key, rows in itertools.product(keys, (1, 2, 4, 6, 12)):
        if host[key].size % rows:
            continue
        expected = host[key].reshape(rows, -1)
        y = iron.asarray(np.zeros_like(expected))
        outcomes.add(is_view := np.shares_memory(expected, host))
        if is_view:
            regroup(device[key], y)
            np.testing.assert_array_equal(y.numpy(), expected)
        else:
            with pytest.raises(iron.ArgumentError, match="axes to merge are not contiguous"):
                regroup(device[key], y)
    assert outcomes == {False, True}
    with pytest.raises(iron.ArgumentError, match="the number of elements would change"):
        regroup(device, iron.asarray(np.zeros((5, 38), np.int32)))
    lane.assert_ran()


@on(PLAIN)
def test_data_steers_views_inside_a_loop(lane, rng):
    @iron.kernel
    def pooled(x: iron.In[f32, M, 2, 6], starts: iron.In[i32, N], y: iron.Out[f32, N - 1, 3, 4]):
        i = iron.grid(N - 1)
        total = iron.zeros((3, 4))
        for row in range(starts[i], starts[i + 1]):
            total += iron.load(x[row].reshape(3, 4), (0, 0), (3, 4))
        iron.store(y[i], (0, 0), total)

    x, starts = small(rng, (9, 2, 6), f32), np.int32([0, 2, 2, 11])
    expected = [x[a:b].sum(0).reshape(3, 4) for a, b in itertools.pairwise(starts)]
    np.testing.assert_array_equal(pooled(x, starts), expected)
    lane.assert_ran()


@spread("dtype, index", [(f32, i64), (f16, i32), (iron.bool, i16), (i8, i32), (bf16, i8)])
def test_gather_and_scatter(lane, dtype, index, rng):
    @iron.kernel
    def move(x: iron.In[dtype, M, N], at: iron.In[index, 2, 7], y: iron.InOut[dtype, A, B]):
        columns = iron.arange(-1, 12)
        rows = iron.gather(x, (whole(at[0])[:, None], columns), pad=1)
        iron.scatter(y, (whole(at[1])[:, None], 11 - columns), rows)
        y[9, columns] = x[at[0, 0], columns]

    x, y = random(rng, (5, 10), dtype), random(rng, (10, 12), dtype)
    at = np.array([[4, 0, -1, 2, 2, 5, 1], [3, 8, 0, -2, 5, 1, 10]], index.numpy)
    ringed = Ringed(y, 1)
    move(iron.asarray(x), iron.asarray(at), ringed.view)
    padded = np.pad(x, ((1, 1), (1, 2)), constant_values=1)
    for source, target in at.T:
        if 0 <= target < 10:
            y[target] = padded[source + 1, :0:-1]
    y[9] = np.pad(x[4], (0, 2))
    np.testing.assert_array_equal(ringed.download(), y)
    lane.assert_ran()


@spread("dtype", [(f32,), (i32,), (f16,), (u32,), (i16,), (bf16,), (u8,), (f16,)])
def test_atomic_add_of_tiles(lane, dtype, rng):
    @iron.kernel
    def histogram(keys: iron.In[i32, N], counts: iron.InOut[dtype, M], total: iron.InOut[dtype, 1]):
        start = iron.grid(iron.cdiv(N, 50)) * 50
        iron.atomic_add(counts, iron.load(keys, start, 50, pad=-1), 1)
        iron.atomic_add(total, 0, 2)

    keys = rng.integers(-1, 9, 333, np.int32)
    counts, total = np.ones(7, dtype.numpy), np.zeros(1, dtype.numpy)
    histogram(keys, counts, total)
    np.testing.assert_array_equal(counts, 1 + np.bincount(keys + 1)[1:8])
    assert total == 14
    lane.assert_ran()


@iron.kernel
def double(x: iron.In[f32, N], y: iron.Out[f32, N], limit: i32):
    iron.require(N % 3 == 0 and 0 < N <= limit, 'N must be "small", and a multiple of 3')
    iron.cost(flops=N, bytes=8 * N)
    iron.may_alias(x, y)
    start = iron.grid(iron.cdiv(N, 20)) * 20
    iron.store(y, start, iron.load(x, start, 20) * 2)


@on(FLOOR)
def test_require_and_may_alias(lane):
    x = iron.asarray(np.arange(45, dtype=np.float32))
    double(x, x, 45)
    np.testing.assert_array_equal(x.numpy(), range(0, 90, 2))
    lane.assert_ran()
    for length, limit in ((44, 45), (45, 44)):
        with pytest.raises(iron.ArgumentError, match='N must be "small", and a multiple of 3'):
            double(x[:length], limit=limit)
    with pytest.raises(iron.ArgumentError, match="overlap"):
        double(x[3:], x[:42], 45)


def test_cost_reaches_the_manifest():
    bundle = zipfile.ZipFile(
        BytesIO(compile_bundle(every_instance([double._definition]), ["floor"]))
    )
    cost = json.loads(bundle.read("manifest.json"))["entries"][0]["variants"][0]["cost"]
    assert [eval(cost[name], {"N": 2**30}) for name in ("flops", "bytes")] == [2**30, 2**33]
