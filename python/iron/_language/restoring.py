"""Running the function that gives a block's bytes back."""

from collections.abc import Callable
from typing import NamedTuple

from .quantised import gather_fields
from .values import Tensor, Tile


class Restore(NamedTuple):
    """A byte is a sum of pieces, over which a kernel loops."""

    pieces: int
    piece: Callable[[Callable[[Tile], dict[str, Tile]], Tile, Tile], Tile]
    """Takes a function from `i` to the fields of the block's `i`th weight, a byte's place in the
    block, and which piece of it to give."""


def restored_piece(
    restore: Restore, w: Tensor, block: tuple[Tile, Tile], at: Tile, piece: Tile
) -> Tile:
    """`block` is the row and the first column of each byte's."""
    row, first = block
    return restore.piece(lambda i: gather_fields(w, [row, first + i]), at, piece)
