"""Iron's kernel library. docs/library.md describes each entry."""

from ._attention.attention import attention, paged_attention
from ._attention.cache_write import cache_write, paged_cache_write
from ._attention.rope_cache_write import rope_cache_write
from ._layers.channels_last import to_channels_last
from ._layers.conv1d import conv1d
from ._layers.conv2d import conv2d
from ._layers.delta_rule import gated_delta_rule
from ._layers.indexed_rows import gather_rows, scatter_rows
from ._layers.patches import image_patches
from ._layers.selective_scan import selective_scan
from ._layers.upsample import upsample_nearest
from ._products.experts import expert_linear
from ._products.linear import linear
from ._products.lookup import dequantize, embedding
from ._products.matmul import matmul
from ._products.normed import rms_norm_linear
from ._rows.elementwise import add, cast, gelu, mul, sigmoid, silu, swiglu, tanh
from ._rows.mapping import map
from ._rows.norms import group_norm, layer_norm, rms_norm
from ._rows.reductions import argmax, cumsum, sum
from ._rows.rope import rope
from ._rows.softmax import softmax
from ._sampling.routing import expert_sum, route_experts
from ._sampling.sample import sample
from ._sampling.sorting import argsort, sort, topk

__all__ = [
    "add",
    "argmax",
    "argsort",
    "attention",
    "cache_write",
    "cast",
    "conv1d",
    "conv2d",
    "cumsum",
    "dequantize",
    "embedding",
    "expert_linear",
    "expert_sum",
    "gated_delta_rule",
    "gather_rows",
    "gelu",
    "group_norm",
    "image_patches",
    "layer_norm",
    "linear",
    "map",
    "matmul",
    "mul",
    "paged_attention",
    "paged_cache_write",
    "rms_norm",
    "rms_norm_linear",
    "rope",
    "rope_cache_write",
    "route_experts",
    "sample",
    "scatter_rows",
    "selective_scan",
    "sigmoid",
    "silu",
    "softmax",
    "sort",
    "sum",
    "swiglu",
    "tanh",
    "to_channels_last",
    "topk",
    "upsample_nearest",
]
