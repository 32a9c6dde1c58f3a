"""Picks the variants to keep from their times, and the box of shapes that each gets."""

import functools
import itertools
import math
import operator
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .gaps import Times, interpolated, spans_between
from .table import Box, Config, Shape, factors

type _Leaves = list[tuple[Config, Box, list[int]]]
type _Spans = NDArray[np.int64]
"""A row for each run of sizes along one dimension: whose times it has, its first, and its last."""

_MAX_SUBSETS = 50_000
_UNTIMED_REGRET = 2.0
_LOOSE_TOLERANCE = 0.08
"""The tolerance at untimed shapes, whose times are only guesses."""
_WEIGHT_OF_A_GUESS = 0.2
_COST_OF_A_BOX = 0.3
"""A cut that is not needed must save this much, in summed log slowdowns."""
_COST_OF_A_MISS = 1e6
_FAVOUR = 0.03


def fewest(times: Times, tolerances: Sequence[float]) -> list[Config]:
    """A smallest set that has, for each shape, one within its tolerance of its best.

    It is exact unless there are too many subsets to try, and is then greedy.
    """
    covers: dict[Config, int] = {}
    regrets: dict[Config, float] = {}
    for shape, row in enumerate(times):
        best = min(row.values())
        for config, seconds in row.items():
            if seconds <= best * (1 + tolerances[shape]):
                covers[config] = covers.get(config, 0) | 1 << shape
                regrets[config] = regrets.get(config, 0.0) + seconds / best
    useful: list[Config] = []
    for config in sorted(covers, key=lambda c: (-covers[c].bit_count(), regrets[c])):
        if all(covers[config] & ~covers[other] for other in useful):
            useful.append(config)

    def missed(configs: Collection[Config]) -> int:
        covered: int = functools.reduce(operator.or_, (covers[c] for c in configs), 0)
        return (1 << len(times)) - 1 & ~covered

    kept: list[Config] = []
    while left := missed(kept):
        kept.append(max(useful, key=lambda config: (covers[config] & left).bit_count()))
    for config in kept[::-1]:
        if not missed(others := [other for other in kept if other != config]):
            kept = others
    for size in range(2, len(kept)):
        if math.comb(len(useful), size) > _MAX_SUBSETS:
            break
        for subset in itertools.combinations(useful, size):
            if not missed(subset):
                return list(subset)
    return kept


