"""Holds every maths function to its bound in docs/maths.md, on the device."""

import functools
import math

import numpy as np
import pytest

import iron
import lanes
import maths_oracle
from iron import bf16, f16, f32, i8, i32, i64, u8, u16, u32, u64
from iron._language import maths
from maths_oracle import BINARY, BOUNDS, SPECIAL, SPECIAL_PAIRS, UNARY, assert_within_bound, widened
from oracle import random

(N,) = iron.dims("N")
BOTH = (lanes.PLAIN, lanes.FLOOR)
COUNT = 5000


def apply(functions, *operands, result_dtype=None):
    """A row for each of the functions, all from one kernel."""
    dtype, arity = iron._core.dtypes.from_numpy(operands[0].dtype), len(operands)
    result_dtype, functions = result_dtype or dtype, tuple(functions)
    rows = len(functions)

    @iron.kernel
    def run(x: iron.In[dtype, arity, N], y: iron.Out[result_dtype, rows, N]):
        start = iron.grid(iron.cdiv(N, 64)) * 64
        tiles = ()
        for row in (0, 1, 2)[:arity]:
            tiles = (*tiles, iron.load(x, (row, start), (1, 64)))
        for row, function in enumerate(functions):
            iron.store(y, (row, start), function(*tiles).astype(result_dtype))

    return run(np.stack(operands))


@iron.func
def remainder(x, y):
    return x % y


@iron.func
def floor_divide(x, y):
    return x // y


def function_named(name):
    return remainder if name == "remainder" else getattr(iron, name)


@functools.cache
def results_on(lane, dtype, names):
    """The operands, and each function's results. The special operands come first."""
    rng = np.random.default_rng(0)
    if names is UNARY:
        operands = [np.concatenate([SPECIAL, maths_oracle.finite_singles(rng, COUNT)])]
    else:
        operands = np.concatenate([SPECIAL_PAIRS, maths_oracle.finite_pairs(rng, COUNT)], axis=1)
    with np.errstate(over="ignore"):
        operands = [operand.astype(dtype.numpy) for operand in operands]
    results = apply(map(function_named, names), *operands)
    lane.assert_ran()
    return operands, dict(zip(names, results, strict=True))


def test_the_manual_bounds_every_function():
    public = {name for name in iron.__all__ if getattr(iron, name) is getattr(maths, name, None)}
    defined = {name for name in public if getattr(iron, name).__module__ == maths.__name__}
    assert defined - {"where", "cdiv", "fmax"} == set(BOUNDS) - {"remainder"}


@lanes.on(*BOTH)
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_f32_is_within_the_bound(lane, name):
    operands, results = results_on(lane, f32, UNARY if name in UNARY else BINARY)
    assert_within_bound(name, results[name], *operands)


@lanes.spread("dtype", [[f16], [bf16]], BOTH)
def test_small_floats_round_once(lane, dtype):
    for names in (UNARY, BINARY):
        operands, results = results_on(lane, dtype, names)
        for name in names:
            assert_within_bound(name, results[name][:8000], *(o[:8000] for o in operands))


@lanes.on(lanes.PLAIN)
def test_zeros_and_infinities_are_exactly_numpys(lane):
    for names, count in ((UNARY, len(SPECIAL)), (BINARY, SPECIAL_PAIRS.shape[1])):
        operands, results = results_on(lane, f32, names)
        for name in set(names) - {"minimum", "maximum"}:
            special = [widened(operand[:count]) for operand in operands]
            with np.errstate(all="ignore"):
                exact = maths_oracle.exactly(name, *special)
            chosen = (exact == 0) | np.isinf(exact)
            got = results[name][:count][chosen]
            np.testing.assert_array_equal(got, exact[chosen], name)
            np.testing.assert_array_equal(np.signbit(got), np.signbit(exact[chosen]), name)


@lanes.on(*BOTH)
def test_fma(lane, rng):
    x, y, z = rng.standard_normal((3, COUNT), np.float32)
    z[::2] = -(x * y)[::2]
    assert_within_bound("fma", apply([iron.fma], x, y, z)[0], x, y, z)
    lane.assert_ran()


@lanes.on(*BOTH)
def test_floor_division_of_floats(lane, rng):
    x, y = np.concatenate([SPECIAL_PAIRS, maths_oracle.finite_pairs(rng, COUNT)], axis=1)
    (result,) = apply([floor_divide], x, y)
    with np.errstate(all="ignore"):
        exact = widened(x) // widened(y)
    small = abs(exact) <= 2**20
    assert_within_bound("floor_divide", result[small], x[small], y[small], bound="0")
    assert_within_bound("floor_divide", result[~small], x[~small], y[~small], bound="8")
    lane.assert_ran()


def power_of(exponent):
    @iron.func
    def power(x):
        return x**exponent

    return power


