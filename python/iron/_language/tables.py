"""Constant data."""

import numpy as np

from .._core import dtypes
from .._core.annotations import checked_dtype
from .._core.dtypes import DType, f32, i32
from .._core.errors import CompileError
from .promotion import fits
from .values import Table, describe, is_run_time

_MAX_ELEMENTS = 1 << 16


def constant(values: object, dtype: DType | None = None) -> Table:
    """A table of numbers, for tiles and scalars to index. It may be made outside a kernel."""
    if is_run_time(values):
        raise CompileError(
            "the values of iron.constant must be known at compile time",
            "join run-time values with iron.concatenate((a[None], b[None]))",
        )
    try:
        array = np.asarray(values)
    except ValueError:
        raise CompileError("the rows of iron.constant must have one length") from None
    own = _own_dtype(array)
    if own is None or not array.ndim:
        found = describe(values) if not array.ndim else f"values of NumPy's type {array.dtype}"
        raise CompileError(f"iron.constant takes a list or an array of numbers, not {found}")
    if not 1 <= array.size <= _MAX_ELEMENTS:
        raise CompileError(
            f"a constant table has 1 to {_MAX_ELEMENTS} elements, not {array.size}",
            "pass larger ones as tensors",
        )
    dtype = own if dtype is None else checked_dtype(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(dtype.numpy)
    if dtype.kind == "float":
        misfits = array[np.isinf(converted) & np.isfinite(array)].tolist()
    else:
        misfits = [v for v in dict.fromkeys(array.ravel().tolist()) if not fits(v, dtype)]
    if misfits:
        raise CompileError(f"{misfits[0]} does not fit in {dtype.name}", "pass another dtype")
    return Table(converted.tobytes(), dtype, array.shape)


def _own_dtype(array: np.ndarray) -> DType | None:
    """NumPy's defaults of 64 bits stand for the language's, as they do in its scalars."""
    if array.dtype.kind in "if" and array.itemsize >= 8:
        return f32 if array.dtype.kind == "f" else i32
    return next((t for t in dtypes.BY_NAME.values() if t.numpy == array.dtype), None)
