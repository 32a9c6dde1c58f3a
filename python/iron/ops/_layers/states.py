"""The matrix that a recurrent layer carries for each sequence and head."""

from typing import Any

from ... import _api as iron
from .._common import Tensor, Tile
from .._epilogue import allow_in_place

S, Z, H, M, N = iron.dims("S Z H M N")

FEW_TOKENS = 8
"""Up to this many a sequence are taken one by one, in less time than a chunk would need."""
MOST_TENSORS = 8
"""That a kernel can have on every device."""


@iron.func
def count_present(*tensors: Tensor | None) -> int:
    count = 0
    for tensor in tensors:
        count += tensor is not None
    return count


@iron.func
def initial_of(initial_state: Tensor, state_indices: Tensor | None, sequence: Tile) -> Any:
    """It reads as zeros if its index is outside the states."""
    return initial_state[sequence if state_indices is None else state_indices[sequence]]


@iron.kernel
def copy_states(
    initial_state: iron.In[iron.f32, Z, H, M, N] | None,
    state_indices: iron.In[iron.i32, S] | None,
    state: iron.Out[iron.f32, S, H, M, N],
) -> None:
    BM, BN = 16, 128
    i, head, sequence = iron.grid(iron.cdiv(M, BM), H, S)
    allow_in_place(initial_state, state)
    for column in range(0, N, BN):
        values = iron.zeros((BM, BN))
        if initial_state is not None:
            source = initial_of(initial_state, state_indices, sequence)
            values = iron.load(source[head], (i * BM, column), (BM, BN))
        iron.store(state[sequence, head], (i * BM, column), values)
