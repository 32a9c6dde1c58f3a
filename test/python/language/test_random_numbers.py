"""Philox against published vectors, what is made of it, and the high products that it uses."""

import math

import numpy as np
import pytest

import iron
from iron import f32, i8, i32, i64, u16, u32, u64
from lanes import FLOOR, PLAIN, on, spread

N = iron.dim("N")

# Random123's known answers for philox4x32-10: the counter, the key and the result.
VECTORS = np.uint32(
    [
        [*[0] * 6, 0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
        [*[0xFFFFFFFF] * 6, 0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
        [
            *(0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0),
            *(0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ],
    ]
)


@iron.kernel
def bits(x: iron.In[u32, 6, 3], y: iron.Out[u32, 4, 3]):
    words = ()
    for i in tuple(range(6)):
        words += (iron.load(x[i], 0, 3),)
    for i, word in enumerate(iron.philox(words[4:], words[:4])):
        iron.store(y[i], 0, word)


@on(FLOOR)
def test_published_vectors(lane):
    np.testing.assert_array_equal(bits(VECTORS[:, :6].T).T, VECTORS[:, 6:])


def test_published_vectors_in_the_interpreter(monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    np.testing.assert_array_equal(bits(VECTORS[:, :6].T).T, VECTORS[:, 6:])


def test_long_seeds_and_counters_are_words_from_the_lowest():
    @iron.kernel
    def spellings(seed: u64, minus: i32, y: iron.Out[u32, 4]):
        counter = 0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344
        y[0] = iron.philox(seed, counter)[0]
        y[1] = iron.philox(0x299F31D0A4093822, counter)[0]
        y[2] = iron.philox(minus.astype(i64), (minus, -1, minus, 2**32 - 1))[0]
        y[3] = iron.philox(0, 0)[0]

    np.testing.assert_array_equal(spellings(0x299F31D0A4093822, -1), VECTORS[[2, 2, 1, 0], 6])


@iron.kernel
def draws(seed: i32, y: iron.Out[f32, 2, N]):
    start = iron.grid(iron.cdiv(N, 1024)) * 1024
    iron.store(y[0], start, iron.rand(seed, start + iron.arange(1024)))
    iron.store(y[1], start, iron.randn(seed, (start + iron.arange(1024), 1)))


@on(FLOOR)
def test_distributions(lane, monkeypatch):
    count = 100_000
    first, second, interpreted = np.empty((3, 2, count), np.float32)
    draws(0, first), draws(1, second)
    uniform, normal = first
    assert uniform[0] == (VECTORS[0, 6] >> 8) / 2**24 and 0 <= uniform.min() < uniform.max() < 1
    # Kolmogorov and Smirnov's test, at one in a thousand.
    for shares in (uniform, [(1 + math.erf(x / math.sqrt(2))) / 2 for x in normal]):
        assert abs(np.sort(shares) - np.arange(count) / count).max() < 1.95 / math.sqrt(count)
    streams = [*first, *second, np.roll(normal, 1)]
    assert abs(np.corrcoef(streams) - np.eye(5)).max() < 4 / math.sqrt(count)
    monkeypatch.setenv("IRON_INTERPRET", "1")
    draws(0, interpreted[:, :2000])
    np.testing.assert_allclose(interpreted[:, :2000], first[:, :2000], atol=1e-4)


def check_high_products(dtype):
    @iron.kernel
    def high(x: iron.In[dtype, 24], y: iron.Out[dtype, 24, 24], z: iron.Out[dtype, 1]):
        tile = iron.load(x, 0, 24)
        iron.store(y, (0, 0), iron.mul_hi(tile[:, None], tile))
        z[0] = iron.mul_hi(x[0], 100)

    limits = np.iinfo(dtype.numpy)
    x = np.random.default_rng(0).integers(limits.min, limits.max, 24, dtype.numpy)
    x[1:6] = limits.min, limits.max, 0, 1, ~dtype.numpy.type(0)
    y, z = high(x)
    assert y.tolist() == [[a * b >> dtype.bits for b in x.tolist()] for a in x.tolist()]
    assert z[0] == int(x[0]) * 100 >> dtype.bits


DTYPES = (i32, u32, i8, u16, i64, u64)


@spread("dtype", [(dtype,) for dtype in DTYPES], (*[FLOOR] * 4, PLAIN, PLAIN))
def test_high_products(lane, dtype):
    check_high_products(dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_high_products_in_the_interpreter(dtype, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    check_high_products(dtype)
