"""The path that one call takes through an op."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core.definition import Definition
from .._core.precision import PRECISION
from .._core.signature import Settings
from .._frontend.op_builder import OpBuilder, Refused
from .._frontend.ops import walk_op
from .._frontend.steps import Argument, Step
from .._language.host.sizes import FloatScalar, Int, Size, evaluate
from .._language.host.views import View


class CallPath(OpBuilder):
    """The steps of a call, whose arguments and views hold only numbers."""

    def __init__(
        self,
        op: Definition,
        settings: Settings,
        values: Mapping[str, Any],
        strides: Mapping[str, Sequence[int]],
    ) -> None:
        """`values` are the call's dimensions and scalars."""
        super().__init__()
        self.steps: list[Step] = []
        self.scratch: dict[str, View] = {}
        self.aliases: list[set[str]] = []
        self.refusal = ""
        """Why the call cannot run, if it cannot."""
        self._op, self._values, self._strides = op, {**values, PRECISION: 1}, strides
        walk_op(op, settings, {}, self)

    def fork(self, condition: Size) -> bool:
        return bool(self._evaluate(condition))

    def add_check(self, condition: Int, message: str) -> None:
        if not self._evaluate(condition):
            self.refusal = message or "a requirement does not hold"
            raise Refused

    def add_alias(self, first: str, second: str) -> None:
        self.aliases.append({first, second})

    def add_step(self, step: Step) -> None:
        arguments = {name: self._argument(value) for name, value in step.arguments.items()}
        for name, listed in step.callee._definition.signature.consts.items():
            if isinstance(listed[0], bool) and arguments[name] in (0, 1):
                arguments[name] = bool(arguments[name])
        self.steps.append(dataclasses.replace(step, arguments=arguments))

    def _argument(self, value: Argument) -> Argument:
        if isinstance(value, View):
            if value._role == "scratch":
                self.scratch[value._name] = self._placed(value._source)
            return self._placed(value)
        if isinstance(value, FloatScalar):
            dtype: Any = self._op.signature.parameters[value._name]
            with np.errstate(over="ignore"):
                return float(dtype.numpy.type(self._values[value._name]))
        return self._evaluate(value) if isinstance(value, Size) else value

    def _placed(self, view: View) -> View:
        shape, strides = (tuple(map(self._evaluate, each)) for each in (view.shape, view._strides))
        self.add_check(min(shape, default=0) >= 0, f"{view} would have the shape {list(shape)}")
        offset = self._evaluate(view._offset) if all(shape) else 0
        return dataclasses.replace(view, shape=shape, _strides=strides, _offset=offset)

    def _evaluate(self, size: Int) -> int:
        try:
            return evaluate(size, self._values, self._strides)
        except ZeroDivisionError:
            self.refusal = f"{size} divides by zero"
        except OverflowError as error:
            self.refusal = str(error)
        raise Refused
