"""How a call from Python tells that an image has its channels last, and makes one that has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.dtypes import from_numpy
from .._jit.adapting import Call, as_array
from .._runtime.array import Array, empty
from ._common import T


def is_channels_last(value: object) -> bool:
    """A host array never is, since it reaches the device in row-major order."""
    is_image = isinstance(value, Array) and value.ndim >= 3
    return is_image and value.shape[-3] > 1 and value._strides[-3] == 1


def call_with_new_output(call: Call, given: dict[str, Any], shape: Sequence[int]) -> Any:
    """A call makes its outputs row-major, so one with its channels last is made here."""
    if (x := as_array(given["x"])) is None:
        return call(**given)  # Which refuses it.
    dtype = x.dtype if isinstance(x, Array) else from_numpy(x.dtype, "x")
    stored = *shape[:-3], *shape[-2:], shape[-3]
    device = next((value._device for value in given.values() if isinstance(value, Array)), None)
    if dtype not in T.dtypes:
        return call(**given)
    dense = empty(stored, dtype, device, zeroed=False) if device else np.zeros(stored, dtype.numpy)
    out = dense.transpose(*range(len(shape) - 3), *(len(shape) - i for i in (1, 3, 2)))
    call(**given | {"out": out})
    return out
