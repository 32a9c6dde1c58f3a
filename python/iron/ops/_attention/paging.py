"""One head's keys or values, which lie in a row or in pages."""

# Run-time scalars bound slices.
# mypy: disable-error-code="misc"

from typing import Any

from ... import _api as iron
from ..._language.quantised import gather_rows
from .._bits import lowest_bit
from .._common import Tensor, Tile, is_quantised
from .._indices import as_row

type Cache = tuple[Any, Any, Any, Tile | int]
"""The rows, how many of them count, their table of pages or None, and the place in it of row 0."""

_LARGEST_PAGE = 2**30


@iron.func
def require_pages(size: int) -> None:
    is_power = size > 0 and _LARGEST_PAGE % max(size, 1) == 0
    iron.require(is_power, "the size of a page must be a power of two")


@iron.func
def capacity(cache: Tensor, pages: Tensor | None) -> Any:
    """The most rows that an item has."""
    return cache.shape[2] if pages is None else cache.shape[2] * pages.shape[1]


@iron.func
def rows_of(
    cache: Tensor, pages: Tensor | None, b: Tile, head: Tile, start: Tile | int, stop: Tile
) -> Cache:
    if pages is None:
        rows = cache[b, head, start:stop]
        return rows, rows.shape[0], None, 0
    return cache[:, head], max(stop - start, 0), pages[b], start


@iron.func
def read(
    cache: Cache,
    corner: tuple[Tile, Tile | int],
    shape: tuple[int, int],
    dtype: iron.DType | None = None,
) -> Tile:
    """As `iron.load`. For quantised pages, the width is a power of two that divides the column."""
    if cache[2] is None:
        return iron.load(cache[0], corner, shape, dtype=dtype)
    indices = _paged_indices(cache, corner, shape)
    if is_quantised(cache[0]):
        return gather_rows(cache[0], indices[:2], corner[1], shape[1], dtype or iron.f32)
    return iron.gather(cache[0], indices, dtype=dtype)


@iron.func
def write(cache: Cache, corner: tuple[Tile, Tile | int], tile: Tile) -> None:
    """As `iron.store`."""
    if cache[2] is None:
        iron.store(cache[0], corner, tile)
    else:
        iron.scatter(cache[0], _paged_indices(cache, corner, tile.shape), tile)


@iron.func
def _paged_indices(cache: Any, corner: tuple[Tile, Tile | int], shape: tuple[int, ...]) -> Any:
    """A row that does not count, or that the table lacks, lies outside the pages."""
    (pool, length, table, first), row = cache, corner[0] + iron.arange(shape[0])[:, None]
    place, (pages, size, _) = iron.where(row < length, first + row, -1), pool.shape
    page = as_row(iron.gather(table, place >> lowest_bit(size), pad=-1), pages)
    return page, place & size - 1, corner[1] + iron.arange(shape[1])
