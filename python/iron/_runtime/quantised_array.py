"""Quantised tensors in device memory. _core/planes.py has their layout."""

import math
from collections.abc import Sequence
from typing import Any, Self, cast

from .._core import library
from .._core.dtypes import DType, f32, length_fault, u32
from .._core.errors import ArgumentError
from .._core.formats import Format, last_axis_fault
from .array import Array, HostArray, empty, upload
from .array_views import axis_order, one_index_an_axis
from .device import Device


class QuantizedArray(Array):
    """Weights in a quantised format, in a device's memory. Its shape counts weights.

    Indices and slices are views, and may touch any axis but the last.
    """

    # Its offset and strides count words.
    __slots__ = ()

    @classmethod
    def _empty(cls, shape: Sequence[int], format: Format, device: Device) -> Self:
        """Dense rows, with unspecified contents."""
        if not shape:
            raise ArgumentError(f"a {format.name} array needs at least one axis")
        if fault := length_fault(format, shape[-1]):
            raise ArgumentError(f"the array {fault}")
        words = empty((*shape[:-1], format._row_words(shape[-1])), u32, device)
        return cls._of_words(words, format, shape[-1])

    @classmethod
    def _of_words(cls, words: Array, format: Format, length: int) -> Self:
        """A view of u32 rows that each hold `length` weights."""
        shape = (*words.shape[:-1], length)
        return cls(words._device, words._buffer, format, shape, words._strides, words._offset)

    @property
    def _words(self) -> Array:
        """The same memory as u32 `[..., row words]`."""
        shape = (*self._shape[:-1], self.dtype._row_words(self._shape[-1]))
        return Array(self._device, self._buffer, u32, shape, self._strides, self._offset)

    @property
    def dtype(self) -> Format:
        return cast(Format, self._dtype)

    @property
    def nbytes(self) -> int:
        """The memory that its rows take."""
        return math.prod(self._words.shape) * u32.numpy.itemsize

    @property
    def planes(self) -> dict[str, Array]:
        """The words of each plane as u32 views, named as a kernel's `.planes` names them."""
        words, start, found = self._words, 0, {}
        for each in self.dtype._slices:
            end = start + each.words(self._shape[-1])
            found[each.name], start = words[..., start:end], end
        return found

    @property
    def T(self) -> "QuantizedArray":
        return self.transpose()

    def transpose(self, *axes: int | Sequence[int] | None) -> "QuantizedArray":
        order = axis_order(axes, self.ndim)
        if order[-1] != self.ndim - 1:
            raise ArgumentError(self._last_axis_fault())
        return cast(QuantizedArray, super().transpose(*order))

    def reshape(self, *sizes: int | Sequence[int]) -> "QuantizedArray":
        shape = self._shape_from(sizes)
        if shape[-1:] != self._shape[-1:]:
            raise ArgumentError(self._last_axis_fault())
        words = self._words
        return self._view(shape, words.reshape(*shape[:-1], words.shape[-1])._strides, self._offset)

    @property
    def order(self) -> Array | None:
        """Which column each stored one is, if they are not in order, as with GPTQ's act-order."""
        return None

    @property
    def stored(self) -> "QuantizedArray":
        """The weights with their columns as they are stored: `w[..., w.order]`. It is a view."""
        return self

    def dequantize(self, dtype: DType = f32) -> Array:
        """The decoded weights, as a new device array."""
        return cast(Array, library.dequantize(self, dtype))

    def numpy(self) -> HostArray:
        """The decoded weights as f32, in host memory."""
        return self.dequantize().numpy()

    def __getitem__(self, key: Any) -> "QuantizedArray":
        last, length = one_index_an_axis(key, self.ndim)[-1], self._shape[-1]
        if not isinstance(last, slice) or range(length)[last] != range(length):
            raise IndexError(self._last_axis_fault())
        return cast(QuantizedArray, super().__getitem__(key))

    def __repr__(self) -> str:
        place = self._device.info.name
        return f"<iron.quant.QuantizedArray {self._dtype.name}{list(self._shape)} on {place}>"

    def _last_axis_fault(self) -> str:
        return f"{last_axis_fault('the array', self.dtype)}; dequantize it first"

    def _copy_to(self, device: Device) -> "QuantizedArray":
        words = upload(self._words.numpy(), device)
        return type(self)._of_words(words, self.dtype, self._shape[-1])

    def _view(self, shape: Sequence[int], strides: Sequence[int], offset: int) -> "QuantizedArray":
        return type(self)(self._device, self._buffer, self._dtype, shape, strides, offset)


class WideArray(QuantizedArray):
    """Weights that rounding to f16 would lose. ops/_products makes its products."""

    __slots__ = ()


class ReorderedArray(QuantizedArray):
    """Weights whose columns are stored in another order. ops/_products makes its products."""

    __slots__ = ("_digest", "_inverse", "_order", "_stored")

    def __init__(self, stored: QuantizedArray, order: Array, inverse: Array, digest: bytes) -> None:
        """`digest` tells whether two orders are the same, with no download."""
        layout = stored._shape, stored._strides, stored._offset
        super().__init__(stored._device, stored._buffer, stored._dtype, *layout)
        self._order, self._inverse, self._digest, self._stored = order, inverse, digest, stored

    @property
    def order(self) -> Array:
        return self._order

    @property
    def stored(self) -> QuantizedArray:
        return self._stored

    def _view(self, shape: Sequence[int], strides: Sequence[int], offset: int) -> "ReorderedArray":
        view = self._stored._view(shape, strides, offset)
        return ReorderedArray(view, self._order, self._inverse, self._digest)

    def _copy_to(self, device: Device) -> "ReorderedArray":
        order, inverse = (upload(each.numpy(), device) for each in (self._order, self._inverse))
        return ReorderedArray(self._stored._copy_to(device), order, inverse, self._digest)


ADAPTED_TYPES = frozenset((WideArray, ReorderedArray))


def unadapted(name: str, value: object) -> object:
    """An argument for a kernel that knows nothing of those two kinds."""
    if isinstance(value, ReorderedArray):
        raise ArgumentError(
            f"the columns of {name} are stored in another order, which this call would not see; "
            f"pass {name}.stored, and put what it meets in that order with iron.quant.take_columns"
        )
    if isinstance(value, WideArray):
        return QuantizedArray._of_words(value._words, value.dtype, value.shape[-1])
    return value


def stored(array: Array) -> Array:
    """What lies in memory: the array itself, or a quantised one's words."""
    return array._words if isinstance(array, QuantizedArray) else array
