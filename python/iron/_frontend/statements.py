"""The walk over statements."""

import ast
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from .._core.errors import CompileError
from .._core.function import Func
from .._language.captured.reads import current_guards
from .._language.host.sizes import Size
from .._language.host.views import View
from .._language.values import LocalArray, OldValue, Table, Tensor, Tile, describe
from . import exits
from .branches import Branch
from .exits import BROKE, CONTINUED, RESULT, RETURNED, Variables
from .expressions import ExpressionWalk
from .loops import Loop, never_ends
from .op_builder import OpBuilder
from .ranges import Range
from .scope import Unavailable, assigned_names
from .settings import Varying

_MAX_CALL_DEPTH = 32

_REFUSALS: dict[type[ast.stmt], tuple[str, ...]] = {
    ast.FunctionDef: ("{} cannot define a function", "define it outside, with @iron.func"),
    ast.Import: ("{} cannot import", "import at the top of the file"),
    ast.ImportFrom: ("{} cannot import", "import at the top of the file"),
    ast.Raise: ("{} cannot raise", "use assert, or iron.require to refuse a launch"),
    ast.Try: ("{} cannot catch exceptions", "nothing raises one while it runs"),
    ast.Match: ("match is not part of the kernel language", "use if and elif"),
    **dict.fromkeys(
        (ast.Global, ast.Nonlocal),
        ("{} cannot assign to variables outside it", "store to an iron.Out tensor"),
    ),
}


