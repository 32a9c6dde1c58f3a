"""From products to scores: the scale, a soft cap, a mask's scale and ALiBi. Also sinks."""

import math

from ... import _api as iron
from ..._core.on_request import DTypeOnRequest
from .._common import Tensor, Tile

SINK = DTypeOnRequest("sinks_dtype", (iron.f32, iron.f16, iron.bf16), _usual=("f32",))

LOWEST = -3.4028234663852886e38
LOG2_E = math.log2(math.e)

_NO_CAP = 2.0**64
_SINH = (3.54867878e-06, 1.92209885e-04, 8.3477941e-03, 0.166658867, 1.0)
"""sinh(x) / x in powers of x², fitted so that tanh is within 9e-7 of itself."""

type Softmax = tuple[Tile, Tile, Tile]
"""For each row: the result, the peak score, and the total weight below that peak."""

type Scoring = tuple[Tile, Tile | None, Tensor | None, Tensor | None, Tile]
"""The scale, the cap, the heads' mask scales and slopes, and query 0's own key."""


@iron.func
def _tanh(x: Tile) -> Tile:
    """As sinh over cosh. The exponential and the division of `iron.tanh` would double the time."""
    square = x * x
    series = square * _SINH[0] + _SINH[1]
    for coefficient in _SINH[2:]:
        series = series * square + coefficient
    sinh, sign = x * series, (x.view(iron.u32) & 0x80000000 | 0x3F800000).view(iron.f32)
    return iron.where(square > 81, sign, sinh * iron.rsqrt(sinh * sinh + 1))


@iron.func
def size_of(cap: Tile) -> Tile:
    """A cap of 0 is none."""
    return iron.where(cap == 0, _NO_CAP, iron.minimum(abs(cap), _NO_CAP))


@iron.func
def in_caps(products: Tile, scale: Tile, cap: Tile) -> Tile:
    """The capped scores, over the cap's size."""
    return _tanh(products * (scale / size_of(cap)))


@iron.func
def capped(products: Tile, scale: Tile, cap: Tile | None) -> Tile:
    return products * scale if cap is None else size_of(cap) * in_caps(products, scale, cap)


@iron.func
def with_terms(scores: Tile, terms: Tile, scoring: Scoring, head: Tile | int) -> Tile:
    """Adds a mask's. What is -inf stays so at any scale."""
    scales = scoring[2]
    if scales is None:
        return scores + terms
    return scores + iron.where(terms == -math.inf, terms, terms * scales[head])


@iron.func
def with_alibi(
    scores: Tile, scoring: Scoring, head: Tile | int, query: Tile | int, key: Tile
) -> Tile:
    slopes, own = scoring[3:]
    if slopes is None:
        return scores
    return scores - slopes[head] * abs((key - (own + query)).astype(iron.f32))


@iron.func
def with_sink(softmax: Softmax, sinks: Tensor | None, head: Tile | int) -> Tile:
    """The result, had the head's sink been among the scores, with a value of zero."""
    result, peak, total = softmax
    if sinks is None:
        return result
    sink = iron.minimum(sinks[head].astype(iron.f32), -LOWEST)
    raised = iron.maximum(iron.maximum(peak, sink), LOWEST)
    total = total * iron.exp(peak - raised)
    return result * iron.where(total == 0, 0, total / (total + iron.exp(sink - raised)))
