"""ExecuTorch's 4-bit weights with a symmetric scale for each group."""

import functools

import numpy as np

from .. import _api as iron
from .._core.dtypes import DType
from .._core.formats import Format
from .._core.planes import PADDED_N, TOTAL, IntegerPlane, Plane
from .._language.parts import Parts, SmallParts
from .._language.values import Tensor, Tile
from .._runtime.array import HostArray
from .._runtime.quantised_array import QuantizedArray
from ._arguments import as_matrices, float_dtype, scale_suffix
from ._codes import K, N, bits_at, from_stream, group_count, integer, scale_of, source
from ._encoding import as_scales, in_blocks, in_rows, packed_stream, quotient, rounded_away
from ._groups import block_of, fitted, grouped_plane, stated_group, whole_group
from ._upload import from_sources

_BIAS, _LARGEST = 8, 7
_STEP = 32


@functools.cache
def q4gsw(group: int, dtype: DType, has_total: bool) -> Format:
    family = "dq8ca_q4gsw" if has_total else "q4gsw"
    planes = {"codes": IntegerPlane(4), "scale": grouped_plane(dtype.bits, group, family, _STEP)}
    if has_total:
        planes[TOTAL] = Plane(32, per=None)

    def repack(n: Tile, k: Tile, codes: Tensor, scales: Tensor) -> dict[str, Tile]:
        return {"codes": from_stream(codes, n, k, 4), "scale": bits_at(scales, k // group, n)}

    def decode(codes: Tile, scale: Tile, total: Tile | None = None) -> Parts:
        return SmallParts(integer(codes, _BIAS), scale_of(scale, dtype))

    sources = {
        "codes": source(iron.u8, N, K // 2),
        "scales": source(dtype, group_count(group), PADDED_N),
    }
    name = f"{family}_g{group}{scale_suffix(dtype)}"
    return Format(name, block_of(group), planes, decode, sources, repack)


def encode_q4gsw(format: Format, group: int, weights: HostArray) -> dict[str, HostArray]:
    dtype = format.sources["scales"]._dtype_at({})
    blocks = in_blocks(weights, group)
    scales = as_scales(np.abs(blocks).max(axis=-1) / _LARGEST, dtype)
    steps = np.clip(quotient(blocks, scales.astype(np.float32)[..., None]), -_LARGEST, _LARGEST)
    codes = in_rows((rounded_away(steps) + _BIAS).astype(np.uint8), weights.shape[-1])
    return {"codes": packed_stream(codes, 4), "scales": scales.swapaxes(-1, -2)}


def from_q4gsw(
    codes: object, scales: object, *, int8_activations: bool = False, group_size: int | None = None
) -> QuantizedArray:
    """Takes codes of shape `(..., N, K / 2)`, and scales of shape `(..., K / group, N)`.

    The scales' N may be padded to 4 or 8. ExecuTorch makes only whole groups, so only a short last
    one needs `group_size`. With `int8_activations` the format is dq8ca_q4gsw, for which `linear`
    quantises its input.
    """
    nibbles, steps = as_matrices(codes, "codes"), as_matrices(scales, "scales")
    length, groups = nibbles.shape[-1] * 2, steps.shape[-2]
    if group_size is None:
        group = whole_group(length, groups, _STEP)
    else:
        group = stated_group(group_size, length, groups, _STEP)
    format = fitted(q4gsw(group, float_dtype(steps, "scales"), bool(int8_activations)), length)
    return from_sources(format, (*nibbles.shape[:-1], length), codes=nibbles, scales=steps)
