"""The walk over statements."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from .._errors import CompileError
from .._language.values import Tensor, Tile, describe
from . import control_flow
from .control_flow import Range, Variables
from .expressions import ExpressionWalk
from .function import Func
from .scope import assigned_names

_MAX_CALL_DEPTH = 32

_REFUSALS: dict[type[ast.stmt], tuple[str, ...]] = {
    ast.While: ("while loops are not supported", "loop with for and range"),
    ast.Break: ("break is not supported", "put the rest of the loop's body under an if"),
    ast.Continue: ("continue is not supported", "put the rest of the loop's body under an if"),
    ast.FunctionDef: ("a kernel cannot define a function", "define it outside, with @iron.func"),
    ast.Import: ("a kernel cannot import", "import at the top of the file"),
    ast.ImportFrom: ("a kernel cannot import", "import at the top of the file"),
}


@dataclass(frozen=True)
class Returned:
    value: object


class FunctionWalk(ExpressionWalk):
    """Traces one call of a kernel or a helper."""

    def run(self) -> object:
        """Returns what the function does."""
        self._entry_depth = self.builder.control_depth
        returned = self._block(self.source.definition.body)
        return returned and returned.value

    def inline(self, helper: Func, arguments: dict[str, object]) -> object:
        if len(self.callers) >= _MAX_CALL_DEPTH:
            raise CompileError(
                f"calls nest more than {_MAX_CALL_DEPTH} deep",
                "helpers are inlined, so recursion must end on a condition known at compile time",
            )
        return FunctionWalk(self.trace, helper._source, arguments, self.builder.place).run()

    def _block(self, statements: Sequence[ast.stmt]) -> Returned | None:
        for statement in statements:
            with self.at(statement):
                if returned := self._statement(statement):
                    return returned
        return None

    def _statement(self, node: ast.stmt) -> Returned | None:
        match node:
            case ast.Pass() | ast.AnnAssign(value=None):
                pass
            case ast.Expr(value):
                if isinstance(result := self.evaluate(value), Tile):
                    raise CompileError(
                        f"this gives {describe(result)}, which is not used",
                        "nothing changes a tile in place; assign the result to a variable",
                    )
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self.evaluate(value))
            case ast.AugAssign(target, op, value):
                self._check_assignable(target)
                self._assign(target, self.operate(op, self.evaluate(target), self.evaluate(value)))
            case ast.If():
                return self._if(node)
            case ast.For():
                return self._for(node)
            case ast.Return():
                return self._return(node)
            case ast.Assert():
                self._assert(node)
            case _:
                general = ("this kind of statement is not part of the kernel language",)
                raise CompileError(*_REFUSALS.get(type(node), general))
        return None

    def _assign(self, target: ast.expr, value: object) -> None:
        self._check_assignable(target)
        if isinstance(target, ast.Name):
            self.scope.variables[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            if not isinstance(value, tuple | list) or len(value) != len(target.elts):
                raise CompileError(f"cannot unpack {describe(value)} into {len(target.elts)} names")
            for part, item in zip(target.elts, self.unpacked(value), strict=True):
                self._assign(part, item)

    def _check_assignable(self, target: ast.expr) -> None:
        if isinstance(target, ast.Name | ast.Tuple | ast.List):
            return
        with self.at(target):
            owner = self.evaluate(target.value) if isinstance(target, ast.Subscript) else None
            if isinstance(owner, Tensor):
                raise CompileError(
                    f"cannot assign to part of {describe(owner)}",
                    f"write a tile to it: iron.store({owner._name}, offsets, tile)",
                )
            if isinstance(owner, Tile):
                raise CompileError(
                    "a tile cannot be changed in place", "make a new one with iron.where"
                )
            raise CompileError("a kernel can assign only to variables")

    def _if(self, node: ast.If) -> Returned | None:
        holds = self.condition(node.test)
        if isinstance(holds, bool):
            return self._block(node.body if holds else node.orelse)
        before = self.scope.variables

        def arm(statements: Sequence[ast.stmt]) -> Variables:
            self.scope.variables = dict(before)
            self._block(statements)
            return self.scope.variables

        arms = (lambda: arm(node.body), lambda: arm(node.orelse))
        self.scope.variables = control_flow.branch(self.builder, holds, arms)
        return None

    def _for(self, node: ast.For) -> Returned | None:
        if node.orelse:
            raise CompileError("a loop in a kernel cannot have an else")
        items = self.evaluate(node.iter)
        if isinstance(items, tuple | list):
            for item in self.unpacked(items):
                self._assign(node.target, item)
                if returned := self._block(node.body):
                    return returned
            return None
        if not isinstance(items, Range):
            with self.at(node.iter):
                raise CompileError(
                    f"cannot loop over {describe(items)}", "loop over a range or a tuple"
                )
        if not isinstance(node.target, ast.Name):
            with self.at(node.target):
                raise CompileError("a loop over a range takes one name")

        def body() -> None:
            self._block(node.body)

        assigned = assigned_names(node.body)
        control_flow.loop(self.builder, self.scope, items, node.target.id, assigned, body)
        return None

    def _return(self, node: ast.Return) -> Returned:
        if self.builder.control_depth > self._entry_depth:
            raise CompileError(
                "cannot return from inside a loop or a run-time branch",
                "put the rest of the function under an if or an else",
            )
        value = node.value and self.evaluate(node.value)
        if value is not None and not self.callers:
            raise CompileError(
                "a kernel cannot return a value", "store its results to an iron.Out tensor"
            )
        return Returned(value)

    def _assert(self, node: ast.Assert) -> None:
        holds = self.condition(node.test)
        if isinstance(holds, Tile):
            raise CompileError("an assertion must be known at compile time")
        if not holds:
            detail = f": {self.evaluate(node.msg)}" if node.msg else ""
            raise CompileError(f"assertion failed{detail}")
