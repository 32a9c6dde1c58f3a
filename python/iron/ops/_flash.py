"""Flash attention's loop: a softmax that is kept up to date as tiles of keys go by."""

import math
from typing import Any

import iron

from ._common import T, Tensor, Tile

D = iron.dim("D", values=(128, *(size for size in range(32, 257, 8) if size != 128)))
LOWEST = -3.4028234663852886e38

_LOG2_E = math.log2(math.e)


@iron.func
def attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: Tile,
    visible: tuple[Tile, Tile, int],
    keys: tuple[Tile, Tile],
    sizes: tuple[int, int],
) -> tuple[Tile, Tile]:
    """The first rows of q against a range of keys. Row i sees those from `low` to before `high`,
    each moved on by `i * slope`.

    Also gives half the base-2 logarithm of each row's total, which cannot overflow.
    """
    (low, high, slope), (BM, BN), depth = visible, sizes, iron.cdiv(D, 16) * 16
    queries = iron.load(q, (0, 0), (BM, depth))
    if mask is None and scale < 0:
        queries = -queries
    before, after = _factors(mask, scale)
    peak, total, acc = iron.full((BM, 1), LOWEST), iron.zeros((BM, 1)), iron.zeros((BM, depth))
    last = (min(BM, q.shape[0]) - 1) * slope
    for key in range(max(keys[0], low // BN * BN), min(keys[1], high + last), BN):
        scores = iron.dot(queries, iron.load(k, (key, 0), (BN, depth)).T)
        if mask is not None:
            scores = scores * scale + _additive(mask, key, sizes)
        if key < low + last or key + BN > min(high, keys[1]):
            column = key + iron.arange(BN)[None, :]
            apart = column - iron.arange(BM)[:, None] * slope
            is_seen = (apart >= low) & (apart < high) & (column < keys[1])
            scores = iron.where(is_seen, scores, -math.inf)
        raised = iron.fmax(peak, iron.nanmax(scores, axis=1, keepdims=True) * before)
        # Staged here, they leave the exponentials free to overlap the second product.
        values = iron.load(v, (key, 0), (BN, depth))
        fade, peak = iron.exp2((peak - raised) * after), raised
        weights = iron.exp2((scores * before - peak) * after)
        total = total * fade + weights.sum(axis=1, keepdims=True)
        acc = iron.dot(weights.astype(T), values, acc * fade)
    return acc * iron.where(total == 0, 0, 1 / total), peak * (after / 2) + iron.log2(total) / 2


@iron.func
def _factors(mask: Tensor | None, scale: Tile) -> tuple[Any, float]:
    """What multiplies a score before its row's peak is taken from it, and what after."""
    if mask is None:
        # The scale joins the exponent's multiply-add. A maximum needs it to be positive.
        return iron.maximum(abs(scale) * _LOG2_E, 1e-30), 1
    return 1, _LOG2_E  # A mask's lowest values would overflow if scaled first.


@iron.func
def _additive(mask: Tensor, key: Tile, sizes: tuple[int, int]) -> Tile:
    """A mask of one row serves all."""
    if mask.shape[0] == 1:
        return iron.zeros(sizes) + _terms(iron.load(mask, (0, key), (1, sizes[1])))
    return _terms(iron.load(mask, (0, key), sizes))


@iron.func
def _terms(tile: Tile) -> Tile:
    return iron.where(tile, 0.0, -math.inf) if tile.dtype is iron.bool else tile.astype(iron.f32)
