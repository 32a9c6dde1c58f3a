"""Larger images, by repeating pixels."""

from ... import _api as iron
from .._common import T

C, H, W, scale_factor = iron.dims("C H W scale_factor")


@iron.cases(
    lambda x, scale_factor: x.repeat(scale_factor, -2).repeat(scale_factor, -1),
    tests=[
        {"C": (2, 3), "H": 19, "W": 70, "scale_factor": 2},
        {"T": iron.f32, "C": (1, 2), "H": 5, "W": 7, "scale_factor": 3},
    ],
    benchmarks=[{"C": (1, 256), "H": 256, "W": 256, "scale_factor": 2}],
    tolerance=0,
)
@iron.kernel
def upsample_nearest(
    x: iron.In[T, iron.batch(C), H, W],
    scale_factor: iron.i32,
    out: iron.Out[T, iron.batch(C), H * scale_factor, W * scale_factor],
    BH: iron.Tune[16, 32, 8],
    BW: iron.Tune[128, 256, 64],
) -> None:
    """Each pixel becomes a square of `scale_factor` pixels a side."""
    iron.require(scale_factor >= 1, "scale_factor must be at least 1")
    j, i, channel = iron.grid(iron.cdiv(W * scale_factor, BW), iron.cdiv(H, BH), C)
    rows, columns = i * BH + iron.arange(BH), (j * BW + iron.arange(BW)) // scale_factor
    widened = x[channel, rows[:, None], columns]
    for copy in range(scale_factor):
        iron.store(out[channel, copy::scale_factor], (i * BH, j * BW), widened)
