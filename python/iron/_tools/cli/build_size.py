"""Counts a build's compiles before it starts."""

import contextlib
import math
import random
from collections.abc import Iterator, Sequence

from ..._core.annotations import distinct, setting_of
from ..._core.definition import Definition
from ..._core.errors import ArgumentError, CompileError
from ..._core.signature import Settings
from ..._ir.instance import Instance
from ..._ir.program import Program
from .terminal import tell

MAX_COMPILES = 5000
_MOST_QUIET_COMPILES = 250
_SAMPLED_SETTINGS = 12
"""An op is traced at this many, and its other settings are taken to call as many kernels."""
_ENTRIES_NAMED = 5


def sized_instances(
    program: Program, entries: Sequence[Definition], devices: int, limit: int
) -> tuple[list[Instance], bool]:
    """All that a build needs, and whether it is large. Raises ArgumentError past `limit`.

    With no `devices`, the build writes IR, and so takes every combination of `Tune` values.
    """
    instances: list[Instance] = []
    counts: list[tuple[int, Definition]] = []
    total = 0
    for entry in entries:
        count = _estimate(entry, devices, instances)
        if total + count <= limit:
            if entry.is_op and count > _MOST_QUIET_COMPILES:  # The exact count is slow to get.
                tell(f"iron build: tracing {entry.name}, which should take {count:,} compiles")
            program.add_export(entry)
            instances += (own := list(_drained(program)))
            count = sum(_compiles_of(instance, devices) for instance in own)
        counts.append((count, entry))
        if (total := total + count) > limit:
            break
    size = f"{'about' if len(counts) == len(entries) else 'over'} {total:,} compiles"
    if devices > 1:
        size += f" ({total // devices:,} kernels for {devices} targets)"
    if total > limit:
        largest = sorted(counts, key=lambda pair: -pair[0])[:_ENTRIES_NAMED]
        lines = [
            f"this build would take {size}, and the limit is {limit:,}",
            *(f"  {entry.name}: {count:,}{_open(entry, not devices)}" for count, entry in largest),
            f"note: {_advice(largest[0][1], devices)}",
            "note: --max-compiles raises the limit",
        ]
        raise ArgumentError("\n".join(lines))
    if is_large := total > _MOST_QUIET_COMPILES:
        tell(f"iron build: {size}")
    return instances, is_large


def _drained(program: Program) -> Iterator[Instance]:
    """Its new instances, and those that their ops call."""
    while new := program.take_new():
        for instance in new:
            for index in range(len(instance.tunings)) if instance.kernel.is_op else ():
                instance.candidate(index)
            yield instance


def _compiles_of(instance: Instance, devices: int) -> int:
    return 0 if instance.kernel.is_op else devices or len(instance.tunings)


def _estimate(entry: Definition, devices: int, known: Sequence[Instance]) -> int:
    """Tracing thousands of settings to count them exactly would keep a refusal waiting."""
    signature = entry.signature.narrowed({})
    settings = list({_shared_key(entry, each): each for each in signature.settings()}.values())
    if not entry.is_op:
        return len(settings) * (devices or math.prod(map(len, entry.tunes.values())))
    if len(settings) <= _SAMPLED_SETTINGS:
        return 0
    program, seen = Program(), {_shared_key(each.kernel, each.constants) for each in known}
    counts = {}
    with contextlib.suppress(CompileError):  # The build reports it, with the calls that led there.
        program.add(entry, random.Random(0).sample(settings, _SAMPLED_SETTINGS))
        for instance in _drained(program):
            if (key := _shared_key(instance.kernel, instance.constants)) not in seen:
                counts[key] = _compiles_of(instance, devices)
    return sum(counts.values()) * len(settings) // _SAMPLED_SETTINGS


def _shared_key(entry: Definition, settings: Settings) -> tuple[object, ...]:
    """Equal for the settings that one instance may serve."""
    deferrable = entry.signature.shapeless()
    return entry.source, entry.own_name, *(v for n, v in settings.items() if n not in deferrable)


def _open_settings(entry: Definition, with_tunes: bool) -> dict[str, list[object]]:
    signature = entry.signature.narrowed({})
    settings = list(signature.settings())
    # The dtype of an absent tensor has values that no call takes.
    free = signature.free_options(signature.options)
    options = {name: distinct([each[name] for each in settings]) for name in free}
    options |= entry.tunes if with_tunes else {}
    return {name: [*map(setting_of, each)] for name, each in options.items() if len(each) > 1}


def _open(entry: Definition, with_tunes: bool) -> str:
    found = _open_settings(entry, with_tunes)
    counted = ", ".join(f"{name} ({len(values)} values)" for name, values in found.items())
    return f", with these open: {counted}" if found else ""


def _advice(entry: Definition, devices: int) -> str:
    found = _open_settings(entry, not devices)
    ways = [
        f"give iron.export only the values that you call, as in {name}={found[name][0]!r}"
        for name in sorted(found, key=lambda name: -len(found[name]))[:1]
    ]
    ways += ["name fewer targets with --target"] * (devices > 1)
    return "; or ".join([*ways, "split the entries over several bundles"])
