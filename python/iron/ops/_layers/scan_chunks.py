"""A selective scan a chunk of tokens at a time, where each head has one rate of decay.

A chunk's outputs are then a causal attention of C on B, plus what C reads from the state. The first
does not involve the state: `scan_scores` weighs all chunks at once, and `scan_chunks` then carries
the state from chunk to chunk with dots alone.
"""

import math
from typing import Any

from ... import _api as iron
from .._activations import silu
from .._common import T, Tensor, is_finite
from .._cost import state_cost
from .._rows.sharing import read, write
from .scan_inputs import fields_of
from .sequences import chunk_in, sequence_count, slot_count, span_of
from .states import copy_states

BATCH, L, H, P, N, E, Q, S, Z = iron.dims("BATCH L H P N E Q S Z")

_CHUNK = 32
# A chunk's notes are its scores, each token's decay from the start, and its weight at the end.
_FROM_START, _AT_END = _CHUNK, _CHUNK + 1
_ROWS = _AT_END + 1
_TYPICAL = {"BATCH": (1, 2), "H": (24, 256), "groups": (1, 1)}


@iron.kernel(typical=_TYPICAL | {"Z": (4, 128), "size": (64, 256)})
def scan_scores(
    inputs: iron.In[iron.f32, BATCH, L, E],
    A: iron.In[iron.f32, H],
    D: iron.In[iron.f32, H] | None,
    cu_seqlens: iron.In[iron.i32, Q] | None,
    groups: iron.i32,
    size: iron.i32,
    notes: iron.Out[iron.f32, BATCH, Z, H, _ROWS, _CHUNK],
) -> None:
    """A workgroup takes several heads of a group, which share the products of C and B."""
    BH, BN, each = 4, 32, H // groups
    blocks = iron.cdiv(each, BH)
    place, slot, row = iron.grid(groups * blocks, Z, BATCH)
    _, start, end, time = chunk_in(cu_seqlens, row, slot, L, _CHUNK)
    group, products = place // blocks, iron.zeros((_CHUNK, _CHUNK))
    b, c, all_steps = fields_of(inputs[row, start:end], group, groups, size)
    for first in range(0, size, BN):
        corner, shape = (time, first), (_CHUNK, BN)
        products = iron.dot(read(c, corner, shape), read(b, corner, shape).T, products)

    i, j, first = iron.arange(_CHUNK)[:, None], iron.arange(_CHUNK), place % blocks * BH
    for member in range(first, iron.minimum(first + BH, each)):
        head = group * each + member
        steps = iron.load(all_steps[:, head], time, _CHUNK)
        logs = iron.where(j < end - start - time, steps * A[head], 0.0)
        # Stretches are summed afresh: a difference of running sums loses what follows a large step.
        later = iron.where(i > j, logs[:, None], 0.0)
        scores = iron.where(i >= j, products * iron.exp(later.cumsum(axis=0)) * steps, 0.0)
        if D is not None:
            scores += iron.where(i == j, D[head], 0.0)
        own = notes[row, slot, head]
        iron.store(own, (0, 0), scores)
        iron.store(own[_FROM_START], 0, iron.exp(logs.cumsum()))
        iron.store(own[_AT_END], 0, iron.exp(later.sum(axis=0)) * steps)


@iron.kernel(typical=_TYPICAL | {"S": (1, 2), "P": (64, 128), "N": (64, 256)})
def scan_chunks(
    u: iron.In[T, BATCH, L, H, P],
    inputs: iron.In[iron.f32, BATCH, L, E],
    notes: iron.In[iron.f32, BATCH, Z, H, _ROWS, _CHUNK],
    z: iron.In[T, BATCH, L, H, P] | None,
    cu_seqlens: iron.In[iron.i32, Q] | None,
    groups: iron.i32,
    state: iron.InOut[iron.f32, S, H, P, N],
    out: iron.Out[T, BATCH, L, H, P],
    BP: iron.Tune[32, 64, 16],
    BN: iron.Tune[32, 16],
) -> None:
    """A workgroup owns some of a head's channels, whose states stay in memory."""
    j, head, sequence = iron.grid(iron.cdiv(P, BP), H, S)
    state_cost(BATCH * L * H * P * (2 * N + _CHUNK), u, inputs, notes, z, state, out)
    row, start, end, slot = span_of(cu_seqlens, sequence, L, _CHUNK)
    b, c, _ = fields_of(inputs[row, start:end], head // (H // groups), groups, N)
    channel, memory = j * BP, state[sequence, head]
    for time in range(0, end - start, _CHUNK):
        own, y = notes[row, slot + time // _CHUNK, head], iron.zeros((_CHUNK, BP))
        x = read(u[row, start:end, head], (time, channel), y.shape)
        lasting = x * iron.load(own[_AT_END], 0, _CHUNK)[:, None]
        for first in range(0, N, BN):
            band = iron.load(memory, (channel, first), (BP, BN))
            y = iron.dot(iron.load(c, (time, first), (_CHUNK, BN)), band.T, y)
            band *= own[_FROM_START, _CHUNK - 1]
            band = iron.dot(lasting.T, iron.load(b, (time, first), (_CHUNK, BN)), band)
            iron.store(memory, (channel, first), band)

        # A dot would spread a NaN to earlier tokens.
        token = iron.arange(_CHUNK)[:, None]
        is_spoilt = token >= iron.where(is_finite(x), _CHUNK, token).min(axis=0)
        y *= iron.load(own[_FROM_START], 0, _CHUNK)[:, None]
        y = iron.dot(iron.load(own, (0, 0), (_CHUNK, _CHUNK)), iron.where(is_spoilt, 0.0, x), y)
        if z is not None:
            y *= silu(read(z[row, start:end, head], (time, channel), y.shape))
        write(out[row, start:end, head], (time, channel), iron.where(is_spoilt, math.nan, y))


@iron.func
def scan_in_chunks(
    operands: tuple[Any, ...],
    initial: tuple[Any, Any],
    groups: int,
    size: int,
    out: Tensor,
    final_state: Tensor | None,
) -> None:
    """In an op, with the arguments of `scan_whole`."""
    u, inputs, A, D, z, cu_seqlens = operands
    (rows, length, heads, channels), state = u.shape, final_state
    slots = slot_count(cu_seqlens, length, _CHUNK)
    notes = iron.scratch((rows, slots, heads, _ROWS, _CHUNK), iron.f32)
    scan_scores(inputs, A[:, 0], D, cu_seqlens, groups, size, notes)
    if state is None:
        state = iron.scratch((sequence_count(cu_seqlens, rows), heads, channels, size), iron.f32)
    copy_states(*initial, state)
    scan_chunks(u, inputs, notes, z, cu_seqlens, groups, state, out)
