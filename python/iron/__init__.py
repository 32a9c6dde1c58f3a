"""Iron compiles a GPU kernel, written once in Python, for every Vulkan device."""

from ._annotations import Const, In, InOut, Out, Tune, dims, dtype_var
from ._array import Array, asarray
from ._dtypes import DType, bf16, bool, f16, f32, i8, i16, i32, i64, u8, u16, u32, u64
from ._errors import ArgumentError, BundleError, CompileError, DeviceError, Error
from ._frontend.function import func
from ._kernel import kernel
from ._language.dot import dot
from ._language.grid import grid, program_id
from ._language.maths import abs, cdiv, erf, exp, maximum, minimum, sigmoid, sqrt, tanh, where
from ._language.memory import load, store
from ._language.shapes import arange, full, zeros

__all__ = [
    "ArgumentError",
    "Array",
    "BundleError",
    "CompileError",
    "Const",
    "DType",
    "DeviceError",
    "Error",
    "In",
    "InOut",
    "Out",
    "Tune",
    "abs",
    "arange",
    "asarray",
    "bf16",
    "bool",
    "cdiv",
    "dims",
    "dot",
    "dtype_var",
    "erf",
    "exp",
    "f16",
    "f32",
    "full",
    "func",
    "grid",
    "i8",
    "i16",
    "i32",
    "i64",
    "kernel",
    "load",
    "maximum",
    "minimum",
    "program_id",
    "sigmoid",
    "sqrt",
    "store",
    "tanh",
    "u8",
    "u16",
    "u32",
    "u64",
    "where",
    "zeros",
]
