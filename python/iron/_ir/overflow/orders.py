"""What a condition says of the integers that it compares, in the branches that it decides."""

from collections.abc import Mapping

from ..operations import Value
from . import intervals
from .intervals import Interval

type _Order = tuple[Value, Value, int]
"""The second is more than the first by at least that much."""
type _Outcomes = tuple[tuple[_Order, ...], tuple[_Order, ...]]
"""What follows if a condition is false, and what if it is true."""

_MAX_ORDERS = 6


class Orders:
    def __init__(self, known: Mapping[Value, Interval]) -> None:
        self._known = known
        self._outcomes: dict[Value, _Outcomes] = {}

    def add_comparison(self, result: Value, predicate: int, a: Value, b: Value) -> None:
        """`predicate` is one of arith's signed ones."""
        varies = self._known[a].varies or self._known[b].varies
        equal = ((a, b, 0), (b, a, 0)) if varies else ()
        self._outcomes[result] = (
            ((), equal),
            (equal, ()),
            (((b, a, 0),), ((a, b, 1),)),
            (((b, a, 1),), ((a, b, 0),)),
            (((a, b, 0),), ((b, a, 1),)),
            (((a, b, 1),), ((b, a, 0),)),
        )[predicate]

    def add_logic(self, result: Value, name: str, a: Value, b: Value) -> None:
        if name == "arith.andi":
            self._outcomes[result] = (), self._of(a, True) + self._of(b, True)
        elif name == "arith.ori":
            self._outcomes[result] = self._of(a, False) + self._of(b, False), ()
        elif b in self._known and self._known[b].constant == 1:
            self._outcomes[result] = self._of(a, True), self._of(a, False)

    def add_choice(self, result: Value, condition: Value, if_true: Value, if_false: Value) -> None:
        """`and`, `or` and chains of comparisons are choices."""
        if if_false is condition:
            self.add_logic(result, "arith.andi", condition, if_true)
        elif if_true is condition:
            self.add_logic(result, "arith.ori", condition, if_false)

    def narrowed_by(self, condition: Value, holds: bool) -> dict[Value, Interval]:
        narrowed: dict[Value, Interval] = {}
        for first, second, gap in self._of(condition, holds):
            a, b = (narrowed.get(value, self._known[value]) for value in (first, second))
            narrowed[first] = intervals.at_most(a, b.high - gap)
            narrowed[second] = intervals.at_least(b, a.low + gap)
        return narrowed

    def _of(self, condition: Value, holds: bool) -> tuple[_Order, ...]:
        return self._outcomes.get(condition, ((), ()))[holds][:_MAX_ORDERS]
