"""Iron's kernel library. docs/library.md describes each entry."""

from ._attention import attention
from ._cache_write import cache_write
from ._conv1d import conv1d
from ._conv2d import conv2d
from ._delta_rule import gated_delta_rule
from ._elementwise import add, cast, gelu, mul, sigmoid, silu, swiglu, tanh
from ._experts import expert_linear
from ._linear import linear
from ._lookup import dequantize, embedding
from ._matmul import matmul
from ._norms import group_norm, layer_norm, rms_norm
from ._reductions import argmax, cumsum, sum
from ._rope import rope
from ._softmax import softmax
from ._upsample import upsample_nearest

__all__ = [
    "add",
    "argmax",
    "attention",
    "cache_write",
    "cast",
    "conv1d",
    "conv2d",
    "cumsum",
    "dequantize",
    "embedding",
    "expert_linear",
    "gated_delta_rule",
    "gelu",
    "group_norm",
    "layer_norm",
    "linear",
    "matmul",
    "mul",
    "rms_norm",
    "rope",
    "sigmoid",
    "silu",
    "softmax",
    "sum",
    "swiglu",
    "tanh",
    "upsample_nearest",
]
