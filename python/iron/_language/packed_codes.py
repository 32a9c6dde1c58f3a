"""Reading a quantised tensor's codes four to a word, for `packed_dot`.

One mask takes four fields from a word in memory, but they are not neighbours. So the other operand
is packed in their order, by `packed_like`.
"""

import functools
import operator
from typing import NamedTuple

from .._core.dtypes import f32, i32, u32
from .._core.formats import Format
from .._core.planes import RunPlane, Slice
from .builder import builder
from .maths import maximum
from .quantised import (
    LONGEST_GROUP,
    format_of,
    group_of,
    load_planes,
    load_shared,
    shifted,
    slices_of,
)
from .shapes import arange, broadcast_to
from .values import Tensor, Tile

_EACH_BYTE = 0x01010101
_EVEN_BYTES = 0x00FF00FF
_SIGN_BITS = 0x80 * _EACH_BYTE
WORDS = LONGEST_GROUP // 4


class PackedParts(NamedTuple):
    """A weight is `(byte + base) * scale + offset`. Each is `[rows, runs, ...]`, for runs of 32."""

    words: Tile
    """Eight for each run."""
    base: Tile
    scale: Tile
    """One for each group of a run."""
    offset: Tile | None


def load_packed(tensor: Tensor, corner: tuple[Tile, Tile], shape: tuple[int, int]) -> PackedParts:
    """The tile's width is a power of two from 32, and divides its first column."""
    format = format_of(tensor)
    plane, runs = format.planes["codes"], (shape[0], shape[1] // LONGEST_GROUP)
    if isinstance(plane, RunPlane):
        fields = load_planes(tensor, corner, shape)["codes"].reshape(shape[0], -1)
        words = plane.expand(fields[..., None], arange(plane.per // 4)).reshape(*runs, WORDS)
    else:
        slices = (each for each in slices_of(tensor) if each[0].plane == "codes")
        words = functools.reduce(
            operator.or_, (_load_bytes(*each, corner, runs, _gap(format)) for each in slices)
        )
    zero, scale, offset = load_shared(tensor, corner, shape)
    if plane.bits == 8 or isinstance(plane, RunPlane):
        words, zero = words ^ _SIGN_BITS, zero + 128
    groups = (*runs, LONGEST_GROUP // group_of(format, shape[1]))

    def by_runs(value: Tile) -> Tile:
        return broadcast_to(value.astype(f32), scale.shape).reshape(groups)

    return PackedParts(
        words.astype(i32),
        by_runs(zero),
        by_runs(scale),
        None if offset is None else by_runs(offset),
    )


def packed_like(tensor: Tensor, values: Tile, count: int) -> tuple[Tile, ...]:
    """Each of the low `count` bytes of `[rows, runs, 32]` u32, packed in the tensor's order."""
    lead = values.shape[:2]
    gap, both = _gap(format_of(tensor)), arange(2, dtype=u32)
    halves = (values & 0xFFFF).reshape(*lead, -1, 2)
    pairs = shifted(halves, both * 16, "left").sum(axis=-1).reshape(*lead, -1, 2 * gap)
    pairs = pairs.reshape(*lead, -1, 2, gap).transpose(0, 1, 2, 4, 3).reshape(*lead, WORDS, 2)
    return tuple(
        shifted((pairs >> 8 if byte else pairs) & _EVEN_BYTES, both * 8, "left").sum(axis=-1)
        for byte in range(count)
    )


def _gap(format: Format) -> int:
    """A word's bytes are two pairs of neighbours, which are this many pairs apart."""
    plane = format.planes["codes"]
    if isinstance(plane, RunPlane):
        return 1
    return min(8 >> plane.bits.bit_length() - 1, group_of(format, LONGEST_GROUP) // 4)


def _load_bytes(
    each: Slice, stored: Tensor, corner: tuple[Tile, Tile], runs: tuple[int, int], gap: int
) -> Tile:
    """The slice's bits of each byte."""
    first, copies = corner[1] >> each.fields_a_word.bit_length() - 1, WORDS // each.bits
    loaded = builder().load(stored, [corner[0], first], (runs[0], runs[1] * each.bits), None)
    words = loaded.reshape(*runs, each.bits)[..., None]
    if gap * each.bits == 8:
        spread = words
    else:  # Each `gap` quads get their two pairs in alternate bytes, at the slice's bits.
        low = arange(copies // gap) * 2 * gap * each.bits - each.first_bit
        high = low + gap * each.bits - 8
        spread = _lowered(words, low) & _EVEN_BYTES | _lowered(words, high) & _EVEN_BYTES << 8
    mask = ((1 << each.bits) - 1 << each.first_bit) * _EACH_BYTE
    codes = shifted(spread.reshape(*runs, WORDS // gap)[..., None], arange(gap) * each.bits)
    return (codes & mask).reshape(*runs, WORDS)


def _lowered(words: Tile, count: Tile) -> Tile:
    """Shifted right, or left if `count` is negative."""
    return shifted(shifted(words, maximum(count, 0)), maximum(-count, 0), "left")
