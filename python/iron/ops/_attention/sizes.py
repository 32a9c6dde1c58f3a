"""Attention's head sizes and dtypes, and the tiles that they are taken in."""

import math
from typing import Any

from ... import _api as iron
from ..._core.on_request import DTypeOnRequest, SizeOnRequest
from .._common import FLOATS, T, Tensor, is_quantised

_SIZES = (128, *(size for size in range(1, 577) if size != 128))
_USUAL_SIZES = tuple(size for size in _SIZES if 32 <= size <= 256 and size % 8 == 0)

D: Any = SizeOnRequest("D", _SIZES, _usual=_USUAL_SIZES)
DV: Any = SizeOnRequest("DV", _SIZES, _usual="D")
KEY = DTypeOnRequest("k_dtype", FLOATS, _takes_formats=True, _usual="T")
VALUE = DTypeOnRequest("v_dtype", FLOATS, _takes_formats=True, _usual="k_dtype")

WIDEST_TILE = 256
"""A wider one would fit neither the floor's shared memory nor a subgroup's registers."""


def power_of_two(size: int) -> int:
    """The least that is no less."""
    return 1 << (size - 1).bit_length()


@iron.func
def key_width(k: Tensor) -> int:
    """Scores are summed over this many columns at a time."""
    if D > WIDEST_TILE:
        return math.gcd(iron.cdiv(D, 64) * 64, 128)
    return _padded(k, D)


@iron.func
def value_width(v: Tensor) -> int:
    """A workgroup makes this many columns of the result."""
    return _padded(v, iron.cdiv(DV, iron.cdiv(DV, WIDEST_TILE)))


@iron.func
def _padded(cache: Tensor, size: int) -> int:
    return power_of_two(size) if is_quantised(cache) else iron.cdiv(size, 16) * 16


@iron.func
def operand_dtype(cache: Tensor, halved: bool) -> iron.DType:
    """What a dot with this cache is done in. Two float dtypes meet in f32."""
    own: Any = iron.f16 if halved else T
    return own if is_quantised(cache) or cache.dtype is own else iron.f32
