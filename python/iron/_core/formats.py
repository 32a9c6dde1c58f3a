"""Quantised formats, and how a row of one lies in memory.

A row is 32-bit words: each plane's in turn, padded with zeros to 16 bytes. A plane whose width is
no power of two is cut into slices that are, low bits first.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .axes import Dim, size_of
from .dtypes import DType, u32
from .errors import ArgumentError, shown

if TYPE_CHECKING:
    from .._jit.kernel import Kernel
    from .._language.values import Tile
    from .._runtime.array import HostArray
    from .._runtime.quantised_array import QuantizedArray
    from .annotations import TensorAnnotation

WORD_BITS = 32
_ALIGNED_WORDS = 4
_LONGEST_RUN = 2**16

TOTAL = "total"
"""The plane that repacking fills by itself, with the f32 sum of the row's weights."""
PADDED_N, PADDINGS = Dim("padded_N"), (1, 4, 8)
"""An axis of a source that is N, rounded up to a multiple of any of these."""


@dataclass(frozen=True)
class Plane:
    """A field of `bits` bits for each `per` weights of a row, or with `per=None` for the row."""

    bits: int
    per: int | None = 1

    def __post_init__(self) -> None:
        if type(self.bits) is not int or not 1 <= self.bits <= WORD_BITS:
            raise ArgumentError(f"a plane has 1 to {WORD_BITS} bits, not {shown(self.bits)}")
        per = 1 if self.per is None else self.per
        if type(per) is not int or not 1 <= per <= _LONGEST_RUN or per.bit_count() != 1:
            raise ArgumentError(
                f"per is None or a power of two up to {_LONGEST_RUN}, not {shown(per)}; for "
                "another group size, repeat the field for each power of two that it holds"
            )


class Parts(NamedTuple):
    """What `decode` gives. A weight is `(codes * scale + offset) * factor`, worked out in f32."""

    codes: "Tile"
    """Integers or floats."""
    scale: "Tile"
    offset: "Tile | None" = None
    factor: "Tile | None" = None


class SmallParts(Parts):
    """Its codes are exact in f16, which their dtype may not show."""


@dataclass(frozen=True)
class Slice:
    """Some of the bits of a plane's fields."""

    plane: str
    first_bit: int
    bits: int
    per: int | None

    @property
    def name(self) -> str:
        """Its key in `.planes`: the plane's for the lowest bits, and then such as `codes.4`."""
        return f"{self.plane}.{self.first_bit}" if self.first_bit else self.plane

    @property
    def fields_a_word(self) -> int:
        return WORD_BITS // self.bits

    def position(self, field: Any) -> Any:
        """The first bit of a word's `field`th. Neighbours are 16 apart, to be decoded as a pair."""
        return (field >> 1) * self.bits + (field & 1) * 16

    def words(self, length: Any) -> Any:
        """In a row of `length` weights, which may be an integer, a scalar or an axis."""
        if self.per is None:
            return _ALIGNED_WORDS
        weights = self.per * self.fields_a_word * _ALIGNED_WORDS
        return (length + (weights - 1)) // weights * _ALIGNED_WORDS


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Format(DType):
    """A way to store weights, in blocks along a tensor's last axis."""

    block: int
    planes: Mapping[str, Plane]
    decode: Callable[..., object]
    """Takes each plane's fields by name, as u32 tiles that broadcast, and returns `Parts`."""
    sources: Mapping[str, "TensorAnnotation"]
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
        sources: Mapping[str, "TensorAnnotation"] | None = None,
        repack: Callable[..., object] | None = None,
        settings: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        from .format_checks import check_format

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

    def _row_words(self, length: Any) -> Any:
        return sum(each.words(length) for each in self._slices)

    def _source_shape(self, name: str, shape: Sequence[int], padding: int = 1) -> tuple[int, ...]:
        """For weights of that shape, whose leading axes it has too."""
        *lead, rows, length = shape
        sizes = {"N": rows, "K": length, PADDED_N.name: rows + -rows % padding}
        return (*lead, *(size_of(axis, sizes) for axis in self.sources[name].shape))

    def _repack_entry(self) -> "Kernel":
        """The kernel `repack.<name>`, which takes the sources, the settings and then `w`."""
        if self.repack is None:
            raise ArgumentError(f"the format {self.name} has no repack function")
        return self._repack_kernel

    @functools.cached_property
    def _repack_kernel(self) -> "Kernel":
        from ..quant._repack import repack_entry

        return repack_entry(self)

    def _random(
        self, shape: Sequence[int], rng: np.random.Generator
    ) -> tuple["QuantizedArray", "HostArray"]:
        """Weights of about unit size, and their values in f64."""
        from ..quant._random import random_weights

        return random_weights(self, shape, rng)

    def __repr__(self) -> str:
        return f"<iron.quant.Format {self.name}>"


def length_fault(format: Format, length: int) -> str | None:
    """Why a tensor cannot have such rows, in the runtime's words."""
    if length % format.block == 0:
        return None
    return f"has rows of {length}, but {format.name} needs a multiple of {format.block}"


def last_axis_fault(tensor: object, format: DType) -> str:
    return f"{tensor} is {format.name}, so a view must keep its last axis whole, and last"
