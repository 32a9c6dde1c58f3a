"""GGUF's ternary types, and those of one and two bits with a single scale.

A byte of TQ1_0 is a fraction whose first ternary digits, or trits, are weights far apart. In
memory a field has 16 neighbours: three bytes of five, each a number in base 3, and then one more.
"""

from collections.abc import Callable

import numpy as np

from .. import _api as iron
from .._core.planes import BYTES, IntegerPlane, Plane, RunPlane
from .._language.parts import Parts, SmallParts
from .._language.quantised import byte_at
from .._language.restoring import Restore
from .._language.values import Tile
from ._codes import EACH_BYTE, field, half, integer
from ._gguf import symmetric
from ._gguf_blocks import Block, Fields, block_format

_POWERS = iron.constant(3 ** np.arange(5), iron.u32)
_TRITS = iron.constant(
    (np.arange(243)[:, None] // 3 ** np.arange(5) % 3 << 2 * np.arange(5)).sum(axis=1), iron.u32
)
"""The five of a byte in memory, in two bits each."""
_IN_FIELD = tuple(sorted(range(16), key=lambda i: BYTES.position(i % 4) + i // 4))
"""A run's weights in the order of its field's trits, which lets one mask give four of them."""


def _expand(run: Tile, quad: Tile) -> Tile:
    a, b, c = (_TRITS[field(run, 8, place)] << 10 * place for place in range(3))
    return (a | b | c | run >> 24 << 30) >> quad * 2 & 3 * EACH_BYTE


_RUNS = RunPlane(26, 16, expand=_expand)


def _tq1_0(block: Block, i: Tile) -> Fields:
    """Bytes come in stripes of 32 and 16 with five trits, and one of 4 with four."""
    run, codes = i >> 4, iron.zeros((), iron.u32)
    is_last, power = run == 15, _POWERS[iron.where(run < 10, run >> 1, run - 10)]
    first = iron.where(run < 10, (run & 1) * 16, iron.where(is_last, 48, 32))
    for place, j in enumerate(_IN_FIELD):
        byte = block[first + iron.where(is_last, j % 4, j)]
        trit = (byte * iron.where(is_last, 3 ** (j // 4), power) & 255) * 3 >> 8
        codes += trit * (3 ** (place % 5) << place // 5 * 8)
    return {"codes": codes, "scale": block.u16(52), "excess": _excess(block, i >> 5)}


def _excess(block: Block, group: Tile) -> Tile:
    """Some bytes mean the same, and encoders write the least. The file's may be more than that.

    It is by 1 at most with five trits, and by 3 with four. So groups 0 to 5 have a bit for each of
    eight bytes, and group 6 two bits for each of four.
    """
    has_five, bits = group < 6, iron.zeros((), iron.u32)
    choices = iron.where(has_five, 243, 81).astype(iron.u32)
    for place in range(8):
        byte = block[group * 8 + iron.where(has_five, place, place % 4)]
        excess = (byte * choices & 255) // choices
        bits |= (iron.where(has_five, excess, excess >> place // 4) & 1) << place
    return iron.where(group < 7, bits, 0)


def _restore_tq1_0(fields: Callable[[Tile], Fields], at: Tile, _: Tile) -> Tile:
    first = iron.where(at < 32, at, iron.where(at < 48, at + 128, at + 192))
    stripe, number = iron.where(at < 32, 32, iron.where(at < 48, 16, 4)), iron.zeros((), iron.u32)
    for digit in range(5):
        i = first + digit * stripe
        number = iron.where(i < 256, number * 3 + byte_at(_RUNS, fields(i)["codes"], i), number)
    shared = fields(at >> 3 << 5)
    bits = shared["excess"] >> (at & 7)
    five = (number * 256 + 242) // 243 + (bits & 1)
    four = (number * 256 + 80) // 81 + (bits & 1 | bits >> 3 & 2)
    return iron.where(at < 48, five, iron.where(at < 52, four, field(shared["scale"], 8, at & 1)))


def _decode_tq1_0(codes: Tile, scale: Tile, excess: Tile) -> Parts:
    return SmallParts(integer(codes, 1), half(scale))


def _tq2_0(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(0, i, 2, 32), "scale": block.u16(64)}


def _q1_0(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(2, i, 1), "scale": block.u16(0)}


def _decode_q1_0(codes: Tile, scale: Tile) -> Parts:
    return SmallParts(integer(codes << 1, 1), half(scale))


def _q2_0(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(2, i, 2), "scale": block.u16(0)}


def _planes(codes: Plane, block: int) -> dict[str, Plane]:
    return {"codes": codes, "scale": Plane(16, block)}


_TQ1_0_PLANES = _planes(_RUNS, 256) | {"excess": Plane(8, 32)}

FORMATS = (
    block_format(
        "tq1_0", 256, 54, _TQ1_0_PLANES, _tq1_0, _decode_tq1_0, Restore(1, _restore_tq1_0)
    ),
    block_format("tq2_0", 256, 66, _planes(IntegerPlane(2), 256), _tq2_0, symmetric(1)),
    block_format("q1_0", 128, 18, _planes(Plane(1), 128), _q1_0, _decode_q1_0),
    block_format("q2_0", 64, 18, _planes(IntegerPlane(2), 64), _q2_0, symmetric(1)),
)
