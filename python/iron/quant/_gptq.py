"""GPTQ and AWQ, which differ only in how they arrive."""

import functools

from .. import _api as iron
from .._core.dtypes import DType
from .._core.errors import ArgumentError, shown
from .._core.formats import Format
from .._language.values import Tensor, Tile
from .._runtime.quantised_array import QuantizedArray
from ._act_order import from_ordered, group_and_order
from ._arguments import as_matrices, check_among, float_dtype, is_integer
from ._codes import K, N, bits_at, field, group_count, in_stream, source, stream_words
from ._groups import fitted
from ._upload import from_sources
from ._zero_points import ZeroPoints

BITS = (2, 3, 4, 8)
_VERSIONS = (1, 2)


@functools.cache
def gptq(bits: int, group: int, dtype: DType) -> Format:
    family, last = f"gptq{check_among("GPTQ's bits", bits, BITS)}", (1 << bits) - 1
    layout = _layout(family, bits, dtype)
    # Version 1 took 1 from each zero: at 3 bits one by one, and otherwise from a word at once, so
    # that a zero of 0 borrowed from the next.
    from_word, from_zero = (0, 1) if bits == 3 else (0xFFFFFFFF // last, 0)

    def repack(
        n: Tile,
        k: Tile,
        qweight: Tensor,
        qzeros: Tensor,
        scales: Tensor,
        order: Tensor | None,
        version: Tile,
    ) -> dict[str, Tile]:
        column, is_old = (
            k if order is None else iron.gather(order, k),
            (version == 1).astype(iron.u32),
        )
        zero = in_stream(
            lambda at: bits_at(qzeros, k // group, at) + is_old * from_word, 32, n, bits
        )
        codes = in_stream(lambda at: bits_at(qweight, at, n), 32, column, bits)
        return layout.fields(
            codes, bits_at(scales, k // group, n), zero + is_old * from_zero & last
        )

    sources = {
        "qweight": source(iron.i32, stream_words(K, bits), N),
        **_per_group(bits, group, dtype),
        "order": source(iron.i32, K) | None,
    }
    return layout.format(family, group, sources, repack, {"version": _VERSIONS})


@functools.cache
def awq(group: int, dtype: DType) -> Format:
    layout = _layout("awq4", 4, dtype)

    def repack(
        n: Tile, k: Tile, qweight: Tensor, qzeros: Tensor, scales: Tensor
    ) -> dict[str, Tile]:
        nibble = n % 8 // 2 + n % 2 * 4
        zero = field(bits_at(qzeros, k // group, n // 8), 4, nibble)
        codes = field(bits_at(qweight, k, n // 8), 4, nibble)
        return layout.fields(codes, bits_at(scales, k // group, n), zero)

    sources = {"qweight": source(iron.i32, K, stream_words(N, 4)), **_per_group(4, group, dtype)}
    return layout.format("awq4", group, sources, repack)


def _layout(family: str, bits: int, dtype: DType) -> ZeroPoints:
    if dtype is iron.f32:
        raise ArgumentError(f"the scales of {family} must be f16 or bf16, not f32")
    return ZeroPoints(bits, dtype, iron.u8)


def _per_group(bits: int, group: int, dtype: DType) -> dict[str, iron.In]:
    return {
        "qzeros": source(iron.i32, group_count(group), stream_words(N, bits)),
        "scales": source(dtype, group_count(group), N),
    }


def from_gptq(
    qweight: object,
    qzeros: object,
    scales: object,
    g_idx: object = None,
    *,
    version: int | None = None,
    group_size: int | None = None,
    bits: int = 4,
) -> QuantizedArray:
    """Takes the tensors of a GPTQ layer. The result has shape `(..., N, K)`.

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
    bits = check_among("bits", bits, BITS)
    words, steps = as_matrices(qweight, "qweight"), as_matrices(scales, "scales")
    *lead, length, rows = *words.shape[:-2], words.shape[-2] * 32 // bits, words.shape[-1]
    zeros = as_matrices(qzeros, "qzeros")
    if zeros.shape[-1] != (expected := -(-rows * bits // 32)):
        raise ArgumentError(
            f"with bits={bits}, qzeros must have shape {(*zeros.shape[:-1], expected)}, but has "
            f"shape {zeros.shape}; pass the bits that the checkpoint's quantization_config states"
        )
    group, order = group_and_order(g_idx, (*lead, length), steps.shape[-2], group_size)
    format = fitted(gptq(bits, group, float_dtype(steps, "scales")), length)
    sources = {"qweight": words, "qzeros": zeros, "scales": steps, "version": version}
    return from_ordered(format, (*lead, rows, length), order, **sources)


def from_awq(
    qweight: object, qzeros: object, scales: object, *, group_size: int | None = None
) -> QuantizedArray:
    """Takes the tensors of a 4-bit AWQ layer in the GEMM layout. The result is `(..., N, K)`.

    `group_size` is needed only where the shapes leave it in doubt.
    """
    words, steps = as_matrices(qweight, "qweight"), as_matrices(scales, "scales")
    *lead, length, _ = words.shape
    group, _ = group_and_order(None, (length,), steps.shape[-2], group_size)
    format = fitted(awq(group, float_dtype(steps, "scales")), length)
    shape = (*lead, steps.shape[-1], length)
    return from_sources(format, shape, qweight=words, qzeros=qzeros, scales=steps)
