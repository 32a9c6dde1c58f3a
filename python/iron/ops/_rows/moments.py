"""The mean and the spread of rows, right at any size and any distance from zero.

A row is multiplied by a *gain*, the power of two that keeps its squares within f32. If it is to be
centred it also loses its *pivot*, the part that all its elements share. That takes three more
reductions, so it is done only where plain sums turn out unsafe.
"""

import math

from ... import _api as iron
from .._common import T, Tensor, Tile
from .sharing import CHUNK, read

M, N, S = iron.dims("M N S")

GAIN, PIVOT, MEAN, SPREAD = range(4)
"""What is kept of a row or a chunk. The last three are in units of the gain."""
SIZE = 4
"""A further field, of chunks that are not `CHUNK` long."""
FIELDS = iron.dim("FIELDS", values=(SIZE, SIZE + 1))

_LEAST_NORMAL, _GREATEST_GAIN = 2.0**-126, 2.0**127
SAFE_VARIANCE = 2.0**64
"""Between this and its reciprocal, no sum of squares overflows, or loses a term that matters."""
_SAFE_MEAN = 16
"""In standard deviations. The rounding of a larger mean would show in the result."""
_CHUNKS_AT_ONCE = 256


@iron.func
def gain_for(rows: Tile, eps: Tile) -> Tile:
    """It brings each row's largest element near 1, or the root of eps if that is larger."""
    if T is iron.f16:
        return iron.full((rows.shape[0], 1), 1.0)  # Its squares always fit.
    largest = iron.fmax(iron.nanmax(abs(rows), axis=1, keepdims=True), iron.sqrt(abs(eps)))
    return (iron.maximum(254 - (largest.view(iron.i32) >> 23), 1) << 23).view(iron.f32)


@iron.func
def gain_of_rows(x: Tensor, row: Tile, eps: Tile, shape: tuple[int, int]) -> Tile:
    """`gain_for` the rows from `row` on, which are read in tiles of that shape."""
    peaks = iron.zeros(shape)
    if T is not iron.f16:
        for k in range(0, x.shape[1], shape[1]):
            peaks = iron.fmax(peaks, abs(iron.load(x, (row, k), shape, dtype=iron.f32)))
    return gain_for(peaks, eps)


@iron.func
def inverse_deviation(variance: Tile, eps: Tile, gain: Tile) -> Tile:
    """The gain of a huge row could take eps to zero, which a constant row would then divide by."""
    scaled = eps * iron.minimum(gain * gain, _GREATEST_GAIN)
    return iron.rsqrt(variance + iron.where(eps > 0, iron.maximum(scaled, _LEAST_NORMAL), scaled))


@iron.func
def _unpadded(rows: Tile, length: Tile, pad: float = 0.0) -> Tile:
    return iron.where(iron.arange(rows.shape[1]) < length, rows, pad)


@iron.func
def _sum_of_squares(rows: Tile) -> Tile:
    return (rows * rows).sum(axis=1, keepdims=True)


@iron.func
def _are_safe(mean: Tile, variance: Tile) -> Tile:
    is_in_range = (variance < SAFE_VARIANCE) & (variance > 1 / SAFE_VARIANCE)
    return (is_in_range & (mean * mean < variance * _SAFE_MEAN**2)).all()


@iron.func
def _measured(rows: Tile, length: Tile, eps: Tile, centred: bool) -> tuple[Tile, ...]:
    """The rows with their gains and without their pivots; and then what is kept of each."""
    gain, pivot = iron.full((rows.shape[0], 1), 1.0), iron.zeros((rows.shape[0], 1))
    if not centred:
        gain = gain_for(rows, eps)
        rows *= gain
        return rows, gain, pivot, pivot, _sum_of_squares(rows)
    total = rows.sum(axis=1, keepdims=True)
    if T is iron.f16:
        # Halves that are close have an exact sum, so a pivot can be taken out of it afterwards.
        pivot = (total / length).astype(T).astype(iron.f32)
        rows, total = rows - pivot, total - pivot * length
    mean = total / length
    squares = _sum_of_squares(_unpadded(rows - mean, length))
    if T is not iron.f16 and not _are_safe(mean, squares / length + eps):
        gain = gain_for(rows, eps)
        rows *= gain
        least = _unpadded(rows, length, math.inf).min(axis=1, keepdims=True)
        most = _unpadded(rows, length, -math.inf).max(axis=1, keepdims=True)
        pivot = iron.minimum(iron.maximum(least, 0.0), most)
        rows = _unpadded(rows - pivot, length)
        mean = rows.sum(axis=1, keepdims=True) / length
        squares = _sum_of_squares(_unpadded(rows - mean, length))
    return rows, gain, pivot, mean, squares


