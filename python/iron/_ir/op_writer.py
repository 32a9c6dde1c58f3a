"""Writes the body of an `iron.op`, one path at a time.

After a run-time branch a variable may hold another kernel, view or tuple in each arm, so the arms
never merge: all that follows the branch goes in both. The walk cannot be copied at a fork, so it is
run again from the start, and nothing is written until it has left the last path.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .._core.annotations import setting_of
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._frontend.op_builder import OpBuilder
from .._frontend.steps import Step
from .._language.host.sizes import FloatScalar, Int, Size, as_int, is_truth, truth
from .._language.host.views import View
from .._language.symbolic import Deferred
from . import mlir_text
from .operations import Block, Value

_ARITHMETIC = {
    "+": "arith.addi",
    "-": "arith.subi",
    "*": "arith.muli",
    "//": "arith.floordivsi",
    "%": "iron.mod",
    "cdiv": "arith.ceildivsi",
    "min": "arith.minsi",
    "max": "arith.maxsi",
}
# Both are in the order of their enums.
_PREDICATES = ("==", "!=", "<", "<=", ">", ">=")
_ROLES = ("in", "out", "inout", "scalar")

type _Made = dict[tuple[object, str], Value]
"""The values that a block can use, by what they stand for and their type."""


@dataclass
class _Fork:
    condition: Size
    other_arm: Block
    made: _Made
    holds: bool = True


class OpWriter(OpBuilder):
    def __init__(
        self,
        body: Block,
        parameters: Mapping[str, Value],
        scalars: Mapping[str, DType],
        name_callee: Callable[[Step], str],
    ) -> None:
        super().__init__()
        self.steps: list[Step] = []
        """Of all the paths so far."""
        self._block, self._parameters, self._scalars = body, parameters, scalars
        self._name_callee = name_callee
        self._forks: list[_Fork] = []
        self._made: _Made = {}

    def next_path(self) -> bool:
        """Ends a path, and readies the next, depth first. False after the last."""
        if self._is_retracing:
            raise _unsteady()
        self._end_block()
        while self._forks and not self._forks[-1].holds:
            self._forks.pop()
        if self._forks:
            fork = self._forks[-1]
            fork.holds, self._block, self._made = False, fork.other_arm, fork.made
            self.start_path()
        return bool(self._forks)

    def fork(self, condition: Size) -> bool:
        if self._is_retracing:
            if (known := self._forks[len(self.rules)]).condition != condition:
                raise _unsteady()
            return known.holds
        arms = Block(), Block()
        self._block.append(self.place, "scf.if", [self._flag(condition)], [], {}, arms)
        self._end_block()
        self._forks.append(_Fork(condition, arms[1], dict(self._made)))
        self._block = arms[0]
        return True

    def add_check(self, condition: Int, message: str) -> None:
        if not self._is_retracing:
            self._op("iron.require", [self._flag(condition)], message=mlir_text.string(message))

    def add_alias(self, first: str, second: str) -> None:
        if not self._is_retracing:
            self._op(
                "iron.may_alias", [], first=mlir_text.string(first), second=mlir_text.string(second)
            )

    def add_step(self, step: Step) -> None:
        if self._is_retracing:
            return
        self.steps.append(step)
        operands, constants, forwards = {}, {}, {}
        for name, value in step.arguments.items():
            if isinstance(value, View):
                operands[name] = self._tensor(value)
            elif isinstance(value, Size):
                operands[name] = self._integer(value)
            elif isinstance(value, FloatScalar):
                operands[name] = self._parameters[value._name]
            elif isinstance(value, Deferred):
                forwards[name] = value._name
            else:
                constants[name] = setting_of(value)
        roles = dict.fromkeys(operands, "scalar") | {name: role for name, role, _ in step.views()}
        groups = ("constants", constants), ("forwards", forwards)
        self._op(
            "iron.call",
            list(operands.values()),
            callee=mlir_text.string(self._name_callee(step)),
            names=mlir_text.array(map(mlir_text.string, operands)),
            roles=mlir_text.array(f"{_ROLES.index(role)} : i32" for role in roles.values()),
            **{key: mlir_text.settings(group) for key, group in groups if group},
        )

    @property
    def _is_retracing(self) -> bool:
        return len(self.rules) < len(self._forks)

    def _end_block(self) -> None:
        if self._forks:
            self._op("scf.yield", [])

    def _op(self, op: str, operands: Sequence[Value], /, **attributes: str) -> None:
        self._block.append(self.place, op, operands, [], attributes, [])

    def _value(
        self, key: object, op: str, operands: Sequence[Value], type: str, /, **attributes: str
    ) -> Value:
        made = self._block.append(self.place, op, operands, [type], attributes, [])
        return self._made.setdefault((key, type), made.results[0])

    def _tensor(self, view: View) -> Value:
        if view._whole is None and view._role != "scratch":
            return self._parameters[view._name]
        type = mlir_text.tensor_type(view.dtype, view.ndim)
        if view._whole is not None:
            layout = map(self._integer, (view._offset, *view.shape, *view._strides))
            return self._value(view, "iron.subview", [self._tensor(view._whole), *layout], type)
        if known := self._made.get((view._name, type)):
            return known
        named = (
            {} if view.dtype.kind in ("float", "int") else {"as": mlir_text.string(view.dtype.name)}
        )
        return self._value(
            view._name, "iron.scratch", [*map(self._integer, view.shape)], type, **named
        )

    def _integer(self, size: Int) -> Value:
        if known := self._made.get((size, "i64")):
            return known
        if not isinstance(size, Size):
            literal = f"{as_int(size, 'each size, stride and offset')} : i64"
            return self._value(size, "arith.constant", [], "i64", value=literal)
        if is_truth(size):
            return self._value(size, "arith.extui", [self._flag(size)], "i64")
        match size._symbol, size._operands:
            case "name", [name] if name not in self._scalars:
                return self._value(size, "iron.dim", [], "i64", name=mlir_text.string(name))
            case "name", [name] if self._scalars[name].bits == 64:
                return self._parameters[name]
            case "name", [name]:
                cast = "arith.extsi" if self._scalars[name].kind == "int" else "arith.extui"
                return self._value(size, cast, [self._parameters[name]], "i64")
            case "stride", [name, axis]:
                return self._value(
                    size, "iron.stride", [self._parameters[name]], "i64", axis=str(axis)
                )
            case "and" | "or", [first, second]:
                arms = (second, 0) if size._symbol == "and" else (first, second)
                operands = [self._flag(truth(first)), *map(self._integer, arms)]
                return self._value(size, "arith.select", operands, "i64")
        operands = [*map(self._integer, size._operands)]
        return self._value(size, _ARITHMETIC[size._symbol], operands, "i64")

    def _flag(self, size: Int) -> Value:
        """Takes only what `is_truth`."""
        if known := self._made.get((size, "i1")):
            return known
        if not isinstance(size, Size):
            return self._value(size, "arith.constant", [], "i1", value="true" if size else "false")
        if size._symbol in _PREDICATES:
            operands = [*map(self._integer, size._operands)]
            predicate = f"{_PREDICATES.index(size._symbol)} : i64"
            return self._value(size, "arith.cmpi", operands, "i1", predicate=predicate)
        operands = [*map(self._flag, size._operands)]
        if size._symbol == "not":
            return self._value(size, "arith.xori", [*operands, self._flag(1)], "i1")
        return self._value(size, f"arith.{size._symbol}i", operands, "i1")


def _unsteady() -> CompileError:
    return CompileError(
        "this op took other branches when it was traced again",
        "it is traced once for each path, so the Python that it calls must give the same each time",
    )
