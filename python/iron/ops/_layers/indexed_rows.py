"""Rows that indices name, read or written, with other indices for each matrix."""

from typing import Any

import numpy as np

from ... import _api as iron
from ..._core.on_request import DTypeOnRequest
from ..._jit.adapting import adapted_op
from ..._jit.host_indices import rows_of
from .._attention.encoding import FORMATS
from .._attention.storing import store
from .._common import FLOATS, T, Tensor, Tile, is_quantised
from .._cost import bytes_of
from .._indices import INDEX, as_row
from .._rows.elementwise import Width, strip_width
from .._rows.sharing import NUMBER, tile_of, write

B, M, N, K = iron.dims("B M N K")
GATHERED = DTypeOnRequest("out_dtype", (*FLOATS, iron.i32), NUMBER, _usual="T")
TARGET = DTypeOnRequest("out_dtype", (*FLOATS, *FORMATS), _usual="T")

_ENCODED_WIDTH = 256
"""It holds whole pairs of every format's blocks."""


@iron.func
def _share(rows: Tensor, shape: tuple[int, int]) -> tuple[Tile, Tile, Tile]:
    """This workgroup's matrix, first index and first column."""
    j, i, matrix = iron.grid(iron.cdiv(K, shape[1]), iron.cdiv(M, shape[0]), B)
    iron.cost(flops=0, bytes=2 * bytes_of(rows))
    return matrix, i * shape[0], j * shape[1]


@iron.kernel
def gather_tiles(
    x: iron.In[NUMBER, B, N, K],
    indices: iron.In[INDEX, B, M],
    width: Width,
    out: iron.Out[GATHERED, B, M, K],
) -> None:
    shape = tile_of(width)
    matrix, first, column = _share(out, shape)
    rows = as_row(iron.load(indices[matrix], first, shape[0], pad=-1), N)
    write(out[matrix], (first, column), x[matrix][rows[:, None], column + iron.arange(width)])


@iron.kernel
def scatter_tiles(
    out: iron.InOut[TARGET, B, N, K],
    indices: iron.In[INDEX, B, M],
    x: iron.In[T, B, M, K],
    width: Width,
) -> None:
    shape = (4, width) if is_quantised(out) else tile_of(width)
    matrix, first, column = _share(x, shape)
    # Each row is a page, and the indices are their table.
    pages = out[matrix][:, None], M, indices[matrix], 0
    store(pages, first, column, iron.load(x[matrix], (first, column), shape))


def _scattered(out: Any, indices: Any, x: Any) -> Any:
    result = out.copy()
    np.put_along_axis(result, indices[..., None], x, axis=-2)
    return result


@iron.cases(
    lambda x, indices: np.take_along_axis(x, indices[..., None], axis=-2),
    tests=[{"B": 3, "M": 70, "N": 9, "K": 5}, {"T": iron.f32, "B": 2, "M": 5, "N": 9, "K": 1100}],
    benchmarks=[{"B": 1, "M": 4096, "N": 32000, "K": 4096}],
    inputs=lambda rng, B, M, N: {"indices": rng.integers(0, N, (B, M))},
)
@adapted_op(indices=rows_of("x", -2, "rows"))
def gather_rows(
    x: iron.In[NUMBER, iron.batch(B), N, K],
    indices: iron.In[INDEX, iron.batch(B), M],
    out: iron.Out[GATHERED, iron.batch(B), M, K],
) -> None:
    """`out[..., m, :] = x[..., indices[..., m], :]`."""
    gather_tiles(x, indices, strip_width(K), out=out)


@iron.cases(
    _scattered,
    tests=[{"B": 2, "M": 5, "N": 9, "K": 301}],
    benchmarks=[{"B": 1, "M": 4096, "N": 8192, "K": 4096}],
    inputs=lambda rng, B, M, N: {"indices": rng.random((B, N)).argsort(1)[:, :M]},
)
@adapted_op(indices=rows_of("out", -2, "rows"))
def scatter_rows(
    out: iron.InOut[TARGET, iron.batch(B), N, K],
    indices: iron.In[INDEX, iron.batch(B), M],
    x: iron.In[T, iron.batch(B), M, K],
) -> None:
    """`out[..., indices[..., m], :] = x[..., m, :]`, rounded or quantised."""
    scatter_tiles(out, indices, x, _ENCODED_WIDTH if is_quantised(out) else strip_width(K))
