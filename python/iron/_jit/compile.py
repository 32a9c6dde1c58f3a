"""Compiles kernels to a bundle, or writes their IR. Importing this loads the compiler."""

import functools
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import as_completed

from .. import _compiler
from .._core.errors import ArgumentError, CompileError
from .._ir.instance import Instance
from .lowering import Module
from .pool import Pool, worker
from .watch import watcher

# Tracing runs the user's code, which need not be safe in threads.
_tracing = threading.RLock()
os.register_at_fork(
    before=_tracing.acquire, after_in_parent=_tracing.release, after_in_child=_tracing.release
)


def compile_bundle(
    instances: Iterable[Instance],
    targets: Sequence[str],
    warn: Callable[[str], object] = warnings.warn,
    tier: str | None = None,
) -> bytes:
    """The bytes of a `.vkpack`. A target is a name, a path or a device's JSON.

    With `tier`, each target gets only its aligned variant of the best tier up to that one.
    """
    try:
        bundle = _compiler.BundleBuilder([os.fsencode(target) for target in targets])
    except RuntimeError as error:
        raise ArgumentError(str(error)) from None
    for instance in instances:
        for warning in _add(bundle, instance, tier):
            warn(instance.named_in(warning)._text("warning"))
    try:
        return bundle.finish()
    except RuntimeError as error:
        raise CompileError(str(error)) from None


def compile_parts(
    instances: Iterable[Instance],
    targets: Sequence[str],
    warn: Callable[[str], object],
    jobs: int,
    progress: Callable[[int, int], object],
    finish: Callable[[bytes, Instance], bytes] = lambda part, _: part,
) -> list[bytes]:
    """A bundle for each instance. Bundles, warnings and the error do not depend on `jobs`."""

    def compile_part(instance: Instance) -> tuple[bytes, list[str]]:
        raised: list[str] = []
        return finish(compile_bundle([instance], targets, raised.append), instance), raised

    # Threads will do, since the compiler runs without the interpreter's lock.
    with Pool(jobs) as pool:
        futures = [pool.submit(compile_part, instance) for instance in instances]
        progress(0, len(futures))
        for done, future in enumerate(as_completed(futures), 1):
            if future.exception():
                break
            progress(done, len(futures))
    parts = []
    for future in futures:  # They start in order, so a failure comes before any that is cancelled.
        part, raised = future.result()
        parts.append(part)
        for text in raised:
            warn(text)
    return parts


def emit_ir(
    instances: Iterable[Instance], progress: Callable[[int, int], object] = lambda *_: None
) -> str:
    """Every candidate, best first, as `iron-compile` takes them."""
    module = Module()
    candidates = [(each, index) for each in instances for index in range(len(each.tunings))]
    for done, (instance, index) in enumerate(candidates, 1):
        _lower(module, instance, index)
        progress(done, len(candidates))
    return module.handle.print()


def _add(
    bundle: _compiler.BundleBuilder, instance: Instance, tier: str | None
) -> list[CompileError]:
    """Returns the warnings."""
    with _tracing:
        module, span = Module(), instance.candidate(0).place[0]
    if watch := watcher.get():
        watch(instance.kernel.name, module)

    @functools.cache
    def candidate(index: int) -> _compiler.Operation | None:
        with _tracing:
            return _lower(module, instance, index) if index < len(instance.tunings) else None

    if not bundle.add(module.handle, candidate, tier, worker.stop):
        raise instance.named_in(module.failure(span))
    return module.warnings(span)


def _lower(module: Module, instance: Instance, index: int) -> _compiler.Operation:
    kernel = instance.candidate(index)
    with instance.named_in_errors(index):
        return module.add(kernel)
