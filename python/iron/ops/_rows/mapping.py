"""A caller's own function of each element, in one launch."""

from numbers import Real
from typing import Any

import numpy as np

from ... import _api as iron
from ..._core.errors import ArgumentError, shown
from ..._core.on_request import DTypeOnRequest
from ..._jit.adapting import Call, adapted_kernel, as_array
from ..._runtime.array import Array
from .._activations import Activation
from .._common import FLOATS, OnRequest, defaults, usually
from .elementwise import read_broadcast
from .sharing import in_place, read, tile_of, write

B, M, N, NB, NC = iron.dims("B M N NB NC")
_DTYPES = (*FLOATS, iron.i32, iron.u32, iron.i16, iron.u16, iron.i8, iron.u8)
FIRST = DTypeOnRequest("T", _DTYPES, _usual=tuple(dtype.name for dtype in FLOATS))
SECOND, THIRD = (DTypeOnRequest(name, _DTYPES, _usual="T") for name in ("b_dtype", "c_dtype"))
RESULT = DTypeOnRequest("out_dtype", _DTYPES, FIRST, _usual="T")

_TENSORS, _SCALARS = ("a", "b", "c"), ("s0", "s1", "s2", "s3")
ScalarCount = iron.Const[0, 1, 2, 3, 4]


def _takes_operands(call: Call, /, *args: Any, **named: Any) -> Any:
    """Tensors that broadcast and then numbers, as the function takes them."""
    if len(args) < 2:
        return call(*args, **named)
    function, *operands = args
    numbers = [each for each in operands if isinstance(each, Real)]
    tensors = [as_array(each) for each in operands[: len(operands) - len(numbers)]]
    if not (0 < len(tensors) <= len(_TENSORS) and len(numbers) <= len(_SCALARS)) or any(
        each is None for each in tensors
    ):
        raise ArgumentError(
            f"map takes a function, 1 to {len(_TENSORS)} arrays and then up to {len(_SCALARS)} "
            f"numbers, not {shown([type(each).__name__ for each in operands])}"
        )
    try:
        shape = np.broadcast_shapes(*(each.shape for each in tensors))
    except ValueError:
        shapes = " and ".join(str(each.shape) for each in tensors)
        raise ArgumentError(f"map cannot broadcast {shapes}") from None
    added = (None,) * max(2 - len(shape), 0)
    whole = (1,) * len(added) + shape
    first, *others = tensors
    views = [_spread(first, whole)]
    views += (_spread(each, (*whole[:-1], (1, *each.shape)[-1])) for each in others)
    if (out := as_array(named.get("out"))) is not None and added:
        named["out"] = out[added]
    given = dict(zip(_TENSORS, views, strict=False)) | dict(zip(_SCALARS, numbers, strict=False))
    made = call(function=function, scalars=len(numbers), **given, **named)
    return made if made is None else made.reshape(shape)


def _spread(tensor: Any, shape: tuple[int, ...]) -> Any:
    if not isinstance(tensor, Array):
        return np.broadcast_to(tensor, shape)
    own = zip(tensor.shape, tensor._strides, strict=True)
    strides = (0,) * (len(shape) - tensor.ndim) + tuple(step * (size > 1) for size, step in own)
    return tensor._view(shape, strides, tensor._offset)


@iron.cases(
    lambda a, function: np.maximum(a, 0) if function == "relu" else a,
    tests=[{"B": (2, 3), "M": 5, "N": 301, "function": "relu"}, {"B": 2, "M": 70, "N": 9}],
    benchmarks=[{"T": iron.f32, "B": 1, "M": 16384, "N": 4096, "function": "relu"}],
    independent=[M],
)
@defaults(**dict.fromkeys(_SCALARS, 0.0))
@usually(scalars=(0,))
@adapted_kernel(_takes_operands, typical={"B": (1, 64), "M": (1, 1024), "N": (4, 16384)})
def map(
    function: Activation,
    a: iron.In[FIRST, iron.batch(B), M, N],
    b: OnRequest[SECOND, iron.batch(B), M, NB] | None,
    c: OnRequest[THIRD, iron.batch(B), M, NC] | None,
    scalars: ScalarCount,
    s0: iron.f32,
    s1: iron.f32,
    s2: iron.f32,
    s3: iron.f32,
    out: iron.Out[RESULT, iron.batch(B), M, N],
    BN: iron.Tune[256, 2048, 32],
) -> None:
    """`function(a, b, c, s0, s1, s2, s3)`, of the tensors that are there and that many scalars."""
    in_place(out, a, b, c)
    iron.require(b is not None or c is None, "c needs b")
    shape = tile_of(BN)
    j, i, plane = iron.grid(iron.cdiv(N, BN), iron.cdiv(M, shape[0]), B)
    corner = i * shape[0], j * BN
    operands: Any = (read(a[plane], corner, shape),)
    for other in (b, c):
        if other is not None:
            fits = other.shape[2] == N or other.shape[2] == 1
            iron.require(fits, "the last axes of b and c must be that of a, or 1")
            operands = (*operands, read_broadcast(other[plane], corner, shape))
    operands = *operands, *(s0, s1, s2, s3)[:scalars]  # type: ignore[misc]
    write(out[plane], corner, operands[0] if function is None else function(*operands))
