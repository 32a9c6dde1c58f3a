"""GPTQ and AWQ at 4 bits, which differ only in how they arrive."""

import functools
import hashlib
from collections.abc import Callable

import numpy as np

import iron

from .._array import HostArray, upload
from .._dtypes import DType
from .._errors import ArgumentError
from .._formats import Format, Parts, Plane
from .._language.values import Tensor, Tile
from .._quantised_array import QuantizedArray, ReorderedArray
from ._arguments import as_host, as_matrices, float_dtype, group_size, grouped_plane, scale_suffix
from ._codes import K, N, bits_at, field, integer, scale_of, source
from ._upload import from_sources


@functools.cache
def gptq(group: int, dtype: DType) -> Format:
    def repack(
        n: Tile, k: Tile, qweight: Tensor, qzeros: Tensor, scales: Tensor, order: Tensor | None
    ) -> dict[str, Tile]:
        column = k if order is None else iron.gather(order, k)
        zero = field(bits_at(qzeros, k // group, n // 8), 4, n % 8) + 1
        return {
            "codes": field(bits_at(qweight, column // 8, n), 4, column % 8),
            "scale": bits_at(scales, k // group, n) | zero << 16,
        }

    qweight, order = source(iron.i32, K // 8, N), source(iron.i32, K) | None
    return _format("gptq4", group, dtype, repack, qweight, order=order)


@functools.cache
def awq(group: int, dtype: DType) -> Format:
    def repack(
        n: Tile, k: Tile, qweight: Tensor, qzeros: Tensor, scales: Tensor
    ) -> dict[str, Tile]:
        nibble = n % 8 // 2 + n % 2 * 4
        zero = field(bits_at(qzeros, k // group, n // 8), 4, nibble)
        return {
            "codes": field(bits_at(qweight, k, n // 8), 4, nibble),
            "scale": bits_at(scales, k // group, n) | zero << 16,
        }

    return _format("awq4", group, dtype, repack, source(iron.i32, K, (N + 7) // 8))


def _format(
    family: str,
    group: int,
    dtype: DType,
    repack: Callable[..., object],
    qweight: iron.In,
    **others: iron.In,
) -> Format:
    if dtype is iron.f32:
        raise ArgumentError(f"the scales of {family} must be f16 or bf16, not f32")

    def decode(codes: Tile, scale: Tile) -> Parts:
        zero = integer(scale >> 16).astype(iron.f16)
        return Parts(integer(codes).astype(iron.f16) - zero, scale_of(scale, dtype))

    planes = {"codes": Plane(4), "scale": grouped_plane(32, group, family, 16)}
    sources = {
        "qweight": qweight,
        "qzeros": source(iron.i32, K // group, (N + 7) // 8),
        "scales": source(dtype, K // group, N),
        **others,
    }
    return Format(f"{family}_g{group}{scale_suffix(dtype)}", group, planes, decode, sources, repack)


def from_gptq(
    qweight: object, qzeros: object, scales: object, g_idx: object = None
) -> QuantizedArray:
    """Takes the tensors of a 4-bit GPTQ layer. The result has shape `(..., N, K)`.

    If `g_idx` is not in order, as with act-order, the result has a column `order`.
    """
    words, steps = as_matrices(qweight, "qweight"), as_matrices(scales, "scales")
    *lead, length, rows = *words.shape[:-2], words.shape[-2] * 8, words.shape[-1]
    group = group_size(length, steps)
    format = gptq(group, float_dtype(steps, "scales"))
    order = None if g_idx is None else _order(as_host(g_idx, "g_idx"), (*lead, length), group)
    orders = None if order is None else np.broadcast_to(order, (*lead, length))
    sources = {"qweight": words, "qzeros": qzeros, "scales": steps, "order": orders}
    stored = from_sources(format, (*lead, rows, length), **sources)
    if order is None:
        return stored
    inverse = order.argsort().astype(np.int32)
    device, digest = stored._device, hashlib.sha256(inverse.tobytes()).digest()
    return ReorderedArray(stored, upload(order, device), upload(inverse, device), digest)


def _order(groups: HostArray, shape: tuple[int, ...], size: int) -> HostArray | None:
    """The columns sorted by group, or None if they are so already."""
    if groups.dtype.kind not in "iu" or groups.shape != shape:
        raise ArgumentError(
            f"g_idx must be integers of shape {shape}, not {groups.dtype} of shape {groups.shape}"
        )
    in_order = np.arange(shape[-1]) // size
    if (np.sort(groups) != in_order).any():
        raise ArgumentError(
            f"g_idx must name each group from 0 to {shape[-1] // size - 1} exactly {size} times"
        )
    if (groups == in_order).all():
        return None
    first: HostArray = groups.reshape(-1, shape[-1])[0]
    if (groups != first).any():
        raise ArgumentError("matrices whose g_idx differ cannot be one array; take each by itself")
    return first.argsort(kind="stable").astype(np.int32)


def from_awq(qweight: object, qzeros: object, scales: object) -> QuantizedArray:
    """Takes the tensors of a 4-bit AWQ layer in the GEMM layout. The result is `(..., N, K)`."""
    words, steps = as_matrices(qweight, "qweight"), as_matrices(scales, "scales")
    *lead, length, _ = words.shape
    format = awq(group_size(length, steps), float_dtype(steps, "scales"))
    shape = (*lead, steps.shape[-1], length)
    return from_sources(format, shape, qweight=words, qzeros=qzeros, scales=steps)
