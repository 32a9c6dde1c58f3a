"""What nothing wrote reads as zeros, and never shows a freed array."""

import numpy as np
import pytest

import iron
from iron import ops

N = iron.dim("N")


@iron.kernel
def first_only(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N]) -> None:
    y[0] = x[0]


@iron.kernel
def whole(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N]) -> None:
    start = iron.grid(iron.cdiv(N, 64)) * 64
    iron.store(y, start, iron.load(x, start, 64))


@iron.op
def through_scratch(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N], keeps_all: iron.i32) -> None:
    between = iron.scratch(N, iron.f32)
    if keeps_all:
        whole(x, between)
    else:
        first_only(x, between)
    whole(between, y)


def litter(words):
    """Leaves NaNs where the next arrays of that size will be."""
    freed = [iron.asarray(np.full(words, -1, np.int32)) for _ in range(6)]
    freed[0]._device.wait()


@pytest.mark.parametrize("size", [3, 100_001])
def test_an_output_that_is_made_starts_as_zeros(size):
    host = np.full(size, 5, np.float32)
    for x in (host, *[iron.asarray(host)] * 3):  # The later calls take the shortcut.
        litter(size)
        assert np.asarray(first_only(x)).tolist() == [5] + [0] * (size - 1)


def test_an_output_that_is_given_keeps_its_other_values():
    for y in (np.full(8, 7, np.float32)[::2], iron.asarray([7, 7, 7, 7], iron.f32)):
        first_only(np.ones(4, np.float32), y)
        assert np.asarray(y).tolist() == [1, 7, 7, 7]


def test_scratch_shows_no_earlier_call():
    x, y = iron.asarray(np.full(70_000, 5, np.float32)), iron.asarray(np.zeros(70_000, np.float32))
    for _ in range(3):  # The runtime remembers the later calls.
        through_scratch(x, y, 1)
        through_scratch(x, y, 0)
        assert y.numpy().sum() == 5


def test_tokens_in_no_sequence_are_zeros():
    x, weight = np.ones((1, 4, 8), np.float32), np.ones((4, 1, 1), np.float32)
    bounds = iron.asarray([0, 3], iron.i32)
    ops.conv1d(x, weight, cu_seqlens=bounds)
    litter(x.size)
    assert ops.conv1d(x, weight, cu_seqlens=bounds).numpy().sum() == 3 * 4


def test_the_padding_of_quantised_rows_is_the_same_every_time(rng):
    host = rng.standard_normal((5, 32), np.float32)
    first = iron.quant.quantize(host, "q8_0")
    litter(first.nbytes // 4)
    second = iron.quant.quantize(host, "q8_0")
    for name, plane in second.planes.items():
        np.testing.assert_array_equal(plane.numpy(), first.planes[name].numpy())
        assert (plane.numpy() != 2**32 - 1).all()


def test_the_library_pays_for_no_zeros():
    bundle, _ = ops.sum._prepare(np.ones((1, 8), np.float32))
    (entry,) = (each for each in bundle.manifest["entries"] if each["name"] == "sum")
    assert not bundle.zeroes_outputs
    assert {path.get("writes_scratch") for path in entry["variants"] if path["scratch"]} == {True}
