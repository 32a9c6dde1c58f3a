"""Rows into a cache, in its dtype or format."""

# Run-time scalars bound slices.
# mypy: disable-error-code="misc"

from typing import Any

from ... import _api as iron
from ..._core.on_request import DTypeOnRequest
from ..._core.planes import Slice
from ..._language.repacking import all_slices
from .._common import FLOATS, Tensor, Tile, is_quantised
from .encoding import BLOCK, CACHE_FORMATS, encoded
from .paging import Cache, capacity, rows_of, write

COLUMNS = 2 * BLOCK
"""The fewest whose scales fill a word."""


def cache_dtype(name: str, usual: str) -> DTypeOnRequest:
    return DTypeOnRequest(name, (*FLOATS, *CACHE_FORMATS), _usual=usual)


@iron.func
def first_row(start: Any, b: Tile, count: Tile, cache: Tensor, pages: Tensor | None) -> Any:
    """Of `count` new ones. It is clamped so that no sum overflows."""
    return min(max(start[b % start.shape[0]], -count), capacity(cache, pages))


@iron.func
def require_starts(start: Tensor, batch: int) -> None:
    fits = start.shape[0] == 1 or start.shape[0] == batch
    iron.require(fits, "start must have one place, or one for each batch item")


@iron.func
def rows_before(cache: Tensor, pages: Tensor | None, b: Tile, head: Tile, end: Tile) -> Cache:
    if pages is None:
        return cache[b, head, : max(end, 0)], end, None, 0
    return rows_of(cache, pages, b, head, 0, end)


@iron.func
def copy_rows(x: Tensor, first: Tile, count: int, cache: Cache, place: Tile) -> None:
    """`count` of x's rows from `first` on, where its row 0 goes to `place`."""
    for column in range(0, x.shape[1], COLUMNS):
        store(cache, place + first, column, iron.load(x, (first, column), (count, COLUMNS)))


@iron.func
def store(cache: Cache, row: Tile, column: Tile | int, x: Tile) -> None:
    """In a quantised cache, `column` and the width of `x` are whole pairs of blocks."""
    rows = cache[0]
    if not is_quantised(rows):
        write(cache, (row, column), x.astype(rows.dtype))
        return
    codes, scale = encoded(x, rows.dtype)
    for each, words in all_slices(rows):
        fields = codes if each.plane == "codes" else scale
        is_inside = column + iron.arange(fields.shape[1]) * each.per < rows.shape[-1]
        packed = _packed(iron.where(is_inside, fields, 0), each)
        write((words, *cache[1:]), (row, column // (each.per * each.fields_a_word)), packed)


def _positions(each: Slice) -> tuple[int, ...]:
    return tuple(map(each.position, range(each.fields_a_word)))


@iron.func
def _packed(fields: Tile, each: Slice) -> Tile:
    own = fields >> each.first_bit & (1 << each.bits) - 1
    shifts = iron.constant(_positions(each), iron.u32)[iron.arange(each.fields_a_word)]
    return (own.reshape(own.shape[0], -1, each.fields_a_word) << shifts).sum(axis=2)
