"""Walks a kernel once for several values of its settings.

    if bias is not None:                  # A Varying: True in the cases with a bias, else False.
        y = y + iron.load(bias, j, BN)    # Only those cases are left here, so `bias` is the tensor.

Each case must mean what it would if it were traced alone. Whatever cannot be kept so raises
`Settles`, and that setting then gets an instance for each of its values.
"""

import functools
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from .._core import dtypes
from .._core.annotations import Choice
from .._language.symbolic import Deferred, Settles
from .._language.values import Tile, is_run_time
from .branches import UNSET, Branch, Passed, are_same
from .exits import DEAD, FLAGS, Variables
from .kernel_builder import Case, KernelBuilder
from .scope import Unavailable


@dataclass(frozen=True, eq=False, kw_only=True)
class Varying(Deferred):
    """A value that depends on settings, `_name` among them, and that no one tile can stand for."""

    _cases: Mapping[Case, object]

    def _is_run_time(self) -> bool:
        return is_run_time([*self._cases.values()])


def narrowed(value: object, cases: Collection[Case]) -> object:
    """`value`, with the plain value in place of each `Varying` that has only one in these cases."""
    if type(value) is tuple and any(isinstance(item, Varying | tuple) for item in value):
        items = tuple(narrowed(item, cases) for item in value)
        return value if all(map(operator.is_, items, value)) else items
    if not isinstance(value, Varying):
        return value
    first, *others = (value._cases[case] for case in cases)
    return narrowed(first, cases) if all(are_same(first, other) for other in others) else value


def like_first(value: Varying, cases: Collection[Case]) -> Varying:
    """A condition: whether `value` is what it is in the first of these cases."""
    first = value._cases[next(iter(cases))]
    return Varying(value._name, (), _cases={c: are_same(value._cases[c], first) for c in cases})


class SettingBranch(Branch):
    """A branch that the driver folds. Python values that differ leave it as a `Varying`."""

    def __init__(self, builder: KernelBuilder, holds: Varying, before: Variables) -> None:
        self._cases = [
            [c for c in builder.cases if holds._cases[c] is arm] for arm in (True, False)
        ]
        self._names = _deciding(*self._cases)
        self._op_count = builder.op_count
        self._lets_out = False
        """Whether a `Varying` holds what an arm made, so that the arms must not be regions."""
        super().__init__(builder, Tile(None, dtypes.bool), before)

    def extend(self, arm: int, trace: Callable[[Variables], Variables]) -> None:
        builder = self._builder
        outer = builder.cases, builder.tested_setting
        builder.cases, builder.tested_setting = self._cases[arm], self._names[0]
        super().extend(arm, trace)
        builder.cases, builder.tested_setting = outer

    def _emit(self, passed: list[Passed]) -> list[Tile]:
        if not passed and self._builder.op_count == self._op_count:
            return []
        self._condition = self._test()
        if self._lets_out:
            self._blocks = [self._builder.speculate(arm, self._names[0]) for arm in self._blocks]
        return super()._emit(passed)

    def _test(self) -> Tile:
        builder = self._builder
        rows = dict.fromkeys(_values_of(self._names, case) for case in self._cases[0])
        if len(self._names) == 1:
            return builder.setting_in(self._names[0], [value for (value,) in rows])
        tests = (map(builder.setting_in, self._names, zip(row)) for row in rows)
        return functools.reduce(operator.or_, (functools.reduce(operator.and_, t) for t in tests))

    def _plan(self, name: str, first: object, second: object, promote: bool) -> object:
        """Numbers never become tiles, which would round them and change what they promote to."""
        if are_same(first, second) or first is DEAD or second is DEAD:
            return super()._plan(name, first, second, promote)
        if name in FLAGS:
            raise Settles(self._names[0])
        match first, second:
            case tuple(), tuple() if type(first) is type(second) is tuple and len(first) == len(
                second
            ):
                return super()._plan(name, first, second, promote)
            case Tile(), Tile():
                # Passes and the host must see through an offset, a bound or a condition.
                is_data = first.dtype.kind == "float" or (
                    first.shape and first.dtype is not dtypes.i32
                )
                if is_data and (first.dtype, first.shape) == (second.dtype, second.shape):
                    return Passed(first, (first, second))
                return Deferred(self._names[0], ())
        arms = first, second
        if any(value is UNSET or isinstance(value, Unavailable) for value in arms):
            return Deferred(self._names[0], ())
        self._lets_out |= is_run_time(arms)
        cases = zip(arms, self._cases, strict=True)
        values = {case: narrowed(value, [case]) for value, own in cases for case in own}
        return Varying(self._names[0], (), _cases=values)


def _deciding(first: list[Case], second: list[Case]) -> list[str]:
    """Settings that are enough to tell two lists of cases apart, with none to spare."""
    names = [name for name, _ in first[0]]
    for name in [*names]:
        rest = [other for other in names if other != name]
        if {_values_of(rest, c) for c in first}.isdisjoint(_values_of(rest, c) for c in second):
            names = rest
    return names


def _values_of(names: list[str], case: Case) -> tuple[Choice, ...]:
    return tuple(value for name, value in case if name in names)
