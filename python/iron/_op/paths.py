"""One path through an op's branches, and all that the op does on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._core.annotations import MAX_RANK, checked_dtype
from .._core.axes import MAX_INDEX
from .._core.dtypes import DType
from .._core.errors import CompileError, shown
from .._core.span import Place
from .._jit.kernel import Kernel
from .sizes import Int, Size, as_int, fold, negated
from .steps import Argument, Step, make_step
from .views import View, row_major

MAX_STEPS = 4096
_MAX_BRANCHES = 32


class Refused(Exception):
    """Ends a path that no call can get past."""


@dataclass
class Path:
    choices: list[bool]
    """The way to go at each branch. Those past its end are taken, and added."""
    rules: list[Size] = field(default_factory=list)
    checks: list[tuple[Int, str]] = field(default_factory=list)
    """Each holds, too, for any call that has left the path before reaching it."""
    aliases: list[tuple[str, str]] = field(default_factory=list)
    scratch: list[View] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    written: set[str] = field(default_factory=set)

    def decide(self, condition: Size) -> bool:
        opposite = negated(condition)
        if condition in self.rules or opposite in self.rules:
            return condition in self.rules
        if len(self.rules) == _MAX_BRANCHES:
            raise CompileError(
                f"a path through an op takes at most {_MAX_BRANCHES} branches on run-time values",
                "every path is compiled, so a loop must end at compile time",
            )
        if len(self.rules) == len(self.choices):
            self.choices.append(True)
        holds = self.choices[len(self.rules)]
        self.rules.append(condition if holds else opposite)
        return holds

    def require(self, condition: object, message: object) -> None:
        if not isinstance(message, str):
            raise CompileError(
                f"the message of iron.require must be a string, not {shown(message)}"
            )
        holds = as_int(condition, "a condition")
        if isinstance(holds, Size) or not holds:
            self.checks.append((fold("or", [*map(negated, self.rules), holds], 0), message))
        if holds == 0:
            raise Refused

    def may_alias(self, first: object, second: object) -> None:
        if self.rules:
            raise CompileError("iron.may_alias must come before an op's first run-time branch")
        if not (isinstance(first, View) and isinstance(second, View)) or (
            "scratch" in (first._role, second._role) or first._source == second._source
        ):
            raise CompileError("iron.may_alias takes two tensor parameters")
        if first.dtype is not second.dtype or first.ndim != second.ndim:
            raise CompileError(
                f"{first} and {second} can never be the same view",
                "they need one dtype and one number of axes",
            )
        self.aliases.append((first._source, second._source))

    def make_scratch(self, shape: object, dtype: DType) -> View:
        sizes = [as_int(n, "a size") for n in (shape if isinstance(shape, tuple) else (shape,))]
        if len(sizes) > MAX_RANK:
            raise CompileError(f"a tensor has at most {MAX_RANK} axes, not {len(sizes)}")
        for size in sizes:
            if isinstance(size, int) and not 0 <= size <= MAX_INDEX:
                raise CompileError(f"a size must be from 0 to {MAX_INDEX}, not {size}")
        name = f"scratch.{len(self.scratch)}"
        strides = tuple(row_major(sizes))
        view = View(name, "scratch", checked_dtype(dtype), tuple(sizes), strides, self.require)
        self.scratch.append(view)
        return view

    def call(
        self, callee: Kernel, args: Sequence[object], kwargs: Mapping[str, object], place: Place
    ) -> None:
        if len(self.steps) == MAX_STEPS:
            raise CompileError(f"an op makes at most {MAX_STEPS} calls")
        step = make_step(callee, args, kwargs, place)
        tensors = callee._definition.signature.tensors
        views = {name: v for name, v in step.arguments.items() if isinstance(v, View)}
        for name, view in views.items():
            is_unset = view._role in ("scratch", "out") and view._source not in self.written
            if is_unset and tensors[name]._role != "out":
                raise CompileError(
                    f"{callee._name} reads its {name}, but nothing has written {view} yet",
                    "fill it with a kernel first",
                )
        self.written.update(v._source for name, v in views.items() if tensors[name]._role != "in")
        self.steps.append(step)

    def summary(self) -> object:
        """All that a bundle takes from it."""
        steps = [
            (step.callee, step.settings, {n: _summary(a) for n, a in step.arguments.items()})
            for step in self.steps
        ]
        return [*self.rules], [*self.checks], [*self.aliases], [*map(_summary, self.scratch)], steps

    def next_choices(self) -> list[bool] | None:
        """Those of the next path, depth first. None after the last."""
        taken = [index for index, holds in enumerate(self.choices) if holds]
        return [*self.choices[: taken[-1]], False] if taken else None


def _summary(value: Argument) -> object:
    if isinstance(value, View):
        return value._source, value.dtype, value.shape, value._strides, value._offset
    return value, repr(value)  # Tells 0.0 from -0.0.
