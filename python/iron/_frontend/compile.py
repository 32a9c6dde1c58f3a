"""Compiles kernels to a bundle, or writes their IR."""

import functools
import os
from collections.abc import Iterable, Sequence

from .. import _compiler
from .._errors import ArgumentError, CompileError
from .._signature import Settings, combinations
from .definition import Definition
from .ir import Module
from .observer import Observer
from .trace import trace

type Instance = tuple[Definition, Settings]
"""A kernel at one setting of its dtype variables and consts."""


def every_instance(kernels: Iterable[Definition]) -> list[Instance]:
    return [(kernel, setting) for kernel in kernels for setting in kernel.signature.settings()]


def compile_bundle(instances: Iterable[Instance], targets: Sequence[str]) -> bytes:
    """The bytes of a `.vkpack`. A target is a name, a path or a device's JSON."""
    try:
        bundle = _compiler.BundleBuilder([os.fsencode(target) for target in targets])
    except RuntimeError as error:
        raise ArgumentError(str(error)) from None
    for kernel, constants in instances:
        _add(bundle, kernel, constants)
    try:
        return bundle.finish()
    except RuntimeError as error:
        raise CompileError(str(error)) from None


def emit_ir(instances: Iterable[Instance]) -> str:
    """Every candidate, best first, as `iron-compile` takes them."""
    module = Module()
    for kernel, constants in instances:
        for tuning in combinations(kernel.tunes):
            trace_candidate(module, kernel, constants, tuning)
    return module.handle.print()


def _add(bundle: _compiler.BundleBuilder, kernel: Definition, constants: Settings) -> None:
    module, tunings = Module(), list(combinations(kernel.tunes))

    @functools.cache
    def candidate(index: int) -> _compiler.Operation | None:
        return (
            trace_candidate(module, kernel, constants, tunings[index])
            if index < len(tunings)
            else None
        )

    candidate(0)  # Most slips show here, before the compiler starts.
    if not bundle.add(candidate):
        raise module.failure(kernel.source.span(kernel.source.definition))


def trace_candidate(
    module: Module,
    kernel: Definition,
    constants: Settings,
    tuning: Settings,
    observer: Observer | None = None,
) -> _compiler.Operation:
    try:
        return trace(module, kernel, constants, tuning, observer or Observer())
    except CompileError as error:
        if settings := {**constants, **tuning}:
            values = ", ".join(f"{name}={value}" for name, value in settings.items())
            error._notes += (f"while compiling {kernel.name} with {values}",)
        raise
