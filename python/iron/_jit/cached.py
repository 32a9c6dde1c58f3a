"""Compiles an instance for one device, through the disk cache.

The key is the traced IR, not the source, so it covers whatever Python ran at compile time. It has
only the first candidate; an entry lists the others that the compiler read, which must match too.
"""

import contextlib
import functools
import hashlib
import importlib.util
import json
import os
import warnings

from .._core.errors import CompileError
from .._ir.instance import Instance
from . import cache
from .tuning.lookup import Tunings, tuning_of
from .watch import watcher


def compile_cached(instance: Instance, target: str, tunings: Tunings) -> bytes:
    """The bytes of a `.vkpack` for a device's JSON."""
    tables = tunings.tables(instance.kernel, instance.constants, [target])
    tuned = [(table.tier, table.is_fast, table.variants) for _, table in tables]
    # An export may narrow the values that a table can use.
    used = [tuning_of(instance.kernel, each.config) for _, t in tables for each in t.variants]
    places = [instance.tunings.index(tuning) for tuning in used if tuning is not None]
    first = instance.candidate(0).digest()
    facts = _compiler_build(), target, len(instance.tunings), first, tuned, places
    key = hashlib.sha256(repr(facts).encode()).digest()
    if watcher.get() is None and (stored := cache.load(key)):
        header, _, bundle = stored.partition(b"\n")
        if all(instance.candidate(i).digest().hex() == known for i, known in json.loads(header)):
            return bundle

    # Imported late, since they load the compiler.
    from .compile import compile_bundle
    from .tuning.variants import with_tuned

    raised: list[str] = []
    bundle = with_tuned(compile_bundle([instance], [target], raised.append), instance, tables)
    for index in places:
        with contextlib.suppress(CompileError):
            instance.candidate(index)
    for warning in raised:
        warnings.warn(warning, stacklevel=1)
    if not raised:  # A hit would hide them.
        others = [(index, op.digest().hex()) for index, op in instance.traced.items() if index]
        cache.store(key, json.dumps(others).encode() + b"\n" + bundle)
    return bundle


@functools.cache
def _compiler_build() -> tuple[object, ...]:
    """Tells one build from another, without reading its many megabytes."""
    spec = importlib.util.find_spec("iron._compiler")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("this installation of Iron lacks iron._compiler")
    status = os.stat(spec.origin)
    return os.path.realpath(spec.origin), status.st_size, status.st_mtime_ns
