"""New keys or values, put into attention's cache at a place that the device reads."""

from ... import _api as iron
from ..._jit.adapting import adapted_kernel
from .._common import T, Tensor
from .._indices import INDEX
from . import references
from .arguments import PAGE_TABLE, starts_that_fit
from .paging import require_pages
from .storing import cache_dtype, copy_rows, first_row, require_starts, rows_before

B, H, LQ, LK, LB, N, POOL, PAGE, PAGES = iron.dims("B H LQ LK LB N POOL PAGE PAGES")
CACHE = cache_dtype("cache_dtype", "T")

_ROWS = 16


@iron.func
def _write(cache: Tensor, x: Tensor, pages: Tensor | None, start: Tensor) -> None:
    require_starts(start, B)
    tile, head, b = iron.grid(iron.cdiv(LQ, _ROWS), H, B)
    first, place = tile * _ROWS, first_row(start, b, LQ, cache, pages)
    rows = rows_before(cache, pages, b, head, place + LQ)
    copy_rows(x[b, head], first, _ROWS, rows, place)


@iron.cases(
    references.cache_write,
    tests=[{"B": 2, "H": 3, "LK": 9, "LQ": 4, "N": 40, "LB": 2}],
    inputs=lambda rng, LB, LK, LQ: {"start": rng.integers(0, LK - LQ + 1, LB)},
)
@adapted_kernel(start=starts_that_fit("cache", "x"))
def cache_write(
    cache: iron.InOut[CACHE, B, H, LK, N],
    x: iron.In[T, B, H, LQ, N],
    start: iron.In[iron.i32, LB],
) -> None:
    """`cache[b, :, start[b]:][:, :length] = x[b]`. What falls outside the cache is dropped."""
    _write(cache, x, None, start)


@iron.cases(
    references.paged_cache_write,
    tests=[{"B": 2, "H": 3, "POOL": 11, "PAGE": 8, "PAGES": 4, "LQ": 19, "N": 40, "LB": 2}],
    inputs=lambda rng, B, POOL, PAGE, PAGES, LQ, LB: (
        references.shuffled_pages(rng, B, POOL, PAGES)
        | {"start": rng.integers(0, PAGES * PAGE - LQ + 1, LB)}
    ),
)
@adapted_kernel(page_table=PAGE_TABLE, start=starts_that_fit("cache", "x"))
def paged_cache_write(
    cache: iron.InOut[CACHE, POOL, H, PAGE, N],
    x: iron.In[T, B, H, LQ, N],
    page_table: iron.In[INDEX, B, PAGES],
    start: iron.In[iron.i32, LB],
) -> None:
    """`cache_write`, with row `j` of item `b` at `cache[page_table[b, j // PAGE], :, j % PAGE]`."""
    require_pages(PAGE)
    _write(cache, x, page_table, start)
