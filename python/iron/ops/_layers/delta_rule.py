"""The gated delta rule, a chunk of tokens at a time.

A token decays the state, adds `outer(k, u)` with `u = beta * (v - k @ state)`, and outputs
`q @ state`. Each u depends on those before it, so a chunk's rows of u solve a triangular system.
Its matrix does not involve the state: `delta_chunks` inverts them all at once, and `delta_scan`
then carries the state from chunk to chunk with dots alone.
"""

import math

from ... import _api as iron
from ..._core.annotations import FlagOnRequest
from ..._jit.adapting import adapted_op
from ..._jit.host_indices import bounds_in
from .._common import T, Tensor, Tile, defaults, is_finite
from .._cost import state_cost
from .._epilogue import allow_in_place
from . import sequence_references
from .delta_tokens import DEPTHS, by_tokens
from .sequences import check_sequences, chunk_in, sequence_count, slot_count, span_of
from .states import FEW_TOKENS, copy_states

B, L, H, HV, K, V, P, S, Z = iron.dims("B L H HV K V P S Z")

_LEVELS = 5
_CHUNK = 2**_LEVELS
# A chunk's notes are two matrices, each token's decay from the start, and its decay to the end.
_SOLVER, _SCORES, _FROM_START, _TO_END = 0, _CHUNK, 2 * _CHUNK, 2 * _CHUNK + 1
_ROWS = _TO_END + 1


@iron.func
def _rows(x: Tensor, time: Tile, first: Tile, width: int) -> Tile:
    return iron.load(x, (time, first), (_CHUNK, width), dtype=iron.f32)


@iron.func
def _inverse(below: Tile) -> Tile:
    """Of the identity plus `below`, from ever larger diagonal blocks.

    A series in powers of `below` takes as many dots, but cancels badly when keys are alike.
    """
    apart = iron.arange(_CHUNK)[:, None] ^ iron.arange(_CHUNK)
    inverse = (apart == 0).astype(iron.f32) - iron.where(apart == 1, below, 0.0)
    for level in range(1, _LEVELS):
        inverse -= inverse @ (iron.where(apart >> level == 1, below, 0.0) @ inverse)
    return inverse


@iron.kernel
def delta_chunks(
    q: iron.In[T, B, L, H, K],
    k: iron.In[T, B, L, H, K],
    g: iron.In[iron.f32, B, L, HV],
    beta: iron.In[T, B, L, HV],
    cu_seqlens: iron.In[iron.i32, P] | None,
    notes: iron.Out[iron.f32, B, Z, HV, _ROWS, _CHUNK],
    BK: iron.Tune[32, 64, 16],
) -> None:
    head, slot, row = iron.grid(HV, Z, B)
    _, start, end, time = chunk_in(cu_seqlens, row, slot, L, _CHUNK)
    key_head = head // (HV // H)
    likeness, scores = iron.zeros((_CHUNK, _CHUNK)), iron.zeros((_CHUNK, _CHUNK))
    for first in range(0, K, BK):
        keys = _rows(k[row, start:end, key_head], time, first, BK)
        queries = _rows(q[row, start:end, key_head], time, first, BK)
        likeness, scores = iron.dot(keys, keys.T, likeness), iron.dot(queries, keys.T, scores)

    i, j = iron.arange(_CHUNK)[:, None], iron.arange(_CHUNK)
    logs = iron.load(g[row, start:end, head], time, _CHUNK)
    rates = iron.load(beta[row, start:end, head], time, _CHUNK, dtype=iron.f32)
    # Each stretch is summed afresh: a difference of running sums loses what follows a large g.
    later = iron.where(i > j, logs[:, None], 0.0)
    decays = iron.exp(later.cumsum(axis=0))
    own = notes[row, slot, head]
    iron.store(own, (_SCORES, 0), iron.where(i >= j, scores * decays, 0.0))
    iron.store(own[_TO_END], 0, iron.exp(later.sum(axis=0)))
    below = iron.where(i > j, rates[:, None] * likeness * decays, 0.0)
    # A dot would spread a NaN to earlier tokens, so it reaches the scan by its token's decay.
    is_sound = is_finite(below.sum(axis=1) + rates)
    iron.store(own[_FROM_START], 0, iron.where(is_sound, iron.exp(logs.cumsum()), math.nan))
    solver = _inverse(iron.where(is_sound[:, None], below, 0.0)) * iron.where(is_sound, rates, 0.0)
    iron.store(own, (_SOLVER, 0), solver)


