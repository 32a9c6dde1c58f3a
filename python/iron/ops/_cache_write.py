"""New keys or values, put into attention's cache at a place that the device reads."""

from typing import Any

import iron

from . import _attention_references as references
from ._adapting import Call, adapted_kernel
from ._common import T
from ._indices import as_lengths

B, H, LQ, LK, LB, N = iron.dims("B H LQ LK LB N")


def _takes_any_start(
    call: Call, /, cache: Any = None, x: Any = None, start: Any = None, *args: Any, **kwargs: Any
) -> Any:
    return call(cache, x, as_lengths(start), *args, **kwargs)


@iron.cases(
    references.cache_write,
    tests=[{"B": 2, "H": 3, "LK": 9, "LQ": 4, "N": 40, "LB": 2}],
    inputs=lambda rng, LB, LK: {"start": rng.integers(0, LK, LB)},
)
@adapted_kernel(_takes_any_start)
def cache_write(
    cache: iron.InOut[T, B, H, LK, N],
    x: iron.In[T, B, H, LQ, N],
    start: iron.In[iron.i32, LB],
) -> None:
    """`cache[b, :, start[b]:][:, :length] = x[b]`. What would fall outside the cache is dropped."""
    iron.require(LB == 1 or LB == B, "start must have one place, or one for each batch item")
    tile, head, b = iron.grid(iron.cdiv(LQ, 16), H, B)
    first, place = tile * 16, min(max(start[b % LB], -LQ), LK)
    rows = cache[b, head, : max(place + LQ, 0)]
    for column in range(0, N, 64):
        iron.store(rows, (place + first, column), iron.load(x[b, head], (first, column), (16, 64)))
