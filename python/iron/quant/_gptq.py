"""GPTQ and AWQ at 4 bits, which differ only in how they arrive."""

import functools
import hashlib
from collections.abc import Callable, Mapping

import numpy as np

from .. import _api as iron
from .._core.dtypes import DType
from .._core.errors import ArgumentError, shown
from .._core.formats import Format
from .._core.planes import Plane
from .._language.parts import Parts
from .._language.values import Tensor, Tile
from .._runtime.array import HostArray, upload
from .._runtime.quantised_array import QuantizedArray, ReorderedArray
from ._arguments import as_host, as_matrices, float_dtype, is_integer, scale_suffix
from ._codes import K, N, bits_at, field, group_count, integer, scale_of, source
from ._groups import block_of, fitted, grouped_plane, inferred_group, stated_group
from ._upload import from_sources

_STEP = 16
_VERSIONS = (1, 2)
_ONES = 0x11111111
"""What version 1 took from each word of zeros, so that a zero of 0 borrowed from the next."""


@functools.cache
def gptq(group: int, dtype: DType) -> Format:
    def repack(
        n: Tile,
        k: Tile,
        qweight: Tensor,
        qzeros: Tensor,
        scales: Tensor,
        order: Tensor | None,
        version: Tile,
    ) -> dict[str, Tile]:
        column = k if order is None else iron.gather(order, k)
        zeros = bits_at(qzeros, k // group, n // 8)
        zero = field(iron.where(version == 1, zeros + _ONES, zeros), 4, n % 8)
        return {
            "codes": field(bits_at(qweight, column // 8, n), 4, column % 8),
            "scale": bits_at(scales, k // group, n) | zero << 16,
        }

    qweight, order = source(iron.i32, K // 8, N), source(iron.i32, K) | None
    return _format("gptq4", group, dtype, repack, qweight, {"version": _VERSIONS}, order=order)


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

    return _format("awq4", group, dtype, repack, source(iron.i32, K, (N + 7) // 8), {})


def _format(
    family: str,
    group: int,
    dtype: DType,
    repack: Callable[..., object],
    qweight: iron.In,
    settings: Mapping[str, tuple[int, ...]],
    **others: iron.In,
) -> Format:
    if dtype is iron.f32:
        raise ArgumentError(f"the scales of {family} must be f16 or bf16, not f32")

    def decode(codes: Tile, scale: Tile) -> Parts:
        zero = integer(scale >> 16).astype(iron.f16)
        return Parts(integer(codes).astype(iron.f16) - zero, scale_of(scale, dtype))

    planes = {"codes": Plane(4), "scale": grouped_plane(32, group, family, _STEP)}
    sources = {
        "qweight": qweight,
        "qzeros": source(iron.i32, group_count(group), (N + 7) // 8),
        "scales": source(dtype, group_count(group), N),
        **others,
    }
    name = f"{family}_g{group}{scale_suffix(dtype)}"
    return Format(name, block_of(group), planes, decode, sources, repack, settings)


def from_gptq(
    qweight: object,
    qzeros: object,
    scales: object,
    g_idx: object = None,
    *,
    version: int | None = None,
    group_size: int | None = None,
) -> QuantizedArray:
    """Takes the tensors of a 4-bit GPTQ layer. The result has shape `(..., N, K)`.

    `version` must be given: 1 for the checkpoint format "gptq", and 2 for "gptq_v2". `group_size`
    is needed only where there is no `g_idx` and the shapes leave it in doubt. If `g_idx` is not in
    order, as with act-order, the result has a column `order`.
    """
    if not is_integer(version) or version not in _VERSIONS:
        raise ArgumentError(
            f"from_gptq needs version=1 or version=2, not {shown(version)}, since the two store "
            "their zero points differently and the tensors do not say which; see checkpoint_format "
            "(or format) in quantize_config.json, or in config.json's quantization_config: "
            '"gptq_v2" is 2, and "gptq" or no such key is 1'
        )
    words, steps = as_matrices(qweight, "qweight"), as_matrices(scales, "scales")
    *lead, length, rows = *words.shape[:-2], words.shape[-2] * 8, words.shape[-1]
    groups = steps.shape[-2]
    indices = None if g_idx is None else _checked_g_idx(g_idx, (*lead, length), groups)
    group = _group(length, groups, group_size, indices)
    order = None if indices is None else _order(indices, group)
    format = fitted(gptq(group, float_dtype(steps, "scales")), length)
    orders = None if order is None else np.broadcast_to(order, (*lead, length))
    sources = {"qweight": words, "qzeros": qzeros, "scales": steps, "order": orders}
    stored = from_sources(format, (*lead, rows, length), **sources, version=version)
    if order is None:
        return stored
    inverse = order.argsort().astype(np.int32)
    device, digest = stored._device, hashlib.sha256(inverse.tobytes()).digest()
    return ReorderedArray(stored, upload(order, device), upload(inverse, device), digest)


def _checked_g_idx(g_idx: object, shape: tuple[int, ...], groups: int) -> HostArray | None:
    """A row for each matrix, or None if there are no weights to tell of."""
    indices = as_host(g_idx, "g_idx")
    if indices.dtype.kind not in "iu" or indices.shape != shape:
        raise ArgumentError(
            f"g_idx must be integers of shape {shape}, not {indices.dtype} of shape {indices.shape}"
        )
    if (outside := indices[(indices < 0) | (indices >= groups)]).size:
        raise ArgumentError(f"g_idx names the group {outside[0]}, but scales has {groups} groups")
    return indices.reshape(-1, shape[-1]) if indices.size else None


def _group(length: int, groups: int, size: int | None, indices: HostArray | None = None) -> int:
    if size is not None:
        return stated_group(size, length, groups, _STEP)
    if indices is None or groups == 1:
        return inferred_group(length, groups, _STEP)
    first = int(np.count_nonzero(indices[0] == 0))
    # If no size suits g_idx, `_order` goes on to say so.
    return first if first and -(-length // first) == groups else -(-length // groups)


def _order(indices: HostArray, size: int) -> HostArray | None:
    """The columns sorted by group, or None if they are so already."""
    in_order = np.arange(indices.shape[-1]) // size
    if (np.sort(indices) != in_order).any():
        raise ArgumentError(
            f"g_idx must name each group from 0 to {in_order[-1]} exactly {size} times, but for "
            "the last, which has the rest"
        )
    if (indices == in_order).all():
        return None
    first: HostArray = indices[0]
    if (indices != first).any():
        raise ArgumentError("matrices whose g_idx differ cannot be one array; take each by itself")
    return first.argsort(kind="stable").astype(np.int32)


def from_awq(
    qweight: object, qzeros: object, scales: object, *, group_size: int | None = None
) -> QuantizedArray:
    """Takes the tensors of a 4-bit AWQ layer in the GEMM layout. The result is `(..., N, K)`.

    `group_size` is needed only where the shapes leave it in doubt.
    """
    words, steps = as_matrices(qweight, "qweight"), as_matrices(scales, "scales")
    *lead, length, _ = words.shape
    group = _group(length, steps.shape[-2], group_size)
    format = fitted(awq(group, float_dtype(steps, "scales")), length)
    shape = (*lead, steps.shape[-1], length)
    return from_sources(format, shape, qweight=words, qzeros=qzeros, scales=steps)
