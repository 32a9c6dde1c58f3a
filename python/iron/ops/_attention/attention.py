"""Attention: which queries and keys each workgroup takes."""

# Run-time scalars start as integers here, and bound slices.
# mypy: disable-error-code="assignment, misc"

from typing import Any

from ... import _api as iron
from ..._jit.adapting import adapted_op
from .._common import FLOATS, OnRequest, T, Tensor, Tile, defaults, retuned
from .._cost import bytes_of
from .._splitting import part_of_sum
from . import references, streams
from .arguments import LENGTHS, takes_any_mask
from .flash import D, attend
from .joining import FEW_PARTS, MOST_PARTS, join_few_parts, join_parts

B, H, HK, LQ, LK, S, MB, MH, MQ, LB, BOUNDS = iron.dims("B H HK LQ LK S MB MH MQ LB BOUNDS")
MASK = iron.dtype_var("mask_dtype", iron.bool, *FLOATS)

_FEW_QUERIES = 32
_HEADS = {"B": (1, 1), "H": (8, 64), "HK": (2, 8), "causal": (0, 0), "window": (0, 0)}
_SHORT_CACHE = 40_000
"""One workgroup reads this many elements of keys in the time that a second launch would take."""


@iron.func
def _visible(place: Tile, causal: Tile, window: Tile) -> tuple[Tile, Tile]:
    """For the query that lines up with the key at `place`."""
    reach = min(window, LQ + LK) if window > 0 else LQ + LK
    return place - reach + 1, place + (1 if causal else reach)


@iron.func
def _length(kv_len: Tensor | None, b: Tile) -> Any:
    filled: Any = LK if kv_len is None else kv_len[b % LB]
    return min(max(filled, 0), LK)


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


