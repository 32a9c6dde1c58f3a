"""Compiles kernels to a bundle, or writes their IR. Importing this loads the compiler."""

import functools
import os
import warnings
from collections.abc import Callable, Iterable, Sequence

from .. import _compiler
from .._errors import ArgumentError, CompileError
from .instance import Instance, every_instance
from .lowering import Module

__all__ = ["compile_bundle", "emit_ir", "every_instance"]


def compile_bundle(
    instances: Iterable[Instance],
    targets: Sequence[str],
    warn: Callable[[str], object] = warnings.warn,
) -> bytes:
    """The bytes of a `.vkpack`. A target is a name, a path or a device's JSON."""
    try:
        bundle = _compiler.BundleBuilder([os.fsencode(target) for target in targets])
    except RuntimeError as error:
        raise ArgumentError(str(error)) from None
    for instance in instances:
        for warning in _add(bundle, instance):
            warn(instance.named_in(warning)._text("warning"))
    try:
        return bundle.finish()
    except RuntimeError as error:
        raise CompileError(str(error)) from None


def emit_ir(instances: Iterable[Instance]) -> str:
    """Every candidate, best first, as `iron-compile` takes them."""
    module = Module()
    for instance in instances:
        for index in range(len(instance.tunings)):
            _lower(module, instance, index)
    return module.handle.print()


def _add(bundle: _compiler.BundleBuilder, instance: Instance) -> list[CompileError]:
    """Returns the warnings."""
    module, span = Module(), instance.candidate(0).place[0]

    @functools.cache
    def candidate(index: int) -> _compiler.Operation | None:
        return _lower(module, instance, index) if index < len(instance.tunings) else None

    if not bundle.add(candidate):
        raise instance.named_in(module.failure(span))
    return module.warnings(span)


def _lower(module: Module, instance: Instance, index: int) -> _compiler.Operation:
    kernel = instance.candidate(index)
    with instance.named_in_errors(index):
        return module.add(kernel)
