"""What the passes do to plainly written attention leaves its result alone."""

import numpy as np
import pytest

import iron
from iron import f16, f32, i32
from lanes import COOPMAT, COOPMAT2, PLAIN, SUBGROUP, spread

H, L, E = iron.dims("H L E")

MASKS = {
    "causal": lambda row, key: key <= row,
    "not later": lambda row, key: ~(key > row),
    "window": lambda row, key: (key <= row) & (row - key < 20),
}
Mask = iron.Const[*MASKS]


@iron.kernel
def masked_chain(
    q: iron.In[f16, H, L, E],
    k: iron.In[f16, H, L, E],
    v: iron.In[f16, H, L, E],
    y: iron.Out[f32, H, L, E],
    shift: i32,
    mask: Mask,
    BM: iron.Tune[16],
    BN: iron.Tune[8],
    BD: iron.Tune[16],
):
    i, head = iron.grid(iron.cdiv(L, BM), H)
    queries, acc = iron.load(q[head], (i * BM, 0), (BM, BD)), iron.zeros((BM, BD))
    for start in range(0, min(i * BM + BM, L), BN):
        scores = iron.dot(queries, iron.load(k[head], (start, 0), (BN, BD)).T)
        row, key = i * BM + iron.arange(BM)[:, None], start + iron.arange(BN)
        if mask == "causal":
            scores = iron.where(key <= row, scores, 0)
        elif mask == "not later":
            scores = iron.where(key > row, 0, scores)
        else:
            scores = iron.where((key <= row) & (row - key < 20), scores, 0)
        scores = iron.where(shift + iron.arange(BN) > 0, scores, 0)
        acc += scores.sum(axis=1, keepdims=True)
        acc = iron.dot(scores.astype(f16), iron.load(v[head], (start, 0), (BN, BD)), acc)
    iron.store(y[head], (i * BM, 0), acc)


def check(kernel, rng, heads, length, size, mask="causal", shift=1, step=8):
    """Small whole numbers keep every sum exact."""
    q, k, v = rng.integers(-2, 3, (3, heads, length, size)).astype(np.float16)
    row, key = np.ogrid[:length, :length]
    is_kept = MASKS[mask](row, key) & ((shift + key % step).astype(np.int32) > 0)
    scores = q.astype(float) @ k.swapaxes(1, 2) * is_kept
    wanted = scores @ v + scores.sum(2, keepdims=True)
    np.testing.assert_array_equal(kernel(q, k, v, shift=shift, mask=mask), wanted)


@spread("mask", [(name,) for name in MASKS], lanes=(COOPMAT2, COOPMAT, PLAIN))
def test_a_mask_is_skipped_only_where_it_hides_nothing(lane, mask, rng):
    for shift in 1, 0, 2**31 - 4:
        check(masked_chain, rng, 1, 53, 16, mask, shift)


def test_reordered_workgroups_each_run_once(rng):
    check(masked_chain, rng, 19, 35, 16)


@pytest.mark.parametrize("widens", [False, True])
@spread(
    "rows, keys, size, threads",
    [(32, 16, 32, 64), (4, 16, 48, 64), (12, 24, 40, 32), (1, 8, 16, 32)],
    lanes=(SUBGROUP, PLAIN),
)
def test_chains_without_fragments_take_any_shape(lane, rows, keys, size, threads, widens, rng):
    schedule = {"threads": threads, "widen_operands": widens, "unroll_limit": 256}
    kernel = masked_chain._override(schedule, BM=rows, BN=keys, BD=size)
    check(kernel, rng, 1, 37, size - 3, step=keys)
