"""What formats share: reading a source's bits, and the values of element and scale codes.

Small floats are built as f16 bits and integers are stored with a bias, since the compiler decodes
both two at a time.
"""

import math
from collections.abc import Callable

from .. import _api as iron
from .._core.axes import Axis, combine
from .._language.values import Tensor, Tile

N, K = iron.dims("N K")

E2M1_IN_F16, E4M3_IN_F16 = 14, 8
"""The power of two that an f16 made of a code's bits is too small by."""
_F16_BIAS = 15
EACH_BYTE = 0x01010101


def source(dtype: iron.DType, *axes: Axis | int) -> iron.In:
    """`iron.In[dtype, *axes]`, which a type checker takes for a type."""
    return iron.In.__class_getitem__((dtype, *axes))


def group_count(group: int) -> Axis:
    """In a row, whose last group may be short."""
    return combine("iron.cdiv", K, group)


def stream_words(count: Axis, width: int) -> Axis:
    """Those that hold so many fields as one stream of bits."""
    common = math.gcd(width, 32)
    return combine(
        "iron.cdiv", count if width == common else count * (width // common), 32 // common
    )


def bits_at(tensor: Tensor, *indices: Tile | int) -> Tile:
    """The bits of the elements there, as u32."""
    values = iron.gather(tensor, indices)
    unsigned = {8: iron.u8, 16: iron.u16, 32: iron.u32}[values.dtype.bits]
    return values.view(unsigned).astype(iron.u32)


def field(bits: Tile, width: int, index: Tile | int) -> Tile:
    """The `index`th field of that width, from the lowest."""
    return bits >> index * width & (1 << width) - 1


def from_stream(tensor: Tensor, n: Tile, k: Tile, width: int) -> Tile:
    """The `k`th field of a row that is one little-endian stream of bits."""
    return in_stream(lambda place: bits_at(tensor, n, place), tensor.dtype.bits, k, width)


def in_stream(read: Callable[[Tile], Tile], unit: int, k: Tile, width: int) -> Tile:
    """Likewise, of a stream that `read` gives `unit` bits of at a time."""
    # In two steps, since a long row has more bits than an i32 counts.
    first = k % unit * width
    place, shift = k // unit * width + first // unit, first % unit
    bits = read(place) >> shift
    if unit % width:
        bits = bits | read(place + 1) << unit - shift
    return bits & (1 << width) - 1


def integer(codes: Tile, bias: int = 0) -> Tile:
    return codes.astype(iron.i32) - bias if bias else codes.astype(iron.i32)


def half(bits: Tile) -> Tile:
    """The f16 in the low 16 bits."""
    return bits.astype(iron.u16).view(iron.f16)


def single(bits: Tile) -> Tile:
    """The f16 in the low 16 bits, as f32."""
    return half(bits).astype(iron.f32)


def e2m1(codes: Tile) -> Tile:
    """Too small by 2^E2M1_IN_F16."""
    return half((codes & 7) << 9 | (codes & 8) << 12)


def e4m3(codes: Tile) -> Tile:
    """Too small by 2^E4M3_IN_F16. A magnitude of 0x7F carries into the exponent, to give NaN."""
    magnitude = (codes & 0x7F) << 7
    return half(magnitude | magnitude + 0x80 & 0x4000 | (codes & 0x80) << 8)


def e5m2(codes: Tile) -> Tile:
    return half(codes << 8)


def split_e8m0(exponent: Tile, power: int) -> tuple[Tile, Tile]:
    """2^(exponent - 127 + power), as an f16 for the codes times an f32 that is never denormal."""
    normal = iron.minimum(iron.maximum(exponent, 1), 254)
    return half(exponent + (_F16_BIAS + power) - normal << 10), (normal << 23).view(iron.f32)


def exact_quotient(bits: Tile, divisor: int) -> Tile:
    """The f32 with these bits over an integer whose odd part is below 32, correctly rounded.

    A device's own division may be off by a few units in the last place.
    """
    power = divisor & -divisor
    odd, mantissa = divisor // power, (bits | 1 << 23) << 8
    # The lowest bit keeps a remainder from passing for a tie.
    digits = mantissa // odd | (mantissa % odd != 0).astype(iron.u32)
    return digits.astype(iron.f32) * (2.0**-31 / power) * (bits >> 23 << 23).view(iron.f32)


def scale_of(bits: Tile, dtype: iron.DType) -> Tile:
    """The float in the low bits. A bf16 comes as f32."""
    if dtype is iron.f16:
        return half(bits)
    return (bits << 16 if dtype is iron.bf16 else bits).view(iron.f32)
