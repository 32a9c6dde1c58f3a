"""The masks, lengths and pages that `attention` and its caches take from Python."""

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


def _known_pages(shapes: Shapes) -> tuple[range, str]:
    count = shapes[next((name for name in ("k_cache", "cache") if name in shapes), "k")][0]
    return range(-1, count), f"there are {count} pages, numbered from 0, and -1 is none"


def _paged_lengths(shapes: Shapes) -> tuple[range, str]:
    room = shapes["page_table"][1] * shapes["k"][2]
    return range(room + 1), f"it must be from 0 to {room}, the keys that an item's pages hold"


PAGE_TABLE = Indices(_known_pages)
PAGED_LENGTHS = {"page_table": PAGE_TABLE, "kv_len": Indices(_paged_lengths, may_be_scalar=True)}


def starts_that_fit(cache: str, x: str) -> Indices:
    def allowed(shapes: Shapes) -> tuple[range, str]:
        room, length = shapes[cache][2] * shapes.get("page_table", (1, 1))[1], shapes[x][2]
        reason = f"the {length} rows of {x} must lie within the {room} of {cache}"
        return range(room - length + 1), reason

    return Indices(allowed, may_be_scalar=True)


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
