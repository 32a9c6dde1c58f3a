"""The arithmetic behind a device array's reshapes, transposes and indices."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.errors import ArgumentError, shown


def axis_order(axes: Sequence[Any], rank: int) -> list[int]:
    """What the arguments of `transpose` mean, in any of NumPy's spellings."""
    if len(axes) == 1 and isinstance(axes[0], tuple | list):
        axes = axes[0]
    elif not axes or (len(axes) == 1 and axes[0] is None):
        axes = range(rank)[::-1]
    try:
        order = [axis + rank if axis < 0 else axis for axis in map(operator.index, axes)]
        if sorted(order) == list(range(rank)):
            return order
    except TypeError:
        pass
    raise ArgumentError(f"{shown(axes)} is not an order of the array's {rank} axes")


def strides_as(
    new: Sequence[int], shape: Sequence[int], strides: Sequence[int]
) -> list[int] | None:
    """The strides that give a view's elements, in order, a new shape. None if there are none."""
    if 0 in shape:
        return [math.prod(new[axis + 1 :]) for axis in range(len(new))]
    axes = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size != 1]
    found: list[int] = []
    left, step = 1, 1  # The part of the old axes that is taken up, and not yet given out.
    for size in reversed(new):
        while left % size:
            extent, stride = axes.pop()
            if left == 1:
                step = stride
            elif stride != left * step:
                return None
            left *= extent
        found.append(step)
        left, step = left // size, step * size
    return found[::-1]


def one_index_an_axis(key: object, rank: int) -> list[int | slice | None]:
    """Spells out the axes that `...`, or the end of the key, stands for."""
    indices: list[int | slice | None] = []
    rest = None
    for index in key if isinstance(key, tuple) else (key,):
        if index is Ellipsis:
            if rest is not None:
                raise IndexError("an index can have only one '...'")
            rest = len(indices)
        elif index is None or isinstance(index, slice):
            indices.append(index)
        elif isinstance(index, int | np.integer) and not isinstance(index, bool):
            indices.append(operator.index(index))
        else:
            raise IndexError(
                "a device array takes integers, slices, None and '...' as indices, "
                f"not {type(index).__name__}"
            )
    used = sum(index is not None for index in indices)
    if used > rank:
        raise IndexError(f"{used} indices are too many for an array of rank {rank}")
    rest = len(indices) if rest is None else rest
    indices[rest:rest] = [slice(None)] * (rank - used)
    return indices
