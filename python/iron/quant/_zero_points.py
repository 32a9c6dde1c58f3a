"""Formats whose weights are `scale * (code - zero)`, with both for each group along K."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .. import _api as iron
from .._core.dtypes import DType
from .._core.formats import Format
from .._core.planes import IntegerPlane
from .._language.parts import Parts, SmallParts
from .._language.values import Tile
from ._arguments import scale_suffix
from ._codes import integer, scale_of
from ._groups import block_of, grouped_plane

GROUP_STEP = 16


@dataclass(frozen=True)
class ZeroPoints:
    """What such formats share in memory, however they arrive."""

    bits: int
    scale: DType
    zero: DType | None
    """u8 for integers, or the scale's dtype. With None, every zero is the middle code."""

    @property
    def _is_joined(self) -> bool:
        """Whether one load has a scale and its zero."""
        return self.zero is not None and self.scale.bits == 16

    def fields(self, codes: Tile, scale: Tile, zero: Tile | None) -> dict[str, Tile]:
        if zero is None:
            return {"codes": codes, "scale": scale}
        if self._is_joined:
            return {"codes": codes, "scale": scale | zero << 16}
        return {"codes": codes, "scale": scale, "zero": zero}

    def decode(self, codes: Tile, scale: Tile, zero: Tile | None = None) -> Parts:
        step, zero = scale_of(scale, self.scale), scale >> 16 if zero is None else zero
        if self.zero is None:
            return SmallParts(integer(codes, 1 << self.bits - 1), step)
        if self.zero is iron.u8:
            middle = integer(zero).astype(iron.f16)
            return Parts(integer(codes).astype(iron.f16) - middle, step)
        middle = scale_of(zero, self.zero).astype(iron.f32)
        return Parts(integer(codes).astype(iron.f32) - middle, step)

    def format(
        self,
        family: str,
        group: int,
        sources: Mapping[str, iron.In],
        repack: Callable[..., object],
        settings: Mapping[str, tuple[int, ...]] | None = None,
    ) -> Format:
        plane = functools.partial(grouped_plane, group=group, family=family, step=GROUP_STEP)
        planes = {
            "codes": IntegerPlane(self.bits),
            "scale": plane(self.scale.bits << self._is_joined),
        }
        if self.zero is not None and not self._is_joined:
            planes["zero"] = plane(self.zero.bits)
        name = f"{family}_g{group}{scale_suffix(self.scale)}"
        return Format(name, block_of(group), planes, self.decode, sources, repack, settings)
