"""The built-in formats, by name."""

import re

from .._core.dtypes import BY_NAME
from .._core.formats import Format
from . import _bitsandbytes, _block_fp8, _compressed_tensors, _executorch, _gptq, _mlx, _onnx
from ._arguments import folded, unknown_name
from ._gguf_tensors import FORMATS
from ._groups import RAGGED_SUFFIX, ragged
from ._planar import PLANAR

_GGUF = {format.name: format for format in FORMATS}
_WITH_PARAMETERS = re.compile(
    r"((?P<stem>mlx_affine|gptq|packed_int|nbits)(?P<bits>[0-9])(?P<zeros>_f?zp)?"
    r"|(?P<plain>(dq8ca_)?q4gsw|awq4|nf4(_nested)?|fp8_block))"
    r"(_g(?P<group>[0-9]{1,9}))?(_(?P<dtype>f16|bf16|f32))?"
)
_USUAL_GROUPS = {"mlx_affine": 64, "nbits": 32, "nf4": 64, "nf4_nested": 64}
"""That of any other family is 128."""


def get_format(name: str | Format) -> Format:
    """The built-in format of that name, in either case. A `Format` is returned as it is."""
    if isinstance(name, Format):
        return name
    key = folded(name)
    if key in _GGUF:
        return _GGUF[key]
    base = key.removesuffix(RAGGED_SUFFIX)
    parts = _WITH_PARAMETERS.fullmatch(base)
    format = PLANAR[base].format if base in PLANAR else parts and _with_parameters(parts)
    if not format or (base != key and base.startswith(("mlx_affine", "nf4"))):
        raise unknown_name("format", name, format_names())
    return format if base == key else ragged(format)


def group_of(format: Format) -> int:
    """Of a built-in format whose name has one."""
    parts = _WITH_PARAMETERS.match(format.name)
    assert parts
    return int(parts["group"])


def _with_parameters(parts: re.Match[str]) -> Format | None:
    family, bits, zeros = parts["stem"] or parts["plain"], int(parts["bits"] or 0), parts["zeros"]
    group = int(parts["group"] or _USUAL_GROUPS.get(family, 128))
    dtype = BY_NAME[parts["dtype"] or "f16"]
    match family, zeros:
        case "mlx_affine", None:
            return _mlx.affine(bits, group, dtype)
        case "q4gsw" | "dq8ca_q4gsw", None:
            return _executorch.q4gsw(group, dtype, family != "q4gsw")
        case "gptq", None:
            return _gptq.gptq(bits, group, dtype)
        case "awq4", None:
            return _gptq.awq(group, dtype)
        case "packed_int", None | "_zp":
            return _compressed_tensors.packed_int(bits, bool(zeros), group, dtype)
        case "nbits", _:
            return _onnx.nbits(bits, zeros or "", group, dtype)
        case "nf4" | "nf4_nested", None if not parts["dtype"]:
            return _bitsandbytes.nf4(family != "nf4", group)
        case "fp8_block", None if not parts["dtype"]:
            return _block_fp8.block_fp8(group)
    return None


def format_names() -> list[str]:
    """The built-in formats. Families are listed at their usual group sizes and scales."""
    sized = ("q4gsw", "dq8ca_q4gsw", "gptq4", "awq4")
    return [
        *_GGUF,
        *PLANAR,
        *(f"mlx_affine{bits}_g{group}" for bits in _mlx.BITS for group in _mlx.GROUPS),
        *(f"{family}_g{group}" for family in sized for group in (32, 64, 128, 256)),
        *(f"gptq{bits}_g128" for bits in _gptq.BITS if bits != 4),
        *(f"packed_int{bits}{zp}_g128" for bits in _compressed_tensors.BITS for zp in ("", "_zp")),
        *(f"nbits{bits}{zp}_g32" for bits in _onnx.BITS for zp in ("", "_zp", "_fzp")),
        *("nf4_g64", "nf4_nested_g64", "fp8_block_g128"),
    ]
