"""A row's inputs, which are the same in every process, and the check of its result."""

import math
from typing import Any

import numpy as np

from iron._core.dtypes import BY_NAME
from iron._runtime.array import HostArray
from iron._tools.bench.row import ROTATED_BYTES, copies_for
from iron._tools.testing.arguments import random_array
from iron._tools.testing.check import WrongResult, check_written, error_shares, sample_indices

from .blocks import FORMATS
from .rows import HEAD_SIZE, KEY_HEADS, QUERY_HEADS, Row

EPSILON = 1e-6
"""That of rms_norm. Any usual one gives the same result, within the tolerance."""
PEER_TOLERANCE = 0.05
"""ggml narrows operands, to 8 bits in places, so a peer need only have done the right work."""
_NARROWED_TOLERANCE = 4e-3
"""Decoded weights and attention's probabilities are rounded to f16 on their way into a dot."""


class Problem:
    """`inputs` are in the order and layouts that `iron.ops` takes. Quantised weights are bytes."""

    def __init__(self, row: Row, rotated_bytes: float = ROTATED_BYTES) -> None:
        self.row = row
        self.dtype = BY_NAME["f16" if row.is_quantised else row.dtype]
        shapes, self.shape = _shapes(row)
        rng = np.random.default_rng(0)
        self.inputs = [random_array(shape, self.dtype, rng) for shape in shapes]
        if row.is_quantised:
            self.inputs.append(FORMATS[row.dtype].random(row.sizes[1], row.sizes[2], rng))
        self.copies = copies_for(self.inputs[1].nbytes, rotated_bytes) if row.kind == "gemv" else 1
        """How many copies of the weights take turns."""
        self._picks, self._exact = _reference(row, self.inputs)

    @property
    def tolerance(self) -> float | None:
        is_narrowed = self.row.is_quantised or self.row.kind == "attention"
        return _NARROWED_TOLERANCE if is_narrowed else None

    def check(self, result: HostArray, tolerance: float | None) -> None:
        check_written("the result", result)
        if (worst := error_shares(result[self._picks], self._exact, tolerance).max()) > 1:
            raise WrongResult(f"the result's error is {worst:.3g} times the tolerance")


def _shapes(row: Row) -> tuple[list[tuple[int, ...]], tuple[int, ...]]:
    """Of the inputs that are not quantised, and of the result."""
    if row.is_product:
        m, n, k = row.sizes
        return [(m, k)] if row.is_quantised else [(m, k), (n, k)], (m, n)
    if row.kind == "attention":
        q, kv = (1, QUERY_HEADS, row.sizes[0], HEAD_SIZE), (1, KEY_HEADS, row.sizes[1], HEAD_SIZE)
        return [q, kv, kv], q
    if row.kind == "conv2d":
        return [(1, *row.sizes), (row.sizes[0], row.sizes[0], 3, 3)], (1, *row.sizes)
    return [row.sizes] * (2 if row.kind in ("swiglu", "add") else 1), row.sizes


def _reference(row: Row, inputs: list[HostArray]) -> tuple[Any, HostArray]:
    """An index that samples the result, and the values there in f64."""
    if row.kind == "attention":
        return _attention(row, *inputs)
    if row.kind == "conv2d":
        return _conv2d(*inputs)
    rows = sample_indices(row.sizes[0], 96)
    x = inputs[0][rows].astype(np.float64)
    if row.is_product:
        columns = sample_indices(row.sizes[1], 96)
        w = inputs[1][columns]
        w = FORMATS[row.dtype].values(w) if row.is_quantised else w.astype(np.float64)
        return np.ix_(rows, columns), x @ w.T
    match row.kind:
        case "rms_norm":
            return rows, x / np.sqrt(np.mean(x**2, 1, keepdims=True) + EPSILON)
        case "softmax":
            return rows, _softmax(x)
        case "swiglu":
            return rows, x / (1 + np.exp(-x)) * inputs[1][rows]
    return rows, x + inputs[1][rows]


def _softmax(x: HostArray) -> HostArray:
    weights = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def causal_mask(row: Row, queries: HostArray) -> HostArray:
    """What is added to these queries' scores."""
    is_hidden = np.arange(row.sizes[1]) > queries[:, None]
    return np.where(is_hidden, np.float16(-math.inf), np.float16(0))


def _attention(row: Row, q: HostArray, k: HostArray, v: HostArray) -> tuple[Any, HostArray]:
    heads, queries = sample_indices(QUERY_HEADS, 2), sample_indices(row.sizes[0], 32)
    results = []
    for head in heads:
        keys, values = (t[0, head * KEY_HEADS // QUERY_HEADS].astype(np.float64) for t in (k, v))
        scores = q[0, head, queries].astype(np.float64) @ keys.T / math.sqrt(HEAD_SIZE)
        results.append(
            _softmax(scores + causal_mask(row, queries) if row.causal else scores) @ values
        )
    return (0, *np.ix_(heads, queries)), np.stack(results)


def _conv2d(x: HostArray, w: HostArray) -> tuple[Any, HostArray]:
    channels, ys, xs = (sample_indices(size, 16) for size in x.shape[1:])
    padded = np.pad(x[0], ((0, 0), (1, 1), (1, 1)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ys[:, None], xs]
    exact = np.tensordot(w[channels].astype(float), windows.astype(float), ((1, 2, 3), (0, 3, 4)))
    return (0, *np.ix_(channels, ys, xs)), exact
