"""How the interpreter follows a walk."""

import ast
from contextlib import AbstractContextManager, nullcontext


class WalkObserver:
    """This one, which compilation uses, does nothing."""

    def hides(self, statement: ast.stmt) -> bool:
        """Whether the walk passes over a statement."""
        return False

    def saw(self, node: ast.expr, value: object) -> None:
        """An expression has this value."""

    def within(self, node: ast.AST, iteration: int = 0) -> AbstractContextManager[None]:
        """Encloses each walk that may meet nodes again: a helper's, or an unrolled iteration."""
        return nullcontext()
