"""Which dtype an operation works in, and conversions to it.

The rules are NumPy's, with f32 where NumPy would choose a 64-bit float. Python's numbers are weak:
they take the dtype of the other operand if it is of their kind or a more general one.
"""

import functools

import numpy as np

from .._core import dtypes
from .._core.annotations import checked_dtype
from .._core.axes import MAX_INDEX, Axis
from .._core.dtypes import DType, f32, i16, i32, i64, u64
from .._core.errors import CompileError
from .builder import builder
from .values import (
    LocalArray,
    Number,
    Operand,
    Table,
    Tensor,
    Tile,
    describe,
    is_run_time,
    load_advice,
    meanings,
)

_GENERALITY = {"bool": 0, "int": 1, "uint": 1, "float": 2}


def as_operand(value: object) -> Operand:
    if isinstance(value, np.generic):
        plain = value.item()
        if isinstance(plain, bool | int | float) and value.itemsize < 8:
            return builder().constant(plain, dtypes.from_numpy(value.dtype))
        value = plain
    if isinstance(value, Tile | bool | int | float):
        return value
    if isinstance(value, Axis):
        return meanings.size_of(value)
    if isinstance(value, Table):
        return value[...]
    notes = []
    if isinstance(value, LocalArray):
        notes.append("index it to read an element")
    elif isinstance(value, Tensor):
        notes.append(load_advice(value))
    elif isinstance(value, np.ndarray):
        notes.append("a kernel reaches arrays only through its parameters")
    raise CompileError(f"expected a tile or a number, but found {describe(value)}", *notes)


def dtype_of(operand: Operand) -> DType:
    """For a Python number, the dtype that it takes when nothing else decides."""
    if isinstance(operand, Tile):
        return operand.dtype
    if isinstance(operand, bool):
        return dtypes.bool
    return i32 if isinstance(operand, int) else f32


def promote(first: DType, second: DType) -> DType:
    narrow, wide = sorted((first, second), key=lambda t: (_GENERALITY[t.kind], t.bits))
    if narrow is wide or narrow.kind == "bool":
        return wide
    if wide.kind == "float":
        return wide if narrow.bits == 8 else f32
    if narrow.kind == wide.kind or (wide.kind == "int" and wide.bits > narrow.bits):
        return wide
    if wide.bits >= 32:
        raise CompileError(
            f"no {wide.bits}-bit integer holds both {first.name} and {second.name}",
            "convert one of them with .astype",
        )
    return i16 if wide.bits == 8 else i32


def common_dtype(*operands: Operand) -> DType:
    strong = (operand.dtype for operand in operands if isinstance(operand, Tile))
    dtype = functools.reduce(promote, strong, dtypes.bool)
    for operand in operands:
        if _GENERALITY[dtype_of(operand).kind] > _GENERALITY[dtype.kind]:
            dtype = dtype_of(operand)
    return dtype


def float_dtype(*operands: Operand) -> DType:
    """The dtype for a function whose result is a float."""
    if all(dtype_of(operand).kind != "float" for operand in operands):
        return f32
    return common_dtype(*operands)


def fits(number: Number, dtype: DType) -> bool:
    """Whether a number can stand for an element. Floats round, but integers must be exact."""
    if dtype.kind == "float":
        return isinstance(number, float) or number.bit_length() < 1024
    if dtype.kind == "bool":
        return number in (0, 1)
    limits = np.iinfo(dtype.numpy)
    return limits.min <= number <= limits.max and number == int(number)


def convert(operand: Operand, dtype: DType) -> Tile:
    if isinstance(operand, Tile):
        return operand if operand.dtype is dtype else builder().cast(operand, dtype)
    if not fits(operand, dtype):
        huge = isinstance(operand, int) and operand.bit_length() > 128
        raise CompileError(
            f"{'this integer' if huge else operand} does not fit in {dtype.name}",
            "a Python number takes the dtype of what it is used with; convert that with .astype",
        )
    return builder().constant(operand, dtype)


def as_tile(value: object) -> Tile:
    operand = as_operand(value)
    return convert(operand, dtype_of(operand))


def astype(tile: Tile, dtype: object) -> Tile:
    return convert(tile, checked_dtype(dtype))


def widened(tile: Tile) -> Tile:
    """In the dtype that its sums have."""
    if tile.dtype.bits >= 32:
        return tile
    return convert(tile, f32 if tile.dtype.kind == "float" else i32)


def as_index(value: object, role: str) -> Tile:
    """An i32 scalar. `role` says what it is for, as in "an offset"."""
    operand = as_operand(value)
    if isinstance(operand, Tile) and operand.shape:
        raise CompileError(f"{role} must be one integer, not {describe(operand)}")
    return as_indices(operand, role)


def as_host_int(value: object, role: str) -> Tile:
    """An i32 scalar for the host, which works it out whole however wide it is."""
    if isinstance(value, Tile) and value.dtype in (i64, u64):
        value = value.astype(i32)
    return as_index(value, role)


def as_indices(operand: Operand, role: str) -> Tile:
    """An i32 tile of any shape."""
    kind = dtype_of(operand).kind
    if kind not in ("int", "uint"):
        notes = ["/ gives a float; divide integers with // or iron.cdiv"] if kind == "float" else []
        if kind == "bool" and isinstance(operand, Tile) and operand.shape:
            notes = ["a mask cannot index; choose elements with iron.where"]
        raise CompileError(f"{role} must be an integer, not {describe(operand)}", *notes)
    if isinstance(operand, Tile) and operand.dtype.bits == 64:
        # Dropping the high bits would bring a far index back inside.
        operand = _clamped(operand, "minimum", MAX_INDEX)
        operand = _clamped(operand, "maximum", -MAX_INDEX) if kind == "int" else operand
    return convert(operand, i32)


def _clamped(tile: Tile, function: str, limit: int) -> Tile:
    bound = builder().constant(limit, tile.dtype)
    bounds = builder().splat(bound, tile.shape) if tile.shape else bound
    return builder().elementwise(function, tile, bounds)


def as_constant_int(value: object, role: str) -> int:
    if isinstance(value, Axis):
        value = as_operand(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, Tile):
        raise CompileError(
            f"{role} must be known at compile time, but this is {describe(as_operand(value))}",
            "use a number, a Const or a Tune; loop counters are run-time values, and so are "
            'dimensions unless they list theirs: iron.dim("D", values=(64, 128))',
        )
    raise CompileError(f"{role} must be an integer, not {describe(value)}")


def as_flag(value: object, name: str) -> bool:
    if is_run_time(value) or value not in (False, True):
        raise CompileError(f"{name} must be True or False, not {describe(value)}")
    return bool(value)
