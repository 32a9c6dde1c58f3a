"""What attention computes, in NumPy, for its cases."""

import numpy as np

from ..._runtime.array import HostArray
from .._rows import references as rows


def attention(
    q: HostArray,
    k: HostArray,
    v: HostArray,
    causal: bool,
    scale: float,
    window: int,
    softcap: float = 0,
    sinks: HostArray | None = None,
) -> HostArray:
    """A head at a time, to keep the scores small."""
    out, group = np.empty((*q.shape[:3], v.shape[3])), q.shape[1] // k.shape[1]
    behind = np.arange(-q.shape[2], 0)[:, None] - np.arange(-k.shape[2], 0)
    is_hidden = (causal & (behind < 0)) | ((window > 0) & (abs(behind) >= window))
    for b, head in np.ndindex(q.shape[:2]):
        scores = q[b, head] @ k[b, head // group].T * scale
        scores = np.where(
            is_hidden, -np.inf, softcap * np.tanh(scores / softcap) if softcap else scores
        )
        sink = -np.inf if sinks is None else sinks[head]
        peak = scores.max(axis=1, keepdims=True, initial=max(sink, -1e300))
        weights = np.exp(scores - peak)
        total = weights.sum(1, keepdims=True) + np.exp(sink - peak)
        out[b, head] = weights @ v[b, head // group] / np.maximum(total, 1)
    return out


def shuffled_pages(rng: np.random.Generator, B: int, POOL: int, PAGES: int) -> dict[str, HostArray]:
    return {"page_table": rng.permutation(POOL)[: B * PAGES].reshape(B, PAGES)}


def _in_a_row(pool: HostArray, page_table: HostArray) -> HostArray:
    heads, size = pool.shape[1], pool.shape[3]
    return np.reshape(pool[page_table].swapaxes(1, 2), (len(page_table), heads, -1, size))


def paged_attention(
    q: HostArray,
    k: HostArray,
    v: HostArray,
    page_table: HostArray,
    kv_len: HostArray,
    causal: bool,
    scale: float,
    window: int,
) -> HostArray:
    k, v, lengths = (
        _in_a_row(k, page_table),
        _in_a_row(v, page_table),
        np.broadcast_to(kv_len, len(q)),
    )
    items = [(q[b, None], k[b, None, :, :n], v[b, None, :, :n]) for b, n in enumerate(lengths)]
    return np.concatenate([attention(*item, causal, scale, window) for item in items])


def cache_write(cache: HostArray, x: HostArray, start: HostArray) -> HostArray:
    written = cache.copy()
    for b, place in enumerate(np.broadcast_to(start, len(x))):
        some = written[b, :, place : place + x.shape[2]]
        some[:] = x[b, :, : some.shape[1]]
    return written


def paged_cache_write(
    cache: HostArray, x: HostArray, page_table: HostArray, start: HostArray
) -> HostArray:
    written = cache.copy()
    for b, first in enumerate(np.broadcast_to(start, len(x))):
        page, slot = np.divmod(first + np.arange(x.shape[2]), cache.shape[2])
        written[page_table[b, page], :, slot] = x[b].swapaxes(0, 1)
    return written


def rope_cache_write(
    k_cache: HostArray, k: HostArray, start: HostArray, base: float, interleaved: bool
) -> HostArray:
    positions = start[:, None] + np.arange(k.shape[2])
    return cache_write(
        k_cache, rows.rope(k, positions, base, interleaved, None, None, None, None, 0), start
    )
