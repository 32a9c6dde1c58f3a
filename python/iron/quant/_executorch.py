"""ExecuTorch's 4-bit weights with a symmetric scale for each group."""

import functools

import numpy as np

import iron

from .._array import HostArray
from .._dtypes import DType
from .._formats import TOTAL, Format, Parts, Plane
from .._language.values import Tensor, Tile
from .._quantised_array import QuantizedArray
from ._arguments import as_matrices, float_dtype, group_size, grouped_plane, scale_suffix
from ._codes import K, N, bits_at, from_stream, integer, scale_of, source
from ._encoding import as_scales, in_blocks, packed_stream, quotient, rounded_away
from ._upload import from_sources

_BIAS, _LARGEST = 8, 7
_PADDED_ROWS = 8


@functools.cache
def q4gsw(group: int, dtype: DType, has_total: bool) -> Format:
    family = "dq8ca_q4gsw" if has_total else "q4gsw"
    planes = {"codes": Plane(4), "scale": grouped_plane(dtype.bits, group, family, 32)}
    if has_total:
        planes[TOTAL] = Plane(32, per=None)

    def repack(n: Tile, k: Tile, codes: Tensor, scales: Tensor) -> dict[str, Tile]:
        return {"codes": from_stream(codes, n, k, 4), "scale": bits_at(scales, k // group, n)}

    def decode(codes: Tile, scale: Tile, total: Tile | None = None) -> Parts:
        return Parts(integer(codes, _BIAS), scale_of(scale, dtype))

    sources = {"codes": source(iron.u8, N, K // 2), "scales": source(dtype, K // group, N)}
    return Format(f"{family}_g{group}{scale_suffix(dtype)}", group, planes, decode, sources, repack)


def encode_q4gsw(format: Format, weights: HostArray) -> dict[str, HostArray]:
    dtype = format.sources["scales"]._dtype_at({})
    blocks = in_blocks(weights, format.block)
    scales = as_scales(np.abs(blocks).max(axis=-1) / _LARGEST, dtype)
    steps = np.clip(quotient(blocks, scales.astype(np.float32)[..., None]), -_LARGEST, _LARGEST)
    codes = (rounded_away(steps) + _BIAS).astype(np.uint8).reshape(weights.shape)
    return {"codes": packed_stream(codes, 4), "scales": scales.swapaxes(-1, -2)}


def from_q4gsw(codes: object, scales: object, *, int8_activations: bool = False) -> QuantizedArray:
    """Takes codes of shape `(..., N, K / 2)`, and scales of shape `(..., K / group, N)`.

    With `int8_activations` the format is dq8ca_q4gsw, for which `linear` quantises its input.
    """
    nibbles, steps = as_matrices(codes, "codes"), as_matrices(scales, "scales")
    *lead, rows, length = *nibbles.shape[:-1], nibbles.shape[-1] * 2
    if steps.shape[-1] == rows + -rows % _PADDED_ROWS:
        steps = steps[..., :rows]
    dtype = float_dtype(steps, "scales")
    format = q4gsw(group_size(length, steps), dtype, bool(int8_activations))
    return from_sources(format, (*lead, rows, length), codes=nibbles, scales=steps)
