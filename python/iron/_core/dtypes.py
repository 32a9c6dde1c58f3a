"""The element types of tensors, tiles and scalars."""

import builtins
from dataclasses import dataclass
from typing import Any, Literal

import ml_dtypes
import numpy as np

from .errors import ArgumentError


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """An element type. There is one object for each, so `is` and `==` agree."""

    name: str
    numpy: np.dtype[Any]
    kind: Literal["float", "int", "uint", "bool", "quantised"]

    @property
    def bits(self) -> int:
        """The size of an element in memory."""
        return 8 * self.numpy.itemsize

    def __repr__(self) -> str:
        return f"iron.{self.name}"

    def __reduce__(self) -> str:
        # Copying or pickling yields this module's object of that name.
        return self.name


@dataclass(frozen=True, eq=False, repr=False)
class BlockDType(DType):
    """What a signature knows of a quantised format: its elements come in blocks."""

    block: int


def length_fault(dtype: BlockDType, length: int) -> str | None:
    """Why a tensor cannot have such rows, in the runtime's words."""
    if length % dtype.block == 0:
        return None
    return f"has rows of {length}, but {dtype.name} needs a multiple of {dtype.block}"


f32 = DType("f32", np.dtype(np.float32), "float")
f16 = DType("f16", np.dtype(np.float16), "float")
bf16 = DType("bf16", np.dtype(ml_dtypes.bfloat16), "float")
i8 = DType("i8", np.dtype(np.int8), "int")
u8 = DType("u8", np.dtype(np.uint8), "uint")
i16 = DType("i16", np.dtype(np.int16), "int")
u16 = DType("u16", np.dtype(np.uint16), "uint")
i32 = DType("i32", np.dtype(np.int32), "int")
u32 = DType("u32", np.dtype(np.uint32), "uint")
i64 = DType("i64", np.dtype(np.int64), "int")
u64 = DType("u64", np.dtype(np.uint64), "uint")
bool = DType("bool", np.dtype(builtins.bool), "bool")

BY_NAME = {t.name: t for t in (f32, f16, bf16, i8, u8, i16, u16, i32, u32, i64, u64, bool)}
_BY_NUMPY = {t.numpy: t for t in BY_NAME.values()}


def from_numpy(dtype: np.dtype[Any], holder: str = "the array") -> DType:
    """The dtype that matches NumPy's, in either byte order. `holder` names the array in errors."""
    found = _BY_NUMPY.get(dtype if dtype.isnative else dtype.newbyteorder("="))
    if found is None:
        advice = (
            "convert it with .astype(numpy.float32)"
            if dtype.kind == "f"
            else f"the dtypes are {', '.join(BY_NAME)}"
        )
        raise ArgumentError(f"{holder} has dtype {dtype}, which Iron does not have; {advice}")
    return found
