"""How a row of a quantised tensor lies in memory.

A row is 32-bit words: each plane's in turn, padded with zeros to 16 bytes. A plane whose width is
no power of two is cut into slices that are, low bits first.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .axes import Dim
from .errors import ArgumentError, shown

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


@dataclass(frozen=True)
class IntegerPlane(Plane):
    """`decode` gives its fields as the codes, less a zero point that each group shares."""


@dataclass(frozen=True)
class RunPlane(IntegerPlane):
    """A field encodes `per` weights together, as an index in a codebook does.

    `decode` gets a byte for each weight, as if from an `IntegerPlane(8)`.
    """

    per: int
    _: KW_ONLY
    expand: Callable[[Any, Any], Any]
    """From fields and `q`, the word that a `Plane(8)` would have for their `q`th four weights."""


def holds_codes(plane: Plane) -> bool:
    return plane.per == 1 or isinstance(plane, RunPlane)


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


BYTES = Slice("", 0, 8, 1)
"""The layout of the words that a `RunPlane` expands to."""
