"""Sequences cut into chunks. A row of a batch is one sequence, or several that are packed."""

from typing import Any

from ... import _api as iron
from .._common import Tensor, Tile


@iron.func
def sequence_count(cu_seqlens: Tensor | None, rows: Any) -> Any:
    return rows if cu_seqlens is None else cu_seqlens.shape[0] - 1


@iron.func
def check_sequences(
    cu_seqlens: Tensor | None, rows: Any, states: tuple[Tensor | None, ...]
) -> None:
    if cu_seqlens is not None:
        iron.require(rows == 1, "with cu_seqlens, the sequences are packed in a batch of one")
        iron.require(cu_seqlens.shape[0] >= 2, "cu_seqlens needs a start and at least one end")
    for state in states:
        if state is not None:
            count = sequence_count(cu_seqlens, rows)
            iron.require(state.shape[0] == count, "there must be one state for each sequence")


@iron.func
def slot_count(cu_seqlens: Tensor | None, length: Any, size: int) -> Any:
    """Enough for a row's chunks wherever its sequences end, and at least one a sequence."""
    if cu_seqlens is None:
        return max(iron.cdiv(length, size), 1)
    return length // size + cu_seqlens.shape[0] - 1


@iron.func
def span_of(
    cu_seqlens: Tensor | None, sequence: Tile, length: Tile, size: int
) -> tuple[Any, Any, Tile, Any]:
    """A sequence's row, where in it the sequence starts and ends, and its first slot."""
    if cu_seqlens is None:
        return sequence, 0, length, 0
    start = iron.minimum(iron.maximum(cu_seqlens[sequence], 0), length)
    end = iron.minimum(iron.maximum(cu_seqlens[sequence + 1], start), length)
    return 0, start, end, start // size + sequence


@iron.func
def chunk_in(
    cu_seqlens: Tensor | None, row: Any, slot: Tile, length: Tile, size: int
) -> tuple[Tile, Tile, Tile, Tile]:
    """A slot's sequence, its start and end, and where in it the chunk begins, maybe past it."""
    sequence = row
    if cu_seqlens is not None:
        sequence, beyond = 0, cu_seqlens.shape[0] - 1
        while beyond - sequence > 1:
            middle = (sequence + beyond) // 2
            if span_of(cu_seqlens, middle, length, size)[3] <= slot:
                sequence = middle
            else:
                beyond = middle
    _, start, end, first_slot = span_of(cu_seqlens, sequence, length, size)
    return sequence, start, end, (slot - first_slot) * size
