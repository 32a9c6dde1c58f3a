"""Flash attention's loop: a softmax that is kept up to date as tiles of keys go by."""

import math
from typing import Any

from ... import _api as iron
from .._common import T, Tensor, Tile, is_finite
from .hiding import (
    HUGE_VALUE,
    Band,
    Rows,
    hides_any,
    is_in_view,
    is_seen,
    terms_of,
    without_garbage,
)

D = iron.dim("D", values=(128, *(size for size in range(32, 257, 8) if size != 128)))
LOWEST = -3.4028234663852886e38

_LOG2_E = math.log2(math.e)
_GUARDED_KEYS = 16
"""More at a time would take registers from the first sweep."""

type Softmax = tuple[Tile, Tile, Tile]
"""For each row: the result, the peak score, and the total weight below that peak."""


@iron.func
def attend(
    q: Tensor,
    first: Tile | int,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: Tile,
    band: Band,
    sizes: tuple[int, int],
) -> Softmax:
    """For the rows from `first` on. They are q's queries, or those of each of its heads in turn.

    Guarding against garbage in hidden keys would slow every call, so that is a second sweep, for a
    result that is not finite.
    """
    (BM, BN), length = sizes, k.shape[0]
    row = first + iron.arange(BM)[:, None]
    rows = (first, 0, row) if q.ndim == 2 else (first, row // q.shape[1], row % q.shape[1])
    result, peak, total = _sweep(q, rows, k, v, mask, scale, band, BN, is_guarded=False)
    may_hide = mask is not None or hides_any(band, 0, length, length)
    if may_hide and not is_finite(result.sum(axis=1).sum()):
        few = min(BN, _GUARDED_KEYS)
        result, peak, total = _sweep(q, rows, k, v, mask, scale, band, few, is_guarded=True)
        result = _with_seen_garbage(result, rows, v, mask, band, few)
    return result, peak, total


@iron.func
def _sweep(
    q: Tensor,
    rows: Rows,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: Tile,
    band: Band,
    BN: int,
    is_guarded: bool,
) -> Softmax:
    (first, head, query), depth, length = rows, iron.cdiv(D, 16) * 16, k.shape[0]
    BM = query.shape[0]
    if q.ndim == 2:
        queries = iron.load(q, (first, 0), (BM, depth))
    else:
        queries = iron.gather(q, (head, query, iron.arange(depth)))
    # Without a mask, scores are scaled only after they lose their peak, so the scale is kept
    # positive. Scaling the peak too would save a step, but its rounding spoils large scores.
    if mask is None and scale < 0:
        queries = -queries
    late_scale: Any = iron.maximum(abs(scale), 1e-30) if mask is None else 1.0
    factor = late_scale * _LOG2_E
    peak, total, acc = iron.full((BM, 1), LOWEST), iron.zeros((BM, 1)), iron.zeros((BM, depth))
    for start in range(*_keys_in(band, length, BN), BN):
        scores = iron.dot(queries, iron.load(k, (start, 0), (BN, depth)).T)
        terms = terms_of(mask, rows, start, BN)
        if mask is not None:
            scores = scores * scale + terms
        if is_guarded:
            in_view = is_in_view(band, rows, start, BN, length)
            seen = is_seen(terms, in_view)
            scores = without_garbage(scores, in_view, seen)
        elif hides_any(band, start, start + BN, length):
            scores = iron.where(is_in_view(band, rows, start, BN, length), scores, -math.inf)
        raised = iron.fmax(peak, iron.nanmax(scores, axis=1, keepdims=True))
        fade, peak = iron.exp2((peak - raised) * factor), raised
        weights = iron.exp2((scores - peak) * factor)
        total = total * fade + weights.sum(axis=1, keepdims=True)
        values = iron.load(v, (start, 0), (BN, depth))
        if is_guarded:
            weights, values = _safe_to_multiply(weights, seen, values)
        acc = iron.dot(weights.astype(T), values, acc * fade)
    return acc * iron.where(total == 0, 0, 1 / total), peak * late_scale, total


@iron.func
def _keys_in(band: Band, length: Tile, step: int) -> tuple[Tile | int, Tile]:
    low, high, last = band
    return max(low, 0) // step * step, min(length, high + last)


@iron.func
def _safe_to_multiply(weights: Tile, seen: Tile, values: Tile) -> tuple[Tile, Tile]:
    """A weight of 0 times NaN is NaN, so a dot may meet only finite values."""
    if T is not iron.f16:
        # Until a row meets a key that it sees, hidden ones have weight, and could overflow its sum.
        has_huge = (is_finite(values) & (abs(values) > HUGE_VALUE)).any()
        weights = iron.where(~seen & has_huge, 0.0, weights)
    return weights, iron.where(is_finite(values), values, 0)


@iron.func
def _with_seen_garbage(
    result: Tile, rows: Rows, v: Tensor, mask: Tensor | None, band: Band, BN: int
) -> Tile:
    """Adds the NaNs and infinities that a guarded sweep left out to the rows that see them."""
    length, depth = v.shape[0], result.shape[1]
    for start in range(*_keys_in(band, length, BN), BN):
        is_spoilt = (~is_finite(iron.load(v, (start, 0), (BN, depth)))).any(axis=1)
        if (_sees(rows, mask, band, start, BN, length) & is_spoilt).any():
            for key in range(start, start + BN):
                value = iron.load(v, (key, 0), (1, depth), dtype=iron.f32)
                garbage = iron.where(is_finite(value), 0, value)
                result += iron.where(_sees(rows, mask, band, key, 1, length), garbage, 0)
    return result


@iron.func
def _sees(
    rows: Rows, mask: Tensor | None, band: Band, start: Tile, count: int, length: Tile
) -> Tile:
    in_view = is_in_view(band, rows, start, count, length)
    return is_seen(terms_of(mask, rows, start, count), in_view)
