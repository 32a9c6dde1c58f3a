"""Subscripts of tiles and constant tables, under NumPy's rules."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from .._core.dtypes import u32
from .._core.errors import CompileError
from .builder import builder
from .promotion import as_constant_int, as_indices, as_operand
from .shapes import arange, as_shape, broadcast_to, common_shape, with_unit_axes
from .values import Indexable, Table, Tile, describe, is_run_time

type _Index = range | Tile | int | None
"""None adds an axis. The others each use up one of the source's."""

WHOLE = slice(None)


def expanded_key(key: object, owner: Indexable) -> list[object]:
    """One index for each axis, and any Nones between them."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [place for place, item in enumerate(items) if item is ...]
    if len(ellipses) > 1:
        raise CompileError("an index can have only one '...'")
    named = sum(item is not None and item is not ... for item in items)
    if named > owner.ndim:
        raise CompileError(f"{named} indices are too many for {describe(owner)}")
    place = ellipses[0] if ellipses else len(items)
    return [*items[:place], *[WHOLE] * (owner.ndim - named), *items[place + 1 :]]


def indexed(source: Tile | Table, key: object) -> Tile:
    axes = iter(range(source.ndim))
    indices = [
        None if item is None else _as_index(item, source, next(axes))
        for item in expanded_key(key, source)
    ]
    if isinstance(source, Table):
        return _look_up(source, _coordinates(indices))
    if any(isinstance(index, Tile | int) for index in indices):
        return builder().take(source, _coordinates(indices))
    ranges = [index for index in indices if isinstance(index, range)]
    if ranges != [range(size) for size in source.shape]:
        source = builder().slice(source, ranges)
    return with_unit_axes(source, [axis for axis, index in enumerate(indices) if index is None])


def _as_index(item: object, source: Tile | Table, axis: int) -> _Index:
    size = source.shape[axis]
    if isinstance(item, slice):
        return _as_range(item, size)
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        if not -size <= item < size:
            raise CompileError(f"index {item} is outside axis {axis} of {describe(source)}")
        return int(item) % size
    if isinstance(item, tuple | list):
        raise CompileError(
            "a list cannot be an index", "make a table of it: x[iron.constant([2, 0, 1])]"
        )
    return as_indices(as_operand(item), "an index")


def _as_range(item: slice, size: int) -> range:
    parts = item.start, item.stop, item.step
    if is_run_time(parts):
        raise CompileError(
            "the bounds of a tile's slice must be known at compile time",
            "for a run-time start, index with start + iron.arange(length)",
        )
    start, stop, step = (p if p is None else as_constant_int(p, "a slice's bound") for p in parts)
    if step == 0:
        raise CompileError("the step of a slice cannot be 0")
    if not (chosen := range(size)[start:stop:step]):
        raise CompileError(
            f"this slice takes none of the {size} elements of its axis", "a tile cannot be empty"
        )
    return chosen


def _coordinates(indices: Sequence[_Index]) -> list[Tile]:
    """For each axis of the source, where on it each element of the result comes from."""
    picks = [place for place, index in enumerate(indices) if isinstance(index, Tile | int)]
    picked = common_shape(*(index for index in indices if isinstance(index, Tile)))
    kept = [place for place in range(len(indices)) if place not in picks]
    lengths = [len(index or (0,)) for index in indices if not isinstance(index, Tile | int)]
    # The axes of neighbouring index tiles take their place, and those of scattered ones come first.
    start = picks[0] if picks and picks[-1] - picks[0] < len(picks) else 0
    shape = as_shape((*lengths[:start], *picked, *lengths[start:]))

    coordinates = []
    for place, index in enumerate(indices):
        if isinstance(index, range):
            tile = arange(index[0], index[-1] + (1 if index.step > 0 else -1), _step(index))
            end = kept.index(place) + 1 + (len(picked) if kept.index(place) >= start else 0)
        elif index is not None:
            tile, end = as_indices(index, "an index"), start + len(picked)
        else:
            continue
        if tile.shape:
            tile = with_unit_axes(tile, range(tile.ndim, tile.ndim + len(shape) - end))
        coordinates.append(broadcast_to(tile, shape))
    return coordinates


def _step(chosen: range) -> int:
    """A lone element's step may be too large for an i32."""
    return chosen.step if len(chosen) > 1 else chosen.step // abs(chosen.step)


def _look_up(table: Table, indices: Sequence[Tile]) -> Tile:
    flat = indices[0]
    if table.ndim > 1:
        for index, size in zip(indices[1:], table.shape[1:], strict=True):
            flat = flat * size + index
        inside = (i.astype(u32) < size for i, size in zip(indices, table.shape, strict=True))
        # Setting every bit makes -1, which is outside.
        flat |= functools.reduce(operator.and_, inside).astype(flat.dtype) - 1
    return builder().lookup(table, flat)
