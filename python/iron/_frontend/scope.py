"""What a name means at a point in a function."""

import ast
import builtins
import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from types import FunctionType

from .._errors import CompileError


@dataclass(frozen=True)
class Unavailable:
    """Stands for a variable that control flow left with no one value. Reading it is an error."""

    message: str
    note: str


class Scope:
    def __init__(self, function: FunctionType, arguments: dict[str, object]) -> None:
        self.variables = arguments
        self._function = function

    def lookup(self, name: str) -> object:
        """Follows Python's rules: locals, then the closure, the module and the builtins."""
        function, code = self._function, self._function.__code__
        if name in self.variables:
            value = self.variables[name]
            if isinstance(value, Unavailable):
                raise CompileError(value.message, value.note)
            return value
        if name in code.co_varnames or name in code.co_cellvars:
            raise CompileError(f"{name} is read before it is assigned")
        if name in code.co_freevars and function.__closure__:
            try:
                return function.__closure__[code.co_freevars.index(name)].cell_contents
            except ValueError:
                raise CompileError(f"{name} has no value yet in the enclosing function") from None
        for names in (function.__globals__, vars(builtins)):
            if name in names:
                return names[name]
        known = [*self.variables, *function.__globals__]
        raise CompileError(f"{name} is not defined", *suggestion(name, known))


def suggestion(name: str, known: Iterable[str]) -> list[str]:
    """A note that offers the closest of the known names, if one is close."""
    public = [other for other in known if not other.startswith("_")]
    return [f"did you mean {close}?" for close in difflib.get_close_matches(name, public, 1, 0.7)]


def assigned_names(nodes: Iterable[ast.AST]) -> list[str]:
    """In a fixed order, so that the same source gives the same IR."""
    found = (
        inner.id
        for node in nodes
        for inner in ast.walk(node)
        if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store)
    )
    return list(dict.fromkeys(found))
