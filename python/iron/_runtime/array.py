"""Arrays in device memory, and copies between them and NumPy."""

import math
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from .. import _ironrt
from .._core.dtypes import DType, from_numpy
from .._core.errors import ArgumentError, DeviceError
from .._core.formats import Format
from . import dlpack
from .array_views import axis_order, one_index_an_axis, strides_as
from .conversion import array_of, pieces_of
from .device import Device, current_device, is_interpreting
from .no_device import NO_DEVICE

type HostArray = NDArray[Any]
type _Index = SupportsIndex | slice | EllipsisType | None

_MAX_BYTES = 2**63 - 1


class Array:
    """A tensor in a device's memory, made by `iron.asarray` or returned by a kernel.

    Slices and `.T` are views, as in NumPy: they share the memory and copy nothing.
    """

    __slots__ = (
        "_buffer",
        "_device",
        "_dtype",
        "_layout",
        "_offset",
        "_shape",
        "_strides",
        "_whole",
    )

    def __init__(
        self,
        device: Device,
        buffer: _ironrt.Buffer,
        dtype: DType,
        shape: Sequence[int],
        strides: Sequence[int],
        offset: int = 0,
    ) -> None:
        self._device = device
        self._buffer = buffer
        self._dtype = dtype
        self._shape = tuple(shape)
        # Both count elements. An empty slice may start outside the buffer.
        self._strides = tuple(strides)
        self._offset = offset if all(shape[:-1] if dtype.kind == "quantised" else shape) else 0
        # Both are worked out on first use.
        self._layout: _ironrt.Layout | None = None
        self._whole: _ironrt.Tensor | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def T(self) -> "Array":
        """A view with the axes reversed."""
        return self._view(self._shape[::-1], self._strides[::-1], self._offset)

    def transpose(self, *axes: int | Sequence[int] | None) -> "Array":
        """A view with the axes in this order, or else reversed."""
        order = axis_order(axes, self.ndim)
        shape, strides = ([sizes[a] for a in order] for sizes in (self._shape, self._strides))
        return self._view(shape, strides, self._offset)

    def reshape(self, *sizes: int | Sequence[int]) -> "Array":
        """A view with these sizes, of which one may be -1. Axes that merge must be contiguous."""
        shape = self._shape_from(sizes)
        strides = strides_as(shape, self._shape, self._strides)
        if strides is None:
            raise ArgumentError(
                f"cannot reshape {self._shape} to {shape} without a copy, since axes that would "
                "merge are not contiguous; iron.ops.cast makes a dense copy"
            )
        return self._view(shape, strides, self._offset)

    def numpy(self) -> HostArray:
        """A copy in host memory, made once earlier launches have finished."""
        if self.size == 0:
            return np.empty(self._shape, self._dtype.numpy)
        item = self._dtype.numpy.itemsize
        reaches = [(n - 1) * stride for n, stride in zip(self._shape, self._strides, strict=True)]
        before = -sum(reach for reach in reaches if reach < 0)
        span = sum(map(abs, reaches)) + 1
        data = np.empty(span * item, np.uint8)
        self._buffer.download((self._offset - before) * item, data)
        byte_strides = [stride * item for stride in self._strides]
        view: HostArray = np.ndarray(
            self._shape, self._dtype.numpy, data, before * item, byte_strides
        )
        return view if span == self.size and before == 0 else view.copy()

    def __array__(self, dtype: np.dtype[Any] | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ArgumentError("a device array cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __copy__(self) -> "Array":
        """A dense array with memory of its own, as in NumPy."""
        return self._copy_to(self._device)

    def __deepcopy__(self, memo: object) -> "Array":
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        # By value, it would open a device wherever it is loaded, which hangs a forked pool.
        raise TypeError("a device array cannot be pickled; pickle its .numpy() copy")

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array with no axes has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __eq__(self, other: object) -> NoReturn:
        # Python's default compares identities, so equal arrays would quietly differ.
        raise TypeError("device arrays cannot be compared; compare their .numpy() copies")

    def __getitem__(self, key: _Index | tuple[_Index, ...]) -> "Array":
        shape, strides, offset, axis = [], [], self._offset, 0
        for index in one_index_an_axis(key, self.ndim):
            if index is None:
                shape.append(1)
                strides.append(0)
                continue
            extent, stride = self._shape[axis], self._strides[axis]
            if isinstance(index, slice):
                kept = range(extent)[index]
                shape.append(len(kept))
                strides.append(stride * kept.step if len(kept) > 1 else stride)
                offset += stride * kept.start
            elif -extent <= index < extent:
                offset += stride * (index % extent)
            else:
                raise IndexError(f"index {index} is outside axis {axis}, of size {extent}")
            axis += 1
        return self._view(shape, strides, offset)

    def __repr__(self) -> str:
        return f"<iron.Array {self._dtype.name}{list(self._shape)} on {self._device.info.name}>"

    def _copy_to(self, device: Device) -> "Array":
        return upload(self.numpy(), device)

    def _shape_from(self, sizes: Sequence[Any]) -> tuple[int, ...]:
        wanted = sizes[0] if len(sizes) == 1 else sizes
        try:
            # With no strides, NumPy checks the sizes and needs no memory.
            return tuple(np.broadcast_to(False, self._shape).reshape(wanted).shape)
        except (ValueError, TypeError) as error:
            raise ArgumentError(f"cannot reshape {self._shape} to {wanted}: {error}") from None

    def _view(self, shape: Sequence[int], strides: Sequence[int], offset: int) -> "Array":
        return Array(self._device, self._buffer, self._dtype, shape, strides, offset)

    def _note_layout(self) -> "_ironrt.Layout":
        """All that a launch sees of the array, but for its buffer."""
        byte_offset = self._offset * self._dtype.numpy.itemsize
        self._layout = (self._dtype.name, byte_offset, self._shape, self._strides)
        return self._layout

    def _tensor(self) -> _ironrt.Tensor:
        if self._whole is None:
            byte_offset = self._offset * self._dtype.numpy.itemsize
            self._whole = _ironrt.Tensor(
                self._buffer, byte_offset, self._dtype.name, self._shape, self._strides
            )
        return self._whole


def device_for_new_arrays() -> Device:
    return NO_DEVICE if is_interpreting() else current_device()


def empty(shape: Sequence[int], dtype: DType, device: Device, *, zeroed: bool = True) -> Array:
    """A dense, row-major array. Unless `zeroed`, it shows freed arrays until all is written."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    size = math.prod(shape) * dtype.numpy.itemsize
    if size > _MAX_BYTES:
        raise DeviceError(f"a {dtype.name} array of shape {tuple(shape)} fits in no memory")
    return Array(device, device.new_buffer(size, zeroed=zeroed), dtype, shape, strides)


def upload(host: HostArray, device: Device, name: str = "the array") -> Array:
    """A dense, row-major copy."""
    return _upload_as(from_numpy(host.dtype, name), host, device)


def _upload_as(dtype: DType, host: HostArray, device: Device) -> Array:
    array, offset = empty(host.shape, dtype, device, zeroed=False), 0
    for piece in pieces_of(host, dtype):
        array._buffer.upload(offset, piece.view(np.uint8))
        offset += piece.nbytes
    return array


def as_host_array(value: object, name: str = "the array") -> HostArray | None:
    """A NumPy view of a NumPy array or a DLPack producer; None for anything else."""
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            raise ArgumentError(f"{name} has masked elements; give them values with .filled()")
        return np.asarray(value)
    return dlpack.view_of(value, name) if hasattr(value, "__dlpack__") else None


def asarray(data: object, dtype: DType | None = None) -> Array:
    """Copies an array, or nested sequences, to the device, converted to `dtype` if one is given.

    The copy is dense and row-major. A device array that needs no conversion is returned as it is.
    Floats are rounded, and any other value that `dtype` cannot hold is an error.
    """
    if dtype is not None and not isinstance(dtype, DType):
        raise ArgumentError(f"dtype must be one of Iron's, such as iron.f32, not {dtype!r}")
    device = device_for_new_arrays()
    if isinstance(data, Array) and data._device is device and dtype in (None, data.dtype):
        return data
    if isinstance(data, Array) and dtype in (None, data.dtype):
        return data._copy_to(device)
    if isinstance(dtype, Format):
        raise ArgumentError(f"iron.asarray does not quantise; for {dtype.name}, use iron.quant")
    if data is None:
        raise ArgumentError("cannot make an array of None")
    given = as_host_array(data)
    try:
        host = array_of(data, dtype) if given is None else given
        if dtype is not None:
            return _upload_as(dtype, host, device)
    except (ValueError, TypeError, OverflowError) as error:
        raise ArgumentError(
            f"cannot make an array of this {type(data).__name__}: {error}"
        ) from None
    if given is None and host.dtype == np.float64:
        raise ArgumentError(
            "Python's floats are f64, which Iron does not have; pass dtype=iron.f32"
        )
    return upload(host, device)
