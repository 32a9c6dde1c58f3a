"""What the library's entries share."""

import copy
import dataclasses
from collections.abc import Callable

from .. import _api as iron
from .._core.annotations import OnRequest
from .._core.formats import Format
from .._core.signature import Default
from .._core.typical import Typical
from .._jit.kernel import Kernel
from .._language.values import Tensor, Tile

__all__ = [
    "FLOATS",
    "OUT",
    "O",
    "OnRequest",
    "T",
    "Tensor",
    "Tile",
    "W",
    "defaults",
    "flagged",
    "is_finite",
    "is_quantised",
    "retuned",
    "tuned_as",
    "usually",
]

FLOATS = (iron.f16, iron.bf16, iron.f32)
T = iron.dtype_var("T", *FLOATS)
W = iron.dtype_var("W", T, formats=True, narrower=True)
"""Weights: any quantised format, or else the same dtype as T, or any where that is f32."""
OUT = iron.dtype_var("out_dtype", *FLOATS, default=T)
O = iron.dtype_var("O", *FLOATS)
"""The output of a private kernel, which its op always passes."""


@iron.func
def is_finite(x: Tile) -> Tile:
    return ~(iron.isnan(x) | iron.isinf(x))


def retuned(
    kernel: Kernel, name: str, typical: Typical | None = None, /, **tunes: tuple[int, ...]
) -> Kernel:
    """The same source under another name, for other sizes, with `Tune` values of its own."""
    other = kernel._override(None, **tunes)
    signature = copy.copy(other._definition.signature)
    signature.tunes = dict(other._definition.tunes)
    sizes = {**other._definition.typical, **(typical or {})}
    renamed = dataclasses.replace(
        other._definition, name=name, tuned_as=name, signature=signature, typical=sizes
    )
    return other._with(renamed)


def tuned_as[K: Kernel](name: str) -> Callable[[K], K]:
    """Gives an entry another name in tuning files."""
    return lambda entry: entry._with(dataclasses.replace(entry._definition, tuned_as=name))


def defaults[K: Kernel](**values: Default) -> Callable[[K], K]:
    """Lets Python leave scalars out, or pass None: `@defaults(eps=1e-6)`, below `@iron.cases`.

    One may follow the dimensions of earlier inputs: `scale=lambda D: max(D, 1) ** -0.5`.
    """
    return lambda entry: _with_signature(entry, defaults=values)


def _with_signature[K: Kernel](entry: K, **fields: object) -> K:
    signature = copy.copy(entry._definition.signature)
    vars(signature).update(fields)
    return entry._with(dataclasses.replace(entry._definition, signature=signature))


def usually[K: Kernel](**values: tuple[int, ...]) -> Callable[[K], K]:
    """Gives a bundle only these values of some consts, unless its export names others."""
    return lambda entry: _with_signature(entry, usual=entry._definition.signature.usual | values)


def flagged[K: Kernel](**scalars: str) -> Callable[[K], K]:
    """Names for each `FlagOnRequest` a scalar that a bundle's entry has only with the flag."""
    return lambda entry: _with_signature(entry, flagged=scalars)


@iron.func
def is_quantised(tensor: Tensor) -> bool:
    return isinstance(tensor.dtype, Format)
