"""Attention: its entries, and which kernels a call gets."""

from typing import Any

from ... import _api as iron
from ..._core.annotations import FlagOnRequest
from ..._jit.adapting import adapted_op
from .._common import OnRequest, T, Tensor, defaults, flagged, is_quantised
from . import references
from .arguments import LENGTHS, PAGED_LENGTHS, takes_any_mask
from .hiding import MASK
from .joining import FEW_PARTS, MOST_PARTS, join_few_parts, join_parts
from .kernels import attention_heads, attention_rows, attention_tiles
from .paging import capacity, require_pages
from .scoring import SINK
from .sizes import DV, KEY, VALUE, WIDEST_TILE, D
from .skipping import CELL, KEYS_A_WORD, MB, MH, MQ, outline_mask
from .unpaging import plain_copy

B, H, HK, LQ, LK, LB, BOUNDS, POOL, PAGE, PAGES = iron.dims(
    "B H HK LQ LK LB BOUNDS POOL PAGE PAGES"
)

_FEW_QUERIES = 32
_SHORT_CACHE = 40_000
"""One workgroup reads this many elements of keys in the time that a second launch would take."""
_ROWS_TO_COPY, _MOST_COPIED = 512, 2**24
"""The queries that must share each key for a copy to pay, and the most elements of one."""
_FLOOR_BINDINGS = 8

type _Call = tuple[tuple[Any, ...], tuple[Any, ...], tuple[Any, ...]]
"""What every kernel starts with: `(q, k, v, mask)`, `(causal, scale, window, cap, has_cap)` and
`(kv_len, pages, mask_scales, slopes)`."""


@iron.func
def _fit_the_floor(*tensors: Tensor | None) -> bool:
    count = 0
    for tensor in tensors:
        count += tensor is not None
    return count <= _FLOOR_BINDINGS


@iron.func
def _is_halved(q: Tensor, k: Tensor, v: Tensor) -> bool:
    """Whether f32 queries are rounded to f16, to meet the cache on fragments."""
    for cache in (k, v):
        if cache.dtype is not iron.f16 and not is_quantised(cache):
            return False
    return q.dtype is iron.f32 and iron.is_fast()


@iron.func
def _precision(halved: bool) -> str | None:
    """A fast step would add up the scores of wide heads in f16. None is the call's own."""
    return "exact" if D > WIDEST_TILE and (halved or T is iron.f16) else None


@iron.func
def _check(mask: Tensor | None, window: int, kv_len: Tensor | None) -> None:
    iron.require(HK > 0 and H % max(HK, 1) == 0, "the key heads must divide the query heads")
    iron.require(window >= 0, "window cannot be negative")
    if mask is not None:
        fits = (MB == 1 or MB == B) and (MH == 1 or MH == H) and (MQ == 1 or MQ == LQ)
        iron.require(fits, "mask must broadcast to [batch, heads, queries, keys]")
    if kv_len is not None:
        iron.require(LB == 1 or LB == B, "kv_len must have one length, or one for each batch item")


@iron.func
def _capacity(call: _Call) -> Any:
    (_, k, _, _), _, (_, pages, _, _) = call
    return capacity(k, pages)


@iron.func
def _is_worth_copying(call: _Call) -> bool:
    (_, k, v, _), _, (_, pages, _, _) = call
    if pages is None and not is_quantised(k) and not is_quantised(v):
        return False
    most_keys = _MOST_COPIED // max(B * HK, 1) // max(D, DV)
    return H // max(HK, 1) * LQ >= _ROWS_TO_COPY and _capacity(call) <= most_keys


@iron.func
def _on_plain_copies(call: _Call) -> _Call:
    (q, k, v, mask), scalars, (kv_len, pages, mask_scales, slopes) = call
    halved = _is_halved(q, k, v)
    if pages is not None or is_quantised(k):
        k = plain_copy(k, kv_len, pages, halved)
    if pages is not None or is_quantised(v):
        v = plain_copy(v, kv_len, pages, halved)
    return (q, k, v, mask), scalars, (kv_len, None, mask_scales, slopes)


