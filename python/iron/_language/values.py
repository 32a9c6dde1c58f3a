"""The values that exist only when a kernel runs. All others are ordinary Python objects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

import numpy as np

from .._core.axes import Axis
from .._core.dtypes import DType
from .._core.errors import CompileError
from .symbolic import Symbolic

type Shape = tuple[int, ...]
type Number = bool | int | float
type Operand = Tile | Number
type Axes = int | Sequence[int] | None
type Indexable = Tile | Tensor | Table
type Space = Literal["private", "shared"]
type _Binary = Callable[[Tile, object], Tile]


class _Meanings:
    """The functions behind the methods below. They use these types, so methods.py supplies them."""

    binary: Callable[[str, object, object], "Tile"]
    unary: Callable[[str, "Tile"], "Tile"]
    size_of: Callable[[Axis], "Tile | int"]
    reductions: Mapping[str, Callable[..., "Tile"]]
    cumsum: Callable[["Tile", int | None], "Tile"]
    astype: Callable[["Tile", DType], "Tile"]
    view: Callable[["Tile", DType], "Tile"]
    transpose_tile: Callable[["Tile", tuple[object, ...]], "Tile"]
    reshape_tile: Callable[["Tile", tuple[object, ...]], "Tile"]
    index: Callable[["Tile | Table", object], "Tile"]
    planes: Callable[["Tensor"], dict[str, "Tensor"]]
    transpose_tensor: Callable[["Tensor", tuple[object, ...]], "Tensor"]
    reshape_tensor: Callable[["Tensor", tuple[object, ...]], "Tensor"]
    read_tensor: Callable[["Tensor", object], "Tile | Tensor"]
    write_tensor: Callable[["Tensor", object, object], None]
    read_array: Callable[["LocalArray", object], "Tile"]
    write_array: Callable[["LocalArray", object, object], None]


meanings = _Meanings()


def _operator(symbol: str, *, reflected: bool = False) -> _Binary:
    def method(self: "Tile", other: object) -> "Tile":
        return meanings.binary(symbol, *((other, self) if reflected else (self, other)))

    return method


def _operators(symbol: str) -> tuple[_Binary, ...]:
    return _operator(symbol), _operator(symbol, reflected=True)


def _unary(symbol: str) -> Callable[["Tile"], "Tile"]:
    def method(self: "Tile") -> "Tile":
        return meanings.unary(symbol, self)

    return method


def _reduction(name: str) -> Callable[..., "Tile"]:
    def method(self: "Tile", axis: Axes = None, *, keepdims: bool = False) -> "Tile":
        return meanings.reductions[name](self, axis, keepdims=keepdims)

    method.__name__ = name
    method.__doc__ = f"As `iron.{name}`."
    return method


class Tile:
    """An immutable array of fixed shape that a workgroup holds. With no axes, it is a scalar."""

    __slots__ = ("_handle", "dtype", "shape")
    __array_ufunc__ = None  # NumPy's scalars then defer to the reflected operators.

    def __init__(self, handle: Any, dtype: DType, shape: Shape = ()) -> None:
        self._handle = handle
        self.dtype = dtype
        self.shape = shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "Tile":
        """The tile with its axes reversed."""
        return self.transpose()

    def transpose(self, *axes: object) -> "Tile":
        """As `iron.transpose`."""
        return meanings.transpose_tile(self, axes)

    def reshape(self, *shape: object) -> "Tile":
        """As `iron.reshape`."""
        return meanings.reshape_tile(self, shape)

    def view(self, dtype: DType) -> "Tile":
        """The same bits as another dtype. A change of width scales the last axis."""
        return meanings.view(self, dtype)

    def cumsum(self, axis: int | None = None) -> "Tile":
        """As `iron.cumsum`."""
        return meanings.cumsum(self, axis)

    def astype(self, dtype: DType) -> "Tile":
        """Converts each element. Floats round to nearest even, and to integers toward zero."""
        return meanings.astype(self, dtype)

    def __getitem__(self, key: object) -> "Tile":
        return meanings.index(self, key)

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise CompileError("a tile cannot be changed in place", "make a new one with iron.where")

    def __iter__(self) -> NoReturn:
        raise CompileError(f"cannot iterate over {describe(self)}")

    def __bool__(self) -> NoReturn:
        raise CompileError(f"the truth of {describe(self)} is not known at compile time")

    def __repr__(self) -> str:
        return f"<{describe(self)}>"

    sum = _reduction("sum")
    prod = _reduction("prod")
    max = _reduction("max")
    min = _reduction("min")
    any = _reduction("any")
    all = _reduction("all")
    argmax = _reduction("argmax")
    argmin = _reduction("argmin")

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __floordiv__, __rfloordiv__ = _operators("//")
    __mod__, __rmod__ = _operators("%")
    __pow__, __rpow__ = _operators("**")
    __matmul__, __rmatmul__ = _operators("@")
    __and__, __rand__ = _operators("&")
    __or__, __ror__ = _operators("|")
    __xor__, __rxor__ = _operators("^")
    __lshift__, __rlshift__ = _operators("<<")
    __rshift__, __rrshift__ = _operators(">>")
    __lt__ = _operator("<")
    __le__ = _operator("<=")
    __gt__ = _operator(">")
    __ge__ = _operator(">=")
    __eq__ = _operator("==")  # type: ignore[assignment]
    __ne__ = _operator("!=")  # type: ignore[assignment]
    __neg__ = _unary("-")
    __pos__ = _unary("+")
    __invert__ = _unary("~")


class OldValue(Tile):
    """What an atomic returns. Unlike any other tile, it is no slip to leave it unused."""

    __slots__ = ()


@dataclass(frozen=True, eq=False)
class Tensor:
    """A kernel's view of a caller's memory."""

    _handle: Any
    _name: str
    _role: str
    dtype: DType
    shape: tuple[Tile | int, ...]
    _strides: tuple[Tile | int, ...] | None = None
    """A view's. The builder knows a parameter's."""
    _exists: Tile | bool = True
    """False for a view such as `t[i]` with `i` outside `t`, which has a shape but no elements."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "Tensor":
        """The view with the axes reversed."""
        return self.transpose()

    @property
    def planes(self) -> "dict[str, Tensor]":
        """The words of each plane of a quantised tensor, as u32 views."""
        return meanings.planes(self)

    def transpose(self, *axes: object) -> "Tensor":
        """As `iron.transpose`."""
        return meanings.transpose_tensor(self, axes)

    def reshape(self, *shape: object) -> "Tensor":
        """As `iron.reshape`. A call whose strides would need a copy is refused."""
        return meanings.reshape_tensor(self, shape)

    def __getitem__(self, key: object) -> "Tile | Tensor":
        return meanings.read_tensor(self, key)

    def __setitem__(self, key: object, value: object) -> None:
        meanings.write_tensor(self, key, value)

    def __iter__(self) -> NoReturn:
        raise CompileError(f"cannot iterate over {describe(self)}", load_advice(self))

    def __bool__(self) -> NoReturn:
        raise CompileError(f"{describe(self)} is neither true nor false", load_advice(self))


