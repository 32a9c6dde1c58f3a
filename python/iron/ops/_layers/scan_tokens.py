"""A selective scan a token at a time, with the state in registers.

A long sequence of small states is cut in parts, to fill the device. Each part is scanned from a
state of zeros, `scan_carry` works out where each really starts, and a second scan gives outputs.
"""

from typing import Any

from ... import _api as iron
from .._activations import silu
from .._common import O, OnRequest, T, Tensor, Tile
from .._epilogue import allow_in_place
from .._rows.sharing import read, width_for, write
from .scan_inputs import LARGEST_STATE, fields_of
from .sequences import sequence_count, span_of
from .states import MOST_TENSORS, count_present, initial_of

BATCH, L, H, P, N, NA, E, Q, S, Z, PARTS = iron.dims("BATCH L H P N NA E Q S Z PARTS")

WIDTHS = (16, 128, LARGEST_STATE)
"""Of the tiles that hold a channel's whole state."""


@iron.func
def _across_rows(x: Tensor, heads: tuple[Any, Any], channel: Any, by_heads: bool) -> Any:
    """Drops whichever of the first two axes a workgroup has only one index of."""
    return x[heads[0] : heads[1], channel] if by_heads else x[heads[0], channel:]


@iron.func
def _for_rows(x: Tensor, head: Tile, rows: int, by_heads: bool) -> Any:
    """What there is one of for each head."""
    return iron.load(x, head, rows) if by_heads else x[head]


