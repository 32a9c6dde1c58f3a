"""From repacked GGUF weights back to their file's bytes.

Repacking mostly moves bits. Running a type's reader on one bit at a time shows where each went, so
a type needs no inverse of its own.
"""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _api as iron
from .._core.errors import CompileError
from .._core.formats import Format
from .._language.restoring import Restore, restored_piece
from .._language.values import Table, Tile
from ._codes import K, N
from ._gguf_blocks import Block, BlockRepack, Fields

B = iron.dim("B")
W = iron.dtype_var("W", formats=True)

_ROWS, _BYTES = 4, 128


@iron.kernel
def restore_gguf(
    w: iron.In[W, iron.batch(N), K], blocks: iron.Out[iron.u8, iron.batch(N), B]
) -> None:
    """Writes the blocks that `w` was repacked from. B is the bytes of a row in the file."""
    repack = _repack_of(W)
    iron.require(K // repack.weights * repack.size == B, _length_fault(W))
    j, i = iron.grid(iron.cdiv(B, _BYTES), iron.cdiv(N, _ROWS))
    n, places = i * _ROWS + iron.arange(_ROWS)[:, None], j * _BYTES + iron.arange(_BYTES)
    first, at = places // repack.size * repack.weights, places % repack.size
    restore, tile = _restore_of(W), iron.zeros((_ROWS, _BYTES), iron.u32)
    for piece in range(restore.pieces):
        tile += restored_piece(restore, w, (n, first), at, piece)
    iron.store(blocks, (i * _ROWS, j * _BYTES), tile.astype(iron.u8))


def _repack_of(format: Format) -> BlockRepack:
    if not isinstance(format.repack, BlockRepack):
        raise CompileError(f"{format.name} is no GGUF type, so it has no blocks to give back")
    return format.repack


def _length_fault(format: Format) -> str:
    repack = _repack_of(format)
    return f"a row of blocks must have K / {repack.weights} * {repack.size} bytes"


@functools.cache
def _restore_of(format: Format) -> Restore:
    if own := _repack_of(format).restore:
        return own
    table = _pieces(format)

    def moved_bits(fields: Callable[[Tile], Fields], at: Tile, piece: Tile) -> Tile:
        plane, i, shift, mask, flipped = (table[at, piece, column] for column in range(5))
        found, bits = fields(i), iron.zeros((), iron.u32)
        for number, name in enumerate(format.planes):
            bits = iron.where(plane == number, found[name], bits)
        moved = iron.where(shift < 0, bits << -shift, bits >> shift).astype(iron.i32)
        return ((moved ^ flipped) & mask).astype(iron.u32)

    return Restore(table.shape[1], moved_bits)


def _pieces(format: Format) -> Table:
    """The parts of each byte of a block: a plane, a weight, a shift, a mask, and bits to flip."""
    repack = _repack_of(format)
    # Row 0 is a block of zeros, and each other has one bit set.
    probes = np.packbits(np.eye(repack.size * 8 + 1, repack.size * 8, -1, bool), 1, "little")

    def byte(at: Any) -> Any:
        return probes[:, np.atleast_1d(at)].astype(int)

    fields = repack.read(Block(byte), np.arange(repack.weights))
    shape = len(probes), repack.weights
    found = np.hstack([np.broadcast_to(fields[name], shape) for name in format.planes])
    zeros, changes = found[0], found[1:] ^ found[0]
    # A bit that several change, such as a parity, tells of none of them.
    changes &= ~np.bitwise_or.reduce(changes[1:] & np.bitwise_or.accumulate(changes)[:-1])
    masks: list[dict[tuple[int, int], int]] = [defaultdict(int) for _ in range(repack.size)]
    for bit, change in enumerate(changes):
        place = np.flatnonzero(change)[0]
        masks[bit // 8][place, int(change[place]).bit_length() - 1 - bit % 8] |= 1 << bit % 8
    table = np.zeros((repack.size, max(map(len, masks)), 5), int)
    for at, pieces in enumerate(masks):
        for piece, ((place, shift), mask) in enumerate(pieces.items()):
            flipped = zeros[place] << 7 >> shift + 7 & mask
            table[at, piece] = *divmod(place, repack.weights), shift, mask, flipped
    return iron.constant(table, iron.i16)
