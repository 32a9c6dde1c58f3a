"""The angles of rotary embeddings. In f32, one at position 100,000 would be off by 0.01.

So a frequency is a head of 12 bits and an f32 tail. Products of heads are exact, whether or not
the device fuses them with sums, and a pair carries about 35 bits.
"""

import math

import iron

from ._common import Tile

type Pair = tuple[Tile, Tile]

_TURN_HEAD = round(2**14 / math.tau) / 2**14
_TURN_TAIL = 1 / math.tau - _TURN_HEAD


@iron.func
def head_of(x: Tile) -> Tile:
    return (x.view(iron.i32) & -4096).view(iron.f32)


@iron.func
def split(x: Tile) -> Pair:
    head = head_of(x)
    return head, x - head


@iron.func
def product(a: Pair, b: Pair) -> Pair:
    exact, rest = a[0] * b[0], a[0] * b[1] + a[1] * (b[0] + b[1])
    head = head_of(exact + rest)
    return head, (exact - head) + rest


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
    return product(split(frequencies), one_radian(frequencies.shape[0]))


@iron.func
def geometric_rates(base: Tile, count: Tile, width: int) -> Pair:
    """`base ** (-i / count)` radians, in turns, for each `i` below `width`."""
    index = iron.arange(width)
    power = split(iron.exp2(-iron.log2(base) / count))
    rates, excess = one_radian(width), split(base)
    for bit in tuple(range(width.bit_length())):
        if 1 << bit < width:
            rates = product_if((index & (1 << bit)) != 0, rates, power)
        excess = product_if((count & (1 << bit)) != 0, excess, power)
        power = product(power, power)
    # With an exact ratio, `excess` would be 1. Each rate has its share of the error.
    error = (excess[0] - 1) + excess[1]
    fix = index.astype(iron.f32) * ((0.5 * error - 1) * error / count)
    return rates[0], rates[1] + (rates[0] + rates[1]) * (fix + 0.5 * fix * fix)


@iron.func
def fraction(turns: Tile) -> Tile:
    return turns - iron.round(turns)


@iron.func
def angles_at(positions: Tile, rates: Pair) -> Tile:
    """Within half a turn of zero."""
    whole = positions.astype(iron.f32)
    high, low = split(whole)
    turns = fraction(high * rates[0]) + fraction(low * rates[0]) + whole * rates[1]
    return fraction(turns) * math.tau
