"""The tensors of an op: parameters, scratch, and views of them. A view never leaves its source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from ..._core.annotations import MAX_RANK
from ..._core.dtypes import DType
from ..._core.errors import CompileError, shown
from ..._core.formats import Format, last_axis_fault
from ..._core.source import blames_caller
from ..symbolic import Symbolic
from ..views import far_bound
from .sizes import Int, Size, as_int, combine, fold

type Require = Callable[[Int, str], None]

_FROM_THE_END = "negative bounds do not count from the end of a tensor"


@dataclass(frozen=True, eq=False)
class View(Symbolic):
    _name: str
    """That of the parameter, or one that no other scratch tensor of the path has."""
    _role: str
    """A parameter's, or "scratch"."""
    dtype: DType
    shape: tuple[Int, ...]
    _strides: tuple[Int, ...]
    _require: Require
    _offset: Int = 0
    _whole: "View | None" = None
    """The parameter or the scratch tensor, unless this is it."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "View":
        return self.transpose()

    def transpose(self, *axes: object) -> "View":
        given = _spread(axes) or tuple(reversed(range(self.ndim)))
        order = [a % self.ndim for a in given if type(a) is int and -self.ndim <= a < self.ndim]
        if len(given) != self.ndim or sorted(order) != list(range(self.ndim)):
            raise CompileError(f"{given} is not an order of the {self.ndim} axes of {self}")
        self._check_last_axis(order[-1:] == [self.ndim - 1])
        shape, strides = ([each[a] for a in order] for each in (self.shape, self._strides))
        return self._with(shape, strides, self._offset)

    def reshape(self, *shape: object) -> "View":
        new = [as_int(size, "a size") for size in _spread(shape)]
        if new.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in new):
            raise CompileError("a size cannot be negative, apart from one -1")
        old, strides = list(self.shape), list(self._strides)
        self._check_last_axis(new[-1:] == old[-1:])
        head = _common_prefix(old, new)
        tail = _common_prefix(old[head:][::-1], new[head:][::-1])
        before, after = slice(head, len(old) - tail), slice(head, len(new) - tail)
        count = _product(old[before])
        if -1 in new:
            known = _product([size for size in new[after] if size != -1])
            new[new.index(-1)] = combine("//", count, combine("max", known, 1))
        agrees = combine("==", _product(new[after]), count)
        self._check(
            fold("and", (combine(">=", size, 0) for size in new[after]), agrees),
            f"cannot reshape {self}: the number of elements would change",
        )
        strides[before] = row_major(new[after], self._merged_stride(old[before], strides[before]))
        return self._with(new, strides, self._offset)

    def __getitem__(self, key: object) -> "View":
        axes = enumerate(zip(self.shape, self._strides, strict=True))
        offset = self._offset
        shape: list[Int] = []
        strides: list[Int] = []
        items = self._expanded(key)
        self._check_last_axis(items[-1:] == [slice(None)])
        for item in items:
            if item is None:
                shape.append(1)
                strides.append(0)
                continue
            axis, (size, stride) = next(axes)
            if isinstance(item, slice):
                start, length, step = _resolved(item, size, self._require)
                shape.append(length)
                strides.append(combine("*", stride, step))
            else:
                start = as_int(item, "an index")
                if isinstance(start, int) and start < 0:
                    raise CompileError(
                        f"negative indices do not count from the end of {self}",
                        f"write the size of the axis minus {-start}",
                    )
                self._check(
                    combine("and", combine(">=", start, 0), combine("<", start, size)),
                    f"index {start} is outside axis {axis} of {self}",
                )
            offset = combine("+", offset, combine("*", start, stride))
        if not shape:
            self._refuse_data()
        return self._with(shape, strides, offset)

    def __repr__(self) -> str:
        return "a scratch tensor" if self._role == "scratch" else self._name

    def _operate(self, symbol: str, operands: Sequence[Any]) -> object:
        if symbol not in ("is", "is not") and any(operand is self for operand in operands):
            self._refuse_data()
        return NotImplemented

    def _attribute(self, name: str) -> object:
        if name.startswith("_") or not hasattr(self, name):
            raise CompileError(
                f"a tensor in an op has no attribute {name}",
                "it has shape, ndim, dtype, T, transpose and reshape; only kernels read its data",
            )
        return getattr(self, name)

    @property
    def _source(self) -> "View":
        return self if self._whole is None else self._whole

    def _refuse_data(self, *_: object) -> NoReturn:
        raise CompileError(
            f"an op cannot read or write the elements of {self}",
            "it only arranges calls, so pass the tensor to a kernel that does",
        )

    __bool__ = __iter__ = __setitem__ = __array__ = _refuse_data

    def _with(self, shape: Sequence[Int], strides: Sequence[Int], offset: Int) -> "View":
        if len(shape) > MAX_RANK:
            raise CompileError(f"a tensor has at most {MAX_RANK} axes, not {len(shape)}")
        layout = tuple(shape), tuple(strides), self._require, offset
        return View(self._name, self._role, self.dtype, *layout, self._source)

    def _check(self, condition: Int, message: str) -> None:
        if condition == 0:
            raise CompileError(message)
        self._require(condition, message)

    def _check_last_axis(self, is_kept: bool) -> None:
        if isinstance(self.dtype, Format) and not is_kept:
            raise CompileError(last_axis_fault(self, self.dtype))

    def _expanded(self, key: object) -> list[object]:
        items = list(key) if isinstance(key, tuple) else [key]
        named = sum(item is not None and item is not ... for item in items)
        if items.count(...) > 1:
            raise CompileError("an index can have only one '...'")
        if named > self.ndim:
            raise CompileError(f"{named} indices are too many for {self}")
        place = items.index(...) if ... in items else len(items)
        return [*items[:place], *[slice(None)] * (self.ndim - named), *items[place + 1 :]]

    def _merged_stride(self, sizes: Sequence[Int], strides: Sequence[Int]) -> Int:
        """The stride of one axis that stands for all of these."""
        if not sizes or list(strides) == row_major(sizes, strides[-1]):
            return strides[-1] if strides else 1
        # An axis of one element has no stride to speak of, so take the innermost longer one's.
        axes = list(zip(sizes, strides, strict=True))
        unit = fold("or", (combine("and", combine(">", n, 1), s) for n, s in axes[::-1]), 0)
        fits = (
            combine("or", combine("<=", size, 1), combine("==", stride, wanted))
            for (size, stride), wanted in zip(axes, row_major(sizes, unit), strict=True)
        )
        self._check(
            combine("or", combine("==", _product(sizes), 0), fold("and", fits, 1)),
            f"cannot reshape {self}: the axes to merge are not contiguous in memory",
        )
        return unit


@blames_caller
def scratch(shape: object, dtype: DType) -> Any:
    """In an op, a row-major tensor that lasts for the call. It starts as zeros."""
    raise CompileError(
        "only an @iron.op can make a scratch tensor",
        "make it in an op, and pass it to the kernels that use it",
    )


def row_major(shape: Sequence[Int], unit: Int = 1) -> list[Int]:
    strides = []
    for size in shape[::-1]:
        strides.append(unit)
        unit = combine("*", unit, size)
    return strides[::-1]


def _resolved(item: slice, size: Int, require: Require) -> tuple[Int, Int, int]:
    """A slice's start, length and step. Bounds are clamped to the axis, and never wrap."""
    start, stop = (
        b if b is None else as_int(b, "a slice's bound") for b in (item.start, item.stop)
    )
    step = 1 if item.step is None else as_int(item.step, "a slice's step")
    if isinstance(step, Size) or step == 0:
        raise CompileError(
            f"the step of a slice must be known at compile time and not 0, but is {shown(step)}"
        )
    lone_bound = far_bound(start, stop, step > 0)
    if isinstance(lone_bound, Size) and (lone_bound._symbol == "name" or _is_negation(lone_bound)):
        # A caller's -1, or `-n`. Below zero, other expressions are edges that want clamping.
        require(combine(">=", lone_bound, 0), _FROM_THE_END)
    if isinstance(lone_bound, int) and lone_bound < 0:
        raise CompileError(_FROM_THE_END, f"write the size of the axis minus {-lone_bound}")
    low, high = (0, size) if step > 0 else (-1, combine("-", size, 1))

    def clamped(bound: Int | None, default: Int) -> Int:
        if bound is None or bound in (low, high):
            return default if bound is None else bound
        return combine("min", combine("max", bound, low), high)

    first = clamped(start, low if step > 0 else high)
    end = clamped(stop, high if step > 0 else low)
    if start is None and stop is None:
        return first, combine("cdiv", size, abs(step)), step
    length = combine("cdiv", combine("-", end, first), step)
    return first, length if first == 0 and step > 0 else combine("max", length, 0), step


def _is_negation(size: Int) -> bool:
    """Whether it is `-n`, or a sum that starts so."""
    if not isinstance(size, Size) or size._symbol not in ("+", "-"):
        return False
    return size._operands[0] == 0 or _is_negation(size._operands[0])


def _spread(arguments: tuple[object, ...]) -> tuple[object, ...]:
    return arguments[0] if len(arguments) == 1 and isinstance(arguments[0], tuple) else arguments


def _product(sizes: Sequence[Int]) -> Int:
    return fold("*", sizes, 1)


def _common_prefix(first: Sequence[Int], second: Sequence[Int]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
