"""Formats with a stream of codes and, apart from it, a scale for each block."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from .. import _api as iron
from .._core.errors import ArgumentError
from .._core.formats import Format
from .._core.planes import IntegerPlane, Plane
from .._language.parts import Parts, SmallParts
from .._language.values import Tensor, Tile
from .._runtime.array import HostArray
from .._runtime.quantised_array import QuantizedArray
from ._arguments import as_matrices, finite_numbers, folded, unknown_name
from ._codes import (
    E2M1_IN_F16,
    E4M3_IN_F16,
    K,
    N,
    bits_at,
    e2m1,
    e4m3,
    e5m2,
    exact_quotient,
    from_stream,
    group_count,
    integer,
    scale_of,
    source,
    split_e8m0,
)
from ._encoding import as_scales, in_blocks, in_rows, packed_stream, quotient, rounded_away
from ._groups import RAGGED_SUFFIX, fitted, ragged
from ._upload import from_sources

_E8M0_BIAS, _E8M0_NAN = 127, 0xFF


@dataclass(frozen=True)
class _Element:
    bits: int
    largest: float
    numpy: type[np.generic] | None = None
    """None for an integer."""
    in_f16: Callable[[Tile], Tile] | None = None
    power: int = 0
    """What `in_f16` is too small by."""

    @property
    def bias(self) -> int:
        return 0 if self.numpy else 1 << self.bits - 1

    @property
    def mx_power(self) -> int:
        """A microscaled integer is a fixed-point number below 2."""
        return 0 if self.numpy else 2 - self.bits

    def unscaled(self, codes: Tile) -> Tile:
        return self.in_f16(codes) if self.in_f16 else integer(codes, self.bias)

    def encoded(self, values: HostArray) -> HostArray:
        values = np.clip(values, -self.largest, self.largest)
        if self.numpy:
            return values.astype(self.numpy).view(np.uint8)
        return rounded_away(values).astype(np.int8).view(np.uint8) & (1 << self.bits) - 1


_E2M1 = _Element(4, 6, ml_dtypes.float4_e2m1fn, e2m1, E2M1_IN_F16)
_E4M3 = _Element(8, 448, ml_dtypes.float8_e4m3fn, e4m3, E4M3_IN_F16)
_E5M2 = _Element(8, 57344, ml_dtypes.float8_e5m2, e5m2)
_INTEGERS = {f"int{bits}": _Element(bits, 2 ** (bits - 1) - 1) for bits in (2, 3, 4, 5, 6, 8)}


@dataclass(frozen=True)
class _Planar:
    """The scales are floats here, and codes in the subclasses."""

    name: str
    element: _Element
    block: int
    scale: iron.DType

    @functools.cached_property
    def format(self) -> Format:
        return Format(
            self.name, self.block, self.planes(), self.decode, self.sources(), self.repack
        )

    def planes(self) -> dict[str, Plane]:
        kind = Plane if self.element.numpy or self.scale is iron.u8 else IntegerPlane
        return {"codes": kind(self.element.bits), "scale": Plane(self.scale.bits, self.block)}

    def sources(self) -> dict[str, iron.In]:
        return {
            "codes": source(iron.u8, N, K // 8 * self.element.bits),
            "scales": source(self.scale, N, group_count(self.block)),
        }

    def repack(
        self, n: Tile, k: Tile, codes: Tensor, scales: Tensor, **_: Tensor
    ) -> dict[str, Tile]:
        stored = from_stream(codes, n, k, self.element.bits) ^ self.element.bias
        return {"codes": stored, "scale": bits_at(scales, n, k // self.block)}

    def decode(self, codes: Tile, scale: Tile, **_: Tile) -> Parts:
        values, power = self.element.unscaled(codes), self.element.power
        return SmallParts(values * 2.0**power if power else values, scale_of(scale, self.scale))

    def encode(self, weights: HostArray) -> dict[str, HostArray]:
        blocks = in_blocks(weights, self.block)
        steps, sources = self.choose_scales(np.abs(blocks).max(axis=-1))
        codes = in_rows(self.element.encoded(quotient(blocks, steps[..., None])), weights.shape[-1])
        return {"codes": packed_stream(codes, self.element.bits), **sources}

    def choose_scales(self, peaks: HostArray) -> tuple[HostArray, dict[str, HostArray]]:
        """What each block's codes are multiplied by, and the sources that say so."""
        scales = as_scales(peaks / self.element.largest, self.scale)
        return scales.astype(np.float32), {"scales": scales}


class _Microscaled(_Planar):
    def decode(self, codes: Tile, scale: Tile, **_: Tile) -> Parts:
        step, power = split_e8m0(scale, self.element.power + self.element.mx_power)
        values = self.element.unscaled(codes).astype(iron.f16) * step
        return Parts(values, iron.where(scale == _E8M0_NAN, math.nan, power))

    def choose_scales(self, peaks: HostArray) -> tuple[HostArray, dict[str, HostArray]]:
        mx_power = self.element.mx_power
        exponents = np.frexp(peaks)[1] - math.frexp(self.element.largest * 2**mx_power)[1]
        exponents = np.where(peaks == 0, -_E8M0_BIAS, np.maximum(exponents, -_E8M0_BIAS))
        steps = np.ldexp(np.float32(1), exponents + mx_power)
        return steps, {"scales": (exponents + _E8M0_BIAS).astype(np.uint8)}


