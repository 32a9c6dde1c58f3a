"""Random operands, guarded views of them, and comparisons with NumPy in f64."""

import math

import ml_dtypes
import numpy as np

import iron

MARKER = 77


def random(rng, shape, dtype):
    if dtype.kind == "float":
        return rng.standard_normal(shape).astype(dtype.numpy)
    if dtype.kind == "bool":
        return rng.random(shape) < 0.5
    limits = np.iinfo(dtype.numpy)
    return rng.integers(limits.min, limits.max, shape, dtype.numpy, endpoint=True)


def summing_error(a, b):
    """A bound on the error of a @ b summed in f32, which a narrower sum would exceed."""
    return (math.sqrt(a.shape[1]) + 2) * 2.0**-23 * (abs(a) @ abs(b))


def assert_close(result, exact, allowed=0.0):
    """`result` is `exact`, give or take `allowed` and one rounding to its own dtype."""
    limits = ml_dtypes.finfo(result.dtype)
    allowed = allowed + float(limits.eps) * 0.501 * abs(exact) + float(limits.smallest_normal)
    assert result.shape == exact.shape
    wrong = np.argwhere(~(abs(result.astype(np.float64) - exact) <= allowed))
    assert not len(wrong), (
        f"{len(wrong)} of {exact.size} are wrong; at {wrong[0]}, "
        f"{result[tuple(wrong[0])]} should be {exact[tuple(wrong[0])]}"
    )


def assert_product(result, a, b):
    """`result` is a @ b: exactly for integers, and within rounding for floats."""
    assert result.dtype == (np.int32 if a.dtype == np.int8 else a.dtype)
    a, b = a.astype(np.float64), b.astype(np.float64)
    if result.dtype == np.int32:
        np.testing.assert_array_equal(result, a @ b)
    else:
        assert_close(result, a @ b, summing_error(a, b))


class Ringed:
    """A matrix on the device, as a view into a larger one that is filled with `ring`.

    `before` and `after` are the ring's thickness on each axis, and `steps` spread the view out.
    """

    def __init__(self, matrix, ring, before=(1, 1), after=(1, 1), steps=(1, 1), by_columns=False):
        spans = [size * abs(step) for size, step in zip(matrix.shape, steps, strict=True)]
        self._box = tuple(slice(b, b + span) for b, span in zip(before, spans, strict=True))
        self._steps = tuple(slice(None, None, step) for step in steps)
        shape = np.add(before, spans) + after
        whole = np.full(shape, ring, matrix.dtype)
        whole[self._box][self._steps] = matrix
        self._ring = ring
        self._on_device = iron.asarray(whole.T).T if by_columns else iron.asarray(whole)
        self.view = self._on_device[self._box][self._steps]

    def download(self):
        """The matrix as it is now, after checking that the ring is untouched."""
        whole = self._on_device.numpy()
        matrix = whole[self._box][self._steps].copy()
        whole[self._box][self._steps] = self._ring
        np.testing.assert_array_equal(whole.astype(np.float64), self._ring, "the ring has changed")
        return matrix


def check_ringed_linear(kernel, x, w, x_place=None, w_place=None, y_place=None):
    """Runs y = x @ w.T with poison around the inputs, and markers around the output."""
    is_integer = x.dtype == np.int8
    poison = 127 if is_integer else math.nan
    blank = np.full((len(x), len(w)), poison, np.int32 if is_integer else x.dtype)
    y = Ringed(blank, MARKER, **(y_place or {}))
    inputs = Ringed(x, poison, **(x_place or {})), Ringed(w, poison, **(w_place or {}))
    kernel(inputs[0].view, inputs[1].view, y.view)
    assert_product(y.download(), x, w.T)
