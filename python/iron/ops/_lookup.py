"""Rows of a table, decoded."""

import iron

from ._common import FLOATS

M, N, K = iron.dims("M N K")
TABLE = iron.dtype_var("W", *FLOATS, formats=True)
DECODED = iron.dtype_var("out_dtype", *FLOATS, default=TABLE)
INDEX = iron.dtype_var("I", iron.i32, iron.i64)


@iron.kernel
def dequantize(
    w: iron.In[TABLE, iron.batch(N), K],
    out: iron.Out[DECODED, iron.batch(N), K],
    BN: iron.Tune[8, 4, 16],
    BK: iron.Tune[512, 1024, 256],
) -> None:
    """The weights as floats."""
    j, i = iron.grid(iron.cdiv(K, BK), iron.cdiv(N, BN))
    iron.store(out, (i * BN, j * BK), iron.load(w, (i * BN, j * BK), (BN, BK), dtype=DECODED))


@iron.cases(
    lambda indices, w: w[indices],
    tests=[{"M": 5, "N": 40, "K": 77}, {"W": iron.bf16, "M": (2, 3), "N": 9, "K": 2100}],
    benchmarks=[{"M": 4096, "N": 32000, "K": 4096}],
    inputs=lambda rng, M, N: {"indices": rng.integers(0, N, M)},
)
@iron.kernel
def embedding(
    indices: iron.In[INDEX, iron.batch(M)],
    w: iron.In[TABLE, N, K],
    out: iron.Out[DECODED, iron.batch(M), K],
    BK: iron.Tune[2048, 1024, 512],
) -> None:
    """`w[indices]`. An index outside the table gives a row of zeros."""
    j, place = iron.grid(iron.cdiv(K, BK), M)
    row = iron.minimum(iron.maximum(indices[place], -1), N).astype(iron.i32)
    iron.store(out, (place, j * BK), iron.load(w, (row, j * BK), (1, BK), dtype=DECODED))
