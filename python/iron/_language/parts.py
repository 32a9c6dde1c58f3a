"""The result of a format's `decode`."""

from typing import NamedTuple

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


class UnsignedZeroParts(Parts):
    """A code of -0 means +0. No sum can tell, so only whole weights pay for that."""
