"""Faults that other Vulkan kernel stacks have had. Those of matrix products are in test_matmul."""

import json
import math
import zipfile
from io import BytesIO

import numpy as np
import pytest

import iron
from iron import f16, f32, i8, i32, u16
from iron._jit.compile import compile_bundle
from lanes import COOPMAT, FLOOR, NARROW, PLAIN, SUBGROUP, TIERS, WIDE, WIDTHS, on
from linking import every_instance
from oracle import MARKER, assert_close, random
from twins import whole

M, N = iron.dims("M N")


@on(PLAIN, NARROW, SUBGROUP, WIDE)
def test_row_sums_at_every_subgroup_width(lane):
    for width in (7, 9, 33, 1000):

        @iron.kernel
        def row_sums(x: iron.In[f32, M, width], y: iron.Out[f32, M]):
            start = iron.grid(iron.cdiv(M, 2)) * 2
            iron.store(y, start, iron.load(x, (start, 0), (2, x.shape[1])).sum(1))

        np.testing.assert_array_equal(row_sums(np.ones((3, width), np.float32)), [width] * 3)
        lane.assert_ran(reduces=True)


@on(PLAIN, NARROW, SUBGROUP, WIDE)
def test_argmax_does_not_depend_on_lane_order(lane, rng):
    @iron.kernel
    def peaks(x: iron.In[f32, 4, 32], y: iron.Out[i32, 4]):
        iron.store(y, 0, whole(x).argmax(1))

    x = random(rng, (4, 32), f32)
    x[range(4), [0, 9, 18, 31]] = 10
    assert list(peaks(x)) == [0, 9, 18, 31]
    lane.assert_ran(reduces=True)


@iron.kernel
def attention(
    q: iron.In[f16, M, 16],
    k: iron.In[f16, N, 16],
    v: iron.In[f16, N, 16],
    mask: iron.In[iron.bool, M, N],
    y: iron.Out[f32, M, 16],
):
    row = iron.grid(iron.cdiv(M, 16)) * 16
    queries = iron.load(q, (row, 0), (16, 16))
    peak, total, acc = iron.full((16, 1), -math.inf), iron.zeros((16, 1)), iron.zeros((16, 16))
    for key in range(0, N, 16):
        scores = queries @ iron.load(k, (key, 0), (16, 16)).T * 0.25
        scores = iron.where(iron.load(mask, (row, key), (16, 16)), scores, -math.inf)
        new_peak = iron.maximum(peak, scores.max(1, keepdims=True))
        base = iron.where(new_peak == -math.inf, 0, new_peak)
        weights, decay = iron.exp(scores - base), iron.exp(peak - base)
        total = total * decay + weights.sum(1, keepdims=True)
        acc = iron.dot(weights.astype(f16), iron.load(v, (key, 0), (16, 16)), acc * decay)
        peak = new_peak
    iron.store(y, (row, 0), iron.where(total > 0, acc / total, 0))


@on(*TIERS, *WIDTHS)
def test_masked_attention(lane, rng):
    q, k, v = (random(rng, (length, 16), f16) for length in (19, 40, 40))
    mask = rng.random((19, 40)) < 0.6
    mask[:2], mask[1, 39] = False, True
    y = attention(q, k, v, mask)
    np.testing.assert_array_equal(y[:2], [np.zeros(16), v[39]])
    weights = np.exp(q.astype(np.float64) @ k.T / 4)[2:] * mask[2:]
    weights /= weights.sum(1, keepdims=True)
    assert_close(y[2:], weights @ v, 2.0**-10 * weights @ abs(v))
    lane.assert_ran(f16)


@on(PLAIN, FLOOR)
def test_the_remainder_of_a_negative_number(lane):
    @iron.kernel(threads=4)
    def wrap(x: iron.In[i32, N], y: iron.Out[i32, N, 2], divisor: i32):
        i = iron.thread_grid(N)
        y[i, 0], y[i, 1] = x[i] % 768, x[i] % divisor

    assert wrap(np.int32([-1, -5, -769]), divisor=768).T.tolist() == [[767, 763, 767]] * 2
    lane.assert_ran()
    # Lavapipe gets OpSRem and OpSMod right, so only their absence proves anything.
    assert not {138, 139} & set(opcodes(build(wrap, lane.profile or "vulkan")))


def build(kernel, target):
    return zipfile.ZipFile(BytesIO(compile_bundle(every_instance([kernel._definition]), [target])))


def opcodes(bundle):
    for name in bundle.namelist():
        if name.endswith(".spv"):
            words, place = np.frombuffer(bundle.read(name), np.uint32), 5
            while place < len(words):
                yield words[place] & 0xFFFF
                place += int(words[place] >> 16)


