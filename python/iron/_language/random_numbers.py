"""Counter-based random numbers.

The generator is Philox4x32-10, of Salmon, Moraes, Dror and Shaw's "Parallel Random Numbers: As Easy
as 1, 2, 3" (2011), whose constants these are.
"""

import math
from collections.abc import Sequence

from .._core.dtypes import f32, u32
from .._core.errors import CompileError
from . import maths
from .promotion import as_operand, convert
from .shapes import broadcast_to, common_shape
from .values import Operand, Tile, describe
from .wide_products import mul_hi

type Words = Operand | Sequence[Operand]

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10


def philox(seed: Words, counter: Words) -> tuple[Tile, Tile, Tile, Tile]:
    """Four u32 of random bits for each counter, which depend only on it and the seed.

    Each is an integer, or a tuple of 32-bit words: up to two for a seed, and four for a counter.
    """
    key, (a, b, c, d) = _words(seed, 2, "seed"), _words(counter, 4, "counter")
    shape = common_shape(*key, a, b, c, d)
    for _ in range(_ROUNDS):
        a, b, c, d = (
            mul_hi(c, _MULTIPLIERS[1]) ^ b ^ key[0],
            c * _MULTIPLIERS[1],
            mul_hi(a, _MULTIPLIERS[0]) ^ d ^ key[1],
            a * _MULTIPLIERS[0],
        )
        key = [word + step for word, step in zip(key, _KEY_STEPS, strict=True)]
    a, b, c, d = (broadcast_to(word, shape) for word in (a, b, c, d))
    return a, b, c, d


def rand(seed: Words, counter: Words) -> Tile:
    """An f32 for each counter, uniform among the multiples of 2**-24 from 0 to below 1."""
    return _uniform(philox(seed, counter)[0])


def randn(seed: Words, counter: Words) -> Tile:
    """An f32 for each counter, from the standard normal distribution."""
    first, second, _, _ = philox(seed, counter)
    # Box and Muller's transform. A device's log(1) need not be exactly 0.
    radius = maths.sqrt(2 * maths.abs(maths.log((convert(first, f32) + 0.5) * 2.0**-32)))
    return radius * maths.cos(math.tau * _uniform(second))


def _uniform(bits: Tile) -> Tile:
    return convert(bits >> 8, f32) * 2.0**-24


def _words(given: object, count: int, role: str) -> list[Tile]:
    """Low words come first, and those that are not given are zero."""
    if not isinstance(given, tuple | list):
        whole = _integer(given, 64, f"a {role}")
        is_long = whole.dtype.bits == 64 if isinstance(whole, Tile) else not _fits(whole, 32)
        words = [whole & 2**32 - 1, whole >> 32] if is_long else [whole]
    elif 1 <= len(given) <= count:
        words = [_integer(word, 32, f"a word of a {role}") for word in given]
    else:
        raise CompileError(f"a {role} has from 1 to {count} words, not {len(given)}")
    words += [0] * (count - len(words))
    return [convert(word if isinstance(word, Tile) else word % 2**32, u32) for word in words]


def _integer(value: object, bits: int, role: str) -> Tile | int:
    operand = as_operand(value)
    if isinstance(operand, Tile):
        if operand.dtype.kind in ("int", "uint") and operand.dtype.bits <= bits:
            return operand
    elif isinstance(operand, int) and _fits(operand, bits):
        return operand
    raise CompileError(f"{role} must be an integer of at most {bits} bits, not {describe(operand)}")


def _fits(number: int, bits: int) -> bool:
    return -(1 << bits - 1) <= number < 1 << bits
