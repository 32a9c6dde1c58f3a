"""What attention computes, in NumPy, for its cases."""

import numpy as np

from ..._runtime.array import HostArray


def attention(
    q: HostArray, k: HostArray, v: HostArray, causal: bool, scale: float, window: int
) -> HostArray:
    """A head at a time, to keep the scores small."""
    out, group = np.empty_like(q), q.shape[1] // k.shape[1]
    behind = np.arange(-q.shape[2], 0)[:, None] - np.arange(-k.shape[2], 0)
    is_hidden = (causal & (behind < 0)) | ((window > 0) & (abs(behind) >= window))
    for b, head in np.ndindex(q.shape[:2]):
        scores = np.where(is_hidden, -np.inf, q[b, head] @ k[b, head // group].T * scale)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-1e300))
        out[b, head] = weights @ v[b, head // group] / np.maximum(weights.sum(1, keepdims=True), 1)
    return out


def cache_write(cache: HostArray, x: HostArray, start: HostArray) -> HostArray:
    written = cache.copy()
    for b, place in enumerate(np.broadcast_to(start, len(x))):
        rows = written[b, :, place : place + x.shape[2]]
        rows[:] = x[b, :, : rows.shape[1]]
    return written
