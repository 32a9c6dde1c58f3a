"""A GGUF file's tensors, to the device and back."""

import math
import mmap
from collections.abc import Sequence

import numpy as np

from .._core.dtypes import BY_NAME, f32
from .._core.errors import ArgumentError, shown
from .._core.formats import Format
from .._runtime.array import Array, HostArray, asarray
from .._runtime.quantised_array import QuantizedArray
from . import _gguf, _gguf_iq, _gguf_ternary
from ._arguments import as_host, checked_shape, checked_sizes, folded, unknown_name
from ._restore import restore_gguf
from ._upload import from_sources, rows_at_once

FORMATS = (*_gguf.FORMATS, *_gguf_iq.FORMATS, *_gguf_ternary.FORMATS)

_BY_TYPE = {format.name.removeprefix("gguf_"): format for format in FORMATS}
_DENSE = {
    **{name: BY_NAME[name].numpy for name in ("f32", "f16", "bf16", "i8", "i16", "i32", "i64")},
    "f64": np.dtype(np.float64),
}
_ACTIVATIONS = ("q8_1", "q8_k")


def from_gguf(raw: object, type: str | Format, shape: Sequence[int]) -> Array:
    """Takes the data of a GGUF tensor, its type, such as "Q4_K", and its shape, with K last.

    A type with blocks gives a `QuantizedArray`, and any other a dense array. F64 is rounded to f32.
    """
    name = type.name if isinstance(type, Format) else type
    key = folded(name).removeprefix("gguf_")
    if key in _DENSE:
        return _dense(raw, key, checked_sizes(shape, least_rank=0))
    if key in _ACTIVATIONS:
        raise ArgumentError(f"{name} is a type of ggml's activations, and holds no weights")
    if key not in _BY_TYPE:
        raise unknown_name("GGUF type", name, [known.upper() for known in (*_BY_TYPE, *_DENSE)])
    format = _BY_TYPE[key]
    shape = checked_shape(shape, format, least_rank=1)
    matrices = shape if len(shape) > 1 else (1, *shape)
    blocks = _in_rows(_as_bytes(raw), key, shape, format._source_shape("blocks", matrices))
    return from_sources(format, matrices, blocks=blocks).reshape(shape)


def _dense(raw: object, name: str, shape: tuple[int, ...]) -> Array:
    dtype = _DENSE[name]
    rows = (*shape[:-1], math.prod(shape[-1:]) * dtype.itemsize)
    data = np.ascontiguousarray(_in_rows(_as_bytes(raw, dtype), name, shape, rows))
    return asarray(data.view(dtype).reshape(shape), f32 if name == "f64" else None)


def _as_bytes(raw: object, dtype: np.dtype[np.generic] | None = None) -> HostArray:
    """An array may also have the tensor's own `dtype`."""
    if isinstance(raw, bytes | bytearray | memoryview | mmap.mmap):
        view = memoryview(raw)
        return np.frombuffer(view if view.c_contiguous else view.tobytes(), np.uint8)
    data = as_host(raw, "raw")
    if data.dtype in (np.uint8, np.int8):
        return data.view(np.uint8)
    if dtype is None or data.dtype.newbyteorder("=") != dtype:
        allowed = "uint8" if dtype is None else f"uint8 or {dtype}"
        raise ArgumentError(
            f"raw must be bytes or an array of {allowed}, but has dtype {data.dtype}"
        )
    return np.ascontiguousarray(data, dtype).view(np.uint8)


def _in_rows(
    data: HostArray, name: str, shape: tuple[int, ...], rows: tuple[int, ...]
) -> HostArray:
    if data.size != math.prod(rows):
        raise ArgumentError(
            f"a {name} tensor of shape {shape} has {math.prod(rows)} bytes, "
            f"{rows[-1]} a row, but raw has {data.size}"
        )
    if len(shape) > 1 and data.shape != rows and data.shape[:-1] == shape[:0:-1]:
        raise ArgumentError(
            f"raw has shape {data.shape}, which fits weights of shape {shape[::-1]}, not {shape}; "
            "a GGUF file lists K first, so reverse its shape"
        )
    return data.reshape(rows)


def to_gguf(w: Array) -> HostArray:
    """The bytes that `from_gguf` made `w` from, as u8 `[..., bytes a row]`. `w` may be a view."""
    if not isinstance(w, Array) or (w.dtype not in FORMATS and w.dtype.name not in _DENSE):
        found = f"one of {w.dtype.name}" if isinstance(w, Array) else shown(w)
        raise ArgumentError(f"w must be a device array of a GGUF type, not {found}")
    if not isinstance(w, QuantizedArray):
        return np.ascontiguousarray(w.numpy()).view(np.uint8)
    if w.ndim == 1:
        return to_gguf(w.reshape(1, *w.shape)).reshape(-1)
    *lead, rows, length = w.shape
    blocks = np.empty(w.dtype._source_shape("blocks", w.shape), np.uint8)
    if blocks.size:
        step = rows_at_once(w.dtype, rows, length)
        for matrix in np.ndindex(*lead):
            for first in range(0, rows, step):
                place = (*matrix, slice(first, first + step))
                restore_gguf(w[place], blocks[place])
    return blocks
