"""x @ w.T, with a bias and an activation."""

import iron

from . import _references
from ._activations import Activation
from ._common import FLOATS, OUT, O, T, W, retuned
from ._int8 import linear_in_bytes, wants_bytes
from ._products import is_quantised, row_product, tile_product
from ._splitting import (
    FEW_ROWS,
    Splits,
    add_parts,
    finish,
    goes_by_rows,
    part_count,
    part_of_sum,
    state_cost,
)

M, N, K, S = iron.dims("M N K S")


@iron.kernel
def linear_tiles(
    x: iron.In[T, M, K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[O, S, M, N],
    BM: iron.Tune[128, 64, 256, 32],
    BN: iron.Tune[128, 64, 256, 32, 112],
    BK: iron.Tune[64, 32, 16, 128],
) -> None:
    i, j, part = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN), S)
    state_cost(M * N * K, x, w, out)
    acc = tile_product(x, w, (i * BM, j * BN), part_of_sum(part, S, K), (BM, BN, BK))
    finish(acc, bias, activation, out[part], i * BM, j * BN)


linear_strips = retuned(
    linear_tiles, "linear_strips", BM=(32, 16, 64), BN=(64, 32, 128, 16), BK=(128, 64, 32, 256)
)


@iron.kernel
def linear_rows(
    x: iron.In[T, M, K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[O, M, N],
    BM: iron.Tune[1, 2, 4, 8],
    BN: iron.Tune[4, 2, 8, 1, 16],
    BK: iron.Tune[1024, 512, 2048, 256, 4096],
) -> None:
    i, j = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN))
    state_cost(M * N * K, x, w, out)
    sums = row_product(x, w, (i * BM, j * BN), (BM, BN, BK))
    finish(sums, bias, activation, out, i * BM, j * BN)


linear_codes = retuned(
    linear_rows, "linear_codes", BM=(1, 2, 4), BN=(16, 8, 4, 2), BK=(1024, 2048, 512, 4096)
)


@iron.cases(
    _references.linear,
    tests=[
        {"M": 1, "N": 37, "K": 1100, "bias": True},
        {"T": iron.bf16, "M": (2, 5), "N": 70, "K": 72, "activation": "silu"},
        {"T": iron.f32, "M": 9, "N": 33, "K": 1030, "bias": True, "activation": "gelu"},
        {"M": 67, "N": 35, "K": 41, "out_dtype": iron.f32},
        {"W": "q4_k", "M": 2, "N": 21, "K": 512, "bias": True},
        {"W": "q8_0", "M": 19, "N": 37, "K": 96, "out_dtype": iron.f32},
    ],
    benchmarks=[
        *({"T": dtype, "M": 4096, "N": 4096, "K": 4096} for dtype in FLOATS),
        *({"M": rows, "N": 14336, "K": 4096} for rows in (1, 32, 512)),
        *({"W": "q4_0", "M": rows, "N": 14336, "K": 4096} for rows in (1, 32, 512)),
    ],
    tolerance=_references.weight_tolerance,
    independent=[M, N],
)
@iron.op
def linear(
    x: iron.In[T, iron.batch(M), K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[OUT, iron.batch(M), N],
    SPLITS: Splits,
) -> None:
    """`activation(x @ w.T + bias)`, summed in f32 and rounded once."""
    if wants_bytes(w):
        linear_in_bytes(x, w, bias, activation, out)
        return
    if goes_by_rows(SPLITS, M):
        (linear_codes if is_quantised(w) else linear_rows)(x, w, bias, activation, out)
        return
    kernel, height = (linear_strips, 32) if M <= FEW_ROWS else (linear_tiles, 128)
    parts = part_count(SPLITS, M * N, iron.cdiv(M, height) * iron.cdiv(N, 2 * FEW_ROWS), K)
    if parts > 1:
        sums = iron.scratch((parts, M, N), iron.f32)
        kernel(x, w, None, None, sums)
        add_parts(sums, bias, activation, out)
    else:
        kernel(x, w, bias, activation, out[None])
