"""`topk`, `sort` and `argsort` along the last axis.

Each chunk of a row gives a sorted *run* of its first k elements. Runs lie end to end, and only the
last may be short. Each merge then makes one run of several, and again keeps its first k.
"""

from ... import _api as iron
from ..._core.axes import MAX_INDEX
from ..._jit.adapting import adapted_op
from ..._language.sorting import sort_keys
from .._common import Tensor, Tile
from .._rows.sharing import NUMBER, tile_of, width_for
from . import references
from .arguments import sort_arguments, topk_arguments
from .ranking import CHUNK, WIDTHS, Width, ranks_of

M, N, P, k = iron.dims("M N P k")

_MOST_PICKED = 64
"""Beyond this, sorting a chunk is quicker than picking from it."""
_FEW_CANDIDATES = 32768
"""Up to this many, a wide merge saves more in launches than its searches cost."""
_MERGED = {4: 256, 128: 2}
"""For each number of runs that a merge joins, the elements that a workgroup places."""


@iron.func
def _chunk(x: Tensor, width: int, descending: Tile) -> tuple[Tile, Tile, Tile, Tile, Tile]:
    """This workgroup's first row, its chunk's number, its elements, their keys, and which exist."""
    shape = tile_of(width)
    part, i = iron.grid(iron.cdiv(N, width), iron.cdiv(M, shape[0]))
    tile = iron.load(x, (i * shape[0], part * width), shape)
    inside = iron.arange(width) < N - part * width
    return i * shape[0], part, tile, sort_keys(tile, descending), inside


@iron.kernel
def pick_runs(
    x: iron.In[NUMBER, M, N],
    kept: iron.i32,
    descending: iron.bool,
    width: Width,
    values: iron.Out[NUMBER, M, P],
    indices: iron.Out[iron.i32, M, P],
) -> None:
    row, part, tile, keys, inside = _chunk(x, width, descending)
    ranks = ranks_of(keys, inside, kept)
    rows = row + iron.arange(tile.shape[0])[:, None]
    places = iron.where(ranks >= 0, part * kept + ranks, -1)
    values[rows, places] = tile
    indices[rows, places] = part * width + iron.arange(width)


@iron.kernel
def sort_runs(
    x: iron.In[NUMBER, M, N],
    kept: iron.i32,
    descending: iron.bool,
    width: Width,
    values: iron.Out[NUMBER, M, P] | None,
    indices: iron.Out[iron.i32, M, P],
) -> None:
    row, part, tile, keys, inside = _chunk(x, width, descending)
    # Padding ties with the greatest key, and so stays behind it.
    order = part * width + iron.sort(iron.where(inside, keys, MAX_INDEX))[1]
    corner, end = (row, part * kept), part * kept + kept
    iron.store(indices[:, :end], corner, order)
    if values is not None:
        iron.store(values[:, :end], corner, x[row + iron.arange(tile.shape[0])[:, None], order])


