"""`dim=`, for the entries that work along the last axis."""

from numbers import Integral
from typing import Any

from ..._core.errors import ArgumentError, shown
from ..._jit.adapting import Call, adapted_op, as_array


def _moves_axis_last(
    call: Call, /, x: object = None, dim: object = -1, *, out: object = None, **others: object
) -> Any:
    if type(dim) is int and dim == -1:
        return call(x, out=out, **others)
    source, target = as_array(x), as_array(out)
    if source is None:
        return call(x, out=out, **others)  # Which refuses it.
    rank = len(source.shape)
    if isinstance(dim, bool) or not isinstance(dim, Integral) or not -rank <= int(dim) < rank:
        raise ArgumentError(f"dim is {shown(dim)}, but must be one of the {rank} axes of x")
    axis = int(dim) % rank
    order = [*range(axis), *range(axis + 1, rank), axis]
    if target is not None and len(target.shape) == rank:
        out = target.transpose(*order)
    made = call(source.transpose(*order), out=out, **others)
    if made is None or len(made.shape) < rank:
        return made
    return made.transpose(*map(order.index, range(rank)))


op_along_axis = adapted_op(_moves_axis_last)
