"""Statements of thread-level kernels."""

import math

from . import arithmetic, tiles
from .arithmetic import index, like, number
from .writer import FLOATS, wide


def _scalar(w):
    return number(w, lambda value: not value.shape)


def own(w):
    """A value that differs from thread to thread."""
    tensor = w.input(w.pick(1, 2))
    key = ", ".join(w.pick("t", "t % 7", "t - n", f"t // 4 + {index(w)}") for _ in tensor.shape)
    w.let(f"{tensor}[{key}]", tensor.dtype, (), 3)


def vector(w):
    tensor, length = w.input(1), w.pick(2, 3, 4, 4, 8)
    text = f"iron.load({tensor}, t * {w.pick(1, length)} - {w.pick(0, 0, 'n')}, {length})"
    w.let(text, tensor.dtype, (length,), 3)


def private(w):
    a, size, array, i = _scalar(w), w.pick(2, 5, 8), w.name("p"), w.name("i")
    a = w.tamed(a, 100)
    w.emit(f"{array} = iron.private_alloc({size}, iron.{a.dtype})")
    with w.block(f"for {i} in range({size}):"):
        w.emit(f"{array}[{i}] = {a} + {i}.astype(iron.{a.dtype})")
    w.emit(f"{array}[{index(w)}] = 1")
    w.let(f"{array}[{index(w)}]", a.dtype, (), a.bound + size)


def packed(w):
    a, b = like(w, (), "i32"), like(w, (), "i32")
    w.let(f"iron.packed_dot({a} * 0x1F3D5B79, {b} * 0x01FF8203, {index(w)})", "i32", (), 2**17)


def _shared_array(w, size, dtype):
    array = w.name("shared")
    w.lines.insert(0, f"    {array} = iron.threadgroup_alloc({size}, iron.{dtype})")
    return array


def exchange(w):
    a = w.recent(lambda value: not value.shape)
    array = _shared_array(w, w.threads, a.dtype)
    w.emit(f"{array}[{w.pick('t', f'{w.threads - 1} - t', f'(t + n) % {w.threads}')}] = {a}")
    w.emit("iron.barrier()")
    w.let(f"{array}[{w.pick('t ^ 1', 't // 2', 't + 1', index(w))}]", a.dtype, (), a.bound)
    w.emit("iron.barrier()")


def histogram(w):
    dtype = w.pick("i32", "u32", "f32", "u8", "i16", "f16")
    array, a = _shared_array(w, 4, dtype), like(w, (), dtype, 7)
    function = w.pick("add", "max", "min", *([] if dtype in FLOATS else ["or", "xor", "and"]))
    with w.block(f"for i in range(t, 4, {w.threads}):"):
        w.emit(f"{array}[i] = 1")
    w.emit("iron.barrier()")
    w.emit(f"iron.atomic_{function}({array}, {w.pick('t % 5', index(w))}, {a})")
    w.emit("iron.barrier()")
    w.let(f"{array}[t % 4]", dtype, (), 7 * w.threads + 1 if dtype in FLOATS else math.inf)
    w.emit("iron.barrier()")


def count(w):
    tensor, offsets = w.output("InOut", w.pick("i32", "u32", "i8", "u16"), (1,))
    w.emit(f"iron.atomic_add({tensor}, {offsets[0]} - g, {like(w, (), tensor.dtype)})")


def reduce(w):
    a, function = tiles.summable(w, _scalar(w), w.threads), w.pick("sum", "max", "min")
    dtype, bound = (wide(a.dtype), a.bound * w.threads) if function == "sum" else (a.dtype, a.bound)
    w.let(f"iron.reduce_{function}({a})", dtype, (), bound)


def simd(w):
    a = tiles.summable(w, _scalar(w), w.threads)
    sums, same = (wide(a.dtype), (), a.bound * w.threads), (a.dtype, (), a.bound)
    if w.simd:
        text, result = w.pick(
            (f"iron.simd_sum({a})", sums),
            (f"iron.simd_scan({a})", sums),
            (f"iron.simd_{w.pick('max', 'min')}({a})", same),
            (f"iron.simd_shuffle_xor({a}, {w.pick(1, 2, 5, 16, 'n')})", same),
            (f"iron.simd_broadcast({a}, {w.pick(0, 3, 't + 1', index(w))})", same),
            ("iron.simd_id() * 100 + iron.simd_lane()", ("i32", (), 100 * w.threads)),
        )
    else:
        # Whatever the width is, these give one answer.
        last = "iron.simd_lane() == iron.simd_size() - 1"
        text, result = w.pick(
            (f"iron.reduce_sum(iron.where({last}, iron.simd_sum({a}), 0))", sums),
            (f"iron.reduce_sum(iron.where({last}, iron.simd_scan({a}), 0))", sums),
            (f"iron.reduce_max(iron.simd_max({a}))", same),
            (f"iron.simd_shuffle_xor(iron.simd_shuffle_xor({a}, 3), 3)", same),
        )
    w.let(text, *result)


ANYWHERE = {
    **arithmetic.STATEMENTS,
    own: 3,
    vector: 2,
    packed: 1,
    count: 1,
    tiles.store: 1,
    tiles.reduce: 1,
    tiles.scan: 0.3,
    tiles.part: 1,
    tiles.concatenate: 0.5,
    tiles.take: 0.3,
}
TOGETHER = {**ANYWHERE, exchange: 4, histogram: 2, reduce: 4, simd: 5}
"""Where the whole workgroup is in step."""
OUTERMOST = {**TOGETHER, private: 2}
