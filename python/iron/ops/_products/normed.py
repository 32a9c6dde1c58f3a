"""An RMS norm and the product after it. For a few rows they are one launch."""

from ... import _api as iron
from .. import _references
from .._activations import Activation
from .._common import OUT, O, OnRequest, T, Tensor, Tile, W, defaults, is_quantised, retuned
from .._cost import state_cost
from .._epilogue import activated
from .._rows.moments import gain_of_rows, inverse_deviation
from .._rows.norms import rms_norm
from .._splitting import BY_COLUMNS, LAYERS, VECTOR_ROWS
from .fixed_point import level_bytes
from .int8 import wants_bytes
from .linear import linear
from .tiles import row_product
from .vectors import level_pairs, linear_levels
from .weights import as_normed_product, takes_weights

M, N, K = iron.dims("M N K")


@iron.func
def _norm_factors(x: Tensor, row: Tile, eps: Tile, shape: tuple[int, int]) -> tuple[Tile, Tile]:
    """A row is multiplied by both in turn, since their product may be out of range."""
    gain = gain_of_rows(x, row, eps, shape)
    squares = iron.zeros(shape)
    for k in range(0, K, shape[1]):
        values = iron.load(x, (row, k), shape, dtype=iron.f32) * gain
        squares += values * values
    return gain, inverse_deviation(squares.sum(axis=1, keepdims=True) / K, eps, gain)


@iron.kernel(typical=LAYERS | {"M": (1, VECTOR_ROWS)}, divisible=BY_COLUMNS)
def normed_rows(
    x: iron.In[T, M, K],
    norm: iron.In[T, K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    eps: iron.f32,
    out: iron.Out[O, M, N],
    up: OnRequest[W, N, K] | None,
    BM: iron.Tune[1, 2],
    BN: iron.Tune[4, 8, 2, 16],
    BK: iron.Tune[1024, 512, 2048, 4096],
) -> None:
    i, j = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN))
    state_cost(M * N * K * (1 if up is None else 2), x, norm, w, out, up)
    corner, sizes = (i * BM, j * BN), (BM, BN, BK)
    scaling = *_norm_factors(x, i * BM, eps, (BM, BK)), norm
    y = activated(row_product(x, w, corner, sizes, scaling), bias, activation, j * BN)
    if up is not None:
        y = y * row_product(x, up, corner, sizes, scaling)
    iron.store(out, corner, y.astype(O))


normed_codes = retuned(
    normed_rows, "normed_codes", {"N": (512, 65536)}, BN=(16, 8, 4), BK=(1024, 2048, 512, 4096)
)


@iron.cases(
    _references.rms_norm_linear,
    tests=[
        {"M": 1, "N": 37, "K": 1100, "bias": True},
        {"T": iron.f32, "W": "q4_0", "M": 2, "N": 21, "K": 96, "activation": "silu", "up": True},
        {"T": iron.f32, "M": (3, 3), "N": 35, "K": 41},
    ],
    benchmarks=[{"W": "q4_0", "M": rows, "N": 6144, "K": 4096} for rows in (1, 512)],
    tolerance=_references.normed_tolerance,
    independent=[M, N],
)
@takes_weights(as_normed_product)
@defaults(eps=1e-6)
@iron.op
def rms_norm_linear(
    x: iron.In[T, iron.batch(M), K],
    norm: iron.In[T, K],
    w: iron.In[W, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    eps: iron.f32,
    out: iron.Out[OUT, iron.batch(M), N],
    up: OnRequest[W, N, K] | None,
    FUSED: iron.Tune[True, False],
) -> None:
    """`linear(rms_norm(x, norm, eps), w, bias, activation, up=up)`."""
    if FUSED and not wants_bytes(w) and M <= VECTOR_ROWS:
        count = level_bytes(x, w)
        if count:
            epilogue = bias, activation, out, up, None, None
            (linear_levels if M <= 1 else level_pairs)(
                x, w, *epilogue, count, norm, eps, precision="exact"
            )
        else:
            kernel = normed_codes if is_quantised(w) else normed_rows
            kernel(x, norm, w, bias, activation, eps, out, up)
        return
    normalised = iron.scratch((M, K), T)
    rms_norm(x, norm, eps, out=normalised)
    linear(normalised, w, bias, activation, out=out, up=up)
