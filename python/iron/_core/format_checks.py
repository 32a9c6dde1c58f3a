"""Checks of the arguments of `Format`."""

import inspect
import keyword
import re
from collections.abc import Iterable, Mapping

from .annotations import In
from .axes import MAX_INDEX, Axis, Batch, Dim
from .dtypes import BY_NAME, DType
from .errors import ArgumentError, shown
from .planes import PADDED_N, TOTAL, Plane, holds_codes
from .precision import PRECISION

_MAX_SOURCES = 7
"""With the weights, as many buffers as every device binds."""
_RESERVED = ("n", "k", "w", "N", "K", PADDED_N.name, PRECISION)


def check_format(
    name: object,
    block: object,
    planes: object,
    decode: object,
    sources: object,
    repack: object,
    settings: object,
) -> None:
    if not isinstance(name, str) or not re.fullmatch("[a-z][a-z0-9_]{0,62}", name):
        raise ArgumentError(
            "a format's name is a lower-case letter and then up to 62 more, digits or "
            f"underscores, not {shown(name)}"
        )
    if name in BY_NAME:
        raise ArgumentError(f"{name} is a dtype, so it cannot name a format")
    if type(block) is not int or not 1 <= block <= MAX_INDEX:
        raise ArgumentError(f"block is a positive number of weights, not {shown(block)}")
    planes = _named(planes, "planes", Plane, "Plane(4)")
    if not any(map(holds_codes, planes.values())):
        raise ArgumentError(f"{name} needs a plane with a field for each weight, such as Plane(4)")
    if TOTAL in planes and not name.startswith("dq8ca_q4gsw_g"):
        raise ArgumentError(f"the plane name {TOTAL} is reserved, since it marks dq8ca_q4gsw")
    _check_call("decode", decode, (), planes)
    if (sources is None) != (repack is None):
        raise ArgumentError("a format takes both sources and repack, or neither")
    if sources is not None:
        sources = _named(sources, "sources", In, "iron.In[iron.u8, N, K // 2]")
        _check_sources(sources)
        names = [*sources, *_checked_settings(settings, sources)]
        _check_call("repack", repack, ("n", "k"), names)
    elif settings:
        raise ArgumentError("a format with settings needs sources and repack")


def _named[T](given: object, role: str, kind: type[T], example: str) -> Mapping[str, T]:
    if not isinstance(given, Mapping) or not given:
        raise ArgumentError(f'{role} is a dict such as {{"codes": {example}}}, not {shown(given)}')
    for name, value in given.items():
        is_name = isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)
        if not is_name or keyword.iskeyword(name):
            raise ArgumentError(f"{shown(name)} cannot name one of the {role}; use an identifier")
        if not isinstance(value, kind):
            raise ArgumentError(f"{name} in {role} must be like {example}, not {shown(value)}")
    return given


def _check_sources(sources: Mapping[str, In]) -> None:
    if len(sources) > _MAX_SOURCES:
        raise ArgumentError(f"a format has at most {_MAX_SOURCES} sources, not {len(sources)}")
    for name, source in sources.items():
        if name in _RESERVED:
            raise ArgumentError(f"the name {name} is reserved, so it cannot name a source")
        if not isinstance(source.dtype, DType) or source.dtype.kind == "quantised":
            raise ArgumentError(f"the source {name} needs one plain dtype, not {source.dtype}")
        axes = [axis for axis in source.shape if isinstance(axis, Axis)]
        dims = [{Dim("N")} if axis == PADDED_N else {*axis._dims()} for axis in axes]
        if any(isinstance(axis, Batch) for axis in source.shape) or not all(
            each <= {Dim("N"), Dim("K")} for each in dims
        ):
            raise ArgumentError(
                f"the axes of {name} may use only the dimensions N and K, but are "
                f"{list(source.shape)}"
            )
        if sum(Dim("N") in each for each in dims) > 1:
            raise ArgumentError(f"only one axis of {name} may depend on N")


def _checked_settings(given: object, sources: Mapping[str, In]) -> Iterable[str]:
    if given is None or given == {}:
        return ()
    settings = _named(given, "settings", tuple, "(1, 2)")
    for name, values in settings.items():
        if name in _RESERVED or name in sources:
            raise ArgumentError(f"the name {name} is taken, so it cannot name a setting")
        if not values or not all(type(each) is int and abs(each) <= MAX_INDEX for each in values):
            raise ArgumentError(f"the setting {name} must list i32 values, not {shown(values)}")
    return settings


def _check_call(role: str, function: object, first: tuple[str, ...], named: Iterable[str]) -> None:
    if not callable(function):
        raise ArgumentError(f"{role} must be a function, not {shown(function)}")
    try:
        inspect.signature(function).bind(*first, **dict.fromkeys(named))
    except (TypeError, ValueError) as error:
        listed = ", ".join([*first, *named])
        raise ArgumentError(f"{role} must take ({listed}): {error}") from None