@iron.kernel(typical=_HEADS | {"LQ": (128, 4096), "LK": (256, 4096)})
def attention_tiles(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[T, B, HK, LK, D],
    v: iron.In[T, B, HK, LK, D],
    mask: OnRequest[MASK, MB, MH, MQ, LK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    kv_len: OnRequest[iron.i32, LB] | None,
    cu_q: OnRequest[iron.i32, BOUNDS] | None,
    cu_k: OnRequest[iron.i32, BOUNDS] | None,
    out: iron.Out[T, B, H, LQ, D],
    BN: iron.Tune[64, 32, 16, 8, 128],
    BM: iron.Tune[128, 64, 32, 16, 8, 4],
) -> None:
    """A tile's rows are queries of one head."""
    tiles = iron.cdiv(LQ, BM) + (0 if cu_q is None else BOUNDS)
    head, turn, b = iron.grid(H, tiles, B)
    iron.cost(flops=4 * B * H * LQ * LK * D, bytes=2 * (bytes_of(q) + bytes_of(k)))
    tile = tiles - 1 - turn  # Causal tiles that see the most go first.
    if cu_q is None:
        first, end, key_start, key_end = tile * BM, LQ, 0, LK if kv_len is None else kv_len[b % LB]
    else:
        first, end, key_start, key_end = _sequence_of(tile, cu_q, cu_k, BM)
        if first >= end:
            return
    keys, values = k[b, head // (H // HK), key_start:key_end], v[b, head // (H // HK)]
    result, _, _ = attend(
        q[b, head, first:end],
        0,
        keys,
        values[key_start:key_end],
        None if mask is None else mask[b % MB, head % MH, first % MQ :, key_start:key_end],
        scale,
        (*_visible(first + keys.shape[0] - end, causal, window), min(BM, end - first) - 1),
        (BM, BN),
    )
    iron.store(out[b, head, first:end], (0, 0), result.astype(T))


@iron.kernel(typical=_HEADS | {"LQ": (1, 8), "LK": (512, 32768), "S": (8, 64)})
def attention_heads(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[T, B, HK, LK, D],
    v: iron.In[T, B, HK, LK, D],
    mask: OnRequest[MASK, MB, MH, MQ, LK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    kv_len: OnRequest[iron.i32, LB] | None,
    out: iron.Out[T, B, H, LQ, D],
    parts: iron.Out[iron.f32, S, B, HK, H // HK * LQ, D],
    weights: iron.Out[iron.f32, 2, S, B, HK, H // HK * LQ],
    BN: iron.Tune[64, 32, 16, 8, 128],
    BM: iron.Tune[16, 8, 4, 32],
) -> None:
    """A tile's rows are the queries of heads that share their keys, of which it takes one part.

    With no parts, it takes all the keys, and writes `out`.
    """
    group, tiles = H // HK, iron.cdiv(H // HK * LQ, BM)
    place, part, b = iron.grid(HK * tiles, max(S, 1), B)
    iron.cost(flops=4 * B * H * LQ * LK * D, bytes=2 * (bytes_of(q) + bytes_of(k)))
    shared, first, length = place // tiles, place % tiles * BM, _length(kv_len, b)
    head, end = shared * group, shared * group + group
    low, high = _visible(length - LQ, causal, window)
    start, stop = _part_of_keys(part, low, high + LQ - 1, length, BN)
    result, peak, total = attend(
        q[b, head:end],
        first,
        k[b, shared, start:stop],
        v[b, shared, start:stop],
        None if mask is None else mask[b % MB, head % MH :, :, start:stop],
        scale,
        (low - start, high - start, LQ - 1),
        (BM, BN),
    )
    if S == 0:
        row, column = first + iron.arange(BM)[:, None], iron.arange(result.shape[1])
        iron.scatter(out[b, head:end], (row // LQ, row % LQ, column), result.astype(T))
    else:
        iron.store(parts[part, b, shared], (first, 0), result)
        iron.store(weights[:, part, b, shared].T, (first, 0), _side_by_side(peak, total))


@iron.kernel(typical=_HEADS | {"LQ": (1, 1), "LK": (128, 4096), "S": (1, 16)})
def _attention_rows(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[T, B, HK, LK, D],
    v: iron.In[T, B, HK, LK, D],
    mask: OnRequest[MASK, MB, MH, MQ, LK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    kv_len: OnRequest[iron.i32, LB] | None,
    out: iron.Out[T, B, H, LQ, D],
    parts: iron.Out[iron.f32, S, B, H, LQ, D],
    weights: iron.Out[iron.f32, 2, S, B, H, LQ],
    RUN: iron.Tune[8, 4, 2],
) -> None:
    """As `attention_heads`, with a workgroup for each query of each head."""
    head, part, line = iron.grid(H, max(S, 1), B * LQ)
    iron.cost(flops=4 * B * H * LQ * LK * D, bytes=2 * (bytes_of(q) + bytes_of(k)))
    b, query, shared = line // LQ, line % LQ, head // (H // HK)
    length = _length(kv_len, b)
    start, stop = _part_of_keys(part, *_visible(query + length - LQ, causal, window), length, 32)
    result, peak, total = streams.attend_alone(
        q[b, head, query],
        k[b, shared, start:stop],
        v[b, shared, start:stop],
        None if mask is None else mask[b % MB, head % MH, query % MQ, start:stop],
        scale,
        RUN,
    )
    if S == 0:
        iron.store(out[b, head, query], 0, result.astype(T))
    else:
        iron.store(parts[part, b, head, query], 0, result)
        iron.store(weights[:, part, b, head, query], 0, _side_by_side(peak, total))


attention_rows = retuned(_attention_rows._override({"threads": streams.THREADS}), "attention_rows")


@iron.func
def _side_by_side(peak: Tile, total: Tile) -> Tile:
    """For one store, since two to one tensor would have a fence between them."""
    return iron.where(iron.arange(2) == 0, peak, total)


@iron.func
def _by_parts(arguments: tuple[Any, ...], out: Tensor, workgroups: int) -> None:
    """Cuts the keys in enough parts to make about that many workgroups."""
    rows = H // max(HK, 1) * LQ
    is_short = LK * D <= _SHORT_CACHE and workgroups >= B * H * LQ
    goes_alone = rows == 1 or is_short
    if goes_alone:
        count = 1 if is_short else min(2 * workgroups // max(B * H, 1), iron.cdiv(LK, 128))
    else:
        count = min(workgroups // max(B * HK * iron.cdiv(rows, 16), 1), iron.cdiv(LK, 64))
    count = min(count, MOST_PARTS) if count > 1 else 0
    parts = iron.scratch((count, B, H, LQ, D), iron.f32)
    weights = iron.scratch((2, count, B, H, LQ), iron.f32)
    if goes_alone:
        attention_rows(*arguments, out, parts, weights)
    else:
        shape = count, B, HK, rows
        attention_heads(*arguments, out, parts.reshape(*shape, D), weights.reshape(2, *shape))
    if count > FEW_PARTS:
        join_parts(parts, weights, out)
    elif count > 0:
        join_few_parts(parts, weights, out)


_LONG = {"B": 1, "H": 32, "HK": 8, "LQ": 4096, "LK": 4096}


@iron.cases(
    references.attention,
    tests=[
        {"B": 2, "H": 2, "HK": 1, "LQ": 37, "LK": 70, "D": 40, "causal": True},
        {"T": iron.bf16, "B": 1, "H": 6, "HK": 2, "LQ": 1, "LK": 1300, "D": 32},
        {"T": iron.f32, "B": 1, "H": 2, "HK": 2, "LQ": 2, "LK": 70, "D": 32, "causal": True},
    ],
    benchmarks=[_LONG, _LONG | {"causal": True}, _LONG | {"LQ": 1, "LK": 32768}],
    tolerance={iron.f16: 2.0**-9, iron.bf16: 2.0**-6},
)
@defaults(causal=False, scale=lambda D: max(D, 1) ** -0.5, window=0)
@adapted_op(takes_any_mask, **LENGTHS)
def attention(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[T, B, HK, LK, D],
    v: iron.In[T, B, HK, LK, D],
    mask: OnRequest[MASK, MB, MH, MQ, LK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    kv_len: OnRequest[iron.i32, LB] | None,
    cu_seqlens_q: OnRequest[iron.i32, BOUNDS] | None,
    cu_seqlens_k: OnRequest[iron.i32, BOUNDS] | None,
    out: iron.Out[T, B, H, LQ, D],
    WORKGROUPS: iron.Tune[256, 512, 1024, 128],
) -> None:
    """`softmax(q @ k.T * scale + mask) @ v`. `causal` lines the last query up with the last key."""
    iron.require(HK > 0 and H % max(HK, 1) == 0, "the key heads must divide the query heads")
    iron.require(window >= 0, "window cannot be negative")
    if mask is not None:
        fits = (MB == 1 or MB == B) and (MH == 1 or MH == H) and (MQ == 1 or MQ == LQ)
        iron.require(fits, "mask must broadcast to [batch, heads, queries, keys]")
    if kv_len is not None:
        iron.require(LB == 1 or LB == B, "kv_len must have one length, or one for each batch item")
    if cu_seqlens_q is None:
        iron.require(cu_seqlens_k is None, "cu_seqlens_k needs cu_seqlens_q")
        has_few_tiles = 4 * B * H * iron.cdiv(LQ, 64) <= WORKGROUPS
        if LQ <= _FEW_QUERIES or (has_few_tiles and LK >= 4 * LQ):
            _by_parts((q, k, v, mask, causal, scale, window, kv_len), out, WORKGROUPS)
            return
    else:
        iron.require(kv_len is None, "packed sequences take their lengths from cu_seqlens_k")
    bounds = cu_seqlens_q if cu_seqlens_k is None else cu_seqlens_k
    attention_tiles(q, k, v, mask, causal, scale, window, kv_len, cu_seqlens_q, bounds, out)
