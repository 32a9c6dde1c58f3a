"""The walk over an op's source, on one path. It has no run-time control flow: loops unroll."""

import ast
import builtins
import functools
import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType, UnionType
from typing import Any

from .._core.annotations import DTypeVar
from .._core.axes import AXIS_FUNCTIONS, Arithmetic, Axis, Dim
from .._core.errors import CompileError, shown
from .._core.function import Func
from .._core.source import Source
from .._core.span import Place
from .._frontend import calls, limits
from .._frontend.expressions import Trace
from .._frontend.statements import FunctionWalk
from .._jit.kernel import Kernel
from .._language import launch, maths
from .._language.host.views import scratch
from .paths import Path
from .sizes import Int, Size, as_int, combine, is_truth, negated
from .steps import FloatScalar
from .views import View

_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_LOGIC: dict[type[ast.AST], str] = {ast.BitAnd: "and", ast.BitOr: "or"}
_FUNCTIONS: tuple[tuple[Any, str], ...] = (
    (maths.cdiv, "cdiv"),
    (maths.minimum, "min"),
    (maths.maximum, "max"),
    (builtins.min, "min"),
    (builtins.max, "max"),
    (math.prod, "*"),
)
_ARITHMETIC = "an op computes on integers, with + - * // %, iron.cdiv, min, max and comparisons"


class _Exit(Exception):
    def __init__(self, kind: type[ast.stmt], value: object = None) -> None:
        self.kind, self.value = kind, value


def size_of(axis: object, names: Mapping[str, object]) -> Int:
    """What an axis is, given what the op's dimensions and integer parameters are."""
    if isinstance(axis, Arithmetic):
        symbol = AXIS_FUNCTIONS.get(axis._symbol, axis._symbol)
        return combine(symbol, size_of(axis._left, names), size_of(axis._right, names))
    if isinstance(axis, Dim) and axis.name not in names:
        raise CompileError(f"{axis} is not a whole axis of any tensor that this op is given")
    return as_int(names[axis.name] if isinstance(axis, Dim) else axis, "an axis")


