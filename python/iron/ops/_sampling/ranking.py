"""The first few elements of each row of a tile, found one at a time."""

from ... import _api as iron
from ..._language.sorting import first_least
from .._common import Tile

WIDTHS = (16, 128, 512, 2048)
"""Of the tiles that hold whole rows. A longer row is taken in chunks."""
CHUNK = WIDTHS[-1]
Width = iron.Const[*WIDTHS]


@iron.func
def ranks_of(keys: Tile, inside: Tile, count: Tile) -> Tile:
    """Each element's place in its row's order if that is under `count`, and otherwise -1."""
    ranks = iron.full(keys.shape, -1)
    for rank in range(count):
        found = first_least(keys, inside & (ranks < 0), 1)
        ranks = iron.where(iron.arange(keys.shape[1]) == found, rank, ranks)
    return ranks
