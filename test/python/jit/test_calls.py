"""Calling a kernel from Python."""

import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import iron

(N,) = iron.dims("N")
T = iron.dtype_var("T", iron.f16, iron.f32)


@iron.kernel
def both(
    x: iron.In[T, N],
    z: iron.In[T, N],
    total: iron.Out[T, N],
    above: iron.Out[iron.bool, N],
    shift: iron.f32,
    factor: iron.Const[1, -2.5],
    BLOCK: iron.Tune[64],
):
    start = iron.grid(iron.cdiv(N, BLOCK)) * BLOCK
    a, b = iron.load(x, start, BLOCK), iron.load(z, start, BLOCK)
    iron.store(total, start, (a + factor * b + shift).astype(T))
    iron.store(above, start, a > b)


X = np.arange(100, dtype=np.float32)
Z = X[::-1]
HALF = X.astype(np.float16)


def test_outputs_that_are_left_out_are_returned():
    total, above = both(X, Z, shift=1)
    np.testing.assert_array_equal(total, X + Z + 1, strict=True)
    np.testing.assert_array_equal(above, X > Z, strict=True)

    assert both(X, Z, total, shift=0, factor=-2.5).dtype == bool
    np.testing.assert_array_equal(total, X - 2.5 * Z)
    assert both(X, Z, total, above, 2, 1) is None
    np.testing.assert_array_equal(total, X + Z + 2)


def test_device_arrays_give_device_arrays():
    total, _ = both(iron.asarray(HALF), HALF, shift=0)
    assert isinstance(total, iron.Array)
    np.testing.assert_array_equal(total.numpy(), 2 * HALF, strict=True)


def test_each_setting_is_compiled_once(open_device):
    def bundle(array, **consts):
        return both._prepare(array, array, shift=0, **consts)[0]

    first = bundle(X)
    assert bundle(X[:7]) is bundle(X, factor=1) is first
    assert bundle(HALF) is not first
    assert bundle(X, factor=-2.5) is not first
    with open_device(profile="floor"):
        assert bundle(X) is not first


def test_threads_may_race_to_the_first_call():
    kernel = both._override(BLOCK=32)
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda shift: kernel(X, X, shift=shift)[0], range(4)))
    np.testing.assert_array_equal(totals, 2 * X + np.arange(4)[:, None])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"z": X[:65]}, "N is 100 in x and 65 in z"),
        ({"z": X[None]}, r"z must have shape \[N\], but has shape \[1, 100\]"),
        ({"z": HALF}, "T is f32 in x and f16 in z"),
        ({"x": X.astype(np.int8)}, "x is i8, but T is one of f16, f32"),
        ({"x": X.astype(np.float64)}, "x has dtype float64.*astype"),
        ({"above": X.copy()}, "above must be bool, but is f32"),
        ({"x": [1.0]}, "x must be a NumPy array or an array from iron.asarray, not list"),
        ({"shift": None}, r"both is missing shift; it takes \(x, z, total, above, shift, factor\)"),
        ({"shift": "one"}, "shift is a scalar of dtype f32"),
        ({"factor": 3}, "factor is 3, but must be one of 1.0, -2.5"),
        ({"factor": True}, "factor is True"),
        ({"BLOCK": 64}, "BLOCK, which is a Tune"),
        ({"w": X}, "both has no parameter w"),
    ],
)
def test_wrong_calls(arguments, message):
    with pytest.raises(iron.ArgumentError, match=message):
        both(**{"x": X, "z": Z, "shift": 0, **arguments})


def test_wrong_numbers_of_arguments():
    with pytest.raises(iron.ArgumentError, match="got 7 arguments"):
        both(X, Z, None, None, 0, 1, 64)
    with pytest.raises(iron.ArgumentError, match="got x twice"):
        both(X, x=X)
    with pytest.raises(iron.ArgumentError, match="wrong call of sum: too many positional"):
        iron.ops.sum(X, -1, iron.f32)
    with pytest.raises(iron.ArgumentError, match="wrong call of matmul: multiple values for"):
        iron.ops.matmul(X, a=X)


def test_a_device_array_in_the_place_of_a_const_is_refused():
    x = iron.asarray(np.ones(4, np.float32))
    with pytest.raises(iron.ArgumentError, match=r"approximate is <iron\.Array"):
        iron.ops.gelu(x, x)
    with pytest.raises(iron.ArgumentError, match="out_dtype must be a dtype"):
        iron.ops.cast(x, x)


def test_an_output_that_alone_gives_a_dtype_must_be_passed():
    @iron.kernel
    def fill(y: iron.Out[T, 4]):
        iron.store(y, 0, iron.full(4, 7, T))

    with pytest.raises(iron.ArgumentError, match="y cannot be left out"):
        fill()
    y = np.zeros(4, np.float16)
    fill(y)
    assert y.tolist() == [7] * 4


def test_an_authors_slip_shows_no_frames_of_the_compiler():
    @iron.kernel
    def wrong(y: iron.Out[iron.f32, 4]):
        iron.store(y, 0, iron.arange(4))

    with pytest.raises(iron.CompileError, match="y holds f32") as caught:
        wrong()
    assert "_frontend" not in "".join(traceback.format_exception(caught.value))
