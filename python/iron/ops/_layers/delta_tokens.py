"""The gated delta rule a token at a time, for decoding. The state stays in registers."""

from typing import Any

from ... import _api as iron
from .._common import T, Tensor, Tile
from .._cost import state_cost
from .._epilogue import allow_in_place
from .._rows.sharing import read, width_for, write
from .sequences import sequence_count, span_of
from .states import FEW_TOKENS, MOST_TENSORS, count_present

B, L, H, HV, K, V, P, S, F = iron.dims("B L H HV K V P S F")

DEPTHS = (128, 256)
"""Of the tiles that hold whole keys."""


@iron.kernel
def delta_gates(
    g: iron.In[iron.f32, B, L, HV],
    beta: iron.In[T, B, L, HV],
    gates: iron.Out[iron.f32, B, L, HV, 2],
) -> None:
    """Makes two tensors one."""
    shape = 4, 64
    j, i, row = iron.grid(iron.cdiv(HV, shape[1]), iron.cdiv(L, shape[0]), B)
    corner = i * shape[0], j * shape[1]
    for field, source in enumerate((g, beta)):
        write(gates[row, :, :, field], corner, read(source[row], corner, shape))


@iron.func
def _vector(x: Tensor, first: Tile | int, length: int, axis: int) -> Tile:
    """As a column for axis 0, or as a row for axis 1."""
    tile = read(x, (first,), (length,))
    return tile[None] if axis else tile[:, None]


@iron.kernel(
    typical={"S": (1, 32), "B": (1, 32), "L": (1, FEW_TOKENS), "HV": (16, 64), "V": (64, 256)}
)
def delta_tokens(
    q: iron.In[T, B, L, H, K],
    k: iron.In[T, B, L, H, K],
    v: iron.In[T, B, L, HV, V],
    gates: iron.In[iron.f32, B, L, HV, F],
    beta: iron.In[T, B, L, HV] | None,
    scale: iron.f32,
    initial_state: iron.In[iron.f32, S, HV, K, V] | None,
    cu_seqlens: iron.In[iron.i32, P] | None,
    depth: iron.Const[*DEPTHS],
    keys_last: iron.Const[False, True],
    out: iron.Out[T, B, L, HV, V],
    final_state: iron.Out[iron.f32, S, HV, K, V] | None,
) -> None:
    """A workgroup owns some of the state's columns. `gates` has g, and beta if that is absent."""
    # Where a row is a run of memory, it takes more columns to fill a cache line.
    BV = (512 if keys_last else 2048) // depth
    j, head, sequence = iron.grid(iron.cdiv(V, BV), HV, sequence_count(cu_seqlens, B))
    if final_state is not None:
        allow_in_place(initial_state, final_state)
    state_cost(B * L * HV * V * 3 * K, q, k, v, initial_state, final_state, out)
    row, start, end, _ = span_of(cu_seqlens, sequence, L, 1)
    key_head, column = head // (HV // H), j * BV
    # The tile lies as the state does in memory.
    corner, shape = ((column, 0), (BV, depth)) if keys_last else ((0, column), (depth, BV))
    key_axis = int(keys_last)
    state = iron.zeros(shape)
    if initial_state is not None:
        before = initial_state[sequence, head]
        state = iron.load(before.T if keys_last else before, corner, shape)
    for time in range(start, end):
        query = _vector(q[row, time, key_head], 0, depth, key_axis)
        key = _vector(k[row, time, key_head], 0, depth, key_axis)
        value = _vector(v[row, time, head], column, BV, 1 - key_axis)
        rate = gates[row, time, head, 1] if beta is None else beta[row, time, head]
        state *= iron.exp(gates[row, time, head, 0])
        state += key * (rate * (value - (key * state).sum(axis=key_axis, keepdims=True)))
        write(out[row, time, head], (column,), (query * state).sum(axis=key_axis) * scale)
    if final_state is not None:
        after = final_state[sequence, head]
        iron.store(after.T if keys_last else after, corner, state)


@iron.func
def by_tokens(
    inputs: tuple[Any, ...],
    scale: float,
    states: tuple[Any, Any],
    cu_seqlens: Tensor | None,
    keys_last: bool,
    out: Tensor,
) -> None:
    """In an op."""
    q, k, v, g, beta = inputs
    gates, rates = g[..., None], beta
    if count_present(*inputs, *states, cu_seqlens, out) > MOST_TENSORS:
        gates, rates = iron.scratch((*g.shape, 2), iron.f32), None
        delta_gates(g, beta, gates)
    depth = width_for(k.shape[3], DEPTHS)
    delta_tokens(
        q, k, v, gates, rates, scale, states[0], cu_seqlens, depth, keys_last, out, states[1]
    )
