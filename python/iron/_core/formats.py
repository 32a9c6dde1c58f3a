"""The description of a quantised format. Its kernels are in `iron.quant`."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from .annotations import TensorAnnotation
from .axes import size_of
from .dtypes import BlockDType, DType, u32
from .format_checks import check_format
from .planes import PADDED_N, IntegerPlane, Plane, Slice


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Format(BlockDType):
    """A way to store weights, in blocks along a tensor's last axis."""

    planes: Mapping[str, Plane]
    decode: Callable[..., object]
    """Takes each plane's fields by name, as u32 tiles that broadcast, and returns `Parts`."""
    sources: Mapping[str, TensorAnnotation]
    """The tensors that weights arrive in, with axes in terms of the dimensions N and K."""
    repack: Callable[..., object] | None
    """Takes tiles of rows and of columns, then the sources by name. Returns each plane's fields."""
    settings: Mapping[str, Sequence[int]]
    """What the sources cannot say of themselves, and its values. `repack` takes these too."""

    def __init__(
        self,
        name: str,
        block: int,
        planes: Mapping[str, Plane],
        decode: Callable[..., object],
        sources: Mapping[str, TensorAnnotation] | None = None,
        repack: Callable[..., object] | None = None,
        settings: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        check_format(name, block, planes, decode, sources, repack, settings)
        planes, sources = MappingProxyType(dict(planes)), MappingProxyType(dict(sources or {}))
        settings = MappingProxyType({key: tuple(each) for key, each in (settings or {}).items()})
        values = (name, u32.numpy, "quantised", block, planes, decode, sources, repack, settings)
        for field, value in zip(dataclasses.fields(self), values, strict=True):
            object.__setattr__(self, field.name, value)

    @property
    def bits_per_weight(self) -> float:
        """In memory, but for what each row has once."""
        return sum(plane.bits / plane.per for plane in self.planes.values() if plane.per)

    @functools.cached_property
    def _slices(self) -> tuple[Slice, ...]:
        return tuple(
            Slice(name, plane.bits & -2 * bits, bits, plane.per)
            for name, plane in self.planes.items()
            for bits in (32, 16, 8, 4, 2, 1)
            if plane.bits & bits
        )

    @property
    def _has_integer_codes(self) -> bool:
        return isinstance(self.planes.get("codes"), IntegerPlane)

    def _row_words(self, length: Any) -> Any:
        return sum(each.words(length) for each in self._slices)

    def _source_shape(self, name: str, shape: Sequence[int], padding: int = 1) -> tuple[int, ...]:
        """For weights of that shape, whose leading axes it has too."""
        *lead, rows, length = shape
        sizes = {"N": rows, "K": length, PADDED_N.name: rows + -rows % padding}
        return (*lead, *(size_of(axis, sizes) for axis in self.sources[name].shape))

    def __repr__(self) -> str:
        return f"<iron.quant.Format {self.name}>"


def last_axis_fault(tensor: object, format: DType) -> str:
    return f"{tensor} is {format.name}, so a view must keep its last axis whole, and last"
