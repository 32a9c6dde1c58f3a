"""Views of tensors. A view never reaches outside its source, whatever its run-time bounds."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from .._core.axes import MAX_INDEX
from .._core.dtypes import u32
from .._core.errors import CompileError
from .._core.formats import Format, last_axis_fault
from .builder import builder
from .indexing import expanded_key
from .maths import cdiv, maximum, minimum, where
from .promotion import as_index, as_tile
from .rearrange import as_permutation
from .values import Tensor, Tile, describe

type _Int = Tile | int
"""An i32 scalar. Whatever can stay a Python integer does, so that it can still size a tile."""
type _Bool = Tile | bool


def sliced(tensor: Tensor, key: object) -> Tensor:
    axes = zip(tensor.shape, _strides(tensor), strict=True)
    offset: _Int = 0
    sizes: list[_Int] = []
    strides: list[_Int] = []
    exists = tensor._exists
    items = expanded_key(key, tensor)
    _check_last_axis(tensor, bool(items) and _is_whole(items[-1]))
    for item in items:
        if item is None:
            sizes.append(1)
            strides.append(0)
            continue
        size, stride = next(axes)
        if isinstance(item, slice):
            start, length, step = _resolved(item, size)
            sizes.append(length)
            strides.append(_times(stride, step))
        else:
            start = _as_int(item, "an index")
            exists = _both(exists, _both(start >= 0, start < size))
        offset = offset + _times(start, stride)
    return _view(tensor, offset, sizes, strides, exists)


def transposed(tensor: Tensor, axes: Sequence[object]) -> Tensor:
    order, strides = as_permutation(axes, tensor), _strides(tensor)
    _check_last_axis(tensor, [*order[-1:]] == [tensor.ndim - 1])
    sizes = [tensor.shape[axis] for axis in order]
    return _view(tensor, 0, sizes, [strides[axis] for axis in order], tensor._exists)


def reshaped(tensor: Tensor, shape: Sequence[object]) -> Tensor:
    sizes = [_as_int(size, "a size") for size in shape]
    if any(isinstance(size, int) and size < -1 for size in sizes):
        raise CompileError("a size cannot be negative, apart from one -1")
    if sum(_is(size, -1) for size in sizes) > 1:
        raise CompileError("only one size of a reshape can be -1")

    # Axes that stay as they are need no check, so their sizes need not be known to the host.
    old, strides = list(tensor.shape), _strides(tensor)
    _check_last_axis(tensor, _common_prefix(old[-1:], sizes[-1:]) == 1)
    head = _common_prefix(old, sizes)
    tail = _common_prefix(old[head:][::-1], sizes[head:][::-1])
    before, after = slice(head, len(old) - tail), slice(head, len(sizes) - tail)
    sizes[after] = _filled_in(tensor, old[before], sizes[after])
    strides[before] = _regrouped(tensor, old[before], strides[before], sizes[after])
    return _view(tensor, 0, sizes, strides, tensor._exists)


def _is_whole(item: object) -> bool:
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def _check_last_axis(tensor: Tensor, is_kept: bool) -> None:
    if isinstance(tensor.dtype, Format) and not is_kept:
        raise CompileError(
            last_axis_fault(tensor._name, tensor.dtype), "load a tile, and rearrange that"
        )


def _view(
    source: Tensor, offset: _Int, sizes: Sequence[_Int], strides: Sequence[_Int], exists: _Bool
) -> Tensor:
    if not sizes:
        raise CompileError("a view needs at least one axis", "to read one element, index each axis")
    bounds = [_choose(exists, sizes[0], 0), *sizes[1:]]
    handle = builder().subview(
        source, as_tile(offset), [as_tile(b) for b in bounds], [as_tile(s) for s in strides]
    )
    return dataclasses.replace(
        source, _handle=handle, shape=tuple(sizes), _strides=tuple(strides), _exists=exists
    )


def _strides(tensor: Tensor) -> list[_Int]:
    if tensor._strides is not None:
        return list(tensor._strides)
    return [builder().stride(tensor, axis) for axis in range(tensor.ndim)]


def _resolved(item: slice, size: _Int) -> tuple[_Int, _Int, _Int]:
    """A slice's start, length and step. Bounds are clamped to the axis, and never wrap."""
    start, stop = (
        None if bound is None else _as_int(bound, "a slice's bound")
        for bound in (item.start, item.stop)
    )
    step = 1 if item.step is None else _as_int(item.step, "a slice's step")
    if _is(step, 0):
        raise CompileError("the step of a slice cannot be 0")
    rises = step > 0
    lone_bound = far_bound(start, stop, rises) if isinstance(rises, bool) else None
    if isinstance(lone_bound, int) and lone_bound < 0:
        raise CompileError(
            "negative bounds do not count from the end of a tensor",
            f"write the size of the axis minus {-lone_bound}",
        )

    low = _choose(rises, 0, -1)
    high = size if _is(low, 0) else size + low
    first = _choose(rises, low, high) if start is None else _least(_most(start, low), high)
    end = _choose(rises, high, low) if stop is None else _least(_most(stop, low), high)
    if _is(step, 1):
        return first, end if _is(first, 0) else _most(end - first, 0), 1
    stands_still = step == 0
    length = _most(cdiv(end - first, _choose(stands_still, 1, step)), 0)
    return first, _choose(stands_still, 0, length), step


