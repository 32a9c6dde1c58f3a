"""Checks of what users pass to this package's functions."""

import difflib
import operator
from collections.abc import Buffer, Iterable, Sequence
from typing import Any, TypeGuard

import numpy as np

from .._core.annotations import MAX_RANK
from .._core.axes import MAX_INDEX
from .._core.dtypes import DType, bf16, f16, f32
from .._core.errors import ArgumentError, shown
from .._core.formats import Format
from .._runtime.array import Array, HostArray, as_host_array


def folded(name: object) -> str:
    if not isinstance(name, str):
        raise ArgumentError(f'expected the name of a format, such as "q4_0", not {shown(name)}')
    return name.lower()


def unknown_name(kind: str, name: str, known: Iterable[str]) -> ArgumentError:
    spelt = {other.lower(): other for other in known}
    nearest = difflib.get_close_matches(name.lower(), spelt, 1, cutoff=0)[0]
    return ArgumentError(f"there is no {kind} named {shown(name)}; the nearest is {spelt[nearest]}")


def checked_sizes(shape: Any, least_rank: int) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape))
    except TypeError:
        sizes = (-1,)
    if not least_rank <= len(sizes) <= MAX_RANK or not all(0 <= n <= MAX_INDEX for n in sizes):
        raise ArgumentError(
            f"weights have a shape (..., N, K), of {least_rank} to {MAX_RANK} sizes from 0 to "
            f"{MAX_INDEX}, not {shown(shape)}"
        )
    return sizes


def checked_shape(shape: Sequence[int], format: Format, least_rank: int = 2) -> tuple[int, ...]:
    sizes = checked_sizes(shape, least_rank)
    if sizes[-1] % format.block:
        raise ArgumentError(
            f"{format.name} has blocks of {format.block} weights, which do not divide "
            f"K = {sizes[-1]} of the shape {sizes}"
        )
    return sizes


def as_host(value: object, name: str) -> HostArray:
    if isinstance(value, Buffer) and str(getattr(value, "dtype", "")) == "mlx.core.bfloat16":
        view = memoryview(value)  # MLX exports these in no other way.
        return np.frombuffer(view.tobytes(), bf16.numpy).reshape(view.shape or ())
    host = value.numpy() if isinstance(value, Array) else as_host_array(value, name)
    if host is None:
        raise ArgumentError(f"{name} must be an array, not {type(value).__name__}")
    return host


def as_matrices(value: object, name: str) -> HostArray:
    host = as_host(value, name)
    if host.ndim < 2:
        raise ArgumentError(f"{name} must have two or more axes, but has shape {host.shape}")
    return host


def float_dtype(host: HostArray, name: str) -> DType:
    for dtype in (f16, bf16, f32):
        if host.dtype.newbyteorder("=") == dtype.numpy:
            return dtype
    raise ArgumentError(f"{name} must be f16, bf16 or f32, but has dtype {host.dtype}")


def scale_suffix(dtype: DType) -> str:
    return "" if dtype is f16 else f"_{dtype.name}"


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def check_among(role: str, value: object, allowed: Sequence[int]) -> int:
    if not is_integer(value) or value not in allowed:
        listed = ", ".join(map(str, allowed))
        raise ArgumentError(f"{role} must be one of {listed}, not {shown(value)}")
    return int(value)


def finite_numbers(value: object, name: str, lead: tuple[int, ...]) -> HostArray:
    """One for each matrix, as f32 `[*lead, 1]`."""
    given = value.numpy() if isinstance(value, Array) else value
    try:
        with np.errstate(over="ignore"):
            numbers = np.asarray(given).astype(np.float32, casting="same_kind")
        numbers = np.broadcast_to(numbers.reshape(()) if numbers.size == 1 else numbers, lead)
    except (TypeError, ValueError, RuntimeError):
        many = f", or an array of shape {lead}" if lead else ""
        raise ArgumentError(f"{name} must be a number{many}, not {shown(value)}") from None
    if not np.isfinite(numbers).all():
        raise ArgumentError(f"{name} must be finite in f32, not {shown(value)}")
    return numbers[..., None]
