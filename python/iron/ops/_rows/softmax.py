"""Softmax along the last axis."""

import math

import numpy as np

from ... import _api as iron
from .._common import T, Tensor, Tile
from . import references
from .along import op_along_axis
from .sharing import (
    CHUNK,
    WIDTHS,
    fits_a_tile,
    has_ragged_rows,
    in_place,
    read,
    tile_of,
    width_for,
    write,
)

M, N, S = iron.dims("M N S")
_LOWEST = float(np.finfo(np.float32).min)


@iron.kernel
def softmax_rows(x: iron.In[T, M, N], width: iron.Const[*WIDTHS], out: iron.Out[T, M, N]) -> None:
    in_place(out, x)
    shape = tile_of(width)
    corner = iron.grid(iron.cdiv(M, shape[0])) * shape[0], 0
    rows = read(x, corner, shape, pad=-math.inf)
    weights = iron.exp(rows - rows.max(axis=1, keepdims=True))
    write(out, corner, weights * (1 / weights.sum(axis=1, keepdims=True)))


@iron.func
def _chunk_of(row: Tensor, part: Tile, is_ragged: bool) -> tuple[object, ...]:
    """A view, a corner and a shape. As a column, a chunk is dealt an element to a thread."""
    if is_ragged:
        return row[:, None], (part * CHUNK, 0), (CHUNK, 1)
    return row, (part * CHUNK,), (CHUNK,)


@iron.kernel
def softmax_parts(
    x: iron.In[T, M, N], is_ragged: iron.Const[0, 1], parts: iron.Out[iron.f32, 2, M, S]
) -> None:
    """Each chunk's peak, and its sum of exponentials below that."""
    part, row = iron.grid(S, M)
    chunk = read(*_chunk_of(x[row], part, is_ragged), pad=-math.inf)
    peak = iron.maximum(chunk.max(), _LOWEST)  # A chunk of -inf must add 0 to its row, not NaN.
    parts[0, row, part] = peak
    parts[1, row, part] = iron.exp(chunk - peak).sum()


@iron.kernel
def softmax_merge(parts: iron.In[iron.f32, 2, M, S], whole: iron.Out[iron.f32, 2, M]) -> None:
    BS = 256
    row = iron.grid(M)
    peaks, sums = iron.full((BS,), _LOWEST), iron.zeros((BS,))
    for start in range(0, S, BS):
        others = iron.load(parts[0, row], start, BS, pad=_LOWEST)
        higher = iron.maximum(peaks, others)
        sums *= iron.exp(peaks - higher)
        sums += iron.load(parts[1, row], start, BS) * iron.exp(others - higher)
        peaks = higher
    peak = peaks.max()
    whole[0, row] = peak
    whole[1, row] = (sums * iron.exp(peaks - peak)).sum()


@iron.kernel
def softmax_chunks(
    x: iron.In[T, M, N],
    whole: iron.In[iron.f32, 2, M],
    is_ragged: iron.Const[0, 1],
    out: iron.Out[T, M, N],
) -> None:
    in_place(out, x)
    part, row = iron.grid(iron.cdiv(N, CHUNK), M)
    chunk = read(*_chunk_of(x[row], part, is_ragged))
    view, corner, _ = _chunk_of(out[row], part, is_ragged)
    write(view, corner, iron.exp(chunk - whole[0, row]) * (1 / whole[1, row]))


@iron.cases(
    references.softmax,
    tests=[{"M": (2, 19), "N": 77}, {"M": 2, "N": 9001}],
    benchmarks=[
        *({"T": dtype, "M": 16384, "N": 4096} for dtype in (iron.f32, iron.f16)),
        {"T": iron.f32, "M": 1, "N": 128256},
    ],
    independent=[M],
)
@op_along_axis
def softmax(x: iron.In[T, iron.batch(M), N], out: iron.Out[T, iron.batch(M), N]) -> None:
    """`exp(x) / sum(exp(x))` along the last axis."""
    in_place(out, x)
    if fits_a_tile(N):
        softmax_rows(x, width_for(N, WIDTHS), out)
        return
    parts = iron.scratch((2, M, iron.cdiv(N, CHUNK)), iron.f32)
    whole = iron.scratch((2, M), iron.f32)
    is_ragged = has_ragged_rows(M, N)
    softmax_parts(x, is_ragged, parts)
    softmax_merge(parts, whole)
    softmax_chunks(x, whole, is_ragged, out)
