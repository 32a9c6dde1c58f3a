"""Misuse of the tile-level and thread-level operations. These tests need no device."""

import runpy

import pytest

import iron
from iron._jit.compile import compile_bundle
from linking import every_instance

SOURCE = """\
import iron
M, N = iron.dims("M N")
@iron.kernel({options})
def k(
    x: iron.In[iron.f16, M, N],
    y: iron.Out[iron.f16, M, N],
    z: iron.InOut[iron.f32, N],
    n: iron.i32,
):
    t, i = iron.load(x, (0, 0), (6, 5)), iron.arange(6)
    {line}
"""

# The code that the carets must underline is between « and ».
TILE_SLIPS = [
    ("s = «t.reshape(4, -1)»", "the sizes must multiply to 30"),
    ("s = «t.reshape(-1, -1)»", "only one size of a reshape can be -1"),
    ("s = «t.reshape(n, 5)»", "must be known at compile time"),
    ("s = «t[None].transpose(0, 1)»", "transpose lists every axis once"),
    ("s = «iron.concatenate(t, t)»", "write iron.concatenate((a, b), axis)"),
    ("s = «iron.concatenate((t, t.T))»", "cannot join a 6x5 tile and a 5x6 tile along axis 0"),
    ("s = «t.view(iron.f32)»", "the last axis must be a multiple of 2"),
    ("s = «n.view(iron.u8)»", "x[None].view(iron.u8)"),
    ("s = «t.view(iron.bool)»", "cannot view bits as bool"),
    ("s = «t[6]»", "index 6 is outside axis 0 of a 6x5 f16 tile"),
    ("s = «t[n : n + 2]»", "index with start + iron.arange(length)"),
    ("s = «t[4:2]»", "a tile cannot be empty"),
    ("s = «t[::0]»", "the step of a slice cannot be 0"),
    ("s = «t[t > 0]»", "a mask cannot index"),
    ("s = «t[[0, 1], 2]»", "make a table of it"),
    ("s = «t[0.5]»", "an index must be an integer"),
    ("s = «t << 1»", "<< cannot be applied to f16 values"),
    ("s = «n >> -1»", "cannot shift by -1"),
    ("s = «t.sum(2)»", "a 6x5 tile has no axis 2"),
    ("s = «t.sum((0, -2))»", "names an axis twice"),
    ("s = «t.sum(dim=0)»", "it takes (axis, keepdims)"),
    ("s = «iron.max(t, t)»", "iron.maximum"),
    ("s = «t.argmax((0, 1))»", "an axis must be an integer"),
    ("s = «t.min(keepdims=n)»", "keepdims must be True or False"),
    ("s = «iron.sum(x)»", "read a tile of it first"),
    ("s = «iron.zeros((2, 3, 3)) @ iron.zeros((4, 3, 3))»", "they stack 2 and 4 matrices"),
    ("s = «t.astype(iron.i64) @ i[:5, None]»", "integer products are summed in i32"),
    ("s = «n.astype(iron.u64) + n»", "no 64-bit integer holds both u64 and i32"),
    ("s = «iron.constant([n, 1])»", "must be known at compile time"),
    ("s = «iron.constant([[1], [2, 3]])»", "must have one length"),
    ("s = «iron.constant(['a'])»", "takes a list or an array of numbers"),
    ("s = «iron.constant([])»", "1 to 65536 elements, not 0"),
    ("s = «iron.constant([300], iron.u8)»", "300 does not fit in u8"),
    ("s = «iron.constant([1, 3]) == 3»", "table[...] is all of it"),
    ("s = «2 * iron.constant([1, 3])»", "table[...] is all of it"),
    ("s = «iron.gather(x, i)»", "x has 2 axes, but the number of indices is 1"),
    ("s = «x[i]»", "x[rows[:, None], iron.arange(length)]"),
    ("«iron.scatter(y, (i[:, None], 0), t)»", "which is more than its indices"),
    ("«y[0, 0]» = t", "use iron.store(y, offsets, tile)"),
    ("«y[0, 0]» = n", "convert it with .astype(y.dtype)"),
    ("«x[0, 0]» = 1", "declared iron.In"),
    ("«y[0, 0]» += 1", "declare it iron.InOut"),
    ("s = «x[:-1]»", "negative bounds do not count from the end"),
    ("s = «iron.load(x[0], (0, 0), 4)»", "this view of x has 1 axis"),
    ("s = «x[:4, :4].reshape(-2)»", "a size cannot be negative"),
    ("s = «z[: z[0].astype(iron.i32)].reshape(-1, 2)»", "host"),
    ("«iron.atomic_add(y, (0, 0), 1)»", "declare it iron.InOut, and pass its starting values"),
    ("«iron.atomic_add(z[0], 0, 1)»", "pass the indices apart"),
    ("«iron.atomic_or(z, 0, 1)»", "works on integers"),
    ("«iron.topk(t, 6)»", "k is 6, but must be from 1 to 5"),
    ("«iron.topk(t, n)»", "k must be known at compile time"),
    ("«iron.sort(t, descending=n > 0)»", "descending must be True or False"),
    ("«iron.sort(n)»", "has no axis -1"),
    ("«iron.mul_hi(t, 2)»", "cannot be applied to f16 values"),
    ("«iron.rand(0.5, i)»", "a seed must be an integer of at most 64 bits"),
    ("«iron.randn(0, (i, 2**32))»", "a word of a counter must be an integer of at most 32 bits"),
    ("«iron.philox((1, 2, 3), i)»", "a seed has from 1 to 2 words, not 3"),
    ("«iron.require(z[0] > 0, 'positive')»", "host"),
    ("«iron.require(n > 0, n)»", "must be a string"),
    ("if n: «iron.require(n > 0, 'positive')»", "cannot be called inside a loop"),
    ("iron.cost(flops=1, bytes=1); «iron.cost(flops=1, bytes=1)»", "stated its cost already"),
    ("«iron.may_alias(x, z)»", "can never be the same view"),
    ("«iron.may_alias(x[1:], y)»", "takes tensor parameters, not a view of x"),
    ("s = «iron.tid()»", "@iron.kernel(threads=128)"),
    ("s = «iron.reduce_sum(t)»", "to reduce a tile, write iron.sum(tile, axis)"),
]

