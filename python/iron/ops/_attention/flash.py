"""Flash attention's loop: a softmax that is kept up to date as tiles of keys go by."""

import math
from typing import Any

from ... import _api as iron
from .._bits import two_to_the
from .._common import Tensor, Tile, is_finite, is_quantised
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
from .paging import Cache, read
from .queries import excess_over_halves, held, wide_products
from .scoring import (
    LOG2_E,
    LOWEST,
    Scoring,
    Softmax,
    capped,
    in_caps,
    size_of,
    with_alibi,
    with_terms,
)
from .sizes import operand_dtype, value_width
from .skipping import Outline, next_run

_GUARDED_KEYS = 16
"""More at a time would take registers from the first sweep."""

type Operands = tuple[Tensor, Cache, Cache, Tile | int, bool]
"""q, k and v, the first column of v to take, and whether f32 queries are rounded to f16."""

type Sums = tuple[Tile, Tile, Tile]
"""For each row: the peak, the total weight, and the weighted values."""

type Sight = tuple[Rows, Tensor | None, Band]
"""A tile's rows, and what hides keys from them."""


@iron.func
def attend(
    operands: Operands, sight: Sight, scoring: Scoring, outline: Outline | None, BN: int
) -> Softmax:
    """Takes `BN` keys at a time.

    Guarding against garbage in hidden keys would slow every call, so that is a second sweep, for a
    result that is not finite.
    """
    (_, mask, band), length = sight, operands[1][1]
    result, peak, total = _sweep(operands, sight, scoring, outline, BN, is_guarded=False)
    may_hide = mask is not None or hides_any(band, 0, length, length)
    if may_hide and not is_finite(result.sum(axis=1).sum()):
        few = min(BN, _GUARDED_KEYS)
        result, peak, total = _sweep(operands, sight, scoring, None, few, is_guarded=True)
        result = _with_seen_garbage(result, operands, sight, few)
    return result, peak, total


