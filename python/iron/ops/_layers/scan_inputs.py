"""A selective scan's B, C and steps, packed in a row of f32 for each token.

A scan may have 13 tensors, and a kernel only eight. Packing also takes each softplus once, where
every thread that holds a part of a head's state would repeat it.
"""

from typing import Any

from ... import _api as iron
from .._common import T, Tensor, Tile
from .._rows.sharing import read, write

BATCH, L, H, G, N, E = iron.dims("BATCH L H G N E")

LARGEST_STATE = 256


@iron.func
def _aligned(length: Any) -> Any:
    return iron.cdiv(length, 4) * 4


@iron.func
def fields_of(inputs: Tensor, group: Tile, groups: Tile, length: Tile) -> tuple[Any, ...]:
    """A group's B and C, which zeros align, and the steps of all heads."""
    width = _aligned(length)
    b, c, steps = 2 * group * width, (2 * group + 1) * width, 2 * groups * width
    return inputs[:, b : b + width], inputs[:, c : c + width], inputs[:, steps:]


@iron.kernel
def scan_inputs(
    delta: iron.In[T, BATCH, L, H],
    B: iron.In[T, BATCH, L, G, N],
    C: iron.In[T, BATCH, L, G, N],
    delta_bias: iron.In[iron.f32, H] | None,
    delta_softplus: iron.Const[False, True],
    inputs: iron.Out[iron.f32, BATCH, L, E],
) -> None:
    shape = BL, BH = 4, LARGEST_STATE
    j, i, row = iron.grid(G + iron.cdiv(H, BH), iron.cdiv(L, BL), BATCH)
    b, c, all_steps = fields_of(inputs[row], j, G, N)
    time, head = i * BL, (j - G) * BH
    if j < G:
        write(b, (time, 0), read(B[row, :, j], (time, 0), shape))
        write(c, (time, 0), read(C[row, :, j], (time, 0), shape))
    else:
        steps = read(delta[row], (time, head), shape)
        if delta_bias is not None:
            steps += iron.load(delta_bias, head, BH)
        if delta_softplus:
            steps = iron.maximum(steps, 0.0) + iron.log1p(iron.exp(-abs(steps)))
        write(all_steps, (time, head), steps)


@iron.func
def packed_inputs(
    delta: Tensor, B: Tensor, C: Tensor, delta_bias: Tensor | None, delta_softplus: bool
) -> Any:
    """In an op."""
    (rows, length, heads), (groups, size) = delta.shape, B.shape[2:]
    inputs = iron.scratch((rows, length, 2 * groups * _aligned(size) + _aligned(heads)), iron.f32)
    scan_inputs(delta, B, C, delta_bias, delta_softplus, inputs)
    return inputs