class FunctionWalk(ExpressionWalk):
    """Traces one call of a kernel, an op or a helper."""

    def run(self) -> object:
        """Returns what the function does."""
        code, body = self.source.function.__code__, self.source.definition.body
        self._dead_after: Mapping[str, Collection[str]] = {
            RETURNED: (*code.co_varnames, *code.co_cellvars)
        }
        self.scope.variables.update(exits.at_entry())
        self._block([*body, ast.copy_location(ast.Return(), body[-1])])
        return self.scope.variables[RESULT]

    def inline(self, helper: Func, arguments: dict[str, object]) -> object:
        self.check_call_depth()
        return FunctionWalk(self.trace, helper._source, arguments, self.builder.place).run()

    def check_call_depth(self) -> None:
        if len(self.callers) >= _MAX_CALL_DEPTH:
            raise CompileError(
                f"calls nest more than {_MAX_CALL_DEPTH} deep",
                "helpers are inlined, so recursion must end on a condition known at compile time",
            )

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        rest = deque(statements)
        while rest and not exits.has_left(self.scope.variables):
            if exits.undecided(self.scope.variables):
                self._unless_left(lambda: self._block(rest))
                return
            with self.at(statement := rest.popleft()):
                self._statement(statement, rest)
                if isinstance(result := self.scope.variables[RESULT], Unavailable):
                    raise CompileError(result.message, result.note)

    def _statement(self, node: ast.stmt, rest: deque[ast.stmt]) -> None:
        if self.trace.observer.hides(node):
            return
        match node:
            case ast.Pass() | ast.AnnAssign(value=None):
                pass
            case ast.Expr(value):
                result = self.evaluate(value)
                if isinstance(result, Tile) and not isinstance(result, OldValue):
                    raise CompileError(
                        f"this gives {describe(result)}, which is not used",
                        "nothing changes a tile in place; assign the result to a variable",
                    )
                if callable(result) and isinstance(value, ast.Name | ast.Attribute):
                    name = ast.unparse(value)
                    raise CompileError(f"{name} is named, but not called", f"write {name}()")
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self.evaluate(value))
            case ast.AugAssign(ast.Subscript() as target, op, value):
                owner, key = self._element(target)
                with self.at(target):
                    old = owner[key]
                new = self.operate(op, old, self.evaluate(value))
                with self.at(target):
                    owner[key] = new
            case ast.AugAssign(target, op, value):
                self._check_assignable(target)
                self._assign(target, self.operate(op, self.evaluate(target), self.evaluate(value)))
            case ast.If():
                self._if(node, rest)
            case ast.For(orelse=[_, *_]) | ast.While(orelse=[_, *_]):
                raise self.refusal(
                    "a loop in {} cannot have an else",
                    "set a variable before the break, and test it after the loop",
                )
            case ast.For():
                self._for(node)
            case ast.While() if isinstance(self.builder, OpBuilder):
                self._repeat(lambda: self._block(node.body), lambda: self.condition(node.test))
            case ast.While():
                self._while(node)
            case ast.Break():
                self._leave(BROKE)
            case ast.Continue():
                self._leave(CONTINUED)
            case ast.Return():
                self._return(node)
            case ast.Assert():
                self._assert(node)
            case _:
                general = ("this kind of statement is not part of the kernel language",)
                raise self.refusal(*_REFUSALS.get(type(node), general))

    def _assign(self, target: ast.expr, value: object) -> None:
        if isinstance(target, ast.Subscript):
            owner, key = self._element(target)
            with self.at(target):
                owner[key] = value
            return
        self._check_assignable(target)
        if isinstance(target, ast.Name):
            self.scope.variables[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            if not isinstance(value, tuple | list) or len(value) != len(target.elts):
                raise CompileError(f"cannot unpack {describe(value)} into {len(target.elts)} names")
            for part, item in zip(target.elts, self.unpacked(value), strict=True):
                self._assign(part, item)

    def _element(self, target: ast.Subscript) -> tuple[Any, object]:
        """What `owner[key] = ...` assigns to, with each part evaluated once."""
        with self.at(target):
            owner = self.evaluate(target.value)
            if not isinstance(owner, Tile | Tensor | LocalArray | Table | View):
                raise CompileError(
                    f"cannot assign to part of {describe(owner)}",
                    "only tensors, and arrays from iron.private_alloc or "
                    "iron.threadgroup_alloc, change in place",
                )
            current_guards().watch_operands(key := self.index_of(owner, target.slice))
            return owner, key

    def _check_assignable(self, target: ast.expr) -> None:
        if not isinstance(target, ast.Name | ast.Tuple | ast.List):
            with self.at(target):
                raise self.refusal("{} can assign only to variables and elements")

    def _if(self, node: ast.If, rest: deque[ast.stmt]) -> None:
        holds = self.condition(node.test)
        if isinstance(holds, bool):
            rest.extendleft(reversed(node.body if holds else node.orelse))
            return
        branch = self._branch(
            holds, lambda: self._block(node.body), lambda: self._block(node.orelse)
        )
        staying = [arm for arm in (0, 1) if not exits.has_left(branch.outcomes[arm])]
        if len(staying) == 1:
            # What follows belongs to that arm, and needs no flag.
            branch.extend(staying[0], self._tracer(lambda: self._block(rest)))
            rest.clear()
        self.scope.variables = branch.merge()

    def _branch(self, holds: Tile | Varying, *arms: Callable[[], None]) -> Branch:
        branch = self.new_branch(holds, self.scope.variables)
        for index, arm in enumerate(arms):
            branch.extend(index, self._tracer(arm))
        return branch

    def _tracer(self, walk: Callable[[], None]) -> Callable[[Variables], Variables]:
        """`walk`, as a function from the variables before it to those after."""

        def trace(before: Variables) -> Variables:
            self.scope.variables = dict(before)
            walk()
            return self.scope.variables

        return trace

    def _unless_left(self, walk: Callable[[], None]) -> None:
        """Traces `walk` for the paths that have taken no exit, with one branch for each flag."""
        if not (undecided := exits.undecided(self.scope.variables)):
            walk()
            return
        flag, taken = undecided

        def stay() -> None:
            self.scope.variables.update(exits.not_taking(flag))
            self._unless_left(walk)

        self.scope.variables = self._branch(taken, lambda: self._leave(flag), stay).merge()

    def _leave(self, flag: str) -> None:
        self.scope.variables.update(exits.taking(flag, self._dead_after[flag]))

    @contextmanager
    def _in_loop(
        self, dead_after_break: Collection[str], dead_after_continue: Collection[str]
    ) -> Iterator[None]:
        outer = self._dead_after
        self._dead_after = {**outer, BROKE: dead_after_break, CONTINUED: dead_after_continue}
        yield
        self._dead_after = outer

    def _for(self, node: ast.For) -> None:
        items = self.evaluate(node.iter)
        if isinstance(items, tuple | list | range):
            self._unroll(node, self.unpacked(items))
            return
        if isinstance(items, View):
            items._refuse_data()
        if not isinstance(items, Range):
            with self.at(node.iter):
                raise CompileError(
                    f"cannot loop over {describe(items)}", "loop over a range or a tuple"
                )
        if not isinstance(node.target, ast.Name):
            with self.at(node.target):
                raise CompileError("a loop over a range takes one name")
        loop = Loop(self.flow, self.scope.variables, assigned_names(*node.body), node.target.id)
        with self._in_loop(loop.temporaries, loop.temporaries):
            self.scope.variables = loop.over(items, self._tracer(lambda: self._block(node.body)))

    def _unroll(self, node: ast.For, items: Sequence[object]) -> None:
        rest = deque(items)

        def iteration() -> None:
            with self.trace.observer.within(node, len(items) - len(rest)):
                self._assign(node.target, rest.popleft())
                self._block(node.body)

        self._repeat(iteration, lambda: bool(rest))

    def _repeat(self, iteration: Callable[[], None], goes_on: Callable[[], object]) -> None:
        """Unrolls a loop."""

        def whole_iteration() -> None:
            iteration()
            self.scope.variables.update(exits.arriving(CONTINUED, self.scope.variables))

        with self._in_loop((), ()):
            while not exits.has_left(self.scope.variables) and goes_on():
                self._unless_left(whole_iteration)
        self.scope.variables.update(exits.arriving(BROKE, self.scope.variables))

    def _while(self, node: ast.While) -> None:
        """Traced as `while True`, with a `break` where the condition fails."""
        assigned = assigned_names(*node.body)
        loop = Loop(self.flow, self.scope.variables, assigned)

        def body() -> None:
            self._block([*node.body, ast.copy_location(ast.Continue(), node)])
            self.scope.variables.update(loop.settled(self.scope.variables))

        def iteration() -> None:
            holds = self.condition(node.test)
            if holds is True:
                body()
            elif holds is False:
                self._leave(BROKE)
            else:
                branch = self._branch(holds, body, lambda: self._leave(BROKE))
                can_end = any(branch.outcomes[0][flag] is not False for flag in (BROKE, RETURNED))
                if not can_end and not _may_change(node.test, assigned):
                    raise never_ends()
                self.scope.variables = branch.merge()

        with self._in_loop((), loop.temporaries):
            self.scope.variables = loop.until_exit(self._tracer(iteration))

    def _return(self, node: ast.Return) -> None:
        value = node.value and self.evaluate(node.value)
        if value is not None and not self.callers:
            raise self.refusal("{} cannot return a value", "its results go in iron.Out tensors")
        self._leave(RETURNED)
        self.scope.variables[RESULT] = value

    def _assert(self, node: ast.Assert) -> None:
        with self.at(node.test):
            value = self.evaluate(node.test)
            holds = value if isinstance(value, Size) else self._truth(value)
        if not isinstance(holds, bool):
            raise CompileError(
                "an assertion must be known at compile time",
                "iron.require(condition, message) checks dimensions and scalars at each launch",
            )
        if not holds:
            detail = f": {self.evaluate(node.msg)}" if node.msg else ""
            raise CompileError(f"assertion failed{detail}")


def _may_change(condition: ast.expr, assigned: Collection[str]) -> bool:
    """Whether a loop's condition reads memory, or a variable that its body assigns."""
    return any(
        isinstance(node, ast.Call | ast.Subscript)
        or (isinstance(node, ast.Name) and node.id in assigned)
        for node in ast.walk(condition)
    )
