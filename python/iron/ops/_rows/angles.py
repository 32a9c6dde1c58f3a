"""The angles of rotary embeddings. In f32, one at position 100,000 would be off by 0.01.

So a number here is the sum of two f32, and carries about 44 bits. Its products are built from
halves of 12 bits, whose own are exact whether or not the device fuses them with sums.
"""

import math

import numpy as np

from ... import _api as iron
from .._common import Tile

type Pair = tuple[Tile, Tile]

_TURN_HEAD = float(np.float32(1 / math.tau))
_TURN_TAIL = 1 / math.tau - _TURN_HEAD


@iron.func
def head_of(x: Tile) -> Tile:
    """All but the last bit. A product is then rounded, even if it could be fused with its uses."""
    return (x.view(iron.i32) & -2).view(iron.f32)


@iron.func
def halves_of(x: Tile) -> Pair:
    high = ((x.view(iron.i32) + 2048) & -4096).view(iron.f32)
    return high, x - high


@iron.func
def pair_sum(large: Tile, small: Tile) -> Pair:
    head = large + small
    return head, small - (head - large)


@iron.func
def product(a: Pair, b: Pair) -> Pair:
    (a0, a1), (b0, b1), head = halves_of(a[0]), halves_of(b[0]), head_of(a[0] * b[0])
    lost = a1 * b1 - (head - a0 * b0 - a0 * b1 - a1 * b0)
    return pair_sum(head, lost + a[0] * b[1] + a[1] * b[0])


@iron.func
def product_if(condition: Tile, a: Pair, b: Pair) -> Pair:
    return product(a, (iron.where(condition, b[0], 1.0), iron.where(condition, b[1], 0.0)))


@iron.func
def one_radian(width: int) -> Pair:
    """In turns."""
    return iron.full((width,), _TURN_HEAD), iron.full((width,), _TURN_TAIL)


@iron.func
def given_rates(frequencies: Tile) -> Pair:
    """Turns a position, from radians a position."""
    return product((frequencies, iron.zeros(())), one_radian(frequencies.shape[0]))


@iron.func
def geometric_rates(base: Tile, count: Tile, width: int) -> Pair:
    """`base ** (-i / count)` radians, in turns, for each `i` below `width`."""
    index = iron.arange(width)
    power = iron.exp2(-iron.log2(base) / count), iron.zeros(())
    rates, excess = one_radian(width), (base, iron.zeros(()))
    for bit in tuple(range(width.bit_length())):
        if 1 << bit < width:
            rates = product_if((index & (1 << bit)) != 0, rates, power)
        excess = product_if((count & (1 << bit)) != 0, excess, power)
        power = product(power, power)
    # With an exact ratio, `excess` would be 1. Each rate has its share of the error.
    error = excess[1] - (1 - excess[0])
    fix = index.astype(iron.f32) * ((0.5 * error - 1) * error / count)
    head, tail = pair_sum(rates[0], rates[1] + rates[0] * (fix + 0.5 * fix * fix))
    # Indexing shares them out, so that no thread works out the rates of all its columns.
    return head[index], tail[index]


@iron.func
def fraction(turns: Tile) -> Tile:
    return turns - iron.round(turns)


@iron.func
def angles_at(positions: Tile, rates: Pair) -> Tile:
    """Within half a turn of zero. A position past i32 gives NaN, since its angle would be wrong."""
    narrow = positions.astype(iron.i32)
    high, low = (narrow & -256).astype(iron.f32), (narrow & 255).astype(iron.f32)
    turns = product(pair_sum(high, low), rates)
    angles = fraction(fraction(turns[0]) + turns[1]) * math.tau
    return iron.where(narrow == positions, angles, math.nan)
