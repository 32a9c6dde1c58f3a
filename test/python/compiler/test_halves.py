"""f16 is exact on devices that promise neither its rounding nor its denormals."""

import numpy as np

import iron
from iron import f16, f32, i8, u32
from lanes import FLOOR, PLAIN, on

(N,) = iron.dims("N")
BLOCK = 1024
EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)


def assert_same_bits(got, want):
    """Any NaN serves for another."""
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    bits, numbers = f"u{want.itemsize}", ~np.isnan(want)
    np.testing.assert_array_equal(got.view(bits)[numbers], want.view(bits)[numbers])


@on(PLAIN, FLOOR)
def test_every_half_widens(lane):
    @iron.kernel
    def widen(x: iron.In[f16, N], y: iron.Out[f32, N]):
        start = iron.grid(iron.cdiv(N, BLOCK)) * BLOCK
        iron.store(y, start, iron.load(x, start, BLOCK).astype(f32))

    assert_same_bits(widen(EVERY_HALF), EVERY_HALF.astype(np.float32))


@on(PLAIN, FLOOR)
def test_floats_round_at_every_tie_and_beside_it(lane, rng):
    @iron.kernel
    def narrow(x: iron.In[f32, N], y: iron.Out[f16, N], back: iron.Out[f32, N]):
        start = iron.grid(iron.cdiv(N, BLOCK)) * BLOCK
        iron.store(y, start, iron.load(x, start, BLOCK).astype(f16))
        iron.store(back, start, iron.load(x, start, BLOCK).astype(f16).astype(f32))

    exact = np.append(EVERY_HALF[:0x7C00].astype(np.float32), np.float32(2**16))
    ties = (exact[1:] + exact[:-1]) / 2
    anything = rng.integers(2**31, size=2**14, dtype=np.uint32).view(np.float32)
    ends = np.float32([np.inf, np.nan, np.finfo(np.float32).max, 1e-45])
    x = np.concatenate(
        [exact, ties, *np.nextafter(ties, np.float32([[0], [np.inf]])), anything, ends]
    )
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        want = x.astype(np.float16)
    y, back = narrow(x)
    assert_same_bits(y, want)
    assert_same_bits(back, want.astype(np.float32))


@on(PLAIN, FLOOR)
def test_a_code_times_any_scale_rounds_as_a_half(lane, rng):
    @iron.kernel
    def decode(
        words: iron.In[u32, N],
        small: iron.In[i8, N],
        scales: iron.In[f16, N],
        y: iron.Out[f32, N, 2],
        z: iron.Out[f16, N],
    ):
        start = iron.grid(iron.cdiv(N, BLOCK)) * BLOCK
        shifts = (iron.arange(2) * 16 + 4).astype(u32)
        codes = (iron.load(words, start, BLOCK)[:, None] >> shifts & 15).astype(iron.i32) - 8
        scale = iron.load(scales, start, BLOCK)
        iron.store(y, (start, 0), (codes.astype(f16) * scale[:, None]).astype(f32))
        iron.store(z, start, iron.load(small, start, BLOCK).astype(f16) * scale)

    words = rng.integers(2**32, size=2**16, dtype=np.uint32)
    small = rng.integers(-128, 128, 2**16, np.int8)
    codes = (words[:, None] >> np.uint32([4, 20]) & 15).astype(np.float16) - 8
    y, z = decode(words, small, EVERY_HALF)
    with np.errstate(all="ignore"):
        assert_same_bits(y, (codes * EVERY_HALF[:, None]).astype(np.float32))
        assert_same_bits(z, small.astype(np.float16) * EVERY_HALF)
