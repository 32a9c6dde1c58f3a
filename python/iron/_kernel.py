"""Kernels: compiling one for a call, and launching it."""

import copy
import dataclasses
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, overload

import numpy as np

from ._annotations import DTypeVar, Out, Setting, SettingAnnotation, TensorAnnotation, Tune
from ._array import Array, as_host_array
from ._device import is_interpreting
from ._dtypes import DType, from_numpy
from ._errors import ArgumentError, CompileError
from ._frontend.definition import Definition
from ._frontend.function import Function
from ._language.threads import checked_workgroup
from ._launch import Arguments, Bundle, device_for
from ._signature import Settings, Signature


class Kernel(Function):
    """A kernel, made by `@iron.kernel`."""

    def __init__(
        self,
        function: Callable[..., object],
        enclosing: Mapping[str, Any],
        threads: object = None,
        simd: object = None,
    ) -> None:
        super().__init__(function, "@iron.kernel")
        signature = Signature(self._source, enclosing)
        try:
            threads, simd = checked_workgroup(threads, simd)
        except CompileError as error:
            raise error._at(self._source.span(self._source.definition)) from None
        self._definition = Definition(
            self._name, self._source, signature, signature.tunes, threads=threads, simd=simd
        )
        self._accepted = [name for name in signature.parameters if name not in signature.tunes]
        self._bundles: dict[tuple[Setting, ...], Bundle] = {}
        self._lock = threading.Lock()

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """Runs the kernel, and returns the outputs that were left out: None, one, or a tuple.

        They are device arrays if any argument is one, and NumPy arrays otherwise.
        """
        if is_interpreting():
            return self._interpret(*args, **kwargs)
        try:
            bundle, arguments = self._prepare(*args, **kwargs)
        except CompileError as error:
            # The error shows the author's line; the frames of the compiler would only bury it.
            raise error.with_traceback(None) from None
        outputs = tuple(bundle.launch(self._name, arguments).outputs.values())
        return outputs[0] if len(outputs) == 1 else outputs or None

    def __repr__(self) -> str:
        return f"<iron.kernel {self._name}>"

    def _interpret(self, /, *args: object, **kwargs: object) -> Any:
        """As a call, but on NumPy."""
        from ._interpreter.launch import launch
        from ._interpreter.rewrite import authors_frames

        arguments = self._bind(args, kwargs)
        try:
            outputs = launch(self._definition, self._constants(arguments), arguments)
        except CompileError as error:
            raise error.with_traceback(authors_frames(error.__traceback__)) from None
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def _prepare(self, /, *args: object, **kwargs: object) -> tuple[Bundle, Arguments]:
        """The bundle that a call would launch, and its arguments by name."""
        arguments = self._bind(args, kwargs)
        constants = self._constants(arguments)
        target = device_for(arguments).info.target_json
        key = (target, *constants.values())
        if key not in self._bundles:
            # Imported late, so that programs which compile nothing do not load the compiler.
            from ._frontend.compile import compile_bundle

            with self._lock:
                if key not in self._bundles:
                    data = compile_bundle([(self._definition, constants)], [target])
                    self._bundles[key] = Bundle(data)
        return self._bundles[key], arguments

    def _override(
        self, choices: Mapping[str, int] | None = None, /, **tunes: Setting | tuple[Setting, ...]
    ) -> Self:
        """A copy with other `Tune` values or compiler `choices`, for tests and benchmarks."""
        old = self._definition
        if unknown := tunes.keys() - old.tunes.keys():
            raise ArgumentError(f"{self._name} has no Tune named {', '.join(sorted(unknown))}")
        listed = {name: Tune.__class_getitem__(values).values for name, values in tunes.items()}
        other = copy.copy(self)
        other._definition = dataclasses.replace(
            old, tunes={**old.tunes, **listed}, choices={**old.choices, **(choices or {})}
        )
        other._bundles = {}
        return other

    def _bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, object]:
        """Names each argument, and checks that it is of the right kind."""
        signature = self._definition.signature
        if len(args) > len(self._accepted):
            raise self._wrong_call(f"got {len(args)} arguments")
        given = dict(zip(self._accepted, args, strict=False))
        for name, value in kwargs.items():
            if name in signature.tunes:
                raise self._wrong_call(f"got {name}, which is a Tune and the compiler's to pick")
            if name not in signature.parameters:
                raise self._wrong_call(f"has no parameter {name}")
            if name in given:
                raise self._wrong_call(f"got {name} twice")
            given[name] = value

        arguments: dict[str, object] = {}
        for name in self._accepted:
            annotation, value = signature.parameters[name], given.get(name)
            if isinstance(annotation, SettingAnnotation):
                arguments[name] = _listed_value(name, value, annotation.values)
            elif value is None:
                if not isinstance(annotation, Out):
                    raise self._wrong_call(f"is missing {name}")
            elif isinstance(annotation, TensorAnnotation):
                arguments[name] = _as_array(name, value)
            else:
                arguments[name] = value
        return arguments

    def _constants(self, arguments: Arguments) -> Settings:
        """What the call fixes at compile time. The runtime checks shapes and all other dtypes."""
        signature = self._definition.signature
        bound: dict[DTypeVar, tuple[DType, str]] = {}
        for name, tensor in signature.tensors.items():
            array, var = arguments.get(name), tensor.dtype
            if not isinstance(var, DTypeVar) or not isinstance(array, Array | np.ndarray):
                continue
            dtype = array.dtype if isinstance(array, Array) else from_numpy(array.dtype, name)
            first, holder = bound.setdefault(var, (dtype, name))
            if dtype is not first:
                raise ArgumentError(f"{var} is {first.name} in {holder} and {dtype.name} in {name}")
            if dtype not in var.dtypes:
                listed = ", ".join(option.name for option in var.dtypes)
                raise ArgumentError(f"{name} is {dtype.name}, but {var} is one of {listed}")

        constants: dict[str, Any] = {}
        for var in signature.dtype_vars.values():
            if var not in bound:
                name = next(n for n, tensor in signature.tensors.items() if tensor.dtype == var)
                raise ArgumentError(f"{name} cannot be left out, since no other tensor gives {var}")
            constants[var.name] = bound[var][0].name
        constants.update((name, arguments[name]) for name in signature.consts)
        return constants

    def _wrong_call(self, problem: str) -> ArgumentError:
        return ArgumentError(f"{self._name} {problem}; it takes ({', '.join(self._accepted)})")


