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
from .rows import MOST_GEMV_ROWS, Filter, Row

EPSILON = 1e-6
"""That of the norms. Any usual one gives the same result, within the tolerance."""
PEER_TOLERANCE = 0.05
"""ggml narrows operands, to 8 bits in places, so a peer need only have done the right work."""
_NARROWED_TOLERANCE = 4e-3
"""Decoded weights and attention's probabilities are rounded to f16 on their way into a dot."""
_MOST_ROTATED_TIMES = 5
"""Experts that are not chosen are copied too, up to this many times the bytes that take turns."""


class Problem:
    """`inputs` are in the order and layouts that `iron.ops` takes. Quantised weights are bytes."""

    def __init__(self, row: Row, rotated_bytes: float = ROTATED_BYTES) -> None:
        self.row = row
        self.dtype = BY_NAME["f16" if row.is_quantised else row.dtype]
        shapes, self.shape = _shapes(row)
        rng = np.random.default_rng(0)
        self.inputs = [random_array(shape, self.dtype, rng) for shape in shapes]
        if row.is_quantised:
            *leading, length = self.weight_shape
            raw = FORMATS[row.dtype].random(math.prod(leading), length, rng)
            self.inputs.append(raw.reshape(*leading, -1))
        if row.kind == "experts":
            ranks = rng.random((row.sizes[0], row.experts.total)).argsort(1)
            self.inputs.append(ranks[:, : row.experts.chosen].astype(np.int32))
        self.copies = self._copies(rotated_bytes)
        """How many copies of the weights take turns."""
        self._picks, self._exact = _reference(row, self.inputs)

    @property
    def weight_shape(self) -> tuple[int, ...]:
        """For a product, in weights."""
        row = self.row
        return (row.experts.total, *row.sizes[1:]) if row.kind == "experts" else row.sizes[1:]

    def _copies(self, rotated_bytes: float) -> int:
        row = self.row
        if row.kind == "gemv":
            return copies_for(self.inputs[1].nbytes, rotated_bytes)
        if row.kind != "experts" or row.sizes[0] > MOST_GEMV_ROWS:
            return 1
        share = max(len(np.unique(self.inputs[2])) / row.experts.total, 1 / _MOST_ROTATED_TIMES)
        return copies_for(int(self.inputs[1].nbytes * share), rotated_bytes)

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
    if row.kind == "experts":
        m, n, k = row.sizes
        return [(m, 1, k)], (m, row.experts.chosen, n)
    if row.is_product:
        m, n, k = row.sizes
        return [(m, k)] if row.is_quantised else [(m, k), (n, k)], (m, n)
    if row.kind == "attention":
        heads, (queries, keys) = row.heads, row.sizes
        q, kv = (1, heads.queries, queries, heads.size), (1, heads.keys, keys, heads.size)
        return [q, kv, kv], q
    if row.kind == "conv2d":
        (channels, *sides), filter = row.sizes, row.filter
        weight = filter.channels, 1 if filter.is_depthwise else channels, filter.size, filter.size
        places = ((side + 2 * filter.padding - filter.size) // filter.stride + 1 for side in sides)
        return [(1, *row.sizes), weight], (1, filter.channels, *places)
    return [row.sizes] * (2 if row.kind in ("swiglu", "add") else 1), row.sizes


def _reference(row: Row, inputs: list[HostArray]) -> tuple[Any, HostArray]:
    """An index that samples the result, and the values there in f64."""
    if row.kind == "attention":
        return _attention(row, *inputs)
    if row.kind == "conv2d":
        return _conv2d(row.filter, *inputs)
    if row.kind == "experts":
        return _experts(row, *inputs)
    rows = sample_indices(row.sizes[0], 96)
    x = inputs[0][rows].astype(np.float64)
    if row.is_product:
        columns = sample_indices(row.sizes[1], 96)
        w = inputs[1][columns]
        w = FORMATS[row.dtype].values(w) if row.is_quantised else w.astype(np.float64)
        return np.ix_(rows, columns), x @ w.T
    match row.kind:
        case "cumsum":
            return rows, x.cumsum(1)
        case "layer_norm":
            return rows, (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + EPSILON)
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
    """What is added to these queries' scores. The last query lines up with the last key."""
    is_hidden = np.arange(row.sizes[1]) > queries[:, None] + row.sizes[1] - row.sizes[0]
    return np.where(is_hidden, np.float16(-math.inf), np.float16(0))


def _attention(row: Row, q: HostArray, k: HostArray, v: HostArray) -> tuple[Any, HostArray]:
    heads, queries = sample_indices(row.heads.queries, 2), sample_indices(row.sizes[0], 32)
    results = []
    for head in heads:
        shared = head * row.heads.keys // row.heads.queries
        keys, values = (t[0, shared].astype(np.float64) for t in (k, v))
        scores = q[0, head, queries].astype(np.float64) @ keys.T / math.sqrt(row.heads.size)
        results.append(
            _softmax(scores + causal_mask(row, queries) if row.causal else scores) @ values
        )
    return (0, *np.ix_(heads, queries)), np.stack(results)


def _experts(row: Row, x: HostArray, w: HostArray, chosen: HostArray) -> tuple[Any, HostArray]:
    tokens, columns = sample_indices(row.sizes[0], 8), sample_indices(row.sizes[1], 32)
    exact = [
        [
            FORMATS[row.dtype].values(w[expert, columns]) @ x[token, 0].astype(float)
            for expert in own
        ]
        for token, own in zip(tokens, chosen[tokens], strict=True)
    ]
    return np.ix_(tokens, np.arange(row.experts.chosen), columns), np.array(exact)


def _conv2d(filter: Filter, x: HostArray, w: HostArray) -> tuple[Any, HostArray]:
    padded = np.pad(x[0], [(0, 0), *[(filter.padding,) * 2] * 2])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (1, 2))
    windows = windows[:, :: filter.stride, :: filter.stride]
    channels, ys, xs = (sample_indices(size, 16) for size in (len(w), *windows.shape[1:3]))
    taps, sampled = w[channels].astype(float), windows[:, ys[:, None], xs].astype(float)
    if filter.is_depthwise:
        exact = np.einsum("crs,cyxrs->cyx", taps[:, 0], sampled[channels])
    else:
        exact = np.tensordot(taps, sampled, ((1, 2, 3), (0, 3, 4)))
    return (0, *np.ix_(channels, ys, xs)), exact
