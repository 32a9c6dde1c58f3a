"""The fields of `#iron.schedule`, as the tuner and tuning files know them."""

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
