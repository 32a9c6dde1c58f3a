"""What authors write in a kernel's signature: dtype variables, In, Const and so on."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .axes import MAX_COMBINATIONS, MAX_INDEX, Axis, Batch, Dim, checked_name
from .dtypes import BY_NAME, BlockDType, DType, length_fault
from .errors import CompileError, shown
from .function import Func
from .source import blames_caller

type Setting = bool | int | float | str
"""A constant as a manifest holds it."""
type Choice = Setting | DType | Func | None
"""A constant as a kernel sees it."""

MAX_RANK = 8


@dataclass(frozen=True)
class DTypeVar:
    """A dtype that each call chooses from a list."""

    name: str
    dtypes: tuple[DType, ...]
    _default: "DTypeVar | None" = None
    """The variable whose value it takes if the call gives it none."""
    _takes_formats: bool = False
    """Whether a call may also choose any quantised format."""
    _dense_as: "DTypeVar | None" = None
    """The variable that it equals unless it is a format."""
    _may_be_narrower: bool = False
    """Whether it may also be any of its dtypes where that variable is f32."""

    @property
    def _may_be_quantised(self) -> bool:
        return self._takes_formats or any(isinstance(dtype, BlockDType) for dtype in self.dtypes)

    def __repr__(self) -> str:
        return self.name


@blames_caller
def dtype_var(
    name: str,
    /,
    *dtypes: DType | DTypeVar,
    default: DTypeVar | None = None,
    formats: bool = False,
    narrower: bool = False,
) -> DTypeVar:
    """Makes a dtype variable: `T = iron.dtype_var("T", iron.f16, iron.f32)`.

    One with a `default` suits an output that may be left out. A call can pass it by its name, and
    otherwise it follows that other variable, or is f32 if that is a quantised format.

    With `formats=True` it may also be any quantised format; a bundle has those that `iron.export`
    lists. `iron.dtype_var("W", T, formats=True)` is either a format or the same dtype as `T`.
    With `narrower=True` too, it may be any of the dtypes of `T` where that is f32.
    """
    name = checked_name(name, "a dtype variable")
    if name in BY_NAME:
        raise CompileError(f"{name} is a dtype, so it cannot name a dtype variable")
    if not isinstance(formats, bool):
        raise CompileError(
            f"formats is True or False, not {shown(formats)}",
            "to take only some formats, list them among the dtypes",
        )
    if not dtypes and not formats:
        raise CompileError(f"the dtype variable {name} lists no dtypes")
    match dtypes:
        case [DTypeVar() as other] if formats and not default and not other._may_be_quantised:
            return DTypeVar(
                name,
                other.dtypes,
                _takes_formats=True,
                _dense_as=other,
                _may_be_narrower=bool(narrower),
            )
    if narrower:
        raise CompileError(
            f"narrower=True needs {name} to follow another dtype variable",
            f'write iron.dtype_var("{name}", T, formats=True, narrower=True)',
        )
    listed = tuple(dict.fromkeys(map(_checked_tensor_dtype, dtypes)))
    if default is not None and not (
        isinstance(default, DTypeVar) and {*default.dtypes} <= {*listed}
    ):
        raise CompileError(
            f"the default of {name} must be a dtype variable with no dtype that {name} lacks, "
            f"not {shown(default)}"
        )
    return DTypeVar(name, listed, default, formats)


def checked_dtype(dtype: object) -> DType:
    """`dtype`, if it is one of Iron's and is no format."""
    if isinstance(dtype, BlockDType):
        raise CompileError(
            f"{dtype.name} is a quantised format, which only a tensor parameter can have",
            "use a dtype such as iron.f32; iron.load decodes to one",
        )
    return _checked_tensor_dtype(dtype)


def _checked_tensor_dtype(dtype: object) -> DType:
    if not isinstance(dtype, DType):
        name = getattr(dtype, "__name__", None)
        found = f"{dtype.__module__}.{name}".removeprefix("builtins.") if name else shown(dtype)
        raise CompileError(f"expected a dtype, such as iron.f32, but found {found}")
    return dtype


