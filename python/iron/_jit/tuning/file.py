"""The text of a tuning file."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..._core.axes import MAX_INDEX
from ..._core.errors import ArgumentError
from ..._runtime.device import TIERS
from .schedule import SCHEDULE, VERSION_1_NAMES, check_schedule, from_version_1
from .table import TOLERANCE, Box, Config, FormatTraits, Measured, Table, Tuned, factors

type Json = dict[str, Any]

VERSION = 2

_SETTINGS = (bool, int, float, str)
_TABLE_FIELDS = "kernel", "family", "tier", "constants", "formats", "device", "variants", "measured"
_VARIANT_FIELDS = ("up_to", "any_alignment", "tier", "shapes")
_MEASURED_FIELDS = ("shape", "us", "tolerance")


def read_tables(path: Path) -> list[Table]:
    """There are none if there is no file. Raises ArgumentError if it cannot be understood."""
    try:
        document = json.loads(path.read_bytes())
        if (version := _field(document, "tuning_version", int)) not in (1, VERSION):
            raise ValueError(f"its version is {version}, and this Iron reads 1 to {VERSION}")
        return [_table(table, version) for table in _field(document, "tables", list)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, RecursionError) as error:
        raise ArgumentError(f"cannot read the tuning file {path}: {error}") from None


def text_of(tables: Iterable[Table]) -> str:
    """One line a box and a shape, so that changes are easy to review."""
    ordered = sorted(tables, key=lambda table: table.key)
    return _laid_out({"tuning_version": VERSION, "tables": [*map(table_json, ordered)]}, "") + "\n"


def table_json(table: Table) -> Json:
    places = {tuned.config: str(index) for index, tuned in enumerate(table.variants)}
    formats = {name: dataclasses.asdict(traits) for name, traits in table.formats.items()}
    return {
        "kernel": table.kernel,
        "family": table.family,
        "tier": table.tier,
        "constants": table.constants,
        **({"formats": formats} if formats else {}),
        "device": table.device,
        "variants": [
            config_json(tuned.config)
            | ({"tier": tuned.tier} if tuned.tier else {})
            | {"shapes": list(tuned.boxes)}
            for tuned in table.variants
        ],
        "measured": [
            {
                "shape": row.shape,
                "us": {places[c]: float(f"{s * 1e6:.4g}") for c, s in row.seconds.items()},
            }
            | ({"tolerance": round(100 * row.tolerance, 6)} if row.tolerance != TOLERANCE else {})
            for row in table.measured
        ],
    }


def config_json(config: Config) -> Json:
    fields: Json = {"tuning": dict(config.tuning)}
    if config.schedule:
        fields["schedule"] = dict(config.schedule)
    if config.up_to != TIERS[-1]:
        fields["up_to"] = config.up_to
    if config.any_alignment:
        fields["any_alignment"] = True
    return fields


def read_config(node: object, version: int = VERSION) -> Config:
    if version == 1:
        choices = _mapping(node, "choices", (int,), {})
        _check_names(choices, tuple(VERSION_1_NAMES))
        schedule = from_version_1(choices)
    else:
        schedule = _mapping(node, "schedule", _SETTINGS, {})
        _check_names(schedule, tuple(SCHEDULE))
    check_schedule(schedule)
    return Config(
        tuple(sorted(_mapping(node, "tuning", _SETTINGS).items())),
        tuple(sorted(schedule.items())),
        _tier(node, "up_to", TIERS[-1]),
        _field(node, "any_alignment", bool, False),
    )


def _table(node: object, version: int) -> Table:
    _check_names(node, _TABLE_FIELDS)
    fields = "tuning", "choices" if version == 1 else "schedule", *_VARIANT_FIELDS
    variants = [
        Tuned(
            read_config(variant, version),
            _tier(variant, "tier") if "tier" in variant else None,
            [_box(box) for box in _field(variant, "shapes", list)],
        )
        for variant in _records(node, "variants", fields)
    ]
    configs = {str(index): tuned.config for index, tuned in enumerate(variants)}
    measured = [
        Measured(
            _shape(row),
            {
                configs[index]: us / 1e6
                for index, us in _mapping(row, "us", (int, float)).items()
                if index in configs and 0 < us < math.inf
            },
            _tolerance(row),
        )
        for row in _records(node, "measured", _MEASURED_FIELDS, [])
    ]
    return Table(
        _field(node, "kernel", str),
        _field(node, "family", str),
        _tier(node, "tier"),
        _mapping(node, "constants", _SETTINGS),
        variants,
        measured,
        _field(node, "device", str, ""),
        {name: _traits(each) for name, each in _field(node, "formats", dict, {}).items()},
    )


def _shape(row: object) -> Json:
    shape = _mapping(row, "shape", (int,))
    if any(size > MAX_INDEX for size in shape.values()):
        raise ValueError(f"{json.dumps(shape):.80} has a size that no tensor can have")
    return shape


def _tolerance(row: Json) -> float:
    percent = row.get("tolerance", 100 * TOLERANCE)
    if not isinstance(percent, int | float) or not 0 <= percent < 2**16:
        raise ValueError(f'expected a percentage for "tolerance" in {json.dumps(row):.80}')
    return percent / 100


def _traits(node: object) -> FormatTraits:
    bits = node.get("bits_per_weight") if isinstance(node, dict) else None
    if not isinstance(bits, int | float) or not 0 <= bits < 2**16:
        raise ValueError(f'expected a number for "bits_per_weight" in {json.dumps(node):.80}')
    return FormatTraits(bits, _field(node, "slices", int))


def _box(node: object) -> Box:
    def is_range(ends: object) -> bool:
        return (
            isinstance(ends, list)
            and len(ends) == 2
            and all(end is None or (type(end) is int and 0 <= end < 2**63) for end in ends)
        )

    if not isinstance(node, dict) or not all(
        is_range(ends) and len(factors(quantity)) <= 3 for quantity, ends in node.items()
    ):
        raise ValueError(f'{json.dumps(node)} is not a box, such as {{"M * N": [17, null]}}')
    return {quantity: (low, high) for quantity, (low, high) in node.items()}


def _records(node: object, name: str, known: tuple[str, ...], default: object = None) -> list[Any]:
    records: list[Any] = _field(node, name, list, default)
    for record in records:
        _check_names(record, known)
    return records


def _check_names(node: object, known: tuple[str, ...]) -> None:
    """A misspelt field would otherwise take its default."""
    for name in node if isinstance(node, dict) else ():
        if name not in known:
            raise ValueError(f"{json.dumps(name):.80} is not one of {', '.join(known)}")


def _field(node: object, name: str, kind: type, default: object = None) -> Any:
    value = node.get(name, default) if isinstance(node, dict) else None
    if type(value) is not kind:
        raise ValueError(f'expected "{name}", of type {kind.__name__}, in {json.dumps(node):.80}')
    return value


def _mapping(node: object, name: str, kinds: tuple[type, ...], default: object = None) -> Json:
    values: Json = _field(node, name, dict, default)
    for key, value in values.items():
        if type(value) not in kinds or (type(value) is int and abs(value) >= 2**63):
            raise ValueError(f'"{key}" in "{name}" cannot be {json.dumps(value):.80}')
    return values


def _tier(node: object, name: str, default: str | None = None) -> str:
    if (tier := _field(node, name, str, default)) not in TIERS:
        raise ValueError(f'"{name}" is {json.dumps(tier)}, not one of {", ".join(TIERS)}')
    return str(tier)


def _laid_out(value: object, indent: str) -> str:
    def is_long(item: object) -> bool:
        return isinstance(item, list) and any(isinstance(each, Mapping) for each in item)

    inner = indent + "  "
    if isinstance(value, list) and is_long(value):
        lines, ends = [_laid_out(item, inner) for item in value], "[]"
    elif isinstance(value, dict) and any(map(is_long, value.values())):
        lines, ends = [f"{json.dumps(k)}: {_laid_out(v, inner)}" for k, v in value.items()], "{}"
    else:
        return json.dumps(value)
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{ends[1]}"
