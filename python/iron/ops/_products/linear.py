"""x @ w.T, with an epilogue."""

from ... import _api as iron
from .. import _references
from .._activations import Activation
from .._common import FLOATS, OUT, O, OnRequest, T, Tensor, W, retuned
from .._cost import state_cost
from .._epilogue import G, activated, allow_in_place, stages, store_gated
from .._splitting import (
    BY_COLUMNS,
    FEW_ROWS,
    STRIPS,
    TILES,
    Splits,
    add_parts,
    goes_by_rows,
    part_count,
    part_of_sum,
)
from .halves import halve_rows, wants_halves
from .int8 import linear_in_bytes, wants_bytes
from .tiles import tile_product
from .vectors import by_vectors
from .weights import as_product, takes_weights

M, N, K, S = iron.dims("M N K S")
HALVES = iron.dtype_var("W", iron.f16, formats=True)


@iron.func
def _store_tile(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    activation: object,
    out: Tensor,
    gate: Tensor | None,
    residual: Tensor | None,
    scales: Tensor | None,
    sizes: tuple[int, int, int],
) -> None:
    BM, BN, _ = sizes
    i, j, part = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN), S)
    state_cost(M * N * K, x, w, out, gate, residual)
    allow_in_place(residual, out)
    acc = tile_product(x, w, (i * BM, j * BN), part_of_sum(part, S, K), sizes)
    if scales is not None:
        acc *= iron.load(scales, i * BM, BM)[:, None]
    own, before = out[part], None if residual is None else residual[part]
    store_gated(activated(acc, bias, activation, j * BN), own, gate, before, (i * BM, j * BN))


@iron.kernel(typical=TILES, divisible=BY_COLUMNS)
def linear_tiles(
    x: iron.In[T, M, K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[O, S, M, N],
    gate: OnRequest[G, M, N] | None,
    residual: OnRequest[O, S, M, N] | None,
    BM: iron.Tune[128, 64, 256, 32],
    BN: iron.Tune[128, 64, 256, 32, 112],
    BK: iron.Tune[64, 32, 16, 128],
) -> None:
    _store_tile(x, w, bias, activation, out, gate, residual, None, (BM, BN, BK))


@iron.kernel(typical=TILES, divisible=BY_COLUMNS)
def scaled_tiles(
    x: iron.In[iron.f16, M, K],
    w: iron.In[HALVES, N, K],
    bias: iron.In[iron.f32, N] | None,
    activation: Activation,
    out: iron.Out[O, S, M, N],
    gate: OnRequest[iron.f32, M, N] | None,
    residual: OnRequest[O, S, M, N] | None,
    scales: iron.In[iron.f32, M],
    BM: iron.Tune[128, 64, 256, 32],
    BN: iron.Tune[128, 64, 256, 32, 112],
    BK: iron.Tune[64, 32, 16, 128],
) -> None:
    """For f32 rows that `halve_rows` has rounded."""
    _store_tile(x, w, bias, activation, out, gate, residual, scales, (BM, BN, BK))


_STRIP_SIZES = {"BM": (32, 16, 64), "BN": (64, 32, 128, 16), "BK": (128, 64, 32, 256)}
linear_strips = retuned(linear_tiles, "linear_strips", STRIPS, **_STRIP_SIZES)
scaled_strips = retuned(scaled_tiles, "scaled_strips", STRIPS, **_STRIP_SIZES)


@iron.func
def _in_tiles(x: Tensor, scales: Tensor | None, *arguments: object) -> None:
    if scales is None:
        (linear_strips if M <= FEW_ROWS else linear_tiles)(x, *arguments)
    else:  # Sums in f16 could not hold scaled rows.
        (scaled_strips if M <= FEW_ROWS else scaled_tiles)(x, *arguments, scales, precision="exact")


@iron.func
def _by_tiles(
    x: Tensor,
    scales: Tensor | None,
    splits: int,
    w: Tensor,
    bias: Tensor | None,
    activation: object,
    out: Tensor,
    gate: Tensor | None,
    residual: Tensor | None,
) -> None:
    height = 32 if M <= FEW_ROWS else 128
    parts = part_count(splits, M * N, iron.cdiv(M, height) * iron.cdiv(N, 2 * FEW_ROWS), K)
    if parts > 1:
        sums = iron.scratch((parts, M, N), iron.f32)
        _in_tiles(x, scales, w, None, None, sums, None, None)
        add_parts(sums, bias, activation, out, gate, residual)
    else:
        before = None if residual is None else residual[None]
        _in_tiles(x, scales, w, bias, activation, out[None], gate, before)


@iron.cases(
    _references.linear,
    tests=[
        {"M": 1, "N": 37, "K": 1100, "bias": True},
        {"T": iron.bf16, "M": (2, 5), "N": 70, "K": 72, "activation": "silu"},
        {"T": iron.f32, "M": 9, "N": 33, "K": 1030, "bias": True, "activation": "gelu"},
        {"M": 67, "N": 35, "K": 41, "out_dtype": iron.f32},
        {"M": 2, "N": 21, "K": 72, "activation": "silu", "up": True, "residual": True},
        {"T": iron.f32, "W": iron.f16, "M": 19, "N": 21, "K": 72},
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
@takes_weights(as_product)
@iron.op
def linear(
    x: iron.In[T, iron.batch(M), K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[OUT, iron.batch(M), N],
    up: OnRequest[W, N, K] | None,
    gate: OnRequest[T, iron.batch(M), N] | None,
    residual: OnRequest[OUT, iron.batch(M), N] | None,
    SPLITS: Splits,
) -> None:
    """`residual + gate * activation(x @ w.T + bias) * (x @ up.T)`, in f32 and rounded once."""
    allow_in_place(residual, out)
    if wants_bytes(w):
        linear_in_bytes(x, stages(w, bias, activation, out, up, gate, residual))
    elif goes_by_rows(SPLITS, M):
        by_vectors(x, w, bias, activation, out, up, gate, residual)
    else:
        rows, scales = x, None
        if wants_halves(x, w):
            rows, scales = iron.scratch((M, K), iron.f16), iron.scratch(M, iron.f32)
            halve_rows(x, rows, scales)
        for product in stages(w, bias, activation, out, up, gate, residual):
            _by_tiles(rows, scales, SPLITS, *product)
