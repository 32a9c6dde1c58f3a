"""Gives the methods and operators of the language's values their meaning."""

from collections.abc import Callable, Sequence

from . import (
    arrays,
    axes,
    indexing,
    memory,
    operators,
    promotion,
    quantised,
    rearrange,
    reductions,
    views,
)
from .values import meanings


def _spreading[V](
    function: Callable[[V, Sequence[object]], V],
) -> Callable[[V, tuple[object, ...]], V]:
    """As a method, it takes axes or sizes either one by one or as a sequence."""
    return lambda value, arguments: function(value, rearrange.spread_arguments(arguments))


meanings.binary = operators.binary
meanings.unary = operators.unary
meanings.size_of = axes.size_of
meanings.reductions = vars(reductions)
meanings.cumsum = reductions.cumsum
meanings.astype = promotion.astype
meanings.view = rearrange.viewed
meanings.transpose_tile = _spreading(rearrange.permuted)
meanings.reshape_tile = _spreading(rearrange.reshaped)
meanings.index = indexing.indexed
meanings.planes = quantised.planes_of
meanings.transpose_tensor = _spreading(views.transposed)
meanings.reshape_tensor = _spreading(views.reshaped)
meanings.read_tensor = memory.read_subscript
meanings.write_tensor = memory.write_subscript
meanings.read_array = arrays.read_element
meanings.write_array = arrays.write_element
