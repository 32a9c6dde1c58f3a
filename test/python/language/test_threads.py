"""Thread-level kernels, against NumPy."""

import numpy as np
import pytest

import iron
from iron import bf16, f16, f32, i8, i16, i32, i64, u8, u32
from lanes import FLOOR, NARROW, PLAIN, SUBGROUP, TIERS, UNROLLED, WIDE, on, spread
from oracle import random
from twins import small

A, B, C, M, N = iron.dims("A B C M N")
EVERY_WIDTH = (PLAIN, NARROW, SUBGROUP, WIDE, FLOOR)


@on(PLAIN, FLOOR)
def test_a_thread_grid_visits_each_point_once(lane):
    @iron.kernel(threads=48)
    def visit(y: iron.Out[i32, A, B, C], visits: iron.InOut[i32, 2]):
        i, j, k = iron.thread_grid(A, B, C)
        y[i, j, k] = 10000 * i + 100 * j + k
        iron.atomic_add(visits, 0, 1)
        iron.atomic_max(visits, 1, iron.program_id(0) + 1)

    for shape in ((7, 11, 3), (50, 1, 1), (1, 1, 1), (4, 0, 2)):
        visit(y := np.zeros(shape, np.int32), visits := np.zeros(2, np.int32))
        np.testing.assert_array_equal(y, np.tensordot([10000, 100, 1], np.indices(shape), 1))
        assert list(visits) == [y.size, -(-y.size // 48)]
    lane.assert_ran()


@on(SUBGROUP)
def test_thread_grids_of_negative_and_absurd_extents(lane):
    @iron.kernel(threads=8)
    def count(visits: iron.InOut[i32, 1], m: i32, n: i32):
        _ = iron.thread_grid(m, n)
        iron.atomic_add(visits, 0, 1)

    visits = np.zeros(1, np.int32)
    count(visits, -3, -5)
    count(visits, 3, 5)
    assert visits == 15
    lane.assert_ran()
    with pytest.raises(iron.ArgumentError, match="a thread grid must have under"):
        count(visits, 65536, 65536)


@spread("dtype", [(f32,), (iron.bool,), (f16,), (i8,), (i64,), (bf16,), (u8,), (iron.bool,)])
def test_shared_and_private_arrays(lane, dtype, rng):
    @iron.kernel(threads=15)
    def turn(x: iron.In[dtype, M, 3, 5], y: iron.Out[dtype, M, 15, 4]):
        block, me = iron.grid(M), iron.tid()
        shared, mine = iron.threadgroup_alloc((3, 5), dtype), iron.private_alloc(3, dtype)
        shared[me // 5, me % 5] = x[block, me // 5, me % 5]
        shared[0, 5 + me] = 1
        iron.barrier()
        for k in range(-1, 4):
            mine[k] = shared[me % 3, me // 3 + k - 1]
        for k in range(4):
            y[block, me, k] = mine[k]

    x = random(rng, (2, 3, 5), dtype)
    me, k = np.indices((15, 4))
    expected = np.pad(x, ((0, 0), (0, 0), (1, 2)))[:, me % 3, me // 3 + k]
    expected[..., 3] = 0
    np.testing.assert_array_equal(turn(x), expected)
    lane.assert_ran()


@on(PLAIN, UNROLLED[0], FLOOR)
def test_short_vectors_and_the_packed_dot(lane, rng):
    @iron.kernel(threads=16)
    def dots(x: iron.In[i8, M, 12], w: iron.In[i8, 12], y: iron.InOut[i32, M, 2]):
        row = iron.thread_grid(M)
        a, b = iron.load(x[row], 0, 12), iron.load(w, 0, 12)
        for k in range(3):
            y[row, 0] = iron.packed_dot(a.view(u32)[k], b.view(i32)[k], y[row, 0])
        y[row, 1] -= (a.astype(i32) * b).sum()

    x, w, y = random(rng, (37, 12), i8), random(rng, 12, i8), np.ones((37, 2), np.int32)
    dots(x, w, y)
    np.testing.assert_array_equal(y, 1 + np.outer(x.astype(np.int32) @ w, [1, -1]))
    lane.assert_ran()


@on(PLAIN, FLOOR)
def test_the_packed_dot_of_tiles(lane, rng):
    @iron.kernel
    def dots(x: iron.In[i8, M, 64], w: iron.In[u32, 16], y: iron.Out[i32, M]):
        row = iron.grid(iron.cdiv(M, 8)) * 8
        words = iron.load(x, (row, 0), (8, 64)).view(i32)
        iron.store(y, row, iron.packed_dot(words, iron.load(w, 0, 16), 1).sum(axis=1))

    x, w = random(rng, (37, 64), i8), random(rng, 64, i8)
    np.testing.assert_array_equal(dots(x, w.view(np.uint32)), x.astype(np.int32) @ w + 16)
    lane.assert_ran(reduces=True)


ATOMICS = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@spread("dtype", [(i32,), (u32,), (f32,), (i8,), (f16,), (i16,), (u8,), (f32,)])
def test_atomics(lane, dtype, rng):
    names = list(ATOMICS)[: 3 if dtype.kind == "float" else 6]
    functions = tuple(getattr(iron, f"atomic_{name}") for name in names)

    @iron.kernel(threads=40)
    def combine(
        x: iron.In[dtype, 40], direct: iron.InOut[dtype, M, 9], staged: iron.InOut[dtype, M, 9]
    ):
        me, shared = iron.tid(), iron.threadgroup_alloc((6, 9), dtype)
        for i in range(M):
            shared[i, me] = staged[i, me]
        iron.barrier()
        for i, atomic in enumerate(functions):
            atomic(direct, (i, me % 11 - 1), x[me])
            atomic(shared, (i, me % 11 - 1), x[me])
        iron.barrier()
        for i in range(M):
            staged[i, me] = shared[i, me]

    make = small if dtype.kind == "float" else random
    x, expected = make(rng, 40, dtype), make(rng, (len(names), 9), dtype)
    combine(x, direct := expected.copy(), staged := expected.copy())
    places = np.arange(40) % 11 - 1
    inside = (places >= 0) & (places < 9)
    for row, name in zip(expected, names, strict=True):
        ATOMICS[name].at(row, places[inside], x[inside])
    np.testing.assert_array_equal(direct, expected)
    np.testing.assert_array_equal(staged, expected)
    lane.assert_ran()


@spread("dtype, shared", [(i32, False), (f32, True), (f32, False), (u8, False), (i32, True)])
def test_atomics_return_the_old_value(lane, dtype, shared):
    @iron.kernel(threads=21)
    def contend(cells: iron.InOut[dtype, 3], seen: iron.Out[dtype, 4, 21]):
        me, target = iron.tid(), iron.threadgroup_alloc(3, dtype) if shared else cells
        target[me] = 0
        iron.barrier()
        name = (me + 1).astype(dtype)
        seen[0, me] = iron.atomic_add(target, 0, 1)
        seen[1, me] = iron.atomic_exchange(target, 1, name)
        seen[2, me] = iron.atomic_compare_exchange(target, 2, 0, name)
        seen[3, me] = iron.atomic_add(target, 3, 1)
        iron.barrier()
        cells[me] = target[me]

    tickets, swapped, claims, outside = contend(cells := np.full(3, 9, dtype.numpy))
    assert sorted([*tickets, cells[0]]) == sorted([*swapped, cells[1]]) == list(range(22))
    np.testing.assert_array_equal(claims, np.where(np.arange(1, 22) == cells[2], 0, cells[2]))
    assert cells[2] and not outside.any()
    lane.assert_ran()


@spread(
    "threads, dtype",
    [(1, f32), (7, i32), (33, f16), (127, u32), (64, f32), (24, i64), (100, f32), (48, i8)],
    (PLAIN, SUBGROUP, SUBGROUP, FLOOR, NARROW, SUBGROUP, PLAIN, WIDE),
)
def test_workgroup_reductions(lane, threads, dtype, rng):
    wide = dtype if dtype.bits >= 32 else f32 if dtype.kind == "float" else i32

    @iron.kernel(threads=threads)
    def reduce(x: iron.In[dtype, M, threads], y: iron.Out[wide, 4, M, threads]):
        row, me = iron.grid(M), iron.tid()
        mine = x[row, me]
        y[0, row, me] = iron.reduce_sum(mine)
        y[1, row, me] = iron.reduce_max(mine).astype(wide)
        y[2, row, me] = iron.reduce_min(mine).astype(wide)
        y[3, row, me] = iron.reduce_prod(mine if me >= iron.lsize() - 5 else 1)

    x = (small if dtype.kind == "float" else random)(rng, (3, threads), dtype)
    exact = x.astype(wide.numpy)
    expected = exact.sum(1), exact.max(1), exact.min(1), exact[:, -5:].prod(1)
    expected = np.array([item.astype(wide.numpy) for item in expected])
    np.testing.assert_array_equal(reduce(x), np.repeat(expected[..., None], threads, 2))
    lane.assert_ran(reduces=threads % lane.subgroup_size == 0)


def make_simd(dtype, threads, simd):
    wide = f32 if dtype.kind == "float" else dtype

    @iron.kernel(threads=threads, simd=simd)
    def together(x: iron.In[dtype, M, threads], y: iron.Out[wide, 9, M, threads]):
        row, me = iron.grid(M), iron.tid()
        mine = x[row, me]
        results = (
            *(iron.simd_sum(mine), iron.simd_max(mine), iron.simd_min(mine), iron.simd_scan(mine)),
            *(iron.simd_shuffle_xor(mine, 21), iron.simd_broadcast(mine, 3 * me + 1)),
            *(iron.simd_lane(), iron.simd_id(), iron.full((), iron.simd_size())),
        )
        for i, result in enumerate(results):
            y[i, row, me] = result.astype(wide)

    return together


def check_simd(dtype, threads, simd, rng):
    """Returns the width that the kernel saw."""
    x = (small if dtype.kind == "float" else random)(rng, (2, threads), dtype)
    y = make_simd(dtype, threads, simd)(x)
    width = int(y[-1, 0, 0])
    groups, lanes = x.astype(y.dtype).reshape(2, -1, width), np.arange(width)
    expected = (
        *(function(groups, 2, keepdims=True) for function in (np.sum, np.max, np.min)),
        *(
            groups.cumsum(2),
            groups[..., (lanes ^ 21) % width],
            groups[..., (3 * lanes + 1) % width],
        ),
        *(lanes, np.arange(threads // width)[:, None], np.array(width)),
    )
    for i, (got, want) in enumerate(zip(y, expected, strict=True)):
        want = np.broadcast_to(want.astype(y.dtype), groups.shape)
        np.testing.assert_array_equal(got.reshape(groups.shape), want, f"item {i}")
    return width


@spread("dtype", [(f32,), (i32,), (f16,), (u32,), (i32,)], EVERY_WIDTH)
def test_simd_groups_have_the_variants_width(lane, dtype, rng):
    width = check_simd(dtype, 64, None, rng)
    lane.assert_ran(reduces=True)
    assert width == (1 if lane.tier == "plain" else lane.subgroup_size)


@on(*EVERY_WIDTH)
@pytest.mark.parametrize(("name", "simd"), [("f32", 32), ("i32", 32), ("u32", 4)])
def test_a_fixed_simd_width_holds_on_any_device(lane, name, simd, rng):
    assert check_simd(getattr(iron, name), 96, simd, rng) == simd
    lane.assert_ran(reduces=True)


@on(*TIERS[:2])
@pytest.mark.parametrize("collective", ["barrier", "reduce_sum"])
def test_divergent_barriers_are_errors(lane, collective):
    function, arguments = getattr(iron, collective), () if collective == "barrier" else (1.0,)

    @iron.kernel(threads=32)
    def divergent(y: iron.Out[f32, N], cause: iron.Const["if", "loop", "return", "spare", ""]):  # noqa: F722, F821
        me = iron.thread_grid(N) if cause == "spare" else iron.tid()
        if cause == "return" and me >= N:
            return
        for _ in range(me if cause == "loop" else N):
            if (me if cause == "if" else N) > 2:
                result = function(*arguments)
                y[me] = 1.0 if result is None else result / 32

    y = np.zeros(5, np.float32)
    for cause in ("if", "loop", "return", "spare"):
        with pytest.raises(iron.CompileError, match="error: .*thread") as caught:
            divergent(y, cause)
        assert "function(*arguments)" in str(caught.value)
    divergent(y, "")
    np.testing.assert_array_equal(y, 1)
    lane.assert_ran(reduces=collective != "barrier")
