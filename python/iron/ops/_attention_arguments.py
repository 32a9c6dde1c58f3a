"""The masks and lengths that `attention` takes from Python."""

from typing import Any

import numpy as np

from .._array import Array
from ._adapting import Call, as_array, shape_of
from ._indices import as_lengths, narrows_bounds


def takes_any_mask_and_lengths(
    call: Call,
    /,
    q: object = None,
    k: object = None,
    v: object = None,
    mask: object = None,
    *args: object,
    **kwargs: object,
) -> Any:
    if "kv_len" in kwargs:
        kwargs["kv_len"] = as_lengths(kwargs["kv_len"])
    if (array := as_array(mask)) is not None and len(shape_of(k)) == 4:
        mask = _with_every_key(array, shape_of(k)[2])
    return narrows_bounds(call, q, k, v, mask, *args, **kwargs)


def _with_every_key(mask: Any, keys: int) -> Any:
    """A view of four axes. The kernels broadcast the first three, and a stride of 0 the last."""
    if mask.ndim < 4:
        mask = mask[(None,) * (4 - mask.ndim)]
    if mask.shape[-1] != 1 or keys == 1:
        return mask
    shape = (*mask.shape[:-1], keys)
    if isinstance(mask, Array):
        return mask._view(shape, (*mask._strides[:-1], 0), mask._offset)
    return np.broadcast_to(mask, shape)