class Tree:
    """Cuts the space of shapes in two until one variant is good enough for each part.

    It must be so at timed shapes and, against cliffs, in the spans below those whose tolerance is
    strict. Other guesses only steer the cuts, and add those that gain enough.
    """

    def __init__(
        self,
        shapes: Sequence[Shape],
        times: Times,
        kept: Sequence[Config],
        tolerances: Sequence[float],
        tiled: Collection[str],
        favourite: Config | None = None,
    ) -> None:
        """`kept` must cover the shapes. A `tiled` dimension is paid for in whole tiles.

        `favourite` wins wherever it is good enough.
        """
        self._kept, self._tiled = kept, tiled
        names, self._timed = list(shapes[0]), len(shapes)
        sizes = {name: {shape[name] for shape in shapes} for name in names if name in tiled}
        self._along = along = max(sizes, key=lambda name: len(sizes[name]), default="")
        between = list(spans_between(shapes, along)) if along else []
        of_kept = [{config: row[config] for config in kept if config in row} for row in times]
        estimates = [e for n in names if n not in tiled for e in interpolated(shapes, of_kept, n)]
        shapes = [*shapes, *(shape for shape, _ in estimates)]
        times = [*times, *(row for _, row in estimates)]
        spans = [(i, shape.get(along, 1), shape.get(along, 1)) for i, shape in enumerate(shapes)]
        spans += between
        self._spans = np.array([(i, *span[1:]) for i, span in enumerate(spans)], np.int64)
        shapes, times = [shapes[i] for i, *_ in spans], [times[i] for i, *_ in spans]
        allowed = [*tolerances, *[max(*tolerances, _LOOSE_TOLERANCE)] * (len(spans) - self._timed)]
        is_strict = [tolerances[place] < _LOOSE_TOLERANCE for place, *_ in between]
        self._is_binding = np.array([True] * self._timed + [False] * len(estimates) + is_strict)
        quantities = [*names, *(f"{a} * {b}" for a, b in itertools.combinations(names, 2))]
        if len(sizes) == 3:  # How many workgroups there are matters most of all.
            quantities.append(" * ".join(sizes))
        self._other_factors = {
            quantity: np.array(
                [math.prod(s[name] for name in factors(quantity) if name != along) for s in shapes]
            )
            for quantity in quantities
        }
        seconds = np.array([[row.get(config, math.inf) for config in kept] for row in times])
        best = np.array([[min(row.values())] for row in times])
        self._is_good = seconds <= best * (1 + np.array(allowed)[:, None])
        # A shape that is served badly needs another cut, however near it comes.
        self._cost = np.log(np.minimum(seconds / best, _UNTIMED_REGRET)) + 0.1 * ~self._is_good
        self._cost += np.array([0.0 if config == favourite else _FAVOUR for config in kept])
        self._cost[self._timed :] *= _WEIGHT_OF_A_GUESS

    def leaves(self) -> _Leaves:
        """Each variant with one of its boxes and the shapes in that. The boxes fill all space."""
        return self._grow(self._spans, {})[1]

    def _grow(self, spans: _Spans, box: Box) -> tuple[float, _Leaves]:
        """The box whole or in parts, whichever costs less, after that cost."""
        rows = spans[:, 0]
        timed, costs = rows[rows < self._timed], self._cost[rows]
        serves_all = self._is_good[rows[self._is_binding[rows]]].all(axis=0)
        totals = costs.sum(axis=0) + _COST_OF_A_MISS * ~serves_all
        ordered = {name: box[name] for name in self._other_factors if name in box}
        leaf = self._kept[int(totals.argmin())], ordered, timed.tolist()
        whole = float(totals.min()) + _COST_OF_A_BOX
        could_gain = totals.min() - costs.min(axis=1).sum() >= _COST_OF_A_BOX
        if could_gain and (cut := min(self._cuts(spans), default=None)):
            *_, quantity, limit = cut
            low, high = box.get(quantity, (None, None))
            below, above = self._split(spans, quantity, limit)
            lower_cost, lower = self._grow(below, {**box, quantity: (low, limit)})
            upper_cost, upper = self._grow(above, {**box, quantity: (limit + 1, high)})
            if lower_cost + upper_cost < whole:
                return lower_cost + upper_cost, lower + upper
        return whole, [leaf]

    def _split(self, spans: _Spans, quantity: str, limit: int) -> tuple[_Spans, _Spans]:
        """A span that the cut goes through leaves a part on each side."""
        rows, firsts, lasts = spans.T
        others = self._other_factors[quantity][rows]
        if self._along not in factors(quantity):
            return spans[others <= limit], spans[others > limit]
        edges = limit // np.maximum(others, 1)
        below = np.column_stack([rows, firsts, np.minimum(lasts, edges)])
        above = np.column_stack([rows, np.maximum(firsts, edges + 1), lasts])
        return below[firsts <= edges], above[lasts > edges]

    def _cuts(self, spans: _Spans) -> Iterator[tuple[float, int, int, str, int]]:
        """Each cut, after what ranks it: its regret, whether it is a product, its larger side."""
        rows, firsts, lasts = spans.T
        for quantity, others in self._other_factors.items():
            names = factors(quantity)
            starts, ends = (
                others[rows] * (s if self._along in names else 1) for s in (firsts, lasts)
            )
            # A span that the cut goes through counts on both sides.
            below = self._cost[rows[starts.argsort(kind="stable")]].cumsum(axis=0)
            ended = self._cost[rows[ends.argsort(kind="stable")]].cumsum(axis=0)
            starts, ends = np.sort(starts), np.sort(ends)
            is_tiled = any(name in self._tiled for name in names)
            for last in np.flatnonzero(ends[:-1] != ends[1:]).tolist():
                low, high = int(ends[last]), int(ends[last + 1])
                begun = int(starts.searchsorted(low, "right"))
                regret = float(below[begun - 1].min() + (ended[-1] - ended[last]).min())
                limit = low if is_tiled else math.isqrt(low * high)
                larger_side = max(begun, len(rows) - last - 1)
                yield round(regret, 6), len(names), larger_side, quantity, limit
