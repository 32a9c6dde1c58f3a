"""Entries that work on each element alone."""

from collections.abc import Callable
from typing import Any

from ... import _api as iron
from ..._jit.adapting import adapted_op
from ..._jit.op import Op
from .. import _activations, _references
from .._common import FLOATS, T, Tensor, Tile
from . import references
from .broadcasting import joins_last_axes
from .sharing import NUMBER, in_place, read, tile_of, width_for, write

M, N, NA, NB = iron.dims("M N NA NB")
CAST = iron.dtype_var("out_dtype", *FLOATS, iron.i32, default=NUMBER)
BROADCAST = iron.maximum(NA, NB) * iron.minimum(iron.minimum(NA, NB), 1)

WIDTHS = (32, 256, 2048)
Width = iron.Const[*WIDTHS]
_APPROXIMATIONS = ("none", "tanh")


@iron.func
def plus(a: Tile, b: Tile) -> Tile:
    return a + b


@iron.func
def times(a: Tile, b: Tile) -> Tile:
    return a * b


@iron.func
def gated(gate: Tile, up: Tile) -> Tile:
    return _activations.silu(gate) * up


@iron.func
def strip_width(length: int) -> int:
    """Rows may span workgroups, so a width suits rows of up to four times as much."""
    return width_for(iron.cdiv(length, 4), WIDTHS)


@iron.func
def corner_of(tensor: Tensor, shape: tuple[int, int]) -> tuple[Tile, Tile]:
    j, i = iron.grid(iron.cdiv(tensor.shape[1], shape[1]), iron.cdiv(tensor.shape[0], shape[0]))
    return i * shape[0], j * shape[1]


@iron.func
def read_broadcast(tensor: Tensor, corner: tuple[Tile, Tile], shape: tuple[int, int]) -> Tile:
    column = read(tensor, (corner[0], 0), (shape[0], 1))
    return iron.where(tensor.shape[1] == 1, column, read(tensor, corner, shape))


@iron.kernel
def map_tiles(
    x: iron.In[NUMBER, M, N],
    function: _activations.Activation,
    width: Width,
    out: iron.Out[CAST, M, N],
) -> None:
    in_place(out, x)
    shape = tile_of(width)
    corner = corner_of(out, shape)
    tile = read(x, corner, shape)
    write(out, corner, tile if function is None else function(tile))


@iron.kernel
def combine_tiles(
    a: iron.In[NUMBER, M, NA],
    b: iron.In[NUMBER, M, NB],
    function: iron.Const[plus, times, gated],
    width: Width,
    out: iron.Out[NUMBER, M, N],
) -> None:
    in_place(out, a, b)
    shape = tile_of(width)
    corner = corner_of(out, shape)
    write(out, corner, function(read_broadcast(a, corner, shape), read_broadcast(b, corner, shape)))


@iron.func
def apply(function: object, x: Tensor, out: Tensor) -> None:
    in_place(out, x)
    map_tiles(x, function, strip_width(x.shape[1]), out=out)


@iron.func
def combine(function: object, a: Tensor, b: Tensor, out: Tensor) -> None:
    in_place(out, a, b)
    left, right = a.shape[1], b.shape[1]
    iron.require(left == right or left == 1 or right == 1, "the last axes must be equal, or one 1")
    combine_tiles(a, b, function, strip_width(out.shape[1]), out)


def _cases(reference: Any, *lengths: str, **settings: object) -> Callable[[Op], Op]:
    def case(dtype: object, rows: object, length: int) -> dict[str, object]:
        return {"T": dtype, "M": rows, **dict.fromkeys(lengths, length), **settings}

    return iron.cases(
        reference,
        tests=[case(iron.f16, (2, 5), 301)],
        benchmarks=[case(dtype, 16384, 4096) for dtype in (iron.f32, iron.f16)],
        independent=[M],
    )


@_cases(lambda a, b: a + b, "NA", "NB")
@adapted_op(joins_last_axes)
def add(
    a: iron.In[NUMBER, iron.batch(M), NA],
    b: iron.In[NUMBER, iron.batch(M), NB],
    out: iron.Out[NUMBER, iron.batch(M), BROADCAST],
) -> None:
    """`a + b`, broadcast as in NumPy."""
    combine(plus, a, b, out)


@_cases(lambda a, b: a * b, "NA", "NB")
@adapted_op(joins_last_axes)
def mul(
    a: iron.In[NUMBER, iron.batch(M), NA],
    b: iron.In[NUMBER, iron.batch(M), NB],
    out: iron.Out[NUMBER, iron.batch(M), BROADCAST],
) -> None:
    """`a * b`, broadcast as in NumPy."""
    combine(times, a, b, out)


@_cases(lambda gate, up: _references.ACTIVATIONS["silu"](gate) * up, "N")
@iron.op
def swiglu(
    gate: iron.In[T, iron.batch(M), N],
    up: iron.In[T, iron.batch(M), N],
    out: iron.Out[T, iron.batch(M), N],
) -> None:
    """`silu(gate) * up`, rounded once."""
    combine(gated, gate, up, out)


@_cases(lambda x: x, "N", out_dtype=iron.bf16)
@iron.op
def cast(x: iron.In[NUMBER, iron.batch(M), N], out: iron.Out[CAST, iron.batch(M), N]) -> None:
    """A copy in `out_dtype`."""
    apply(None, x, out)


@_cases(references.gelu, "N")
@iron.op
def gelu(
    x: iron.In[T, iron.batch(M), N],
    approximate: iron.Const[*_APPROXIMATIONS],
    out: iron.Out[T, iron.batch(M), N],
) -> None:
    """`x` times the normal distribution's cumulative probability at `x`."""
    apply(_activations.gelu_tanh if approximate == "tanh" else _activations.gelu, x, out)


@_cases(_references.ACTIVATIONS["silu"], "N")
@iron.op
def silu(x: iron.In[T, iron.batch(M), N], out: iron.Out[T, iron.batch(M), N]) -> None:
    """`x * sigmoid(x)`."""
    apply(_activations.silu, x, out)


@_cases(_references.ACTIVATIONS["sigmoid"], "N")
@iron.op
def sigmoid(x: iron.In[T, iron.batch(M), N], out: iron.Out[T, iron.batch(M), N]) -> None:
    """`1 / (1 + exp(-x))`."""
    apply(_activations.sigmoid, x, out)


@_cases(lambda x: _references.ACTIVATIONS["tanh"](x), "N")
@iron.op
def tanh(x: iron.In[T, iron.batch(M), N], out: iron.Out[T, iron.batch(M), N]) -> None:
    """The hyperbolic tangent."""
    apply(_activations.tanh, x, out)
