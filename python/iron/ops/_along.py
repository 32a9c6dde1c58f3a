"""`dim=`, for the entries that work along the last axis."""

from numbers import Integral
from typing import Any

from .._array import Array, as_host_array
from .._errors import ArgumentError, shown
from .._op.op import Op


class _AlongAxis(Op):
    """Passes views that have that axis last, as a caller in C would."""

    def __call__(  # type: ignore[override]
        self, /, x: object = None, dim: object = -1, *, out: object = None, **others: object
    ) -> Any:
        if type(dim) is int and dim == -1:
            return super().__call__(x, out=out, **others)
        source, target = _as_array(x), _as_array(out)
        if source is None:
            return super().__call__(x, out=out, **others)  # Which refuses it.
        rank = len(source.shape)
        if isinstance(dim, bool) or not isinstance(dim, Integral) or not -rank <= int(dim) < rank:
            raise ArgumentError(f"dim is {shown(dim)}, but must be one of the {rank} axes of x")
        axis = int(dim) % rank
        order = [*range(axis), *range(axis + 1, rank), axis]
        if target is not None and len(target.shape) == rank:
            out = target.transpose(*order)
        made = super().__call__(source.transpose(*order), out=out, **others)
        if made is None or len(made.shape) < rank:
            return made
        return made.transpose(*map(order.index, range(rank)))


def _as_array(value: object) -> Any:
    return value if value is None or isinstance(value, Array) else as_host_array(value)


def op_along_axis(function: Any) -> Op:
    return _AlongAxis(function, function.__globals__)
