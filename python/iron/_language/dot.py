"""The matrix product."""

from .._dtypes import f32, i8, i32
from .._errors import CompileError
from .builder import builder
from .promotion import as_tile, convert, promote
from .shapes import as_shape, zeros
from .values import Tile, describe, format_shape


def dot(a: Tile, b: Tile, acc: Tile | None = None) -> Tile:
    """`acc + a @ b`. Floats are summed in f32 and integers in i32, which is the result's dtype."""
    a, b = as_tile(a), as_tile(b)
    _check_shapes(a, b)
    if "float" in (a.dtype.kind, b.dtype.kind):
        operand_dtype, sum_dtype = promote(a.dtype, b.dtype), f32
    else:
        operand_dtype, sum_dtype = (i8 if a.dtype is b.dtype is i8 else i32), i32

    shape = as_shape((a.shape[0], b.shape[1]))
    if acc is None:
        acc = zeros(shape, sum_dtype)
    elif not isinstance(acc, Tile) or acc.shape != shape or acc.dtype is not sum_dtype:
        raise CompileError(
            f"the product is {format_shape(shape)} and {sum_dtype.name}, "
            f"but acc is {describe(acc)}",
            f"start from iron.zeros({shape}, {sum_dtype}), and convert after the last sum",
        )
    return builder().dot(convert(a, operand_dtype), convert(b, operand_dtype), acc)


def _check_shapes(a: Tile, b: Tile) -> None:
    if a.ndim == b.ndim == 2 and a.shape[1] == b.shape[0]:
        return
    if a.ndim == b.ndim == 2:
        note = f"the inner sizes are {a.shape[1]} and {b.shape[0]}"
        if a.shape[1] == b.shape[1]:
            note += "; to multiply by the transpose, add .T to the second operand"
        elif a.shape[0] == b.shape[0]:
            note += "; to multiply the transpose, add .T to the first operand"
    else:
        note = "both need two axes; v[None, :] is a row, and v[:, None] a column"
    raise CompileError(
        f"cannot multiply {describe(a, dtype=False)} by {describe(b, dtype=False)}", note
    )