def may_be_quantised(dtype: DType | DTypeVar) -> bool:
    return dtype._may_be_quantised if isinstance(dtype, DTypeVar) else isinstance(dtype, BlockDType)


def option_of(dtype: DType) -> Choice:
    """As a dtype variable's setting: a name, but a format itself, since two may share a name."""
    return dtype if isinstance(dtype, BlockDType) else dtype.name


def dtype_of_option(option: Choice) -> DType:
    return option if isinstance(option, BlockDType) else BY_NAME[str(option)]


def _items(key: object) -> tuple[object, ...]:
    return tuple(
        item.item() if isinstance(item, np.generic) else item
        for item in (key if isinstance(key, tuple) else (key,))
    )


@dataclass(frozen=True)
class TensorAnnotation:
    _role: ClassVar[str]
    dtype: DType | DTypeVar
    shape: tuple[Axis | Batch | int, ...]
    optional: bool = False

    @classmethod
    @blames_caller
    def __class_getitem__(cls, key: object) -> Self:
        dtype, *axes = _items(key) or (None,)
        if len(axes) > MAX_RANK:
            raise CompileError(f"a tensor has at most {MAX_RANK} axes, not {len(axes)}")
        if any(isinstance(axis, Batch) for axis in axes[1:]):
            raise CompileError("only a tensor's first axis can be iron.batch")
        checked = dtype if isinstance(dtype, DTypeVar) else _checked_tensor_dtype(dtype)
        if may_be_quantised(checked):
            _check_rows(checked, axes)
        return cls(checked, tuple(map(_checked_axis, axes)))

    @blames_caller
    def __or__(self, other: None) -> Self:
        if other is not None:
            raise CompileError(
                "a tensor's annotation can be joined only with None",
                "for a choice of dtypes, use iron.dtype_var",
            )
        return dataclasses.replace(self, optional=True)

    __ror__ = __or__

    def _dtype_at(self, settings: Mapping[str, Choice]) -> DType:
        if isinstance(self.dtype, DTypeVar):
            return dtype_of_option(settings[self.dtype.name])
        return self.dtype

    @property
    def _has_batch(self) -> bool:
        return any(isinstance(axis, Batch) for axis in self.shape)

    def _takes_rank(self, rank: int) -> bool:
        return rank >= len(self.shape) - 1 if self._has_batch else rank == len(self.shape)

    def _binds(self) -> Iterator[str]:
        """The dtype variable and the dimensions that take their values from this tensor."""
        for part in (self.dtype, *self.shape):
            if isinstance(named := part._dim if isinstance(part, Batch) else part, Dim | DTypeVar):
                yield named.name


def _check_rows(dtype: DType | DTypeVar, axes: Sequence[object]) -> None:
    if not axes or isinstance(last := axes[-1], Batch):
        raise CompileError(
            "a tensor that may be quantised needs a last axis that is not iron.batch"
        )
    if (
        isinstance(dtype, BlockDType)
        and isinstance(last, int)
        and (fault := length_fault(dtype, last))
    ):
        raise CompileError(f"this tensor {fault}")


def _checked_axis(axis: object) -> Axis | Batch | int:
    if isinstance(axis, Axis | Batch) or (type(axis) is int and 0 <= axis <= MAX_INDEX):
        return axis
    notes = []
    if isinstance(axis, tuple) and len(axis) == 1:
        notes.append('iron.dims returns a tuple, even for one name; write N = iron.dim("N")')
    elif isinstance(axis, tuple | list):
        notes.append("list the axes after the dtype, as in iron.In[iron.f32, M, N]")
    elif axis is ...:
        notes.append("for any number of leading axes, write iron.batch(M)")
    elif isinstance(axis, str | slice | None) or axis == -1:
        notes.append('a size that each call gives needs a name: N = iron.dim("N")')
    raise CompileError(
        f"an axis is a dimension from iron.dims or a size from 0 to {MAX_INDEX}, not {shown(axis)}",
        *notes,
    )


