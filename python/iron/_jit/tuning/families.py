"""Which family a target belongs to. A family is named after its built-in profile."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._runtime.device import TIERS

_AMD, _INTEL, _MESA = 0x1002, 0x8086, 0x10005

# Newer families come first, since a variant can tell devices apart only by vendor and needs.
_VENDORS = {
    "nvidia": 0x10DE,
    "amd-rdna4": _AMD,
    "amd-rdna3": _AMD,
    "amd-rdna2": _AMD,
    "intel-xe2": _INTEL,
    "intel-arc-a": _INTEL,
    "lavapipe": _MESA,
    "lavapipe-16": _MESA,
    "lavapipe-4": _MESA,
    "mali": 0x13B5,
    "apple": 0x106B,
    "adreno": 0x5143,
}
PROFILE_COUNT = len(_VENDORS) + 1
"""Of the target `vulkan`, which also has the floor."""


@dataclass(frozen=True)
class Member:
    """A target that has a family."""

    target: str
    family: str
    vendor: int
    tier: str | None = None
    """None for a profile or a report, whose bundle may run under any `IRON_TIER`."""
    highest: str = TIERS[-1]
    """It has no tier above this."""


def members(target: str) -> list[Member]:
    """For a target as the compiler takes it. One that the compiler would refuse has none."""
    if target == "vulkan" or target in _VENDORS:
        return [
            Member(name, name, id) for name, id in _VENDORS.items() if target in (name, "vulkan")
        ]
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        facts = json.loads(target if target.startswith("{") else Path(target).read_bytes())
        if vendor := _first(facts, "vendor_id") or _first(facts, "vendorID"):
            tier = None if "capabilities" in facts else _tier(facts)
            has_coopmat2 = _first(facts, "VK_NV_cooperative_matrix2") is not None
            highest = tier or ("coopmat2" if has_coopmat2 else "coopmat")
            return [Member(target, _family(int(vendor), facts), int(vendor), tier, highest)]
    return []


def _family(vendor: int, facts: Any) -> str:
    operands = {shape["a"] for shape in _first(facts, "fragments") or ()}
    width = _first(facts, "preferred") or _first(facts, "minSubgroupSize") or 0
    if vendor == _AMD:
        return "amd-rdna4" if "bf16" in operands else "amd-rdna3" if operands else "amd-rdna2"
    if vendor == _INTEL:
        return "intel-xe2" if width >= 16 else "intel-arc-a"
    if vendor == _MESA:
        return f"lavapipe-{width}" if width in (4, 16) else "lavapipe"
    return next((name for name, id in _VENDORS.items() if id == vendor), f"vendor-{vendor:#06x}")


def _tier(facts: Any) -> str:
    return next(tier for tier in TIERS[::-1] if tier not in facts.get("withheld_tiers", ()))


def _first(node: Any, key: str) -> Any:
    return next(_values(node, key), None)


def _values(node: Any, key: str) -> Iterator[Any]:
    if isinstance(node, dict) and key in node:
        yield node[key]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _values(child, key)
