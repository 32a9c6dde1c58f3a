"""Which keys a mask leaves to a tile of queries.

Many queries share an outline of the mask, made once for all heads. It has two bits for each square
cell: whether the mask shows some key there, and whether it changes some score. A few queries look
at the mask itself, which saves that launch.
"""

# Run-time scalars start as integers here.
# mypy: disable-error-code="assignment"

import math
from typing import Any

from ... import _api as iron
from .._common import Tensor, Tile
from .bits import lowest_bit
from .hiding import MASK, Rows, as_terms, terms_of

MB, MH, MQ, MK = iron.dims("MB MH MQ MK")

CELL = 32
KEYS_A_WORD = 32 * CELL
_SHOWS, _CHANGES = 0, 1
_KEYS_A_LOOK = 128
_FEWEST_TO_TRIM = 256
"""Looking first at fewer keys would cost more than it could save."""

type Outline = tuple[Tensor, Tile | int]
"""The rows of cells that a tile's queries touch, and the mask's column for its first key."""


@iron.kernel(typical={"MB": (1, 1), "MH": (1, 1), "MQ": (128, 4096), "MK": (256, 4096)})
def outline_mask(
    mask: iron.In[MASK, MB, MH, MQ, MK],
    outline: iron.Out[iron.i32, MB, MH, iron.cdiv(MQ, CELL), iron.cdiv(MK, KEYS_A_WORD), 2],
    BM: iron.Tune[8, 4, 16, 2],
) -> None:
    word, row, line = iron.grid(iron.cdiv(MK, KEYS_A_WORD), iron.cdiv(MQ, CELL), MB * MH)
    own = mask[line // MH, line % MH, row * CELL : row * CELL + CELL, word * KEYS_A_WORD :]
    shows = changes = iron.zeros((BM, KEYS_A_WORD), iron.bool)
    for first in range(0, own.shape[0], BM):
        terms = as_terms(iron.load(own, (first, 0), (BM, KEYS_A_WORD)))
        is_row = first + iron.arange(BM)[:, None] < own.shape[0]
        shows, changes = shows | is_row & (terms != -math.inf), changes | is_row & (terms != 0)
    words = iron.where(iron.arange(2) == _SHOWS, _as_word(shows, own), _as_word(changes, own))
    iron.store(outline[line // MH, line % MH, row, word], 0, words)


@iron.func
def _as_word(flags: Tile, mask: Tensor) -> Tile:
    """A bit for each cell."""
    by_key = flags.any(axis=0) & (iron.arange(KEYS_A_WORD) < mask.shape[1])
    return (by_key.reshape(-1, CELL).any(axis=1).astype(iron.i32) << iron.arange(32)).sum()


@iron.func
def cells_of(outline: Tensor, first: Tile, count: int) -> Tensor:
    """The rows of one head's outline that `count` queries from `first` on touch."""
    return outline[first // CELL : iron.cdiv(first + count, CELL)]


@iron.func
def next_run(outline: Outline, low: Tile, high: Tile, step: int) -> tuple[Tile, Tile, Any]:
    """The first run of tiles from `low` on that show a key, and keys of it that need no mask."""
    shown = _find(outline, _SHOWS, True, low, high)
    hidden = _find(outline, _SHOWS, False, shown, high)
    plain = _find(outline, _CHANGES, False, shown, hidden)
    stop = iron.cdiv(hidden, step) * step
    start = shown // step * step if shown < high else stop
    return start, stop, (plain, _find(outline, _CHANGES, True, plain, hidden))


@iron.func
def _find(outline: Outline, kind: int, is_set: bool, low: Tile, high: Tile) -> Tile:
    """The first key from `low` on whose cells have that bit, or lack it; or else `high`."""
    cells, offset = outline
    key = low
    while key < high:
        cell, word = (key + offset) // CELL, 0
        for row in range(cells.shape[0]):
            word |= cells[row, cell // 32, kind]
        word = (word if is_set else ~word) & -1 << cell % 32
        if word != 0:
            key = max(key, (cell // 32 * 32 + lowest_bit(word)) * CELL - offset)
            break
        key = (cell // 32 + 1) * KEYS_A_WORD - offset
    return min(key, high)


@iron.func
def trimmed(mask: Tensor | None, rows: Rows, start: Tile, stop: Tile) -> tuple[Tile, Tile]:
    """Those bounds, without what the mask hides from all the rows at either end."""
    if mask is None:
        return start, stop
    count = iron.cdiv(stop - start, _KEYS_A_LOOK)
    first, end = 0, count
    if stop - start >= _FEWEST_TO_TRIM:
        while first < end and not _shows_any(mask, rows, start + (end - 1) * _KEYS_A_LOOK):
            end -= 1
        while first < end - 1 and not _shows_any(mask, rows, start + first * _KEYS_A_LOOK):
            first += 1
    return start + max(first, 0) * _KEYS_A_LOOK, min(start + end * _KEYS_A_LOOK, stop)


@iron.func
def _shows_any(mask: Tensor, rows: Rows, start: Tile) -> Tile:
    is_key = start + iron.arange(_KEYS_A_LOOK) < mask.shape[-1]
    return (is_key & (terms_of(mask, rows, start, _KEYS_A_LOOK) != -math.inf)).any()
