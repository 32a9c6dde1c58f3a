"""Making tiles, and changing their shapes."""

import math
from collections.abc import Iterable, Sequence

from .._core.annotations import checked_dtype
from .._core.dtypes import DType, f32, i32
from .._core.errors import CompileError
from .builder import builder
from .promotion import as_constant_int, as_operand, convert, dtype_of
from .values import Operand, Shape, Tensor, Tile, describe, format_shape

type ShapeLike = int | Sequence[int]

MAX_TILE_ELEMENTS = 1 << 20
"""The dialect's kMaxTileElements."""
MAX_VECTOR_ELEMENTS = 256


def as_sequence(value: object) -> tuple[object, ...]:
    """One value stands for a tuple of it."""
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def as_shape(value: object) -> Shape:
    shape = tuple(as_constant_int(size, "a tile's size") for size in as_sequence(value))
    if any(size < 1 for size in shape):
        raise CompileError(f"a tile's sizes must be at least 1, but these are {shape}")
    if math.prod(shape) > MAX_TILE_ELEMENTS:
        raise CompileError(
            f"a tile has at most {MAX_TILE_ELEMENTS} elements, but this one is "
            f"{format_shape(shape)}",
            "a tile lives in one workgroup's registers; cover large tensors with a grid or a loop",
        )
    if builder().threads and math.prod(shape) > MAX_VECTOR_ELEMENTS:
        raise CompileError(
            f"in a kernel with threads, a tile has at most {MAX_VECTOR_ELEMENTS} elements, "
            f"but this one is {format_shape(shape)}",
            "each thread has tiles of its own; leave out threads= to have the workgroup share them",
        )
    return shape


def common_shape(*operands: Operand) -> Shape:
    """The shape that NumPy's broadcasting gives."""
    tiles = [operand for operand in operands if isinstance(operand, Tile) and operand.shape]
    shape = []
    for axis in range(-max((tile.ndim for tile in tiles), default=0), 0):
        sizes = {tile.shape[axis] for tile in tiles if tile.ndim >= -axis} - {1}
        if len(sizes) > 1:
            raise CompileError(
                "cannot broadcast " + " with ".join(describe(t, dtype=False) for t in tiles),
                "shapes line up at their last axes, where sizes must be equal or 1; "
                "v[:, None] makes a column of v",
            )
        shape.append(max(sizes, default=1))
    return as_shape(shape)


def broadcast_to(tile: Tile, shape: Shape) -> Tile:
    if tile.shape == shape:
        return tile
    if not tile.shape:
        return builder().splat(tile, shape)
    while tile.ndim < len(shape):
        tile = builder().expand_dims(tile, 0)
    return tile if tile.shape == shape else builder().broadcast(tile, shape)


def unify(dtype: DType, *operands: Operand) -> list[Tile]:
    """The operands as tiles of one dtype and one shape."""
    shape = common_shape(*operands)
    return [broadcast_to(convert(operand, dtype), shape) for operand in operands]


def with_unit_axes(tile: Tile, axes: Iterable[int]) -> Tile:
    """Adds axes of size 1, at rising places in the result."""
    for axis in axes:
        tile = builder().expand_dims(tile, axis) if tile.shape else builder().splat(tile, (1,))
    return tile


def as_axis(value: object, owner: Tile | Tensor) -> int:
    axis = as_constant_int(value, "an axis")
    if not -owner.ndim <= axis < owner.ndim:
        notes = [f"its axes are 0 to {owner.ndim - 1}"] if owner.ndim > 1 else []
        raise CompileError(f"{describe(owner, dtype=False)} has no axis {axis}", *notes)
    return axis % owner.ndim


def zeros(shape: ShapeLike, dtype: DType = f32) -> Tile:
    """A tile of zeros."""
    return full(shape, 0, checked_dtype(dtype))


def full(shape: ShapeLike, fill_value: Operand, dtype: DType | None = None) -> Tile:
    """A tile with one value everywhere. By default it has that value's dtype."""
    sizes, value = as_shape(shape), as_operand(fill_value)
    if isinstance(value, Tile) and value.shape:
        raise CompileError(f"iron.full takes one value to fill with, not {describe(value)}")
    dtype = dtype_of(value) if dtype is None else checked_dtype(dtype)
    return broadcast_to(convert(value, dtype), sizes)


def arange(start: int, stop: int | None = None, step: int = 1, dtype: DType = i32) -> Tile:
    """The numbers of Python's `range`, as a tile. The bounds must be known at compile time."""
    bounds = (0, start, step) if stop is None else (start, stop, step)
    if any(isinstance(bound, Tile) for bound in bounds):
        raise CompileError(
            "the bounds of iron.arange must be known at compile time",
            "for a run-time start, write start + iron.arange(length)",
        )
    start, stop, step = (as_constant_int(bound, "a bound of iron.arange") for bound in bounds)
    if step == 0:
        raise CompileError("the step of iron.arange cannot be 0")
    (length,) = as_shape(max(0, -((start - stop) // step)))
    tile = builder().iota(length)
    if step != 1:
        tile = tile * step
    if start != 0:
        tile = tile + start
    return tile.astype(dtype)
