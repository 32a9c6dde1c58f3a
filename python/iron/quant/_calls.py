"""Calls with weights that need more than one launch. Each is what a caller in C would do."""

from collections.abc import Mapping, Sequence
from typing import Any

import iron

from .._core.dtypes import f16, f32, from_numpy
from .._core.errors import ArgumentError
from .._core.precision import FAST, PRECISION
from .._jit.arguments import name_arguments
from .._jit.kernel import Kernel
from .._runtime.array import Array, HostArray, as_host_array, empty
from .._runtime.quantised_array import QuantizedArray, ReorderedArray, WideArray, reordered_fault
from ._reordering import take_columns


def call_adapted(kernel: Kernel, args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
    given = name_arguments(kernel._name, kernel._definition.signature, args, kwargs)
    if any(isinstance(value, ReorderedArray) for value in given.values()):
        return _call_reordered(kernel, given)
    if _is_product(kernel):
        _widen(kernel, given)
    return kernel(**{name: _unmarked(value) for name, value in given.items()})


def _is_among(kernel: Kernel, *entries: Kernel) -> bool:
    """An export of an entry counts as that entry."""
    return kernel._definition.source in [entry._definition.source for entry in entries]


def _is_product(kernel: Kernel) -> bool:
    return _is_among(kernel, iron.ops.linear, iron.ops.expert_linear)


def _unmarked(value: object) -> object:
    if isinstance(value, WideArray):
        return QuantizedArray._of_words(value._words, value.dtype, value.shape[-1])
    return value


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
            given[name] = iron.ops.cast(given[name], f32)


def _is_f16(value: object) -> bool:
    if isinstance(value, Array):
        return value.dtype is f16
    host = as_host_array(value)
    return host is not None and host.dtype.newbyteorder("=") == f16.numpy


def _call_reordered(kernel: Kernel, given: dict[str, Any]) -> Any:
    """x is put in the order of w, or decoded rows are put back."""
    w, is_product = given.get("w"), _is_product(kernel)
    if is_product and (up := given.get("up")) is not None:
        if _order_of(up) != _order_of(w):
            raise ArgumentError(
                "the columns of w and up are stored in different orders, so one call cannot serve "
                "both; write linear(x, up, gate=linear(x, w, bias, activation))"
            )
        given["up"] = up.stored if isinstance(up, ReorderedArray) else up
    is_known = is_product or _is_among(kernel, iron.ops.dequantize, iron.ops.embedding)
    if not isinstance(w, ReorderedArray) or not is_known:
        name = next(name for name, value in given.items() if isinstance(value, ReorderedArray))
        raise ArgumentError(reordered_fault(name))
    given["w"] = w.stored
    if is_product:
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
