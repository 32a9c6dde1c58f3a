"""Rotary position embedding."""

from ... import _api as iron
from ..._jit.adapting import adapted_op
from ..._jit.host_indices import ANY_I32, Indices, Shapes, rows_of
from .._common import OnRequest, T, Tensor, Tile, defaults
from .._cost import bytes_of
from .._indices import INDEX, as_row
from . import references
from .angles import angles_at, geometric_rates, given_rates
from .moments import gain_for, inverse_deviation
from .sharing import in_place, read, width_for, write

B, H, L, D, P = iron.dims("B H L D P")
S = iron.dim("S", values=(2, 1))
"""The kernels see a head as two halves, or else as one stretch of interleaved pairs."""

_WIDTHS = (32, 64, 256)
"""In pairs."""
_PAIRS = 1024
_ENOUGH_WORKGROUPS = 1024


@iron.func
def read_pairs(head: Tensor, row: Tile, shape: tuple[int, int]) -> tuple[Tile, Tile]:
    """The first and the second of each pair."""
    if S == 2:
        return read(head[:, 0], (row, 0), shape), read(head[:, 1], (row, 0), shape)
    pairs = read(head[:, 0], (row, 0), (shape[0], 2 * shape[1])).reshape(*shape, 2)
    is_first = iron.arange(2) == 0
    return iron.where(is_first, pairs, 0.0).sum(2), iron.where(is_first, 0.0, pairs).sum(2)


@iron.func
def write_pairs(head: Tensor, row: Tile, first: Tile, second: Tile) -> None:
    if S == 1:
        pairs = iron.where(iron.arange(2) == 0, first[:, :, None], second[:, :, None])
        write(head[:, 0], (row, 0), pairs.reshape(first.shape[0], -1))
    else:
        write(head[:, 0], (row, 0), first)
        write(head[:, 1], (row, 0), second)


