"""The `pack-quantized` integers of compressed-tensors."""

import functools

from .. import _api as iron
from .._core.dtypes import DType
from .._core.formats import Format
from .._language.values import Tensor, Tile
from .._runtime.quantised_array import QuantizedArray
from ._act_order import from_ordered, group_and_order
from ._arguments import as_matrices, check_among, checked_sizes, float_dtype
from ._codes import K, N, bits_at, from_stream, group_count, in_stream, source, stream_words
from ._groups import fitted
from ._zero_points import ZeroPoints

BITS = (4, 8)


@functools.cache
def packed_int(bits: int, has_zeros: bool, group: int, dtype: DType) -> Format:
    check_among("the bits of packed_int", bits, BITS)
    layout = ZeroPoints(bits, dtype, iron.u8 if has_zeros else None)

    def repack(
        n: Tile,
        k: Tile,
        weight_packed: Tensor,
        weight_scale: Tensor,
        order: Tensor | None,
        weight_zero_point: Tensor | None = None,
    ) -> dict[str, Tile]:
        column, zero = k if order is None else iron.gather(order, k), None
        if weight_zero_point is not None:
            zero = in_stream(lambda at: bits_at(weight_zero_point, at, k // group), 32, n, bits)
        codes = from_stream(weight_packed, n, column, bits)
        return layout.fields(codes, bits_at(weight_scale, n, k // group), zero)

    sources = {
        "weight_packed": source(iron.i32, N, stream_words(K, bits)),
        "weight_scale": source(dtype, N, group_count(group)),
    }
    if has_zeros:
        sources["weight_zero_point"] = source(iron.i32, stream_words(N, bits), group_count(group))
    sources["order"] = source(iron.i32, K) | None
    return layout.format(f"packed_int{bits}{'_zp' * has_zeros}", group, sources, repack)


def from_compressed_tensors(
    weight_packed: object,
    weight_scale: object,
    weight_shape: object,
    weight_zero_point: object = None,
    weight_g_idx: object = None,
    *,
    bits: int = 4,
    group_size: int | None = None,
) -> QuantizedArray:
    """Takes the tensors of a `pack-quantized` layer, by their names in the checkpoint.

    `bits` is its `num_bits`. `group_size` is needed only where the shapes leave it in doubt.
    """
    bits, scales = check_among("bits", bits, BITS), as_matrices(weight_scale, "weight_scale")
    shape = checked_sizes(weight_shape, least_rank=2)
    sizes = (*shape[:-2], shape[-1])
    group, order = group_and_order(weight_g_idx, sizes, scales.shape[-1], group_size)
    has_zeros = weight_zero_point is not None
    format = fitted(
        packed_int(bits, has_zeros, group, float_dtype(scales, "weight_scale")), shape[-1]
    )
    sources = {"weight_packed": weight_packed, "weight_scale": scales}
    if has_zeros:
        sources["weight_zero_point"] = weight_zero_point
    return from_ordered(format, shape, order, **sources)
