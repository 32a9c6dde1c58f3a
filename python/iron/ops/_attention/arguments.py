"""The masks and lengths that `attention` takes from Python."""

from typing import Any

import numpy as np

from ..._jit.adapting import Call, as_array, shape_of
from ..._jit.host_indices import Indices, Shapes, bounds_in, lengths_in
from ..._runtime.array import Array


def _query_bounds(shapes: Shapes) -> tuple[range, str]:
    bounds_keys = "cu_seqlens_k" not in shapes
    if bounds_keys and shapes["k"][2] < shapes["q"][2]:
        return lengths_in(shapes, "k", 2, "keys")
    return lengths_in(shapes, "q", 2, "queries")


LENGTHS = {
    "kv_len": Indices(lambda shapes: lengths_in(shapes, "k", 2, "keys"), may_be_scalar=True),
    "cu_seqlens_q": Indices(_query_bounds, never_fall=True),
    "cu_seqlens_k": bounds_in("k", 2, "keys"),
}


def takes_any_mask(
    call: Call,
    /,
    q: object = None,
    k: object = None,
    v: object = None,
    mask: object = None,
    *args: object,
    **kwargs: object,
) -> Any:
    if (array := as_array(mask)) is not None and len(shape_of(k)) == 4:
        mask = _with_every_key(array, shape_of(k)[2])
    return call(q, k, v, mask, *args, **kwargs)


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
