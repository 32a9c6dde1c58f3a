"""New keys or values, put into attention's cache at a place that the device reads."""

from ... import _api as iron
from ..._jit.adapting import adapted_kernel
from ..._jit.host_indices import Indices, Shapes
from .._common import T
from . import references

B, H, LQ, LK, LB, N = iron.dims("B H LQ LK LB N")


def _starts_that_fit(shapes: Shapes) -> tuple[range, str]:
    room, length = shapes["cache"][2], shapes["x"][2]
    return range(room - length + 1), f"the {length} rows of x must lie within the {room} of cache"


@iron.cases(
    references.cache_write,
    tests=[{"B": 2, "H": 3, "LK": 9, "LQ": 4, "N": 40, "LB": 2}],
    inputs=lambda rng, LB, LK, LQ: {"start": rng.integers(0, LK - LQ + 1, LB)},
)
@adapted_kernel(start=Indices(_starts_that_fit, may_be_scalar=True))
def cache_write(
    cache: iron.InOut[T, B, H, LK, N],
    x: iron.In[T, B, H, LQ, N],
    start: iron.In[iron.i32, LB],
) -> None:
    """`cache[b, :, start[b]:][:, :length] = x[b]`. What falls outside the cache is dropped."""
    iron.require(LB == 1 or LB == B, "start must have one place, or one for each batch item")
    tile, head, b = iron.grid(iron.cdiv(LQ, 16), H, B)
    first, place = tile * 16, min(max(start[b % LB], -LQ), LK)
    rows = cache[b, head, : max(place + LQ, 0)]
    for column in range(0, N, 64):
        iron.store(rows, (place + first, column), iron.load(x[b, head], (first, column), (16, 64)))
