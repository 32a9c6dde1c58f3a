"""The grid of workgroups, and each one's place in it."""

from collections.abc import Sequence

from .._core.errors import CompileError
from .builder import builder
from .promotion import as_constant_int, as_host_int
from .values import Tile

_MAX_AXES = 3


def grid(*extents: Tile | int) -> Tile | tuple[Tile, ...]:
    """Declares how many workgroups run, and returns this one's place: a tuple, or one value."""
    current = builder()
    current.grid(as_extents("grid", extents))
    current.has_grid = True
    place = tuple(current.program_id(axis) for axis in range(len(extents)))
    return place if len(place) > 1 else place[0]


def as_extents(name: str, extents: Sequence[object]) -> list[Tile]:
    if not 1 <= len(extents) <= _MAX_AXES:
        raise CompileError(f"a grid has one to three extents, not {len(extents)}")
    if any(isinstance(extent, tuple) for extent in extents):
        raise CompileError(f"iron.{name} takes each extent as an argument of its own, not a tuple")
    check_outermost(name)
    if builder().has_grid:
        raise CompileError(
            "this kernel has declared its grid already",
            "iron.program_id(axis) gives the workgroup's place again",
        )
    return [as_host_int(extent, "a grid's extent") for extent in extents]


def check_outermost(name: str) -> None:
    if builder().control_depth:
        raise CompileError(
            f"iron.{name} cannot be called inside a loop or a run-time branch",
            "move it to the top of the kernel, before any return that a run-time value decides",
        )


def program_id(axis: int) -> Tile:
    """This workgroup's place on an axis of the grid."""
    axis = as_constant_int(axis, "a grid's axis")
    if not 0 <= axis < _MAX_AXES:
        raise CompileError(f"a grid's axis is 0, 1 or 2, not {axis}")
    if not builder().has_grid:
        raise CompileError(
            "iron.program_id needs a grid, but none is declared before it",
            "callers pass no grid: declare it in the kernel, as in iron.grid(iron.cdiv(N, BLOCK))",
        )
    return builder().program_id(axis)
