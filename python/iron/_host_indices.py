"""Indices and lengths from the host, which are checked, and narrowed to suit every device."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ._array import HostArray, as_host_array
from ._axes import MAX_INDEX
from ._errors import ArgumentError

ANY_I32 = range(-MAX_INDEX - 1, MAX_INDEX + 1), "it must fit in i32"

type Arguments = Mapping[str, Any]


@dataclass(frozen=True)
class Indices:
    """What a parameter's integers must be, if they come from the host."""

    allowed: Callable[[Arguments], tuple[range, str]]
    """From the call's arguments by name: the values, and the reason for them."""
    may_be_scalar: bool = False
    """Whether one integer may stand for a tensor of one."""
    never_fall: bool = False

    def checked(self, name: str, arguments: Arguments) -> object:
        """The argument as i32. What is not integers is left for the call to refuse."""
        value = arguments[name]
        is_scalar = self.may_be_scalar and type(value) is not bool and isinstance(value, Integral)
        host = np.array(value, object) if is_scalar else as_host_array(value, name)
        if host is None or not (is_scalar or host.dtype.kind in "iu"):
            return value
        try:
            allowed, reason = self.allowed(arguments)
        except (KeyError, AttributeError, IndexError):
            allowed, reason = ANY_I32  # The call refuses the tensor that is missing or misshapen.
        _refuse_first(name, host, (host < allowed.start) | (host >= allowed.stop), reason)
        if self.never_fall and host.ndim == 1:
            falls = np.append(False, host[1:] < host[:-1])
            _refuse_first(name, host, falls, "it cannot be less than the bound before it")
        return np.array(host, np.int32, ndmin=int(self.may_be_scalar))


def _refuse_first(name: str, values: HostArray, is_wrong: HostArray, reason: str) -> None:
    if np.any(is_wrong):
        place = np.unravel_index(np.argmax(is_wrong), values.shape)
        subscript = f"[{', '.join(map(str, place))}]" if place else ""
        raise ArgumentError(f"{name}{subscript} is {values[place]}, but {reason}")


def size_of(arguments: Arguments, tensor: str, axis: int) -> int:
    return int(arguments[tensor].shape[axis])


def rows_of(tensor: str, axis: int, noun: str) -> Indices:
    """Each picks one along an axis of a tensor."""

    def allowed(arguments: Arguments) -> tuple[range, str]:
        count = size_of(arguments, tensor, axis)
        return range(count), f"{tensor} has {count} {noun}, numbered from 0"

    return Indices(allowed)


def lengths_in(arguments: Arguments, tensor: str, axis: int, noun: str) -> tuple[range, str]:
    count = size_of(arguments, tensor, axis)
    return range(count + 1), f"it must be from 0 to {count}, the {noun} of {tensor}"


def bounds_in(tensor: str, axis: int, noun: str) -> Indices:
    """Where the sequences start and end that are packed along an axis of a tensor."""
    return Indices(lambda arguments: lengths_in(arguments, tensor, axis, noun), never_fall=True)
