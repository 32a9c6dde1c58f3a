"""Flash attention's loop: a softmax that is kept up to date as tiles of keys go by."""

import math
from typing import Any

from ... import _api as iron
from .._common import T, Tensor, Tile, is_finite

D = iron.dim("D", values=(128, *(size for size in range(32, 257, 8) if size != 128)))
LOWEST = -3.4028234663852886e38

_LOG2_E = math.log2(math.e)
_HIDING_TERM = -9984.0
"""Models hide keys with -10,000 or less, as well as with -inf. This is that in bf16."""
_HUGE_VALUE = 2.0**96
"""No sum of smaller ones overflows."""
_GUARDED_KEYS = 16
"""More at a time would take registers from the first sweep."""

type Band = tuple[Tile, Tile]
"""Row i sees the keys from the first of these to before the second, both moved on by i."""


@iron.func
def attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: Tile,
    band: Band | None,
    sizes: tuple[int, int],
) -> tuple[Tile, Tile, Tile]:
    """For the first rows of q: the result, the peak score, and the total weight below that peak.

    Guarding against garbage in hidden keys would slow every call, so that is a second sweep, for a
    result that is not finite.
    """
    result, peak, total = _sweep(q, k, v, mask, scale, band, sizes, is_guarded=False)
    if (mask is not None or band is not None) and not is_finite(result.sum(axis=1).sum()):
        few_keys = sizes[0], min(sizes[1], _GUARDED_KEYS)
        result, peak, total = _sweep(q, k, v, mask, scale, band, few_keys, is_guarded=True)
    return result, peak, total


@iron.func
def _sweep(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: Tile,
    band: Band | None,
    sizes: tuple[int, int],
    is_guarded: bool,
) -> tuple[Tile, Tile, Tile]:
    (BM, BN), depth, length = sizes, iron.cdiv(D, 16) * 16, k.shape[0]
    queries = iron.load(q, (0, 0), (BM, depth))
    # Without a mask, scores are scaled only after they lose their peak, so the scale is kept
    # positive. Scaling the peak too would save a step, but its rounding spoils large scores.
    if mask is None and scale < 0:
        queries = -queries
    late_scale: Any = iron.maximum(abs(scale), 1e-30) if mask is None else 1.0
    factor = late_scale * _LOG2_E
    low, high = (0, length) if band is None else band
    last = 0 if band is None else min(BM, q.shape[0]) - 1
    peak, total, acc = iron.full((BM, 1), LOWEST), iron.zeros((BM, 1)), iron.zeros((BM, depth))
    for key in range(max(low, 0) // BN * BN, min(length, high + last), BN):
        scores = iron.dot(queries, iron.load(k, (key, 0), (BN, depth)).T)
        terms = iron.zeros(sizes) if mask is None else _additive(mask, key, sizes)
        if mask is not None:
            scores = scores * scale + terms
        if is_guarded:
            is_in_view = _is_in_view(key, length, band, sizes)
            is_hidden = ~is_in_view | (terms <= _HIDING_TERM)
            scores = iron.where(~is_in_view | is_hidden & ~is_finite(scores), -math.inf, scores)
        elif key < low + last or key + BN > min(high, length):
            scores = iron.where(_is_in_view(key, length, band, sizes), scores, -math.inf)
        raised = iron.fmax(peak, iron.nanmax(scores, axis=1, keepdims=True))
        # Staged here, they leave the exponentials free to overlap the second product.
        values = iron.load(v, (key, 0), (BN, depth))
        fade, peak = iron.exp2((peak - raised) * factor), raised
        weights = iron.exp2((scores - peak) * factor)
        total = total * fade + weights.sum(axis=1, keepdims=True)
        if is_guarded:
            acc = _guarded_dot(weights, is_hidden, values, acc * fade)
        else:
            acc = iron.dot(weights.astype(T), values, acc * fade)
    return acc * iron.where(total == 0, 0, 1 / total), peak * late_scale, total


@iron.func
def _guarded_dot(weights: Tile, is_hidden: Tile, values: Tile, acc: Tile) -> Tile:
    """A weight of 0 times NaN is NaN, so a dot may meet only finite values.

    Further dots count the infinities of each sign that a row sees. NaN counts as both.
    """
    if T is not iron.f16:
        # Until a row meets a key that it sees, hidden ones have weight, and could overflow its sum.
        has_huge = (is_finite(values) & (abs(values) > _HUGE_VALUE)).any()
        weights = iron.where(is_hidden & has_huge, 0.0, weights)
    for sign in range(-1, 2):
        is_counted = ~is_finite(values) & ~(values * sign.astype(T) < 0)
        right = iron.where(sign == 0, iron.where(is_finite(values), values, 0), is_counted)
        left = iron.where(sign == 0, weights, ~is_hidden)
        product = iron.dot(left.astype(T), right)
        acc += iron.where((sign == 0) | (product == 0), product, sign * math.inf)
    return acc


@iron.func
def _is_in_view(key: Tile, length: Tile, band: Band | None, sizes: tuple[int, int]) -> Tile:
    column = key + iron.arange(sizes[1])[None, :]
    if band is None:
        return column < length
    apart = column - iron.arange(sizes[0])[:, None]
    return (apart >= band[0]) & (apart < band[1]) & (column < length)


@iron.func
def _additive(mask: Tensor, key: Tile, sizes: tuple[int, int]) -> Tile:
    """A mask of one row serves all."""
    if mask.shape[0] == 1:
        return iron.zeros(sizes) + _terms(iron.load(mask, (0, key), (1, sizes[1])))
    return _terms(iron.load(mask, (0, key), sizes))


@iron.func
def _terms(tile: Tile) -> Tile:
    return iron.where(tile, 0.0, -math.inf) if tile.dtype is iron.bool else tile.astype(iron.f32)
