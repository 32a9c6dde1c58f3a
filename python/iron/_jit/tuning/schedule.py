"""The fields of `#iron.schedule`, as the tuner and tuning files know them."""

import json
from collections.abc import Mapping

from ..._core.annotations import Setting

SCHEDULE: Mapping[str, tuple[Setting, ...]] = {
    "threads": (128, 256, 64, 512, 32),
    "subgroup_rows": (2, 4, 1, 8),
    "fragment": (1, 2),
    "workgroup_swizzle": (8, 4, 16),
    "prefetch": ("none", "all"),
    "pipeline_depth": (2,),
    "interleave_from": (1, 0, 2),
    "predicate_limit": (64, 0),
    "reuse_loads": (True,),
    "share_load_registers": (False, True),
    "separate_buffers": (True, False),
    "resident_registers": (0,),
    "vector_width": (8, 4, 16),
    "widen_operands": (False,),
    "unroll_limit": (64, 4096),
    "shuffle_operands": (True,),
}
"""The values to try besides the compiler's own."""

VERSION_1_NAMES = {
    **{name: name for name in ("threads", "subgroup_rows", "fragment", "prefetch")},
    "band": "workgroup_swizzle",
    "ahead": "pipeline_depth",
    "stagger": "interleave_from",
    "checks": "predicate_limit",
    "hold": "reuse_loads",
    "relay": "share_load_registers",
    "apart": "separate_buffers",
    "resident": "resident_registers",
    "vector": "vector_width",
    "widen": "widen_operands",
    "unroll": "unroll_limit",
    "shuffle": "shuffle_operands",
}

_COUNTS = range(2**16 + 1)
_ALLOWED = {
    **dict.fromkeys(("threads", "subgroup_rows", "vector_width"), _COUNTS[1:]),
    "pipeline_depth": (1, 2),
    "prefetch": ("none", "staged", "all"),
}


def check_schedule(schedule: Mapping[str, Setting]) -> None:
    """Raises ValueError for a value that the compiler would refuse."""
    for name, value in schedule.items():
        if type(value) is not type(SCHEDULE[name][0]) or value not in _ALLOWED.get(name, _COUNTS):
            raise ValueError(f'the schedule\'s "{name}" cannot be {json.dumps(value):.80}')


def from_version_1(choices: Mapping[str, int]) -> dict[str, Setting]:
    """Version 1 has an integer for everything, and numbers a dot's steps from 1."""
    schedule: dict[str, Setting] = {}
    for old, value in choices.items():
        name = VERSION_1_NAMES[old]
        if name == "prefetch":
            schedule[name] = {0: "none", 2: "all"}.get(value, "staged")
        elif name != "interleave_from":
            schedule[name] = type(SCHEDULE[name][0])(value)
        elif value:
            schedule[name] = value - 1
    return schedule
