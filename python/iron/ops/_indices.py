"""Tensors of row numbers, which NumPy and PyTorch make in i64 and some devices cannot read."""

from numbers import Integral
from typing import Any

import numpy as np

import iron

from .._array import Array, as_host_array
from .._axes import MAX_INDEX
from ._adapting import Call
from ._common import Tile

INDEX = iron.dtype_var("I", iron.i32, iron.i64)


@iron.func
def as_row(index: Tile, count: Tile) -> Tile:
    """As an i32, which is outside `range(count)` wherever the index is."""
    if index.dtype is iron.i32:
        return index
    return iron.minimum(iron.maximum(index, -1), count).astype(iron.i32)


def narrowed(indices: object) -> object:
    """Integers on the host as i32, so that every device takes them. The rest is left as it is."""
    host = None if isinstance(indices, Array) else as_host_array(indices)
    if host is None or host.dtype.kind not in "iu" or host.dtype == np.int32:
        return indices
    return np.asarray(np.clip(host.astype(np.int64), -MAX_INDEX, MAX_INDEX), np.int32)


def as_lengths(lengths: Any) -> Any:
    """As `narrowed`, but one integer may stand for a tensor of one."""
    if isinstance(lengths, Integral) and not isinstance(lengths, bool):
        return np.array([min(max(int(lengths), -MAX_INDEX), MAX_INDEX)], np.int32)
    return narrowed(lengths[None] if getattr(lengths, "shape", None) == () else lengths)


def narrows_bounds(call: Call, /, *args: object, **kwargs: object) -> Any:
    """The adapter of entries that take packed sequences."""
    for name in kwargs.keys() & ("cu_seqlens", "cu_seqlens_q", "cu_seqlens_k"):
        kwargs[name] = narrowed(kwargs[name])
    return call(*args, **kwargs)
