"""The maths functions in f64, the manual's bounds on them, and inputs that look for trouble."""

import itertools
import math
import re
from pathlib import Path

import ml_dtypes
import numpy as np

_SMALLEST_NORMAL = 2.0**-126

_erf, _erfc = (np.vectorize(function, otypes=[float]) for function in (math.erf, math.erfc))


def _erfinv(x):
    inside = np.where(abs(x) < 1, abs(x), 0)
    # erf is concave, so Newton's method climbs to the root from this estimate, which lies below.
    root = np.sqrt(-np.log1p(-inside * inside) * math.pi / 4)
    for _ in range(12):
        error = np.where(inside < 0.5, _erf(root) - inside, 1 - inside - _erfc(root))
        root -= error * np.exp(root * root) * math.sqrt(math.pi) / 2
    return np.copysign(np.select([abs(x) < 1, abs(x) == 1], [root, np.inf], np.nan), x)


_NOT_IN_NUMPY = {
    "erf": _erf,
    "erfinv": _erfinv,
    "fma": lambda x, y, z: x * y + z,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def exactly(name, *operands):
    return (_NOT_IN_NUMPY.get(name) or getattr(np, name))(*operands).astype(np.float64)


def _read_bounds():
    manual = (Path(__file__).parents[3] / "docs/maths.md").read_text(encoding="utf-8")
    table = manual.split("## Error bounds")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?`) \| `(.*?)` \|", table, re.MULTILINE)
    return {name: bound for names, bound in rows for name in re.findall(r"\w+", names)}


BOUNDS = _read_bounds()
"""Each function's bound in ULP, as an expression in x."""
BINARY = ("minimum", "maximum", "remainder", "pow", "atan2")
UNARY = tuple(name for name in BOUNDS if name not in (*BINARY, "fma"))


def ulp(exact, dtype=np.float32):
    limits = ml_dtypes.finfo(dtype)
    size = np.clip(abs(exact), float(limits.smallest_normal), float(limits.max))
    return np.ldexp(float(limits.eps), np.frexp(size)[1] - 1)


def widened(array):
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64)


def _flushed(x):
    return np.where(abs(x) < _SMALLEST_NORMAL, np.copysign(0, x), x)


def _errors(name, result, operands):
    """Each error in f32 ULP, beyond the rounding of a smaller dtype, and the exact results."""
    exact = exactly(name, *operands)
    got, limits = widened(result), ml_dtypes.finfo(result.dtype)
    # An infinite result stands for the first number out of range.
    end = 2.0**limits.maxexp
    error = abs(np.clip(got, -end, end) - np.clip(exact, -end, end))
    if result.dtype != np.float32:
        error -= ulp(exact, result.dtype) / 2
    if name == "fma":
        product = operands[0] * operands[1]
        error -= np.maximum(ulp(product), abs(product - _flushed(product)))
    # Below the smallest normal number, all are as good as zero.
    error = np.where(_flushed(got) == 0, abs(exact) - _SMALLEST_NORMAL, error).clip(max=error)
    error = np.maximum(error, 0) / ulp(exact)
    error[np.isnan(error)] = np.inf
    error[np.isnan(got) & np.isnan(exact)] = 0
    return error, exact


def assert_within_bound(name, result, *operands, bound=None):
    """Any operand that is denormal in f32 may have been read as zero."""
    operands = [widened(operand) for operand in operands]
    with np.errstate(all="ignore"):
        errors, exact = _errors(name, result, operands)
        x = np.nan_to_num(operands[0], posinf=0, neginf=0)
        allowed = eval(bound or BOUNDS[name], {"x": x, "max": np.maximum})
        (wrong,) = np.nonzero(errors > allowed)
        for reading in itertools.product(*((o[wrong], _flushed(o[wrong])) for o in operands)):
            errors[wrong] = np.minimum(errors[wrong], _errors(name, result[wrong], reading)[0])
    worst = np.argmax(errors - allowed)
    assert (errors <= allowed).all(), (
        f"{name}{tuple(float(operand[worst]) for operand in operands)} is {exact[worst]}, "
        f"not {result[worst]}: an error of {errors[worst]:.2f} ULP, "
        f"and {(errors > allowed).sum()} are out of bounds"
    )


_EDGES = (0, 0.5, 1, 1.5, 2, 2.5, 3, 0.1, 2**23 + 1, 2**24, 2**-126, 2**127, 3.4028234e38, np.inf)
SPECIAL = np.array([*_EDGES, *(-float(edge) for edge in _EDGES), np.nan], np.float32)

# Where an expansion changes its method or a result leaves the range, and the f32 numbers that are
# closest to a multiple of pi/2.
_SEAMS = (0.3466, 0.5, 0.55, 0.7071, 0.75, 1, 1.4142, 4, 18, 20, 2**15, 2**24, 2**126)
_LIMITS = (87.33655, 88.72284, 89.41599, 126, 128, 252.89821, 16367173 * 2.0**72)


def _any_finite(rng, count):
    bits = (
        rng.integers(0, 0x7F800000, count, np.uint32) | rng.integers(0, 2, count, np.uint32) << 31
    )
    return bits.view(np.float32)


def finite_singles(rng, count):
    """Dense, tiny and huge inputs: `count` of each of several kinds."""
    seams = np.array([*_SEAMS, *_LIMITS], np.float32).view(np.int32)
    around_seams = (seams[:, None] + np.arange(-32, 32, dtype=np.int32)).view(np.float32).ravel()
    signs = rng.choice([-1, 1], count)
    kinds = [
        *(rng.uniform(-size, size, count) for size in (1, 4, 130)),
        signs * 2 ** rng.uniform(-30, 30, count),
        signs * (1 + rng.choice([-1, 1], count) * 2 ** rng.uniform(-24, 0, count)),
        rng.integers(-30000, 30000, count) * math.pi / 2,
        np.arange(-20, 20, 0.5),
        _any_finite(rng, count),
        around_seams,
        -around_seams,
    ]
    return np.concatenate(kinds).astype(np.float32)


def finite_pairs(rng, count):
    bases = np.concatenate([rng.uniform(0.5, 2, count), abs(_any_finite(rng, count)) + 1e-45])
    extreme = _any_finite(rng, count)
    kinds = [
        rng.uniform(-4, 4, (2, count)),
        (rng.uniform(-30, 30, count), rng.integers(-30, 30, count)),
        # Powers that span the whole range of f32.
        (bases, rng.uniform(-130, 130, 2 * count) / np.log2(bases, dtype=float)),
        (extreme, extreme * rng.uniform(-1, 1, count)),
        (_any_finite(rng, count), _any_finite(rng, count)),
    ]
    return np.concatenate(kinds, axis=1).astype(np.float32)


SPECIAL_PAIRS = np.array(list(itertools.product(SPECIAL, repeat=2))).T
