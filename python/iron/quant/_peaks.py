"""Whether weights survive the rounding to f16 that a product's tiles give them."""

from collections.abc import Iterable

import numpy as np

from .. import _api as iron
from .._runtime.array import Array
from ._codes import K, N

W = iron.dtype_var("W", formats=True)

_ROWS, _COLUMNS = 8, 256
_F16 = np.finfo(np.float16)


@iron.kernel
def row_peaks(w: iron.In[W, N, K], peaks: iron.Out[iron.f32, N]) -> None:
    """The largest finite magnitude in each row."""
    first = iron.grid(iron.cdiv(N, _ROWS)) * _ROWS
    largest = iron.zeros((_ROWS, _COLUMNS))
    for k in range(0, K, _COLUMNS):
        sizes = iron.abs(iron.load(w, (first, k), (_ROWS, _COLUMNS)))
        largest = iron.fmax(largest, iron.where(iron.isinf(sizes), 0, sizes))
    iron.store(peaks, first, iron.nanmax(largest, axis=1))


def suit_f16(peaks: Iterable[Array]) -> bool:
    """Of a matrix's rows. It does not if a weight would overflow, or if all would be denormal."""
    peak = max(each.numpy().max() for each in peaks)
    return bool(peak == 0 or _F16.smallest_normal <= peak <= _F16.max)
