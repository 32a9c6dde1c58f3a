"""All that lies between a layer's first product and its attention, in one launch."""

# Run-time scalars bound slices.
# mypy: disable-error-code="misc"

from typing import Any

from ... import _api as iron
from ..._jit.adapting import adapted_op
from ..._jit.host_indices import ANY_I32, Indices
from .._common import OnRequest, T, Tensor, Tile, defaults, retuned
from .._indices import INDEX
from .._rows.angles import angles_at, geometric_rates, given_rates
from .._rows.moments import gain_for, inverse_deviation
from .._rows.sharing import read, width_for, write
from . import references
from .arguments import PAGE_TABLE, starts_that_fit
from .paging import require_pages
from .storing import cache_dtype, copy_rows, first_row, require_starts, rows_before, store

B, H, HK, L, D, DV, KB, LK, LB, PAGES = iron.dims("B H HK L D DV KB LK LB PAGES")
KEY, VALUE = cache_dtype("k_dtype", "T"), cache_dtype("v_dtype", "k_dtype")

_WIDTHS = (64, 128, 256, 512)
_ENOUGH_WORKGROUPS = 1024
_TYPICAL_ROWS = 4

type Turn = tuple[Tile, Tile, Tile]
"""For each column: the other of its pair, the cosines, and the sines by which that other counts."""


