"""The built-in formats, by name."""

import re

from .._core.dtypes import BY_NAME
from .._core.formats import Format
from . import _executorch, _gguf, _gptq, _mlx
from ._arguments import folded, unknown_name
from ._groups import RAGGED_SUFFIX, ragged
from ._planar import PLANAR

_GGUF = {format.name: format for format in _gguf.FORMATS}
_GROUPED = ("q4gsw", "dq8ca_q4gsw", "gptq4", "awq4")
_WITH_PARAMETERS = re.compile(
    rf"(?P<family>mlx_affine(?P<bits>[0-9])|{'|'.join(_GROUPED)})"
    r"(_g(?P<group>[0-9]{1,9}))?(_(?P<dtype>f16|bf16|f32))?"
)


def get_format(name: str | Format) -> Format:
    """The built-in format of that name, in either case. A `Format` is returned as it is."""
    if isinstance(name, Format):
        return name
    key = folded(name)
    if key in _GGUF:
        return _GGUF[key]
    base = key.removesuffix(RAGGED_SUFFIX)
    parts = _WITH_PARAMETERS.fullmatch(base)
    if base in PLANAR:
        format = PLANAR[base].format
    elif parts and (base == key or not parts["bits"]):
        format = _with_parameters(parts)
    else:
        raise unknown_name("format", name, format_names())
    return format if base == key else ragged(format)


def group_of(format: Format) -> int:
    """Of a built-in format whose name has one."""
    parts = _WITH_PARAMETERS.match(format.name)
    assert parts
    return int(parts["group"])


def _with_parameters(parts: re.Match[str]) -> Format:
    family, dtype = parts["family"], BY_NAME[parts["dtype"] or "f16"]
    if parts["bits"]:
        return _mlx.affine(int(parts["bits"]), int(parts["group"] or 64), dtype)
    group = int(parts["group"] or 128)
    if family.endswith("q4gsw"):
        return _executorch.q4gsw(group, dtype, family != "q4gsw")
    return (_gptq.gptq if family == "gptq4" else _gptq.awq)(group, dtype)


def format_names() -> list[str]:
    """The built-in formats. Families are listed at their usual group sizes, with f16 scales."""
    return [
        *_GGUF,
        *PLANAR,
        *(f"mlx_affine{bits}_g{group}" for bits in _mlx.BITS for group in _mlx.GROUPS),
        *(f"{family}_g{group}" for family in _GROUPED for group in (32, 64, 128, 256)),
    ]
