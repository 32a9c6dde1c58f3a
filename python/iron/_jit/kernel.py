"""Kernels: compiling one for a call, and launching it."""

import copy
import dataclasses
import sys
import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NoReturn, Self, overload

from .._core.annotations import Choice, Setting, Tune
from .._core.arguments import name_arguments
from .._core.cases import Cases
from .._core.definition import Definition, Entry
from .._core.divisible import Divisible, checked_divisible
from .._core.errors import ArgumentError, CompileError
from .._core.signature import Settings, Signature
from .._core.source import running_span
from .._core.typical import Typical, checked_typical
from .._interpreter.launch import launch as interpret
from .._interpreter.rewrite import authors_frames
from .._language.threads import checked_workgroup
from .._runtime.array import Array
from .._runtime.device import is_interpreting
from .._runtime.launch import Arguments, Launch, device_for
from .._runtime.quantised_array import ADAPTED_TYPES, QuantizedArray, unadapted
from .arguments import bind, constants_of
from .growing import GrowingBundle
from .shortcut import Keys, Shortcut
from .tuning import Tunings, note_defined

_MAX_BUNDLES = 1024
_MAX_SHORTCUTS = 1024


class Kernel(Entry):
    """A kernel, made by `@iron.kernel`."""

    _cases: Cases | None = None
    _adapt_weights: Callable[["Kernel", dict[str, Any]], Any] | None = None
    """How an entry of the library takes weights of the `ADAPTED_TYPES`."""

    def __init__(
        self,
        function: Callable[..., object],
        enclosing: Mapping[str, Any],
        threads: object = None,
        simd: object = None,
        typical: object = None,
        divisible: object = None,
    ) -> None:
        super().__init__(function, "@iron.kernel")
        signature = Signature(self._source, enclosing)
        try:
            threads, simd = checked_workgroup(threads, simd)
            ranges = checked_typical(typical, signature)
            cuts = checked_divisible(divisible, signature)
        except CompileError as error:
            raise error._at(self._source.span(self._source.definition)) from None
        self._definition = Definition(
            self._name,
            self._source,
            signature,
            signature.tunes,
            typical=ranges,
            divisible=cuts,
            threads=threads,
            simd=simd,
            tuned_as=self._name,
        )
        note_defined(self._definition)
        self._bundles: dict[tuple[Choice, ...], GrowingBundle] = {}
        self._shortcuts: dict[Hashable, Shortcut] = {}
        self._keys = Keys(signature)
        self._lock = threading.Lock()

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """Runs the kernel, and returns the outputs that were left out: None, one, or a tuple.

        They are device arrays if any argument is one, and NumPy arrays otherwise.
        """
        values = (*args, *kwargs.values()) if kwargs else args
        if not ADAPTED_TYPES.isdisjoint(map(type, values)):
            given = name_arguments(self._name, self._definition.signature, args, kwargs)
            return (self._adapt_weights or Kernel._call_unadapted)(self, given)
        if is_interpreting():
            return self._interpret(*args, **kwargs)
        key = self._keys.of(values, args, kwargs)
        try:
            shortcut = self._shortcuts.get(key)
        except TypeError:  # An array stands where a const belongs, which the long way refuses.
            shortcut = None
        if shortcut and (made := shortcut.take(values)) is not None:
            return made[0] if len(made) == 1 else made or None
        try:
            bundle, arguments = self._prepare(*args, **kwargs)
            launch = bundle.launch(self._name, arguments)
        except CompileError as error:
            # The error shows the author's line; the frames of the compiler would only bury it.
            raise error.with_traceback(None) from None
        if key is not None:
            given = dict(zip(self._keys.names, args, strict=False)) | kwargs
            self._keep_shortcut(key, bundle, given, arguments, launch)
        outputs = tuple(launch.outputs.values())
        return outputs[0] if len(outputs) == 1 else outputs or None

    def __repr__(self) -> str:
        return f"<iron.kernel {self._name}>"

    def _call_unadapted(self, given: Arguments) -> Any:
        return self(**{name: unadapted(name, value) for name, value in given.items()})

    def _interpret(self, /, *args: object, **kwargs: object) -> Any:
        arguments = bind(self._name, self._definition.signature, args, kwargs)
        constants = constants_of(self._definition.signature, arguments)
        try:
            outputs = self._run_on_numpy(constants, arguments)
        except CompileError as error:
            raise error.with_traceback(authors_frames(error.__traceback__)) from None
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def _run_on_numpy(self, constants: Settings, arguments: Arguments) -> list[Any]:
        return interpret(self._definition, constants, arguments)

    def __getitem__(self, grid: object) -> NoReturn:
        raise ArgumentError(
            f"{self._name} takes no grid: it declares its own with iron.grid, "
            f"so call {self._name}(...)"
        )

    def _prepare(self, /, *args: object, **kwargs: object) -> tuple[GrowingBundle, Arguments]:
        """The bundle that a call would launch, and its arguments by name."""
        signature = self._definition.signature
        arguments = bind(self._name, signature, args, kwargs)
        constants = constants_of(signature, arguments)
        bundle = self._bundle(constants, device_for(arguments).info.target_json)
        return bundle, signature.as_passed(arguments, constants)

    def _bundle(self, constants: Settings, target: str) -> GrowingBundle:
        key = (target, *constants.values())
        with self._lock:
            # Taking it out and putting it back keeps the dict in the order of use.
            known = self._bundles.pop(key, None)
            if known is None or not known.reads.are_current():
                known = GrowingBundle(self._definition, constants, target, Tunings())
            self._bundles[key] = known
            if len(self._bundles) > _MAX_BUNDLES:
                del self._bundles[next(iter(self._bundles))]
        return known

    def _keep_shortcut(
        self,
        key: Hashable,
        bundle: GrowingBundle,
        given: Arguments,
        arguments: Arguments,
        launch: Launch,
    ) -> None:
        if not any(isinstance(value, Array) for value in given.values()):
            return
        if any(isinstance(made, QuantizedArray) for made in launch.outputs.values()):
            return  # A shortcut makes only dense outputs.
        with self._lock:
            if len(self._shortcuts) >= _MAX_SHORTCUTS:
                del self._shortcuts[next(iter(self._shortcuts))]
            self._shortcuts[key] = Shortcut(bundle, self._name, given, arguments, launch)

    def _with(self, definition: Definition) -> Self:
        other = copy.copy(self)
        other._definition, other._name = definition, definition.name
        other._keys = Keys(definition.signature)
        if definition.tuned_as:
            note_defined(definition)
        other._bundles, other._shortcuts, other._lock = {}, {}, threading.Lock()
        return other

    def _override(
        self,
        schedule: Mapping[str, Setting] | None = None,
        /,
        **tunes: Setting | tuple[Setting, ...],
    ) -> Self:
        """A copy with other `Tune` values or another schedule, for tests and benchmarks."""
        old = self._definition
        if unknown := tunes.keys() - old.tunes.keys():
            raise ArgumentError(f"{self._name} has no Tune named {', '.join(sorted(unknown))}")
        listed = {name: Tune.__class_getitem__(values).values for name, values in tunes.items()}
        schedule = {**old.schedule, **(schedule or {})}
        new = dataclasses.replace(old, tunes={**old.tunes, **listed}, schedule=schedule)
        return self._with(dataclasses.replace(new, tuned_as=None))


