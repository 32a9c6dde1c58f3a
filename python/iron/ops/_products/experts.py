"""The products of a mixture-of-experts layer."""

from typing import Any

from ... import _api as iron
from ..._jit.adapting import Call, adapted_op, shape_of
from ..._jit.host_indices import rows_of
from .. import _references
from .._activations import Activation
from .._common import OUT, O, OnRequest, T, Tensor, Tile, W
from .._cost import bytes_of
from .._epilogue import activated
from .._indices import INDEX, as_row, row_from
from .fixed_point import LevelBytes, level_bytes, level_products
from .halves import store_halves, wants_halves
from .tiles import row_product, tile_product
from .weights import as_product, takes_weights

M, S, X, E, N, K, P = iron.dims("M S X E N K P")
COUNT = iron.dim("count")

_EXPERTS = {"E": (8, 128), "S": (2, 8), "N": (512, 16384), "K": (1024, 4096), "base": (0, 0)}
_FEW_TOKENS = _EXPERTS | {"M": (1, 16), "X": (1, 1)}
_BY_EXPERTS = {"E": "base", "N": None}
"""A piece of a call has the experts from `base` on. The first also serves choices of no expert."""


@iron.func
def _store_row(
    x: Tensor,
    w: Tensor,
    experts: Tensor,
    activation: object,
    out: Tensor,
    base: Tile,
    count: int,
    sizes: tuple[int, int, int],
) -> None:
    """`count` is as `level_bytes` gives it."""
    BN = sizes[1]
    j, slot, token = iron.grid(iron.cdiv(N, BN), S, M)
    chosen_bytes = bytes_of(w[0]) * iron.minimum(M * S, E)
    iron.cost(flops=2 * M * S * N * K, bytes=bytes_of(x) + chosen_bytes + bytes_of(out))
    expert, corner = row_from(experts[token, slot], base, E), (slot % X, j * BN)
    if base > 0 and expert == E:
        return
    if count:
        sums = level_products(x[token], (w[expert], None), corner, sizes, count)[0]
    else:
        sums = row_product(x[token], w[expert], corner, sizes)
    iron.store(out[token], (slot, j * BN), activated(sums, None, activation, j * BN).astype(O))


@iron.kernel(typical=_FEW_TOKENS, divisible=_BY_EXPERTS)
def expert_rows(
    x: iron.In[T, M, X, K],
    w: iron.In[W, E, N, K],
    experts: iron.In[INDEX, M, S],
    activation: Activation,
    out: iron.Out[O, M, S, N],
    base: iron.i32,
    BN: iron.Tune[8, 4, 16, 2],
    BK: iron.Tune[1024, 2048, 512, 256],
) -> None:
    _store_row(x, w, experts, activation, out, base, 0, (1, BN, BK))


@iron.kernel(typical=_FEW_TOKENS, divisible=_BY_EXPERTS)
def expert_levels(
    x: iron.In[T, M, X, K],
    w: iron.In[W, E, N, K],
    experts: iron.In[INDEX, M, S],
    activation: Activation,
    out: iron.Out[O, M, S, N],
    base: iron.i32,
    count: LevelBytes,
    BN: iron.Tune[16, 32, 8],
    BK: iron.Tune[1024, 2048, 512, 256],
) -> None:
    _store_row(x, w, experts, activation, out, base, count, (1, BN, BK))


@iron.kernel
def sort_by_expert(
    experts: iron.In[INDEX, M, S],
    count: iron.i32,
    order: iron.Out[iron.i32, P],
    bounds: iron.Out[iron.i32, E, 2],
    BP: iron.Tune[1024, 512],
) -> None:
    """`order` lists each expert's rows in turn. Those with no expert come last, as one more."""
    expert = iron.grid(E)
    start = 0
    for first in range(0, P, BP):
        start += (_chosen(experts, count, first + iron.arange(BP)) < expert).sum()
    end = start
    for first in range(0, P, BP):
        rows = first + iron.arange(BP)
        is_own = (_chosen(experts, count, rows) == expert) & (rows < P)
        order[iron.where(is_own, end + is_own.cumsum() - 1, -1)] = rows
        end += is_own.sum()
    bounds[expert, 0], bounds[expert, 1] = start, end


