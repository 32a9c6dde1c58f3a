"""Calls with weights whose columns are stored in another order, as GPTQ's act-order needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import iron

from .._arguments import name_arguments
from .._array import Array, HostArray, as_host_array, empty
from .._dtypes import from_numpy
from .._errors import ArgumentError
from .._kernel import Kernel
from .._quantised_array import ReorderedArray, reordered_fault

M, K = iron.dims("M K")
T = iron.dtype_var("T", iron.f16, iron.bf16, iron.f32)


@iron.kernel
def take_columns(
    x: iron.In[T, iron.batch(M), K],
    order: iron.In[iron.i32, K],
    out: iron.Out[T, iron.batch(M), K],
    BM: iron.Tune[4, 1],
    BK: iron.Tune[256, 512],
) -> None:
    """`x[..., order]`."""
    j, i = iron.grid(iron.cdiv(K, BK), iron.cdiv(M, BM))
    rows, columns = i * BM + iron.arange(BM), iron.load(order, j * BK, BK)
    iron.store(out, (i * BM, j * BK), x[rows[:, None], columns])


def call_reordered(kernel: Kernel, args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
    """What a caller in C does: x is put in the order of w, or decoded rows are put back."""
    given = name_arguments(kernel._name, kernel._definition.signature, args, kwargs)
    source, w = kernel._definition.source, given.get("w")
    products, decoders = (
        [entry._definition.source for entry in entries]
        for entries in (
            (iron.ops.linear, iron.ops.expert_linear),
            (iron.ops.dequantize, iron.ops.embedding),
        )
    )
    if source in products and (up := given.get("up")) is not None:
        if _order_of(up) != _order_of(w):
            raise ArgumentError(
                "the columns of w and up are stored in different orders, so one call cannot serve "
                "both; write linear(x, up, gate=linear(x, w, bias, activation))"
            )
        given["up"] = up.stored if isinstance(up, ReorderedArray) else up
    if not isinstance(w, ReorderedArray) or source not in products + decoders:
        name = next(name for name, value in given.items() if isinstance(value, ReorderedArray))
        raise ArgumentError(reordered_fault(name))
    given["w"] = w.stored
    if source in products:
        if (x := _with_rows_of(given.get("x"), w.shape[-1])) is not None:
            given["x"] = take_columns(x, w.order)
        return kernel(**given)
    if (out := _with_rows_of(given.get("out"), w.shape[-1])) is None:
        return take_columns(kernel(**given), w._inverse)
    dtype = out.dtype if isinstance(out, Array) else from_numpy(out.dtype, "out")
    given["out"] = empty(out.shape, dtype, w._device)
    kernel(**given)
    return take_columns(given["out"], w._inverse, out)


def _order_of(weights: object) -> bytes | None:
    return weights._digest if isinstance(weights, ReorderedArray) else None


def _with_rows_of(value: object, length: int) -> Array | HostArray | None:
    """None for anything else, which the entry then refuses in its own words."""
    array = value if isinstance(value, Array) else as_host_array(value)
    return array if array is not None and array.shape[-1:] == (length,) else None
