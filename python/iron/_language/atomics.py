"""Indivisible updates of tensors and shared arrays.

Each returns the old values, and zero for an index outside the target.
"""

from .._core.errors import CompileError
from .arrays import scalar_indices
from .builder import Combiner, builder
from .memory import Indices, as_elements, broadcast_indices
from .shapes import broadcast_to, common_shape
from .values import LocalArray, OldValue, Operand, Tensor, Tile, describe

type Target = Tensor | LocalArray


def atomic_add(target: Target, indices: Indices, value: Operand) -> Tile:
    """Adds to the elements that `indices` name, as `iron.scatter` names them, repeats included."""
    return _update("atomic_add", "add", target, indices, value)


def atomic_min(target: Target, indices: Indices, value: Operand) -> Tile:
    """Keeps the lesser of each element and `value`."""
    return _update("atomic_min", "minimum", target, indices, value)


def atomic_max(target: Target, indices: Indices, value: Operand) -> Tile:
    """Keeps the greater of each element and `value`."""
    return _update("atomic_max", "maximum", target, indices, value)


def atomic_and(target: Target, indices: Indices, value: Operand) -> Tile:
    """Clears the bits of each element that are clear in `value`."""
    return _update("atomic_and", "bitwise_and", target, indices, value)


def atomic_or(target: Target, indices: Indices, value: Operand) -> Tile:
    """Sets the bits of each element that are set in `value`."""
    return _update("atomic_or", "bitwise_or", target, indices, value)


def atomic_xor(target: Target, indices: Indices, value: Operand) -> Tile:
    """Flips the bits of each element that are set in `value`."""
    return _update("atomic_xor", "bitwise_xor", target, indices, value)


def atomic_exchange(target: Target, indices: Indices, value: Operand) -> Tile:
    """Replaces each element."""
    return _update("atomic_exchange", "exchange", target, indices, value)


def atomic_compare_exchange(
    target: Target, indices: Indices, expected: Operand, value: Operand
) -> Tile:
    """Replaces each element that has the bits of `expected`."""
    return _update("atomic_compare_exchange", "exchange", target, indices, value, expected)


def _update(
    name: str, function: Combiner, target: Target, indices: Indices, *values: Operand
) -> Tile:
    _check_target(name, function, target)
    if isinstance(target, LocalArray):
        places = scalar_indices(target, indices)
    else:
        places = broadcast_indices(target, indices)
    value, *expected = (as_elements(value, target, "the value") for value in values)
    shape = common_shape(*places, value, *expected)
    if shape and (isinstance(target, LocalArray) or not places):
        raise CompileError(
            f"iron.{name} of {describe(target)} updates one element at a time",
            "pass scalars as the indices and the value",
        )
    value, *places = (broadcast_to(tile, shape) for tile in (value, *places))
    wanted = broadcast_to(expected[0], shape) if expected else None
    old = builder().update(function, target, places, value, wanted)
    return OldValue(old._handle, old.dtype, shape)


def _check_target(name: str, function: Combiner, target: object) -> None:
    if isinstance(target, Tensor):
        if target._role != "inout":
            raise CompileError(
                f"iron.{name} reads and writes {target._name}, "
                f"which is declared iron.{target._role.title()}",
                "declare it iron.InOut, and pass its starting values",
            )
    elif not isinstance(target, LocalArray) or target._space != "shared":
        raise CompileError(
            f"iron.{name} takes a tensor or a shared array first, not {describe(target)}",
            f"pass the indices apart, as in iron.{name}(counts, i, 1)",
        )
    dtype = target.dtype
    if dtype.bits > 32 or dtype.kind == "bool":
        raise CompileError(
            f"iron.{name} cannot update {dtype.name} elements",
            "atomics work on numbers of at most 32 bits",
        )
    if dtype.kind == "float" and function.startswith("bitwise"):
        raise CompileError(f"iron.{name} works on integers, not on {dtype.name} elements")