type _Decorator = Callable[[Callable[..., object]], Kernel]


@overload
def kernel(function: Callable[..., object], /) -> Kernel: ...
@overload
def kernel(
    *,
    threads: int | None = None,
    simd: int | None = None,
    typical: Typical | None = None,
    divisible: Divisible | None = None,
) -> _Decorator: ...
def kernel(
    function: Callable[..., object] | None = None,
    /,
    *,
    threads: int | None = None,
    simd: int | None = None,
    typical: Typical | None = None,
    divisible: Divisible | None = None,
) -> Kernel | _Decorator:
    """Makes a kernel of a function. Each parameter's annotation says what it is.

    A call compiles it for the device, once for each setting of its dtypes and consts. With
    `threads`, it says what each of that many threads does, and `simd` fixes a SIMD group's width.
    `typical`, such as `{"M": (1, 16)}`, tells the cost model which sizes matter most.
    `divisible`, such as `{"N": None}`, lets a call with a huge tensor be cut in pieces along `N`.
    """

    def decorate(function: Callable[..., object], depth: int = 1) -> Kernel:
        try:
            return Kernel(
                function, sys._getframe(depth).f_locals, threads, simd, typical, divisible
            )
        except CompileError as error:
            raise error._at(*running_span(sys._getframe(depth))).with_traceback(None) from None

    return decorate if function is None else decorate(function, depth=2)
