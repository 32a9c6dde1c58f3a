"""Tiles, tensors and arrays that have values, which Python can test, print and hand to NumPy."""

from typing import Any

import numpy as np

from .._core.dtypes import DType
from .._language.values import LocalArray, Tensor, Tile
from .numerics import Values


class _Shown:
    __slots__ = ()
    _handle: Any
    dtype: DType

    def __array__(self, dtype: np.dtype[Any] | None = None, copy: bool | None = None) -> Values:
        return np.array(self._handle, dtype)

    def __str__(self) -> str:
        return str(np.asarray(self))

    def __repr__(self) -> str:
        start = f"{self.dtype.name}("
        return f"{start}{np.array2string(np.asarray(self), separator=', ', prefix=start)})"


class KnownTile(_Shown, Tile):
    """Its handle is a NumPy array."""

    __slots__ = ()

    def __bool__(self) -> bool:  # type: ignore[override]
        return bool(self._handle)

    def __int__(self) -> int:
        return int(self._handle)

    def __float__(self) -> float:
        return float(self._handle)

    def __format__(self, spec: str) -> str:
        return format(self._handle.item(), spec) if spec and not self.shape else str(self)


class KnownTensor(_Shown, Tensor):
    """Its handle is a `View`."""


class KnownArray(_Shown, LocalArray):
    """Its handle is a `Local`."""


def known(values: object, dtype: DType) -> KnownTile:
    array = np.asarray(values, dtype.numpy)
    return KnownTile(array, dtype, array.shape)
