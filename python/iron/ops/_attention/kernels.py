"""Attention's kernels: which queries and keys each workgroup takes.

With `pages`, the first axis of `k` and `v` counts pages, and LK is the size of one.
"""

# Run-time scalars start as integers here, and bound slices.
# mypy: disable-error-code="assignment, misc"

from typing import Any

from ... import _api as iron
from .._common import OnRequest, T, Tensor, Tile, retuned
from .._cost import bytes_of
from .._splitting import part_of_sum
from . import streams
from .flash import attend
from .hiding import MASK
from .paging import Cache, capacity, rows_of
from .queries import columns_from, rows_from
from .scoring import SINK, with_sink
from .sizes import DV, KEY, VALUE, D, value_width
from .skipping import CELL, KEYS_A_WORD, MB, MH, MK, MQ, trimmed

B, H, HK, LQ, KB, LK, S, LB, BOUNDS, PAGES = iron.dims("B H HK LQ KB LK S LB BOUNDS PAGES")

_HEADS = {"B": (1, 1), "H": (8, 64), "HK": (2, 8), "causal": (0, 0), "window": (0, 0)}


@iron.func
def _state_cost(q: Tensor, k: Tensor, pages: Tensor | None) -> None:
    read = bytes_of(k) if pages is None else bytes_of(k[0]) * B * PAGES
    iron.cost(
        flops=4 * B * H * LQ * capacity(k, pages) * ((D + DV) // 2), bytes=2 * (bytes_of(q) + read)
    )


@iron.func
def _by_item(k: Tensor, v: Tensor, pages: Tensor | None) -> tuple[Tensor, Tensor]:
    """Without pages KB is B, which saves an argument."""
    if pages is None:
        return k.reshape(B, *k.shape[1:]), v.reshape(B, *v.shape[1:])
    return k, v


@iron.func
def _visible(place: Tile, causal: Tile, window: Tile, keys: Tile) -> tuple[Tile, Tile]:
    """For the query that lines up with the key at `place`."""
    reach = min(window, LQ + keys) if window > 0 else LQ + keys
    return place - reach + 1, place + (1 if causal else reach)


@iron.func
def _length(kv_len: Tensor | None, b: Tile, keys: Tile) -> Any:
    filled: Any = keys if kv_len is None else kv_len[b % LB]
    return min(max(filled, 0), keys)


@iron.func
def _part_of_keys(part: Tile, low: Tile, high: Tile, length: Tile, step: int) -> tuple[Tile, Tile]:
    """Where one part of the keys from `low` to before `high` starts and ends."""
    low, high = max(low, 0), min(max(high, 0), length)
    start, stop = part_of_sum(part, max(S, 1), max(high - low, 0), step)
    return low + start, low + stop


@iron.func
def _sequence_of(tile: Tile, cu_q: Tensor, cu_k: Tensor, BM: int) -> tuple[Any, Any, Any, Any]:
    """Where a tile's queries start and its sequence's end, and the same of that one's keys.

    Queries outside every sequence make two more, which have no keys.
    """
    first, end, sequence, passed = 0, 0, 0, 0
    for each in range(-1, BOUNDS):
        start, stop = cu_q[each], iron.gather(cu_q, each + 1, pad=LQ)
        if passed <= tile:
            first, end, sequence = start + (tile - passed) * BM, stop, each
        passed += iron.cdiv(max(stop - start, 0), BM)
    return first, end, cu_k[sequence], cu_k[sequence + 1] if sequence >= 0 else 0


@iron.func
def _grid_by_columns(v: Tensor, first: Tile, *others: Tile) -> tuple[Any, ...]:
    """A workgroup's first column of `v`, and its place. Those that share keys run together."""
    count = iron.cdiv(DV, value_width(v))
    if count == 1:
        return 0, *iron.grid(first, *others)
    place = iron.grid(first * count, *others)
    return place[0] % count * value_width(v), place[0] // count, *place[1:]


@iron.func
def _from(by_head: Tensor | None, head: Tile) -> Any:
    return None if by_head is None else by_head[head:]


@iron.func
def _both(k: Tensor, v: Tensor, *place: Any) -> tuple[Cache, Cache]:
    return rows_of(k, *place), rows_of(v, *place)


@iron.func
def _side_by_side(peak: Tile, total: Tile) -> Tile:
    """For one store, since two to one tensor would have a fence between them."""
    return iron.where(iron.arange(2) == 0, peak, total)


@iron.kernel(typical=_HEADS | {"LQ": (128, 4096), "LK": (256, 4096)})
def attention_tiles(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[KEY, KB, HK, LK, D],
    v: iron.In[VALUE, KB, HK, LK, DV],
    mask: OnRequest[MASK, MB, MH, MQ, MK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    cap: iron.f32,
    has_cap: iron.Const[False, True],
    kv_len: OnRequest[iron.i32, LB] | None,
    pages: OnRequest[iron.i32, B, PAGES] | None,
    mask_scales: OnRequest[iron.f32, H] | None,
    slopes: OnRequest[iron.f32, H] | None,
    halved: iron.Const[False, True],
    sinks: OnRequest[SINK, H] | None,
    cu_q: OnRequest[iron.i32, BOUNDS] | None,
    cu_k: OnRequest[iron.i32, BOUNDS] | None,
    outline: OnRequest[iron.i32, MB, MH, iron.cdiv(MQ, CELL), iron.cdiv(MK, KEYS_A_WORD), 2] | None,
    out: iron.Out[T, B, H, LQ, DV],
    BN: iron.Tune[64, 32, 16, 8, 128],
    BM: iron.Tune[128, 64, 32, 16, 8, 4],
) -> None:
    """A tile's rows are queries of one head."""
    k, v = _by_item(k, v, pages)
    tiles, room = iron.cdiv(LQ, BM) + (0 if cu_q is None else BOUNDS), capacity(k, pages)
    column, head, turn, b = _grid_by_columns(v, H, tiles, B)
    _state_cost(q, k, pages)
    tile = tiles - 1 - turn  # Causal tiles that see the most go first.
    if pages is not None:
        first, end, start, stop = tile * BM, LQ, 0, _length(kv_len, b, room)
    elif cu_q is None:
        first, end, start, stop = tile * BM, LQ, 0, LK if kv_len is None else kv_len[b % LB]
    else:
        first, end, start, stop = _sequence_of(tile, cu_q, cu_k, BM)
        if first >= end:
            return
    place = pages, b, head // (H // HK), start, stop
    keys, queries, values = rows_of(k, *place), q[b, head, first:end], rows_of(v, *place)
    cells = None
    if mask is not None:
        mask = mask[b % MB, head % MH, first % MQ :, start:stop]
    if outline is not None:
        touched = iron.cdiv(BM, CELL) + (cu_q is not None)
        cells = outline[b % MB, head % MH, first % MQ // CELL :], touched, min(max(start, 0), MK)
    own = first + keys[1] - end
    band = *_visible(own, causal, window, room), min(BM, end - first) - 1
    softmax = attend(
        (queries, keys, values, column, halved),
        (rows_from(queries, 0, BM), mask, band),
        (scale, cap if has_cap else None, _from(mask_scales, head), _from(slopes, head), own),
        cells,
        BN,
    )
    iron.store(out[b, head, first:end], (0, column), with_sink(softmax, sinks, head).astype(T))


@iron.kernel(typical=_HEADS | {"LQ": (1, 8), "LK": (512, 32768), "S": (8, 64)})
def attention_heads(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[KEY, KB, HK, LK, D],
    v: iron.In[VALUE, KB, HK, LK, DV],
    mask: OnRequest[MASK, MB, MH, MQ, MK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    cap: iron.f32,
    has_cap: iron.Const[False, True],
    kv_len: OnRequest[iron.i32, LB] | None,
    pages: OnRequest[iron.i32, B, PAGES] | None,
    mask_scales: OnRequest[iron.f32, H] | None,
    slopes: OnRequest[iron.f32, H] | None,
    halved: iron.Const[False, True],
    sinks: OnRequest[SINK, H] | None,
    out: iron.Out[T, B, H, LQ, DV] | None,
    parts: iron.Out[iron.f32, S, B, HK, H // HK * LQ, DV],
    weights: iron.Out[iron.f32, 2, S, B, HK, H // HK * LQ],
    BN: iron.Tune[64, 32, 16, 8, 128],
    BM: iron.Tune[16, 8, 4, 32],
) -> None:
    """A tile's rows are the queries of heads that share their keys, of which it takes one part.

    With no parts, it takes all the keys and the sinks, and writes `out`.
    """
    k, v = _by_item(k, v, pages)
    group, tiles, room = H // HK, iron.cdiv(H // HK * LQ, BM), capacity(k, pages)
    column, place, part, b = _grid_by_columns(v, HK * tiles, max(S, 1), B)
    _state_cost(q, k, pages)
    shared, first, length = place // tiles, place % tiles * BM, _length(kv_len, b, room)
    head, end = shared * group, shared * group + group
    low, high = _visible(length - LQ, causal, window, room)
    start, stop = _part_of_keys(part, low, high + LQ - 1, length, BN)
    queries = q[b, head:end]
    if mask is not None:
        mask = mask[b % MB, head % MH : head % MH + group]
        start, stop = trimmed(mask, rows_from(queries, first, BM), start, stop)
        mask = mask[:, :, start:stop]
    by_head = _from(mask_scales, head), _from(slopes, head)
    keys, values = _both(k, v, pages, b, shared, start, stop)
    band = low - start, high - start, LQ - 1
    rows = rows_from(queries, first, BM)
    result, peak, total = attend(
        (queries, keys, values, column, halved),
        (rows, mask, band),
        (scale, cap if has_cap else None, *by_head, length - LQ - start),
        None,
        BN,
    )
    if out is not None and S == 0:
        row, columns = first + iron.arange(BM)[:, None], columns_from(column, result.shape[1], DV)
        result = with_sink((result, peak, total), sinks, head + rows[1])
        iron.scatter(out[b, head:end], (row // LQ, row % LQ, columns), result.astype(T))
    else:
        iron.store(parts[part, b, shared], (first, column), result)
        if column == 0:
            iron.store(weights[:, part, b, shared].T, (first, 0), _side_by_side(peak, total))


@iron.kernel(typical=_HEADS | {"LQ": (1, 1), "LK": (128, 4096), "S": (1, 16)})
def _attention_rows(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[KEY, KB, HK, LK, D],
    v: iron.In[VALUE, KB, HK, LK, DV],
    mask: OnRequest[MASK, MB, MH, MQ, MK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    cap: iron.f32,
    has_cap: iron.Const[False, True],
    kv_len: OnRequest[iron.i32, LB] | None,
    pages: OnRequest[iron.i32, B, PAGES] | None,
    mask_scales: OnRequest[iron.f32, H] | None,
    slopes: OnRequest[iron.f32, H] | None,
    sinks: OnRequest[SINK, H] | None,
    out: iron.Out[T, B, H, LQ, DV] | None,
    parts: iron.Out[iron.f32, S, B, H, LQ, DV],
    weights: iron.Out[iron.f32, 2, S, B, H, LQ],
    RUN: iron.Tune[8, 4, 2],
) -> None:
    """As `attention_heads`, with a workgroup for each query of each head."""
    k, v = _by_item(k, v, pages)
    head, part, line = iron.grid(H, max(S, 1), B * LQ)
    _state_cost(q, k, pages)
    b, query, shared, room = line // LQ, line % LQ, head // (H // HK), capacity(k, pages)
    length = _length(kv_len, b, room)
    own = query + length - LQ
    start, stop = _part_of_keys(part, *_visible(own, causal, window, room), length, 32)
    if mask is not None:
        mask = mask[b % MB, head % MH, query % MQ, None]
        start, stop = trimmed(mask, rows_from(mask, 0, 1), start, stop)
        mask = mask[0, start:stop]
    by_head = _from(mask_scales, head), _from(slopes, head)
    result, peak, total = streams.attend_alone(
        q[b, head, query],
        *_both(k, v, pages, b, shared, start, stop),
        mask,
        (scale, cap if has_cap else None, *by_head, own - start),
        RUN,
    )
    if out is not None and S == 0:
        iron.store(out[b, head, query], 0, with_sink((result, peak, total), sinks, head).astype(T))
    else:
        iron.store(parts[part, b, head, query], 0, result)
        iron.store(weights[:, part, b, head, query], 0, _side_by_side(peak, total))


attention_rows = retuned(_attention_rows._override({"threads": streams.THREADS}), "attention_rows")
