"""Tables as the text of a tuning file. The compiler reads and checks files, in any version."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ... import _compiler
from ..._core.errors import ArgumentError
from ..._runtime.device import TIERS
from .table import TOLERANCE, Config, Measured, Table, Tuned

type Json = dict[str, Any]

VERSION = 2


def read_tables(path: Path) -> list[Table]:
    """There are none if there is no file. Raises ArgumentError if it cannot be understood."""
    try:
        return [table_of(json.loads(text)) for text in _compiler.read_tables(os.fsencode(path))]
    except RuntimeError as error:
        raise ArgumentError(str(error)) from None


def text_of(tables: Iterable[Table]) -> str:
    """One line a box and a shape, so that changes are easy to review."""
    ordered = sorted(tables, key=lambda table: table.key)
    return _laid_out({"tuning_version": VERSION, "tables": [*map(table_json, ordered)]}, "") + "\n"


def table_json(table: Table) -> Json:
    places = {tuned.config: str(index) for index, tuned in enumerate(table.variants)}
    return {
        "kernel": table.kernel,
        "family": table.family,
        "tier": table.tier,
        "constants": table.constants,
        **({"formats": table.formats} if table.formats else {}),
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


def config_of(fields: Json) -> Config:
    return Config(
        tuple(sorted(fields["tuning"].items())),
        tuple(sorted(fields.get("schedule", {}).items())),
        fields.get("up_to", TIERS[-1]),
        fields.get("any_alignment", False),
    )


def table_of(fields: Json) -> Table:
    variants = [
        Tuned(
            config_of(variant),
            variant.get("tier"),
            [{name: (low, high) for name, (low, high) in box.items()} for box in variant["shapes"]],
        )
        for variant in fields["variants"]
    ]
    configs = {str(index): tuned.config for index, tuned in enumerate(variants)}
    measured = [
        Measured(
            row["shape"],
            {configs[i]: us / 1e6 for i, us in row["us"].items() if i in configs and us > 0},
            row.get("tolerance", 100 * TOLERANCE) / 100,
        )
        for row in fields.get("measured", ())
    ]
    kernel, family, tier, constants = (fields[n] for n in ("kernel", "family", "tier", "constants"))
    device, formats = fields.get("device", ""), fields.get("formats", {})
    return Table(kernel, family, tier, constants, variants, measured, device, formats)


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
