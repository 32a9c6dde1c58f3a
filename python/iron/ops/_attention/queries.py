"""A tile's queries, and their products with a tile of keys."""

from ... import _api as iron
from .._bits import excess_over_f16, two_to_the
from .._common import Tensor, Tile
from .hiding import Rows
from .paging import Cache, read
from .sizes import D, key_width, operand_dtype


@iron.func
def rows_from(q: Tensor, first: Tile | int, count: int) -> Rows:
    """They are q's queries, or those of each of its heads in turn."""
    row = first + iron.arange(count)[:, None]
    return (first, 0, row) if q.ndim == 2 else (first, row // q.shape[1], row % q.shape[1])


@iron.func
def columns_from(first: Tile | int, count: int, size: int) -> Tile:
    """A tile that holds all `size` of them starts at 0."""
    return iron.arange(count) if count >= size else first + iron.arange(count)


@iron.func
def excess_over_halves(q: Tensor, rows: Rows) -> Tile:
    """For each row, the exponent of the power of two by which it is divided to fill f16's range."""
    peaks = iron.zeros((rows[2].shape[0], 64))
    for column in range(0, D, 64):
        peaks = iron.fmax(peaks, abs(_columns(q, rows, column, 64)))
    return excess_over_f16(iron.nanmax(peaks, axis=1, keepdims=True))


@iron.func
def held(q: Tensor, rows: Rows, k: Cache, excess: Tile | None) -> Tile | None:
    """The whole queries, if they fit a tile."""
    return _operand(q, rows, k, 0, excess) if key_width(k[0]) >= D else None


@iron.func
def _operand(q: Tensor, rows: Rows, k: Cache, column: Tile | int, excess: Tile | None) -> Tile:
    """The queries from `column` on, as they meet `k`."""
    queries = _columns(q, rows, column, key_width(k[0]))
    if excess is not None:
        queries = queries * two_to_the(-excess)
    return queries.astype(operand_dtype(k[0], excess is not None))


@iron.func
def wide_products(
    q: Tensor, rows: Rows, k: Cache, start: Tile, count: int, excess: Tile | None
) -> Tile:
    """For heads that are wider than a tile, whose queries are read again for each tile of keys."""
    width, products = key_width(k[0]), iron.zeros((rows[2].shape[0], count))
    for column in range(0, D, width):
        queries = _operand(q, rows, k, column, excess)
        keys = read(k, (start, column), (count, width), queries.dtype)
        products = iron.dot(queries, keys.T, products)
    return products


@iron.func
def _columns(q: Tensor, rows: Rows, column: Tile | int, width: int) -> Tile:
    first, head, query = rows
    if q.ndim == 2:
        return iron.load(q, (first, column), (query.shape[0], width))
    return iron.gather(q, (head, query, columns_from(column, width, D)))
