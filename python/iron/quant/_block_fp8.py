"""E4M3 weights with a scale for each square block, as DeepSeek's checkpoints have."""

import functools

import ml_dtypes
import numpy as np

from .. import _api as iron
from .._core.axes import combine
from .._core.formats import Format
from .._core.planes import Plane
from .._language.values import Tensor, Tile
from .._runtime.quantised_array import QuantizedArray
from ._arguments import as_matrices, check_among, float_dtype
from ._codes import K, N, bits_at, group_count, source
from ._groups import block_of, fitted
from ._planar import PLANAR
from ._upload import from_sources

_SIZES = (32, 64, 128, 256)


@functools.cache
def block_fp8(size: int) -> Format:
    check_among("the block size of fp8_block", size, _SIZES)

    def repack(n: Tile, k: Tile, weight: Tensor, scales: Tensor) -> dict[str, Tile]:
        return {"codes": bits_at(weight, n, k), "scale": bits_at(scales, n // size, k // size)}

    sources = {
        "weight": source(iron.u8, N, K),
        "scales": source(iron.f32, combine("iron.cdiv", N, size), group_count(size)),
    }
    planes, decode = {"codes": Plane(8), "scale": Plane(32, size)}, PLANAR["fp8_e4m3"].decode
    return Format(f"fp8_block_g{size}", block_of(size), planes, decode, sources, repack)


def from_block_fp8(weight: object, scales: object, *, block_size: int = 128) -> QuantizedArray:
    """Takes E4M3 `(..., N, K)`, and the factor of each block: a checkpoint's `weight_scale_inv`."""
    codes, steps = as_matrices(weight, "weight"), as_matrices(scales, "scales")
    if codes.dtype == ml_dtypes.float8_e4m3fn:
        codes = codes.view(np.uint8)
    if steps.dtype != ml_dtypes.float8_e8m0fnu:
        float_dtype(steps, "scales")
    format = fitted(block_fp8(check_among("block_size", block_size, _SIZES)), codes.shape[-1])
    return from_sources(format, codes.shape, weight=codes, scales=steps.astype(np.float32))
