"""MLX's affine formats. Its other modes are planar formats."""

import functools

import numpy as np

from .. import _api as iron
from .._core.dtypes import DType
from .._core.errors import ArgumentError, shown
from .._core.formats import Format
from .._core.planes import IntegerPlane, Plane
from .._language.parts import Parts
from .._language.values import Tensor, Tile
from .._runtime.array import HostArray
from .._runtime.quantised_array import QuantizedArray
from ._arguments import as_matrices, check_among, float_dtype, folded, scale_suffix, unknown_name
from ._codes import K, N, bits_at, from_stream, integer, scale_of, source
from ._encoding import as_scales, in_blocks, packed_stream, quotient
from ._planar import PLANAR, from_planar
from ._upload import from_sources

BITS, GROUPS = (2, 3, 4, 5, 6, 8), (32, 64, 128)
_PLANAR_MODES = {"mxfp4": "mxfp4", "mxfp8": "mxfp8_e4m3", "nvfp4": "nvfp4"}
_SMALLEST_SCALE = 1e-7


@functools.cache
def affine(bits: int, group: int, dtype: DType) -> Format:
    check_among("MLX's bits", bits, BITS)
    check_among("MLX's group size", group, GROUPS)
    planes = {"codes": IntegerPlane(bits), "scale": Plane(32, group)}
    if dtype is iron.f32:
        planes["bias"] = Plane(32, group)

    def repack(n: Tile, k: Tile, codes: Tensor, scales: Tensor, biases: Tensor) -> dict[str, Tile]:
        scale, bias = bits_at(scales, n, k // group), bits_at(biases, n, k // group)
        both = {"scale": scale, "bias": bias} if "bias" in planes else {"scale": scale | bias << 16}
        return {"codes": from_stream(codes, n, k, bits), **both}

    def decode(codes: Tile, scale: Tile, bias: Tile | None = None) -> Parts:
        offset = scale >> 16 if bias is None else bias
        return Parts(integer(codes), scale_of(scale, dtype), scale_of(offset, dtype))

    sources = {
        "codes": source(iron.u32, N, K // 32 * bits),
        "scales": source(dtype, N, K // group),
        "biases": source(dtype, N, K // group),
    }
    name = f"mlx_affine{bits}_g{group}{scale_suffix(dtype)}"
    return Format(name, group, planes, decode, sources, repack)


def encode_affine(format: Format, weights: HostArray) -> dict[str, HostArray]:
    """As MLX chooses: the weight farthest from zero is the bias, and zero falls on a code."""
    bits, dtype = format.planes["codes"].bits, format.sources["scales"]._dtype_at({})
    blocks, last = in_blocks(weights, format.block), 2**bits - 1
    low, high = blocks.min(axis=-1), blocks.max(axis=-1)
    with np.errstate(over="ignore"):
        steps = np.maximum((high - low) / last, _SMALLEST_SCALE)
    rises = np.abs(low) > np.abs(high)
    edges, steps = np.where(rises, low, high), np.where(rises, steps, -steps)
    to_zero = np.rint(quotient(edges, steps))
    steps = np.where(to_zero == 0, steps, quotient(edges, to_zero))
    edges = np.where(to_zero == 0, 0, edges)
    scales, biases = as_scales(steps, dtype), as_scales(edges, dtype)
    codes = np.clip(np.rint(quotient(blocks - edges[..., None], steps[..., None])), 0, last)
    stream = packed_stream(codes.astype(np.uint8).reshape(weights.shape), bits)
    return {"codes": np.ascontiguousarray(stream).view("<u4"), "scales": scales, "biases": biases}


def from_mlx(
    w: object,
    scales: object,
    biases: object = None,
    group_size: int | None = None,
    bits: int | None = None,
    mode: str = "affine",
    global_scale: object = None,
) -> QuantizedArray:
    """Takes what `mlx.core.quantize` returns, with the same settings.

    `global_scale` is nvfp4's, as MLX takes it: the largest magnitude, or one for each matrix.
    """
    if global_scale is not None and folded(mode) != "nvfp4":
        raise ArgumentError(f"only the mode nvfp4 has a global scale, not {shown(mode)}")
    if folded(mode) in _PLANAR_MODES:
        planar = PLANAR[_PLANAR_MODES[folded(mode)]]
        if biases is not None:
            raise ArgumentError(f"the mode {mode} has no biases")
        if group_size not in (None, planar.block) or bits not in (None, planar.element.bits):
            raise ArgumentError(
                f"the mode {mode} has groups of {planar.block} and {planar.element.bits} bits, "
                f"not group_size={shown(group_size)} and bits={shown(bits)}"
            )
        name = planar.name if global_scale is None else "mlx_nvfp4"
        return from_planar(w, scales, name, global_scale)
    if folded(mode) != "affine":
        raise unknown_name("MLX mode", mode, ["affine", *_PLANAR_MODES])
    if biases is None:
        raise ArgumentError("the affine mode needs biases; for another, pass its name as mode")
    codes, steps = as_matrices(w, "w"), as_matrices(scales, "scales")
    bits = check_among("MLX's bits", 4 if bits is None else bits, BITS)
    group_size = check_among("MLX's group size", 64 if group_size is None else group_size, GROUPS)
    length = steps.shape[-1] * group_size
    if codes.shape[-1] * 32 != length * bits:
        raise ArgumentError(
            f"with group_size={group_size} and bits={bits}, {steps.shape[-1]} scales a row go with "
            f"{length * bits // 32} words of w, not {codes.shape[-1]}"
        )
    format = affine(bits, group_size, float_dtype(steps, "scales"))
    return from_sources(
        format, (*codes.shape[:-1], length), codes=codes, scales=steps, biases=biases
    )
