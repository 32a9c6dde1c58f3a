"""The NF4 of bitsandbytes. Scales that were quantised in their turn are decoded by repacking."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from .. import _api as iron
from .._core.axes import combine
from .._core.errors import ArgumentError
from .._core.formats import Format
from .._core.planes import Plane
from .._language.builder import builder
from .._language.parts import Parts
from .._language.shapes import unify
from .._language.values import Tensor, Tile
from .._runtime.array import HostArray
from .._runtime.quantised_array import QuantizedArray
from ._arguments import as_host, check_among, checked_sizes, finite_numbers
from ._codes import K, N, bits_at, field, source
from ._upload import from_sources

_GROUPS = tuple(8 << power for power in range(10))
_NESTED_BLOCK = 256
# The quantiles of QLoRA (Dettmers and others, 2023), as bitsandbytes has them.
_NF4 = iron.constant(
    [
        *(-1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0),
        *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
    ],
    iron.f32,
)


def _decode(codes: Tile, scale: Tile) -> Parts:
    return Parts(_NF4[codes], scale.view(iron.f32))


@functools.cache
def nf4(is_nested: bool, group: int) -> Format:
    check_among("NF4's block size", group, _GROUPS)

    def repack(
        n: Tile, k: Tile, weight: Tensor, absmax: Tensor, **nested: Tensor
    ) -> dict[str, Tile]:
        scale = bits_at(absmax, n, k // group)
        if is_nested:
            block = (n * absmax.shape[1] + k // group) // _NESTED_BLOCK
            code, step = (
                iron.gather(nested["nested_quant_map"], scale),
                iron.gather(nested["nested_absmax"], block),
            )
            product = builder().unfused_product(*unify(iron.f32, code, step))
            scale = (product + nested["nested_offset"][0]).view(iron.u32)
        return {"codes": field(bits_at(weight, n, k // 2), 4, 1 - k % 2), "scale": scale}

    sources = {
        "weight": source(iron.u8, N, K // 2),
        "absmax": source(iron.u8 if is_nested else iron.f32, N, K // group),
    }
    if is_nested:
        sources |= {
            "nested_absmax": source(
                iron.f32, combine("iron.cdiv", N * (K // group), _NESTED_BLOCK)
            ),
            "nested_quant_map": source(iron.f32, 256),
            "nested_offset": source(iron.f32, 1),
        }
    planes = {"codes": Plane(4), "scale": Plane(32, group)}
    return Format(f"nf4{'_nested' * is_nested}_g{group}", group, planes, _decode, sources, repack)


def from_nf4(
    weight: object,
    absmax: object,
    shape: Sequence[int],
    *,
    blocksize: int = 64,
    nested_absmax: object = None,
    nested_quant_map: object = None,
    nested_offset: object = None,
) -> QuantizedArray:
    """Takes the tensors and the `quant_state` of an NF4 layer, by their names in the checkpoint.

    The `nested_` ones are those of double quantisation.
    """
    sizes, blocksize = (
        checked_sizes(shape, least_rank=2),
        check_among("blocksize", blocksize, _GROUPS),
    )
    rows, length = math.prod(sizes[:-1]), sizes[-1]
    if length % _GROUPS[0]:
        raise ArgumentError(f"K must be a multiple of {_GROUPS[0]}, but the shape is {sizes}")
    # Blocks run on from row to row, so shorter groups may be all that a row has whole.
    group, blocks = math.gcd(length, blocksize), -(-rows * length // blocksize)
    given = [each is not None for each in (nested_absmax, nested_quant_map, nested_offset)]
    if any(given) != all(given):
        raise ArgumentError(
            "pass all of nested_absmax, nested_quant_map and nested_offset, or none"
        )
    # `quant_storage` may disguise the bytes as any dtype.
    data = np.ascontiguousarray(as_host(weight, "weight")).reshape(-1).view(np.uint8)
    codes = _flat(data, "weight", np.uint8, rows * length // 2).reshape(rows, length // 2)
    scales, nested = _flat(absmax, "absmax", np.uint8 if all(given) else np.float32, blocks), {}
    if all(given):
        count = -(-blocks // _NESTED_BLOCK)
        nested = {
            "nested_absmax": _flat(nested_absmax, "nested_absmax", np.float32, count),
            "nested_quant_map": _flat(nested_quant_map, "nested_quant_map", np.float32, 256),
            "nested_offset": finite_numbers(nested_offset, "nested_offset", ()),
        }
    if group < blocksize:
        scales = (_unnested(scales, **nested) if nested else scales).repeat(blocksize // group)
        nested = {}
    scales = scales[: rows * length // group].reshape(rows, length // group)
    format = nf4(bool(nested), group)
    return from_sources(format, (rows, length), weight=codes, absmax=scales, **nested).reshape(
        sizes
    )


def _flat(value: object, name: str, dtype: type[np.generic], count: int) -> HostArray:
    host = as_host(value, name)
    if host.dtype.newbyteorder("=") != dtype or host.size != count:
        raise ArgumentError(
            f"with this shape, blocksize and nesting, {name} must be {count} of {np.dtype(dtype)}, "
            f"not {host.size} of {host.dtype}"
        )
    return host.reshape(-1)


def _unnested(
    codes: HostArray,
    nested_absmax: HostArray,
    nested_quant_map: HostArray,
    nested_offset: HostArray,
) -> HostArray:
    steps = nested_absmax.repeat(_NESTED_BLOCK)[: len(codes)]
    return np.asarray(nested_quant_map[codes] * steps + nested_offset)
