"""What scans and sorts share: rounds in which each element meets another along an axis."""

from collections.abc import Callable, Sequence

from .builder import builder
from .shapes import arange, broadcast_to, with_unit_axes
from .values import Shape, Tile


def repeated(
    count: int, state: Sequence[Tile], body: Callable[..., Sequence[Tile]]
) -> Sequence[Tile]:
    """`state = body(*state)`, `count` times."""
    if count > 1 and not builder().threads:
        return builder().iterate(count, state, body)
    # A thread's own tiles stay in registers only if the indices into them are constants.
    for _ in range(count):
        state = body(*state)
    return state


def places_along(shape: Shape, axis: int) -> Tile:
    """Each element's index on an axis."""
    return broadcast_to(with_unit_axes(arange(shape[axis]), range(1, len(shape) - axis)), shape)


def take_along(tile: Tile, places: Tile, axis: int) -> Tile:
    """As NumPy's `take_along_axis`, with zero for a place outside the axis."""
    indices = [places if a == axis else places_along(places.shape, a) for a in range(tile.ndim)]
    return builder().take(tile, indices)