@iron.func
def share(x: Tensor, heads: Tile, width: int) -> tuple[Tile, Tile, Tile]:
    """This workgroup's sequence, first head and first row."""
    sequences, all_heads, length, _, _ = x.shape
    group, i, sequence = iron.grid(
        iron.cdiv(all_heads, heads), iron.cdiv(length, _PAIRS // width), sequences
    )
    iron.cost(flops=bytes_of(x), bytes=2 * bytes_of(x))
    return sequence, group * heads, i * (_PAIRS // width)


@iron.func
def positions_from(positions: Tensor | None, sequence: Tile, row: Tile, width: int) -> Tile:
    if positions is None:
        return row + iron.arange(_PAIRS // width)[:, None]
    return iron.load(positions[sequence], row, _PAIRS // width)[:, None]


@iron.func
def turn_heads(
    x: Tensor, row: Tile, cos: Tile, sin: Tile, weight: Tensor | None, eps: Tile, out: Tensor
) -> None:
    if weight is not None:
        weights = read_pairs(weight, 0, (1, cos.shape[1]))
    for head in range(x.shape[0]):
        a, b = read_pairs(x[head], row, cos.shape)
        if weight is not None:
            gain = gain_for(iron.fmax(abs(a), abs(b)), eps)
            a, b = a * gain, b * gain
            squares = (a * a + b * b).sum(axis=1, keepdims=True)
            factor = inverse_deviation(squares / (x.shape[2] * x.shape[3]), eps, gain)
            a, b = a * factor * weights[0], b * factor * weights[1]
        write_pairs(out[head], row, a * cos - b * sin, b * cos + a * sin)


@iron.kernel
def rope_by_angles(
    x: iron.In[T, B, H, L, S, D],
    positions: iron.In[INDEX, B, L] | None,
    base: iron.f32,
    frequencies: iron.In[iron.f32, S * D // 2] | None,
    weight: iron.In[T, 1, S, D] | None,
    eps: iron.f32,
    heads: iron.i32,
    width: iron.Const[*_WIDTHS],
    out: iron.Out[T, B, H, L, S, D],
) -> None:
    """A workgroup works out the angles of some positions once, and turns several `heads`."""
    in_place(out, x)
    sequence, first, row = share(x, heads, width)
    if frequencies is None:
        rates = geometric_rates(base, S * D // 2, width)
    else:
        rates = given_rates(iron.load(frequencies, 0, width))
    angles = angles_at(positions_from(positions, sequence, row, width), rates)
    source, target = x[sequence, first : first + heads], out[sequence, first : first + heads]
    turn_heads(source, row, iron.cos(angles), iron.sin(angles), weight, eps, target)


@iron.kernel
def rope_by_tables(
    x: iron.In[T, B, H, L, S, D],
    positions: iron.In[INDEX, B, L] | None,
    cos: iron.In[iron.f32, B, P, S * D // 2],
    sin: iron.In[iron.f32, B, P, S * D // 2],
    weight: iron.In[T, 1, S, D] | None,
    eps: iron.f32,
    heads: iron.i32,
    width: iron.Const[*_WIDTHS],
    out: iron.Out[T, B, H, L, S, D],
) -> None:
    in_place(out, x)
    sequence, first, row = share(x, heads, width)
    if positions is None:
        c = iron.load(cos[sequence], (row, 0), (_PAIRS // width, width))
        s = iron.load(sin[sequence], (row, 0), (_PAIRS // width, width))
    else:
        rows = as_row(positions_from(positions, sequence, row, width), P)
        c, s = cos[sequence, rows, iron.arange(width)], sin[sequence, rows, iron.arange(width)]
    source, target = x[sequence, first : first + heads], out[sequence, first : first + heads]
    turn_heads(source, row, c, s, weight, eps, target)


def _known_positions(shapes: Shapes) -> tuple[range, str]:
    return rows_of("cos", -2, "rows").allowed(shapes) if "cos" in shapes else ANY_I32


@iron.cases(
    references.rope,
    tests=[
        {"B": 2, "H": 3, "L": 19, "D": 80, "positions": True},
        {
            "T": iron.bf16,
            "B": 1,
            "H": 2,
            "L": 35,
            "D": 64,
            "interleaved": True,
            "norm_weight": True,
        },
    ],
    benchmarks=[
        {"B": 1, "H": 32, "L": 8192, "D": 128},
        *({"B": 1, "H": 32, "L": length, "D": 64, "positions": True} for length in (512, 1)),
    ],
)
@defaults(base=10000.0, eps=1e-6)
@adapted_op(positions=Indices(_known_positions))
def rope(
    x: iron.In[T, iron.batch(B), H, L, D],
    positions: iron.In[INDEX, iron.batch(B), L] | None,
    base: iron.f32,
    interleaved: iron.Const[False, True],
    frequencies: OnRequest[iron.f32, D // 2] | None,
    cos: OnRequest[iron.f32, iron.batch(B), P, D // 2] | None,
    sin: OnRequest[iron.f32, iron.batch(B), P, D // 2] | None,
    norm_weight: OnRequest[T, D] | None,
    eps: iron.f32,
    out: iron.Out[T, iron.batch(B), H, L, D],
) -> None:
    """Turns pair `i` of each head by `position * base ** (-2 * i / D)`.

    `frequencies` replace the powers of `base`; `cos` and `sin` are tables with a row a position.
    With `norm_weight`, each head goes through `rms_norm` first.
    """
    in_place(out, x)
    iron.require((cos is None) == (sin is None), "cos and sin go together")
    iron.require(cos is None or frequencies is None, "pass frequencies or cos and sin, not both")
    iron.require(D % 2 == 0 and 2 * _WIDTHS[-1] >= D, "the head size must be even, and at most 512")
    if cos is not None and positions is None:
        iron.require(P >= L, "cos and sin need a row for each position")
    width = width_for(D // 2, _WIDTHS)
    heads = max(min(B * H * iron.cdiv(L, _PAIRS // width) // _ENOUGH_WORKGROUPS, H), 1)
    # As an axis, the second half's distance gets the runtime's test of alignment.
    halves = (1, D) if interleaved else (2, D // 2)
    x, out = x.reshape(B, H, L, *halves), out.reshape(B, H, L, *halves)
    weight = None if norm_weight is None else norm_weight.reshape(1, *halves)
    if cos is None:
        rope_by_angles(x, positions, base, frequencies, weight, eps, heads, width, out)
    else:
        rope_by_tables(x, positions, cos, sin, weight, eps, heads, width, out)