THREAD_SLIPS = [
    ("s = «iron.zeros((16, 17))»", "a tile has at most 256 elements"),
    ("s = «iron.thread_grid((M, N))»", "not a tuple"),
    ("s = iron.grid(M); s = «iron.thread_grid(N)»", "declared its grid already"),
    ("s = «iron.reduce_sum(t)»", "takes one value from each thread"),
    ("s = «iron.simd_broadcast(n, 0.5)»", "a lane must be an integer"),
    ("s = «iron.packed_dot(t, n)»", "takes i32 or u32 values"),
    ("s = «iron.threadgroup_alloc(N)»", "must be known at compile time"),
    ("s = «iron.private_alloc(10**9)»", "a private array has at most 16384 bytes"),
    ("s = «iron.private_alloc(())»", "one or more sizes"),
    ("if n: s = «iron.threadgroup_alloc(4)»", "move it to the top of the kernel"),
    ("s = «iron.private_alloc(4)[1:]»", "arrays have no slices"),
    ("s = «iron.private_alloc((4, 4))[1]»", "has 2 axes, but the number of indices is 1"),
    ("s = «iron.private_alloc(4) + 1»", "index it to read an element"),
    ("«iron.private_alloc(4)[0]» = n", "convert it with .astype(iron.f32)"),
    ("«iron.private_alloc(6, iron.i32)[0]» = i", "write one element at a time"),
    ("«iron.atomic_add(iron.private_alloc(4), 0, 1)»", "takes a tensor or a shared array"),
    ("«iron.atomic_add(iron.threadgroup_alloc(4, iron.i64), 0, 1)»", "at most 32 bits"),
    ("«iron.atomic_add(iron.threadgroup_alloc(4, iron.i32), 0, i)»", "one element at a time"),
]


def error_of(folder, options, line):
    path = folder / "k.py"
    path.write_text(SOURCE.format(options=options, line=line), encoding="utf-8")
    with pytest.raises(iron.CompileError) as caught:
        kernel = runpy.run_path(str(path))["k"]
        compile_bundle(every_instance([kernel._definition]), ["floor"])
    return str(caught.value)


@pytest.mark.parametrize(
    ("options", "line", "message"),
    [("", *slip) for slip in TILE_SLIPS] + [("threads=32", *slip) for slip in THREAD_SLIPS],
)
def test_slip(options, line, message, tmp_path):
    error = error_of(tmp_path, options, line.replace("«", "").replace("»", ""))
    assert message in error
    _, shown, carets, *_ = error.splitlines()
    assert f"«{shown[carets.index('^') : len(carets)]}»" in line


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("threads=0", "threads must be from 1 to 1024, not 0"),
        ("threads=(8, 8)", "threads must be an integer"),
        ("simd=32", "simd needs a thread count too"),
        ("threads=48, simd=24", "simd must be a power of two"),
        ("threads=48, simd=32", "48 threads do not make whole SIMD groups of 32"),
        ("threads=256", "128"),
    ],
)
def test_slip_in_the_decorator(options, message, tmp_path):
    error = error_of(tmp_path, options, "y[0, 0] = 1")
    assert message in error
    assert "k.py:" in error
