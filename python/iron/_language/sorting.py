"""Sorting a tile along an axis, and finding its greatest elements."""

import numpy as np

from .._core.dtypes import BY_NAME, i32
from .._core.errors import CompileError
from .builder import builder
from .maths import where
from .promotion import as_constant_int, as_flag, as_tile, convert, widened
from .rounds import places_along, repeated, take_along
from .shapes import as_axis, zeros
from .values import Tile

_ROUNDS_A_PICK = 2
"""Picking one element costs about as much as this many rounds of a sort."""


def sort(x: Tile, axis: int = -1, *, descending: bool = False) -> tuple[Tile, Tile]:
    """The elements in order along an axis, and their i32 indices on it.

    Equal elements keep their order, and NaN is the greatest.
    """
    tile = as_tile(x)
    axis = as_axis(axis, tile)
    order = _sorted_places(sort_keys(tile, as_flag(descending, "descending")), axis)
    return take_along(tile, order, axis), order


def topk(x: Tile, k: int, axis: int = -1, *, largest: bool = True) -> tuple[Tile, Tile]:
    """The first `k` of what `sort` gives, from the greatest or else from the least."""
    tile, k = as_tile(x), as_constant_int(k, "k")
    axis = as_axis(axis, tile)
    length = tile.shape[axis]
    if not 1 <= k <= length:
        raise CompileError(f"k is {k}, but must be from 1 to {length}, the size of the axis")
    keys = sort_keys(tile, as_flag(largest, "largest"))
    if k * _ROUNDS_A_PICK <= _round_count(length):
        order = _least_places(keys, k, axis)
    else:
        order = _sorted_places(keys, axis)[(*[slice(None)] * axis, slice(k))]
    return take_along(tile, order, axis), order


def sort_keys(tile: Tile, descending: Tile | bool) -> Tile:
    """Integers whose rising order is the sort's. All NaNs are equal, and so are both zeros."""
    if tile.dtype.kind == "float":
        # On the bits, since a device may compare denormals as zero.
        signed = BY_NAME[f"i{tile.dtype.bits}"]
        infinity = int(np.array(np.inf, tile.dtype.numpy).view(signed.numpy))
        bits = convert(tile.view(signed), i32)
        size = bits & int(np.iinfo(signed.numpy).max)
        tile = where(size > infinity, infinity + 1, where(bits < 0, -size, size))
    keys = widened(tile)
    return keys ^ -convert(descending, keys.dtype)


def _round_count(length: int) -> int:
    merges = (length - 1).bit_length()
    return merges * (merges + 1) // 2


def _sorted_places(keys: Tile, axis: int) -> Tile:
    """A bitonic network whose pairs all put the lesser first, so any length needs no padding."""
    # As a column, the tile is dealt an element to a thread, so neighbours read different banks.
    length, shape = keys.shape[axis], (*keys.shape, 1)
    column = builder().take(keys, [places_along(shape, each) for each in range(keys.ndim)])
    places = places_along(shape, axis)

    def exchange(half: Tile, stride: Tile, keys: Tile, origins: Tile) -> list[Tile]:
        # A merge of two runs of `half` starts by pairing one with the other's mirror image.
        partners = places ^ where(stride == half, 2 * half - 1, stride)
        other, origin = take_along(keys, partners, axis), take_along(origins, partners, axis)
        precedes = (other < keys) | ((other == keys) & (origin < origins))
        swaps = (precedes ^ (partners < places)) & (partners < length)
        return [
            where(stride == 1, 2 * half, half),
            where(stride == 1, 2 * half, stride >> 1),
            where(swaps, other, keys),
            where(swaps, origin, origins),
        ]

    one = as_tile(1)
    return repeated(_round_count(length), [one, one, column, places], exchange)[-1][..., 0]


def _least_places(keys: Tile, k: int, axis: int) -> Tile:
    shape = (*keys.shape[:axis], k, *keys.shape[axis + 1 :])

    def pick(rank: Tile, left: Tile, order: Tile) -> list[Tile]:
        found = first_least(keys, left, axis)
        left = left & (places_along(keys.shape, axis) != found)
        return [rank + 1, left, where(places_along(shape, axis) == rank, found, order)]

    everything = zeros(keys.shape, i32) == 0
    return repeated(k, [as_tile(0), everything, zeros(shape, i32)], pick)[-1]


def first_least(keys: Tile, among: Tile, axis: int) -> Tile:
    """The place of the first least key where `among` holds, or else the size of the axis."""
    least = where(among, keys, int(np.iinfo(keys.dtype.numpy).max)).min(axis, keepdims=True)
    places = where(among & (keys == least), places_along(keys.shape, axis), keys.shape[axis])
    return places.min(axis, keepdims=True)
