"""Bounds on the Python that a kernel runs at compile time, so that absurd ones end quickly."""

import ast
import itertools
from collections.abc import Callable, Iterable, Sequence

from .._core.errors import CompileError

MAX_STEPS = 200_000
MAX_LENGTH = 65_536
_MAX_BITS = 4096


def check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise CompileError(f"a tuple or a string in a kernel has at most {MAX_LENGTH} items")


def gathered(
    iterator: Callable[..., Iterable[object]], /, *args: object, **kwargs: object
) -> tuple[object, ...]:
    """The items of `iterator(*args, **kwargs)`, which may have no end."""
    first = tuple(itertools.islice(iterator(*args, **kwargs), MAX_LENGTH + 1))
    check_length(len(first))
    return first


def check_operation(op: ast.AST, operands: Sequence[object]) -> None:
    """Refuses, before Python tries, an operation whose result would be huge."""
    bits = 0
    match op, operands:
        case ast.Pow(), [int(base), int(exponent)]:
            bits = (base.bit_length() - 1) * max(exponent, 0)
        case ast.LShift(), [int(value), int(count)] if value:
            bits = value.bit_length() + count
        case ast.Mult(), [int(first), int(second)]:
            bits = first.bit_length() + second.bit_length()
        case ast.Mult(), [tuple() | list() | str() as items, int(count)]:
            check_length(len(items) * count)
        case ast.Mult(), [int(count), tuple() | list() | str() as items]:
            check_length(len(items) * count)
        case ast.Add(), [tuple() | list() | str() as items, tuple() | list() | str() as more]:
            check_length(len(items) + len(more))
    if bits > _MAX_BITS:
        raise CompileError(f"an integer in a kernel has at most {_MAX_BITS} bits at compile time")
