"""Guesses at the times of the shapes that lie between timed ones."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from .table import Config, Shape

type Times = Sequence[Mapping[Config, float]]

_SPANS_A_GAP = 8
_ESTIMATES_AT = (1 / 3, 2 / 3)


def spans_between(shapes: Sequence[Shape], name: str) -> Iterator[tuple[int, int, int]]:
    """Spans of the untimed sizes of a dimension, each with the next larger timed shape.

    A cut of a product could otherwise give them a variant that was timed nowhere near them.
    """
    for line in _lines(shapes, name):
        for (low, _), (high, place) in itertools.pairwise([(0, 0), *line]):
            step = max((high - low) // _SPANS_A_GAP, 1)
            for first in range(low + 1, high, step):
                yield place, first, min(first + step, high) - 1


def interpolated(
    shapes: Sequence[Shape], times: Times, name: str
) -> Iterator[tuple[Shape, dict[Config, float]]]:
    """Untimed sizes of a dimension that is looped over, so that time follows it in a line."""
    for line in _lines(shapes, name):
        for (low, below), (high, above) in itertools.pairwise(line):
            both = [config for config in times[below] if config in times[above]]
            sizes = {round(low * (high / low) ** share) for share in _ESTIMATES_AT} - {low, high}
            for size in sorted(sizes) if both else ():
                share = (size - low) / (high - low)
                row = {c: (1 - share) * times[below][c] + share * times[above][c] for c in both}
                yield {**shapes[below], name: size}, row


def _lines(shapes: Sequence[Shape], name: str) -> list[list[tuple[int, int]]]:
    """The shapes that differ only in one dimension, as its sizes and their places, in order."""
    lines: dict[tuple[int, ...], list[tuple[int, int]]] = {}
    for place, shape in enumerate(shapes):
        others = tuple(size for other, size in shape.items() if other != name)
        lines.setdefault(others, []).append((shape[name], place))
    return [sorted(line) for line in lines.values() if len(line) > 1]
