"""Attention for one query, which has no use for a dot.

Keys are dealt to streams, each with a softmax of its own until the end. A few neighbouring threads
hold a stream, so no key or value passes through shared memory.
"""

import math

from ... import _api as iron
from .._common import Tensor, Tile
from .flash import LOWEST, D, Softmax
from .hiding import HUGE_VALUE, as_terms, is_seen, without_garbage

THREADS = 128
_ELEMENTS_A_LOAD = 8


@iron.func
def attend_alone(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: Tile, run: int
) -> Softmax:
    """Each stream takes `run` keys at a time. Tiles have the axes (run, streams, depth)."""
    depth, length = 2 ** math.ceil(math.log2(D)), k.shape[0]
    streams = THREADS * _ELEMENTS_A_LOAD // depth
    BN, dealt = run * streams, (run, streams, depth)
    query = iron.load(q, 0, depth, dtype=iron.f32)
    peak, total = iron.full((streams, 1), LOWEST), iron.zeros((streams, 1))
    acc = iron.zeros((streams, depth))
    for start in range(0, length, BN):
        keys = iron.load(k, (start, 0), (BN, depth)).reshape(dealt).astype(iron.f32)
        values = iron.load(v, (start, 0), (BN, depth)).reshape(dealt).astype(iron.f32)
        key = start + iron.arange(run)[:, None, None] * streams + iron.arange(streams)[:, None]
        scores = (query * keys).sum(axis=2, keepdims=True) * scale
        if mask is None:
            scores = iron.where(key < length, scores, -math.inf)
        else:
            terms = as_terms(mask[key])
            seen = is_seen(terms, key < length)
            scores = without_garbage(scores + terms, key < length, seen)
            values = iron.where(seen | (abs(values) <= HUGE_VALUE), values, 0)
        raised = iron.fmax(peak, iron.nanmax(scores, axis=0))
        fade, peak = iron.exp(peak - raised), raised
        weights = iron.exp(scores - peak)
        total = total * fade + weights.sum(axis=0)
        acc = acc * fade + (weights * values).sum(axis=0)
    highest = iron.nanmax(peak)
    fade = iron.exp(peak - highest)
    acc, total = (acc * fade).sum(axis=0), (total * fade).sum()
    return acc * iron.where(total == 0, 0, 1 / total), highest, total