def _as_array(name: str, value: object) -> object:
    array = value if isinstance(value, Array) else as_host_array(value, name)
    if array is None:
        raise ArgumentError(
            f"{name} must be a NumPy array or an array from iron.asarray, "
            f"not {type(value).__name__}"
        )
    return array


def _listed_value(name: str, value: object, listed: Sequence[Setting]) -> Setting:
    if value is None:
        return listed[0]
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(plain, bool | int | float | str):
        for option in listed:
            if plain == option and isinstance(plain, bool) == isinstance(option, bool):
                return option
    raise ArgumentError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, listed))}")


type _Decorator = Callable[[Callable[..., object]], Kernel]


@overload
def kernel(function: Callable[..., object], /) -> Kernel: ...
@overload
def kernel(*, threads: int | None = None, simd: int | None = None) -> _Decorator: ...
def kernel(
    function: Callable[..., object] | None = None,
    /,
    *,
    threads: int | None = None,
    simd: int | None = None,
) -> Kernel | _Decorator:
    """Makes a kernel of a function. Each parameter's annotation says what it is.

    A call compiles it for the device, once for each setting of its dtypes and consts. With
    `threads`, it says what each of that many threads does, and `simd` fixes a SIMD group's width.
    """

    def decorate(function: Callable[..., object], depth: int = 1) -> Kernel:
        try:
            return Kernel(function, sys._getframe(depth).f_locals, threads, simd)
        except CompileError as error:
            raise error.with_traceback(None) from None

    return decorate if function is None else decorate(function, depth=2)
