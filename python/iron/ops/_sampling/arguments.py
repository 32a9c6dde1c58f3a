"""What Python's calls of this family take, beyond what a caller in C passes."""

from numbers import Integral, Real
from typing import Any

from ..._core.errors import ArgumentError, shown
from ..._jit.adapting import Call, as_array

_OUTPUTS = ("values", "indices", "out")


def topk_arguments(
    call: Call,
    /,
    x: object = None,
    k: object = None,
    dim: object = -1,
    largest: object = None,
    sorted: object = True,
    **others: object,
) -> Any:
    """The result is in order whatever `sorted` is."""
    return _along(call, x, dim, k=k, largest=largest, **others)


def sort_arguments(
    call: Call,
    /,
    x: object = None,
    dim: object = -1,
    descending: object = None,
    stable: object = True,
    **others: object,
) -> Any:
    """The sort is stable whatever `stable` is."""
    return _along(call, x, dim, descending=descending, **others)


def _along(call: Call, x: object, dim: object, /, **named: object) -> Any:
    if (type(dim) is int and dim == -1) or (source := as_array(x)) is None:
        return call(x, **named)
    rank = len(source.shape)
    if isinstance(dim, bool) or not isinstance(dim, Integral) or not -rank <= int(dim) < rank:
        raise ArgumentError(f"dim is {shown(dim)}, but must be one of the {rank} axes of x")
    order = list(range(rank))
    order[int(dim)], order[-1] = order[-1], order[int(dim)]

    def swapped(value: object) -> object:
        array = as_array(value)
        return value if array is None or len(array.shape) != rank else array.transpose(*order)

    made = call(
        swapped(source), **{n: swapped(v) if n in _OUTPUTS else v for n, v in named.items()}
    )
    return tuple(map(swapped, made)) if isinstance(made, tuple) else swapped(made)


def sample_arguments(
    call: Call,
    /,
    logits: object = None,
    seed: object = None,
    temperature: object = None,
    top_k: object = None,
    top_p: object = None,
    positions: object = None,
    **others: object,
) -> Any:
    """The host of a bundle cannot read a float, so only Python refuses these."""
    if isinstance(temperature, Real) and not float(temperature) >= 0:
        raise ArgumentError(f"temperature is {temperature}, but must be at least 0")
    if isinstance(top_p, Real) and not 0 <= float(top_p) <= 1:
        raise ArgumentError(f"top_p is {top_p}, but must be from 0 to 1")
    scalars = {"seed": seed, "temperature": temperature, "top_k": top_k, "top_p": top_p}
    return call(logits=logits, positions=positions, **scalars, **others)


def cuts_the_tail(top_p: object) -> bool:
    return top_p is not None and top_p != 1
