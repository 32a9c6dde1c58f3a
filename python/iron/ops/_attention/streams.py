"""Attention for one query, which has no use for a dot.

Keys are dealt to streams, each with a softmax of its own until the end. A few neighbouring threads
hold a stream, so no key or value passes through shared memory.
"""

import math

from ... import _api as iron
from .._common import Tensor
from .hiding import HUGE_VALUE, as_terms, is_seen, without_garbage
from .paging import Cache, read
from .scoring import LOWEST, Scoring, Softmax, capped, with_alibi, with_terms
from .sizes import DV, D, power_of_two

THREADS = 128
_ELEMENTS_A_LOAD = 8
_LEAST_DEPTH = 32


@iron.func
def attend_alone(
    q: Tensor, k: Cache, v: Cache, mask: Tensor | None, scoring: Scoring, run: int
) -> Softmax:
    """Each stream takes `run` keys at a time. Tiles have the axes (run, streams, depth)."""
    depth, width = power_of_two(max(D, _LEAST_DEPTH)), power_of_two(max(DV, _LEAST_DEPTH))
    streams = THREADS * _ELEMENTS_A_LOAD // max(depth, width)
    BN, dealt, length = run * streams, (run, streams, -1), k[1]
    query = iron.load(q, 0, depth, dtype=iron.f32)
    peak, total = iron.full((streams, 1), LOWEST), iron.zeros((streams, 1))
    acc = iron.zeros((streams, width))
    for start in range(0, length, BN):
        keys = read(k, (start, 0), (BN, depth)).reshape(dealt).astype(iron.f32)
        values = read(v, (start, 0), (BN, width)).reshape(dealt).astype(iron.f32)
        key = start + iron.arange(run)[:, None, None] * streams + iron.arange(streams)[:, None]
        scores = capped((query * keys).sum(axis=2, keepdims=True), *scoring[:2])
        scores = with_alibi(scores, scoring, 0, 0, key)
        if mask is None:
            scores = iron.where(key < length, scores, -math.inf)
        else:
            terms = as_terms(mask[key])
            seen = is_seen(terms, key < length)
            scores = without_garbage(with_terms(scores, terms, scoring, 0), key < length, seen)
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
