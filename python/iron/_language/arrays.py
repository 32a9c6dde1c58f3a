"""Shared and private arrays, the only values that a kernel changes in place."""

import math

from .._core.annotations import checked_dtype
from .._core.dtypes import DType, f32
from .._core.errors import CompileError
from .builder import builder
from .grid import check_outermost
from .memory import as_elements, broadcast_indices
from .promotion import as_constant_int
from .shapes import ShapeLike, as_sequence
from .threads import need_threads
from .values import LocalArray, Space, Tile, describe

_MAX_BYTES: dict[Space, int] = {"private": 1 << 14, "shared": 1 << 20}


def threadgroup_alloc(shape: ShapeLike, dtype: DType = f32) -> LocalArray:
    """An array that the workgroup's threads share. It starts as zeros."""
    need_threads("threadgroup_alloc")
    check_outermost("threadgroup_alloc")
    return _allocate(shape, dtype, "shared")


def private_alloc(shape: ShapeLike, dtype: DType = f32) -> LocalArray:
    """An array that each thread has for itself. It starts as zeros."""
    need_threads("private_alloc")
    return _allocate(shape, dtype, "private")


def read_element(array: LocalArray, key: object) -> Tile:
    return builder().read(array, scalar_indices(array, key))


def write_element(array: LocalArray, key: object, value: object) -> None:
    indices, element = scalar_indices(array, key), as_elements(value, array, "the value to store")
    if element.shape:
        raise CompileError(
            f"an element of {describe(array)} cannot hold {describe(element)}",
            "write one element at a time",
        )
    builder().write(array, indices, element)


def scalar_indices(array: LocalArray, key: object) -> list[Tile]:
    for item in as_sequence(key):
        is_vector = isinstance(item, Tile) and item.shape
        if is_vector or item is None or item is ... or isinstance(item, slice):
            raise CompileError(
                f"{describe(array)} takes one integer for each axis",
                "arrays have no slices; reach their elements one at a time",
            )
    return broadcast_indices(array, key)


def _allocate(shape: ShapeLike, dtype: DType, space: Space) -> LocalArray:
    sizes = tuple(as_constant_int(size, "an array's size") for size in as_sequence(shape))
    dtype = checked_dtype(dtype)
    if min(sizes, default=0) < 1:
        raise CompileError(f"an array needs one or more sizes of at least 1, not {sizes}")
    if (size := math.prod(sizes) * dtype.bits // 8) > _MAX_BYTES[space]:
        raise CompileError(
            f"a {space} array has at most {_MAX_BYTES[space]} bytes, but this one has {size}"
        )
    return builder().allocate(sizes, dtype, space)
