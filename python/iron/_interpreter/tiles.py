"""Tiles that have values, which Python can test, print and hand to NumPy."""

from typing import Any

import numpy as np

from .._dtypes import DType
from .._language.values import Tile
from .numerics import Values


class KnownTile(Tile):
    """Its handle is a NumPy array."""

    __slots__ = ()

    def __bool__(self) -> bool:  # type: ignore[override]
        return bool(self._handle)

    def __int__(self) -> int:
        return int(self._handle)

    def __float__(self) -> float:
        return float(self._handle)

    def __array__(self, dtype: np.dtype[Any] | None = None, copy: bool | None = None) -> Values:
        return np.array(self._handle, dtype)

    def __str__(self) -> str:
        return str(self._handle)

    def __format__(self, spec: str) -> str:
        return format(self._handle.item(), spec) if spec and not self.shape else str(self)

    def __repr__(self) -> str:
        name = self.dtype.name
        return f"{name}({np.array2string(self._handle, separator=', ', prefix=f'{name}(')})"


def known(values: object, dtype: DType) -> KnownTile:
    array = np.asarray(values, dtype.numpy)
    return KnownTile(array, dtype, array.shape)
