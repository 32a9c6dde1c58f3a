"""Quantised weights. docs/quantised.md describes the formats, and how to add one."""

from .._core.formats import Format
from .._core.planes import Plane
from .._language.memory import load_parts
from .._language.parts import Parts
from .._runtime.quantised_array import QuantizedArray
from ._executorch import from_q4gsw
from ._gguf import from_gguf
from ._gptq import from_awq, from_gptq
from ._mlx import from_mlx
from ._names import format_names, get_format
from ._planar import from_planar
from ._quantize import quantize
from ._reordering import take_columns
from ._upload import from_sources

__all__ = [
    "Format",
    "Parts",
    "Plane",
    "QuantizedArray",
    "format_names",
    "from_awq",
    "from_gguf",
    "from_gptq",
    "from_mlx",
    "from_planar",
    "from_q4gsw",
    "from_sources",
    "get_format",
    "load_parts",
    "quantize",
    "take_columns",
]