@iron.kernel
def merge_runs(
    x: iron.In[NUMBER, M, N],
    origins: iron.In[iron.i32, M, N],
    length: iron.i32,
    kept: iron.i32,
    descending: iron.bool,
    ways: iron.Const[*_MERGED],
    values: iron.Out[NUMBER, M, P] | None,
    indices: iron.Out[iron.i32, M, P],
) -> None:
    """An element's new place is its own, plus what precedes it in each of the other runs."""
    block = _MERGED[ways]
    j, row = iron.grid(iron.cdiv(N, block), M)
    own = iron.load(x[row], j * block, block)
    keys = sort_keys(own, descending)
    # In u32, since the host's bound on a quotient times its divisor would refuse long rows.
    at, size = (j * block + iron.arange(block)).astype(iron.u32), length.astype(iron.u32)
    run, total = at // size, N.astype(iron.u32)
    others = run // ways * ways + (run + iron.arange(1, ways, dtype=iron.u32)[:, None]) % ways
    cursors = others * size
    ends, ranks = iron.minimum(cursors + size, total), at % size - cursors.sum(0)
    choices = size + 1
    while choices > 1:
        tried = cursors + choices // 2 - 1
        theirs = sort_keys(x[row, iron.minimum(tried, ends - 1)], descending)
        precedes = (theirs < keys) | ((theirs == keys) & (tried < at))
        cursors = iron.where((tried < ends) & precedes, tried + 1, cursors)
        choices -= choices // 2
    ranks += cursors.sum(0)
    room = kept.astype(iron.u32)
    places = iron.where((at < total) & (ranks < room), run // ways * room + ranks, MAX_INDEX)
    indices[row, places] = iron.load(origins[row], j * block, block)
    if values is not None:
        values[row, places] = own


@iron.func
def _runs(x: Tensor, count: int, span: int) -> tuple[Tensor, Tensor]:
    """Scratch for the first `count` of every `span` elements of each row, and their indices."""
    shape = M, N // span * min(count, span) + min(count, N % span)
    return iron.scratch(shape, x.dtype), iron.scratch(shape, iron.i32)


@iron.func
def _put_in_order(
    x: Tensor, count: int, descending: bool, picks: bool, values: Tensor | None, indices: Tensor
) -> None:
    first = pick_runs if picks else sort_runs
    if N <= CHUNK:
        first(x, count, descending, width_for(N, WIDTHS), values, indices)
        return
    ways = 128 if picks and M * iron.cdiv(N, CHUNK) * count <= _FEW_CANDIDATES else 4
    runs, span = _runs(x, count, CHUNK), CHUNK
    first(x, min(count, span), descending, CHUNK, *runs)
    while span * ways < MAX_INDEX and span * ways < N:
        merged = _runs(x, count, span * ways)
        merge_runs(*runs, min(count, span), min(count, span * ways), descending, ways, *merged)
        runs, span = merged, span * ways
    merge_runs(*runs, min(count, span), count, descending, ways, values, indices)


_TESTS = [{"M": (2, 9), "N": 77}, {"M": 2, "N": 4500}]
_BENCHMARKS = [{"T": iron.f32, "M": 4096, "N": 128}, {"T": iron.f32, "M": 1, "N": 128256}]


@iron.cases(
    references.topk,
    tests=[case | {"k": 5} for case in _TESTS],
    benchmarks=[case | {"k": k} for case, k in zip(_BENCHMARKS, (8, 40), strict=True)],
    independent=[M],
)
@adapted_op(topk_arguments)
def topk(
    x: iron.In[NUMBER, iron.batch(M), N],
    k: iron.i32,
    largest: iron.Const[True, False],
    values: iron.Out[NUMBER, iron.batch(M), k],
    indices: iron.Out[iron.i32, iron.batch(M), k],
) -> None:
    """The `k` greatest or least elements along the last axis, in order, and their indices."""
    iron.require(k <= N, "k cannot be more than the length of a row of x")
    if k <= min(N // 4, _MOST_PICKED):
        _put_in_order(x, k, largest, True, values, indices)
    else:
        _put_in_order(x, k, largest, False, values, indices)


@iron.cases(references.sort, tests=_TESTS, benchmarks=_BENCHMARKS, independent=[M])
@adapted_op(sort_arguments)
def sort(
    x: iron.In[NUMBER, iron.batch(M), N],
    descending: iron.Const[False, True],
    values: iron.Out[NUMBER, iron.batch(M), N],
    indices: iron.Out[iron.i32, iron.batch(M), N],
) -> None:
    """The elements in order along the last axis, and their indices. NaN is the greatest."""
    _put_in_order(x, N, descending, False, values, indices)


@iron.cases(references.argsort, tests=_TESTS[:1], benchmarks=_BENCHMARKS, independent=[M])
@adapted_op(sort_arguments)
def argsort(
    x: iron.In[NUMBER, iron.batch(M), N],
    descending: iron.Const[False, True],
    out: iron.Out[iron.i32, iron.batch(M), N],
) -> None:
    """The indices that `sort` gives."""
    _put_in_order(x, N, descending, False, None, out)
