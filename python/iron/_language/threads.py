"""Each thread's place, and what the threads of a workgroup do together."""

import functools
import operator
from collections.abc import Callable

from .._core.axes import MAX_INDEX
from .._core.dtypes import i32, u32
from .._core.errors import CompileError
from .builder import Builder, Combiner, builder
from .grid import as_extents
from .maths import cdiv, maximum
from .promotion import as_constant_int, as_index, as_tile, convert, widened
from .values import Operand, Tile, describe

_MAX_THREADS = 1024
_MAX_SIMD = 128


def checked_workgroup(threads: object, simd: object) -> tuple[int | None, int | None]:
    """The arguments of `@iron.kernel`."""
    if threads is None:
        if simd is not None:
            raise CompileError("simd needs a thread count too", "write threads=128, for one")
        return None, None
    count = as_constant_int(threads, "threads")
    if not 1 <= count <= _MAX_THREADS:
        raise CompileError(
            f"threads must be from 1 to {_MAX_THREADS}, not {count}", "every device can run 128"
        )
    if simd is None:
        return count, None
    width = as_constant_int(simd, "simd")
    if not 1 <= width <= _MAX_SIMD or width.bit_count() != 1:
        raise CompileError(f"simd must be a power of two up to {_MAX_SIMD}, not {width}")
    if count % width:
        raise CompileError(f"{count} threads do not make whole SIMD groups of {width}")
    return count, width


def need_threads(name: str) -> Builder:
    """The builder, for a function that exists only at the thread level."""
    current = builder()
    if current.threads is None:
        raise CompileError(
            f"iron.{name} needs a thread-level kernel",
            "give the kernel a thread count, as in @iron.kernel(threads=128)",
        )
    return current


def tid() -> Tile:
    """This thread's number in its workgroup."""
    return need_threads("tid").thread_id()


def lsize() -> int:
    """The number of threads in a workgroup, which is known at compile time."""
    return need_threads("lsize").threads or 0


def thread_grid(*extents: Tile | int) -> Tile | tuple[Tile, ...]:
    """Runs one thread for each point of a box, and returns this one's: a tuple, or one value.

    Neighbouring threads differ on the last axis. Spare threads leave the kernel here.
    """
    current = need_threads("thread_grid")
    sizes = [maximum(size, 0) for size in as_extents("thread_grid", extents)]
    count = functools.reduce(operator.mul, sizes)
    if len(sizes) > 1 or as_tile(extents[0]).dtype is not i32:
        current.require(count < MAX_INDEX, f"a thread grid must have under {MAX_INDEX} points")
    current.grid([as_tile(cdiv(count, lsize()))])
    current.has_grid = True
    # Unsigned, since a spare thread's number may pass the greatest i32, and division is cheaper.
    rest = (current.program_id(0) * lsize() + tid()).astype(u32)
    current.return_unless(rest < count.astype(u32))
    point = []
    for size in reversed(sizes[1:]):
        point.append((rest % size.astype(u32)).astype(i32))
        rest //= size.astype(u32)
    point = [rest.astype(i32), *reversed(point)]
    for place, size in zip(point, sizes, strict=True):
        current.note(place, "range", 0, size, 1)
    return tuple(point) if len(point) > 1 else point[0]


def barrier() -> None:
    """Waits for the whole workgroup. What any thread wrote before it, all can read after it."""
    need_threads("barrier").barrier()


def reduce_sum(x: Operand) -> Tile:
    """The sum over the workgroup, in the dtype that `iron.sum` would have."""
    return _combine("reduce_sum", builder().workgroup_reduce, "add", x)


def reduce_prod(x: Operand) -> Tile:
    """The product over the workgroup, in the dtype that `iron.prod` would have."""
    return _combine("reduce_prod", builder().workgroup_reduce, "multiply", x)


def reduce_max(x: Operand) -> Tile:
    """The greatest value in the workgroup, or NaN if there is one."""
    return _combine("reduce_max", builder().workgroup_reduce, "maximum", x)


def reduce_min(x: Operand) -> Tile:
    """The least value in the workgroup, or NaN if there is one."""
    return _combine("reduce_min", builder().workgroup_reduce, "minimum", x)


def simd_size() -> Tile | int:
    """The width of a SIMD group. With `simd=` it is that, and known at compile time."""
    current = need_threads("simd_size")
    return current.simd or current.simd_size()


def simd_lane() -> Tile:
    """This thread's number in its SIMD group."""
    return need_threads("simd_lane").simd_lane()


def simd_id() -> Tile:
    """This SIMD group's number in its workgroup."""
    return need_threads("simd_id").simd_id()


def simd_sum(x: Operand) -> Tile:
    """The sum over the SIMD group, in the dtype that `iron.sum` would have."""
    return _combine("simd_sum", builder().simd_reduce, "add", x)


def simd_max(x: Operand) -> Tile:
    """The greatest value in the SIMD group, or NaN if there is one."""
    return _combine("simd_max", builder().simd_reduce, "maximum", x)


def simd_min(x: Operand) -> Tile:
    """The least value in the SIMD group, or NaN if there is one."""
    return _combine("simd_min", builder().simd_reduce, "minimum", x)


def simd_scan(x: Operand) -> Tile:
    """The sum over this lane and those before it, in the dtype that `iron.sum` would have."""
    return _combine("simd_scan", builder().simd_scan, "add", x)


def simd_shuffle_xor(x: Operand, mask: Tile | int) -> Tile:
    """The `x` of lane `simd_lane() ^ mask`, modulo the width."""
    return _shuffle("simd_shuffle_xor", x, mask, xor=True)


def simd_broadcast(x: Operand, lane: Tile | int = 0) -> Tile:
    """The `x` of a lane, modulo the width. Each thread may name its own."""
    return _shuffle("simd_broadcast", x, lane, xor=False)


def _combine(
    name: str, primitive: Callable[[Combiner, Tile], Tile], function: Combiner, x: object
) -> Tile:
    value = _as_scalar(name, x)
    result = primitive(function, widened(value))
    return convert(result, value.dtype) if function in ("minimum", "maximum") else result


def _shuffle(name: str, x: object, lane: object, *, xor: bool) -> Tile:
    value = _as_scalar(name, x)
    moved = builder().simd_shuffle(widened(value), as_index(lane, "a lane"), xor=xor)
    return convert(moved, value.dtype)


def _as_scalar(name: str, x: object) -> Tile:
    if name.startswith("reduce_") and builder().threads is None:
        raise CompileError(
            f"iron.{name} needs a thread-level kernel",
            f"to reduce a tile, write iron.{name.removeprefix('reduce_')}(tile, axis)",
        )
    need_threads(name)
    if (value := as_tile(x)).shape:
        raise CompileError(
            f"iron.{name} takes one value from each thread, not {describe(value)}",
            "reduce the vector first, or pass its elements one at a time",
        )
    return value
