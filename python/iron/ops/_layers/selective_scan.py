"""The selective scan of Mamba and Mamba-2."""

from typing import Any

from ... import _api as iron
from ..._jit.adapting import Call, adapted_op, as_array
from ..._jit.host_indices import bounds_in, rows_of
from .._common import OnRequest, T
from .._epilogue import allow_in_place
from . import sequence_references
from .scan_chunks import scan_in_chunks
from .scan_inputs import LARGEST_STATE, packed_inputs
from .scan_tokens import WIDTHS, scan_in_parts, scan_whole
from .sequences import check_sequences
from .states import FEW_TOKENS

BATCH, L, H, P, G, N, NA, Q, S, Z = iron.dims("BATCH L H P G N NA Q S Z")

_FEWEST_CHANNELS = 8
"""Of a head that has workgroups to itself."""
_SHORTEST_PART, _FEWEST_PARTS = 32, 4
"""Fewer would not repay the second scan."""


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
    initial = initial_state, state_indices
    length = L if cu_seqlens is None else L // max(Q - 1, 1)
    parts = min(length // _SHORTEST_PART, PARTS)
    if NA == 1 and P >= _FEWEST_CHANNELS:
        if length <= FEW_TOKENS:
            scan_whole(operands, initial, G, N, False, out, final_state)
        else:
            scan_in_chunks(operands, initial, G, N, out, final_state)
    elif parts >= _FEWEST_PARTS and WIDTHS[0] >= N:
        scan_in_parts(operands, initial, G, N, parts, out, final_state)
    else:
        scan_whole(operands, initial, G, N, True, out, final_state)
