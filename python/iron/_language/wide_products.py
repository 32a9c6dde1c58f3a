"""Integer products that `*` cannot give."""

from .._core.dtypes import i32, u32, u64
from .._core.errors import CompileError
from .builder import builder
from .maths import where
from .promotion import as_operand, common_dtype, convert, fits
from .shapes import unify
from .values import Operand, Tile, describe


def mul_hi(x: Operand, y: Operand) -> Tile:
    """The high half of each whole product of integers, signed if their dtype is."""
    operands = as_operand(x), as_operand(y)
    dtype = common_dtype(*operands)
    if dtype.kind not in ("int", "uint"):
        raise CompileError(
            f"iron.mul_hi cannot be applied to {dtype.name} values",
            "convert the operands to integers with .astype",
        )
    left, right = unify(dtype, *operands)
    if dtype.bits == 32:
        return builder().elementwise("mul_hi", left, right)
    if dtype.bits < 32:
        word = i32 if dtype.kind == "int" else u32
        return convert(convert(left, word) * convert(right, word) >> dtype.bits, dtype)
    high = convert(_by_halves(convert(left, u64), convert(right, u64)), dtype)
    if dtype.kind == "uint":
        return high
    # Read as unsigned, a negative operand is 2**64 too large.
    return high - where(left < 0, right, 0) - where(right < 0, left, 0)


def _by_halves(x: Tile, y: Tile) -> Tile:
    low = 2**32 - 1
    first = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32)
    second = (x & low) * (y >> 32) + (first & low)
    return (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32)


def packed_dot(a: Operand, b: Operand, acc: Operand = 0) -> Tile:
    """`acc` plus the dot product of the four signed bytes in each of two 32-bit integers."""
    return builder().elementwise("packed_dot", *unify(i32, *map(_as_words, (a, b, acc))))


def _as_words(value: object) -> Tile:
    words = as_operand(value)
    if isinstance(words, int):
        words = convert(words, u32 if fits(words, u32) else i32)
    if not isinstance(words, Tile) or words.dtype not in (i32, u32):
        raise CompileError(
            f"iron.packed_dot takes i32 or u32 values, not {describe(words)}",
            "pack each four bytes with .view(iron.i32)",
        )
    return convert(words, i32)
