"""Tensors of row numbers, which NumPy and PyTorch make in i64 and some devices cannot read."""

from .. import _api as iron
from ._common import Tile

INDEX = iron.dtype_var("I", iron.i32, iron.i64)


@iron.func
def as_row(index: Tile, count: Tile) -> Tile:
    """As an i32, which is outside `range(count)` wherever the index is."""
    if index.dtype is iron.i32:
        return index
    return iron.minimum(iron.maximum(index, -1), count).astype(iron.i32)


@iron.func
def row_from(index: Tile, base: Tile, count: Tile) -> Tile:
    """Its place among the `count` rows from `base` on, or else `count`."""
    row = as_row(index, base + count)
    return iron.where((row >= base) & (row - base < count), row - base, count)
