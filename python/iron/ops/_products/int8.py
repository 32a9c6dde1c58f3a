"""8-bit activations, quantised a row at a time, by the 4-bit weights of dq8ca_q4gsw."""

from ... import _api as iron
from ..._language.memory import load_parts
from .._activations import Activation
from .._common import O, OnRequest, T, Tensor, Tile, is_quantised, retuned
from .._cost import state_cost
from .._epilogue import G, activated, allow_in_place, store_gated
from .._splitting import BY_COLUMNS, FEW_ROWS, LAYERS

M, N, K = iron.dims("M N K")
CODED = iron.dtype_var("W", formats=True)

_SMALLEST_STEP = 2.0**-126


@iron.func
def wants_bytes(w: Tensor) -> bool:
    return is_quantised(w) and "total" in w.dtype.planes


@iron.kernel
def quantize_rows(
    x: iron.In[T, M, K],
    codes: iron.Out[iron.i8, M, K],
    steps: iron.Out[iron.f32, M],
    zeros: iron.Out[iron.f32, M],
    BK: iron.Tune[2048, 1024, 4096, 512],
) -> None:
    """x is about `(codes - zero) * step`. Codes are in the order of `_weight_bytes`."""
    row = iron.grid(M)
    lows, highs = iron.zeros((1, BK)), iron.zeros((1, BK))
    for k in range(0, K, BK):
        values = iron.load(x, (row, k), (1, BK), dtype=iron.f32)
        lows, highs = iron.minimum(lows, values), iron.maximum(highs, values)
    low = lows.min()
    exact_step = highs.max() / 255 - low / 255
    step = iron.maximum(exact_step, _SMALLEST_STEP)
    zero = iron.round(-128 - low / step)
    # A row of zeros must give zeros, however the zero point's correction rounds.
    steps[row], zeros[row] = iron.where(exact_step == 0, 0.0, step), zero
    for k in range(0, K, BK):
        values = iron.load(x, (row, k), (1, BK), dtype=iron.f32)
        levels = iron.minimum(iron.maximum(iron.round(values / step) + zero, -128), 127)
        ordered = levels.reshape(-1, 2, 4).transpose(0, 2, 1).reshape(1, BK)
        iron.store(codes, (row, k), ordered.astype(iron.i8))


@iron.func
def _weight_bytes(words: Tile) -> Tile:
    """16 times each code. A word's low nibbles come first: its codes 0 4 1 5, then 2 6 3 7."""
    raised = iron.where(iron.arange(2) == 0, words[..., None] << 4, words[..., None])
    return (raised & 0xF0F0F0F0 ^ 0x80808080).reshape(words.shape[0], -1).view(iron.i8)


@iron.kernel(typical=LAYERS | {"M": (FEW_ROWS + 1, 4096)}, divisible=BY_COLUMNS)
def int8_tiles(
    codes: iron.In[iron.i8, M, K],
    steps: iron.In[iron.f32, M],
    zeros: iron.In[iron.f32, M],
    w: iron.In[CODED, N, K],
    bias: iron.In[T, N] | None,
    activation: Activation,
    out: iron.Out[O, M, N],
    gate: OnRequest[G, M, N] | None,
    residual: OnRequest[O, M, N] | None,
    BM: iron.Tune[128, 64, 32],
    BN: iron.Tune[64, 128, 32],
    BK: iron.Tune[128, 64, 32],
) -> None:
    i, j = iron.grid(iron.cdiv(M, BM), iron.cdiv(N, BN))
    state_cost(M * N * K, codes, w, out, gate, residual)
    allow_in_place(residual, out)
    row, column, depth = i * BM, j * BN, min(BK, w.dtype.planes["scale"].per)
    acc = iron.zeros((BM, BN))
    for k in range(0, K, depth):
        a = iron.load(codes, (row, k), (BM, depth))
        b = _weight_bytes(iron.load(w.planes["codes"], (column, k // 8), (BN, depth // 8)))
        scale = load_parts(w, (column, k), (BN, 1))[1].reshape(1, BN)
        acc += iron.dot(a, b.T).astype(iron.f32) * scale
    totals = iron.load(w.planes["total"], (column, 0), (BN, 1)).view(iron.f32).T
    sums = acc / 16 - iron.load(zeros, row, BM)[:, None] * totals
    y = activated(sums * iron.load(steps, row, BM)[:, None], bias, activation, column)
    store_gated(y, out, gate, residual, (row, column))


int8_strips = retuned(
    int8_tiles, "int8_strips", {"M": (1, FEW_ROWS)}, BM=(16, 32, 64), BN=(64, 32, 128)
)


@iron.func
def linear_in_bytes(x: Tensor, products: tuple[tuple[object, ...], ...]) -> None:
    codes, rows = iron.scratch(x.shape, iron.i8), iron.scratch((2, x.shape[0]), iron.f32)
    quantize_rows(x, codes, rows[0], rows[1])
    kernel = int8_strips if x.shape[0] <= FEW_ROWS else int8_tiles
    for product in products:
        kernel(codes, rows[0], rows[1], *product)
