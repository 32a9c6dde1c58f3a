"""What a name means at a point in a function."""

import ast
import functools
from dataclasses import dataclass
from types import FunctionType

from .._core.advice import suggestion
from .._core.errors import CompileError
from .._language.captured.frozen import MISSING
from .._language.captured.reads import current_guards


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
        if (value := current_guards().look_up(function, name)) is not MISSING:
            return value
        if name in code.co_freevars:
            raise CompileError(f"{name} has no value yet in the enclosing function")
        if name == "tl":
            raise CompileError("tl is not defined", "Iron's functions are in iron, as in iron.load")
        known = [*self.variables, *function.__globals__]
        raise CompileError(f"{name} is not defined", *suggestion(name, known))


@functools.lru_cache(maxsize=256)
def assigned_names(*nodes: ast.AST) -> tuple[str, ...]:
    """In a fixed order, so that the same source gives the same IR."""
    found = (
        inner.id
        for node in nodes
        for inner in ast.walk(node)
        if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store)
    )
    return tuple(dict.fromkeys(found))
