"""Joins attention over parts of the keys. Each part counts by its share of the total weight.

A part's peak and its total below that come apart, since a large peak would swamp a logarithm.
"""

from ... import _api as iron
from .._common import OnRequest, T
from .scoring import LOWEST, SINK, with_sink
from .sizes import D

B, H, LQ, S = iron.dims("B H LQ S")

FEW_PARTS, MOST_PARTS = 32, 128
_COLUMNS_A_THREAD = 2


@iron.kernel
def join_parts(
    parts: iron.In[iron.f32, S, B, H, LQ, D],
    weights: iron.In[iron.f32, 2, S, B, H, LQ],
    out: iron.Out[T, B, H, LQ, D],
    sinks: OnRequest[SINK, H] | None,
) -> None:
    columns, head, line = iron.grid(iron.cdiv(D, 32), H, B * LQ)
    b, query = line // LQ, line % LQ
    values = iron.load(parts[:, b, head, query], (0, columns * 32), (MOST_PARTS, 32))
    own = weights[:, :, b, head, query, None]
    peaks = iron.load(own[0], (0, 0), (MOST_PARTS, 1), pad=LOWEST)
    totals = iron.load(own[1], (0, 0), (MOST_PARTS, 1))
    peak = iron.maximum(peaks.max(), LOWEST)
    shares = totals * iron.exp(peaks - peak)
    total = shares.sum()
    result = (values * shares).sum(axis=0) * iron.where(total == 0, 0, 1 / total)
    result = with_sink((result, peak, total), sinks, head)
    iron.store(out[b, head, query], columns * 32, result.astype(T))


@iron.kernel(threads=128)
def join_few_parts(
    parts: iron.In[iron.f32, S, B, H, LQ, D],
    weights: iron.In[iron.f32, 2, S, B, H, LQ],
    out: iron.Out[T, B, H, LQ, D],
    sinks: OnRequest[SINK, H] | None,
    RUN: iron.Tune[16, 4],
) -> None:
    """One thread takes all the parts of its columns, `RUN` at a time."""
    line, query, place = iron.thread_grid(B * H, LQ, iron.cdiv(D, _COLUMNS_A_THREAD))
    b, head, column = line // H, line % H, place * _COLUMNS_A_THREAD
    own = weights[:, :, b, head, query, None]
    peak, total, acc = iron.full((), LOWEST), iron.zeros(()), iron.zeros(_COLUMNS_A_THREAD)
    for part in range(0, S, RUN):
        values = iron.load(parts[:, b, head, query], (part, column), (RUN, _COLUMNS_A_THREAD))
        peaks = iron.load(own[0], (part, 0), (RUN, 1), pad=LOWEST)
        totals = iron.load(own[1], (part, 0), (RUN, 1))
        raised = iron.fmax(peak, iron.nanmax(peaks))
        fade, peak = iron.exp(peak - raised), raised
        shares = totals * iron.exp(peaks - peak)
        total = total * fade + shares.sum()
        acc = acc * fade + (values * shares).sum(axis=0)
    result = acc * iron.where(total == 0, 0, 1 / total)
    result = with_sink((result, peak, total), sinks, head)
    iron.store(out[b, head, query], column, result.astype(T))
