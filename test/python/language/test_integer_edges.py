"""What SPIR-V leaves undefined has one meaning on every device."""

import itertools

import numpy as np
import pytest

import iron
from iron import bf16, f16, f32, i8, i16, i32, i64, u8, u32, u64

N = iron.dim("N")
both_ways = pytest.mark.parametrize("interpret", ["0", "1"])


@both_ways
@pytest.mark.parametrize(
    ("source", "dtype"), [(f32, i32), (f32, u32), (f16, i8), (bf16, u8), (f32, i64), (bf16, u64)]
)
def test_floats_saturate(source, dtype, interpret, monkeypatch):
    @iron.kernel
    def convert(x: iron.In[source, N], y: iron.Out[dtype, N]):
        iron.store(y, 0, iron.load(x, 0, 32).astype(dtype))

    monkeypatch.setenv("IRON_INTERPRET", interpret)
    low, high = np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max
    sizes = [0.9, 1.5, 127.5, 128, 255.5, 256, 2**31 - 128, 2**31, 2**32, 2**63, 2.0**64, np.inf]
    with np.errstate(over="ignore"):
        x = np.array([np.nan, *sizes, *(-size for size in sizes)], np.float32).astype(source.numpy)
    expected = [0, *(int(max(low, min(float(value), high))) for value in x[1:])]
    assert convert(x).tolist() == expected


@both_ways
@pytest.mark.parametrize("dtype", [i32, u32, i16, i64])
def test_division_is_numpys(dtype, interpret, monkeypatch):
    @iron.kernel
    def divide(a: iron.In[dtype, N], b: iron.In[dtype, N], y: iron.Out[dtype, 3, N]):
        x, by = iron.load(a, 0, 64), iron.load(b, 0, 64)
        for row, result in enumerate((x // by, x % by, iron.cdiv(x, by))):
            iron.store(y[row], 0, result)

    monkeypatch.setenv("IRON_INTERPRET", interpret)
    limits = np.iinfo(dtype.numpy)
    values = [v for v in (limits.min, -7, -1, 0, 1, 2, limits.max) if v >= limits.min]
    a, b = np.array(list(itertools.product(values, values)), dtype.numpy).T
    with np.errstate(all="ignore"):
        assert np.array_equal(divide(a, b), [a // b, a % b, a // b + (a % b != 0)])


@pytest.mark.parametrize("dtype", [i32, u8])
def test_arrays_start_as_zeros(dtype):
    @iron.kernel(threads=32)
    def peek(y: iron.Out[i32, 64, 40]):
        group, place = iron.thread_grid(64, 40)
        shared = iron.threadgroup_alloc((32, 3), dtype)
        total = shared[iron.tid(), place % 3].astype(i32)
        shared[iron.tid(), place % 3] = 7
        for trip in range(3):
            own = iron.private_alloc(50, dtype)
            total += own[place].astype(i32)
            own[place + trip % 2] = 9
        y[group, place] = total

    assert not peek().any()


def test_a_large_unsigned_bound_is_past_the_end():
    @iron.kernel
    def length(x: iron.In[f32, N], stop: iron.u32, y: iron.Out[i32, 1]):
        y[0] = x[:stop].shape[0]

    assert length(np.zeros(5, np.float32), 2**32 - 1) == 5


def test_no_bound_seems_to_count_from_the_end():
    @iron.kernel
    def length(x: iron.In[f32, N], y: iron.Out[i32, 1]):
        y[0] = N

    @iron.kernel
    def backwards(x: iron.In[f32, N], y: iron.Out[i32, 1]):
        y[0] = x[-1::-1].shape[0]

    @iron.op
    def ends(x: iron.In[f32, N], stop: i32, last: i32, y: iron.Out[i32, 1]):
        length(x[N - 9 :][:stop][-last:], y)

    x = np.zeros(5, np.float32)
    assert ends(x, 3, 0) == 3
    for scalars in ((-1, 0), (3, 2)):
        with pytest.raises(iron.ArgumentError, match="negative bounds do not count from the end"):
            ends(x, *scalars)
    with pytest.raises(iron.CompileError, match="negative bounds do not count from the end"):
        backwards(x)
