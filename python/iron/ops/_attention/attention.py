"""Attention: which queries and keys each workgroup takes."""

# Run-time scalars start as integers here, and bound slices.
# mypy: disable-error-code="assignment, misc"

from typing import Any

from ... import _api as iron
from ..._jit.adapting import adapted_op
from .._common import FLOATS, OnRequest, T, Tensor, Tile, defaults
from .._cost import bytes_of
from .._splitting import part_of_sum
from . import references
from .arguments import LENGTHS, takes_any_mask
from .flash import LOWEST, D, attend

B, H, HK, LQ, LK, S, MB, MH, MQ, LB, BOUNDS = iron.dims("B H HK LQ LK S MB MH MQ LB BOUNDS")
MASK = iron.dtype_var("mask_dtype", iron.bool, *FLOATS)

_FEW_QUERIES = 4
_MOST_PARTS = 128


@iron.func
def _visible(place: Tile, causal: Tile, window: Tile) -> tuple[Tile, Tile]:
    """For the query that lines up with the key at `place`."""
    reach = min(window, LQ + LK) if window > 0 else LQ + LK
    return place - reach + 1, place + (1 if causal else reach)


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


@iron.kernel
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
    BN: iron.Tune[64, 32, 16, 8],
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
        keys,
        values[key_start:key_end],
        None if mask is None else mask[b % MB, head % MH, first % MQ :, key_start:key_end],
        scale,
        _visible(first + keys.shape[0] - end, causal, window),
        (BM, BN),
    )
    iron.store(out[b, head, first:end], (0, 0), result.astype(T))


@iron.kernel
def attention_heads(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[T, B, HK, LK, D],
    v: iron.In[T, B, HK, LK, D],
    mask: OnRequest[MASK, MB, MH, MQ, LK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    kv_len: OnRequest[iron.i32, LB] | None,
    out: iron.Out[iron.f32, S, B, H, LQ, D],
    weights: iron.Out[iron.f32, 2, S, B, H, LQ],
    BN: iron.Tune[64, 32, 16, 8, 128],
    BM: iron.Tune[16, 8, 4],
) -> None:
    """For decoding: a tile's rows are heads that share their keys, of which it takes one part."""
    group, tiles = H // HK, iron.cdiv(H // HK, BM)
    place, part, line = iron.grid(HK * tiles, S, B * LQ)
    iron.cost(flops=4 * B * H * LQ * LK * D, bytes=2 * (bytes_of(q) + bytes_of(k)))
    b, query, shared = line // LQ, line % LQ, place // tiles
    first, end = shared * group + place % tiles * BM, shared * group + group
    length = LK if kv_len is None else min(max(kv_len[b % LB], 0), LK)
    low, high = _visible(query + length - LQ, causal, window)
    low, high = max(low, 0), min(max(high, 0), length)
    start, stop = part_of_sum(part, S, max(high - low, 0), 128)
    start, stop = low + start, low + stop
    result, peak, total = attend(
        q[b, first:end, query],
        k[b, shared, start:stop],
        v[b, shared, start:stop],
        None if mask is None else mask[b % MB, first % MH :, query % MQ, start:stop],
        scale,
        None,
        (BM, BN),
    )
    iron.store(out[part, b, first:end, query], (0, 0), result)
    iron.store(weights[0, part, b, first:end, query][:, None], (0, 0), peak)
    iron.store(weights[1, part, b, first:end, query][:, None], (0, 0), total)


@iron.kernel
def join_parts(
    parts: iron.In[iron.f32, S, B, H, LQ, D],
    weights: iron.In[iron.f32, 2, S, B, H, LQ],
    out: iron.Out[T, B, H, LQ, D],
) -> None:
    """Each part counts by its share of the total.

    Its peak and its total below that come apart, since a large peak would swamp a logarithm.
    """
    columns, head, line = iron.grid(iron.cdiv(D, 32), H, B * LQ)
    b, query = line // LQ, line % LQ
    values = iron.load(parts[:, b, head, query], (0, columns * 32), (_MOST_PARTS, 32))
    own = weights[:, :, b, head, query, None]
    peaks = iron.load(own[0], (0, 0), (_MOST_PARTS, 1), pad=LOWEST)
    totals = iron.load(own[1], (0, 0), (_MOST_PARTS, 1))
    shares = totals * iron.exp(peaks - iron.maximum(peaks.max(), LOWEST))
    total = shares.sum()
    result = (values * shares).sum(axis=0) * iron.where(total == 0, 0, 1 / total)
    iron.store(out[b, head, query], columns * 32, result.astype(T))


_LONG = {"B": 1, "H": 32, "HK": 8, "LQ": 4096, "LK": 4096}


@iron.cases(
    references.attention,
    tests=[
        {"B": 2, "H": 2, "HK": 1, "LQ": 37, "LK": 70, "D": 40, "causal": True},
        {"T": iron.bf16, "B": 1, "H": 6, "HK": 2, "LQ": 1, "LK": 600, "D": 32},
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
        if LQ <= _FEW_QUERIES:
            wanted = WORKGROUPS // max(B * HK * LQ, 1)
            count = max(min(wanted, iron.cdiv(LK, 128), _MOST_PARTS), 1)
            parts = iron.scratch((count, B, H, LQ, D), iron.f32)
            weights = iron.scratch((2, count, B, H, LQ), iron.f32)
            attention_heads(q, k, v, mask, causal, scale, window, kv_len, parts, weights)
            join_parts(parts, weights, out)
            return
    else:
        iron.require(kv_len is None, "packed sequences take their lengths from cu_seqlens_k")
    bounds = cu_seqlens_q if cu_seqlens_k is None else cu_seqlens_k
    attention_tiles(q, k, v, mask, causal, scale, window, kv_len, cu_seqlens_q, bounds, out)
