"""What an op may know of its call's precision."""

from ..._core.errors import CompileError


def is_fast() -> bool:
    """In an op, whether the call has `precision="fast"`, so that it may take steps that round."""
    raise CompileError(
        "only an @iron.op can ask whether a call is fast",
        "ask in an op, and have it call another kernel or pass a const",
    )
