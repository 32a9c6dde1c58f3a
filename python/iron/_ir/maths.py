"""NumPy's maths functions in terms of the IR's."""

from .._core.dtypes import f32, i32
from .._language.builder import builder
from .._language.maths import abs, isnan, minimum, round, where
from .._language.promotion import convert
from .._language.shapes import unify
from .._language.values import Operand, Tile

_SAME_NAMES = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "erf"),
    *("floor", "ceil", "trunc", "fma", "copysign", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
)
_INVERTED = ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")

FLOAT_OPS = {
    **{name: f"math.{name}" for name in _SAME_NAMES},
    **{f"arc{name}": f"math.a{name}" for name in _INVERTED},
    "rint": "math.roundeven",
    "fmod": "arith.remf",
    "erfinv": "iron.erfinv",
    "sigmoid": "iron.sigmoid",
}
"""The op for each primitive that only floats have."""

_LIFT = 2.0**32


def sign(x: Tile) -> Tile:
    unit = convert(x > 0, x.dtype) - convert(x < 0, x.dtype)
    return where(isnan(x), x, unit) if x.dtype.kind == "float" else unit


def floor_divide(dividend: Tile, divisor: Tile) -> Tile:
    a, b = _flushed(dividend), _flushed(divisor)
    scale, rest, is_short = _scaled_remainder(a, b)
    # Vulkan does not promise to divide by more than 2**126.
    shrink = where(abs(b) > 2.0**126, 0.25, 1.0)
    quotient = round((a * scale - rest) * shrink / (b * scale * shrink)) - convert(is_short, f32)
    signed = _apply("copysign", quotient, a * _apply("copysign", 1.0, b))
    return convert(where(b == 0, a / b, signed), dividend.dtype)


def remainder(dividend: Tile, divisor: Tile) -> Tile:
    a, b = _flushed(dividend), _flushed(divisor)
    scale, rest, is_short = _scaled_remainder(a, b)
    size = where(is_short, rest + b * scale, rest) * where(scale > 1, 1 / _LIFT, 1.0)
    return convert(_apply("copysign", size, b), dividend.dtype)


def signed_exponent(exponent: Tile) -> Tile:
    """An exponent with its top bit clear that gives the same wrapped power as an unsigned one."""
    # From here on the powers of an even base are zero, and those of an odd one repeat.
    period = 2 ** (exponent.dtype.bits - 2)
    return minimum(exponent, exponent % period + period)


def _flushed(value: Tile) -> Tile:
    """As f32, with denormals made zero: a device may flush them in some steps and not in others."""
    wide = convert(value, f32)
    bits = wide.view(i32)
    return where(bits & 0x7F800000 == 0, (bits & -(2**31)).view(f32), wide)


def _scaled_remainder(a: Tile, b: Tile) -> tuple[Tile, Tile, Tile]:
    """A scale, C's remainder times that, and where its sign is not Python's."""
    # A tiny divisor could leave a denormal, whose sign matters even on a device that flushes it.
    scale = where(abs(b) < 2.0**-64, _LIFT, 1.0)
    rest = _apply("fmod", _apply("fmod", a, b * scale) * scale, b * scale)
    return scale, rest, (rest != 0) & ((rest < 0) != (b < 0))


def _apply(function: str, *operands: Operand) -> Tile:
    return builder().elementwise(function, *unify(f32, *operands))
