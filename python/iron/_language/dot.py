"""The matrix product."""

from .._core.dtypes import f32, i8, i32
from .._core.errors import CompileError
from .builder import builder
from .promotion import as_tile, convert, promote
from .rearrange import concatenate
from .shapes import as_shape, zeros
from .values import Tile, describe, format_shape


def dot(a: Tile, b: Tile, acc: Tile | None = None) -> Tile:
    """`acc + a @ b`. Floats are summed in f32 and integers in i32, which is the result's dtype.

    An operand with three axes is a stack of matrices, and stacks broadcast as in NumPy.
    """
    a, b = as_tile(a), as_tile(b)
    _check_shapes(a, b)
    if "float" in (a.dtype.kind, b.dtype.kind):
        operand_dtype, sum_dtype = promote(a.dtype, b.dtype), f32
    elif 64 in (a.dtype.bits, b.dtype.bits):
        raise CompileError(
            f"cannot multiply matrices of {a.dtype.name} and {b.dtype.name}",
            "integer products are summed in i32; convert the operands with .astype(iron.i32)",
        )
    else:
        operand_dtype, sum_dtype = (i8 if a.dtype is b.dtype is i8 else i32), i32

    stack = max(a.shape[:-2], b.shape[:-2])
    shape = as_shape((*stack, a.shape[-2], b.shape[-1]))
    if acc is None:
        acc = zeros(shape, sum_dtype)
    elif not isinstance(acc, Tile) or acc.shape != shape or acc.dtype is not sum_dtype:
        raise CompileError(
            f"the product is {format_shape(shape)} and {sum_dtype.name}, "
            f"but acc is {describe(acc)}",
            f"start from iron.zeros({shape}, {sum_dtype}), and convert after the last sum",
        )
    a, b = convert(a, operand_dtype), convert(b, operand_dtype)
    if not stack:
        return builder().dot(a, b, acc)
    if b.ndim == 2:
        rows = a.reshape(-1, a.shape[-1])
        return builder().dot(rows, b, acc.reshape(-1, shape[-1])).reshape(shape)
    products = (builder().dot(*(_matrix(t, i) for t in (a, b, acc))) for i in range(stack[0]))
    return concatenate([product[None] for product in products])


def _matrix(stack: Tile, index: int) -> Tile:
    return stack if stack.ndim == 2 else stack[index % stack.shape[0]]


def _check_shapes(a: Tile, b: Tile) -> None:
    if a.ndim not in (2, 3) or b.ndim not in (2, 3):
        note = "both need two axes, or three; v[None, :] is a row, and v[:, None] a column"
    elif a.shape[-1] != b.shape[-2]:
        note = f"the inner sizes are {a.shape[-1]} and {b.shape[-2]}"
        if a.shape[-1] == b.shape[-1]:
            note += f"; to multiply by the transpose, add {_flip(b)} to the second operand"
        elif a.shape[-2] == b.shape[-2]:
            note += f"; to multiply the transpose, add {_flip(a)} to the first operand"
    elif len({*a.shape[:-2], *b.shape[:-2]} - {1}) > 1:
        note = f"they stack {a.shape[0]} and {b.shape[0]} matrices"
    else:
        return
    raise CompileError(
        f"cannot multiply {describe(a, dtype=False)} by {describe(b, dtype=False)}", note
    )


def _flip(tile: Tile) -> str:
    return ".T" if tile.ndim == 2 else ".transpose(0, 2, 1)"
