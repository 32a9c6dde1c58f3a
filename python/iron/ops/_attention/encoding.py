"""Quantising on the device, to the same bits as ggml's reference encoders give.

That takes their roundings too. Each product is clamped before it is added to, so that no device
fuses the two, and divisions are done in integers.
"""

import itertools

from ... import _api as iron
from ...quant import Format, get_format
from .._bits import rounded_quotient
from .._common import Tile

BLOCK = 32

_IQ4_LEVELS = (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)
"""From ggml."""
_IQ4_BOUNDS = tuple((low + high) / 2 for low, high in itertools.pairwise(_IQ4_LEVELS))
_IQ4_LEAST_PEAK = 1e-15
_UNDER_HALF = 0.5 - 2.0**-25

type Fields = tuple[Tile, Tile]
"""The planes `codes` and `scale`, as u32."""


@iron.func
def _bits(x: Tile) -> Tile:
    return x.astype(iron.f16).view(iron.u16).astype(iron.u32)


@iron.func
def _in_steps(blocks: Tile, step: Tile, low: float, high: float) -> Tile:
    inverse = iron.where(step == 0, 0, rounded_quotient(1.0, step))
    return iron.minimum(iron.maximum(blocks * inverse, low), high)


@iron.func
def _farthest(blocks: Tile) -> Tile:
    """From zero, and the first of several."""
    is_it = iron.arange(BLOCK) == abs(blocks).argmax(axis=2, keepdims=True)
    return iron.where(is_it, blocks, 0).sum(axis=2, keepdims=True)


@iron.func
def _symmetric(blocks: Tile, bits: int) -> Fields:
    bias = 1 << bits - 1
    step = _farthest(blocks) * (-1 / bias)
    return (_in_steps(blocks, step, -bias, bias - 1) + (bias + 0.5)).astype(iron.u32), _bits(step)


@iron.func
def _affine(blocks: Tile, bits: int) -> Fields:
    top, least = (1 << bits) - 1, blocks.min(axis=2, keepdims=True)
    step = rounded_quotient(blocks.max(axis=2, keepdims=True) - least, float(top))
    codes = (_in_steps(blocks - least, step, 0, top) + 0.5).astype(iron.u32)
    return codes, _bits(step) | _bits(least) << 16


@iron.func
def _bytes(blocks: Tile, bits: int) -> Fields:
    bias = 1 << bits - 1
    step = rounded_quotient(abs(blocks).max(axis=2, keepdims=True), bias - 1.0)
    return (_rounded_steps(blocks, step, bias - 1) + bias).astype(iron.u32), _bits(step)


@iron.func
def _rounded_steps(blocks: Tile, step: Tile, most: int) -> Tile:
    """Halves go away from zero."""
    steps = _in_steps(blocks, step, -most, most)
    return (steps + iron.where(steps < 0, -_UNDER_HALF, _UNDER_HALF)).astype(iron.i32)


@iron.func
def _trits(blocks: Tile, bits: int) -> Fields:
    step = abs(blocks).max(axis=2, keepdims=True)
    return (_rounded_steps(blocks, step, 1) + 1).astype(iron.u32), _bits(step)


@iron.func
def _signs(blocks: Tile, bits: int) -> Fields:
    return (blocks >= 0).astype(iron.u32), _bits(_sum_in_order(abs(blocks)) * (1 / blocks.shape[2]))


@iron.func
def _levels(blocks: Tile, bits: int) -> Fields:
    """The nearest levels, and then the scale that fits them best, weighing each by its square."""
    peak, lowest = _farthest(blocks), float(_IQ4_LEVELS[0])
    steps = _in_steps(blocks, rounded_quotient(peak, lowest), lowest, _IQ4_LEVELS[-1])
    codes, levels = iron.zeros(blocks.shape, iron.u32), iron.full(blocks.shape, lowest)
    for code in tuple(range(1, 1 << bits)):
        is_past = steps >= _IQ4_BOUNDS[code - 1]
        codes, levels = (
            iron.where(is_past, code, codes),
            iron.where(is_past, _IQ4_LEVELS[code], levels),
        )
    weighted = blocks * blocks * levels
    step = rounded_quotient(_sum_in_order(weighted * blocks), _sum_in_order(weighted * levels))
    return codes, _bits(iron.where(abs(peak) < _IQ4_LEAST_PEAK, 0, step))


@iron.func
def _sum_in_order(blocks: Tile) -> Tile:
    total = iron.zeros(blocks.shape[:2])
    for place in range(blocks.shape[2]):
        total += blocks[:, :, place]
    return total[:, :, None]


_ENCODERS = {
    "q8_0": _bytes,
    "q4_0": _symmetric,
    "q4_1": _affine,
    "q5_0": _symmetric,
    "q5_1": _affine,
    "iq4_nl": _levels,
    "q2_0": _trits,
    "q1_0": _signs,
}
FORMATS = tuple(map(get_format, _ENCODERS))
CACHE_FORMATS = tuple(format for format in FORMATS if format.block == BLOCK)


@iron.func
def encoded(x: Tile, format: Format) -> Fields:
    """For rows of whole blocks."""
    rows = x.shape[0]
    blocks = x.astype(iron.f32).reshape(rows, -1, format.block)
    codes, scale = _ENCODERS[format.name](blocks, format.planes["codes"].bits)
    return codes.reshape(rows, -1), scale.reshape(rows, -1)