@iron.kernel
def delta_scan(
    q: iron.In[T, B, L, H, K],
    k: iron.In[T, B, L, H, K],
    v: iron.In[T, B, L, HV, V],
    notes: iron.In[iron.f32, B, Z, HV, _ROWS, _CHUNK],
    scale: iron.f32,
    cu_seqlens: iron.In[iron.i32, P] | None,
    state: iron.InOut[iron.f32, S, HV, K, V],
    out: iron.Out[T, B, L, HV, V],
    BV: iron.Tune[32, 16, 64],
    BK: iron.Tune[64, 32, 128],
) -> None:
    """A workgroup owns some of the state's columns, which stay in memory so that any K fits."""
    j, head, sequence = iron.grid(iron.cdiv(V, BV), HV, S)
    state_cost(B * L * HV * V * (3 * K + 2 * _CHUNK), q, k, v, notes, state, out)
    row, start, end, slot = span_of(cu_seqlens, sequence, L, _CHUNK)
    key_head, column, memory = head // (HV // H), j * BV, state[sequence, head]
    queries, keys = q[row, start:end, key_head], k[row, start:end, key_head]
    for time in range(0, end - start, _CHUNK):
        recalled, y = iron.zeros((_CHUNK, BV)), iron.zeros((_CHUNK, BV))
        for first in range(0, K, BK):
            band = iron.load(memory, (first, column), (BK, BV))
            recalled = iron.dot(_rows(keys, time, first, BK), band, recalled)
            y = iron.dot(_rows(queries, time, first, BK), band, y)

        own = notes[row, slot + time // _CHUNK, head]
        from_start = iron.load(own[_FROM_START], 0, _CHUNK)[:, None]
        errors = _rows(v[row, start:end, head], time, column, BV) - from_start * recalled
        token = iron.arange(_CHUNK)[:, None]
        is_spoilt = token >= iron.where(is_finite(errors), _CHUNK, token).min(axis=0)
        updates = _rows(own, _SOLVER, 0, _CHUNK) @ iron.where(is_spoilt, 0.0, errors)
        y = iron.dot(_rows(own, _SCORES, 0, _CHUNK), updates, from_start * y)
        y, updates = iron.where(is_spoilt, math.nan, y), iron.where(is_spoilt, math.nan, updates)
        iron.store(out[row, start:end, head], (time, column), (y * scale).astype(T))

        updates *= iron.load(own[_TO_END], 0, _CHUNK)[:, None]
        for first in range(0, K, BK):
            band = iron.load(memory, (first, column), (BK, BV)) * own[_FROM_START, _CHUNK - 1]
            band = iron.dot(_rows(keys, time, first, BK).T, updates, band)
            iron.store(memory, (first, column), band)


_QWEN3_NEXT = {"T": iron.bf16, "H": 16, "HV": 32, "K": 128, "V": 128}
_STEP = {"B": 1, "L": 1, "S": 1, "initial_state": True, "final_state": True}


@iron.cases(
    sequence_references.gated_delta_rule,
    tests=[
        {"B": 2, "L": 70, "H": 1, "HV": 2, "K": 24, "V": 20},
        _STEP | {"H": 1, "HV": 2, "K": 24, "V": 20},
    ],
    benchmarks=[_QWEN3_NEXT | {"B": 1, "L": 4096}, _QWEN3_NEXT | _STEP],
    inputs=sequence_references.delta_rule_inputs,
)
@defaults(scale=lambda K: max(K, 1) ** -0.5)
@adapted_op(cu_seqlens=bounds_in("q", 1, "tokens"))
def gated_delta_rule(
    q: iron.In[T, B, L, H, K],
    k: iron.In[T, B, L, H, K],
    v: iron.In[T, B, L, HV, V],
    g: iron.In[iron.f32, B, L, HV],
    beta: iron.In[T, B, L, HV],
    scale: iron.f32,
    initial_state: iron.In[iron.f32, S, HV, K, V] | None,
    cu_seqlens: iron.In[iron.i32, P] | None,
    out: iron.Out[T, B, L, HV, V],
    final_state: iron.Out[iron.f32, S, HV, K, V] | None,
    keys_last: FlagOnRequest[False, True],
) -> None:
    """Linear attention whose state decays by `exp(g)` and learns v from k at the rate beta."""
    if final_state is not None:
        allow_in_place(initial_state, final_state)
    check_sequences(cu_seqlens, B, (initial_state, final_state))
    iron.require(H > 0 and HV % max(H, 1) == 0, "the heads of v must be a multiple of those of k")
    count = sequence_count(cu_seqlens, B)
    if FEW_TOKENS * count >= B * L and DEPTHS[-1] >= K:
        states = initial_state, final_state
        by_tokens((q, k, v, g, beta), scale, states, cu_seqlens, keys_last, out)
        return
    notes = iron.scratch((B, slot_count(cu_seqlens, L, _CHUNK), HV, _ROWS, _CHUNK), iron.f32)
    delta_chunks(q, k, g, beta, cu_seqlens, notes)
    state = final_state
    if state is None or keys_last:
        state = iron.scratch((count, HV, K, V), iron.f32)
    copy_states(initial_state, None, state)
    delta_scan(q, k, v, notes, scale, cu_seqlens, state, out)
    if final_state is not None and keys_last:
        copy_states(state.transpose(0, 1, 3, 2), None, final_state.transpose(0, 1, 3, 2))
