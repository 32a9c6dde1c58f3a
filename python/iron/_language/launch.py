"""What a kernel tells the host about its calls."""

from .._core.errors import CompileError
from .builder import builder
from .grid import check_outermost
from .operators import truth
from .promotion import as_host_int, as_tile
from .values import Operand, Tensor, Tile, describe


def require(condition: Operand, message: str) -> None:
    """Refuses a call with `message` unless a condition on dimensions and scalars holds."""
    check_outermost("require")
    if not isinstance(message, str):
        raise CompileError(f"the message of iron.require must be a string, not {describe(message)}")
    if condition is not True:
        builder().require(truth(as_tile(condition)), message)


def cost(*, flops: Tile | int, bytes: Tile | int) -> None:
    """States the work of a whole call, in terms of dimensions and integer scalars."""
    check_outermost("cost")
    current = builder()
    if current.has_cost:
        raise CompileError("this kernel has stated its cost already")
    current.cost(as_host_int(flops, "flops"), as_host_int(bytes, "bytes"))
    current.has_cost = True


def may_alias(first: Tensor, second: Tensor) -> None:
    """Lets a caller pass the very same view for two tensors."""
    check_outermost("may_alias")
    for tensor in (first, second):
        if not isinstance(tensor, Tensor) or tensor._strides is not None:
            raise CompileError(f"iron.may_alias takes tensor parameters, not {describe(tensor)}")
    if first._name == second._name:
        raise CompileError(f"iron.may_alias takes two tensors, but got {first._name} twice")
    if first.dtype is not second.dtype or first.ndim != second.ndim:
        raise CompileError(
            f"{first._name} and {second._name} can never be the same view",
            "they need one dtype and one number of axes",
        )
    builder().may_alias(first, second)