@iron.func
def normalised(rows: Tile, length: Tile, eps: Tile, centred: bool) -> Tile:
    """Whole rows over their root mean square, or if centred, their standard scores."""
    rows, gain, _, mean, squares = _measured(rows, length, eps, centred)
    return (rows - mean if centred else rows) * inverse_deviation(squares / length, eps, gain)


@iron.kernel
def norm_parts(
    x: iron.In[T, iron.batch(M), N],
    centred: iron.Const[False, True],
    eps: iron.f32,
    parts: iron.Out[iron.f32, iron.batch(M), 4, S],
) -> None:
    """A chunk's spread is its sum of squares about its mean."""
    part, row = iron.grid(S, M)
    chunk = read(x, (row, part * CHUNK), (1, CHUNK))
    fields = _measured(chunk, iron.minimum(N - part * CHUNK, CHUNK), eps, centred)[1:]
    for field, value in enumerate(fields):
        iron.store(parts[row], (field, part), value)


@iron.func
def _chunks_at(parts: Tensor, first: Tile, length: Tile, gain: Tile) -> tuple[Tile, ...]:
    """Some chunks' sizes, pivots, means and spreads, in units of their row's gain."""
    index = first + iron.arange(_CHUNKS_AT_ONCE)
    if FIELDS > SIZE:
        sizes = iron.load(parts[SIZE], first, _CHUNKS_AT_ONCE)
    else:
        sizes = iron.where(index < S - 1, CHUNK, iron.where(index < S, length - (S - 1) * CHUNK, 0))
    ratios = _ratio(gain, _gains_at(parts, first))
    pivots = iron.load(parts[PIVOT], first, _CHUNKS_AT_ONCE) * ratios
    means = iron.load(parts[MEAN], first, _CHUNKS_AT_ONCE) * ratios
    squares = iron.load(parts[SPREAD], first, _CHUNKS_AT_ONCE) * ratios * ratios
    return sizes.astype(iron.f32), pivots, means, squares


@iron.func
def _gains_at(parts: Tensor, first: Tile) -> Tile:
    return iron.load(parts[GAIN], first, _CHUNKS_AT_ONCE, pad=_GREATEST_GAIN)


@iron.func
def _ratio(lesser: Tile, greater: Tile) -> Tile:
    """Of powers of two, exactly, which a device's division need not be."""
    exponent = (lesser.view(iron.i32) >> 23) - (greater.view(iron.i32) >> 23) + 127
    return (iron.maximum(exponent, 0) << 23).view(iron.f32)


@iron.kernel
def norm_merge(
    parts: iron.In[iron.f32, iron.batch(M), FIELDS, S],
    length: iron.i32,
    eps: iron.f32,
    moments: iron.Out[iron.f32, iron.batch(M), 4],
) -> None:
    """A row's spread is one over its standard deviation."""
    BS, row = _CHUNKS_AT_ONCE, iron.grid(M)
    own, gains = parts[row], iron.full((BS,), _GREATEST_GAIN)
    for start in range(0, S, BS):
        gains = iron.minimum(gains, _gains_at(own, start))
    gain = gains.min()
    pivot = own[PIVOT, 0] * _ratio(gain, own[GAIN, 0])
    sums, squares = iron.zeros((BS,)), iron.zeros((BS,))
    for start in range(0, S, BS):
        sizes, pivots, means, _ = _chunks_at(own, start, length, gain)
        sums += sizes * (means - (pivot - pivots))
    mean = sums.sum() / length
    for start in range(0, S, BS):
        sizes, pivots, means, within = _chunks_at(own, start, length, gain)
        apart = means - (pivot - pivots) - mean
        squares += within + sizes * apart * apart
    spread = inverse_deviation(squares.sum() / length, eps, gain)
    for field, value in enumerate((gain, pivot, mean, spread)):
        moments[row, field] = value


@iron.func
def moments_of(x: Tensor, eps: float, centred: bool) -> object:
    """In an op, for rows of any length."""
    rows, length = x.shape[:-1], x.shape[-1]
    parts = iron.scratch((*rows, 4, iron.cdiv(length, CHUNK)), iron.f32)
    moments = iron.scratch((*rows, 4), iron.f32)
    norm_parts(x, centred, eps, parts)
    norm_merge(parts, length, eps, moments)
    return moments


@iron.func
def normalised_by(tile: Tile, moments: Tensor, rows: Tile) -> Tile:
    offsets = tile * moments[rows, GAIN] - moments[rows, PIVOT]
    return (offsets - moments[rows, MEAN]) * moments[rows, SPREAD]
