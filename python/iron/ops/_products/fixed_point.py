"""A few rows by quantised weights, in dots of bytes.

Each run of 32 activations becomes fixed point, with a step of its own: 16 bits, or 8 if fast.
"""

import math

from ... import _api as iron
from ..._language.packed_codes import PackedParts, load_packed, packed_like
from ..._language.quantised import LONGEST_GROUP as RUN
from ..._language.quantised import group_of
from .._bits import BIAS, MANTISSA_BITS, two_to_the
from .._common import Tensor, Tile, is_quantised
from .._rows.moments import gain_of_rows, inverse_deviation

_ROUNDER, _ROUNDER_BITS = 1.5 * 2**MANTISSA_BITS, 0x4B400000
"""A sum with it has a rounded integer in its low bits."""
_HEADROOM = 129 << MANTISSA_BITS - 14
"""Two signed bytes reach only 2**15 - 129. A peak that is any higher takes the next step up."""
_SPAN_WORDS = 16
"""The most that a thread takes side by side. Two runs save loads of narrow codes and of scales."""

type _Levels = tuple[tuple[Tile, ...], Tile, Tile]
"""Words for each byte of the levels, low first; each group's sum of levels; each run's step."""

LevelBytes = iron.Const[2, 1]


@iron.func
def level_bytes(x: Tensor, w: Tensor) -> int:
    """In an op: those that a call's activations get, or 0 if they stay floats."""
    if not (is_quantised(w) and w.dtype._has_integer_codes):
        return 0
    return 1 if iron.is_fast() else 0 if x.dtype is iron.f32 else 2


@iron.func
def _steps(runs: Tile, count: int) -> tuple[Tile, Tile]:
    """For levels of `count` bytes, and their inverses. A run that is not finite gets NaN."""
    # As bits, a NaN is the largest of all.
    peak = ((runs.view(iron.u32) << 1).max(axis=2, keepdims=True) >> 1).view(iron.f32)
    if count == 1:
        span = iron.maximum(peak, 2.0**-119)
        root = iron.rsqrt(span)  # A division is several times the work.
        step, inverse = span * (1 / 127), root * 127 * root
    else:  # A power of two keeps the larger values exact.
        top = peak.view(iron.i32) + _HEADROOM >> MANTISSA_BITS
        exponent = iron.maximum(top - 14, 1) - BIAS
        step, inverse = two_to_the(exponent), two_to_the(-exponent)
    return iron.where(peak < math.inf, step, math.nan), inverse


@iron.func
def _as_levels(a: Tile, w: Tensor, count: int) -> _Levels:
    rows, group = a.shape[0], group_of(w.dtype, RUN)
    runs = a.reshape(rows, -1, RUN)
    steps, inverses = _steps(runs, count)
    steps = steps.reshape(rows, 1, -1)
    # A low byte is signed too, so the high one rounds to the nearest.
    half = 0x80 * (count - 1)
    bits = iron.fma(runs, inverses, _ROUNDER + half).view(iron.u32)
    sums = bits.reshape(rows, -1, RUN // group, group).sum(axis=3)
    return packed_like(w, bits ^ half, count), sums, steps


@iron.func
def _run_products(x: _Levels, w: PackedParts) -> Tile:
    """`[rows of x, rows of w, runs]`."""
    (planes, sums, steps), (words, base, scale, offset) = x, w
    rows, (columns, runs, groups) = steps.shape[0], scale.shape
    words, dots = words.reshape(columns, -1, _SPAN_WORDS), iron.zeros((), iron.i32)
    for plane in planes[::-1]:
        products = iron.packed_dot(plane.reshape(rows, -1, _SPAN_WORDS)[:, None], words)
        products = products.reshape(rows, columns, -1).reshape(rows, columns, runs, -1)
        dots = dots * 256 + products.reshape(rows, columns, runs, groups, -1).sum(axis=4)
    excess = (_ROUNDER_BITS + 0x80 * (len(planes) - 1)) * (RUN // groups) % 2**32
    sums = (sums - excess).astype(iron.i32).astype(iron.f32)[:, None]
    terms = (dots.astype(iron.f32) + sums * base) * scale
    return (terms if offset is None else terms + sums * offset).sum(axis=3) * steps


@iron.func
def level_products(
    x: Tensor,
    weights: tuple[Tensor, Tensor | None],
    corner: tuple[Tile, Tile],
    sizes: tuple[int, int, int],
    count: int,
    norm: tuple[Tensor, Tile] | None = None,
) -> tuple[Tile, Tile | None]:
    """The tile at `corner` of `x @ w.T`, for one or two `weights` of one format.

    `norm` has the weight and the eps of an RMS norm that comes first. Its factor is applied last,
    so that no load waits for it.
    """
    (w, up), (row, column), (BM, BN, BK), K = weights, corner, sizes, x.shape[1]
    gain = None if norm is None else gain_of_rows(x, row, norm[1], (BM, BK))
    sums = others = iron.zeros((BM, BN, BK // RUN))
    squares = iron.zeros((BM, BK // 4))
    for k in range(0, K, BK):
        a = iron.load(x, (row, k), (BM, BK), dtype=iron.f32)
        factors = None if norm is None else iron.load(norm[0], k, BK, dtype=iron.f32)
        own = load_packed(w, (column, k), (BN, BK))
        other = None if up is None else load_packed(up, (column, k), (BN, BK))
        if factors is not None:
            a = a * gain
            squares += (a * a).reshape(BM, -1, 4).sum(axis=2)
            a = a * factors
        levels = _as_levels(a, w, count)
        sums += _run_products(levels, own)
        if other is not None:
            others += _run_products(levels, other)
    if norm is not None:
        factor = inverse_deviation(squares.sum(axis=1, keepdims=True) / K, norm[1], gain)
        factor = iron.where(K > 0, factor, 0)[:, :, None]
        sums, others = sums * factor, others * factor
    return sums.sum(axis=2), None if up is None else others.sum(axis=2)
