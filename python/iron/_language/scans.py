"""A scan by the author's own function."""

from collections.abc import Sequence
from typing import Any

from .._core.errors import CompileError
from .._core.function import Func
from .helpers import call_helper
from .maths import where
from .promotion import as_flag, as_tile
from .rounds import places_along, repeated, take_along
from .shapes import as_axis, as_sequence, broadcast_to, common_shape
from .values import Tile, describe


def associative_scan(
    x: Tile | Sequence[Tile], axis: int, combine: Func, *, reverse: bool = False
) -> Any:
    """The running results of `combine(earlier, later)`, which must be associative and elementwise.

    For a tuple of tiles, `combine` takes an earlier value of each, then a later value of each, and
    returns a tuple, as the scan does. With `reverse`, it runs from the end of the axis.
    """
    if not isinstance(combine, Func):
        raise CompileError(
            f"iron.associative_scan combines with an @iron.func, not {describe(combine)}",
            "it takes (x, axis, combine)",
        )
    tiles = [as_tile(each) for each in as_sequence(x)]
    if not tiles:
        raise CompileError("iron.associative_scan needs at least one tile")
    shape = common_shape(*tiles)
    tiles = [broadcast_to(tile, shape) for tile in tiles]
    axis = as_axis(axis, tiles[0])
    places = places_along(shape, axis)

    def double_reach(reach: Tile, *running: Tile) -> list[Tile]:
        others = places - reach
        earlier = [take_along(tile, others, axis) for tile in running]
        combined = _checked(call_helper(combine, *earlier, *running), running, combine)
        exists = (others >= 0) & (others < shape[axis])
        return [reach * 2, *(where(exists, *pair) for pair in zip(combined, running, strict=True))]

    step = as_tile(-1 if as_flag(reverse, "reverse") else 1)
    _, *results = repeated((shape[axis] - 1).bit_length(), [step, *tiles], double_reach)
    return tuple(results) if isinstance(x, tuple | list) else results[0]


def _checked(returned: object, like: Sequence[Tile], combine: Func) -> list[Tile]:
    results = as_sequence(returned)
    if len(results) != len(like):
        raise CompileError(
            f"{combine._name} must return a value for each tile of the scan, which has "
            f"{len(like)}, but returns {len(results)}"
        )
    tiles = []
    for result, tile in zip(results, like, strict=True):
        if not isinstance(result, Tile) or (result.dtype, result.shape) != (tile.dtype, tile.shape):
            raise CompileError(
                f"{combine._name} returns {describe(result)} where it took {describe(tile)}",
                "a scan keeps its dtypes and shape; convert the tiles before it, with .astype",
            )
        tiles.append(result)
    return tiles
