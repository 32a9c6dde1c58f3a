"""Quantised weights. docs/quantised.md describes the formats, and how to add one."""

from .._core.formats import Format
from .._core.planes import Plane
from .._language.memory import load_parts
from .._language.parts import Parts
from .._runtime.quantised_array import QuantizedArray
from ._bitsandbytes import from_nf4
from ._block_fp8 import from_block_fp8
from ._compressed_tensors import from_compressed_tensors
from ._executorch import from_q4gsw
from ._gguf_tensors import from_gguf, to_gguf
from ._gptq import from_awq, from_gptq
from ._mlx import from_mlx
from ._names import format_names, get_format
from ._onnx import from_matmul_nbits
from ._planar import from_planar
from ._quantize import quantize
from ._reordering import take_columns
from ._restore import restore_gguf
from ._upload import from_sources

__all__ = [
    "Format",
    "Parts",
    "Plane",
    "QuantizedArray",
    "format_names",
    "from_awq",
    "from_block_fp8",
    "from_compressed_tensors",
    "from_gguf",
    "from_gptq",
    "from_matmul_nbits",
    "from_mlx",
    "from_nf4",
    "from_planar",
    "from_q4gsw",
    "from_sources",
    "get_format",
    "load_parts",
    "quantize",
    "restore_gguf",
    "take_columns",
    "to_gguf",
]
