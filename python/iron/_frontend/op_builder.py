"""What the walk builds when it follows one path through an op."""

import builtins
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

from .._core.annotations import MAX_RANK, checked_dtype
from .._core.axes import MAX_INDEX
from .._core.definition import Entry
from .._core.dtypes import DType
from .._core.errors import CompileError, shown
from .._core.precision import FAST, PRECISION
from .._core.span import Place
from .._language import launch, maths
from .._language.host.precision import is_fast
from .._language.host.sizes import ARITHMETIC, Int, Size, as_int, combine, negated, size_of, truth
from .._language.host.views import View, row_major, scratch
from .._language.symbolic import EndsWalk, settle, symbols_in
from . import calls, limits
from .steps import Step, make_step

_MAX_STEPS = 4096
_MAX_BRANCHES = 32
_FUNCTIONS: tuple[tuple[Any, str], ...] = (
    (maths.cdiv, "cdiv"),
    (maths.minimum, "min"),
    (maths.maximum, "max"),
    (builtins.min, "min"),
    (builtins.max, "max"),
    (math.prod, "*"),
)


class Refused(EndsWalk):
    """Ends a path that no call can get past."""


class _ShortCircuit(EndsWalk):
    """Leaves what follows an `and` or an `or`, on a path that does not reach it."""

    def __init__(self, depth: int) -> None:
        self.depth = depth


