"""Copies of a call's arrays, laid out as a device would have them.

Kernels run on the copies, so a call that fails changes nothing.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .._runtime.array import Array
from .._runtime.no_device import NO_DEVICE
from .._runtime.quantised_array import stored
from .._runtime.staging import is_same_view, stage
from .numerics import Values


class Staging:
    def __init__(self, given: Mapping[str, Array | Values], written: Sequence[str]) -> None:
        self._given = given
        self._written = written
        hosts = {name: array for name, array in given.items() if isinstance(array, np.ndarray)}
        staged = stage(hosts, [name for name in written if name in hosts], NO_DEVICE)
        buffered = {n: stored(a) if isinstance(a, Array) else staged[n] for n, a in given.items()}
        self._images: dict[object, Values] = {}
        """The bytes of each buffer, as far as the call's arrays reach."""
        for array in sorted(buffered.values(), key=_end, reverse=True):
            if array._buffer not in self._images:
                image = self._images[array._buffer] = np.empty(_end(array), np.uint8)
                array._buffer.download(0, image)
        self.arrays = {name: self._view(array) for name, array in buffered.items()}
        """A quantised one is its words."""

    def overlaps(self) -> Iterator[tuple[str, str, bool]]:
        """Each output with each tensor that it overlaps, and whether they are one view."""
        for name, other in itertools.product(self._written, self.arrays):
            first, second = self.arrays[name], self.arrays[other]
            if name != other and np.shares_memory(first, second):
                yield name, other, is_same_view(first, second)

    def commit(self) -> None:
        for name in self._written:
            if isinstance(given := self._given[name], Array):
                given._buffer.upload(0, self._images[given._buffer])
            else:
                given[...] = self.arrays[name]

    def _view(self, array: Array) -> Values:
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
