"""Iron compiles a GPU kernel, written once in Python, for every Vulkan device."""

from ._array import Array, asarray
from ._dtypes import DType, bf16, bool, f16, f32, i8, i16, i32, i64, u8, u16, u32, u64
from ._errors import ArgumentError, BundleError, DeviceError, Error

__all__ = [
    "ArgumentError",
    "Array",
    "BundleError",
    "DType",
    "DeviceError",
    "Error",
    "asarray",
    "bf16",
    "bool",
    "f16",
    "f32",
    "i8",
    "i16",
    "i32",
    "i64",
    "u8",
    "u16",
    "u32",
    "u64",
]
