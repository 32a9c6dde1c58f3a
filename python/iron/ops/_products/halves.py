"""f32 activations as f16, for fast calls. Each row is scaled, so that none overflows."""

from ... import _api as iron
from .._bits import excess_over_f16, two_to_the
from .._common import Tensor, Tile, is_quantised

M, K = iron.dims("M K")


@iron.func
def wants_halves(x: Tensor, w: Tensor) -> bool:
    return x.dtype is iron.f32 and (is_quantised(w) or w.dtype is iron.f16) and iron.is_fast()


@iron.func
def store_halves(row: Tensor, halves: Tensor, size: int) -> Tile:
    """Returns the power of two by which `halves` must be multiplied to give `row`."""
    peaks = iron.zeros(size)
    for k in range(0, row.shape[0], size):
        peaks = iron.fmax(peaks, abs(iron.load(row, k, size)))
    excess = excess_over_f16(peaks.max())
    factor = two_to_the(-excess)
    for k in range(0, row.shape[0], size):
        iron.store(halves, k, (iron.load(row, k, size) * factor).astype(iron.f16))
    return two_to_the(excess)


@iron.kernel(typical={"M": (8, 4096), "K": (512, 16384)}, divisible={"M": None})
def halve_rows(
    x: iron.In[iron.f32, M, K],
    halves: iron.Out[iron.f16, M, K],
    scales: iron.Out[iron.f32, M],
    BK: iron.Tune[2048, 1024, 4096],
) -> None:
    row = iron.grid(M)
    scales[row] = store_halves(x[row], halves[row], BK)
