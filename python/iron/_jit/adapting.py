"""Calls from Python that a signature has no way to describe, such as a tensor that lacks an axis.

An adapter is `adapter(call, *args, **kwargs)`. It gives `call` what a caller in C would pass, and
may return a view of what that made. It must let such arguments through as they are. Parameters
that hold indices are named beside it, each with its rule. So are flags that follow an argument.
"""

import dataclasses
import functools
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._core.arguments import name_arguments
from .._core.errors import ArgumentError
from .._core.typical import Typical
from .._runtime.array import Array, as_host_array
from .._runtime.launch import Arguments
from .growing import GrowingBundle
from .host_indices import Indices
from .kernel import Kernel
from .op import Op

type Call = Callable[..., Any]
type Flags = Mapping[str, tuple[str, Callable[[object], bool]]]
"""For a const that a call leaves out, the argument that settles it, and the test of that."""


class _AdaptedKernel(Kernel):
    def __init__(
        self, function: Call, adapter: Call | None, flags: Flags, indices: Mapping[str, Indices]
    ) -> None:
        super().__init__(function, function.__globals__)
        self._adapter = adapter or operator.call
        self._flags = flags
        accepted = list(self._definition.signature.accepted)
        self._host_indices = [(accepted.index(name), name, rule) for name, rule in indices.items()]

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        try:
            return self._adapted(super().__call__, args, kwargs)
        except TypeError:
            self._check_binding(args, kwargs)
            raise

    def _adapted(self, call: Call, args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
        signature = self._definition.signature
        for place, name, rule in self._host_indices:
            value = args[place] if place < len(args) else kwargs.get(name)
            if not rule.passes_as_is(value):
                named = name_arguments(self._name, signature, args, kwargs)
                args, kwargs = (), named | {name: rule.checked(name, named, signature)}
        if self._flags:
            call = functools.partial(self._with_flags, call)
        return self._adapter(call, *args, **kwargs)

    def _with_flags(self, call: Call, /, **given: object) -> Any:
        """An export that has only one value of a flag keeps it."""
        for flag, (name, holds) in self._flags.items():
            is_open = len(self._definition.signature.consts[flag]) > 1
            if is_open and given.get(flag) is None:
                given[flag] = holds(given.get(name))
        return call(**given)

    def _check_binding(self, args: Sequence[object], kwargs: Mapping[str, object]) -> None:
        """Python's own refusal would name the adapter, which the caller has never heard of."""
        try:
            inspect.signature(self._adapter).bind(None, *args, **kwargs)
        except TypeError as error:
            raise ArgumentError(f"wrong call of {self._name}: {error}") from None

    def _prepare(self, /, *args: object, **kwargs: object) -> tuple[GrowingBundle, Arguments]:
        prepare, prepared = super()._prepare, []
        self._adapted(lambda *a, **k: prepared.append(prepare(*a, **k)), args, kwargs)
        return prepared[0]


class _AdaptedOp(_AdaptedKernel, Op):
    pass


def adapted_kernel(
    adapter: Call | None = None, typical: Typical | None = None, **indices: Indices
) -> Callable[[Call], Kernel]:
    """In place of `@iron.kernel`."""

    def make(function: Call) -> Kernel:
        kernel = _AdaptedKernel(function, adapter, {}, indices)
        return kernel._with(dataclasses.replace(kernel._definition, typical=typical or {}))

    return make


def adapted_op(
    adapter: Call | None = None, flags: Flags | None = None, **indices: Indices
) -> Callable[[Call], Op]:
    """In place of `@iron.op`. With `flags`, the adapter passes every argument by name."""
    return lambda function: _AdaptedOp(function, adapter, flags or {}, indices)


def as_array(value: object) -> Any:
    """A device or NumPy array, or None for what the call will refuse in its own words."""
    return value if value is None or isinstance(value, Array) else as_host_array(value)


def shape_of(value: object) -> tuple[int, ...]:
    return tuple(getattr(value, "shape", ()))