@lanes.spread("dtype", [[f32], [f16]], BOTH)
def test_constant_exponents(lane, dtype, rng):
    exponents = (0, 1, 2, 3, 4, 5, -1, 0.5)
    x = (random(rng, 1000, dtype) * 4).astype(dtype.numpy)
    for exponent, result in zip(exponents, apply(map(power_of, exponents), x), strict=True):
        assert_within_bound("pow", result, x, np.full(len(x), exponent))
    lane.assert_ran()


@lanes.on(lanes.PLAIN)
def test_powers_of_two_and_their_logarithms_are_exact(lane):
    exponents = np.arange(-126, 128, dtype=np.float32)
    powers = np.exp2(widened(exponents)).astype(np.float32)
    np.testing.assert_array_equal(apply([iron.log2], powers)[0], exponents)
    np.testing.assert_array_equal(apply([iron.pow], np.full_like(powers, 2), exponents)[0], powers)


@iron.func
def gelu(x):
    return 0.5 * x * (1 + iron.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@lanes.on(*BOTH)
def test_differences_keep_their_order(lane, rng):
    @iron.func
    def lost_in_the_sum(x, large, small):
        return (large + x) - large - x

    @iron.func
    def about_two_centres(x, large, small):
        return x * 64 + large - large - small

    x, small = rng.standard_normal((2, 64)).astype(np.float32)
    large = np.full(64, 1e6, np.float32)
    results = apply([lost_in_the_sum, about_two_centres], x, large, small)
    np.testing.assert_array_equal(results[0], (large + x) - large - x)
    np.testing.assert_array_equal(results[1], x * 64 + large - large - small)


@lanes.on(*BOTH)
def test_tanh_saturates_and_keeps_tiny_inputs(lane):
    x = np.array([-13.24, 20.625, 1e4, -1e4, 1e-9], np.float32)
    gelus, tanhs = apply([gelu, iron.tanh], x)
    np.testing.assert_allclose(gelus[:4], [0, 20.625, 1e4, 0], rtol=0, atol=1e-30)
    np.testing.assert_array_equal(tanhs, [-1, 1, 1, -1, x[4]])
    lane.assert_ran()


@pytest.mark.parametrize("dtype", [i8, u8, u16, i32, u32, i64, u64], ids=lambda dtype: dtype.name)
def test_integers(dtype, rng):
    check_integers(dtype, rng)


def check_integers(dtype, rng):
    x, y = random(rng, (2, 400), dtype)
    x[:100], y[:200] = rng.integers(-3, 4, 100).astype(x.dtype), y[:200] % 9
    y[:200] -= 4 if dtype.kind == "int" else 0

    def power(base, exponent):
        if exponent < 0:
            return base ** (exponent % 2) if abs(base) == 1 else 0
        return pow(base, exponent, 2**dtype.bits)

    powers = np.array(
        [power(*pair) % 2**64 for pair in zip(x.tolist(), y.tolist(), strict=True)], np.uint64
    )
    np.testing.assert_array_equal(apply([iron.pow], x, y)[0], powers.astype(x.dtype))
    results = apply([iron.sign, iron.floor, iron.round, iron.isnan], x)
    np.testing.assert_array_equal(results, [np.sign(x), x, x, np.zeros_like(x)])


@iron.func
def identity(x):
    return x


@iron.func
def by_way_of_f32(x):
    return x.astype(f32)


def rounded(integer, bits):
    """To so many significant bits, with ties to even."""
    unit = 1 << max(abs(integer).bit_length() - bits, 0)
    whole, rest = divmod(integer, unit)
    return (whole + (2 * rest + whole % 2 > unit)) * unit


@lanes.spread("dtype", [[i64], [i32], [u64], [u32]], BOTH)
def test_integers_round_once_to_small_floats(lane, dtype):
    check_rounding_to_small_floats(dtype)
    lane.assert_ran()


def check_rounding_to_small_floats(dtype):
    # Ties between two bf16 or f16 numbers, and their neighbours, which f32 would round to the tie.
    ties = [tie << shift for tie in (257, 259, 511, 2049, 2051, 4095) for shift in range(64)]
    limits = np.iinfo(dtype.numpy)
    near = [sign * tie + step for tie in ties for sign in (1, -1) for step in (-1, 0, 1)]
    values = [0, limits.min, limits.max, *(n for n in near if limits.min <= n <= limits.max)]
    x = np.array(values, dtype.numpy)
    for small, bits in ((bf16, 8), (f16, 11)):
        once, twice = apply([identity, by_way_of_f32], x, result_dtype=small)
        with np.errstate(over="ignore"):
            expected = np.array([float(rounded(n, bits)) for n in values]).astype(small.numpy)
            expected_twice = np.array([float(rounded(n, 24)) for n in values]).astype(small.numpy)
        np.testing.assert_array_equal(widened(once), widened(expected))
        np.testing.assert_array_equal(widened(twice), widened(expected_twice))


def test_the_interpreter_agrees_where_numpy_does_not(monkeypatch, rng):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    for dtype in (i32, u64):
        check_integers(dtype, rng)
        check_rounding_to_small_floats(dtype)
