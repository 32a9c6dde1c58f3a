"""Makes up a call of a manifest's entry, with no memory behind its tensors."""

import re
from typing import Any

from ... import _ironrt
from ..._core.annotations import setting_of
from ..._core.axes import value_of
from ..._core.cases import Case
from ..._core.dtypes import BY_NAME
from ..._core.errors import ArgumentError, shown
from ..._core.precision import PRECISION, precision_in, without_precision

type Json = dict[str, Any]

_BATCH = re.compile(r"batch\((.*)\)")
_LARGEST_SIZE = 4096
_ELEMENT_BITS = 24
"""Default sizes are powers of two, and keep a tensor within about 2 to this many elements."""


def names_in(entry: Json) -> list[str]:
    """All that a case may set."""
    return [*_defaults(entry, {}), PRECISION]


def filled(entry: Json, case: Case) -> dict[str, Any]:
    """The case with all that it leaves out, and with dtypes and helpers by name."""
    given = {n: v if isinstance(v, tuple) else setting_of(v) for n, v in case.items()}
    return _defaults(entry, given) | given


def imagine_call(bundle: _ironrt.Bundle, entry: Json, case: Case) -> _ironrt.Call:
    """For a case that is `filled`."""
    arguments: dict[str, Any] = precision_in(case)
    for parameter in entry["parameters"]:
        name = parameter["name"]
        if parameter["kind"] != "tensor":
            if not isinstance(case[name], int | float | str):
                raise ArgumentError(f"{name} cannot be {shown(case[name])}")
            arguments[name] = case[name]
        elif not parameter.get("optional") or _is_present(name, case):
            dtype = case.get(parameter["dtype"], parameter["dtype"])
            shape = [size for axis in parameter["shape"] for size in _sizes(axis, case)]
            arguments[name] = _ironrt.Tensor.imagine(str(dtype), shape)
    return _ironrt.Call(bundle, entry["name"], arguments)


def _is_present(name: str, case: Case) -> bool:
    if not isinstance(case[name], bool):
        raise ArgumentError(f"{name} must be True or False, not {shown(case[name])}")
    return bool(case[name])


def _defaults(entry: Json, given: Case) -> dict[str, Any]:
    """Aligned sizes, and the first constants that suit `given` with the fewest optional tensors."""
    parameters = entry["parameters"]
    optional = [each["name"] for each in parameters if each.get("optional")]
    settings: list[Json] = [variant.get("constants", {}) for variant in entry["variants"]]

    def distance(each: Json) -> tuple[int, int]:
        unlike = (str(each[n]).lower() != str(given[n]).lower() for n in each.keys() & given.keys())
        return sum(unlike), sum(bool(each.get(name)) for name in optional)

    constants = min(settings, key=distance, default={})
    rank = max((len(each.get("shape", ())) for each in parameters), default=0)
    size = min(_LARGEST_SIZE, 1 << _ELEMENT_BITS // max(rank, 1))

    values: dict[str, Any] = {}
    for axis in (axis for each in parameters for axis in each.get("shape", ())):
        if (name := _dimension(axis)).isidentifier():
            values[name] = size
    for each in parameters:
        name = each["name"]
        if each["kind"] == "const":
            values[name] = each["values"][0]
        elif each["kind"] == "scalar":
            one = {"float": 1.0, "bool": True}.get(BY_NAME[each["dtype"]].kind, 1)
            values.setdefault(name, one)
        elif each["dtype"] not in BY_NAME and (each["dtype"] in constants or not settings):
            values[each["dtype"]] = "f32"
    return values | dict.fromkeys(optional, False) | without_precision(constants)


def _dimension(axis: str) -> str:
    return match[1] if (match := _BATCH.fullmatch(axis)) else axis


def _sizes(axis: str, case: Case) -> tuple[int, ...]:
    name = _dimension(axis)
    try:
        # The runtime has checked that it is only integer arithmetic, which has Python's meaning.
        value = case[name] if name in case else value_of(name, case)
    except (ArithmeticError, NameError, SyntaxError, TypeError) as error:
        raise ArgumentError(f"cannot work out the axis {axis}: {error}") from None
    sizes = value if name != axis and isinstance(value, tuple) else (value,)
    if not all(type(size) is int and 0 <= size < 2**63 for size in sizes):
        raise ArgumentError(f"{name} must be a size, not {shown(value)}")
    return sizes
