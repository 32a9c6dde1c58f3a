"""A plain copy of a paged or quantised cache, for many queries.

Each tile of queries would otherwise look up every page, or decode every key, again.
"""

from typing import Any

from ... import _api as iron
from .._common import O, OnRequest, Tensor
from .paging import capacity, read, rows_of
from .sizes import KEY, D, operand_dtype, power_of_two

B, HK, KB, LK, LB, PAGES, ROOM = iron.dims("B HK KB LK LB PAGES ROOM")

_TILE_ELEMENTS = 4096


@iron.kernel(typical={"B": (1, 1), "HK": (2, 8), "ROOM": (512, 16384)})
def copy_cache(
    cache: iron.In[KEY, KB, HK, LK, D],
    kv_len: OnRequest[iron.i32, LB] | None,
    pages: OnRequest[iron.i32, B, PAGES] | None,
    out: iron.Out[O, B, HK, ROOM, D],
) -> None:
    """It leaves the rows past `kv_len` as they are."""
    width = power_of_two(D)
    height = min(_TILE_ELEMENTS // width, 64)
    tile, head, b = iron.grid(iron.cdiv(ROOM, height), HK, B)
    length: Any = ROOM if kv_len is None else min(max(kv_len[b % LB], 0), ROOM)
    if tile * height < length:
        rows, corner = rows_of(cache, pages, b, head, 0, length), (tile * height, 0)
        iron.store(out[b, head], corner, read(rows, corner, (height, width), O))


@iron.func
def plain_copy(cache: Tensor, kv_len: Tensor | None, pages: Tensor | None, halved: bool) -> Tensor:
    shape = B, HK, capacity(cache, pages), cache.shape[3]
    copy = iron.scratch(shape, operand_dtype(cache, halved))
    copy_cache(cache, kv_len, pages, copy)
    return copy
