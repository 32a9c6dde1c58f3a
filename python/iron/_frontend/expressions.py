"""The walk over expressions."""

import ast
import io
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, cast

from .._core import advice
from .._core.annotations import MAX_RANK, DTypeVar
from .._core.axes import Axis
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.function import Func
from .._core.source import Source
from .._core.span import Place
from .._language.captured.frozen import MISSING
from .._language.captured.reads import current_guards
from .._language.helpers import inlined_by
from .._language.host.sizes import Size, negated
from .._language.operators import truth
from .._language.promotion import as_operand, dtype_of
from .._language.symbolic import Settles, Symbolic, symbols_in
from .._language.values import LocalArray, Table, Tensor, Tile, describe, is_run_time, load_advice
from . import calls, limits
from .branches import Branch
from .exits import RESULT, Variables
from .kernel_builder import KernelBuilder
from .observer import WalkObserver
from .op_builder import OpBuilder
from .scope import Scope, Unavailable
from .settings import SettingBranch, Varying, like_first, narrowed

type Condition = Tile | Varying | bool
"""A bool if it is settled at compile time."""

_UNROLL_ADVICE = "write the tuple out, or add to one in a loop over a tuple: parts += (part,)"
_REFUSALS: dict[type[ast.AST], tuple[str, ...]] = {
    **dict.fromkeys(
        (ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp),
        ("a comprehension is not part of the kernel language", _UNROLL_ADVICE),
    ),
    ast.Lambda: ("{} cannot define a function", "define it outside, with @iron.func"),
    ast.Dict: ("{} cannot make a dict", "use a tuple, or define the dict outside"),
    ast.Set: ("{} cannot make a set", "use a tuple"),
    ast.NamedExpr: (":= is not part of the kernel language", "assign in a statement of its own"),
    ast.Yield: ("{} cannot yield", "store its results to an iron.Out tensor"),
}

_OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., object]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.MatMult: ("@", operator.matmul),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.USub: ("neg", operator.neg),
    ast.UAdd: ("pos", operator.pos),
    ast.Invert: ("~", operator.invert),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Is: ("is", operator.is_),
    ast.IsNot: ("is not", operator.is_not),
    ast.In: ("in", lambda item, items: item in items),
    ast.NotIn: ("not in", lambda item, items: item not in items),
}


@dataclass
class Trace:
    """What a kernel or an op and the helpers that it inlines share."""

    builder: KernelBuilder | OpBuilder
    dtypes: Mapping[DTypeVar, DType]
    observer: WalkObserver
    steps: int = 0