class In(TensorAnnotation):
    """A tensor that the kernel only reads: `x: iron.In[iron.f32, M, 4]`."""

    _role = "in"


class OnRequest(In):
    """An optional input that a bundle has only if an export names it, since each doubles it."""


class Out(TensorAnnotation):
    """A tensor that the kernel only writes. A call that leaves it out gets a new one back."""

    _role = "out"


class InOut(TensorAnnotation):
    """A tensor that the kernel reads and writes."""

    _role = "inout"


@dataclass(frozen=True)
class SettingAnnotation:
    values: tuple[Choice, ...]

    @classmethod
    @blames_caller
    def __class_getitem__(cls, key: object) -> Self:
        name, items = f"iron.{cls.__name__}", _items(key)
        if len(items) > MAX_COMBINATIONS:
            raise CompileError(f"{name} lists {len(items)} values; the limit is {MAX_COMBINATIONS}")
        values = [_checked_choice(item, name) for item in items]
        kinds = {Func if value is None else type(value) for value in values}
        if kinds == {int, float}:
            values = [float(value) for value in values if isinstance(value, int | float)]
        elif len(kinds) != 1:
            raise CompileError(f"{name} lists one or more values of one type, not {shown(values)}")
        return cls(distinct(values))

    @property
    def _lists_helpers(self) -> bool:
        return isinstance(self.values[0], Func | None)


def _checked_choice(value: object, holder: str) -> Choice:
    if isinstance(value, DType | Func | None):
        return value
    if not isinstance(value, bool | int | float | str):
        is_function = callable(value) and not isinstance(value, type)
        raise CompileError(
            f"{holder} lists integers, floats, booleans, strings, dtypes or helpers, "
            f"not {shown(value)}",
            "make it a helper with @iron.func"
            if is_function
            else f"list the values themselves, as in {holder}[128, 64]",
        )
    if (
        (isinstance(value, int) and not -(2**63) <= value < 2**63)
        or (isinstance(value, float) and not math.isfinite(value))
        or (isinstance(value, str) and not value.isprintable())
    ):
        raise CompileError(
            f"{holder} cannot list {shown(value)}",
            "a bundle holds 64-bit integers, finite floats and printable strings",
        )
    return value


class Const(SettingAnnotation):
    """A value that the caller picks, fixed at compile time. The first listed is the default."""


class FlagOnRequest(Const):
    """An op's const that is False in a bundle, and no parameter, unless an export names it."""


class Tune(SettingAnnotation):
    """A value that the compiler picks, best guess first: `BM: iron.Tune[128, 64, 32]`."""


def setting_of(choice: Choice) -> Setting:
    """How a manifest, and so a caller in C, spells it."""
    if isinstance(choice, DType):
        return choice.name
    if isinstance(choice, Func):
        return choice._name
    return "none" if choice is None else choice


def distinct(choices: Sequence[Choice]) -> tuple[Choice, ...]:
    """Without repeats. Those that are left must differ in a manifest too."""
    named: dict[Setting, Choice] = {}
    for choice in choices:
        if named.setdefault(setting_of(choice), choice) != choice:
            kind = "format" if isinstance(choice, BlockDType) else "helper"
            raise CompileError(
                f"two of these {kind}s are named {setting_of(choice)}",
                f"a bundle knows a {kind} by its name, so rename one",
            )
    return tuple(named.values())


def find_choice(value: object, listed: Sequence[Choice], *, any_helper: bool = False) -> Choice:
    """The listed value that `value` is, or names. Raises LookupError if there is none."""
    plain = value.item() if isinstance(value, np.generic) else value
    if any_helper and isinstance(plain, Func | None):
        return plain
    if isinstance(plain, BlockDType):
        if plain in listed:
            return plain
    elif isinstance(plain, bool | int | float | str | DType):
        wanted = setting_of(plain)
        for option in listed:
            if wanted == setting_of(option) and isinstance(plain, bool) == isinstance(option, bool):
                return option
            if isinstance(option, BlockDType) and str(wanted).lower() == option.name.lower():
                return option
    raise LookupError(value)
