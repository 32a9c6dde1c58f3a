"""The selective scan of Mamba and Mamba-2.

Where a head has one rate of decay, a chunk of tokens is a masked attention of C on B, plus what the
state gives. That takes dots alone. Other calls go a token at a time.
"""

import math
from typing import Any

from ... import _api as iron
from ..._jit.adapting import Call, adapted_op, as_array
from ..._jit.host_indices import bounds_in, rows_of
from .._activations import silu
from .._common import OnRequest, T, is_finite
from .._cost import state_cost
from .._epilogue import allow_in_place
from .._rows.sharing import read, write
from . import sequence_references
from .scan_inputs import LARGEST_STATE, fields_of, packed_inputs
from .scan_tokens import WIDTHS, scan_in_parts, scan_whole
from .sequences import check_sequences, sequence_count, span_of
from .states import FEW_TOKENS, copy_states

BATCH, L, H, P, G, N, NA, E, Q, S, Z = iron.dims("BATCH L H P G N NA E Q S Z")

_CHUNK = 32
_FEWEST_CHANNELS = 8
"""Of a head that has workgroups to itself."""
_SHORTEST_PART, _FEWEST_PARTS = 32, 4
"""Fewer would not repay the second scan."""


@iron.kernel(typical={"H": (24, 256), "P": (64, 128), "N": (64, 256), "groups": (1, 1)})
def scan_chunks(
    u: iron.In[T, BATCH, L, H, P],
    inputs: iron.In[iron.f32, BATCH, L, E],
    A: iron.In[iron.f32, H, 1],
    D: iron.In[iron.f32, H] | None,
    z: iron.In[T, BATCH, L, H, P] | None,
    cu_seqlens: iron.In[iron.i32, Q] | None,
    groups: iron.i32,
    state: iron.InOut[iron.f32, S, H, P, N],
    out: iron.Out[T, BATCH, L, H, P],
    BP: iron.Tune[32, 64, 16],
    BN: iron.Tune[32, 64, 16],
) -> None:
    """A workgroup owns some of a head's channels, whose states stay in memory."""
    block, head, sequence = iron.grid(iron.cdiv(P, BP), H, S)
    state_cost(BATCH * L * H * P * (2 * N + _CHUNK), u, inputs, z, state, out)
    row, start, end, _ = span_of(cu_seqlens, sequence, L, _CHUNK)
    b, c, all_steps = fields_of(inputs[row, start:end], head // (H // groups), groups, N)
    channel, memory = block * BP, state[sequence, head]
    i, j = iron.arange(_CHUNK)[:, None], iron.arange(_CHUNK)
    for time in range(0, end - start, _CHUNK):
        steps = iron.load(all_steps[:, head], time, _CHUNK)
        logs = iron.where(j < end - start - time, steps * A[head, 0], 0.0)
        # Stretches are summed afresh: a difference of running sums loses what follows a large step.
        later = iron.where(i > j, logs[:, None], 0.0)
        x = read(u[row, start:end, head], (time, channel), (_CHUNK, BP))
        driven = x * steps[:, None]
        lasting, kept = driven * iron.exp(later.sum(axis=0))[:, None], iron.exp(logs.sum())
        y, scores = iron.zeros((_CHUNK, BP)), iron.zeros((_CHUNK, _CHUNK))
        for first in range(0, N, BN):
            keys = iron.load(b, (time, first), (_CHUNK, BN))
            queries = iron.load(c, (time, first), (_CHUNK, BN))
            band = iron.load(memory, (channel, first), (BP, BN))
            y, scores = iron.dot(queries, band.T, y), iron.dot(queries, keys.T, scores)
            iron.store(memory, (channel, first), iron.dot(lasting.T, keys, band * kept))

        scores = iron.where(i >= j, scores * iron.exp(later.cumsum(axis=0)), 0.0)
        # A dot would spread a NaN to earlier tokens.
        is_spoilt = i >= iron.where(is_finite(driven), _CHUNK, i).min(axis=0)
        y *= iron.exp(logs.cumsum())[:, None]
        y = iron.where(is_spoilt, math.nan, iron.dot(scores, iron.where(is_spoilt, 0.0, driven), y))
        if D is not None:
            y += x * D[head]
        if z is not None:
            y *= silu(read(z[row, start:end, head], (time, channel), y.shape))
        write(out[row, start:end, head], (time, channel), y)


def _takes_a_vector(
    call: Call,
    /,
    u: object = None,
    delta: object = None,
    A: object = None,
    *rest: Any,
    **named: Any,
) -> Any:
    if (rates := as_array(A)) is not None and rates.ndim == 1:
        A = rates[:, None]
    return call(u, delta, A, *rest, **named)


_MAMBA = {"BATCH": 1, "H": 5120, "P": 1, "G": 1, "N": 16, "NA": 16, "delta_softplus": True}
_MAMBA2 = {"BATCH": 1, "H": 80, "P": 64, "G": 1, "N": 128, "NA": 1, "delta_softplus": True}
_STEP = {"L": 1, "S": 1, "Z": 1, "initial_state": True, "final_state": True}


@iron.cases(
    sequence_references.selective_scan,
    tests=[
        _MAMBA | {"L": 133, "H": 37, "N": 13, "NA": 13, "D": True, "z": True},
        _MAMBA2 | {"T": iron.bf16, "L": 45, "H": 4, "P": 19, "G": 2, "N": 21, "delta_bias": True},
        _MAMBA2 | _STEP | {"T": iron.f32, "H": 3, "P": 19, "N": 70},
    ],
    benchmarks=[model | step for model in (_MAMBA2, _MAMBA) for step in ({"L": 2048}, _STEP)],
    inputs=sequence_references.selective_scan_inputs,
)
@adapted_op(
    _takes_a_vector,
    cu_seqlens=bounds_in("u", 1, "tokens"),
    state_indices=rows_of("initial_state", 0, "states"),
)
def selective_scan(
    u: iron.In[T, BATCH, L, H, P],
    delta: iron.In[T, BATCH, L, H],
    A: iron.In[iron.f32, H, NA],
    B: iron.In[T, BATCH, L, G, N],
    C: iron.In[T, BATCH, L, G, N],
    D: OnRequest[iron.f32, H] | None,
    z: OnRequest[T, BATCH, L, H, P] | None,
    delta_bias: iron.In[iron.f32, H] | None,
    delta_softplus: iron.Const[False, True],
    initial_state: iron.In[iron.f32, Z, H, P, N] | None,
    cu_seqlens: OnRequest[iron.i32, Q] | None,
    out: iron.Out[T, BATCH, L, H, P],
    final_state: iron.Out[iron.f32, S, H, P, N] | None,
    state_indices: OnRequest[iron.i32, S] | None,
    PARTS: iron.Tune[16, 1],
) -> None:
    """A state that decays by `exp(delta * A)`, gains `delta * outer(u, B)` and is read by C."""
    if state_indices is None:
        if final_state is not None:
            allow_in_place(initial_state, final_state)
        check_sequences(cu_seqlens, BATCH, (initial_state, final_state))
    else:
        iron.require(initial_state is not None, "state_indices needs initial_state")
        check_sequences(cu_seqlens, BATCH, (state_indices, final_state))
    iron.require(G > 0 and H % max(G, 1) == 0, "the groups of B and C must divide the heads")
    iron.require(NA == 1 or NA == N, "A must have one column, or one for each of B's")
    iron.require(N <= LARGEST_STATE, f"a channel's state holds at most {LARGEST_STATE} numbers")
    operands = u, packed_inputs(delta, B, C, delta_bias, delta_softplus), A, D, z, cu_seqlens
    initial, count = (initial_state, state_indices), sequence_count(cu_seqlens, BATCH)
    length = BATCH * L // max(count, 1)
    parts = min(length // _SHORTEST_PART, PARTS)
    if NA == 1 and P >= _FEWEST_CHANNELS:
        if length <= FEW_TOKENS:
            scan_whole(operands, initial, G, N, False, out, final_state)
            return
        state = iron.scratch((count, H, P, N), iron.f32) if final_state is None else final_state
        copy_states(*initial, state)
        scan_chunks(*operands, G, state, out)
    elif parts >= _FEWEST_PARTS and WIDTHS[0] >= N:
        scan_in_parts(operands, initial, G, N, parts, out, final_state)
    else:
        scan_whole(operands, initial, G, N, True, out, final_state)
