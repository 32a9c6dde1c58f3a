"""`<<` and `>>`, which as in NumPy shift every bit out if the count is too large or negative."""

from .._core.dtypes import BY_NAME, DType
from .._core.errors import CompileError
from .builder import builder
from .promotion import common_dtype, convert, dtype_of
from .shapes import broadcast_to, common_shape, unify
from .values import Operand, Tile


def shift(symbol: str, value: Operand, count: Operand) -> Tile:
    dtype = _shifted_dtype(symbol, value, count)
    function = "left_shift" if symbol == "<<" else "right_shift"
    keeps_sign = symbol == ">>" and dtype.kind == "int"
    last = dtype.bits - 1
    if not isinstance(count, Tile):
        if count < 0:
            raise CompileError(f"cannot shift by {count}, which is negative")
        shifted = builder().elementwise(function, *unify(dtype, value, min(count, last)))
        return shifted if count <= last or keeps_sign else shifted & 0

    # Devices define a shift only for counts below the width.
    unsigned = convert(count, BY_NAME[f"u{count.dtype.bits}"])
    is_short = broadcast_to(unsigned <= last, common_shape(value, count))
    value, count, limit, zero = unify(dtype, value, count, last, 0)
    shifted = builder().elementwise(function, value, builder().select(is_short, count, limit))
    result = shifted if keeps_sign else builder().select(is_short, shifted, zero)
    builder().note(result, function, value, count)
    return result


def _shifted_dtype(symbol: str, value: Operand, count: Operand) -> DType:
    dtypes = dtype_of(value), dtype_of(count)
    refused = [dtype for dtype in dtypes if dtype.kind == "float"]
    if refused or dtypes[0].kind == dtypes[1].kind == "bool":
        raise CompileError(
            f"{symbol} cannot be applied to {(refused or dtypes)[0].name} values",
            "convert the operands with .astype, or reach a float's bits with .view",
        )
    # A count's sign says nothing of the result's, so a word keeps its dtype.
    if isinstance(value, Tile) and value.dtype.bits >= max(32, dtypes[1].bits):
        return value.dtype
    return common_dtype(value, count)
