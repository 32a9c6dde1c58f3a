"""Picks the variants to keep from their times, and the box of shapes that each gets."""

import functools
import itertools
import math
import operator
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from .._tuning.table import Box, Config, Shape, factors

type Times = Sequence[Mapping[Config, float]]

_MAX_SUBSETS = 50_000
_UNTIMED_REGRET = 2.0
_POINTS_BETWEEN = 8
_STEP = 0.08
"""How much slower than the next larger timed shape a shape in between may run."""


def fewest(times: Times, tolerance: float) -> list[Config]:
    """A smallest set that has, for each shape, one within `tolerance` of its best.

    It is exact unless there are too many subsets to try, and is then greedy.
    """
    covers: dict[Config, int] = {}
    regrets: dict[Config, float] = {}
    for shape, row in enumerate(times):
        best = min(row.values())
        for config, seconds in row.items():
            if seconds <= best * (1 + tolerance):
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
    """Cuts the space of shapes in two until one variant is good enough for each part."""

    def __init__(
        self,
        shapes: Sequence[Shape],
        times: Times,
        kept: Sequence[Config],
        tolerance: float,
        tiled: Collection[str],
    ) -> None:
        """`kept` must cover the shapes. A `tiled` dimension is paid for in whole tiles."""
        self._kept, self._tiled = kept, tiled
        names, self._timed = list(shapes[0]), len(shapes)
        between = list(_between(shapes, [name for name in names if name in tiled]))
        shapes = [*shapes, *(shape for shape, _ in between)]
        times = [*times, *(times[above] for _, above in between)]
        allowed = [[tolerance]] * self._timed + [[max(tolerance, _STEP)]] * len(between)
        quantities = [*names, *(f"{a} * {b}" for a, b in itertools.combinations(names, 2))]
        self._values = {
            quantity: np.array([math.prod(s[name] for name in factors(quantity)) for s in shapes])
            for quantity in quantities
        }
        seconds = np.array([[row.get(config, math.inf) for config in kept] for row in times])
        best = np.array([[min(row.values())] for row in times])
        self._is_good = seconds <= best * (1 + np.array(allowed))
        # A shape that is served badly needs another cut, however near it comes.
        self._cost = np.log(np.minimum(seconds / best, _UNTIMED_REGRET)) + 0.1 * ~self._is_good

    def leaves(self) -> list[tuple[Config, Box, list[int]]]:
        """Each variant with one of its boxes and the shapes in that. The boxes fill all space."""
        return list(self._grow(np.arange(len(self._cost)), {}))

    def _grow(self, rows: NDArray[np.intp], box: Box) -> Iterator[tuple[Config, Box, list[int]]]:
        serves_all = self._is_good[rows].all(axis=0)
        if serves_all.any() or (cut := min(self._cuts(rows), default=None)) is None:
            costs = self._cost[rows].sum(axis=0) + len(rows) * ~serves_all
            ordered = {quantity: box[quantity] for quantity in self._values if quantity in box}
            yield self._kept[int(costs.argmin())], ordered, rows[rows < self._timed].tolist()
            return
        *_, quantity, limit = cut
        low, high = box.get(quantity, (None, None))
        is_low = self._values[quantity][rows] <= limit
        yield from self._grow(rows[is_low], {**box, quantity: (low, limit)})
        yield from self._grow(rows[~is_low], {**box, quantity: (limit + 1, high)})

    def _cuts(self, rows: NDArray[np.intp]) -> Iterator[tuple[float, int, int, str, int]]:
        """Each cut, after what ranks it: its regret, whether it is a product, and its imbalance."""
        for quantity, all_values in self._values.items():
            ordered = rows[all_values[rows].argsort(kind="stable")]
            values, below = all_values[ordered], self._cost[ordered].cumsum(axis=0)
            names = factors(quantity)
            for last in np.flatnonzero(values[:-1] != values[1:]).tolist():
                regret = float(below[last].min() + (below[-1] - below[last]).min())
                low, high = int(values[last]), int(values[last + 1])
                is_tiled = any(name in self._tiled for name in names)
                limit = low if is_tiled else math.isqrt(low * high)
                yield round(regret, 6), len(names), abs(2 * last + 2 - len(rows)), quantity, limit


def _between(shapes: Sequence[Shape], tiled: Sequence[str]) -> Iterator[tuple[Shape, int]]:
    """Untimed sizes of the dimension that varies most, each with the next larger timed shape.

    A cut of a product could otherwise give them a variant that was timed nowhere near them.
    """
    if (name := max(tiled, key=lambda n: len({s[n] for s in shapes}), default=None)) is None:
        return
    lines: dict[tuple[int, ...], list[tuple[int, int]]] = {}
    for place, shape in enumerate(shapes):
        others = tuple(size for other, size in shape.items() if other != name)
        lines.setdefault(others, []).append((shape[name], place))
    for line in (sorted(line) for line in lines.values() if len(line) > 1):
        for (low, _), (high, place) in itertools.pairwise([(0, 0), *line]):
            for size in range(low + 1, high, max((high - low) // _POINTS_BETWEEN, 1)):
                yield {**shapes[place], name: size}, place
