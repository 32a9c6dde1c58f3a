"""From products to scores: the scale, a soft cap, a mask's scale and ALiBi. Also sinks."""

import math

from ... import _api as iron
from ..._core.on_request import DTypeOnRequest
from .._common import Tensor, Tile

SINK = DTypeOnRequest("sinks_dtype", (iron.f32, iron.f16, iron.bf16), _usual=("f32",))

LOWEST = -3.4028234663852886e38
LOG2_E = math.log2(math.e)

_NO_CAP = 2.0**64
_SMALL_CAP = 64.0
"""Up to here, the cancellation in a plain tanh moves a score by about 1e-5 at most."""

type Softmax = tuple[Tile, Tile, Tile]
"""For each row: the result, the peak score, and the total weight below that peak."""

type Scoring = tuple[Tile, Tile | None, Tensor | None, Tensor | None, Tile]
"""The scale, the cap, the heads' mask scales and slopes, and query 0's own key."""


@iron.func
def only_scales(scoring: Scoring) -> bool:
    return scoring[1] is None and scoring[3] is None


@iron.func
def capped(products: Tile, scale: Tile, cap: Tile | None) -> Tile:
    """A cap of 0 is none."""
    if cap is None:
        return products * scale
    cap = iron.where(cap == 0, _NO_CAP, iron.minimum(abs(cap), _NO_CAP))
    if cap <= _SMALL_CAP:
        return cap - 2 * cap / (iron.exp2(products * (2 * LOG2_E * scale / cap)) + 1)
    return cap * iron.tanh(products * (scale / cap))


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