@iron.func
def _sweep(
    operands: Operands,
    sight: Sight,
    scoring: Scoring,
    outline: Outline | None,
    BN: int,
    is_guarded: bool,
) -> Softmax:
    (q, k, v, _, halved), (rows, mask, band), scale = operands, sight, scoring[0]
    BM, length = rows[2].shape[0], k[1]
    excess = excess_over_halves(q, rows) if halved else None
    queries = None if outline is not None else held(q, rows, k, excess)
    # Where they can be, scores are scaled only after they lose their peak, so the scale is kept
    # positive. Scaling the peak too would save a step, but its rounding spoils large scores.
    cap, has_terms = scoring[1], mask is not None or scoring[3] is not None
    is_late = not has_terms and cap is None and queries is not None
    if is_late and scale < 0:
        queries = -queries
    if excess is not None:
        scale = scale * two_to_the(excess)
    late_scale: Any = iron.maximum(abs(scale), 1e-30) if is_late else 1.0
    if not has_terms and cap is not None:
        late_scale = size_of(cap)
    factors = excess, None if is_late else scale, late_scale * LOG2_E
    fixed = operands, sight, scoring, factors, is_guarded
    peak, total = iron.full((BM, 1), LOWEST), iron.zeros((BM, 1))
    acc = iron.zeros((BM, value_width(v[0])))
    low, high = _keys_in(band, length, BN)
    if outline is None:
        peak, total, acc = _steps((peak, total, acc), queries, (low, high, BN), True, fixed)
    else:
        done, few = low, max(BN // 2, min(BN, _GUARDED_KEYS))  # A mask takes registers too.
        while done < high:
            plain, masked, done = next_run(outline, done, high, BN)
            for keys, is_masked in ((*plain, BN), False), ((*masked, few), True):
                if keys[0] < keys[1]:
                    own = held(q, rows, k, excess)  # Shared, they would be held twice.
                    peak, total, acc = _steps((peak, total, acc), own, keys, is_masked, fixed)
    return acc * iron.where(total == 0, 0, 1 / total), peak * late_scale, total


@iron.func
def _steps(
    sums: Sums, queries: Tile | None, keys: tuple[Any, ...], is_masked: bool, fixed: tuple[Any, ...]
) -> Sums:
    peak, total, acc = sums
    for start in range(*keys):
        peak, total, acc = _step((peak, total, acc), queries, start, keys[2], is_masked, *fixed)
    return peak, total, acc


@iron.func
def _step(
    sums: Sums,
    queries: Tile | None,
    start: Tile,
    BN: int,
    is_masked: bool,
    operands: Operands,
    sight: Sight,
    scoring: Scoring,
    factors: tuple[Any, Any, Any],
    is_guarded: bool,
) -> Sums:
    """Takes in the keys from `start` on."""
    (peak, total, acc), (q, k, v, column, halved), (rows, mask, band) = sums, operands, sight
    (excess, scale, factor), length = factors, k[1]
    if queries is None:
        scores = wide_products(q, rows, k, start, BN, excess)
    else:
        scores = iron.dot(queries, read(k, (start, 0), (BN, queries.shape[1]), queries.dtype).T)
    if mask is None and scoring[3] is None and scoring[1] is not None:
        scores = in_caps(scores, scale, scoring[1])
    elif scale is not None:
        scores = capped(scores, scale, scoring[1])
        scores = with_alibi(scores, scoring, rows[1], rows[2], start + iron.arange(BN)[None, :])
    if mask is not None and is_masked:
        scores = with_terms(scores, terms_of(mask, rows, start, BN), scoring, rows[1])
    if is_guarded:
        in_view = is_in_view(band, rows, start, BN, length)
        seen = is_seen(terms_of(mask, rows, start, BN), in_view)
        scores = without_garbage(scores, in_view, seen)
    elif hides_any(band, start, start + BN, length):
        scores = iron.where(is_in_view(band, rows, start, BN, length), scores, -math.inf)
    raised = iron.fmax(peak, iron.nanmax(scores, axis=1, keepdims=True))
    fade, peak = iron.exp2((peak - raised) * factor), raised
    weights = iron.exp2((scores - peak) * factor)
    total = total * fade + weights.sum(axis=1, keepdims=True)
    values = read(v, (start, column), (BN, acc.shape[1]), operand_dtype(v[0], halved))
    if is_guarded:
        weights, values = _safe_to_multiply(weights, seen, values)
    return peak, total, iron.dot(weights.astype(values.dtype), values, acc * fade)


@iron.func
def _keys_in(band: Band, length: Tile, step: int) -> tuple[Any, Tile]:
    low, high, last = band
    return max(low, 0) // step * step, min(length, high + last)


@iron.func
def _safe_to_multiply(weights: Tile, seen: Tile, values: Tile) -> tuple[Tile, Tile]:
    """A weight of 0 times NaN is NaN, so a dot may meet only finite values."""
    if values.dtype is not iron.f16:
        # Until a row meets a key that it sees, hidden ones have weight, and could overflow its sum.
        has_huge = (is_finite(values) & (abs(values) > HUGE_VALUE)).any()
        weights = iron.where(~seen & has_huge, 0.0, weights)
    return weights, iron.where(is_finite(values), values, 0)


@iron.func
def _with_seen_garbage(result: Tile, operands: Operands, sight: Sight, BN: int) -> Tile:
    """Adds the NaNs and infinities that a guarded sweep left out to the rows that see them."""
    _, _, v, column, halved = operands
    length, width = v[1], result.shape[1]
    # A quantised value may overflow as it is decoded.
    dtype = operand_dtype(v[0], halved) if is_quantised(v[0]) else None
    for start in range(*_keys_in(sight[2], length, BN), BN):
        is_spoilt = (~is_finite(read(v, (start, column), (BN, width), dtype))).any(axis=1)
        if (_sees(sight, start, BN, length) & is_spoilt).any():
            for key in range(start, start + BN):
                value = read(v, (key, column), (1, width), dtype).astype(iron.f32)
                garbage = iron.where(is_finite(value), 0, value)
                result += iron.where(_sees(sight, key, 1, length), garbage, 0)
    return result


@iron.func
def _sees(sight: Sight, start: Tile, count: int, length: Tile) -> Tile:
    rows, mask, band = sight
    in_view = is_in_view(band, rows, start, count, length)
    return is_seen(terms_of(mask, rows, start, count), in_view)