class _TwiceScaled(_Planar):
    """An E4M3 scale for each block, and an f32 for the matrix, which each row has a copy of."""

    unit = 1
    """The global scale that changes nothing."""

    def planes(self) -> dict[str, Plane]:
        return super().planes() | {"factor": Plane(32, per=None)}

    def sources(self) -> dict[str, iron.In]:
        return super().sources() | {"global_scale": source(iron.f32, 1)}

    def repack(
        self, n: Tile, k: Tile, codes: Tensor, scales: Tensor, **others: Tensor
    ) -> dict[str, Tile]:
        return super().repack(n, k, codes, scales) | {"factor": bits_at(others["global_scale"], 0)}

    def decode(self, codes: Tile, scale: Tile, **others: Tile) -> Parts:
        scale = e4m3(scale).astype(iron.f32) * 2.0 ** (E4M3_IN_F16 + self.element.power)
        return Parts(self.element.unscaled(codes), scale, factor=others["factor"].view(iron.f32))

    def choose_scales(self, peaks: HostArray) -> tuple[HostArray, dict[str, HostArray]]:
        wanted = peaks / self.element.largest
        factor = wanted.max(axis=(-2, -1), keepdims=True, initial=0) / _E4M3.largest
        scales = _E4M3.encoded(quotient(wanted, factor))
        steps = scales.view(ml_dtypes.float8_e4m3fn).astype(np.float32) * factor
        return steps, {"scales": scales, "global_scale": factor[..., 0] * self.unit}


class _MlxTwiceScaled(_TwiceScaled):
    """MLX's global scale is the matrix's largest magnitude, and it goes into each scale first."""

    unit = int(_E2M1.largest * _E4M3.largest)

    def repack(
        self, n: Tile, k: Tile, codes: Tensor, scales: Tensor, **others: Tensor
    ) -> dict[str, Tile]:
        fields = super().repack(n, k, codes, scales, **others)
        return fields | {"factor": exact_quotient(fields["factor"], self.unit).view(iron.u32)}

    def decode(self, codes: Tile, scale: Tile, **others: Tile) -> Parts:
        scale = e4m3(scale).astype(iron.f32) * 2.0**E4M3_IN_F16 * others["factor"].view(iron.f32)
        return Parts(self.element.unscaled(codes) * 2.0**self.element.power, scale)


_WITH_FLOAT_SCALES: tuple[tuple[str, _Element, int], ...] = (
    ("nvfp8", _E4M3, 16),
    ("fp4", _E2M1, 32),
    ("fp8_e4m3", _E4M3, 32),
    ("fp8_e5m2", _E5M2, 32),
    *((name, element, 64) for name, element in _INTEGERS.items()),
)
_MICROSCALED = {"fp4": _E2M1, "fp8_e4m3": _E4M3, "fp8_e5m2": _E5M2, **_INTEGERS}

PLANAR = {
    each.name: each
    for each in (
        _TwiceScaled("nvfp4", _E2M1, 16, iron.u8),
        _MlxTwiceScaled("mlx_nvfp4", _E2M1, 16, iron.u8),
        *(
            _Microscaled(f"mx{name}", element, 32, iron.u8)
            for name, element in _MICROSCALED.items()
        ),
        *(_Planar(*each, iron.f32) for each in _WITH_FLOAT_SCALES),
        *(_Planar(f"{each[0]}_f16", *each[1:], iron.f16) for each in _WITH_FLOAT_SCALES),
    )
}


def from_planar(
    codes: object, scales: object, name: str | Format, global_scale: object = None
) -> QuantizedArray:
    """Takes a bit stream of codes for each row, and scales of shape `(..., N, K / block)`.

    The last block may be short. `global_scale` is nvfp4's: a number, or one for each matrix.
    """
    name = name.name if isinstance(name, Format) else name
    if (planar := PLANAR.get(folded(name).removesuffix(RAGGED_SUFFIX))) is None:
        raise unknown_name("planar format", name, PLANAR)
    stream, steps = as_matrices(codes, "codes"), as_matrices(scales, "scales")
    if stream.dtype.kind in "iu" or (stream.dtype == planar.element.numpy != _E2M1.numpy):
        stream = np.ascontiguousarray(stream, stream.dtype.newbyteorder("<")).view(np.uint8)
    is_twice_scaled = isinstance(planar, _TwiceScaled)
    coded_as = ml_dtypes.float8_e4m3fn if is_twice_scaled else ml_dtypes.float8_e8m0fnu
    if planar.scale is iron.u8 and steps.dtype == coded_as:
        steps = steps.view(np.uint8)
    shape = (*stream.shape[:-1], stream.shape[-1] * 8 // planar.element.bits)
    sources = {"codes": stream, "scales": steps}
    if isinstance(planar, _TwiceScaled):
        factor = planar.unit if global_scale is None else global_scale
        sources["global_scale"] = finite_numbers(factor, "global_scale", shape[:-2])
    elif global_scale is not None:
        raise ArgumentError(f"{planar.name} has no global scale")
    is_ragged = folded(name).endswith(RAGGED_SUFFIX)
    format = ragged(planar.format) if is_ragged else fitted(planar.format, shape[-1])
    return from_sources(format, shape, **sources)
