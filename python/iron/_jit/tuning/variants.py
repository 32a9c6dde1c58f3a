"""Compiles a kernel's tuned variants, and puts them among its default ones."""

import contextvars
import dataclasses
from collections.abc import Callable, Sequence

from ..._core.definition import Definition
from ..._core.errors import CompileError
from ..._core.precision import PRECISION, only_for_fast_calls, without_precision
from ..._core.signature import Settings
from ..._ir.instance import Instance
from ..._runtime.device import TIERS
from ..compile import compile_bundle
from ..packing import Contents, Json, merge, pack, unpack
from ..pool import Pool
from .families import Member
from .lookup import Tunings, tuning_of
from .table import Config, Table, Tuned

_COMPILES_AT_ONCE = 8


def compile_config(
    kernel: Definition, constants: Settings, config: Config, target: str
) -> Contents:
    """The variants of one tier, for one target. Raises CompileError if there are none."""
    if (tuning := tuning_of(kernel, config)) is None:
        raise CompileError(f"{kernel.name} does not list {config}")
    tunes = {name: (value,) for name, value in tuning.items()}
    fixed = dataclasses.replace(kernel, tunes=tunes, schedule=dict(config.schedule))
    tier = None if config.any_alignment else config.up_to
    contents = unpack(compile_bundle([Instance(fixed, constants)], [target], _ignore, tier))
    entry = entry_of(contents, kernel.name)
    usable = [
        variant
        for variant in entry.get("variants", ())
        if _rank(variant["tier"]) <= _rank(config.up_to)
        and not any(text.startswith("address(") for text in variant["arguments"])
    ]
    if not usable:
        raise CompileError(f"{kernel.name} does not fit the target")
    entry["variants"] = [variant for variant in usable if variant["tier"] == usable[0]["tier"]]
    used = {v["module"] for each in contents.manifest["entries"] for v in each["variants"]}
    return Contents(contents.manifest, {name: contents.modules[name] for name in used})


def with_tuned(bundle: bytes, instance: Instance, tables: Sequence[tuple[Member, Table]]) -> bytes:
    """`bundle` holds the instance's default variants."""
    ways = [instance.constants]
    if PRECISION in instance.constants:
        ways.append(without_precision(instance.constants))
    jobs = [
        (member, table, tuned, constants)
        for constants in ways
        for member, table in tables
        for tuned in table.variants
        if _serves(table, tuned, PRECISION in constants)
    ]
    if not jobs:
        return bundle
    with Pool(_COMPILES_AT_ONCE) as pool:
        # Each takes the caller's context, which says who is watching.
        futures = [
            pool.submit(
                contextvars.copy_context().run, _compile, instance.kernel, way, member, tuned
            )
            for member, _, tuned, way in jobs
        ]
        parts = [future.result() for future in futures]

    whole = unpack(bundle)
    entry = entry_of(whole, instance.kernel.name)
    defaults = entry["variants"]
    before: dict[int, list[Json]] = {}
    for (member, table, tuned, constants), part in zip(jobs, parts, strict=True):
        if part is None:
            continue
        # They beat the defaults of each tier that the tuned device had, and of no other. An exact
        # one does not beat a fast one.
        is_fast = PRECISION in constants
        lower = (
            i
            for i, v in enumerate(defaults)
            if _rank(v["tier"]) <= _rank(table.tier) and (is_fast or not _is_fast(v))
        )
        variants = entry_of(part, entry["name"]).pop("variants")
        if table.is_fast:
            variants = [*map(only_for_fast_calls, variants)]
        before.setdefault(next(lower, len(defaults)), []).extend(
            _restricted(variant, rules, member, defaults[0])
            for variant in variants
            if _is_fast(variant) == is_fast
            for rules in tuned.rules()
        )
    entry["variants"] = [v for i, own in enumerate(defaults) for v in (*before.get(i, ()), own)]
    return pack(merge([whole, *filter(None, parts)]))


def adding_tuned(tunings: Tunings, targets: Sequence[str]) -> Callable[[bytes, Instance], bytes]:
    """`with_tuned`, for the tables that an instance has."""
    return lambda bundle, instance: with_tuned(
        bundle, instance, tunings.tables(instance.kernel, instance.constants, targets)
    )


def entry_of(contents: Contents, name: str) -> Json:
    return next(entry for entry in contents.manifest["entries"] if entry["name"] == name)


def _serves(table: Table, tuned: Tuned, is_fast: bool) -> bool:
    """Fast variants are on fragments, so only what was tuned on those says anything about them."""
    is_on_fragments = _rank(tuned.tier or table.tier) >= _rank("coopmat")
    return table.is_fast == is_fast or (is_fast and is_on_fragments)


def _compile(
    kernel: Definition, constants: Settings, member: Member, tuned: Tuned
) -> Contents | None:
    """None if it does not suit this target or these constants."""
    try:
        part = compile_config(kernel, constants, tuned.config, member.target)
    except CompileError:
        return None
    tier = entry_of(part, kernel.name)["variants"][0]["tier"]
    # Only the work around a dot sets coopmat2 apart, and other constants may have none.
    return part if _rank(tier) >= min(_rank(tuned.tier or tier), _rank("coopmat")) else None


def _restricted(variant: Json, rules: list[str], member: Member, default: Json) -> Json:
    # The first variant's checks hold for every call, so a tuning's own become its rules.
    checks = default.get("checks", [])
    own = [check["condition"] for check in variant.get("checks", ()) if check not in checks]
    return variant | {
        "rules": [*rules, *own, *variant["rules"]],
        "requirements": variant["requirements"] | {"vendor_id": member.vendor},
        "checks": checks,
    }


def _is_fast(variant: Json) -> bool:
    return PRECISION in variant.get("constants", ())


def _rank(tier: str) -> int:
    return TIERS.index(tier)


def _ignore(warning: str) -> None:
    """The default variants have raised the kernel's warnings."""
