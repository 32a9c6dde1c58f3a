"""Elementwise functions. docs/maths.md gives the error of each."""

from typing import overload

import numpy as np

from .._core import dtypes
from .builder import builder
from .operators import binary
from .promotion import as_operand, as_tile, common_dtype, convert, float_dtype
from .shapes import broadcast_to, common_shape, unify
from .values import Operand, Tile


def where(condition: Operand, x: Operand, y: Operand) -> Tile:
    """`x` where the condition holds, and `y` elsewhere."""
    condition, x, y = as_tile(condition), as_operand(x), as_operand(y)
    shape, dtype = common_shape(condition, x, y), common_dtype(x, y)
    tiles = convert(condition, dtypes.bool), convert(x, dtype), convert(y, dtype)
    return builder().select(*(broadcast_to(tile, shape) for tile in tiles))


def maximum(x: Operand, y: Operand) -> Tile:
    """The greater of each pair of elements, or NaN if either is."""
    return binary("iron.maximum", x, y)


def fmax(x: Operand, y: Operand) -> Tile:
    """The greater of each pair of elements, or the one that is not NaN."""
    return binary("iron.fmax", x, y)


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


def sign(x: Operand) -> Tile:
    """-1, 0 or 1 as each element is negative, zero or positive. NaN stays NaN."""
    tile = as_tile(x)
    return tile if tile.dtype.kind == "bool" else builder().elementwise("sign", tile)


def floor(x: Operand) -> Tile:
    """Each element rounded down."""
    return _whole("floor", x)


def ceil(x: Operand) -> Tile:
    """Each element rounded up."""
    return _whole("ceil", x)


def round(x: Operand) -> Tile:
    """Each element rounded to the nearest whole number, and halves to the even one."""
    return _whole("rint", x)


def trunc(x: Operand) -> Tile:
    """Each element rounded towards zero."""
    return _whole("trunc", x)


def isnan(x: Operand) -> Tile:
    """Whether each element is NaN."""
    return _real("isnan", x)


def isinf(x: Operand) -> Tile:
    """Whether each element is an infinity of either sign."""
    return _real("isinf", x)


def fma(x: Operand, y: Operand, z: Operand) -> Tile:
    """x * y + z. Most devices round it once, but a device may round the product too."""
    return _real("fma", x, y, z)


def pow(x: Operand, y: Operand) -> Tile:
    """x ** y."""
    return binary("**", x, y)


def atan2(y: Operand, x: Operand) -> Tile:
    """The angle of each point (x, y), from -pi to pi."""
    return _real("arctan2", y, x)


def sqrt(x: Operand) -> Tile:
    """The square root of each element."""
    return _real("sqrt", x)


def rsqrt(x: Operand) -> Tile:
    """1 / sqrt(x) of each element."""
    return _real("rsqrt", x)


def exp(x: Operand) -> Tile:
    """e to the power of each element."""
    return _real("exp", x)


def exp2(x: Operand) -> Tile:
    """2 to the power of each element."""
    return _real("exp2", x)


def expm1(x: Operand) -> Tile:
    """exp(x) - 1 of each element, precise near 0."""
    return _real("expm1", x)


def log(x: Operand) -> Tile:
    """The natural logarithm of each element."""
    return _real("log", x)


def log2(x: Operand) -> Tile:
    """The base-2 logarithm of each element."""
    return _real("log2", x)


def log10(x: Operand) -> Tile:
    """The base-10 logarithm of each element."""
    return _real("log10", x)


def log1p(x: Operand) -> Tile:
    """log(1 + x) of each element, precise near 0."""
    return _real("log1p", x)


def sin(x: Operand) -> Tile:
    """The sine of each element, an angle in radians."""
    return _real("sin", x)


def cos(x: Operand) -> Tile:
    """The cosine of each element, an angle in radians."""
    return _real("cos", x)


def tan(x: Operand) -> Tile:
    """The tangent of each element, an angle in radians."""
    return _real("tan", x)


def arcsin(x: Operand) -> Tile:
    """The inverse sine of each element, from -pi/2 to pi/2."""
    return _real("arcsin", x)


def arccos(x: Operand) -> Tile:
    """The inverse cosine of each element, from 0 to pi."""
    return _real("arccos", x)


def arctan(x: Operand) -> Tile:
    """The inverse tangent of each element, from -pi/2 to pi/2."""
    return _real("arctan", x)


def sinh(x: Operand) -> Tile:
    """The hyperbolic sine of each element."""
    return _real("sinh", x)


def cosh(x: Operand) -> Tile:
    """The hyperbolic cosine of each element."""
    return _real("cosh", x)


def tanh(x: Operand) -> Tile:
    """The hyperbolic tangent of each element."""
    return _real("tanh", x)


def arcsinh(x: Operand) -> Tile:
    """The inverse hyperbolic sine of each element."""
    return _real("arcsinh", x)


def arccosh(x: Operand) -> Tile:
    """The inverse hyperbolic cosine of each element."""
    return _real("arccosh", x)


def arctanh(x: Operand) -> Tile:
    """The inverse hyperbolic tangent of each element."""
    return _real("arctanh", x)


def erf(x: Operand) -> Tile:
    """The error function of each element."""
    return _real("erf", x)


def erfinv(x: Operand) -> Tile:
    """The inverse error function of each element."""
    return _real("erfinv", x)


def sigmoid(x: Operand) -> Tile:
    """1 / (1 + exp(-x)) of each element."""
    return _real("sigmoid", x)


def _real(function: str, *values: object) -> Tile:
    operands = [as_operand(value) for value in values]
    return builder().elementwise(function, *unify(float_dtype(*operands), *operands))


def _whole(function: str, value: object) -> Tile:
    tile = as_tile(value)
    return builder().elementwise(function, tile) if tile.dtype.kind == "float" else tile
