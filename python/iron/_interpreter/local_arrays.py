"""Shared and private arrays, which report races and reads of what nothing wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._core.dtypes import DType
from .._language.values import Shape, Space
from .numerics import Values
from .reports import element, fault
from .rewrite import Place, current_place
from .workgroup import Thread

type Index = tuple[int, ...]
type Verb = Literal["reads", "writes", "updates"]


@dataclass(frozen=True, slots=True)
class _Access:
    verb: Verb
    thread: int
    place: Place


class Local:
    """The handle of a `LocalArray`."""

    def __init__(self, shape: Shape, dtype: DType, space: Space) -> None:
        self.data = np.zeros(shape, dtype.numpy)
        self._space = space
        self._written: set[Index] = set()
        self._barriers = 0
        self._accesses: dict[Index, list[_Access]] = {}
        """Those since the last barrier. Two threads for each verb are enough to find any race."""

    def access(self, verb: Verb, indices: Sequence[int], thread: Thread) -> Index | None:
        """Checks an access, and gives the element's index unless that is outside the array."""
        index = tuple(indices)
        if not all(0 <= i < size for i, size in zip(index, self.data.shape, strict=True)):
            return None
        name = f"element {element('', index)} of a {self._space} array"
        if self._space == "shared":
            self._check_race(_Access(verb, thread.number, current_place()), index, name, thread)
        if verb != "writes" and index not in self._written:
            advice = "an array starts with no values; write it first"
            raise fault(
                f"thread {thread.number} {verb} {name} before it is written",
                advice + (", and then call iron.barrier()" if self._space == "shared" else ""),
            )
        self._written.add(index)
        return index

    def _check_race(self, new: _Access, index: Index, name: str, thread: Thread) -> None:
        if self._barriers != thread.group.barriers:
            self._barriers, self._accesses = thread.group.barriers, {}
        earlier = self._accesses.setdefault(index, [])
        for old in earlier:
            if old.thread != new.thread and (old.verb != new.verb or new.verb == "writes"):
                raise fault(
                    f"thread {new.thread} {new.verb} {name} while thread {old.thread} "
                    f"{old.verb} it",
                    "threads run in no order; put iron.barrier() between the two",
                    other=(f"thread {old.thread} {old.verb} it here", old.place),
                )
        alike = [old.thread for old in earlier if old.verb == new.verb]
        if len(alike) < 2 and new.thread not in alike:
            earlier.append(new)

    def __array__(self, dtype: np.dtype[Any] | None = None, copy: bool | None = None) -> Values:
        return np.array(self.data, dtype)
