"""GGUF's legacy, K-quant and 4-bit float types. `i` is a weight's place in its block."""

from collections.abc import Callable

import numpy as np

from .. import _api as iron
from .._core.planes import IntegerPlane, Plane
from .._language.parts import LooseParts, Parts, SmallParts
from .._language.values import Tile
from .._runtime.array import HostArray
from ._codebooks import IQ4_NL
from ._codes import E2M1_IN_F16, E4M3_IN_F16, e2m1, field, half, integer, single, split_e8m0
from ._encoding import as_scales, in_blocks, quotient, rounded_away
from ._gguf_blocks import Block, Fields, block_format


def _q4_0(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(2, i, 4, 16), "scale": block.u16(0)}


def _q4_1(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(4, i, 4, 16), "scale": block.u32(0)}


def _q5_0(block: Block, i: Tile) -> Fields:
    return {"codes": block.five_bits(2, i), "scale": block.u16(0)}


def _q5_1(block: Block, i: Tile) -> Fields:
    return {"codes": block.five_bits(4, i), "scale": block.u32(0)}


def _q8_0(block: Block, i: Tile) -> Fields:
    return {"codes": block[2 + i] ^ 0x80, "scale": block.u16(0)}


def _q2_k(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(16, i, 2, 32), "sub": block[i // 16], "scale": block.u32(80)}


def _q3_k(block: Block, i: Tile) -> Fields:
    return {
        "codes": block.striped(32, i, 2, 32) | block.striped(0, i, 1, 32) << 2,
        "sub": block.striped(96, i // 16, 4, 8) | block.striped(104, i // 16, 2, 4) << 4,
        "scale": block.u16(108),
    }


def _q4_k(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(16, i, 4, 32), **_six_bit_scales(block, i // 32)}


def _q5_k(block: Block, i: Tile) -> Fields:
    codes = block.striped(48, i, 4, 32) | block.striped(16, i, 1, 32) << 4
    return {"codes": codes, **_six_bit_scales(block, i // 32)}


def _six_bit_scales(block: Block, group: Tile) -> Fields:
    def six_bits(is_minimum: int) -> Tile:
        byte = block[4 + 4 * is_minimum + group % 4]
        spread = field(block[12 + group % 4], 4, is_minimum) | byte >> 6 << 4
        return (byte & 63) * (group < 4) | spread * (group >= 4)

    return {"sub": six_bits(0) | six_bits(1) << 8, "scale": block.u32(0)}


def _q6_k(block: Block, i: Tile) -> Fields:
    return {
        "codes": block.striped(0, i, 4, 64) | block.striped(128, i, 2, 32) << 4,
        "sub": block[192 + i // 16] ^ 0x80,
        "scale": block.u16(208),
    }


def _mxfp4(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(1, i, 4, 16), "scale": block[0]}


def _nvfp4(block: Block, i: Tile) -> Fields:
    return {"codes": block.striped(4, i, 4, 8), "scale": block[i // 16]}


def symmetric(bias: int) -> Callable[..., Parts]:
    return lambda codes, scale: SmallParts(integer(codes, bias), half(scale))


def _affine(codes: Tile, scale: Tile) -> Parts:
    return Parts(integer(codes), half(scale), half(scale >> 16))


def _nested_symmetric(bias: int, sub_bias: int) -> Callable[..., Parts]:
    def decode(codes: Tile, sub: Tile, scale: Tile) -> Parts:
        return Parts(integer(codes, bias), single(scale) * integer(sub, sub_bias).astype(iron.f32))

    return decode


def _nested_affine(sub_bits: int) -> Callable[..., Parts]:
    def decode(codes: Tile, sub: Tile, scale: Tile) -> Parts:
        steps, minimum = (field(sub, sub_bits, index).astype(iron.f32) for index in (0, 1))
        return Parts(integer(codes), single(scale) * steps, -(single(scale >> 16) * minimum))

    return decode


def _decode_iq4_nl(codes: Tile, scale: Tile) -> Parts:
    return Parts(IQ4_NL[codes], half(scale))


def _e2m1_parts(codes: Tile, step: Tile | float, scale: Tile) -> Parts:
    """ggml reads the code of -0 as +0. It is stored as it came, to be given back."""
    size = (codes & 7) << 9
    exact = half(size | size + 0x7E00 & (codes & 8) << 12)
    return LooseParts(e2m1(codes) * step, scale, exact * step)


def _decode_mxfp4(codes: Tile, scale: Tile) -> Parts:
    step, power = split_e8m0(scale, E2M1_IN_F16)
    return _e2m1_parts(codes, step, power)


def _decode_nvfp4(codes: Tile, scale: Tile) -> Parts:
    bits = iron.where(scale == 0x7F, 0, scale & 0x7F) << 7
    return _e2m1_parts(codes, 2.0**E2M1_IN_F16, half(bits) * 2.0**E4M3_IN_F16)


def _flat(code_bits: int, scale_bits: int) -> dict[str, Plane]:
    return {"codes": IntegerPlane(code_bits), "scale": Plane(scale_bits, 32)}


def _coded(scale_bits: int, per: int = 32) -> dict[str, Plane]:
    return {"codes": Plane(4), "scale": Plane(scale_bits, per)}


def _nested(code_bits: int, sub: Plane, scale_bits: int) -> dict[str, Plane]:
    return {"codes": IntegerPlane(code_bits), "sub": sub, "scale": Plane(scale_bits, 256)}


FORMATS = (
    block_format("q4_0", 32, 18, _flat(4, 16), _q4_0, symmetric(8)),
    block_format("q4_1", 32, 20, _flat(4, 32), _q4_1, _affine),
    block_format("q5_0", 32, 22, _flat(5, 16), _q5_0, symmetric(16)),
    block_format("q5_1", 32, 24, _flat(5, 32), _q5_1, _affine),
    block_format("q8_0", 32, 34, _flat(8, 16), _q8_0, symmetric(128)),
    block_format("q2_k", 256, 84, _nested(2, Plane(8, 16), 32), _q2_k, _nested_affine(4)),
    block_format("q3_k", 256, 110, _nested(3, Plane(8, 16), 16), _q3_k, _nested_symmetric(4, 32)),
    block_format("q4_k", 256, 144, _nested(4, Plane(16, 32), 32), _q4_k, _nested_affine(8)),
    block_format("q5_k", 256, 176, _nested(5, Plane(16, 32), 32), _q5_k, _nested_affine(8)),
    block_format("q6_k", 256, 210, _nested(6, Plane(8, 16), 16), _q6_k, _nested_symmetric(32, 128)),
    block_format("iq4_nl", 32, 18, _coded(16), _q4_0, _decode_iq4_nl),
    block_format("gguf_mxfp4", 32, 17, _coded(8), _mxfp4, _decode_mxfp4),
    block_format("gguf_nvfp4", 64, 36, _coded(8, per=16), _nvfp4, _decode_nvfp4),
)


def encode_q4_0(weights: HostArray) -> dict[str, HostArray]:
    """As ggml chooses: the weight farthest from zero gets the code -8."""
    blocks = in_blocks(weights, 32)
    steps = np.take_along_axis(blocks, np.abs(blocks).argmax(axis=-1, keepdims=True), -1) / -8
    codes = np.clip(_in_steps(blocks, steps) + np.float32(8.5), 0, 15).astype(np.uint8)
    return _as_blocks(steps, codes[..., :16] | codes[..., 16:] << 4)


def encode_q8_0(weights: HostArray) -> dict[str, HostArray]:
    blocks = in_blocks(weights, 32)
    steps = np.abs(blocks).max(axis=-1, keepdims=True) / 127
    return _as_blocks(steps, rounded_away(_in_steps(blocks, steps)).astype(np.int8).view(np.uint8))


def _in_steps(blocks: HostArray, steps: HostArray) -> HostArray:
    """By a reciprocal, as in ggml. One that overflows is of a step that f16 rounds to zero."""
    return np.asarray(blocks * np.nan_to_num(quotient(1, steps), posinf=0, neginf=0))


def _as_blocks(steps: HostArray, codes: HostArray) -> dict[str, HostArray]:
    blocks = np.concatenate([as_scales(steps, iron.f16).view(np.uint8), codes], axis=-1)
    *rows, count, size = blocks.shape
    return {"blocks": blocks.reshape(*rows, count * size)}
