"""Reductions and scans of tiles."""

import math
from collections.abc import Sequence

from .._core import dtypes
from .._core.errors import CompileError
from .builder import Combiner, builder
from .maths import where
from .promotion import as_flag, as_tile, convert, widened
from .shapes import arange, as_axis, as_sequence, with_unit_axes
from .values import Axes, Tile, describe


def sum(x: Tile, axis: Axes = None, *, keepdims: bool = False) -> Tile:
    """The sum. Dtypes below 32 bits are summed in f32 or i32, which is the result's dtype."""
    return _reduce("add", widened(as_tile(x)), axis, keepdims)


def prod(x: Tile, axis: Axes = None, *, keepdims: bool = False) -> Tile:
    """The product, in the dtype that `sum` would have."""
    return _reduce("multiply", widened(as_tile(x)), axis, keepdims)


def max(x: Tile, axis: Axes = None, *, keepdims: bool = False) -> Tile:
    """The greatest element, or NaN if there is one."""
    tile = as_tile(x)
    return convert(_reduce("maximum", widened(tile), axis, keepdims), tile.dtype)


def nanmax(x: Tile, axis: Axes = None, *, keepdims: bool = False) -> Tile:
    """The greatest element that is not NaN, if there is one. It is quicker than `max`."""
    tile = as_tile(x)
    function: Combiner = "fmax" if tile.dtype.kind == "float" else "maximum"
    return convert(_reduce(function, widened(tile), axis, keepdims), tile.dtype)


def min(x: Tile, axis: Axes = None, *, keepdims: bool = False) -> Tile:
    """The least element, or NaN if there is one."""
    tile = as_tile(x)
    return convert(_reduce("minimum", widened(tile), axis, keepdims), tile.dtype)


def any(x: Tile, axis: Axes = None, *, keepdims: bool = False) -> Tile:
    """Whether any element is other than zero."""
    return max(convert(as_tile(x), dtypes.bool), axis, keepdims=keepdims)


def all(x: Tile, axis: Axes = None, *, keepdims: bool = False) -> Tile:
    """Whether every element is other than zero."""
    return min(convert(as_tile(x), dtypes.bool), axis, keepdims=keepdims)


def argmax(x: Tile, axis: int | None = None, *, keepdims: bool = False) -> Tile:
    """The i32 index of the first NaN, or else of the first greatest element."""
    return _find("maximum", widened(as_tile(x)), axis, keepdims)


def argmin(x: Tile, axis: int | None = None, *, keepdims: bool = False) -> Tile:
    """The i32 index of the first NaN, or else of the first least element."""
    return _find("minimum", widened(as_tile(x)), axis, keepdims)


def cumsum(x: Tile, axis: int | None = None) -> Tile:
    """The running sums, in the dtype that `sum` would have. With no axis, of the flattened tile."""
    tile = widened(as_tile(x))
    if axis is None:
        tile, axis = tile.reshape(-1), 0
    axis = as_axis(axis, tile)
    return builder().scan("add", tile, axis)


def _reduce(function: Combiner, tile: Tile, axis: Axes, keepdims: bool) -> Tile:
    keepdims = as_flag(keepdims, "keepdims")
    axes = _as_axes(axis, tile)
    for dropped in reversed(axes):
        tile = builder().reduce(function, tile, dropped)
    return with_unit_axes(tile, axes) if keepdims else tile


def _as_axes(axis: Axes, tile: Tile) -> Sequence[int]:
    if axis is None:
        return range(tile.ndim)
    if isinstance(axis, Tile | float):
        raise CompileError(
            f"an axis must be an integer that is known at compile time, not {describe(axis)}",
            "iron.maximum and iron.minimum compare two values element by element",
        )
    axes = sorted(as_axis(item, tile) for item in as_sequence(axis))
    if len(set(axes)) < len(axes):
        raise CompileError(f"{axis} names an axis twice")
    return axes


def _find(function: Combiner, tile: Tile, axis: int | None, keepdims: bool) -> Tile:
    axes = range(tile.ndim) if axis is None else [as_axis(axis, tile)]
    is_best = tile == _reduce(function, tile, axis, keepdims=True)
    if tile.dtype.kind == "float":
        is_best |= tile != tile
    candidates = where(is_best, _flat_index(tile, axes), math.prod(tile.shape))
    return _reduce("minimum", candidates, axis, keepdims)


def _flat_index(tile: Tile, axes: Sequence[int]) -> Tile | int:
    """Each element's row-major index, counting only `axes`."""
    index: Tile | int = 0
    step = 1
    for axis in reversed(axes):
        column = arange(0, tile.shape[axis] * step, step)
        index += with_unit_axes(column, range(1, tile.ndim - axis))
        step *= tile.shape[axis]
    return index
