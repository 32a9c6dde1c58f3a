"""MLIR's spelling of types, attributes and locations."""

import os
import re
import struct
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from .._core.annotations import Setting
from .._core.dtypes import DType
from .._core.span import Span
from .._language.builder import Combiner
from .._language.values import Number, Shape, Space

# The numbers of the dialect's Combine enum.
_COMBINERS: dict[Combiner, int] = {
    "add": 0,
    "multiply": 1,
    "minimum": 2,
    "maximum": 3,
    "bitwise_and": 6,
    "bitwise_or": 7,
    "bitwise_xor": 8,
    "exchange": 9,
    "fmax": 10,
}
_UNSIGNED_COMBINERS: dict[Combiner, int] = {**_COMBINERS, "minimum": 4, "maximum": 5}


def string(text: str | bytes) -> str:
    """Every piece of an author's text reaches MLIR through here."""
    data = text.encode() if isinstance(text, str) else text
    return '"' + re.sub(rb"[^\w ./]", lambda match: b"\\%02X" % match[0][0], data).decode() + '"'


def array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def dense_array(element: str, values: Iterable[int]) -> str:
    return f"array<{element}: {', '.join(map(str, values))}>"


def dense_elements(data: bytes, dtype: DType) -> str:
    return f'dense<"0x{data.hex()}"> : {value_type(dtype, (8 * len(data) // dtype.bits,))}'


def combiner(function: Combiner, dtype: DType) -> str:
    return f"{(_UNSIGNED_COMBINERS if dtype.kind == 'uint' else _COMBINERS)[function]} : i32"


def dictionary(attributes: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{string(name)} = {text}" for name, text in attributes.items()) + "}"


def settings(values: Mapping[str, Setting]) -> str:
    return dictionary({name: _setting(value) for name, value in values.items()})


def schedule(fields: Mapping[str, Setting]) -> str:
    """The names and values are Iron's own, never an author's text."""
    text = ", ".join(f"{name} = {str(value).lower()}" for name, value in fields.items())
    return f"#iron.schedule<{text}>"


def setting_lists(lists: Mapping[str, Iterable[Setting]]) -> str:
    return dictionary({name: setting_list(values) for name, values in lists.items()})


def setting_list(values: Iterable[Setting]) -> str:
    return array(map(_setting, values))


def _setting(value: Setting) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return f"0x{struct.pack('>d', value).hex()} : f64"
    return string(value) if isinstance(value, str) else f"{value:d}"


def number(value: Number, dtype: DType) -> str:
    if dtype.kind == "bool":
        return "true" if value else "false"
    if dtype.kind != "float":
        return f"{int(value)} : {value_type(dtype)}"
    # Bits are exact, and can spell infinities and NaN.
    with np.errstate(all="ignore"):
        bits = np.array(float(value)).astype(dtype.numpy).view(f"u{dtype.bits // 8}")
    return f"{int(bits):#x} : {dtype.name}"


def value_type(dtype: DType, shape: Shape = ()) -> str:
    element = "i1" if dtype.kind == "bool" else _stored_element(dtype)
    return f"tensor<{'x'.join(map(str, shape))}x{element}>" if shape else element


def tensor_type(dtype: DType, rank: int) -> str:
    return f"!iron.tensor<{'?x' * rank}{_stored_element(dtype)}>"


def array_type(dtype: DType, length: int, space: Space) -> str:
    return f"!iron.array<{length}x{_stored_element(dtype)}, {space}>"


def _stored_element(dtype: DType) -> str:
    return dtype.name if dtype.kind == "float" else f"i{dtype.bits}"


def location(spans: Sequence[Span]) -> str:
    """A place, then the calls that led there."""
    *inner, text = (
        f"{string(os.fsencode(span.file))}:{span.line}:{span.column} to :{span.end}"
        for span in spans
    )
    for callee in reversed(inner):
        text = f"callsite({callee} at {text})"
    return f"loc({text})"