@iron.func
def _chosen(experts: Tensor, count: Tile, rows: Tile) -> Tile:
    chosen = as_row(iron.gather(experts, (rows // S, rows % S), pad=-1), count)
    return iron.where((chosen >= 0) & (chosen < count), chosen, count)


@iron.kernel(divisible={"P": None})
def gather_rows(
    x: iron.In[T, M, X, K],
    order: iron.In[iron.i32, P],
    slots: iron.i32,
    out: iron.Out[T, P, K],
    BK: iron.Tune[2048, 1024, 512],
) -> None:
    j, place = iron.grid(iron.cdiv(K, BK), P)
    row = order[place]
    iron.store(out, (place, j * BK), iron.load(x[row // slots], (row % X, j * BK), (1, BK)))


@iron.kernel(divisible={"P": None})
def gather_halves(
    x: iron.In[iron.f32, M, X, K],
    order: iron.In[iron.i32, P],
    slots: iron.i32,
    out: iron.Out[iron.f16, P, K],
    scales: iron.Out[iron.f32, P],
    BK: iron.Tune[2048, 1024, 4096],
) -> None:
    place = iron.grid(P)
    row = order[place]
    scales[place] = store_halves(x[row // slots, row % X], out[place], BK)


@iron.kernel(
    typical=_EXPERTS | {"M": (8, 1024), "P": (64, 8192), "count": (8, 128)}, divisible=_BY_EXPERTS
)
def expert_tiles(
    x: iron.In[T, P, K],
    w: iron.In[W, E, N, K],
    order: iron.In[iron.i32, P],
    bounds: iron.In[iron.i32, COUNT + 1, 2],
    activation: Activation,
    out: iron.Out[O, M, S, N],
    count: iron.i32,
    base: iron.i32,
    scales: OnRequest[iron.f32, P] | None,
    BM: iron.Tune[64, 32, 128, 16],
    BN: iron.Tune[128, 64, 32],
    BK: iron.Tune[64, 32, 16],
) -> None:
    i, j = iron.grid(P // BM + count + 1, iron.cdiv(N, BN))
    iron.cost(flops=2 * P * N * K, bytes=bytes_of(x) + bytes_of(w) + bytes_of(out))
    # An expert's first tile is `start // BM + expert`, which leaves the one before it enough.
    expert, beyond = 0, count + 1
    while beyond - expert > 1:
        middle = expert + (beyond - expert) // 2
        if bounds[middle, 0] // BM + middle <= i:
            expert = middle
        else:
            beyond = middle
    start, end = bounds[expert, 0], bounds[expert, 1]
    first = start + (i - expert - start // BM) * BM
    is_served = (expert >= base) & (expert - base < E) | (base == 0) & (expert == count)
    if (first >= end) | ~is_served:
        return
    sums = tile_product(x[:end], w[expert - base], (first, j * BN), (0, K), (BM, BN, BK))
    if scales is not None:
        sums *= iron.load(scales, first, BM)[:, None]
    if activation is not None:
        sums = activation(sums)
    rows = iron.load(order[:end], first, BM, pad=-1)[:, None]
    out[rows // S, rows % S, j * BN + iron.arange(BN)] = sums.astype(O)


def _shares_rows(
    call: Call, /, x: Any = None, w: object = None, experts: Any = None, *args: Any, **kwargs: Any
) -> Any:
    """x may lack its axis of choices."""
    if len(shape_of(x)) == len(shape_of(experts)) > 0:
        x = x[..., None, :]
    return call(x, w, experts, *args, **kwargs)


@iron.cases(
    _references.expert_linear,
    tests=[
        {"W": "q4_0", "M": 2, "S": 2, "X": 1, "E": 4, "N": 19, "K": 96},
        {"M": (2, 9), "S": 3, "X": 3, "E": 5, "N": 35, "K": 41, "activation": "silu"},
    ],
    benchmarks=[
        {"W": "q4_0", "M": tokens, "S": 8, "X": 1, "E": 32, "N": 768, "K": 2048}
        for tokens in (1, 512)
    ],
    inputs=lambda rng, M, S, E: {
        "experts": rng.integers(0, E, (*M, S) if isinstance(M, tuple) else (M, S))
    },
    tolerance=_references.weight_tolerance,
    independent=[M, N],
)
@takes_weights(as_product)
@adapted_op(_shares_rows, experts=rows_of("w", 0, "experts"))
def expert_linear(
    x: iron.In[T, iron.batch(M), X, K],
    w: iron.In[W, E, N, K],
    experts: iron.In[INDEX, iron.batch(M), S],
    activation: Activation,
    out: iron.Out[OUT, iron.batch(M), S, N],
    UNSORTED: iron.Tune[2, 1, 16],
) -> None:
    """`out[m, s] = activation(x[m, s] @ w[experts[m, s]].T)`. X may be 1, for a shared row."""
    iron.require(X == 1 or X == S, "x must have one row for each token, or one for each choice")
    # With few rows for each expert, sorting them would save little reading.
    if M * S <= UNSORTED * E:
        count = level_bytes(x, w)
        if count:
            expert_levels(x, w, experts, activation, out, 0, count, precision="exact")
        else:
            expert_rows(x, w, experts, activation, out, 0)
        return
    order, bounds = iron.scratch(M * S, iron.i32), iron.scratch((E + 1, 2), iron.i32)
    sort_by_expert(experts, E, order, bounds)
    if wants_halves(x, w):
        halves, scales = iron.scratch((M * S, K), iron.f16), iron.scratch(M * S, iron.f32)
        gather_halves(x, order, S, halves, scales)
        # Sums in f16 could not hold scaled rows.
        expert_tiles(halves, w, order, bounds, activation, out, E, 0, scales, precision="exact")
        return
    ordered = iron.scratch((M * S, K), T)
    gather_rows(x, order, S, ordered)
    expert_tiles(ordered, w, order, bounds, activation, out, E, 0)