@iron.kernel(typical={"BATCH": (1, 8), "L": (1, 2048), "groups": (1, 1), "parts": (1, 16)})
def scan_tokens(
    u: iron.In[T, BATCH, L, H, P],
    inputs: iron.In[iron.f32, BATCH, L, E],
    A: iron.In[iron.f32, H, NA],
    D: OnRequest[iron.f32, H] | None,
    z: OnRequest[T, BATCH, L, H, P] | None,
    cu_seqlens: OnRequest[iron.i32, Q] | None,
    initial_state: iron.In[iron.f32, Z, H, P, N] | None,
    state_indices: OnRequest[iron.i32, S] | None,
    groups: iron.i32,
    parts: iron.i32,
    size: iron.i32,
    width: iron.Const[*WIDTHS],
    by_heads: iron.Const[False, True],
    out: iron.Out[O, BATCH, L, H, P] | None,
    final_state: iron.Out[iron.f32, S, H, P, N] | None,
    decays: iron.Out[iron.f32, S, H, P, N] | None,
    ELEMENTS: iron.Tune[1024, 2048, 512],
) -> None:
    """A tile's rows are a head's channels, or with `by_heads`, one channel of a group's heads.

    Each part has states of its own. `decays` gets how much of the initial one is left.
    """
    rows, each = ELEMENTS // width, H // groups
    across, down = (P, iron.cdiv(each, rows)) if by_heads else (iron.cdiv(P, rows), each)
    place, group, slot = iron.grid(across * down, groups, sequence_count(cu_seqlens, BATCH) * parts)
    if final_state is not None:
        allow_in_place(initial_state, final_state)
    head = group * each + place // across * (rows if by_heads else 1)
    own = (head, (group + 1) * each), place % across * (1 if by_heads else rows), by_heads
    row, start, end, _ = span_of(cu_seqlens, slot // parts, L, 1)
    stride = iron.cdiv(end - start, parts)
    start += slot % parts * stride
    b, c, all_steps = fields_of(inputs[row], group, groups, size)

    rates = A[head, 0]
    if by_heads:
        rates = A[head + iron.arange(rows)[:, None], iron.minimum(iron.arange(width), NA - 1)]
    state, elapsed = iron.zeros((rows, width)), iron.zeros((rows,))
    if initial_state is not None:
        before = _across_rows(initial_of(initial_state, state_indices, slot), *own)
        state = iron.load(before, (0, 0), state.shape)
    for time in range(start, iron.minimum(start + stride, end)):
        x = read(_across_rows(u[row, time], *own), (0,), (rows,))
        steps = _for_rows(all_steps[time], head, rows, by_heads)
        state *= iron.exp(steps[..., None] * rates)
        state += (steps * x)[:, None] * iron.load(b, (time, 0), (1, width))
        elapsed += steps
        if out is not None:
            y = (state * iron.load(c, (time, 0), (1, width))).sum(axis=1)
            if D is not None:
                y += x * _for_rows(D, head, rows, by_heads)
            if z is not None:
                y *= silu(read(_across_rows(z[row, time], *own), (0,), (rows,)))
            write(_across_rows(out[row, time], *own), (0,), y)
    if final_state is not None:
        iron.store(_across_rows(final_state[slot], *own), (0, 0), state)
    if decays is not None:
        iron.store(_across_rows(decays[slot], *own), (0, 0), iron.exp(elapsed[:, None] * rates))


@iron.kernel
def scan_carry(
    decays: iron.In[iron.f32, S, PARTS, H, P, N],
    initial_state: iron.In[iron.f32, Z, H, P, N] | None,
    state_indices: iron.In[iron.i32, S] | None,
    states: iron.InOut[iron.f32, S, PARTS, H, P, N],
    final_state: iron.Out[iron.f32, S, H, P, N] | None,
) -> None:
    """`states` comes with what each part adds, and leaves with what each starts from."""
    shape = 32, WIDTHS[0]
    i, channel, sequence = iron.grid(iron.cdiv(H, shape[0]), P, S)
    if final_state is not None:
        allow_in_place(initial_state, final_state)
    corner, state = (i * shape[0], 0), iron.zeros(shape)
    if initial_state is not None:
        state = read(initial_of(initial_state, state_indices, sequence)[:, channel], corner, shape)
    for part in range(PARTS):
        added = read(states[sequence, part, :, channel], corner, shape)
        write(states[sequence, part, :, channel], corner, state)
        state = state * read(decays[sequence, part, :, channel], corner, shape) + added
    if final_state is not None:
        write(final_state[sequence, :, channel], corner, state)


@iron.kernel
def scan_outputs(
    sums: iron.In[iron.f32, BATCH, L, H, P],
    u: iron.In[T, BATCH, L, H, P],
    D: iron.In[iron.f32, H] | None,
    z: iron.In[T, BATCH, L, H, P] | None,
    cu_seqlens: iron.In[iron.i32, Q] | None,
    out: iron.Out[T, BATCH, L, H, P],
) -> None:
    """D and z, where the scan has no room for them."""
    BLOCK = 256
    j, time, row = iron.grid(iron.cdiv(H * P, BLOCK), L, BATCH)
    if cu_seqlens is not None and (time < cu_seqlens[0] or time >= cu_seqlens[Q - 1]):
        return
    channels = j * BLOCK + iron.arange(BLOCK)
    at = row, time, channels // P, channels % P
    y = sums[at]
    if D is not None:
        y += u[at] * D[channels // P]
    if z is not None:
        y *= silu(z[at].astype(iron.f32))
    out[at] = y.astype(T)


@iron.func
def scan_whole(
    operands: tuple[Any, ...],
    initial: tuple[Any, Any],
    groups: int,
    size: int,
    by_heads: bool,
    out: Tensor,
    final_state: Tensor | None,
) -> None:
    """In an op. `operands` and `initial` are the leading arguments of `scan_tokens`."""
    u, inputs, A, D, z, cu_seqlens = operands
    tiling = groups, 1, size, width_for(size, WIDTHS), by_heads
    if count_present(*operands, *initial, out, final_state) <= MOST_TENSORS:
        scan_tokens(*operands, *initial, *tiling, out, final_state)
    else:
        sums = iron.scratch(out.shape, iron.f32)
        scan_tokens(u, inputs, A, None, None, cu_seqlens, *initial, *tiling, sums, final_state)
        scan_outputs(sums, u, D, z, cu_seqlens, out)


@iron.func
def scan_in_parts(
    operands: tuple[Any, ...],
    initial: tuple[Any, Any],
    groups: int,
    size: int,
    parts: int,
    out: Tensor,
    final_state: Tensor | None,
) -> None:
    """Likewise, for states that fit the narrowest tile."""
    u, inputs, A, _, _, cu_seqlens = operands
    tiling = groups, parts, size, WIDTHS[0], True
    count, each = sequence_count(cu_seqlens, u.shape[0]), (*u.shape[2:], size)
    states = iron.scratch((count * parts, *each), iron.f32)
    decays = iron.scratch(states.shape, iron.f32)
    scan_tokens(u, inputs, A, None, None, cu_seqlens, None, None, *tiling, None, states, decays)
    by_parts = count, parts, *each
    scan_carry(decays.reshape(by_parts), *initial, states.reshape(by_parts), final_state)
    scan_tokens(*operands, states, None, *tiling, out)
