"""Which keys a mask leaves to a tile of queries.

Many queries share an outline of the mask, made once for all heads. It has two bits for each square
cell: whether the mask shows some key there, and whether it changes some score. A few queries look
at the mask itself, which saves that launch.
"""

# Run-time scalars start as integers here, and bound slices.
# mypy: disable-error-code="assignment, misc"

import math
from typing import Any

from ... import _api as iron
from .._bits import lowest_bit
from .._common import Tensor, Tile
from .hiding import MASK, Rows, as_terms, terms_of

MB, MH, MQ, MK = iron.dims("MB MH MQ MK")

CELL = 32
KEYS_A_WORD = 32 * CELL
_SHOWS, _CHANGES = 0, 1
_KEYS_A_LOOK = 128
_FEWEST_TO_TRIM = 256
"""Looking first at fewer keys would cost more than it could save."""

type Outline = tuple[Tensor, int, Tile | int]
"""Rows of cells, how many a tile's queries touch, and the mask's column for its first key."""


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
def next_run(outline: Outline, low: Tile, high: Tile, step: int) -> tuple[Any, Any, Tile]:
    """The bounds of the next tiles that need no mask and of those after them that do, and the end.

    Either may be none, but not both, unless every key from `low` on is hidden.
    """
    shown = _end_of(outline, "hidden", low, high)
    start = (shown + (0 if shown < high else step)) // step * step
    changed = _end_of(outline, "plain", start, high)
    middle = changed // step * step
    stop = iron.cdiv(_end_of(outline, "mixed", max(shown, changed), high), step) * step
    # The cost model takes the first arm, and so counts each key once.
    return (start, min(middle, high)), (middle, 0 if stop == middle else min(stop, high)), stop


@iron.func
def _end_of(outline: Outline, kind: str, low: Tile, high: Tile) -> Tile:
    """The first key from `low` on whose cells are of another kind, or else one from `high` on."""
    cells, rows, offset = outline
    key = low
    while key < high:
        cell, shows, changes = (key + offset) // CELL, 0, 0
        for row in tuple(range(rows)):
            shows |= cells[row, cell // 32, _SHOWS]
            changes |= cells[row, cell // 32, _CHANGES]
        unlike = shows if kind == "hidden" else changes if kind == "plain" else ~(shows & changes)
        unlike &= -1 << cell % 32
        if unlike != 0:
            return max(key, (cell // 32 * 32 + lowest_bit(unlike)) * CELL - offset)
        key = (cell // 32 + 1) * KEYS_A_WORD - offset
    return key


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
