"""Calls with weights that need more than one launch. Each is what a caller in C would do."""

from collections.abc import Callable
from typing import Any

from ..._core.dtypes import f16, f32, from_numpy
from ..._core.errors import ArgumentError
from ..._core.precision import FAST, PRECISION
from ..._jit.kernel import Kernel
from ..._runtime.array import Array, HostArray, as_host_array, empty
from ..._runtime.quantised_array import ReorderedArray
from ...quant import take_columns
from .._rows.elementwise import cast


def takes_weights[K: Kernel](adapt: Callable[[Kernel, dict[str, Any]], Any]) -> Callable[[K], K]:
    """Has `adapt` make the calls whose weights are reordered, or too wide for f16."""

    def attach(entry: K) -> K:
        entry._adapt_weights = adapt
        return entry

    return attach


def as_product(kernel: Kernel, given: dict[str, Any]) -> Any:
    """x is put in the order of w, or widened."""
    w, up = given.get("w"), given.get("up")
    if up is not None and _order_of(up) != _order_of(w):
        raise ArgumentError(
            "the columns of w and up are stored in different orders, so one call cannot serve "
            "both; write linear(x, up, gate=linear(x, w, bias, activation))"
        )
    if not isinstance(w, ReorderedArray):
        _widen(kernel, given)
        return kernel._call_unadapted(given)
    given["w"] = w.stored
    if isinstance(up, ReorderedArray):
        given["up"] = up.stored
    if (x := _with_rows_of(given.get("x"), w.shape[-1])) is not None:
        given["x"] = take_columns(x, w.order)
    return kernel(**given)


def as_normed_product(kernel: Kernel, given: dict[str, Any]) -> Any:
    """The norm's weight goes as x does."""
    w = given.get("w")
    if not isinstance(w, ReorderedArray):
        if _is_f16(given.get("x")) and _is_f16(given.get("norm")):
            given["norm"] = cast(given["norm"], f32)
    elif (norm := _with_rows_of(given.get("norm"), w.shape[-1])) is not None:
        given["norm"] = take_columns(norm, w.order)
    return as_product(kernel, given)


def as_rows(kernel: Kernel, given: dict[str, Any]) -> Any:
    """Decoded rows are put back in order."""
    if not isinstance(w := given.get("w"), ReorderedArray):
        return kernel._call_unadapted(given)
    given["w"] = w.stored
    if (out := _with_rows_of(given.get("out"), w.shape[-1])) is None:
        return take_columns(kernel(**given), w._inverse)
    dtype = out.dtype if isinstance(out, Array) else from_numpy(out.dtype, "out")
    given["out"] = empty(out.shape, dtype, w._device)
    kernel(**given)
    return take_columns(given["out"], w._inverse, out)


def _widen(kernel: Kernel, given: dict[str, Any]) -> None:
    """Makes the product one of f32 operands, with the result's dtype as it was."""
    if str(given.get(PRECISION)) == FAST:
        del given[PRECISION]
    if not _is_f16(given.get("x")):
        return
    if f32.name not in kernel._definition.signature.options["T"]:
        raise ArgumentError(
            f"the weights are outside the range of f16, so {kernel._name} needs x in f32 or bf16"
        )
    if all(given.get(name) is None for name in ("out", "out_dtype", "residual")):
        given["out_dtype"] = f16
    for name in ("x", "bias", "gate"):
        if _is_f16(given.get(name)):
            given[name] = cast(given[name], f32)


def _is_f16(value: object) -> bool:
    if isinstance(value, Array):
        return value.dtype is f16
    host = as_host_array(value)
    return host is not None and host.dtype.newbyteorder("=") == f16.numpy


def _order_of(weights: object) -> bytes | None:
    return weights._digest if isinstance(weights, ReorderedArray) else None


def _with_rows_of(value: object, length: int) -> Array | HostArray | None:
    """None for anything else, which the entry then refuses in its own words."""
    array = value if isinstance(value, Array) else as_host_array(value)
    return array if array is not None and array.shape[-1:] == (length,) else None