@iron.func
def _turn_at(
    positions: Tile, base: Tile, frequencies: Tensor | None, interleaved: bool, width: int
) -> Turn:
    column, half = iron.arange(width), D // 2
    if interleaved:
        is_first, pair, other = column % 2 == 0, column // 2, column ^ 1
    else:
        is_first = column < half
        pair = iron.where(is_first, column, column - half)
        other = iron.where(is_first, column + half, pair)
    if frequencies is None:
        head, tail = geometric_rates(base, half, width // 2)
        angles = angles_at(positions, (head[pair], tail[pair]))
    else:
        angles = angles_at(positions, given_rates(frequencies[pair]))
    return other, iron.cos(angles), iron.sin(angles) * iron.where(is_first, -1.0, 1.0)


@iron.func
def _turned(x: Tensor, row: Tile, turn: Turn, weight: Tensor | None, eps: Tile) -> Tile:
    other, cos, sin = turn
    own = read(x, (row, 0), cos.shape)
    others = iron.gather(x, (row + iron.arange(cos.shape[0])[:, None], other), dtype=iron.f32)
    if weight is not None:
        gain = gain_for(abs(own), eps)
        own, others = own * gain, others * gain
        factor = inverse_deviation((own * own).sum(axis=1, keepdims=True) / D, eps, gain)
        own = own * factor * read(weight, (0,), cos.shape[1:])
        others = others * factor * iron.gather(weight, other, dtype=iron.f32)
    return own * cos + others * sin


@iron.kernel(
    typical={
        "B": (1, 4),
        "L": (1, 512),
        "H": (8, 64),
        "HK": (2, 8),
        "of_k": (2, 8),
        "of_q": (8, 64),
    }
)
def _rope_into_caches(
    k_cache: iron.InOut[KEY, KB, HK, LK, D],
    k: iron.In[T, B, HK, L, D],
    start: iron.In[iron.i32, LB],
    v_cache: iron.InOut[VALUE, KB, HK, LK, DV] | None,
    v: iron.In[T, B, HK, L, DV] | None,
    q: iron.InOut[T, B, H, L, D] | None,
    positions: OnRequest[INDEX, B, L] | None,
    frequencies: OnRequest[iron.f32, D // 2] | None,
    k_weight: OnRequest[T, D] | None,
    q_weight: OnRequest[T, D] | None,
    pages: OnRequest[INDEX, B, PAGES] | None,
    base: iron.f32,
    eps: iron.f32,
    of_k: iron.i32,
    of_q: iron.i32,
    interleaved: iron.Const[False, True],
    width: iron.Const[*_WIDTHS],
    BM: iron.Tune[4, 2, 1],
) -> None:
    """A workgroup takes some rows of some heads. `of_k` share out those of k, and of v."""
    turned: Any = of_k if q is None else of_k + of_q
    group, tile, b = iron.grid(turned if v is None else turned + of_k, iron.cdiv(L, BM), B)
    row, place = tile * BM, first_row(start, b, L, k_cache, pages)
    if v is not None and group >= turned:
        for head in range(group - turned, HK, of_k):
            copy_rows(v[b, head], row, BM, rows_before(v_cache, pages, b, head, place + L), place)
        return
    if positions is None:
        places = start[b % LB] + row + iron.arange(BM)[:, None]
    else:
        places = iron.load(positions[b], row, BM)[:, None]
    turn = _turn_at(places, base, frequencies, interleaved, width)
    if q is not None and group >= of_k:
        for head in range(group - of_k, H, of_q):
            write(q[b, head], (row, 0), _turned(q[b, head], row, turn, q_weight, eps))
        return
    for head in range(group, HK, of_k):
        rows = rows_before(k_cache, pages, b, head, place + L)
        store(rows, place + row, 0, _turned(k[b, head], row, turn, k_weight, eps))


# The model would take fewer threads, whose registers then spill on Intel's GPUs.
rope_into_caches = retuned(_rope_into_caches._override({"threads": 128}), "rope_into_caches")


@iron.cases(
    references.rope_cache_write,
    tests=[{"B": 2, "KB": 2, "HK": 3, "L": 5, "D": 80, "LK": 30, "LB": 2}],
    inputs=lambda rng, LB, LK, L: {"start": rng.integers(0, LK - L + 1, LB)},
)
@defaults(base=10000.0, eps=1e-6)
@adapted_op(
    start=starts_that_fit("k_cache", "k"),
    positions=Indices(lambda shapes: ANY_I32),
    page_table=PAGE_TABLE,
)
def rope_cache_write(
    k_cache: iron.InOut[KEY, KB, HK, LK, D],
    k: iron.In[T, B, HK, L, D],
    start: iron.In[iron.i32, LB],
    v_cache: iron.InOut[VALUE, KB, HK, LK, DV] | None,
    v: iron.In[T, B, HK, L, DV] | None,
    q: iron.InOut[T, B, H, L, D] | None,
    base: iron.f32,
    interleaved: iron.Const[False, True],
    positions: OnRequest[INDEX, B, L] | None,
    frequencies: OnRequest[iron.f32, D // 2] | None,
    k_norm_weight: OnRequest[T, D] | None,
    q_norm_weight: OnRequest[T, D] | None,
    eps: iron.f32,
    page_table: OnRequest[INDEX, B, PAGES] | None,
) -> None:
    """Writes `rope(k)` and `v` to their caches at `start`, and puts `rope(q)` in place of `q`."""
    iron.require((v is None) == (v_cache is None), "v and v_cache go together")
    iron.require(q is not None or q_norm_weight is None, "q_norm_weight needs q")
    iron.require(D % 2 == 0 and _WIDTHS[-1] >= D, "the head size must be even, and at most 512")
    require_starts(start, B)
    if page_table is None:
        iron.require(KB == B, "without a page_table, k_cache must have as many items as k")
    else:
        require_pages(LK)
    of_q: Any = 0 if q is None else H
    tiles = B * (HK + of_q) * iron.cdiv(L, _TYPICAL_ROWS)
    heads = max(min(tiles // _ENOUGH_WORKGROUPS, HK), 1)
    groups = iron.cdiv(HK, heads), iron.cdiv(of_q, heads)
    tensors = v_cache, v, q, positions, frequencies, k_norm_weight, q_norm_weight, page_table
    rope_into_caches(
        k_cache, k, start, *tensors, base, eps, *groups, interleaved, width_for(D, _WIDTHS)
    )
