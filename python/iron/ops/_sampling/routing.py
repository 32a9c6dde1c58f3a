"""What a mixture-of-experts layer does before and after `expert_linear`."""

import math

from ... import _api as iron
from ..._language.sorting import sort_keys
from .._common import OUT, T, Tile, defaults
from .._epilogue import allow_in_place
from .._rows.sharing import read, tile_of, width_for, write
from . import references
from .ranking import CHUNK, WIDTHS, Width, ranks_of

M, N, E, S, k = iron.dims("M N E S k")

_SCORINGS = ("softmax", "sigmoid")
_LEAST_SUM = 1e-30
"""Chosen sigmoids that all underflow stay zero."""


@iron.func
def _softmax(logits: Tile) -> Tile:
    odds = iron.exp(logits - logits.max(axis=1, keepdims=True))
    return odds * (1 / odds.sum(axis=1, keepdims=True))


@iron.kernel
def route_rows(
    x: iron.In[T, M, E],
    bias: iron.In[iron.f32, E] | None,
    is_sigmoid: iron.bool,
    renormalize: iron.bool,
    scale: iron.f32,
    width: Width,
    weights: iron.Out[iron.f32, M, S],
    experts: iron.Out[iron.i32, M, S],
) -> None:
    shape = tile_of(width)
    row = iron.grid(iron.cdiv(M, shape[0])) * shape[0]
    logits = read(x, (row, 0), shape, pad=-math.inf)
    scores = iron.sigmoid(logits) if is_sigmoid else _softmax(logits)
    # Logits have the order of the scores, without the ties that rounding makes.
    merits = logits if bias is None else scores + iron.load(bias, 0, width)
    ranks = ranks_of(sort_keys(merits, True), iron.arange(width) < E, S)
    if renormalize:
        if is_sigmoid:
            total = iron.where(ranks >= 0, scores, 0).sum(axis=1, keepdims=True)
            scores /= iron.maximum(total, _LEAST_SUM)
        else:
            scores = _softmax(iron.where(ranks >= 0, logits, -math.inf))
    rows = row + iron.arange(shape[0])[:, None]
    weights[rows, ranks] = scores * scale
    experts[rows, ranks] = iron.arange(width)


@iron.cases(
    references.route_experts,
    tests=[
        {"M": (2, 9), "E": 60, "k": 4},
        {"M": 5, "E": 160, "k": 6, "scoring": "sigmoid", "bias": True, "renormalize": True},
    ],
    benchmarks=[{"T": iron.f32, "M": tokens, "E": 128, "k": 8} for tokens in (1, 512)],
    independent=[M],
)
@defaults(scale=1.0)
@iron.op
def route_experts(
    logits: iron.In[T, iron.batch(M), E],
    k: iron.i32,
    scoring: iron.Const[*_SCORINGS],
    bias: iron.In[iron.f32, E] | None,
    renormalize: iron.Const[False, True],
    scale: iron.f32,
    weights: iron.Out[iron.f32, iron.batch(M), k],
    experts: iron.Out[iron.i32, iron.batch(M), k],
) -> None:
    """The `k` experts whose scores plus `bias` are greatest, and their scores times `scale`."""
    iron.require(k <= E, "k cannot be more than the number of experts")
    iron.require(E <= CHUNK, f"there can be at most {CHUNK} experts")
    width = width_for(E, WIDTHS)
    route_rows(logits, bias, scoring == "sigmoid", renormalize, scale, width, weights, experts)


@iron.cases(
    references.expert_sum,
    tests=[{"M": (2, 3), "S": 6, "N": 1100}, {"M": 3, "S": 2, "N": 77, "residual": True}],
    benchmarks=[{"T": iron.f32, "M": tokens, "S": 8, "N": 2048} for tokens in (1, 512)],
    independent=[M, N],
)
@iron.kernel(typical={"M": (1, 1024), "S": (2, 8), "N": (1024, 8192)})
def expert_sum(
    x: iron.In[T, iron.batch(M), S, N],
    weights: iron.In[iron.f32, iron.batch(M), S],
    out: iron.Out[OUT, iron.batch(M), N],
    residual: iron.In[OUT, iron.batch(M), N] | None,
    BN: iron.Tune[1024, 512],
) -> None:
    """`residual + (weights[..., None] * x).sum(-2)`."""
    allow_in_place(residual, out)
    j, token = iron.grid(iron.cdiv(N, BN), M)
    at_once, sums = 4, iron.zeros(BN)
    for slot in range(0, S, at_once):
        parts = read(x[token], (slot, j * BN), (at_once, BN))
        sums += (parts * iron.load(weights[token], slot, at_once)[:, None]).sum(axis=0)
    if residual is not None:
        sums += read(residual[token], (j * BN,), (BN,))
    write(out[token], (j * BN,), sums)
