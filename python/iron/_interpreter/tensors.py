"""The memory behind tensors, and a record of who wrote each element."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .numerics import Values
from .reports import element, fault, workgroup_name
from .rewrite import Place, current_place
from .workgroup import Thread


class Memory:
    """All that lies between an array's lowest element and its highest."""

    def __init__(self, name: str, array: Values) -> None:
        self.name = name
        self.array = array
        size = array.dtype.itemsize
        self.strides = [stride // size for stride in array.strides]
        reaches = [(n - 1) * stride for n, stride in zip(array.shape, self.strides, strict=True)]
        self.offset = -sum(reach for reach in reaches if reach < 0)
        backward = tuple(axis for axis, stride in enumerate(self.strides) if stride < 0)
        forward = np.flip(array, backward) if backward else array
        span = sum(map(abs, reaches)) + 1 if array.size else 0
        # as_strided cannot keep a dtype that is not NumPy's own.
        self.data = as_strided(forward.view(f"u{size}"), (span,), (size,)).view(array.dtype)
        self.last_write: Place = ()
        self._writes: list[_Write] = []
        self._latest = np.full(span, -1, np.int64)
        """For each element, an index into `_writes`."""

    def write(self, at: Values, values: Values, thread: Thread) -> None:
        if at.size > 1 and len(places := np.unique(at)) < at.size:
            twice = next(place for place in places if np.count_nonzero(at == place) > 1)
            raise fault(
                f"this writes {self._element(twice)} more than once",
                "the order of those writes is not fixed; to combine them, use an atomic",
            )
        bits = f"u{self.data.itemsize}"
        self.record(at, thread, changes=self.data[at].view(bits) != values.view(bits))
        self.data[at] = values

    def record(self, at: Values, thread: Thread, changes: Values | None = None) -> None:
        """Notes a write, and reports it if it races. Without `changes`, it is atomic."""
        group = thread.group
        write = _Write(thread, group.barriers, changes is None, current_place())
        latest = self._latest[at]
        for index in set(latest.tolist()) - {-1}:
            old = self._writes[index]
            if old.thread is thread or (old.is_atomic and write.is_atomic):
                continue
            clashes = latest == index
            if old.thread.group is not group:
                first, second = workgroup_name(old.thread.group.place), workgroup_name(group.place)
                writers, earlier = f"workgroups {first} and {second}", f"workgroup {first}"
                advice = "workgroups run in no order; give each element to one, or use atomics"
            elif old.barriers == write.barriers:
                # Threads may all store one result.
                clashes &= True if changes is None or old.is_atomic else changes
                earlier = f"thread {old.thread.number}"
                writers = f"threads {old.thread.number} and {thread.number}"
                advice = "give each element to one thread, or put iron.barrier() between them"
            else:
                continue
            if clashes.any():
                raise fault(
                    f"{writers} both write {self._element(at[clashes][0])}",
                    advice,
                    other=(f"{earlier} wrote it here", old.place),
                )
        self._latest[at] = len(self._writes)
        self._writes.append(write)
        self.last_write = write.place

    def unwritten(self) -> Values:
        """The index of each element of the array that nothing wrote."""
        return np.argwhere(self._latest[self._places()] < 0)

    def _places(self) -> Values:
        axes: Sequence[Values] = np.indices(self.array.shape, sparse=True)
        places = sum(axis * stride for axis, stride in zip(axes, self.strides, strict=True))
        return np.asarray(self.offset + places)

    def _element(self, place: Any) -> str:
        return element(self.name, np.argwhere(self._places() == place)[0])


@dataclass(frozen=True, slots=True)
class _Write:
    thread: Thread
    barriers: int
    is_atomic: bool
    place: Place


@dataclass(frozen=True)
class View:
    """The handle of a tensor."""

    memory: Memory = field(repr=False)
    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]

    def locate(self, indices: Sequence[Values]) -> tuple[Values, Values]:
        """Which of the elements that broadcast indices name are inside, and where those lie."""
        inside, at = np.asarray(True), np.asarray(self.offset, np.int64)
        for index, size, stride in zip(indices, self.sizes, self.strides, strict=True):
            inside = inside & (index >= 0) & (index < size)
            at = at + index.astype(np.int64) * stride
        return np.asarray(inside), np.asarray(at)[inside]

    def read(self, indices: Sequence[Values], pad: Values | int) -> Values:
        inside, at = self.locate(indices)
        values = np.full(inside.shape, pad, self.memory.data.dtype)
        values[inside] = self.memory.data[at]
        return values

    def write(self, indices: Sequence[Values], values: Values, thread: Thread) -> None:
        inside, at = self.locate(indices)
        self.memory.write(at, values[inside], thread)

    def __repr__(self) -> str:
        return f"\n{self.read(np.indices(self.sizes, sparse=True), 0)}"
