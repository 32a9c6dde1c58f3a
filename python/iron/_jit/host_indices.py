"""Indices and lengths from the host, which are checked, and narrowed to suit every device."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from .._core.annotations import DTypeVar
from .._core.axes import MAX_INDEX
from .._core.errors import ArgumentError
from .._core.signature import Signature
from .._runtime.array import Array, HostArray, as_host_array

ANY_I32 = range(-MAX_INDEX - 1, MAX_INDEX + 1), "it must fit in i32"

type Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Indices:
    """What a parameter's integers must be, if they come from the host."""

    allowed: Callable[[Shapes], tuple[range, str]]
    """From the shapes of the call's tensors: the values, and the reason for them."""
    may_be_scalar: bool = False
    """Whether one integer, or a tensor with no axes, may stand for a tensor of one."""
    never_fall: bool = False

    def passes_as_is(self, value: object) -> bool:
        if isinstance(value, Array):
            return not self.may_be_scalar or value.ndim > 0
        return value is None

    def checked(self, name: str, arguments: Mapping[str, object], signature: Signature) -> object:
        """The argument as the entry takes it. What is not integers is left for it to refuse."""
        value = arguments[name]
        if isinstance(value, Array):
            return value[None]
        is_scalar = self.may_be_scalar and type(value) is not bool and isinstance(value, Integral)
        host = np.array(value, object) if is_scalar else as_host_array(value, name)
        if host is None or not (is_scalar or host.dtype.kind in "iu"):
            return value
        try:
            allowed, reason = self.allowed(_shapes_of(arguments, signature))
        except KeyError:
            allowed, reason = ANY_I32  # The call refuses the tensor that is missing or misshapen.
        _refuse_first(name, host, (host < allowed.start) | (host >= allowed.stop), reason)
        if self.never_fall and host.ndim == 1:
            falls = np.append(False, host[1:] < host[:-1])
            _refuse_first(name, host, falls, "it cannot be less than the bound before it")
        dtype = signature.tensors[name].dtype
        needs_i64 = isinstance(dtype, DTypeVar) and not signature.allows(dtype.name, "i32")
        return np.array(host, np.int64 if needs_i64 else np.int32, ndmin=int(self.may_be_scalar))


def _shapes_of(arguments: Mapping[str, object], signature: Signature) -> Shapes:
    """Of the tensors that have as many axes as they should."""
    shapes = {}
    for name, tensor in signature.tensors.items():
        value = arguments.get(name)
        array = value if isinstance(value, Array) else as_host_array(value, name)
        if array is not None and tensor._takes_rank(array.ndim):
            shapes[name] = array.shape
    return shapes


def _refuse_first(name: str, values: HostArray, is_wrong: HostArray, reason: str) -> None:
    if np.any(is_wrong):
        place = np.unravel_index(np.argmax(is_wrong), values.shape)
        subscript = f"[{', '.join(map(str, place))}]" if place else ""
        raise ArgumentError(f"{name}{subscript} is {values[place]}, but {reason}")


def rows_of(tensor: str, axis: int, noun: str) -> Indices:
    """Each picks one along an axis of a tensor."""

    def allowed(shapes: Shapes) -> tuple[range, str]:
        count = shapes[tensor][axis]
        return range(count), f"{tensor} has {count} {noun}, numbered from 0"

    return Indices(allowed)


def lengths_in(shapes: Shapes, tensor: str, axis: int, noun: str) -> tuple[range, str]:
    count = shapes[tensor][axis]
    return range(count + 1), f"it must be from 0 to {count}, the {noun} of {tensor}"


def bounds_in(tensor: str, axis: int, noun: str) -> Indices:
    """Where the sequences start and end that are packed along an axis of a tensor."""
    return Indices(lambda shapes: lengths_in(shapes, tensor, axis, noun), never_fall=True)