@dataclass(frozen=True, eq=False)
class LocalArray:
    """Memory that a thread, or a workgroup, has for itself."""

    _handle: Any
    _space: Space
    dtype: DType
    shape: Shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: object) -> Tile:
        return meanings.read_array(self, key)

    def __setitem__(self, key: object, value: object) -> None:
        meanings.write_array(self, key, value)

    def __iter__(self) -> NoReturn:
        raise CompileError(f"cannot iterate over {describe(self)}", "loop over a range")

    def __bool__(self) -> NoReturn:
        raise CompileError(f"{describe(self)} is neither true nor false", "index it first")


@dataclass(frozen=True)
class Table:
    """Constant data, made by `iron.constant`."""

    _bytes: bytes
    dtype: DType
    shape: Shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def _elements(self) -> np.ndarray[Any, Any]:
        return np.frombuffer(self._bytes, self.dtype.numpy)

    def __getitem__(self, key: object) -> Tile:
        return meanings.index(self, key)

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise CompileError("a constant table cannot be changed")

    def __iter__(self) -> NoReturn:
        raise CompileError(f"cannot iterate over {describe(self)}", "loop over a range")


def load_advice(tensor: Tensor) -> str:
    return f"read a tile of it first: iron.load({tensor._name}, offsets, shape)"


def is_run_time(value: object) -> bool:
    """Whether a value is, or holds, one that exists only when the kernel runs."""
    if isinstance(value, tuple | list):
        return any(map(is_run_time, value))
    if isinstance(value, Symbolic):
        return value._is_run_time()
    return isinstance(value, Tile | Tensor | LocalArray | Axis)


def format_shape(shape: Shape) -> str:
    return "x".join(map(str, shape)) if len(shape) > 1 else f"{shape[0]}-element"


def describe(value: object, *, dtype: bool = True) -> str:
    """A noun phrase for errors, such as "a 64x32 f16 tile"."""
    if isinstance(value, Tile):
        kind = f"{value.dtype.name} " if dtype else ""
        if not value.shape:
            return f"a run-time {kind}scalar"
        size = format_shape(value.shape)
        article = "an" if size[0] == "8" or value.shape[0] in (11, 18) else "a"
        return f"{article} {size} {kind}tile"
    if isinstance(value, Tensor):
        return f"{'the tensor' if value._strides is None else 'a view of'} {value._name}"
    if isinstance(value, LocalArray):
        return f"a {value._space} array of shape {value.shape}"
    if isinstance(value, Table):
        return f"a constant table of shape {value.shape}"
    if isinstance(value, Symbolic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return "a NumPy array"
    if isinstance(value, tuple):
        return f"a tuple of length {len(value)}"
    if value is None or isinstance(value, bool | int | float | str | DType | Axis | np.generic):
        return repr(value)
    return f"an object of type {type(value).__name__}"
