"""This family's entries in NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Values = NDArray[Any]


def argsort(x: Values, descending: bool) -> Values:
    if descending:
        return x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1]
    return np.argsort(x, kind="stable")


def sort(x: Values, descending: bool) -> tuple[Values, Values]:
    return topk(x, x.shape[-1], descending)


def topk(x: Values, k: int, largest: bool) -> tuple[Values, Values]:
    indices = argsort(x, largest)[..., :k]
    return np.take_along_axis(x, indices, -1), indices


def route_experts(
    logits: Values, k: int, scoring: str, bias: Values | None, renormalize: bool, scale: float
) -> tuple[Values, Values]:
    scores = 1 / (1 + np.exp(-logits)) if scoring == "sigmoid" else _softmax(logits)
    _, experts = topk(logits if bias is None else scores + bias, k, largest=True)
    weights = np.take_along_axis(scores, experts, -1)
    return scale * weights / (weights.sum(-1, keepdims=True) if renormalize else 1), experts


def expert_sum(x: Values, weights: Values, residual: Values | None) -> Values:
    return np.asarray((weights[..., None] * x).sum(-2) + (0 if residual is None else residual))


def sample(
    logits: Values, seed: int, temperature: float, top_k: int, top_p: float, positions: Any
) -> Values:
    if temperature == 0:
        return np.asarray(logits.argmax(-1))
    values, tokens = topk(logits / temperature, top_k or logits.shape[-1], largest=True)
    shares = _softmax(values)
    if top_p < 1:
        values[:, 1:][shares.cumsum(-1)[:, :-1] >= top_p] = -np.inf
    rows = np.arange(len(logits))
    steps = 0 if positions is None else positions[:, None]
    words = _philox(seed, tokens // 4, rows[:, None], steps, 0)
    uniform = (np.choose(tokens % 4, words) + 0.5) / 2**32
    return np.asarray(tokens[rows, (values - np.log(-np.log1p(-uniform))).argmax(-1)])


def _softmax(x: Values) -> Values:
    odds = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(odds / odds.sum(-1, keepdims=True))


def _philox(seed: int, *counter: Values | int) -> tuple[Values, ...]:
    a, b, c, d = (np.asarray(word).astype(np.uint32).astype(np.uint64) for word in counter)
    half, low = np.uint64(32), np.uint64(2**32 - 1)
    for step in range(10):
        keys = np.uint64(seed + step * 0x9E3779B9) & low, np.uint64(step * 0xBB67AE85) & low
        p, q = c * np.uint64(0xCD9E8D57), a * np.uint64(0xD2511F53)
        a, b, c, d = p >> half ^ b ^ keys[0], p & low, q >> half ^ d ^ keys[1], q & low
    return a, b, c, d
