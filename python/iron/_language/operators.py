"""Python's operators on tiles."""

from typing import cast

from .._core import dtypes
from .._core.axes import Axis, combine
from .._core.dtypes import f32, i32
from .._core.errors import CompileError
from .builder import builder, is_in_kernel
from .dot import dot
from .promotion import as_operand, as_tile, common_dtype, convert, fits, float_dtype
from .shapes import unify
from .shifts import shift
from .values import Operand, Tile, describe

_COMPARISONS = {
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
}

_INTEGERS = ("int", "uint")
_NUMBERS = (*_INTEGERS, "float")
_BITS = (*_INTEGERS, "bool")
_ANY = (*_NUMBERS, "bool")

_ARITHMETIC = {
    "+": ("add", _ANY),
    "-": ("subtract", _NUMBERS),
    "*": ("multiply", _ANY),
    "//": ("floor_divide", _NUMBERS),
    "%": ("remainder", _NUMBERS),
    "&": ("bitwise_and", _BITS),
    "|": ("bitwise_or", _BITS),
    "^": ("bitwise_xor", _BITS),
    "iron.cdiv": ("ceil_divide", _INTEGERS),
    "iron.fmax": ("fmax", _ANY),
    "iron.maximum": ("maximum", _ANY),
    "iron.minimum": ("minimum", _ANY),
}
"""Each operator's primitive, and the kinds of dtype that it takes."""

_MULTIPLIED_EXPONENTS = (1, 2, 3, 4)
"""Beyond these, the roundings of a product add up to more than the error of pow."""


def binary(symbol: str, first: object, second: object) -> Tile:
    if (isinstance(first, Axis) or isinstance(second, Axis)) and not is_in_kernel():
        return cast(Tile, combine(symbol, first, second))  # An axis, in a signature.
    left, right = as_operand(first), as_operand(second)
    if symbol in _COMPARISONS:
        return _compare(_COMPARISONS[symbol], left, right)
    if symbol == "/":
        return builder().elementwise("divide", *unify(float_dtype(left, right), left, right))
    if symbol == "@":
        return dot(as_tile(left), as_tile(right))
    if symbol == "**":
        return _power(left, right)
    if symbol in ("<<", ">>"):
        return shift(symbol, left, right)

    function, kinds = _ARITHMETIC[symbol]
    dtype = common_dtype(left, right)
    if dtype.kind not in kinds:
        notes = ["convert the operands with .astype"]
        if kinds is _BITS:
            notes = [f"{symbol} binds tighter than a comparison: write (a < b) {symbol} (c < d)"]
        raise CompileError(f"{symbol} cannot be applied to {dtype.name} values", *notes)
    divides_integers = symbol in ("//", "%", "iron.cdiv") and dtype.kind != "float"
    if divides_integers and not isinstance(right, Tile) and right == 0:
        raise CompileError("division by zero")
    operands = unify(dtype, left, right)
    result = builder().elementwise(function, *operands)
    if symbol == "%" and dtype.kind == "int":
        if isinstance(right, Tile):
            result *= right != 0  # Not a choice, so that the host still refuses to divide by 0.
        builder().note(result, function, *operands)
    return result


def unary(symbol: str, tile: Tile) -> Tile:
    if tile.dtype.kind not in (_BITS if symbol == "~" else _NUMBERS):
        notes = ["to invert a mask, write ~mask"] if tile.dtype.kind == "bool" else []
        raise CompileError(f"{symbol} cannot be applied to {tile.dtype.name} values", *notes)
    if symbol == "+":
        return tile
    return builder().elementwise("invert" if symbol == "~" else "negative", tile)


def truth(value: Tile) -> Tile:
    """A scalar as the condition of a branch."""
    if value.shape:
        raise CompileError(
            f"a condition must be a scalar, but this is {describe(value)}",
            "choose element by element with iron.where, and combine masks with &, | and ~",
        )
    return convert(value, dtypes.bool)


def _compare(function: str, left: Operand, right: Operand) -> Tile:
    dtype = common_dtype(left, right)
    numbers = (operand for operand in (left, right) if not isinstance(operand, Tile))
    if dtype.bits < 32 and not all(fits(number, dtype) for number in numbers):
        dtype = i32  # As in NumPy, a u8 can be compared with 256.
    return builder().compare(function, *unify(dtype, left, right))


def _power(base: Operand, exponent: Operand) -> Tile:
    dtype = common_dtype(base, exponent)
    if dtype.kind == "bool":
        raise CompileError("** cannot be applied to bool values", "convert them with .astype")
    if not isinstance(exponent, Tile):
        if exponent < 0 and dtype.kind != "float":
            raise CompileError(
                "an integer cannot be raised to a negative power",
                "convert it with .astype(iron.f32)",
            )
        if exponent in _MULTIPLIED_EXPONENTS:
            power = factor = convert(convert(base, dtype), f32 if dtype.kind == "float" else dtype)
            for _ in range(int(exponent) - 1):
                power = power * factor
            return convert(power, dtype)
    return builder().elementwise("power", *unify(dtype, base, exponent))
