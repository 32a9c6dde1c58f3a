"""Copies of a call's arrays, laid out as a device would have them.

Kernels run on the copies, so a call that fails changes nothing.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from .._array import Array
from .._errors import ArgumentError
from .numerics import Values


class Staging:
    def __init__(self, given: Mapping[str, Array | Values]) -> None:
        self._given = given
        self._images: dict[object, Values] = {}
        """The bytes of each device buffer, as far as the call's arrays reach."""
        on_device = [array for array in given.values() if isinstance(array, Array)]
        for array in sorted(on_device, key=_end, reverse=True):
            if array._buffer not in self._images:
                image = self._images[array._buffer] = np.empty(_end(array), np.uint8)
                array._buffer.download(0, image)
        self.arrays = {name: self._on_host(array) for name, array in given.items()}
        """The caller's arrays, or for those on a device views of the images."""

    def overlaps(self, written: Collection[str]) -> Iterator[tuple[str, str, bool]]:
        """Each output with each tensor that it overlaps, and whether they are one view."""
        for name, other in itertools.product(written, self.arrays):
            first, second = self.arrays[name], self.arrays[other]
            if name != other and np.shares_memory(first, second):
                yield name, other, _identity(first) == _identity(second)

    def check_writable(self, name: str) -> None:
        array = self.arrays[name]
        axes = zip(array.shape, array.strides, strict=True)
        if array.size and any(extent > 1 and stride == 0 for extent, stride in axes):
            raise ArgumentError(f"{name} is an output, but it is a broadcast view")
        if not array.flags.writeable:
            raise ArgumentError(f"{name} is an output, but it is read-only")

    def copy_of(self, name: str) -> Values:
        array = self.arrays[name]
        if isinstance(self._given[name], Array):
            return array
        return array.astype(array.dtype.newbyteorder("="), order="C")

    def commit(self, name: str, result: Values) -> None:
        given = self._given[name]
        if isinstance(given, Array):
            given._buffer.upload(0, self._images[given._buffer])
        else:
            given[...] = result

    def _on_host(self, array: Array | Values) -> Values:
        if not isinstance(array, Array):
            return array
        dtype = array.dtype.numpy
        if array.size == 0:
            return np.empty(array.shape, dtype)
        strides = [stride * dtype.itemsize for stride in array._strides]
        image = self._images[array._buffer]
        return np.ndarray(array.shape, dtype, image, array._offset * dtype.itemsize, strides)


def _end(array: Array) -> int:
    """The byte after the array's highest."""
    reaches = ((n - 1) * max(s, 0) for n, s in zip(array.shape, array._strides, strict=True))
    return (array._offset + sum(reaches) + 1) * array.dtype.numpy.itemsize if array.size else 0


def _identity(array: Values) -> object:
    strides = [s for n, s in zip(array.shape, array.strides, strict=True) if n > 1]
    return array.ctypes.data, array.dtype, array.shape, strides
