"""Weights whose groups are scattered along K, as a `g_idx` tells."""

import hashlib

import numpy as np

from .._core.errors import ArgumentError
from .._core.formats import Format
from .._runtime.array import HostArray, upload
from .._runtime.quantised_array import QuantizedArray, ReorderedArray
from ._arguments import as_host
from ._groups import inferred_group, stated_group
from ._upload import from_sources
from ._zero_points import GROUP_STEP


def group_and_order(
    g_idx: object, shape: tuple[int, ...], groups: int, size: int | None
) -> tuple[int, HostArray | None]:
    """The size of a group, and the order to store columns in. `shape` is that of a `g_idx`."""
    indices = None if g_idx is None else _checked_g_idx(g_idx, shape, groups)
    group = _group(shape[-1], groups, size, indices)
    return group, None if indices is None else _order(indices, group)


def from_ordered(
    format: Format, shape: tuple[int, ...], order: HostArray | None, /, **sources: object
) -> QuantizedArray:
    """For a format with the optional source `order`."""
    if order is None:
        return from_sources(format, shape, **sources)
    orders = np.broadcast_to(order, (*shape[:-2], shape[-1]))
    stored = from_sources(format, shape, **sources, order=orders)
    inverse = order.argsort().astype(np.int32)
    device, digest = stored._device, hashlib.sha256(inverse.tobytes()).digest()
    return ReorderedArray(stored, upload(order, device), upload(inverse, device), digest)


def _checked_g_idx(g_idx: object, shape: tuple[int, ...], groups: int) -> HostArray | None:
    """A row for each matrix, or None if there are no weights to tell of."""
    indices = as_host(g_idx, "g_idx")
    if indices.dtype.kind not in "iu" or indices.shape != shape:
        raise ArgumentError(
            f"g_idx must be integers of shape {shape}, not {indices.dtype} of shape {indices.shape}"
        )
    if (outside := indices[(indices < 0) | (indices >= groups)]).size:
        raise ArgumentError(f"g_idx names the group {outside[0]}, but scales has {groups} groups")
    return indices.reshape(-1, shape[-1]) if indices.size else None


def _group(length: int, groups: int, size: int | None, indices: HostArray | None) -> int:
    if size is not None:
        return stated_group(size, length, groups, GROUP_STEP)
    if indices is None or groups == 1:
        return inferred_group(length, groups, GROUP_STEP)
    first = int(np.count_nonzero(indices[0] == 0))
    # If no size suits g_idx, `_order` goes on to say so.
    return first if first and -(-length // first) == groups else -(-length // groups)


def _order(indices: HostArray, size: int) -> HostArray | None:
    """The columns sorted by group, or None if they are so already."""
    in_order = np.arange(indices.shape[-1]) // size
    if (np.sort(indices) != in_order).any():
        raise ArgumentError(
            f"g_idx must name each group from 0 to {in_order[-1]} exactly {size} times, but for "
            "the last, which has the rest"
        )
    if (indices == in_order).all():
        return None
    first: HostArray = indices[0]
    if (indices != first).any():
        raise ArgumentError("matrices whose g_idx differ cannot be one array; take each by itself")
    return first.argsort(kind="stable").astype(np.int32)