class OpWalk(FunctionWalk):
    """Walks one call of an op or a helper."""

    def __init__(
        self,
        trace: Trace,
        source: Source,
        arguments: dict[str, object],
        path: Path,
        callers: Place = (),
    ) -> None:
        super().__init__(trace, source, arguments, callers)
        self._path = path

    def run(self) -> object:
        try:
            self._block(self.source.definition.body)
        except _Exit as left:
            return left.value
        return None

    def inline(self, helper: Func, arguments: dict[str, object]) -> object:
        self.check_call_depth()
        return OpWalk(self.trace, helper._source, arguments, self._path, self.builder.place).run()

    def condition(self, node: ast.expr) -> bool:
        with self.at(node):
            return self._decide(self.evaluate(node))

    def operate(self, op: ast.AST, *operands: object) -> object:
        if isinstance(op, ast.Is | ast.IsNot):
            return super().operate(op, *operands)
        for operand in operands:
            if isinstance(operand, View):
                operand._refuse_data()
            if isinstance(operand, FloatScalar):
                raise CompileError(f"an op can only pass {operand} on", _ARITHMETIC)
        match op, operands:
            case ast.In() | ast.NotIn(), [item, tuple() | list() as items] if _varies(operands):
                found = _any(self.operate(ast.Eq(), item, other) for other in self.unpacked(items))
                return found if isinstance(op, ast.In) else _not(found)
            case ast.Eq() | ast.NotEq(), [tuple() as a, tuple() as b] if _varies(operands):
                differ = (self.operate(ast.NotEq(), x, y) for x, y in zip(a, b, strict=False))
                found = len(a) != len(b) or _any(differ)
                return found if isinstance(op, ast.NotEq) else _not(found)
            case ast.USub(), [Size() as size]:
                return combine("-", 0, size)
            case ast.Invert(), [Size() as size] if is_truth(size):
                return negated(size)
            case _ if not any(isinstance(operand, Size) for operand in operands):
                return super().operate(op, *operands)
        symbols = _SYMBOLS | _LOGIC if all(map(is_truth, operands)) else _SYMBOLS
        if type(op) not in symbols or any(isinstance(operand, float) for operand in operands):
            size = next(operand for operand in operands if isinstance(operand, Size))
            raise CompileError(
                f"an op cannot do this to {size}, which each call gives", _ARITHMETIC
            )
        left, right = (as_int(operand, "an operand") for operand in operands)
        return combine(symbols[type(op)], left, right)

    def _decide(self, value: object) -> bool:
        if isinstance(value, FloatScalar):
            raise CompileError(f"an op cannot branch on {value}", _ARITHMETIC)
        if isinstance(value, Size):
            return self._path.decide(value)
        return bool(calls.at_compile_time(bool, value))

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            with self.at(statement):
                self._statement(statement, deque())

    def _statement(self, node: ast.stmt, rest: deque[ast.stmt]) -> None:
        match node:
            case ast.If(test, body, orelse):
                self._block(body if self.condition(test) else orelse)
            case ast.For(target, source, body, []):
                items = self.evaluate(source)
                if isinstance(items, View):
                    items._refuse_data()
                for item in self.unpacked(items):
                    self._assign(target, item)
                    if not self._go_round(body):
                        break
            case ast.While(test, body, []):
                while self.condition(test) and self._go_round(body):
                    pass
            case ast.Break() | ast.Continue():
                raise _Exit(type(node))
            case ast.Return(value):
                result = self.evaluate(value) if value else None
                if result is not None and not self.callers:
                    raise CompileError("an op returns nothing", "give it an iron.Out tensor")
                raise _Exit(ast.Return, result)
            case ast.Assert(test) if isinstance(self.evaluate(test), Size):
                raise CompileError(
                    "an assert must be settled at compile time",
                    "iron.require(condition, message) refuses a call",
                )
            case ast.Assign([ast.Subscript(owner)]) | ast.AugAssign(ast.Subscript(owner)) if (
                isinstance(view := self.evaluate(owner), View)
            ):
                view._refuse_data()
            case _:
                super()._statement(node, rest)

    def _go_round(self, body: Sequence[ast.stmt]) -> bool:
        """Whether the loop goes on."""
        try:
            self._block(body)
        except _Exit as left:
            if left.kind is ast.Return:
                raise
            return left.kind is ast.Continue
        return True

    def _evaluate(self, node: ast.expr) -> object:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                value = self.evaluate(operand)
                return negated(value) if isinstance(value, Size) else not self._decide(value)
            case ast.Call(ast.Name(name)) if self.scope.lookup(name) is print:
                raise CompileError("an op cannot print", "it is compiled, and Python never runs it")
        return super()._evaluate(node)

    def _resolved(self, value: object) -> object:
        if isinstance(value, Axis):
            return size_of(value, self.builder.named_values)
        if isinstance(value, DTypeVar) and value not in self.trace.dtypes:
            raise CompileError(f"the dtype variable {value} is not the dtype of any of its tensors")
        return super()._resolved(value)

    def _attribute(self, owner: Any, name: str) -> object:
        if isinstance(owner, Size | FloatScalar):
            raise CompileError(f"in an op, {owner} has no attribute {name}", _ARITHMETIC)
        if not isinstance(owner, View):
            return super()._attribute(owner, name)
        if name.startswith("_") or not hasattr(owner, name):
            raise CompileError(
                f"a tensor in an op has no attribute {name}",
                "it has shape, ndim, dtype, T, transpose and reshape; only kernels read its data",
            )
        return getattr(owner, name)

    def _compare(
        self, left: object, ops: Sequence[ast.cmpop], rights: Sequence[ast.expr]
    ) -> object:
        right = self.evaluate(rights[0])
        result = self.operate(ops[0], left, right)
        if len(ops) == 1:
            return result
        return self._logic("and", result, lambda: self._compare(right, ops[1:], rights[1:]))

    def _join(self, joiner: ast.boolop, items: Sequence[ast.expr]) -> object:
        first = self.evaluate(items[0])
        if len(items) == 1:
            return first
        symbol = "and" if isinstance(joiner, ast.And) else "or"
        return self._logic(symbol, first, lambda: self._join(joiner, items[1:]))

    def _logic(self, symbol: str, first: object, rest: Callable[[], object]) -> object:
        """Conditions join into one expression, so that they make one branch."""
        if not isinstance(first, Size):
            return rest() if self._decide(first) == (symbol == "and") else first
        count = len(self._path.steps)
        second = rest()
        if len(self._path.steps) != count:
            raise CompileError(f"an op cannot make a call after a run-time `{symbol}`", "use if")
        return combine(symbol, first, as_int(second, f"what follows `{symbol}`"))

    def _apply(self, callee: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
        if isinstance(callee, Kernel):
            self._path.call(callee, args, kwargs, self.builder.place)
            return None
        own: tuple[tuple[Any, Any], ...] = (
            (scratch, self._path.make_scratch),
            (launch.require, self._path.require),
            (launch.may_alias, self._path.may_alias),
        )
        for function, action in own:
            if callee is function:
                return action(*calls.bind(function, args, kwargs).values())
        if not callable(callee):
            raise CompileError(f"cannot call {shown(callee)}")
        is_irons, name = calls.is_in_language(callee), getattr(callee, "__name__", shown(callee))
        for known, symbol in _FUNCTIONS:
            if known is callee and (is_irons or (_varies(args) and not kwargs)):
                items = calls.bind(callee, args, kwargs).values() if is_irons else args
                terms = args[0] if len(items) == 1 and isinstance(args[0], tuple) else items
                sizes = (as_int(term, f"an argument of {name}") for term in terms)
                return functools.reduce(functools.partial(combine, symbol), sizes)
        if is_irons:
            raise CompileError(
                f"an op cannot use iron.{name}",
                "it only arranges calls, so do this in a kernel that it calls",
            )
        if callee is range and _varies(args):
            raise CompileError(
                "the bounds of a loop in an op must be known at compile time",
                "make the loop an axis of a kernel's grid",
            )
        if callee in calls.ITERATORS:
            return calls.at_compile_time(limits.gathered, callee, *args, **kwargs)
        # Python would compare sizes by their text.
        is_safe = callee in (len, tuple) or isinstance(getattr(callee, "__self__", None), View)
        if not is_safe and _varies((*args, *kwargs.values()), Size | View | FloatScalar):
            is_plain = isinstance(callee, FunctionType)
            raise CompileError(
                f"{name} cannot take a value that each call gives",
                f"decorate {name} with @iron.func" if is_plain else _ARITHMETIC,
            )
        return calls.at_compile_time(callee, *args, **kwargs)


def _varies(values: Iterable[object], kinds: type | UnionType = Size) -> bool:
    return any(isinstance(v, kinds) or (isinstance(v, tuple) and _varies(v, kinds)) for v in values)


def _any(conditions: Iterable[object]) -> Int:
    result: Int = 0
    for condition in conditions:
        result = combine("or", result, as_int(condition, "a condition"))
    return result


def _not(condition: Int) -> Int:
    return negated(condition) if isinstance(condition, Size) else not condition
