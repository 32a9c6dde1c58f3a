"""Views that follow a tensor's strides as a kernel runs.

They are for the library. Its entries take any strides, so they cannot use a reshape, which refuses
a call whose axes are not contiguous. Nor can an op branch on a stride.
"""

from .values import Tensor, Tile
from .views import _Bool, _both, _choose, _product, _steps, _strides, _times, _view


def merged(tensor: Tensor) -> tuple[Tensor, _Bool]:
    """`tensor` with all axes but the first merged in the last, and whether its strides allow that.

    The shape (A, B, C) becomes (A, 1, B * C), or else stays as it is.
    """
    (rows, *sizes), (row_stride, *strides) = tensor.shape, _strides(tensor)
    # An axis of one element has no stride to speak of, so take the innermost longer one's.
    unit = strides[0]
    for size, stride in zip(sizes, strides, strict=True):
        unit = _choose(size > 1, stride, unit)
    fits: _Bool = True
    for size, step, stride in zip(sizes, _steps(sizes), strides, strict=True):
        fits = _both(fits, (size <= 1) | (stride == _times(unit, step)))
    outer = [_choose(fits, 1, size) for size in sizes[:-1]]
    shape = [rows, *outer, _choose(fits, _product(sizes), sizes[-1])]
    steps = [row_stride, *strides[:-1], _choose(fits, unit, strides[-1])]
    return _view(tensor, 0, shape, steps, tensor._exists), fits


def either(condition: Tile, first: Tensor, second: Tensor) -> Tensor:
    """One of two views of one rank that start at the same element of the same tensor."""
    sizes = zip(first.shape, second.shape, strict=True)
    strides = zip(_strides(first), _strides(second), strict=True)
    shape, steps = ([_choose(condition, *pair) for pair in pairs] for pairs in (sizes, strides))
    return _view(first, 0, shape, steps, first._exists)