@iron.func
def _attend(call: _Call, sinks: Tensor | None, out: Tensor, workgroups: int) -> None:
    keys = _capacity(call)
    has_few_tiles = 4 * B * H * iron.cdiv(LQ, 64) <= workgroups
    if LQ <= _FEW_QUERIES or (has_few_tiles and keys >= 4 * LQ):
        _by_parts(call, sinks, out, workgroups)
    elif _is_worth_copying(call):
        _by_tiles(_on_plain_copies(call), (sinks, None, None), out)
    else:
        _by_tiles(call, (sinks, None, None), out)


@iron.func
def _by_tiles(call: _Call, others: tuple[Any, ...], out: Tensor) -> None:
    """`others` are the sinks and the bounds of packed sequences."""
    inputs, scalars, extras = call
    mask, outline = inputs[3], None
    if mask is not None and _fit_the_floor(*inputs, *extras, *others, out, mask):
        cells = iron.cdiv(MQ, CELL), iron.cdiv(mask.shape[3], KEYS_A_WORD)
        outline = iron.scratch((MB, MH, *cells, 2), iron.i32)
        outline_mask(mask, outline)
    halved = _is_halved(*inputs[:3])
    arguments = *inputs, *scalars, *extras, halved, *others, outline, out
    attention_tiles(*arguments, precision=_precision(halved))


