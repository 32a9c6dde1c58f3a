"""What a kernel tells `iron.cost`."""

from typing import Any

from .. import _api as iron
from ._common import Tensor, Tile, is_quantised


@iron.func
def bytes_of(tensor: Tensor) -> Any:
    rows, length = tensor.shape[:-1], tensor.shape[-1]
    bits = tensor.dtype.bits_per_weight if is_quantised(tensor) else tensor.dtype.bits
    size = length * round(8 * bits) // 64
    for count in rows:
        size = size * count
    return size


@iron.func
def state_cost(products: Tile, first: Tensor, *others: Tensor | None) -> None:
    """The compiler cannot count the iterations of a loop over one part."""
    flops, size = 2 * products, bytes_of(first)
    for tensor in others:
        if tensor is not None:
            size = size + bytes_of(tensor)
    iron.cost(flops=flops, bytes=size)
