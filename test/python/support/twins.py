"""Runs one function on tiles and on NumPy's arrays, and compares what it returns."""

import numpy as np

import iron
from iron._core.dtypes import from_numpy


@iron.func
def whole(tensor):
    return iron.load(tensor, (0,) * tensor.ndim, tensor.shape)


def check_twins(function, a, b=None, threads=None):
    """`function(xp, a, b)` returns a tuple, with `xp` as `iron` or `numpy`.

    Shapes must agree, and values exactly. Results are compared as 32-bit or, from 64-bit operands,
    64-bit numbers, since NumPy's sums are wider than a kernel's.
    """
    b = a if b is None else b
    with np.errstate(all="ignore"):
        expected = [np.asarray(result) for result in function(np, a, b)]
    layout = tuple((result.shape, result.size) for result in expected)
    rows, length = len(expected), max(result.size for result in expected)
    first, second, helper = from_numpy(a.dtype), from_numpy(b.dtype), iron.func(function)
    integer = iron.i64 if 64 in (first.bits, second.bits) else iron.i32

    @iron.kernel(threads=threads)
    def twin(
        a: iron.In[first, *a.shape],
        b: iron.In[second, *b.shape],
        floats: iron.Out[iron.f32, rows, length],
        integers: iron.Out[integer, rows, length],
    ):
        for i, result in enumerate(helper(iron, whole(a), whole(b))):
            shape, size = layout[i]
            assert result.shape == shape, (i, result.shape, shape)
            is_float = result.dtype.kind == "float"
            y, unused = (floats, integers) if is_float else (integers, floats)
            place = y[i, :size].reshape(shape or 1)
            iron.store(place, (0,) * place.ndim, result.astype(y.dtype))
            iron.store(y[i, size:], 0, iron.zeros(length, y.dtype))
            iron.store(unused[i], 0, iron.zeros(length, unused.dtype))

    floats, integers = twin(a, b)
    for i, want in enumerate(expected):
        got = (integers if want.dtype.kind in "biu" else floats)[i, : want.size]
        np.testing.assert_array_equal(got.reshape(want.shape), want.astype(got.dtype), f"item {i}")


def small(rng, shape, dtype, limit=9):
    """Whole numbers, whose sums are exact in any order."""
    low = -limit if dtype.kind in ("int", "float") else 0
    return rng.integers(low, 2 if dtype.kind == "bool" else limit, shape).astype(dtype.numpy)
