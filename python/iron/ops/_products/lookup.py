"""Rows of a table, decoded. In tuning files, each kernel has the name of its op."""

from ... import _api as iron
from ..._jit.adapting import adapted_op
from ..._jit.host_indices import rows_of
from .._common import FLOATS, tuned_as
from .._indices import INDEX, row_from
from .weights import as_rows, takes_weights

M, N, K = iron.dims("M N K")
TABLE = iron.dtype_var("W", *FLOATS, formats=True)
DECODED = iron.dtype_var("out_dtype", *FLOATS, default=TABLE)


@tuned_as("dequantize")
@iron.kernel(divisible={"N": None})
def decode_tiles(
    w: iron.In[TABLE, N, K],
    out: iron.Out[DECODED, N, K],
    BN: iron.Tune[8, 4, 16],
    BK: iron.Tune[512, 1024, 256],
) -> None:
    j, i = iron.grid(iron.cdiv(K, BK), iron.cdiv(N, BN))
    iron.store(out, (i * BN, j * BK), iron.load(w, (i * BN, j * BK), (BN, BK), dtype=DECODED))


@iron.cases(
    lambda w: w,
    tests=[
        {"W": "q4_k", "N": (2, 5), "K": 768},
        {"W": "mxfp4", "N": 11, "K": 96, "out_dtype": iron.bf16},
    ],
    benchmarks=[{"W": "q4_0", "N": 14336, "K": 4096, "out_dtype": iron.f16}],
    independent=[N],
)
@takes_weights(as_rows)
@tuned_as("dequantize_op")
@iron.op
def dequantize(
    w: iron.In[TABLE, iron.batch(N), K], out: iron.Out[DECODED, iron.batch(N), K]
) -> None:
    """The weights as floats."""
    decode_tiles(w, out=out)


@tuned_as("embedding")
@iron.kernel(typical={"base": (0, 0)}, divisible={"M": None, "N": "base"})
def table_rows(
    indices: iron.In[INDEX, M],
    w: iron.In[TABLE, N, K],
    out: iron.Out[DECODED, M, K],
    base: iron.i32,
    BK: iron.Tune[2048, 1024, 512],
) -> None:
    """A piece of a call has the rows from `base` on. The first writes zeros for all others."""
    j, place = iron.grid(iron.cdiv(K, BK), M)
    row = row_from(indices[place], base, N)
    if base == 0 or row < N:
        iron.store(out, (place, j * BK), iron.load(w, (row, j * BK), (1, BK), dtype=DECODED))


@iron.cases(
    lambda indices, w: w[indices],
    tests=[
        {"M": 5, "N": 40, "K": 77},
        {"W": iron.bf16, "M": (2, 3), "N": 9, "K": 2100},
        {"W": "q6_k", "M": 4, "N": 9, "K": 512},
    ],
    benchmarks=[{"M": 4096, "N": 32000, "K": 4096}],
    inputs=lambda rng, M, N: {"indices": rng.integers(0, N, M)},
)
@takes_weights(as_rows)
@tuned_as("embedding_op")
@adapted_op(indices=rows_of("w", 0, "rows"))
def embedding(
    indices: iron.In[INDEX, iron.batch(M)],
    w: iron.In[TABLE, N, K],
    out: iron.Out[DECODED, iron.batch(M), K],
) -> None:
    """`w[indices]`. On the device, an index outside the table gives a row of zeros."""
    table_rows(indices, w, out=out, base=0)
