"""Moving a tile's elements, or its bits, without changing them."""

import functools
import math
import operator
from collections.abc import Sequence

from .._core.annotations import checked_dtype
from .._core.dtypes import BY_NAME, DType
from .._core.errors import CompileError
from .builder import builder
from .promotion import as_constant_int, as_tile, common_dtype, convert
from .shapes import ShapeLike, arange, as_axis, as_sequence, as_shape, with_unit_axes
from .values import Shape, Tensor, Tile, describe


def reshape(x: Tile | Tensor, shape: ShapeLike) -> Tile | Tensor:
    """The same elements, in row-major order, in another shape. One size may be -1."""
    return (x if isinstance(x, Tensor) else as_tile(x)).reshape(shape)


def transpose(x: Tile | Tensor, axes: Sequence[int] | None = None) -> Tile | Tensor:
    """Axis `i` of the result is `axes[i]`. By default the axes are reversed."""
    return (x if isinstance(x, Tensor) else as_tile(x)).transpose(axes)


def concatenate(tiles: Sequence[Tile], axis: int = 0) -> Tile:
    """Joins tiles along an axis."""
    if not isinstance(tiles, tuple | list) or not tiles:
        raise CompileError(
            f"iron.concatenate takes a tuple of tiles, not {describe(tiles)}",
            "write iron.concatenate((a, b), axis)",
        )
    parts = [as_tile(tile) for tile in tiles]
    first = parts[0]
    axis = as_axis(axis, first)
    for part in parts:
        if part.ndim != first.ndim or _without(part.shape, axis) != _without(first.shape, axis):
            raise CompileError(
                f"cannot join {describe(first, dtype=False)} and {describe(part, dtype=False)} "
                f"along axis {axis}",
                "the tiles need one rank, and equal sizes on every other axis",
            )
    length = sum(part.shape[axis] for part in parts)
    as_shape((*first.shape[:axis], length, *first.shape[axis + 1 :]))
    dtype = common_dtype(*parts)
    parts = [convert(part, dtype) for part in parts]
    return builder().concatenate(parts, axis) if len(parts) > 1 else parts[0]


def reshaped(tile: Tile, sizes: Sequence[object]) -> Tile:
    asked = tuple(as_constant_int(size, "a tile's size") for size in sizes)
    if asked.count(-1) > 1:
        raise CompileError("only one size of a reshape can be -1")
    count = math.prod(tile.shape)
    known = math.prod(as_shape([size for size in asked if size != -1]))
    shape = tuple(count // known if size == -1 else size for size in asked)
    if math.prod(shape) != count:
        raise CompileError(
            f"cannot reshape {describe(tile, dtype=False)} to {asked}",
            f"the sizes must multiply to {count}",
        )
    # A true reshape costs a trip through shared memory.
    if (added := _added_axes(tile.shape, shape)) is not None:
        return with_unit_axes(tile, added)
    return builder().reshape(tile, shape) if shape else tile[(0,) * tile.ndim]


def _added_axes(old: Shape, new: Shape) -> list[int] | None:
    """The axes of size 1 that make `new` of `old`, if that is all that differs."""
    added: list[int] = []
    for axis, size in enumerate(new):
        if old[axis - len(added) :][:1] != (size,):
            added.append(axis)
    is_whole = len(new) - len(added) == len(old)
    return added if is_whole and all(new[axis] == 1 for axis in added) else None


def permuted(tile: Tile, axes: Sequence[object]) -> Tile:
    order = as_permutation(axes, tile)
    return tile if order == sorted(order) else builder().transpose(tile, order)


def as_permutation(axes: Sequence[object], owner: Tile | Tensor) -> list[int]:
    if not axes:
        return list(reversed(range(owner.ndim)))
    order = [as_axis(axis, owner) for axis in axes]
    if sorted(order) != list(range(owner.ndim)):
        raise CompileError(
            f"{tuple(axes)} is not an order of the {owner.ndim} axes of {describe(owner)}",
            "as in NumPy, transpose lists every axis once, in its new order",
        )
    return order


def spread_arguments(arguments: tuple[object, ...]) -> tuple[object, ...]:
    """`.reshape(2, 3)` and `.reshape((2, 3))` mean the same, as do `.transpose()` and `(None)`."""
    if len(arguments) != 1:
        return arguments
    return () if arguments[0] is None else as_sequence(arguments[0])


def viewed(tile: Tile, target: object) -> Tile:
    dtype, source = checked_dtype(target), tile.dtype
    if dtype.kind == "bool" and source is not dtype:
        raise CompileError("cannot view bits as bool", "compare them instead: x != 0")
    if source.kind == "bool" and source is not dtype:
        return viewed(convert(tile, _unsigned(8)), dtype)
    if dtype.bits == source.bits:
        return tile if dtype is source else builder().bitcast(tile, dtype)
    if not tile.shape:
        raise CompileError(
            f"cannot view {describe(tile)} as {dtype.name}, which has another width",
            f"give it an axis first: x[None].view({dtype})",
        )
    words, unsigned = viewed(tile, _unsigned(source.bits)), _unsigned(dtype.bits)
    if dtype.bits < source.bits:
        return viewed(_split(words, unsigned), dtype)
    if tile.shape[-1] % (ratio := dtype.bits // source.bits):
        raise CompileError(
            f"cannot view {describe(tile)} as {dtype.name}",
            f"the last axis must be a multiple of {ratio}",
        )
    return viewed(_join(words, unsigned), dtype)


def _split(words: Tile, narrow: DType) -> Tile:
    shifts = arange(0, words.dtype.bits, narrow.bits, words.dtype)
    pieces = convert(words[..., None] >> shifts, narrow)
    return pieces.reshape(*words.shape[:-1], -1)


def _join(pieces: Tile, wide: DType) -> Tile:
    ratio, words = wide.bits // pieces.dtype.bits, convert(pieces, wide)
    shifted = (words[..., i::ratio] << i * pieces.dtype.bits for i in range(ratio))
    return functools.reduce(operator.or_, shifted)


def _unsigned(bits: int) -> DType:
    return BY_NAME[f"u{bits}"]


def _without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]
