"""Elementwise functions."""

from typing import overload

import numpy as np

from .. import _dtypes
from .._dtypes import f32
from .builder import builder
from .operators import binary
from .promotion import as_operand, as_tile, common_dtype, convert, float_dtype
from .shapes import broadcast_to, common_shape
from .values import Operand, Tile


def where(condition: Operand, x: Operand, y: Operand) -> Tile:
    """`x` where the condition holds, and `y` elsewhere."""
    condition, x, y = as_tile(condition), as_operand(x), as_operand(y)
    shape, dtype = common_shape(condition, x, y), common_dtype(x, y)
    tiles = convert(condition, _dtypes.bool), convert(x, dtype), convert(y, dtype)
    return builder().select(*(broadcast_to(tile, shape) for tile in tiles))


def maximum(x: Operand, y: Operand) -> Tile:
    """The greater of each pair of elements, or NaN if either is."""
    return binary("iron.maximum", x, y)


def minimum(x: Operand, y: Operand) -> Tile:
    """The lesser of each pair of elements, or NaN if either is."""
    return binary("iron.minimum", x, y)


@overload
def cdiv(x: int, y: int) -> int: ...
@overload
def cdiv(x: Tile | int, y: Tile | int) -> Tile | int: ...
def cdiv(x: Tile | int, y: Tile | int) -> Tile | int:
    """Divides integers, rounding up. Python's integers give one, so it can size a tile."""
    if isinstance(x, int | np.integer) and isinstance(y, int | np.integer) and y != 0:
        return -(-int(x) // int(y))
    return binary("iron.cdiv", x, y)


def abs(x: Operand) -> Tile:
    """The magnitude of each element."""
    tile = as_tile(x)
    return tile if tile.dtype.kind in ("uint", "bool") else builder().elementwise("absolute", tile)


def exp(x: Operand) -> Tile:
    """e to the power of each element."""
    return builder().elementwise("exp", _as_float(x))


def tanh(x: Operand) -> Tile:
    """The hyperbolic tangent of each element."""
    return builder().elementwise("tanh", _as_float(x))


def erf(x: Operand) -> Tile:
    """The error function of each element."""
    return builder().elementwise("erf", _as_float(x))


def sqrt(x: Operand) -> Tile:
    """The square root of each element."""
    return builder().elementwise("sqrt", _as_float(x))


def sigmoid(x: Operand) -> Tile:
    """1 / (1 + exp(-x)) of each element."""
    tile = _as_float(x)
    # In f16, exp would overflow where the result is still above zero.
    return convert(1 / (1 + exp(-convert(tile, f32))), tile.dtype)


def _as_float(value: object) -> Tile:
    operand = as_operand(value)
    return convert(operand, float_dtype(operand))