class ExpressionWalk(ABC):
    """Evaluates the expressions of one call of one function."""

    def __init__(
        self, trace: Trace, source: Source, arguments: dict[str, object], callers: Place = ()
    ) -> None:
        self.trace = trace
        self.builder = trace.builder
        self.source = source
        self.scope = Scope(source.function, arguments)
        self.callers = callers

    @abstractmethod
    def inline(self, helper: Func, arguments: dict[str, object]) -> object: ...

    @property
    def flow(self) -> KernelBuilder:
        """For branches and loops on tiles, which only a kernel has."""
        assert isinstance(self.builder, KernelBuilder)
        return self.builder

    def refusal(self, template: str, *notes: str) -> CompileError:
        """The template's `{}` becomes "a kernel" or "an op"."""
        return CompileError(template.format(self.builder.noun), *notes)

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Ops and errors made inside belong to `node`."""
        outer = self.builder.place
        place = self.builder.place = (self.source.span(node), *self.callers)
        self.trace.steps += 1
        try:
            if self.trace.steps > limits.MAX_STEPS:
                raise CompileError(f"this takes over {limits.MAX_STEPS} steps to unroll")
            yield
        except CompileError as error:
            error._at(*place)
            raise
        finally:
            self.builder.place = outer

    def evaluate(self, node: ast.expr) -> object:
        with self.at(node):
            value = self._resolved(self._evaluate(node))
            if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
                self._check_rereadable(value)
        self.trace.observer.saw(node, value)
        return value

    def condition(self, node: ast.expr) -> Condition:
        with self.at(node):
            return self._truth(self.evaluate(node))

    def new_branch(self, holds: Tile | Varying, before: Variables) -> Branch:
        if isinstance(holds, Varying):
            return SettingBranch(self.flow, holds, before)
        return Branch(self.flow, holds, before)

    def _in_each_case(self, action: Callable[..., object], *operands: object) -> object:
        """`action(*operands)`, in a branch for each value of any that depend on settings."""
        varying = next((each for each in symbols_in(operands) if isinstance(each, Varying)), None)
        if varying is None:
            return action(*operands)

        def again() -> object:
            return self._in_each_case(action, *(narrowed(o, self.flow.cases) for o in operands))

        if narrowed(varying, self.flow.cases) is not varying:
            return again()
        return self._choose(like_first(varying, self.flow.cases), again, again)

    def operate(self, op: ast.AST, *operands: object) -> object:
        return self._in_each_case(partial(self._operate, op), *operands)

    def _operate(self, op: ast.AST, *operands: object) -> object:
        symbol, function = _OPERATORS[type(op)]
        is_deep = isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn)
        for operand in symbols_in(operands) if is_deep else operands:
            if isinstance(operand, Symbolic):
                current_guards().watch_operands(operands)
                if (result := operand._operate(symbol, operands)) is not NotImplemented:
                    return result
        if not isinstance(op, ast.Is | ast.IsNot):
            for operand in operands:
                if isinstance(operand, Tensor):
                    raise _tensor_as_operand(operand, op, operands)
                if isinstance(operand, LocalArray):
                    as_operand(operand)
            # Beside a tile, a table is one too. Python alone would answer `table == 3` with False.
            kinds = {type(operand) for operand in operands}
            if Table in kinds and not any(issubclass(kind, Tile) for kind in kinds):
                raise CompileError(
                    "expected a tile or a number, but found a constant table",
                    "index it first; table[...] is all of it, as a tile",
                )
        elif any(operand is None for operand in operands):
            return function(*operands)  # It reads nothing of the other.
        limits.check_operation(op, operands)
        return calls.at_compile_time(function, *operands)

    def _evaluate(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.scope.lookup(name)
            case ast.Tuple(items) | ast.List(items):
                # Lists are tuples, so that no value can slip out of a loop inside one.
                return self._sequence(items)
            case ast.Attribute(owner, name):
                return self._in_each_case(self._attribute, self.evaluate(owner), name)
            case ast.Subscript(owner, key):
                indexed = self.evaluate(owner)
                return self._subscript(indexed, self.index_of(indexed, key))
            case ast.Slice(lower, upper, step):
                return slice(*(part and self.evaluate(part) for part in (lower, upper, step)))
            case ast.BinOp(left, op, right):
                return self.operate(op, self.evaluate(left), self.evaluate(right))
            case ast.UnaryOp(ast.Not(), operand):
                if isinstance(negand := self.evaluate(operand), Size):
                    return negated(negand)
                with self.at(operand):
                    holds = self._truth(negand)
                if isinstance(holds, Tile):
                    return ~holds
                return self._in_each_case(operator.not_, holds)
            case ast.UnaryOp(unary, operand):
                return self.operate(unary, self.evaluate(operand))
            case ast.Compare(left, ops, rights):
                return self._compare(self.evaluate(left), ops, rights)
            case ast.BoolOp(joiner, items):
                return self._join(joiner, items)
            case ast.IfExp(test, body, orelse):
                arms = (lambda: self.evaluate(body), lambda: self.evaluate(orelse))
                return self._choose(self.condition(test), *arms)
            case ast.Call():
                return self._call(node)
            case ast.JoinedStr(parts):
                return "".join(str(self.evaluate(part)) for part in parts)
            case ast.FormattedValue(inner, conversion, spec):
                field = "{" + ("" if conversion < 0 else f"!{conversion:c}") + ":{}}"
                values = self.evaluate(inner), self.evaluate(spec) if spec else ""
                if is_run_time(values):
                    raise CompileError("a string can hold only values known at compile time")
                return calls.at_compile_time(field.format, *values)
        general = ("this kind of expression is not part of the kernel language",)
        raise self.refusal(*_REFUSALS.get(type(node), general))

    def _check_rereadable(self, value: object) -> None:
        """Each call reads what the function captured, and would find an iterator used up."""
        is_iterator = isinstance(value, Iterator) and not isinstance(value, io.IOBase)
        if is_iterator and not any(value is own for own in self.scope.variables.values()):
            raise self.refusal(
                "{} cannot capture an iterator, which only its first call could read",
                "make a tuple of it outside the kernel",
            )

    def _truth(self, value: object) -> Condition:
        if isinstance(value, Varying):
            holds = self._in_each_case(self._truth, value)
            in_cases = (narrowed(holds, [case]) for case in self.flow.cases)
            if not all(isinstance(each, bool) for each in in_cases):
                raise Settles(value._name)  # In some case, only the device knows.
            return cast(Varying | bool, holds)
        if isinstance(value, Symbolic):
            value = value._truth(self.builder)
        if isinstance(value, bool):
            return value
        return truth(value) if isinstance(value, Tile) else bool(calls.at_compile_time(bool, value))

    def _resolved(self, value: object) -> object:
        """What the signature's names mean inside the function."""
        if isinstance(value, Varying):
            self.flow.last_setting = value._name
            return narrowed(value, self.flow.cases)
        if isinstance(value, Axis):
            return self.builder.size_of(value)
        if type(value) is tuple and any(isinstance(item, Axis) for item in value[:MAX_RANK]):
            return tuple(map(self._resolved, value))
        if isinstance(value, DTypeVar):
            if value not in self.trace.dtypes:
                raise CompileError(
                    f"the dtype variable {value} is not the dtype of any of its tensors"
                )
            return self.trace.dtypes[value]
        return value

    def _sequence(self, nodes: Sequence[ast.expr]) -> tuple[object, ...]:
        items: list[object] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                with self.at(node):
                    items += self.unpacked(self.evaluate(node.value))
            else:
                items.append(self.evaluate(node))
            limits.check_length(len(items))
        return tuple(items)

    def unpacked(self, value: object) -> list[object]:
        value = calls.as_python(value)
        if not isinstance(value, tuple | list | range):
            raise CompileError(f"expected a tuple, but found {describe(value)}")
        items: Any = value if type(value) is tuple else calls.at_compile_time(tuple, value)
        return [self._resolved(item) for item in items]

    def index_of(self, owner: object, key: ast.expr) -> object:
        """The value of a subscript. A computed index may be negative, as at a stencil's edge."""
        if isinstance(owner, Tensor | LocalArray):
            for item in key.elts if isinstance(key, ast.Tuple) else [key]:
                match item:
                    case ast.UnaryOp(ast.USub(), ast.Constant(int(back))) if back:
                        raise CompileError(
                            f"negative indices do not count from the end of {describe(owner)}",
                            f"write the size of the axis minus {back}",
                        )
        return self.evaluate(key)

    def _subscript(self, owner: object, key: object) -> object:
        if is_run_time(key) and not isinstance(owner, Tile | Tensor | LocalArray | Table):
            raise CompileError(
                f"cannot index {describe(owner)} with a run-time value",
                "iron.constant makes a table of numbers that run-time values can index",
            )
        if type(owner) is tuple and type(key) is int and -len(owner) <= key < len(owner):
            return owner[key]  # It reads nothing of the items.
        return self._in_each_case(partial(calls.at_compile_time, operator.getitem), owner, key)

    def _attribute(self, owner: Any, name: str) -> object:
        if isinstance(owner, Symbolic):
            return owner._attribute(name)
        is_value = isinstance(owner, Tile | Tensor | LocalArray | Table)
        if is_value and name.startswith("_"):
            raise _no_attribute(owner, name)
        if type(owner) is ModuleType and name in vars(owner):
            return current_guards().attribute(owner, name)
        if (value := calls.at_compile_time(getattr, owner, name, MISSING)) is MISSING:
            raise _no_attribute(owner, name)
        return value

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
        if isinstance(first, Size) and isinstance(self.builder, OpBuilder):
            return self.builder.join(symbol, first, rest)
        arms = [rest, lambda: first]
        return self._choose(self._truth(first), *(arms if symbol == "and" else arms[::-1]))

    def _choose(
        self, holds: Condition, if_true: Callable[[], object], if_false: Callable[[], object]
    ) -> object:
        if isinstance(holds, bool):
            return if_true() if holds else if_false()
        branch = self.new_branch(holds, {})
        branch.extend(0, lambda _: {RESULT: if_true()})
        branch.extend(1, lambda _: {RESULT: if_false()})
        result = branch.merge(promote=True)[RESULT]
        if isinstance(result, Unavailable):
            raise CompileError(result.message, result.note)
        return result

    def _call(self, node: ast.Call) -> object:
        callee = self.evaluate(node.func)
        if callee is print:  # Before its arguments, which need not be in the language.
            raise self.refusal(
                "{} cannot print", "IRON_INTERPRET=1 runs kernels on NumPy, where they can"
            )
        args, kwargs = self._sequence(node.args), {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise self.refusal("{} cannot pass arguments with **")
            kwargs[keyword.arg] = self.evaluate(keyword.value)
        return self._in_each_case(lambda known: self._invoke(node, known, args, kwargs), callee)

    def _invoke(
        self, node: ast.Call, callee: object, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        if callee is None:
            raise CompileError("cannot call None", "test the helper first: if helper is not None")

        def inline(helper: Func, /, *given: object, **named: object) -> object:
            with self.trace.observer.within(node):
                return self.inline(helper, calls.bind(helper._source.function, given, named))

        if isinstance(callee, Func):
            return inline(callee, *args, **kwargs)

        def call(positional: tuple[object, ...], *named: object) -> object:
            with inlined_by(inline):
                return self._apply(callee, positional, dict(zip(kwargs, named, strict=True)))

        return self._in_each_case(call, args, *kwargs.values())

    def _apply(self, callee: object, args: Sequence[Any], kwargs: Mapping[str, object]) -> object:
        return self.builder.call(callee, args, kwargs)


def _no_attribute(owner: object, name: str) -> CompileError:
    notes = []
    if isinstance(owner, Tensor) and hasattr(Tile, name):
        notes = [load_advice(owner)]
    elif isinstance(owner, Tile | Tensor):
        notes = advice.for_method(name) or calls.counterpart(name)
    elif isinstance(owner, tuple) and name in ("append", "extend"):
        notes = [f"a list in a kernel is a tuple; {_UNROLL_ADVICE}"]
    elif isinstance(owner, int | float):
        notes = ["iron.full((), number, dtype) makes a scalar of a Python number"]
    elif owner is sys.modules["iron"]:
        notes = advice.for_function(name)
    holder = owner.__name__ if isinstance(owner, ModuleType) else describe(owner)
    notes = notes or advice.suggestion(name, dir(owner))
    return CompileError(f"{holder} has no attribute {name}", *notes)


def _tensor_as_operand(tensor: Tensor, op: ast.AST, operands: Sequence[object]) -> CompileError:
    notes = [load_advice(tensor)]
    offsets = (dtype_of(o).kind in ("int", "uint") for o in operands if isinstance(o, Tile))
    if isinstance(op, ast.Add) and any(offsets):
        notes.append("there are no pointers: a load or a store takes the offsets as an argument")
    return CompileError(f"expected a tile or a number, but found {describe(tensor)}", *notes)
