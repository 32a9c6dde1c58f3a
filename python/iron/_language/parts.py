"""The result of a format's `decode`."""

from typing import NamedTuple, Self

from .values import Tile


class Parts(NamedTuple):
    """What `decode` gives. A weight is `(codes * scale + offset) * factor`, worked out in f32."""

    codes: Tile
    """Integers or floats."""
    scale: Tile
    offset: Tile | None = None
    factor: Tile | None = None


class SmallParts(Parts):
    """Its codes are exact in f16, which their dtype may not show."""


class LooseParts(Parts):
    """Its codes may have a zero of the wrong sign, which is cheaper and no sum can tell."""

    exact_codes: Tile

    def __new__(cls, codes: Tile, scale: Tile, exact_codes: Tile) -> Self:
        parts = super().__new__(cls, codes, scale)
        parts.exact_codes = exact_codes
        return parts