@iron.func
def _by_parts(call: _Call, sinks: Tensor | None, out: Tensor, workgroups: int) -> None:
    """Cuts the keys in enough parts to make about that many workgroups."""
    inputs, scalars, extras = call
    rows, keys = H // max(HK, 1) * LQ, _capacity(call)
    is_short = keys * D <= _SHORT_CACHE and workgroups >= B * H * LQ
    goes_alone = rows == 1 or is_short
    if goes_alone:
        count = 1 if is_short else min(2 * workgroups // max(B * H, 1), iron.cdiv(keys, 128))
    else:
        count = min(workgroups // max(B * HK * iron.cdiv(rows, 16), 1), iron.cdiv(keys, 64))
    whole: tuple[Any, Any]
    if _fit_the_floor(*inputs, *extras, sinks, out, out, out):
        count, whole = min(count, MOST_PARTS) if count > 1 else 0, (sinks, out)
    else:  # A join of even one part takes two tensors off the first kernel.
        count, whole = min(max(count, 1), MOST_PARTS), (None, None)
    parts = iron.scratch((count, B, H, LQ, DV), iron.f32)
    weights = iron.scratch((2, count, B, H, LQ), iron.f32)
    if goes_alone:
        attention_rows(*inputs, *scalars, *extras, *whole, parts, weights)
    else:
        shape = count, B, HK, rows
        grouped = parts.reshape(*shape, DV), weights.reshape(2, *shape)
        halved = _is_halved(*inputs[:3])
        arguments = *inputs, *scalars, *extras, halved, *whole, *grouped
        attention_heads(*arguments, precision=_precision(halved))
    if count > FEW_PARTS:
        join_parts(parts, weights, out, sinks)
    elif whole[1] is None or count > 0:
        join_few_parts(parts, weights, out, sinks)


_LONG = {"B": 1, "H": 32, "HK": 8, "LQ": 4096, "LK": 4096}
_TOLERANCE = {iron.f16: 2.0**-9, iron.bf16: 2.0**-6}
_DEFAULTS = defaults(causal=False, scale=lambda D: max(D, 1) ** -0.5, window=0, softcap=0.0)


@iron.cases(
    references.attention,
    tests=[
        {"B": 2, "H": 2, "HK": 1, "LQ": 37, "LK": 70, "D": 40, "causal": True},
        {"T": iron.bf16, "B": 1, "H": 6, "HK": 2, "LQ": 1, "LK": 1300, "D": 32},
        {"T": iron.f32, "B": 1, "H": 2, "HK": 2, "LQ": 2, "LK": 70, "D": 32, "causal": True},
    ],
    benchmarks=[_LONG, _LONG | {"causal": True}, _LONG | {"LQ": 1, "LK": 32768}],
    tolerance=_TOLERANCE,
)
@_DEFAULTS
@flagged(has_softcap="softcap")
@adapted_op(takes_any_mask, **LENGTHS)
def attention(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[KEY, B, HK, LK, D],
    v: iron.In[VALUE, B, HK, LK, DV],
    mask: OnRequest[MASK, MB, MH, MQ, LK] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    kv_len: OnRequest[iron.i32, LB] | None,
    cu_seqlens_q: OnRequest[iron.i32, BOUNDS] | None,
    cu_seqlens_k: OnRequest[iron.i32, BOUNDS] | None,
    out: iron.Out[T, B, H, LQ, DV],
    softcap: iron.f32,
    sinks: OnRequest[SINK, H] | None,
    alibi_slopes: OnRequest[iron.f32, H] | None,
    mask_scales: OnRequest[iron.f32, H] | None,
    has_softcap: FlagOnRequest[False, True],
    WORKGROUPS: iron.Tune[256, 512, 1024, 128],
) -> None:
    """`softmax(q @ k.T * scale + mask) @ v`. `causal` lines the last query up with the last key."""
    scalars = causal, scale, window, softcap if has_softcap else 0.0, has_softcap
    call = (q, k, v, mask), scalars, (kv_len, None, mask_scales, alibi_slopes)
    _check(mask, window, kv_len)
    iron.require(mask is not None or mask_scales is None, "mask_scales needs a mask")
    if cu_seqlens_q is None:
        iron.require(cu_seqlens_k is None, "cu_seqlens_k needs cu_seqlens_q")
        _attend(call, sinks, out, WORKGROUPS)
    else:
        iron.require(kv_len is None, "packed sequences take their lengths from cu_seqlens_k")
        bounds = cu_seqlens_q if cu_seqlens_k is None else cu_seqlens_k
        _by_tiles(call, (sinks, cu_seqlens_q, bounds), out)


_PAGED = {"H": 32, "HK": 8, "POOL": 2048, "PAGE": 16, "PAGES": 256, "LB": 1, "causal": True}


@iron.cases(
    references.paged_attention,
    tests=[dict(B=2, H=4, HK=2, LQ=3, POOL=70, PAGE=16, PAGES=33, D=96, LB=2, causal=True)],
    benchmarks=[_PAGED | {"B": 1, "LQ": 4096}, _PAGED | {"B": 8, "LQ": 1}],
    inputs=lambda rng, B, POOL, PAGE, PAGES, LB: (
        references.shuffled_pages(rng, B, POOL, PAGES) | {"kv_len": [PAGES * PAGE - 5] * LB}
    ),
    tolerance=_TOLERANCE,
)
@_DEFAULTS
@flagged(has_softcap="softcap")
@adapted_op(**PAGED_LENGTHS)
def paged_attention(
    q: iron.In[T, B, H, LQ, D],
    k: iron.In[KEY, POOL, HK, PAGE, D],
    v: iron.In[VALUE, POOL, HK, PAGE, DV],
    page_table: iron.In[iron.i32, B, PAGES],
    kv_len: iron.In[iron.i32, LB],
    mask: OnRequest[MASK, MB, MH, MQ, PAGES * PAGE] | None,
    causal: iron.bool,
    scale: iron.f32,
    window: iron.i32,
    out: iron.Out[T, B, H, LQ, DV],
    softcap: iron.f32,
    sinks: OnRequest[SINK, H] | None,
    alibi_slopes: OnRequest[iron.f32, H] | None,
    has_softcap: FlagOnRequest[False, True],
    WORKGROUPS: iron.Tune[256, 512, 1024, 128],
) -> None:
    """`attention`, where key `j` of item `b` is `k[page_table[b, j // PAGE], :, j % PAGE]`."""
    scalars = causal, scale, window, softcap if has_softcap else 0.0, has_softcap
    call = (q, k, v, mask), scalars, (kv_len, page_table, None, alibi_slopes)
    _check(mask, window, kv_len)
    require_pages(PAGE)
    _attend(call, sinks, out, WORKGROUPS)
