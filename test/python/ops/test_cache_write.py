"""Writing caches that are narrower, quantised or paged, and rope on the way."""

import gguf
import numpy as np
import pytest

import iron
from iron.ops import cache_write, paged_cache_write, rope_cache_write
from lanes import FLOOR, PLAIN, SUBGROUP, spread
from library import BF16, F16, F32, normal, unit, wide

IQ4_LEVELS = F32(gguf.quants.IQ4_NL.kvalues)


def iq4_nl(x):
    """Nearest levels at a step of peak / -127, then the least squares scale, weighed by x²."""
    blocks = x.reshape(-1, 32)
    peaks = np.take_along_axis(blocks, abs(blocks).argmax(1, keepdims=True), 1)
    with np.errstate(all="ignore"):
        steps = np.nan_to_num(blocks * (1 / (peaks / IQ4_LEVELS[0])))
        codes = np.uint8(15 - abs(steps[..., None] - IQ4_LEVELS[::-1]).argmin(2))
        weighted = blocks * blocks * IQ4_LEVELS[codes]
        fit = (weighted * blocks).cumsum(1)[:, -1:] / (weighted * IQ4_LEVELS[codes]).cumsum(1)[
            :, -1:
        ]
    return np.hstack([F16(np.nan_to_num(fit)).view(np.uint8), codes[:, :16] | codes[:, 16:] << 4])


def quantised(x, kind):
    rows = F32(x).reshape(-1, x.shape[-1])
    raw = iq4_nl(rows) if kind == "IQ4_NL" else gguf.quantize(rows, gguf.GGMLQuantizationType[kind])
    return iron.quant.from_gguf(raw.tobytes(), kind, rows.shape).reshape(x.shape)


def awkward(rng, *shape):
    """With ties between codes and between peaks, zeros, and sizes that make denormal scales."""
    x = normal(rng, F32, *shape)
    x[..., ::3, :] = np.round(x[..., ::3, :] * 4) / 3
    x[..., 1, :32], x[..., 1, 32:64] = 0, 2.5
    return x * F32(10.0 ** rng.integers(-6, 4, (*shape[:-1], 1)))


@spread(
    "kind, dtype",
    [("Q8_0", F32), ("Q4_0", F16), ("Q4_1", F32), ("Q5_0", BF16), ("Q5_1", F32), ("IQ4_NL", F32)],
    lanes=(SUBGROUP, FLOOR, PLAIN),
)
def test_a_quantised_cache_gets_ggmls_bits(lane, kind, dtype, rng):
    x, wanted = awkward(rng, 2, 3, 210, 96).astype(dtype), normal(rng, F32, 2, 3, 215, 96)
    cache = quantised(wanted, kind)
    cache_write(cache, x, np.array([2, 5]))
    wanted[0, :, 2:212], wanted[1, :, 5:] = x
    for name, words in quantised(wanted, kind).planes.items():
        np.testing.assert_array_equal(cache.planes[name].numpy(), words.numpy(), name)


@pytest.mark.parametrize("dtype", [F16, BF16])
def test_f32_rows_are_rounded_into_pages(dtype, rng):
    x, pool = normal(rng, F32, 2, 3, 21, 40), np.zeros((9, 3, 8, 40), dtype)
    table, start = np.int64([[4, -1, 0, 7], [2, 2**40, 8, 3]]), np.int32([-3, 14])
    paged_cache_write(pool, x, iron.asarray(table), iron.asarray(start))
    wanted = np.zeros_like(pool)
    wanted[4], wanted[0, :, :2] = x[0, :, 3:11], x[0, :, 19:]
    wanted[8], wanted[3] = x[1, :, 2:10], x[1, :, 10:18]
    np.testing.assert_array_equal(pool, wanted)


def turned(x, positions, rates, interleaved):
    halves = (np.s_[..., ::2], np.s_[..., 1::2])
    first, second = halves if interleaved else (np.s_[..., : len(rates)], np.s_[..., len(rates) :])
    pairs = (x[first] + 1j * x[second]) * np.exp(1j * positions[:, None, :, None] * rates)
    out = np.empty(x.shape)
    out[first], out[second] = pairs.real, pairs.imag
    return out


@spread("interleaved", [(False,)], lanes=(FLOOR,))
def test_one_launch_norms_and_turns_q_and_k_and_writes_k_and_v(lane, interleaved, rng):
    qkv, weights = normal(rng, F32, 2, 7, 9, 80), normal(rng, F32, 2, 80)
    by_head = iron.asarray(qkv).transpose(0, 2, 1, 3)
    caches, start = iron.asarray(np.zeros((2, 4, 30, 80), F16)), np.array([23, 4])
    q, k, v = by_head[:, :5], by_head[:, 5:7], by_head[:, 7:]
    norms = {"q_norm_weight": weights[0], "k_norm_weight": weights[1]}
    rope_cache_write(caches[:, :2], k, start, caches[:, 2:], v, q, 500.0, interleaved, **norms)
    before, rates = wide(qkv)[0].swapaxes(1, 2), 500.0 ** (np.arange(40) / -40)
    normed = unit(before[:, :7], 1e-6) * weights.repeat([5, 2], 0)[:, None]
    after = turned(normed, start[:, None] + np.arange(7), rates, interleaved)
    np.testing.assert_allclose(q.numpy(), after[:, :5], atol=1e-5)
    wanted = np.zeros(caches.shape)
    wanted[0, :, 23:], wanted[1, :, 4:11] = np.hstack([after[:, 5:], before[:, 7:]])
    np.testing.assert_allclose(caches.numpy(), wanted, rtol=2.0**-11, atol=1e-5)


def test_turned_keys_are_quantised_into_pages(rng):
    k, rates = normal(rng, F16, 1, 2, 11, 96), F32(rng.random(48))
    pool, positions = quantised(np.zeros((4, 2, 8, 96)), "Q8_0"), rng.integers(0, 10**5, (1, 11))
    table = np.array([[3, 1]])
    rope_cache_write(
        pool, k, 5, interleaved=True, positions=positions, frequencies=rates, page_table=table
    )
    wanted, after = np.zeros(pool.shape), turned(*wide(k, positions, rates), True)[0]
    wanted[3, :, 5:], wanted[1] = after[:, :3], after[:, 3:]
    np.testing.assert_allclose(pool.numpy(), wanted, atol=abs(after).max() / 230)


def test_wrong_writes_name_their_faults():
    x = np.zeros((1, 1, 2, 256), F32)
    cache = iron.quant.from_gguf(bytes(288), "Q4_K", x.shape)
    with pytest.raises(iron.ArgumentError, match=r"cache is q4_k, but .* q8_0, q4_0"):
        cache_write(cache, x, 0)
    with pytest.raises(iron.Error, match="v and v_cache go together"):
        rope_cache_write(x.copy(), x, 0, v=x)
    with pytest.raises(iron.ArgumentError, match="the 2 rows of x must lie within the 4 of cache"):
        paged_cache_write(x.copy(), x, np.array([[0, -1]]), 3)
