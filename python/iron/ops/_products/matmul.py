"""a @ b, by NumPy's rules."""

from typing import Any

import numpy as np

from ... import _api as iron
from ..._jit.adapting import Call, adapted_op, shape_of
from .._common import OUT, O, T, retuned
from .._cost import state_cost
from .._splitting import (
    FEW_ROWS,
    LAYERS,
    STRIPS,
    TILES,
    Splits,
    add_parts,
    goes_by_rows,
    part_count,
    part_of_sum,
)

B, M, N, K, S = iron.dims("B M N K S")


@iron.kernel(typical=TILES | {"B": (1, 4), "K": (64, 8192)})
def matmul_tiles(
    a: iron.In[T, B, M, K],
    b: iron.In[T, B, K, N],
    out: iron.Out[O, S, B, M, N],
    BM: iron.Tune[128, 64, 256, 32],
    BN: iron.Tune[128, 64, 256, 32],
    BK: iron.Tune[64, 32, 16],
) -> None:
    i, j, place = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN), B * S)
    state_cost(B * M * N * K, a, b, out)
    matrix, part = place // S, place % S
    first, end = part_of_sum(part, S, K)
    left, right = a[matrix], b[matrix]
    acc = iron.zeros((BM, BN))
    for k in range(first, end, BK):
        rows = iron.load(left, (i * BM, k), (BM, BK))
        acc = iron.dot(rows, iron.load(right, (k, j * BN), (BK, BN)), acc)
    iron.store(out[part, matrix], (i * BM, j * BN), acc.astype(O))


matmul_strips = retuned(
    matmul_tiles, "matmul_strips", STRIPS, BM=(32, 16, 64), BN=(64, 128, 32), BK=(128, 64, 32)
)


@iron.kernel(typical=LAYERS | {"B": (1, 4), "M": (1, 4), "S": (1, 16)})
def matmul_rows(
    a: iron.In[T, B, M, K],
    b: iron.In[T, B, K, N],
    out: iron.Out[O, S, B, M, N],
    BN: iron.Tune[64, 32, 128, 256],
    BK: iron.Tune[64, 32, 128, 16],
) -> None:
    row, j, place = iron.grid(M, iron.cdiv(N, BN), B * S)
    state_cost(B * M * N * K, a, b, out)
    matrix, part = place // S, place % S
    first, end = part_of_sum(part, S, K)
    left, right = a[matrix], b[matrix]
    sums = iron.zeros((BK, BN))
    for k in range(first, end, BK):
        factors = iron.load(left, (row, k), (1, BK)).T.astype(iron.f32)
        sums += factors * iron.load(right, (k, j * BN), (BK, BN)).astype(iron.f32)
    iron.store(out[part, matrix], (row, j * BN), sums.sum(axis=0, keepdims=True).astype(O))


def _takes_vectors(
    call: Call,
    /,
    a: Any = None,
    b: Any = None,
    out_dtype: object = None,
    out: Any = None,
    **others: object,
) -> Any:
    """One axis stands for a row on the left, and for a column on the right."""
    is_row, is_column = len(shape_of(a)) == 1, len(shape_of(b)) == 1
    if not (is_row or is_column):
        return call(a, b, out_dtype, out, **others)
    a, b = a[None] if is_row else a, b[:, None] if is_column else b
    # Any other `out` is left for the call to refuse.
    if hasattr(out, "shape") and (len(out.shape) > 0 or (is_row and is_column)):
        out = out[..., None if is_row else slice(None), None if is_column else slice(None)]
    if (made := call(a, b, out_dtype, out, **others)) is None:
        return None
    return made[..., 0 if is_row else slice(None), 0 if is_column else slice(None)]


@iron.cases(
    lambda a, b: np.matmul(a, b),
    tests=[
        {"B": 2, "M": 1, "N": 37, "K": 1100},
        {"T": iron.bf16, "B": (2, 2), "M": 9, "N": 40, "K": 72},
        {"T": iron.f32, "B": 1, "M": 67, "N": 35, "K": 41},
    ],
    benchmarks=[
        {"B": 1, "M": 4096, "N": 4096, "K": 4096},
        {"B": 32, "M": 512, "N": 512, "K": 128},
        {"B": 1, "M": 1, "N": 14336, "K": 4096},
    ],
    independent=[M, N],
)
@adapted_op(_takes_vectors)
def matmul(
    a: iron.In[T, iron.batch(B), M, K],
    b: iron.In[T, iron.batch(B), K, N],
    out: iron.Out[OUT, iron.batch(B), M, N],
    SPLITS: Splits,
) -> None:
    """`a @ b`, summed in f32 and rounded once. Leading axes broadcast."""
    if goes_by_rows(SPLITS, M):
        kernel, tiles = matmul_rows, M * iron.cdiv(N, 512)
    elif M <= FEW_ROWS:
        kernel, tiles = matmul_strips, iron.cdiv(M, 32) * iron.cdiv(N, 128)
    else:
        kernel, tiles = matmul_tiles, iron.cdiv(M, 128) * iron.cdiv(N, 128)
    parts = part_count(SPLITS, B * M * N, B * tiles, K) if B == 1 else 1
    if parts > 1:
        sums = iron.scratch((parts, 1, M, N), iron.f32)
        kernel(a, b, sums)
        add_parts(sums[:, 0], None, None, out[0])
    else:
        kernel(a, b, out[None])
