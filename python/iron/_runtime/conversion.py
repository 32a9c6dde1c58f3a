"""Converts host values to a dtype, and refuses any that would change by more than a rounding."""

import math
import numbers
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import DType
from .._core.errors import shown

_AT_ONCE = 1 << 20
"""Elements. Python handles Ctrl-C only between calls of NumPy, so each must be short."""


def array_of(data: object, dtype: DType | None) -> NDArray[Any]:
    """Nested sequences as an array. For an integer `dtype`, it holds their values exactly."""
    array = np.asarray(data)
    if dtype and dtype.kind != "float" and array.dtype.kind == "f":
        # NumPy makes f64 of integers that stand beside a float, or that need both i64 and u64.
        return np.asarray(data, object) if (abs(array.astype(float)) >= 2**53).any() else array
    return array


def pieces_of(host: NDArray[Any], dtype: DType) -> Iterator[NDArray[Any]]:
    """The elements as `dtype`, in row-major order, in dense vectors. Raises ValueError."""
    if host.dtype == dtype.numpy and host.flags.c_contiguous:
        yield host.reshape(-1)
        return
    first = 0
    for piece in _split(host):
        converted, fits = _convert(piece.reshape(-1), dtype)
        if not fits.all():
            index = np.unravel_index(first + int(fits.argmin()), host.shape)
            value, place = host.item(index), f" at {[*map(int, index)]}" if index else ""
            raise ValueError(
                f"the {type(value).__name__} {shown(value)}{place} does not fit {dtype.name}"
            )
        first += piece.size
        yield np.ascontiguousarray(converted)


def overflows(number: float, dtype: DType) -> bool:
    """Whether a finite number rounds to infinity in a float dtype."""
    limits = ml_dtypes.finfo(dtype.numpy)
    return (float(limits.max) + 2.0**limits.maxexp) / 2 <= abs(number) < math.inf


def _split(host: NDArray[Any]) -> Iterator[NDArray[Any]]:
    if host.size <= _AT_ONCE:
        yield host
    elif rows := _AT_ONCE // host[0].size if host.ndim > 1 else _AT_ONCE:
        yield from (host[first : first + rows] for first in range(0, len(host), rows))
    else:
        for row in host:
            yield from _split(row)


def _convert(values: NDArray[Any], dtype: DType) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The values as `dtype`, and which of them it holds."""
    if np.can_cast(values.dtype, dtype.numpy, "equiv"):
        return values.astype(dtype.numpy, copy=False), np.array(True)
    if values.dtype.kind == "O":
        exact = [_exact(value, dtype) for value in values]
        wide = np.float64 if dtype.kind == "float" else dtype.numpy
        converted, fits = _convert(np.array([0 if v is None else v for v in exact], wide), dtype)
        return converted, fits & [value is not None for value in exact]
    if not np.can_cast(values.dtype, np.clongdouble):  # Text, dates or records.
        return np.zeros(len(values), dtype.numpy), np.zeros(len(values), bool)
    if values.dtype.kind == "c":
        converted, fits = _convert(values.real, dtype)
        return converted, fits & (values.imag == 0)
    if not issubclass(values.dtype.type, np.number):
        values = values.astype(np.float32)  # It holds every bool, and all of ml_dtypes' values.
    with np.errstate(all="ignore"):
        converted = values.astype(dtype.numpy)
        if dtype.kind == "float":
            return converted, np.isfinite(converted) | ~np.isfinite(values)
        low, end = _range_of(dtype)
        if values.dtype.kind != "f":
            return converted, (values >= low) & (values < end)
        # The bounds are powers of two, so f64 holds them, as it does not the largest i64.
        within = (values >= np.float64(low)) & (values < np.float64(end))
        return converted, within & (values == np.trunc(values))


def _exact(value: object, dtype: DType) -> int | float | None:
    """A Python object as a number that NumPy can take for `dtype`, or None."""
    number: Any = value.item() if isinstance(value, np.generic | np.ndarray) else value
    is_number: bool = isinstance(number, numbers.Complex | Decimal)
    if not is_number or number.imag:
        return None
    try:
        if dtype.kind == "float":
            rounded = float(number.real)
            return None if math.isinf(rounded) and rounded != number else rounded
        whole = int(number.real)
    except (OverflowError, ValueError):
        return None
    return whole if whole == number and whole in range(*_range_of(dtype)) else None


def _range_of(dtype: DType) -> tuple[int, int]:
    """Its least integer, and the one after its greatest."""
    low = -(1 << dtype.bits - 1) if dtype.kind == "int" else 0
    return low, low + (2 if dtype.kind == "bool" else 1 << dtype.bits)
