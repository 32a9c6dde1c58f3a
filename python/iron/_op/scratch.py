"""`iron.scratch`. An op's walk gives it its meaning."""

from typing import Any

from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.source import blames_caller


@blames_caller
def scratch(shape: object, dtype: DType) -> Any:
    """In an op, a row-major tensor that lasts for the call. It starts as zeros."""
    raise CompileError(
        "only an @iron.op can make a scratch tensor",
        "make it in an op, and pass it to the kernels that use it",
    )
