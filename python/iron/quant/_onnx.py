"""The weights of ONNX Runtime's MatMulNBits."""

import functools
import math

import numpy as np

from .. import _api as iron
from .._core.axes import combine
from .._core.dtypes import DType
from .._core.errors import ArgumentError
from .._core.formats import Format
from .._language.values import Tensor, Tile
from .._runtime.array import HostArray
from .._runtime.quantised_array import QuantizedArray
from ._arguments import as_host, check_among, checked_shape, checked_sizes, float_dtype
from ._codes import N, bits_at, from_stream, group_count, source
from ._groups import fitted
from ._upload import from_sources
from ._zero_points import ZeroPoints

BITS, _BLOCK_SIZES = (2, 4, 8), tuple(16 << power for power in range(13))


@functools.cache
def nbits(bits: int, zeros: str, group: int, dtype: DType) -> Format:
    """`zeros` is the name's mark: none, "_zp" for packed zero points, or "_fzp" for floats."""
    check_among("MatMulNBits' bits", bits, BITS)
    check_among("MatMulNBits' block size", group, _BLOCK_SIZES)
    layout = ZeroPoints(bits, dtype, {"": None, "_zp": iron.u8, "_fzp": dtype}[zeros])

    def repack(
        n: Tile, k: Tile, b: Tensor, scales: Tensor, zero_points: Tensor | None = None
    ) -> dict[str, Tile]:
        zero = None
        if zero_points is not None and layout.zero is iron.u8:
            zero = from_stream(zero_points, n, k // group, bits)
        elif zero_points is not None:
            zero = bits_at(zero_points, n, k // group)
        return layout.fields(from_stream(b, n, k, bits), bits_at(scales, n, k // group), zero)

    groups = group_count(group)
    sources = {
        "b": source(iron.u8, N, groups * (group * bits // 8)),
        "scales": source(dtype, N, groups),
    }
    if layout.zero is iron.u8:
        sources["zero_points"] = source(iron.u8, N, combine("iron.cdiv", groups, 8 // bits))
    elif layout.zero:
        sources["zero_points"] = source(dtype, N, groups)
    return layout.format(f"nbits{bits}{zeros}", group, sources, repack)


def from_matmul_nbits(
    b: object,
    scales: object,
    zero_points: object = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
) -> QuantizedArray:
    """Takes the inputs and attributes of a MatMulNBits node. The result has shape `(N, K)`."""
    given = {"b": b, "scales": scales, "zero_points": zero_points}
    hosts = {
        name: as_host(each, name)
        for name, each in given.items()
        if each is not None or name != "zero_points"
    }
    zeros = ""
    if zero_points is not None:
        zeros = "_zp" if hosts["zero_points"].dtype == np.uint8 else "_fzp"
    bits = check_among("bits", bits, BITS)
    group = check_among("block_size", block_size, _BLOCK_SIZES)
    shape = checked_sizes((N, K), least_rank=2)
    format = fitted(nbits(bits, zeros, group, float_dtype(hosts["scales"], "scales")), shape[1])
    shape = checked_shape(shape, format)
    sources = {
        name: _in_rows(each, name, format._source_shape(name, shape))
        for name, each in hosts.items()
    }
    return from_sources(format, shape, **sources)


def _in_rows(host: HostArray, name: str, shape: tuple[int, ...]) -> HostArray:
    """Exporters differ in which axes they merge."""
    if host.size != math.prod(shape) or (host.ndim > 1 and len(host) != shape[0]):
        raise ArgumentError(
            f"with these attributes, {name} must have {shape[0]} rows of {shape[1]} elements, "
            f"but has shape {host.shape}"
        )
    return host.reshape(shape)
