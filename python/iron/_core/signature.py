"""A kernel's parameters, and the settings that it is compiled for."""

import contextlib
import copy
import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from .annotations import (
    Choice,
    Const,
    DTypeVar,
    FlagOnRequest,
    OnRequest,
    TensorAnnotation,
    Tune,
    checked_dtype,
    distinct,
    dtype_of_option,
    find_choice,
    option_of,
    setting_of,
)
from .axes import MAX_COMBINATIONS, Axis, Batch, Dim
from .dtypes import BY_NAME, DType
from .errors import CompileError
from .format_names import as_format
from .formats import Format
from .on_request import DTypeOnRequest, SizeOnRequest, Usual
from .parameters import Annotation, annotation_of
from .precision import FAST, PRECISION
from .source import Source

type Settings = Mapping[str, Choice]
type Options = Mapping[str, tuple[Choice, ...]]
type Default = float | Callable[..., float]
"""A number, or a function of the dimensions that its parameters name."""


class Signature:
    """Every mapping here is in the order of the parameters."""

    def __init__(self, source: Source, enclosing: Mapping[str, Any]) -> None:
        """`enclosing` holds the local names that annotations written as strings may use."""
        self.parameters: dict[str, Annotation] = {}
        self.tensors: dict[str, TensorAnnotation] = {}
        self.consts: dict[str, tuple[Choice, ...]] = {}
        self.tunes: dict[str, tuple[Choice, ...]] = {}
        self.dtype_vars: dict[str, DTypeVar] = {}
        self.accepted: list[str] = []
        """What a call may pass: all but the tunes, and each dtype variable with a default."""
        self.dims: dict[str, Dim] = {}
        """Those that are a whole axis of some tensor, which gives them their size."""
        self.options: dict[str, tuple[Choice, ...]] = {}
        """All that a call fixes at compile time, and what each may be: a dtype variable (the name
        of a dtype, or a format), a dimension with values, an optional tensor (whether it is
        there), a const."""
        self.open_to_formats: set[str] = set()
        """The dtype variables that a call may also set to a format that `options` lacks."""
        self.mixes: set[str] | None = None
        """The dtype variables that a bundle has narrower than f32 ones, once `narrowed` knows."""
        self.precisions: tuple[Choice, ...] = ()
        """Those that an export asks a bundle to have."""
        self.on_request: set[str] = set()
        """The `OnRequest` tensors and flags, until `narrowed` settles them."""
        self.left_out: set[str] = set()
        """Those that it was not asked for. An op's entry does not list them."""
        self.usual: dict[str, Usual] = {}
        """What a bundle has of some options, unless an export names them."""
        self.flagged: Mapping[str, str] = {}
        """For a `FlagOnRequest`, a scalar that is left out with it, and that sets it if passed."""
        self.defaults: Mapping[str, Default] = {}
        """For the scalars that a call from Python may leave out. Only the library has any."""

        declared = inspect.signature(source.function, follow_wrapped=False).parameters
        self._roles = dict.fromkeys(declared, "a parameter")
        for name, parameter in declared.items():
            with _blaming(source, name):
                self._add(name, annotation_of(parameter, source.function, enclosing))
        for name, tensor in self.tensors.items():
            with _blaming(source, name):
                self._check_axes(tensor)

    def settings(self) -> Iterator[Settings]:
        """Each way for a call to fix the `options`."""
        ways = self.usual_ways(self.options)
        fast = {PRECISION: FAST} if FAST in self.precisions else {}
        return ({**way, **fast} for way in ways if self.is_possible(way))

    def leader_of(self, name: str) -> str:
        """The option whose value this one usually has, which may be itself."""
        return self.leader_of(other) if isinstance(other := self.usual.get(name), str) else name

    def free_options(self, options: Options) -> Options:
        """The usual values of those that are still open, without those that follow another."""
        usual = {
            n: self.usual.get(n, each) if len(each) > 1 else each for n, each in options.items()
        }
        return {name: values for name, values in usual.items() if not isinstance(values, str)}

    def usual_ways(self, options: Options) -> Iterator[Settings]:
        def value(name: str, way: Settings) -> Choice:
            return way[name] if name in way else value(str(self.usual[name]), way)

        for free in combinations(self.free_options(options)):
            way = {name: value(name, free) for name in options}
            yield way | {
                name: first for name, first in self.unbound(way).items() if name not in free
            }

    def is_possible(self, settings: Settings) -> bool:
        """Whether some call fixes the `options` so."""
        return self.unbound(settings).items() <= settings.items() and not self.broken_tie(settings)

    def broken_tie(self, settings: Settings) -> tuple[str, str] | None:
        """A dtype variable that is no format, with the one that it must then equal and does not."""
        for name, var in self.dtype_vars.items():
            if var._dense_as and not isinstance(settings[name], Format):
                names = name, var._dense_as.name
                differ = settings[name] != settings[var._dense_as.name]
                mixes = var._may_be_narrower and (self.mixes is None or name in self.mixes)
                if mixes and setting_of(settings[var._dense_as.name]) == "f32":
                    continue
                if differ and self.unbound(settings).keys().isdisjoint(names):
                    return names
        return None

    def allows(self, name: str, choice: Choice) -> bool:
        is_open = name in self.open_to_formats and isinstance(choice, Format)
        return is_open or choice in self.options[name]

    def option(self, name: str, value: object) -> Choice:
        """What `value` is or names. Raises LookupError, or ArgumentError for an unknown format."""
        try:
            return find_choice(value, self.options[name])
        except LookupError:
            is_dtype = isinstance(value, str) and value in BY_NAME
            if name in self.open_to_formats and not is_dtype and (format := as_format(value)):
                return format
            raise

    def listing(self, name: str) -> str:
        """What an option may be, for a message."""
        listed = [str(setting_of(choice)) for choice in self.options[name]]
        if len(listed) > 8 and set(self.options[name]) == set(range(1, len(listed) + 1)):
            return f"1 to {len(listed)}"
        return ", ".join(listed + ["any quantised format"] * (name in self.open_to_formats))

    def formats(self, settings: Settings) -> list[Format]:
        dtypes = dict.fromkeys(tensor._dtype_at(settings) for tensor in self.tensors.values())
        return [dtype for dtype in dtypes if isinstance(dtype, Format)]

    def present(self, settings: Settings) -> dict[str, TensorAnnotation]:
        """The tensors, without the optional ones that are absent."""
        return {name: t for name, t in self.tensors.items() if not t.optional or settings[name]}

    def bound(self, settings: Settings) -> set[str]:
        """The dtype variables and dimensions that those tensors give a value."""
        return {name for tensor in self.present(settings).values() for name in tensor._binds()}

    def dtypes(self, settings: Settings) -> dict[DTypeVar, DType]:
        return {var: dtype_of_option(settings[name]) for name, var in self.dtype_vars.items()}

    def unbound(self, settings: Settings) -> Settings:
        """The dtype variables and dimensions of absent tensors alone, at their first values."""
        names = (self.dtype_vars.keys() | self.dims.keys()) - self.bound(settings)
        return {name: values[0] for name, values in self.options.items() if name in names}

    def named_values(
        self, settings: Settings, arguments: Mapping[str, object]
    ) -> dict[str, object]:
        """What the names in axes stand for, other than dimensions that vary at run time."""
        fixed = {name: settings[name] for name, dim in self.dims.items() if dim.values}
        return fixed | {n: v for n, v in arguments.items() if n not in self.tensors}

    def axes_behind(self, default: Default) -> list[tuple[str, int]]:
        """For each dimension that a default takes, a tensor and the axis, counted from its end."""
        places = {
            str(axis): (name, index)
            for name, tensor in self.tensors.items()
            if tensor._role != "out" and not tensor.optional
            for index, axis in enumerate(tensor.shape, -len(tensor.shape))
        }
        names = inspect.signature(default).parameters if callable(default) else ()
        return [places[name] for name in names]

    def narrowed(self, options: Options) -> Self:
        other = copy.copy(self)
        unasked = self.on_request - options.keys()
        other.options = {**self.options, **dict.fromkeys(unasked, (False,)), **options}
        other.on_request, other.left_out = set(), self.left_out | unasked
        other.open_to_formats = self.open_to_formats - options.keys()
        if self.mixes is None:
            ties = {n: var._dense_as.name for n, var in self.dtype_vars.items() if var._dense_as}
            other.mixes = {name for name, wide in ties.items() if {name, wide} <= options.keys()}
        other.precisions = other.options.pop(PRECISION, self.precisions)
        other.usual = {name: each for name, each in self.usual.items() if name not in options}
        other.consts = {name: other.options[name] for name in self.consts}
        return other

    def shapeless(self) -> set[str]:
        """The consts, and the optional tensors with no dimension or dtype variable of their own."""
        required = (tensor for tensor in self.tensors.values() if not tensor.optional)
        bound = {name for tensor in required for name in tensor._binds()}
        optional = {name: tensor for name, tensor in self.tensors.items() if tensor.optional}
        return {*self.consts, *(n for n, t in optional.items() if bound.issuperset(t._binds()))}

    def unlisted(self) -> set[str]:
        """The names that an op's entry lacks, since they go with what is `left_out`."""
        scalars = {scalar for flag, scalar in self.flagged.items() if flag in self.left_out}
        return self._with_their_own(self.left_out) | scalars

    def as_passed(self, arguments: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
        """`arguments` with the consts as the entry's manifest has them."""
        spelled = {**arguments, **{name: setting_of(settings[name]) for name in self.consts}}
        unlisted = self.unlisted() if self.left_out else ()
        return {name: value for name, value in spelled.items() if name not in unlisted}

    def _add(self, name: str, annotation: Annotation) -> None:
        _check_unreserved(name)
        self.parameters[name] = annotation
        if isinstance(annotation, Const):
            self.options[name] = self.consts[name] = annotation.values
            if isinstance(annotation, FlagOnRequest):
                self.on_request.add(name)
        elif isinstance(annotation, Tune):
            self.tunes[name] = annotation.values
        elif isinstance(annotation, TensorAnnotation):
            self._add_tensor(name, annotation)
        else:
            checked_dtype(annotation)
        if not isinstance(annotation, Tune):
            self.accepted.append(name)
        check_count("Tune values", self.tunes)
        check_count("dtypes, consts, listed dimensions and optional tensors", self._unasked())

    def _unasked(self) -> Options:
        """The `options` that a bundle has when no export asks for more."""
        extra = self._with_their_own(self.on_request)
        return {
            name: values
            for name, values in self.free_options(self.options).items()
            if name not in extra
        }

    def _with_their_own(self, names: set[str]) -> set[str]:
        """These parameters, and the names that no other tensors bind."""
        others = (tensor for name, tensor in self.tensors.items() if name not in names)
        bound = {name for tensor in others for name in tensor._binds()}
        tensors = (tensor for name, tensor in self.tensors.items() if name in names)
        return names | {name for tensor in tensors for name in tensor._binds()} - bound

    def _add_tensor(self, name: str, tensor: TensorAnnotation) -> None:
        self.tensors[name] = tensor
        if tensor.optional:
            self.options[name] = (True, False)
            if isinstance(tensor, OnRequest):
                self.on_request.add(name)
        for part in (tensor.dtype, *tensor.shape):
            if isinstance(part, DTypeOnRequest | SizeOnRequest):
                self.usual[part.name] = part._usual
        if isinstance(var := tensor.dtype, DTypeVar):
            self._claim(var.name, "a dtype variable")
            if var._default and var.name not in self.dtype_vars:
                if var._default.name not in self.dtype_vars:
                    raise CompileError(
                        f"{var} defaults to {var._default}, which no earlier tensor has"
                    )
                self.accepted.append(var.name)
            if var._dense_as and var._dense_as.name not in self.dtype_vars:
                raise CompileError(f"{var} lists {var._dense_as}, which no earlier tensor has")
            if tensor.optional and not var.dtypes:
                raise CompileError(f"{name} is optional, so {var} must list a dtype or a format")
            if var._takes_formats:
                self.open_to_formats.add(var.name)
            if self.dtype_vars.setdefault(var.name, var) != var:
                raise CompileError(f"two different dtype variables are named {var.name}")
            self.options[var.name] = distinct([*map(option_of, var.dtypes)])
        elif isinstance(var, Format):
            self._claim(var.name, "a format")
        for axis in tensor.shape:
            dim = axis._dim if isinstance(axis, Batch) else axis
            is_plain = isinstance(axis, Dim) and not axis.values
            if isinstance(dim, Dim) and not (
                is_plain and self._roles.get(dim.name) == "a parameter"
            ):
                self._claim(dim.name, "a dimension")
                if self.dims.setdefault(dim.name, dim) != dim:
                    raise CompileError(f"two dimensions named {dim} list different values")
                if dim.values:
                    self.options[dim.name] = dim.values

    def _check_axes(self, tensor: TensorAnnotation) -> None:
        """Each name in them must have an integer value by the time of the launch."""
        for dim in (dim for axis in tensor.shape if isinstance(axis, Axis) for dim in axis._dims()):
            match self.parameters.get(dim.name):
                case None if dim.name not in self.dims:
                    raise CompileError(
                        f"no call can give {dim} a value",
                        f"make {dim} a whole axis of some tensor, or add a parameter "
                        f"{dim}: iron.i32",
                    )
                case None | DType(kind="int" | "uint") | Const(values=[int(), *_]):
                    pass
                case Tune():
                    raise CompileError(
                        f"an axis cannot depend on {dim}, which is a Tune",
                        "callers cannot know what the compiler picks; make it a Const",
                    )
                case _:
                    raise CompileError(
                        f"an axis uses {dim}, but the parameter {dim} is not an integer",
                        "rename one of them",
                    )

    def _claim(self, name: str, role: str) -> None:
        """A manifest has one namespace for an entry."""
        _check_unreserved(name)
        if (other := self._roles.setdefault(name, role)) != role:
            raise CompileError(f"{name} names both {role} and {other}", "rename one of them")


def combinations(options: Options) -> Iterator[Settings]:
    """In lexicographic order: the last name varies fastest."""
    return (dict(zip(options, row, strict=True)) for row in itertools.product(*options.values()))


def check_count(kind: str, options: Options) -> None:
    if (count := math.prod(map(len, options.values()))) > MAX_COMBINATIONS:
        raise CompileError(f"the {kind} make {count} combinations; the limit is {MAX_COMBINATIONS}")


def _check_unreserved(name: str) -> None:
    if name == PRECISION:
        raise CompileError(
            "the name precision is reserved",
            'every kernel and op takes precision="exact" or "fast" already, so rename this',
        )


@contextlib.contextmanager
def _blaming(source: Source, parameter: str) -> Iterator[None]:
    try:
        yield
    except CompileError as error:
        raise error._at(source.parameter_span(parameter)) from None
