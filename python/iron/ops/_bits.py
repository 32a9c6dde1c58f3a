"""Arithmetic on the bits of f32."""

from .. import _api as iron
from ._common import Tile

MANTISSA_BITS, BIAS = 23, 127
_PEAK_EXPONENT = 14
"""The highest at which no rounding overflows f16."""


@iron.func
def lowest_bit(word: Tile) -> Tile:
    """The place of the lowest that is set in an i32, which is not zero."""
    alone = iron.full((), word & -word).astype(iron.f32)
    return (alone.view(iron.i32) >> MANTISSA_BITS & 255) - BIAS


@iron.func
def two_to_the(exponent: Tile) -> Tile:
    return (exponent + BIAS << MANTISSA_BITS).view(iron.f32)


@iron.func
def excess_over_f16(peak: Tile) -> Tile:
    """The exponent of the power of two that divides a row with this peak into f16's range.

    That power and its inverse stay normal and finite for a peak of zero or infinity.
    """
    return iron.maximum((peak.view(iron.i32) >> MANTISSA_BITS) - _PEAK_EXPONENT, 1) - BIAS


@iron.func
def rounded_quotient(dividend: Tile | float, divisor: Tile | float) -> Tile:
    """Of f32, to the nearest. A device's own may be a few units off, and serves only the edges."""
    a, b = iron.full((), 1.0) * dividend, iron.full((), 1.0) * divisor
    (high, rest), (low, unit) = _taken_apart(a), _taken_apart(b)
    digits = iron.zeros((), iron.u32)
    for _ in (0, 1, 2, 3):
        digit = (rest << 7) // unit
        digits, rest = digits << 7 | digit, (rest << 7) - digit * unit
    # The lowest bit keeps a remainder from passing for a tie.
    ratio = (digits | (rest != 0).astype(iron.u32)).astype(iron.f32) * 2.0**-28
    size = ratio * two_to_the(high - low)
    is_plain = (abs(high) < BIAS) & (abs(low) < BIAS) & (abs(high - low) < BIAS - 1)
    return iron.where(is_plain, iron.where((a < 0) != (b < 0), -size, size), a / b)


@iron.func
def _taken_apart(x: Tile) -> tuple[Tile, Tile]:
    """The exponent, and the 24 bits of the significand."""
    one = 1 << MANTISSA_BITS
    return (x.view(iron.i32) >> MANTISSA_BITS & 255) - BIAS, x.view(iron.u32) & one - 1 | one
