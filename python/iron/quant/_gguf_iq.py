"""GGUF's IQ types, where a run of weights is an entry of a codebook, with signs.

Runs stay indices in memory. They are expanded four weights at a time, in the bytes of a word.
"""

from collections.abc import Callable

import numpy as np

from .. import _api as iron
from .._core.formats import Format
from .._core.planes import BYTES, Plane, RunPlane
from .._language.parts import Parts
from .._language.values import Tile
from .._runtime.array import HostArray
from . import _codebooks
from ._codes import EACH_BYTE, field, integer, single
from ._gguf_blocks import Block, Fields, block_format

_BIAS = 128
_SIGNS_TO_BYTES: int = sum(1 << BYTES.position(place) - place for place in range(4))
"""Multiplying by it puts each of four bits at the start of its weight's byte."""


def _reader(grid: HostArray, width: int) -> Callable[[Tile, Tile], Tile]:
    """Entries share words, since the smallest tables are kept in shared memory."""
    entries, run = grid.shape
    depth, places = run // 4 * width, np.arange(run)
    count = entries * depth // 8
    words = (grid << BYTES.position(places % 4) + places // 4 * width).sum(axis=1)
    layers = words.reshape(-1, count) << np.arange(8 // depth)[:, None] * depth
    table = iron.constant(layers.sum(axis=0).astype(np.uint32))

    def read(index: Tile, quad: Tile) -> Tile:
        entry = table[index] if depth == 8 else table[index % count] >> index // count * depth
        return entry >> quad * width & ((1 << width) - 1) * EACH_BYTE

    return read


_IQ1 = _reader(_codebooks.IQ1_S, 2)
_IQ2_XXS = _reader(_codebooks.IQ2_XXS, 2)
_IQ2_XS = _reader(_codebooks.IQ2_XS, 2)
_IQ2_S = _reader(_codebooks.IQ2_S, 2)
_IQ3_XXS = _reader(np.array([4, 12, 20, 28, 36, 44, 52, 62])[_codebooks.IQ3_XXS], 8)
_IQ3_S = _reader(_codebooks.IQ3_S * 2 + 1, 4)


def _signed(biased: Tile, signs: Tile) -> Tile:
    """Negates the bytes that the low four bits of `signs` name."""
    negative = (signs & 15) * _SIGNS_TO_BYTES & EACH_BYTE
    return (biased ^ negative * 255) + negative


def _with_parity(signs: Tile) -> Tile:
    """The eighth sign of a run makes the count of minuses even."""
    return signs | (0x6996 >> ((signs ^ signs >> 4) & 15) & 1) << 7


def _iq2_bytes(digits: Tile, signs: Tile, quad: Tile) -> Tile:
    """Doubled, the magnitudes 8, 25 and 43 are 16 + 35 * digit, rounded down to even."""
    biased = digits * 35 + (_BIAS + 16) * EACH_BYTE & 0xFE * EACH_BYTE
    return _signed(biased, signs >> quad * 4)


def _expand_iq1(run: Tile, quad: Tile) -> Tile:
    """In eighths: -1, 0 or 1, and an eighth more or, with the top bit, less."""
    lowest = (_BIAS - 7) * EACH_BYTE - (run >> 11) * (2 * EACH_BYTE)
    return _IQ1(run & 0x7FF, quad) * 8 + lowest


def _expand_iq2_xxs(run: Tile, quad: Tile) -> Tile:
    return _iq2_bytes(_IQ2_XXS(run & 0xFF, quad), run >> 8, quad)


def _expand_iq2_xs(run: Tile, quad: Tile) -> Tile:
    return _iq2_bytes(_IQ2_XS(run & 0x1FF, quad), _with_parity(run >> 9), quad)


def _expand_iq2_s(run: Tile, quad: Tile) -> Tile:
    return _iq2_bytes(_IQ2_S(run & 0x3FF, quad), run >> 10, quad)


def _expand_iq3_xxs(run: Tile, quad: Tile) -> Tile:
    return _signed(_IQ3_XXS(run & 0xFF, quad) | _BIAS * EACH_BYTE, run >> 8)


def _expand_iq3_s(run: Tile, quad: Tile) -> Tile:
    return _signed(_IQ3_S(run & 0xFF | run >> 12 << 8, quad) | _BIAS * EACH_BYTE, run >> 8)


def _iq1_s(block: Block, i: Tile) -> Fields:
    shared = block.u16(34 + i // 32 * 2)
    return {
        "codes": block[2 + i // 8] | field(shared, 3, i // 8 % 4) << 8 | shared >> 15 << 11,
        "sub": shared >> 12 & 7,
        "scale": block.u16(0),
    }


def _iq1_m(block: Block, i: Tile) -> Fields:
    a, b, c, d = (block[49 + 2 * place] >> 4 << 4 * place for place in range(4))
    return {
        "codes": block[i // 8] | block.striped(32, i // 8, 4) << 8,
        "sub": field(block.u16(48 + i // 64 * 2), 3, i // 16 % 4),
        "scale": a | b | c | d,
    }


def _iq2_xxs(block: Block, i: Tile) -> Fields:
    start, run = 2 + i // 32 * 8, i // 8 % 4
    shared = block.u32(start + 4)
    codes = block[start + run] | _with_parity(field(shared, 7, run)) << 8
    return {"codes": codes, "sub": shared >> 28, "scale": block.u16(0)}


def _iq2_xs(block: Block, i: Tile) -> Fields:
    codes = block.u16(2 + i // 8 * 2)
    return {"codes": codes, "sub": block.striped(66, i // 16, 4), "scale": block.u16(0)}


def _iq2_s(block: Block, i: Tile) -> Fields:
    codes = block[2 + i // 8] | block.striped(66, i // 8, 2) << 8 | block[34 + i // 8] << 10
    return {"codes": codes, "sub": block.striped(74, i // 16, 4), "scale": block.u16(0)}


def _iq3_xxs(block: Block, i: Tile) -> Fields:
    shared = block.u32(66 + i // 32 * 4)
    signs = field(_with_parity(field(shared, 7, i // 8 % 4)), 4, i // 4 % 2)
    return {"codes": block[2 + i // 4] | signs << 8, "sub": shared >> 28, "scale": block.u16(0)}


def _iq3_s(block: Block, i: Tile) -> Fields:
    run = i // 4
    codes = block[2 + run] | block.striped(74, run, 4) << 8 | block.striped(66, run, 1) << 12
    return {"codes": codes, "sub": block.striped(106, i // 32, 4), "scale": block.u16(0)}


def _iq4_xs(block: Block, i: Tile) -> Fields:
    return {
        "codes": block.striped(8, i, 4, 16),
        "sub": block.striped(4, i // 32, 4) | block.striped(2, i // 32, 2) << 4,
        "scale": block.u16(0),
    }


def _decode_iq4_xs(codes: Tile, sub: Tile, scale: Tile) -> Parts:
    return Parts(_codebooks.IQ4_NL[codes], single(scale) * integer(sub, 32).astype(iron.f32))


def _format(
    name: str,
    size: int,
    runs: RunPlane,
    group: int,
    unit: float,
    read: Callable[[Block, Tile], Fields],
) -> Format:
    """A group's scale is an odd multiple of `unit` times the block's."""

    def decode(codes: Tile, sub: Tile, scale: Tile) -> Parts:
        odd = integer(sub << 1 | 1).astype(iron.f32)
        return Parts(integer(codes, _BIAS), single(scale) * unit * odd)

    planes = {"codes": runs, "sub": Plane(4, group), "scale": Plane(16, 256)}
    return block_format(name, 256, size, planes, read, decode)


_IQ4_XS_PLANES = {"codes": Plane(4), "sub": Plane(8, 32), "scale": Plane(16, 256)}

FORMATS = (
    _format("iq1_s", 50, RunPlane(12, 8, expand=_expand_iq1), 32, 1 / 8, _iq1_s),
    _format("iq1_m", 56, RunPlane(12, 8, expand=_expand_iq1), 16, 1 / 8, _iq1_m),
    _format("iq2_xxs", 66, RunPlane(16, 8, expand=_expand_iq2_xxs), 32, 1 / 16, _iq2_xxs),
    _format("iq2_xs", 74, RunPlane(16, 8, expand=_expand_iq2_xs), 16, 1 / 16, _iq2_xs),
    _format("iq2_s", 82, RunPlane(18, 8, expand=_expand_iq2_s), 16, 1 / 16, _iq2_s),
    _format("iq3_xxs", 98, RunPlane(12, 4, expand=_expand_iq3_xxs), 32, 1 / 4, _iq3_xxs),
    _format("iq3_s", 110, RunPlane(13, 4, expand=_expand_iq3_s), 32, 1, _iq3_s),
    block_format("iq4_xs", 256, 136, _IQ4_XS_PLANES, _iq4_xs, _decode_iq4_xs),
)