def far_bound[T](start: T | None, stop: T | None, rises: bool) -> T | None:
    """The bound that has no use but to count from the end if it is negative."""
    near, far = (start, stop) if rises else (stop, start)
    return near if far is None else far


def _common_prefix(first: Sequence[_Int], second: Sequence[_Int]) -> int:
    for count, (a, b) in enumerate(zip(first, second, strict=False)):
        if not (a is b or (isinstance(b, int) and _is(a, b))):
            return count
    return min(len(first), len(second))


def _filled_in(tensor: Tensor, old: Sequence[_Int], new: Sequence[_Int]) -> list[_Int]:
    """`new` with any -1 worked out, and a check that it holds as many elements as `old`."""
    count = _product(old)
    if any(_is(size, -1) for size in new):
        known = _product([size for size in new if not _is(size, -1)])
        missing = count if _is(known, 1) else count // _most(known, 1)
        new = [missing if _is(size, -1) else size for size in new]
    agrees = _product(new) == count
    for size in new:
        agrees = _both(agrees, size >= 0)
    _require(agrees, f"cannot reshape {describe(tensor)}: the number of elements would change")
    return list(new)


def _regrouped(
    tensor: Tensor, old: Sequence[_Int], strides: Sequence[_Int], new: Sequence[_Int]
) -> list[_Int]:
    """The strides of `new`, and a check that every pair of axes that it merges can be merged.

    An axis's *step* is the number of elements, in row-major order, from one index on it to the
    next. A new axis takes the stride of the old one with its step, or else continues its neighbour.
    """
    old_steps, new_steps = _steps(old), _steps(new)
    axes = list(zip(old, old_steps, strides, strict=True))[::-1]
    span = stride = strides[-1] if strides else 1
    result = []
    for size, step in zip(new[::-1], new_steps[::-1], strict=True):
        for old_size, old_step, old_stride in axes[1:]:
            stride = _choose(_both(old_size > 1, old_step == step), old_stride, stride)
        result.append(stride)
        stride = _times(stride, size)

    fits: _Bool = True
    for size, step, stride in axes:
        if not _is(step, 1):
            is_kept = (size <= 1) | (step <= 1) | (stride == span)
            for new_step in new_steps:
                is_kept = is_kept | (step == new_step)
            fits = _both(fits, is_kept)
        span = _choose(size == 1, span, _times(stride, size))
    _require(
        True if fits is True else fits | (_product(old) == 0),
        f"cannot reshape {describe(tensor)}: the axes to merge are not contiguous in memory",
    )
    return result[::-1]


def _require(condition: _Bool, message: str) -> None:
    if condition is False:
        raise CompileError(message)
    if isinstance(condition, Tile):
        builder().require(condition, message)


def _as_int(value: object, role: str) -> _Int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return max(-MAX_INDEX, min(int(value), MAX_INDEX))
    if isinstance(value, Tile) and value.dtype is u32:
        value = minimum(value, MAX_INDEX)
    return as_index(value, role)


def _is(value: _Int, constant: int) -> bool:
    return isinstance(value, int) and value == constant


def _steps(sizes: Sequence[_Int]) -> list[_Int]:
    return [_product(sizes[axis + 1 :]) for axis in range(len(sizes))]


def _product(sizes: Sequence[_Int]) -> _Int:
    return functools.reduce(_times, sizes) if sizes else 1


def _times(a: _Int, b: _Int) -> _Int:
    if _is(a, 0) or _is(b, 0):
        return 0
    return a if _is(b, 1) else a * b


def _least(a: _Int, b: _Int) -> _Int:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else minimum(a, b)


def _most(a: _Int, b: _Int) -> _Int:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else maximum(a, b)


def _both(a: _Bool, b: _Bool) -> _Bool:
    if isinstance(a, bool):
        return a and b
    return (b and a) if isinstance(b, bool) else a & b


def _choose(condition: _Bool, a: _Int, b: _Int) -> _Int:
    if isinstance(condition, bool):
        return a if condition else b
    return where(condition, a, b)
