"""Puts the tables of several files in order, so that a file takes over only what it covers.

The last file that has a table for a kernel serves all that it can: near constants, and the open
boxes around its timed shapes. An earlier file would only be guessing there, so it comes first just
for its own constants, at the shapes that it timed.
"""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..._core.annotations import Setting
from ..._runtime.device import TIERS
from .families import Member
from .table import Box, Shape, Table, factors

type _Region = Mapping[str, tuple[int, int]]

_WIDEST_GAP = 4
"""Two timed sizes cover those between them if one is at most this many times the other."""


def layered(
    files: Iterable[Sequence[Table]], constants: Mapping[str, Setting], member: Member
) -> list[Table]:
    """`files` has the tables that could serve a kernel from each file that has any."""
    *earlier, last = [*files] or [[]]
    own = [_timed_part(table) for tables in earlier for table in tables if table.is_for(constants)]
    highest = TIERS.index(member.highest)
    return sorted([*own, *last], key=lambda table: -min(TIERS.index(table.tier), highest))


def _timed_part(table: Table) -> Table:
    """A table that has no timings was written by hand, and means its boxes."""
    if not table.measured:
        return table
    regions = _regions([row.shape for row in table.measured])
    variants = [
        dataclasses.replace(tuned, boxes=boxes)
        for tuned in table.variants
        if (boxes := [part for box in tuned.boxes for part in _overlaps(box, regions)])
    ]
    return dataclasses.replace(table, variants=variants)


def _regions(shapes: Sequence[Shape]) -> list[_Region]:
    """Joins neighbours along one dimension after another, so that a grid becomes one region."""
    names = sorted(shapes[0])
    regions: list[_Region] = [
        {name: (shape[name], shape[name]) for name in names}
        for shape in shapes
        if sorted(shape) == names
    ]
    for name in names:
        lines: dict[tuple[tuple[int, int], ...], list[_Region]] = {}
        for region in sorted(regions, key=lambda region: region[name]):
            line = lines.setdefault(tuple(region[n] for n in names if n != name), [])
            if line and region[name][0] <= line[-1][name][1] * _WIDEST_GAP:
                line[-1] = {**region, name: (line[-1][name][0], region[name][1])}
            else:
                line.append(region)
        regions = [region for line in lines.values() for region in line]
    return regions


def _overlaps(box: Box, regions: Iterable[_Region]) -> Iterator[Box]:
    for region in regions:
        part: dict[str, tuple[int | None, int | None]] = dict(region)
        for quantity, (low, high) in box.items():
            ranges = [region.get(name, (0, 0)) for name in factors(quantity)]
            least, most = map(math.prod, zip(*ranges, strict=True))
            ends = max(least, low or 0), most if high is None else min(most, high)
            if ends[0] > ends[1]:
                break
            if ends != (least, most):
                part[quantity] = ends
        else:
            yield part
