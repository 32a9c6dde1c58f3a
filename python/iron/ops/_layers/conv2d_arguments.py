"""PyTorch's arguments to `conv2d`, whose entry has a scalar for each axis."""

from numbers import Integral
from typing import Any

import numpy as np

from ..._core.axes import MAX_INDEX
from ..._core.errors import ArgumentError, shown
from ..._jit.adapting import Call, shape_of
from .._layouts import call_with_new_output
from .._rows.elementwise import cast

_PAIRS = "stride", "padding", "dilation"
_PAIR_OF = {f"{name}_{axis}": name for name in _PAIRS for axis in "hw"}
_ORDER = "x", "weight", "bias", *_PAIRS, "groups", "out"


def takes_pytorchs_arguments(call: Call, /, *args: Any, **kwargs: Any) -> Any:
    given = dict(zip(_ORDER, args, strict=False))
    if len(given) < len(args) or given.keys() & kwargs.keys():
        raise ArgumentError(f"conv2d takes ({', '.join(_ORDER)})")
    given |= kwargs
    if twice := [name for name in kwargs if _PAIR_OF.get(name) in given]:
        raise ArgumentError(f"conv2d got both {_PAIR_OF[twice[0]]} and {twice[0]}")
    named = given.pop("padding") if isinstance(given.get("padding"), str) else "valid"
    for name in given.keys() & _PAIRS:
        given[f"{name}_h"], given[f"{name}_w"] = _pair(name, given.pop(name))
    if named == "valid":
        return _batched(call, given)
    if named != "same":
        raise ArgumentError(f'padding is "same", "valid" or integers, not {shown(named)}')
    return _padded_to_same(call, given)


def _pair(name: str, value: object) -> tuple[object, object]:
    values = value if isinstance(value, tuple | list) else [value]
    if len(values) not in (1, 2):
        raise ArgumentError(f"{name} is an integer or a pair of them, not {shown(value)}")
    return values[0], values[-1]


def _batched(call: Call, given: dict[str, Any]) -> Any:
    """An image of three axes is a batch of one."""
    if len(shape_of(given.get("x"))) != 3:
        return _laid_out(call, given)
    images = {name: given[name][None] for name in ("x", "out") if shape_of(given.get(name))}
    made = _laid_out(call, given | images)
    return made if made is None else made[0]


def _laid_out(call: Call, given: dict[str, Any]) -> Any:
    is_asked = isinstance(flag := given.get("out_channels_last"), bool | np.bool_) and flag
    if not is_asked or given.get("out") is not None or not (shape := _result_shape(given)):
        return call(**given)
    return call_with_new_output(call, given, shape)


def _result_shape(given: dict[str, Any]) -> tuple[int, ...] | None:
    """None for a call that will be refused."""
    image, weight = shape_of(given.get("x")), shape_of(given.get("weight"))
    if len(image) != 4 or len(weight) != 4:
        return None
    shape = [image[0], weight[0]]
    for axis, size, taps in zip("hw", image[2:], weight[2:], strict=True):
        values = [given.get(f"{name}_{axis}") for name in _PAIRS]
        if not all(isinstance(value, Integral | None) for value in values):
            return None
        stride, padding, dilation = (
            least if value is None else int(value)
            for value, least in zip(values, (1, 0, 1), strict=True)
        )
        room = size + 2 * padding - dilation * (taps - 1)
        if min(stride, dilation, room, padding + 1) < 1 or room > MAX_INDEX:
            return None
        shape.append((room - 1) // stride + 1)
    return tuple(shape)


def _padded_to_same(call: Call, given: dict[str, Any]) -> Any:
    """An odd total has its extra pixel at the end: both sides get it, and one result is dropped."""
    dropped = []
    for axis, taps in zip("hw", shape_of(given.get("weight"))[2:], strict=False):
        if isinstance(stride := given.get(f"stride_{axis}"), Integral) and stride != 1:
            raise ArgumentError('padding="same" needs a stride of 1')
        dilation = given.get(f"dilation_{axis}")
        total = (taps - 1) * (int(dilation) if isinstance(dilation, Integral) else 1)
        given[f"padding_{axis}"] = (total + 1) // 2
        dropped.append(slice(total % 2, None))
    if not any(part.start for part in dropped):
        return _batched(call, given)
    out = given.pop("out", None)
    made = _batched(call, given)[..., *dropped]
    return made if out is None else cast(made, out_dtype=made.dtype, out=out)