def make_shared(tile_bytes):
    @iron.kernel(threads=16)
    def hoard(x: iron.In[i32, 16], y: iron.Out[i32, 16]):
        tile, table = iron.threadgroup_alloc(tile_bytes // 4, i32), iron.threadgroup_alloc(16, i32)
        me, last = iron.tid(), tile.shape[0] - 1
        tile[last - me], table[me] = x[me], me
        iron.barrier()
        y[me] = tile[last - table[15 - me]]

    return hoard


@on(FLOOR)
def test_every_shared_byte_counts_against_the_limit(lane):
    x = np.arange(16, dtype=np.int32)
    with pytest.raises(iron.CompileError, match=r"(?s)16448.*16384"):
        make_shared(16384)(x)
    kernel = make_shared(16384 - 64)
    np.testing.assert_array_equal(kernel(x), x[::-1])
    lane.assert_ran()
    (entry,) = json.loads(build(kernel, "floor").read("manifest.json"))["entries"]
    limits = entry["variants"][0]["requirements"]["limits"]
    assert limits["maxComputeSharedMemorySize"] == 16384


@on(PLAIN, FLOOR)
def test_neighbouring_byte_stores_from_different_threads(lane):
    @iron.kernel(threads=13)
    def count(y: iron.Out[i8, N]):
        i = iron.thread_grid(N)
        y[i] = (-1 - i).astype(i8)

    ringed = iron.asarray(np.full(20, MARKER, np.int8))
    count(ringed[3:16])
    assert list(ringed.numpy()) == [*[MARKER] * 3, *range(-1, -14, -1), *[MARKER] * 4]
    lane.assert_ran()


@on(COOPMAT, FLOOR)
def test_every_f16_pattern_is_copied_and_decoded(lane):
    @iron.kernel
    def copy(
        x: iron.In[f16, N], y: iron.Out[f16, N], bits: iron.Out[u16, N], wide: iron.Out[f32, N]
    ):
        start = iron.grid(iron.cdiv(N, 1024)) * 1024
        tile = iron.load(x, start, 1024)
        iron.store(y, start, tile)
        iron.store(bits, start, tile.view(u16))
        iron.store(wide, start, tile.astype(f32))

    x = np.arange(65536, dtype=np.uint16).view(np.float16)
    y, bits, wide = copy(x)
    assert y.tobytes() == bits.tobytes() == x.tobytes()
    assert wide[7 * 16] == 7 * 2.0**-20
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(wide, x.astype(np.float32))
    lane.assert_ran()


@on(PLAIN, SUBGROUP, NARROW)
def test_two_reductions_a_trip_do_not_race(lane, rng):
    @iron.kernel(threads=64)
    def churn(x: iron.In[i32, N, 64], y: iron.Out[i32, 64]):
        state = 0
        for trip in range(N):
            first = iron.reduce_sum(x[trip, iron.tid()])
            state = 3 * state + iron.reduce_sum(first ^ iron.tid())
        y[iron.tid()] = state

    x = random(rng, (300, 64), i32)
    state = 0
    for first in x.sum(1):
        state = (3 * state + int((first ^ np.arange(64)).sum())) % 2**32
    np.testing.assert_array_equal(churn(x).view(np.uint32), state)
    lane.assert_ran(reduces=True)


@on(PLAIN, SUBGROUP, WIDE)
def test_integers_do_not_pass_through_floats(lane):
    @iron.kernel(threads=32, simd=32)
    def share(x: iron.In[i32, 32], y: iron.Out[i32, 3, 32]):
        me = iron.tid()
        y[0, me] = iron.reduce_sum(x[me])
        y[1, me] = iron.simd_max(x[me])
        y[2, me] = iron.simd_shuffle_xor(x[me], 17)

    x = 2**24 + 1 + 2 * np.arange(32, dtype=np.int32)
    expected = np.broadcast_arrays(x.sum(), x.max(), x[np.arange(32) ^ 17])
    np.testing.assert_array_equal(share(x), expected)
    lane.assert_ran(reduces=True)


@on(PLAIN)
def test_a_loop_sees_its_own_stores_beside_a_read_only_tensor(lane):
    """NVIDIA's driver keeps the first load of y if x and y have one SPIR-V type."""
    (rows,) = iron.dims("rows")

    @iron.kernel(threads=16)
    def accumulate(x: iron.In[iron.i32, rows, 3], y: iron.InOut[iron.i32, rows]):
        row = iron.thread_grid(rows)
        for k in range(3):
            y[row] = x[row, k] + y[row]

    x, y = np.tile(np.int32([1, 10, 100]), (37, 1)), np.full(37, 1000, np.int32)
    accumulate(x, y)
    np.testing.assert_array_equal(y, np.full(37, 1111))
    lane.assert_ran()
