"""`linear` of a few rows, which uses no fragments."""

from ... import _api as iron
from .._activations import Activation
from .._common import O, OnRequest, T, Tensor, W, is_quantised, retuned
from .._cost import state_cost
from .._epilogue import activated, allow_in_place, store_gated
from .._splitting import BY_COLUMNS, LAYERS, VECTOR_ROWS
from .fixed_point import LevelBytes, level_bytes, level_products
from .tiles import row_product

M, N, K = iron.dims("M N K")


@iron.kernel(typical=LAYERS | {"M": (1, VECTOR_ROWS)}, divisible=BY_COLUMNS)
def linear_rows(
    x: iron.In[T, M, K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[O, M, N],
    up: OnRequest[W, N, K] | None,
    gate: OnRequest[T, M, N] | None,
    residual: OnRequest[O, M, N] | None,
    BM: iron.Tune[1, 2, 4, 8],
    BN: iron.Tune[4, 2, 8, 1, 16],
    BK: iron.Tune[1024, 512, 2048, 256, 4096],
) -> None:
    i, j = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN))
    state_cost(M * N * K * (1 if up is None else 2), x, w, out, up, gate, residual)
    allow_in_place(residual, out)
    corner = i * BM, j * BN
    y = activated(row_product(x, w, corner, (BM, BN, BK)), bias, activation, j * BN)
    if up is not None:
        y = y * row_product(x, up, corner, (BM, BN, BK))
    store_gated(y, out, gate, residual, corner)


linear_codes = retuned(
    linear_rows,
    "linear_codes",
    {"N": (512, 65536)},
    BM=(1, 2, 4),
    BN=(8, 16, 4, 2),
    BK=(2048, 1024, 512, 4096),
)
linear_runs = retuned(
    linear_rows,
    "linear_runs",
    {"M": (VECTOR_ROWS + 1, 12)},
    BM=(4, 3, 6, 8),
    BN=(8, 4, 16, 2),
    BK=(512, 1024, 256),
)


@iron.kernel(typical=LAYERS | {"M": (1, 1), "N": (512, 65536)}, divisible=BY_COLUMNS)
def linear_levels(
    x: iron.In[T, M, K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[O, M, N],
    up: OnRequest[W, N, K] | None,
    gate: OnRequest[T, M, N] | None,
    residual: OnRequest[O, M, N] | None,
    count: LevelBytes,
    norm: OnRequest[T, K] | None,
    eps: iron.f32,
    BM: iron.Tune[1],
    BN: iron.Tune[16, 8, 32, 4],
    BK: iron.Tune[1024, 2048, 512],
) -> None:
    i, j = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN))
    state_cost(M * N * K * (1 if up is None else 2), x, w, out, up, gate, residual, norm)
    allow_in_place(residual, out)
    corner, first = (i * BM, j * BN), None if norm is None else (norm, eps)
    sums, ups = level_products(x, (w, up), corner, (BM, BN, BK), count, first)
    y = activated(sums, bias, activation, j * BN)
    store_gated(y if ups is None else y * ups, out, gate, residual, corner)


level_pairs = retuned(linear_levels, "level_pairs", {"M": (2, 2)}, BM=(2,), BN=(16, 8, 32))
level_runs = retuned(
    linear_levels,
    "level_runs",
    {"M": (VECTOR_ROWS + 1, 12)},
    BM=(4, 3, 6, 8),
    BN=(16, 32, 8, 64),
    BK=(512, 1024, 2048),
)


@iron.func
def by_vectors(x: Tensor, w: Tensor, *epilogue: object) -> None:
    count = level_bytes(x, w)
    if count:
        kernel = linear_levels if M <= 1 else level_pairs if M <= VECTOR_ROWS else level_runs
        kernel(x, w, *epilogue, count, None, 0.0, precision="exact")
    else:
        vector_kernel = linear_codes if is_quantised(w) else linear_rows
        (vector_kernel if M <= VECTOR_ROWS else linear_runs)(x, w, *epilogue)
