"""What authors write in a kernel's signature: dimensions, dtype variables, In, Const and so on."""

import keyword
import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ._dtypes import BY_NAME, DType
from ._errors import CompileError

type Setting = bool | int | float | str
"""A value of a `Const` or a `Tune`."""

MAX_RANK = 8
MAX_INDEX = 2**31 - 1


@dataclass(frozen=True)
class Dim:
    """A size that each call gives. Dimensions of one name are the same."""

    name: str

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class DTypeVar:
    """A dtype that each call chooses from a list."""

    name: str
    dtypes: tuple[DType, ...]

    def __repr__(self) -> str:
        return self.name


def dims(names: str, /) -> tuple[Dim, ...]:
    """Makes a tuple of dimensions: `M, N = iron.dims("M N")`."""
    if not isinstance(names, str) or not (split := names.replace(",", " ").split()):
        raise CompileError(f'iron.dims takes names in one string, such as "M N", not {names!r}')
    return tuple(Dim(_checked_name(name, "a dimension")) for name in split)


def dtype_var(name: str, /, *dtypes: DType) -> DTypeVar:
    """Makes a dtype variable: `T = iron.dtype_var("T", iron.f16, iron.f32)`."""
    _checked_name(name, "a dtype variable")
    if name in BY_NAME:
        raise CompileError(f"{name} is a dtype, so it cannot name a dtype variable")
    if not dtypes:
        raise CompileError(f"the dtype variable {name} lists no dtypes")
    return DTypeVar(name, tuple(dict.fromkeys(map(checked_dtype, dtypes))))


def checked_dtype(dtype: object) -> DType:
    """`dtype`, if it is one that kernels can use."""
    if not isinstance(dtype, DType):
        name = getattr(dtype, "__name__", None)
        found = f"{dtype.__module__}.{name}".removeprefix("builtins.") if name else repr(dtype)
        raise CompileError(f"expected a dtype, such as iron.f32, but found {found}")
    return dtype


def _checked_name(name: object, role: str) -> str:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise CompileError(f"{name!r} cannot name {role}", "use a Python identifier")
    return name


def _items(key: object) -> tuple[object, ...]:
    return tuple(
        item.item() if isinstance(item, np.generic) else item
        for item in (key if isinstance(key, tuple) else (key,))
    )


@dataclass(frozen=True)
class TensorAnnotation:
    role: ClassVar[str]
    dtype: DType | DTypeVar
    shape: tuple[Dim | int, ...]

    def __class_getitem__(cls, key: object) -> Self:
        dtype, *axes = _items(key) or (None,)
        if len(axes) > MAX_RANK:
            raise CompileError(f"a tensor has at most {MAX_RANK} axes, not {len(axes)}")
        return cls(
            dtype if isinstance(dtype, DTypeVar) else checked_dtype(dtype),
            tuple(map(_checked_axis, axes)),
        )


def _checked_axis(axis: object) -> Dim | int:
    if isinstance(axis, Dim) or (type(axis) is int and 0 <= axis <= MAX_INDEX):
        return axis
    notes = []
    if isinstance(axis, tuple) and len(axis) == 1:
        notes.append('iron.dims returns a tuple, even for one name: (N,) = iron.dims("N")')
    raise CompileError(
        f"an axis is a dimension from iron.dims or a size from 0 to {MAX_INDEX}, not {axis!r}",
        *notes,
    )


class In(TensorAnnotation):
    """A tensor that the kernel only reads: `x: iron.In[iron.f32, M, 4]`."""

    role = "in"


class Out(TensorAnnotation):
    """A tensor that the kernel only writes. A call that leaves it out gets a new one back."""

    role = "out"


class InOut(TensorAnnotation):
    """A tensor that the kernel reads and writes."""

    role = "inout"


@dataclass(frozen=True)
class SettingAnnotation:
    values: tuple[Setting, ...]

    def __class_getitem__(cls, key: object) -> Self:
        name = f"iron.{cls.__name__}"
        values = [_checked_setting(item, name) for item in _items(key)]
        if {type(value) for value in values} == {int, float}:
            values = [float(value) for value in values]
        if len({type(value) for value in values}) != 1:
            raise CompileError(f"{name} lists one or more values of one type, not {values}")
        return cls(tuple(dict.fromkeys(values)))


def _checked_setting(value: object, holder: str) -> Setting:
    if not isinstance(value, bool | int | float | str):
        raise CompileError(f"{holder} lists integers, floats, booleans or strings, not {value!r}")
    if (
        (isinstance(value, int) and not -(2**63) <= value < 2**63)
        or (isinstance(value, float) and not math.isfinite(value))
        or (isinstance(value, str) and not value.isprintable())
    ):
        raise CompileError(
            f"{holder} cannot list {value!r}",
            "a bundle holds 64-bit integers, finite floats and printable strings",
        )
    return value


class Const(SettingAnnotation):
    """A value that the caller picks, fixed at compile time. The first listed is the default."""


class Tune(SettingAnnotation):
    """A value that the compiler picks, best guess first: `BM: iron.Tune[128, 64, 32]`."""
