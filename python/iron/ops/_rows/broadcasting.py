"""Fewer launches for operands that are broadcast along their last axes."""

import math
from typing import Any

import numpy as np

from ..._core.axes import MAX_INDEX
from ..._core.errors import ArgumentError
from ..._jit.adapting import Call, as_array, shape_of
from ..._runtime.array import Array

type _Shape = tuple[int, ...]


def joins_last_axes(
    call: Call, /, a: object = None, b: object = None, out: object = None, *args: Any, **others: Any
) -> Any:
    """(N, C, H, W) with (C, 1, 1) is N * C slices, but (N, C, H * W) with (C, 1) is only N."""
    whole, count = _joinable(shape_of(a), shape_of(b))
    if count > 1 and (out is None or shape_of(out) == whole):
        left, right, target = (_joined(as_array(tensor), count) for tensor in (a, b, out))
        if left is not None and right is not None and (target is None) == (out is None):
            made = call(left, right, target, *args, **others)
            return made if made is None else made.reshape(whole)
    return call(a, b, out, *args, **others)


def _joinable(left: _Shape, right: _Shape) -> tuple[_Shape, int]:
    """The result's shape, and how many last axes each operand has in full or not at all."""
    rank = max(len(left), len(right))
    if left == right or rank < 3 or not left or not right:
        return (), 0
    left, right = (1,) * (rank - len(left)) + left, (1,) * (rank - len(right)) + right
    whole, count = tuple(map(max, left, right)), 1
    while count < rank:
        last = slice(-count - 1, None)
        ways = whole[last], (1,) * (count + 1)
        if left[last] not in ways or right[last] not in ways or math.prod(ways[0]) > MAX_INDEX:
            break
        count += 1
    is_valid = count > 1 and all(m == n or min(m, n) == 1 for m, n in zip(left, right, strict=True))
    return whole, count if is_valid else 0


def _joined(tensor: Any, count: int) -> Any:
    """None if no view can do it."""
    if tensor is None:
        return None
    try:
        view = tensor.reshape((*tensor.shape[:-count], math.prod(tensor.shape[-count:])))
    except ArgumentError:
        return None
    return view if isinstance(view, Array) or np.may_share_memory(view, tensor) else None