class OpBuilder(ABC):
    """It settles each branch, so the walk meets no run-time control flow, and loops unroll."""

    noun = "an op"

    def __init__(self) -> None:
        self.place: Place = ()
        self.named_values: Mapping[str, object] = {}
        self.serves_fast_calls = self.is_always_fast = False
        self.start_path()

    def start_path(self) -> None:
        self.rules: list[Size] = []
        """What the path's branches have found to hold."""
        self.written: set[str] = set()
        """The tensors of which some step has written a view."""
        self._step_count = self._scratch_count = 0
        self._guards: list[Int] = []
        """What must hold for the `and`s and `or`s round this place to reach it."""

    @abstractmethod
    def fork(self, condition: Size) -> bool:
        """The way to go at a branch that `rules` leave open."""

    @abstractmethod
    def add_check(self, condition: Int, message: str) -> None: ...

    @abstractmethod
    def add_alias(self, first: str, second: str) -> None: ...

    @abstractmethod
    def add_step(self, step: Step) -> None: ...

    def decide(self, condition: Int) -> bool:
        if not isinstance(condition, Size):
            return bool(condition)
        self._pass_guards()
        return self._branch_on(condition)

    def _branch_on(self, condition: Size) -> bool:
        opposite = negated(condition)
        if condition in self.rules or opposite in self.rules:
            return condition in self.rules
        if len(self.rules) == _MAX_BRANCHES:
            raise CompileError(
                f"a path through an op takes at most {_MAX_BRANCHES} branches on run-time values",
                "every path is compiled, so a loop must end at compile time",
            )
        holds = self.fork(condition)
        assert isinstance(opposite, Size)
        self.rules.append(condition if holds else opposite)
        return holds

    def join(self, symbol: str, first: Size, rest: Callable[[], object]) -> Int:
        """`first and rest()`, or `or`. Conditions join into one, so that they make one branch."""
        depth = len(self._guards)
        self._guards.append(truth(first) if symbol == "and" else negated(first))
        try:
            second = rest()
        except _ShortCircuit as skipped:
            if skipped.depth != depth:
                raise
            return first
        finally:
            self._guards.pop()
        return combine(symbol, first, as_int(second, f"what follows `{symbol}`"))

    def _pass_guards(self) -> None:
        """A branch, a check or a call cannot be joined, so each guard first becomes a branch."""
        for depth, guard in enumerate(self._guards):
            if not (self._branch_on(guard) if isinstance(guard, Size) else guard):
                raise _ShortCircuit(depth)

    def size_of(self, axis: object) -> Int:
        return size_of(axis, self.named_values)

    def require(self, condition: object, message: object) -> None:
        if not isinstance(message, str):
            raise CompileError(
                f"the message of iron.require must be a string, not {shown(message)}"
            )
        holds = truth(as_int(condition, "a condition"))
        if holds != 1:
            self._pass_guards()
            self.add_check(holds, message)
        if holds == 0:
            raise Refused

    def call(self, callee: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
        """A call of anything but an `@iron.func`."""
        if isinstance(callee, Entry):
            if self.is_always_fast and kwargs.get(PRECISION) is None:
                kwargs = {**kwargs, PRECISION: FAST}
            self._take_step(make_step(callee, args, kwargs, self.place))
            return None
        settle(callee, *args, *kwargs.values())
        own: tuple[tuple[Any, Any], ...] = (
            (scratch, self._scratch),
            (is_fast, self._is_fast),
            (launch.require, self.require),
            (launch.may_alias, self._may_alias),
        )
        for function, action in own:
            if callee is function:
                return action(*calls.bind(function, args, kwargs).values())
        if isinstance(getattr(callee, "__self__", None), View) or callee in (len, tuple):
            return calls.at_compile_time(callee, *args, **kwargs)
        return _call_function(callee, args, kwargs)

    def _take_step(self, step: Step) -> None:
        self._pass_guards()
        self._step_count += 1
        if self._step_count > _MAX_STEPS:
            raise CompileError(f"an op makes at most {_MAX_STEPS} calls")
        views = step.views()
        for name, role, view in views:
            if (
                role != "out"
                and view._role in ("scratch", "out")
                and view._name not in self.written
            ):
                raise CompileError(
                    f"{step.callee._name} reads its {name}, but nothing has written {view} yet",
                    "fill it with a kernel first",
                )
        self.written.update(view._name for _, role, view in views if role != "in")
        self.add_step(step)

    def _is_fast(self) -> bool:
        if self.is_always_fast:
            return True
        return self.serves_fast_calls and self.decide(truth(Size("name", (PRECISION,))))

    def _may_alias(self, first: object, second: object) -> None:
        if self.rules:
            raise CompileError("iron.may_alias must come before an op's first run-time branch")
        if not (isinstance(first, View) and isinstance(second, View)) or (
            "scratch" in (first._role, second._role) or first._name == second._name
        ):
            raise CompileError("iron.may_alias takes two tensor parameters")
        if first.dtype is not second.dtype or first.ndim != second.ndim:
            raise CompileError(
                f"{first} and {second} can never be the same view",
                "they need one dtype and one number of axes",
            )
        self.add_alias(first._name, second._name)

    def _scratch(self, shape: object, dtype: DType) -> View:
        sizes = [as_int(n, "a size") for n in (shape if isinstance(shape, tuple) else (shape,))]
        if len(sizes) > MAX_RANK:
            raise CompileError(f"a tensor has at most {MAX_RANK} axes, not {len(sizes)}")
        for size in sizes:
            if isinstance(size, int) and not 0 <= size <= MAX_INDEX:
                raise CompileError(f"a size must be from 0 to {MAX_INDEX}, not {size}")
        name, strides = f"scratch.{self._scratch_count}", tuple(row_major(sizes))
        self._scratch_count += 1
        return View(name, "scratch", checked_dtype(dtype), tuple(sizes), strides, self.require)


def _call_function(callee: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
    if not callable(callee):
        raise CompileError(f"cannot call {shown(callee)}")
    is_irons, name = calls.is_in_language(callee), getattr(callee, "__name__", None)
    inputs = (getattr(callee, "__self__", None), *args, *kwargs.values())
    varies = any(True for _ in symbols_in(inputs))
    for known, symbol in _FUNCTIONS:
        if known is callee and (is_irons or (varies and not kwargs)):
            items = calls.bind(callee, args, kwargs).values() if is_irons else args
            terms = args[0] if len(items) == 1 and isinstance(args[0], tuple) else items
            sizes = (as_int(term, f"an argument of {name}") for term in terms)
            return functools.reduce(functools.partial(combine, symbol), sizes)
    if is_irons:
        raise CompileError(
            f"an op cannot use iron.{name}",
            "it only arranges calls, so do this in a kernel that it calls",
        )
    if callee is range and varies:
        raise CompileError(
            "the bounds of a loop in an op must be known at compile time",
            "make the loop an axis of a kernel's grid",
        )
    if callee in calls.ITERATORS:
        return calls.at_compile_time(limits.gathered, callee, *args, **kwargs)
    if varies:  # Python would compare sizes by their form.
        raise CompileError(
            f"{name or shown(callee)} cannot take a value that each call gives",
            f"decorate {name} with @iron.func" if isinstance(callee, FunctionType) else ARITHMETIC,
        )
    return calls.at_compile_time(callee, *args, **kwargs)
