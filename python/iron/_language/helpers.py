"""How an operation of the language calls an `@iron.func` that it was given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .._core.function import Func, run_directly

_inline: ContextVar[Callable[..., object]] = ContextVar("iron_inline", default=run_directly)


@contextmanager
def inlined_by(inline: Callable[..., object]) -> Iterator[None]:
    """Inside, `inline(helper, *args)` calls a helper as the kernel's own source would."""
    token = _inline.set(inline)
    try:
        yield
    finally:
        _inline.reset(token)


def call_helper(helper: Func, *args: object) -> object:
    """All the calls that one operation makes must pass the same dtypes and shapes."""
    return _inline.get()(helper, *args)
