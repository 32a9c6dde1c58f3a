"""The wording of what the interpreter finds."""

from collections.abc import Sequence

from .._core.errors import CompileError
from .rewrite import Place, current_place, spans_of


def fault(
    message: str, *notes: str, at: Place | None = None, other: tuple[str, Place] | None = None
) -> CompileError:
    """An error at the running line, or `at`. `other` is a remark on a second line."""
    if other:
        remark, place = other
        notes = (*(f"{remark}: {span}\n{span.excerpt()}" for span in spans_of(place)[:1]), *notes)
    return CompileError(message, *notes)._at(*spans_of(current_place() if at is None else at))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def element(name: str, index: Sequence[int]) -> str:
    return f"{name}[{', '.join(str(int(i)) for i in index) or '()'}]"


def workgroup_name(place: Sequence[int]) -> str:
    return str(place[0] if len(place) == 1 else tuple(place))
