"""The memory behind tensors, and a record of who wrote each element."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .numerics import Values
from .reports import element, fault, workgroup_name
from .rewrite import Place, current_place
from .workgroup import Thread


@dataclass(frozen=True, slots=True)
class _Write:
    thread: Thread
    barriers: int
    place: Place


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
        self._last_plain, self._first_atomic = np.full((2, span), -1, np.int32)
        """For each element, an index into `_writes`, or -1."""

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
        write = _Write(thread, thread.group.barriers, current_place())
        self._check(write, at, self._last_plain, changes)
        if changes is None:
            self._first_atomic[at[self._first_atomic[at] < 0]] = len(self._writes)
        else:
            self._check(write, at, self._first_atomic, None)
            self._last_plain[at] = len(self._writes)
        self._writes.append(write)
        self.last_write = write.place

    def unwritten(self) -> Values:
        """The index of each element of the array that nothing wrote."""
        return np.argwhere(self._last_plain[self._places()] < 0)

    def _check(self, new: _Write, at: Values, earlier: Values, changes: Values | None) -> None:
        indices, group = earlier[at], new.thread.group
        for index in set(indices.tolist()) - {-1}:
            old, clashes = self._writes[index], indices == index
            if old.thread.group is not group:
                kind, names = (
                    "workgroup",
                    [workgroup_name(w.thread.group.place) for w in (old, new)],
                )
                advice = "give each element to one, or use atomics"
            elif old.thread is not new.thread and old.barriers == new.barriers:
                kind, names = "thread", [str(w.thread.number) for w in (old, new)]
                advice = "give each element to one, or put iron.barrier() between them"
                if changes is not None:
                    clashes &= changes  # Threads may all store one result.
            else:
                continue
            if clashes.any():
                raise fault(
                    f"{kind}s {' and '.join(names)} both write {self._element(at[clashes][0])}",
                    f"{kind}s run in no order; {advice}",
                    other=(f"{kind} {names[0]} wrote it here", old.place),
                )

    def _places(self) -> Values:
        axes: Sequence[Values] = np.indices(self.array.shape, sparse=True)
        places = sum(axis * stride for axis, stride in zip(axes, self.strides, strict=True))
        return np.asarray(self.offset + places)

    def _element(self, place: Any) -> str:
        return element(self.name, np.argwhere(self._places() == place)[0])


@dataclass(frozen=True)
class View:
    """The handle of a tensor."""

    memory: Memory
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

    def __array__(self, dtype: np.dtype[Any] | None = None, copy: bool | None = None) -> Values:
        return np.asarray(self.read(np.indices(self.sizes, sparse=True), 0), dtype)
