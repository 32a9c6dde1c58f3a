"""Counts a build's compiles before it starts, without tracing any kernel."""

import contextlib
import math
import random
from collections.abc import Sequence

from ..._core.annotations import distinct, setting_of
from ..._core.definition import Definition
from ..._core.errors import ArgumentError, CompileError
from ..._core.signature import Settings, combinations
from ..._jit.tuning.families import PROFILE_COUNT
from ..._language.captured.reads import Reads
from ..._op.trace import trace_paths
from .terminal import tell

MAX_COMPILES = 5000
_MOST_QUIET_COMPILES = 250
_SAMPLED_SETTINGS = 12
"""An op is traced at this many, and its other settings are taken to call as many kernels."""
_ENTRIES_NAMED = 5


def announce_size(entries: Sequence[Definition], targets: Sequence[str] | None, limit: int) -> bool:
    """Tells of a large build, and returns whether it is one. Raises ArgumentError past `limit`.

    With no `targets`, the build writes IR, and so takes every combination of `Tune` values.
    """
    profiles = sum(PROFILE_COUNT if target == "vulkan" else 1 for target in targets or ())
    seen: set[tuple[object, ...]] = set()
    counts: list[tuple[int, Definition]] = []
    total = 0
    for entry in entries:
        if total > limit:
            break
        count = _kernel_count(entry, seen) * (profiles or math.prod(map(len, entry.tunes.values())))
        counts.append((count, entry))
        total += count
    size = f"{'about' if len(counts) == len(entries) else 'over'} {total:,} compiles"
    if profiles > 1:
        size += f" ({total // profiles:,} kernels for {profiles} targets)"
    if total > limit:
        largest = sorted(counts, key=lambda pair: -pair[0])[:_ENTRIES_NAMED]
        lines = [
            f"this build would take {size}, and the limit is {limit:,}",
            *(f"  {entry.name}: {count:,}{_open(entry, not profiles)}" for count, entry in largest),
            f"note: {_advice(largest[0][1], profiles)}",
            "note: --max-compiles raises the limit",
        ]
        raise ArgumentError("\n".join(lines))
    if is_large := total > _MOST_QUIET_COMPILES:
        tell(f"iron build: {size}")
    return is_large


def _kernel_count(entry: Definition, seen: set[tuple[object, ...]]) -> int:
    settings = list(entry.signature.narrowed({}).settings())
    if not entry.is_op or not settings:
        return len(settings)
    sample = random.Random(0).sample(settings, min(len(settings), _SAMPLED_SETTINGS))
    return sum(_new_callees(entry, each, seen) for each in sample) * len(settings) // len(sample)


def _new_callees(op: Definition, constants: Settings, seen: set[tuple[object, ...]]) -> int:
    """The kernels, each at one setting, that an op calls and that are not in `seen` yet."""
    count = 0
    with contextlib.suppress(CompileError):  # The build reports it, with the calls that led there.
        paths = (p for t in combinations(op.tunes) for p in trace_paths(op, constants, t, Reads()))
        for step in (step for path in paths for step in path.steps):
            callee = step.callee._definition
            for way in step.settings:
                if (key := (step.callee, *way.values())) not in seen:
                    seen.add(key)
                    count += _new_callees(callee, way, seen) if callee.is_op else 1
    return count


def _open_settings(entry: Definition, with_tunes: bool) -> dict[str, list[object]]:
    signature = entry.signature.narrowed({})
    settings = list(signature.settings())
    # The dtype of an absent tensor has values that no call takes.
    options = {name: distinct([each[name] for each in settings]) for name in signature.options}
    options |= entry.tunes if with_tunes else {}
    return {name: [*map(setting_of, each)] for name, each in options.items() if len(each) > 1}


def _open(entry: Definition, with_tunes: bool) -> str:
    found = _open_settings(entry, with_tunes)
    counted = ", ".join(f"{name} ({len(values)} values)" for name, values in found.items())
    return f", with these open: {counted}" if found else ""


def _advice(entry: Definition, profiles: int) -> str:
    found = _open_settings(entry, not profiles)
    ways = [
        f"give iron.export only the values that you call, as in {name}={found[name][0]!r}"
        for name in sorted(found, key=lambda name: -len(found[name]))[:1]
    ]
    ways += ["name fewer targets with --target"] * (profiles > 1)
    return "; or ".join([*ways, "split the entries over several bundles"])
