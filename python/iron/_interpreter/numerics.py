"""Arithmetic on NumPy arrays, as a device does it. The caller silences NumPy's warnings."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import DType

type Values = NDArray[Any]


def cast(values: Values, dtype: DType) -> Values:
    if dtype.name == "bf16":
        # ml_dtypes converts well only from f32.
        values = (values if _is_float(values) else _shortened(values)).astype(np.float32)
    elif _is_float(values) and dtype.kind == "bool":
        values = values.astype(np.float64)
    elif _is_float(values) and dtype.kind != "float":
        wide, limits = np.nan_to_num(values.astype(np.float64)), np.iinfo(dtype.numpy)
        is_high = wide >= float(limits.max + 1)
        held = np.where(is_high, 0, np.maximum(wide, limits.min)).astype(dtype.numpy)
        return np.where(is_high, dtype.numpy.type(limits.max), held)
    return values.astype(dtype.numpy)


def elementwise(function: str, dtype: DType, *operands: Values) -> Values:
    """Floats are worked out in f64 and rounded once, which is the correctly rounded result."""
    apply: Callable[..., Any] = _FUNCTIONS.get(function) or getattr(np, function)
    if dtype.kind != "float":
        return np.asarray(apply(*operands), dtype.numpy)
    result = np.asarray(apply(*(operand.astype(np.float64) for operand in operands)))
    return result if result.dtype == np.bool_ else cast(result, dtype)


def combine(function: str, old: Values, new: Values, expected: Values | None) -> Values:
    """What an atomic leaves in an element."""
    if function != "exchange":
        return np.asarray(getattr(np, function)(old, new))
    return new if expected is None or old.tobytes() == expected.tobytes() else old


def _is_float(values: Values) -> bool:
    return values.dtype.kind not in "iub"


def _shortened(integers: Values) -> Values:
    """Numbers that f32 holds exactly, and that round to bf16 as these integers do."""

    def shorten(integer: int) -> float:
        unit = 1 << max(integer.bit_length() - 24, 0)
        return float((integer // unit | (integer % unit != 0)) * unit)

    return np.asarray(np.frompyfunc(shorten, 1, 1)(integers), np.float64)


def _power(x: Values, y: Values) -> Values:
    if y.dtype.kind != "i":
        return np.asarray(np.power(x, y))
    return np.where((y >= 0) | (abs(x) == 1), np.power(x, np.where(y < 0, y % 2, y)), 0)


def _erfinv(x: float) -> float:
    if not abs(x) < 1:
        return math.copysign(math.inf, x) if abs(x) == 1 else math.nan
    if abs(x) < 1e-5:  # Here 1 - x has lost too much of x.
        return x * math.sqrt(math.pi) / 2
    return math.copysign(statistics.NormalDist().inv_cdf((1 - abs(x)) / 2) / math.sqrt(2), x)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ceil_divide": lambda x, y: x // y + (x % y != 0),
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "erfinv": np.vectorize(_erfinv, otypes=[np.float64]),
    "fma": lambda x, y, z: x * y + z,
    "mul_hi": lambda x, y: np.multiply(x, y, dtype=f"{x.dtype.kind}8") >> 32,
    "packed_dot": lambda x, y, z: z + sum((x << n >> 24) * (y << n >> 24) for n in (0, 8, 16, 24)),
    "power": _power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
"""Those that NumPy lacks, or defines for fewer operands."""
