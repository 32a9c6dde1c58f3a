"""Broadcasts that fold into one axis only in part, and so run in many slices."""

import numpy as np
import pytest

import iron
from iron import ops

M, N = iron.dims("M N")
Rows = iron.In[iron.i32, iron.batch(M), N]


@iron.kernel
def accumulate(a: Rows, b: Rows, out: iron.InOut[iron.i32, iron.batch(M), N]) -> None:
    corner = iron.grid(iron.cdiv(M, 32)) * 32, 0
    total = iron.load(a, corner, (32, 2)) - iron.load(b, corner, (32, 2))
    iron.store(out, corner, iron.load(out, corner, (32, 2)) + total)


@iron.kernel
def copy_rows(x: iron.In[iron.i32, M, N], y: iron.Out[iron.i32, M, N]) -> None:
    corner = iron.grid(iron.cdiv(M, 32)) * 32, 0
    iron.store(y, corner, iron.load(x, corner, (32, 2)))


@iron.op
def through_scratch(a: Rows, b: Rows, out: iron.InOut[iron.i32, iron.batch(M), N]) -> None:
    copied = iron.scratch((M, N), iron.i32)
    copy_rows(a, copied)
    accumulate(copied, b, out)


@iron.op
def in_one_step(
    a: iron.In[iron.i32, M, M, M, N],
    b: iron.In[iron.i32, M, 1, M, N],
    out: iron.InOut[iron.i32, M, M, M, N],
) -> None:
    through_scratch(a, b, out)


@pytest.mark.parametrize(
    ("function", "left", "right"),
    [
        (accumulate, (70_000, 2), (70_000, 1)),
        (accumulate, (17, 16, 17, 16), (17, 1, 17, 1)),
        (through_scratch, (70_000, 1, 3), (70_000, 2, 1)),
        (through_scratch, (47, 46, 47), (47, 1, 47)),
        (in_one_step, (46, 46, 46), (46, 1, 46)),
    ],
)
def test_every_row_is_visited_once(rng, function, left, right):
    a, b = (rng.integers(-999, 999, (*shape, 2), np.int32) for shape in (left, right))
    out = np.ones((a - b).shape, np.int32)
    function(a, b, out)
    np.testing.assert_array_equal(out, a - b + 1)


def test_a_library_op_takes_a_long_leading_axis(rng):
    a, b = (rng.standard_normal((66_000, rows, 3), np.float32) for rows in (2, 1))
    np.testing.assert_array_equal(ops.mul(a, b), a * b)
