"""Which keys a query sees."""

import math

from ... import _api as iron
from .._common import FLOATS, Tensor, Tile, is_finite

MASK = iron.dtype_var("mask_dtype", iron.bool, *FLOATS)

HUGE_VALUE = 2.0**96
"""No sum of smaller ones overflows."""
_HIDING_TERM = -9984.0
"""Models hide keys with -10,000 or less, as well as with -inf. This is that in bf16."""

type Band = tuple[Tile, Tile, Tile]
"""Query i sees the keys from the first of these to before the second, both moved on by i. The
third is the last query."""

type Rows = tuple[Tile | int, Tile | int, Tile]
"""The first row of a tile, and a column each of its rows' heads and of their queries."""


@iron.func
def hides_any(band: Band, start: Tile | int, stop: Tile, length: Tile) -> Tile:
    """Whether some query does not see all the keys from `start` to before `stop`."""
    low, high, last = band
    return start < low + last or stop > min(high, length)


@iron.func
def is_in_view(band: Band, rows: Rows, start: Tile, count: int, length: Tile) -> Tile:
    """For each row, and each of `count` keys from `start` on."""
    key = start + iron.arange(count)[None, :]
    apart = key - rows[2]
    return (apart >= band[0]) & (apart < band[1]) & (key < length)


@iron.func
def as_terms(mask: Tile) -> Tile:
    """What a tile of a mask adds to the scores."""
    return iron.where(mask, 0.0, -math.inf) if mask.dtype is iron.bool else mask.astype(iron.f32)


@iron.func
def terms_of(mask: Tensor | None, rows: Rows, start: Tile, count: int) -> Tile:
    """The mask's axes are q's, with keys for the last. One head, or one query, serves all."""
    first, head, query = rows
    sizes = query.shape[0], count
    if mask is None:
        return iron.zeros(sizes)
    if mask.ndim == 3:
        line = iron.minimum(head, mask.shape[0] - 1), iron.minimum(query, mask.shape[1] - 1)
        return as_terms(iron.gather(mask, (*line, start + iron.arange(count))))
    if mask.shape[0] == 1:
        return iron.zeros(sizes) + as_terms(iron.load(mask, (0, start), (1, count)))
    return as_terms(iron.load(mask, (first, start), sizes))


@iron.func
def is_seen(terms: Tile, in_view: Tile) -> Tile:
    return in_view & ~(terms <= _HIDING_TERM)


@iron.func
def without_garbage(scores: Tile, in_view: Tile, seen: Tile) -> Tile:
    """-inf for a key that is out of view, or that is hidden and has spoilt its score."""
    return iron.where(seen | in_view & is_finite(scores), scores, -math.inf)
