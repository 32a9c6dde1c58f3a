"""Groups of weights along K, of which a row's last may be short."""

import functools
import math

from .._core.errors import ArgumentError, shown
from .._core.formats import Format
from .._core.planes import Plane
from .._language.quantised import LONGEST_GROUP
from ._arguments import is_integer

RAGGED_SUFFIX, RAGGED_BLOCK = "_k8", 8
WHOLE_ROW = -1
"""The group size that checkpoints give for one group a row."""
_LONGEST, _LONGEST_SHARED = 2**29, 256


def grouped_plane(bits: int, group: int, family: str, step: int) -> Plane:
    """A field for each group. It is repeated if the group's size is no power of two."""
    if group <= 0 or group % step:
        raise ArgumentError(f"the group size of {family} must be a multiple of {step}, not {group}")
    return Plane(bits, math.gcd(group, _LONGEST_SHARED))


def block_of(group: int) -> int:
    """The least that lets loads tell the end of a row with no more tests than whole groups need."""
    return math.gcd(group, LONGEST_GROUP)


@functools.cache
def ragged(format: Format) -> Format:
    """The same layout for more values of K, at the cost of loads that work in shorter runs."""
    parts = format.planes, format.decode, format.sources, format.repack, format.settings
    return Format(format.name + RAGGED_SUFFIX, RAGGED_BLOCK, *parts)


def fitted(format: Format, length: int) -> Format:
    return ragged(format) if length % format.block else format


def stated_group(size: object, length: int, groups: int, step: int) -> int:
    """Checks that `size` makes so many groups. A row's only group grows to a multiple of `step`."""
    group = int(size) if is_integer(size) else 0
    if not (0 < group <= _LONGEST or group == WHOLE_ROW):
        raise ArgumentError(
            f"group_size must be from 1 to {_LONGEST}, or -1 for one group a row, not {shown(size)}"
        )
    # K may include padding to 8, which a size for the whole row does not count.
    if group == WHOLE_ROW or (groups == 1 and _rounded_up(group, RAGGED_BLOCK) >= length):
        group = _rounded_up(max(group, length, 1), step)
    if (count := -(-length // group)) != groups:
        raise ArgumentError(
            f"with K = {length}, group_size={size} makes {count} groups, but scales has {groups}"
        )
    return group


def whole_group(length: int, groups: int, step: int) -> int:
    """The size, if the writer is known to make no short group."""
    if not groups or length % groups:
        raise ArgumentError(
            f"scales must have shape (..., K / group, N) with K = {length}, but has {groups} rows; "
            "if the last group is short, pass group_size"
        )
    return _rounded_up(length, step) if groups == 1 else length // groups


def inferred_group(length: int, groups: int, step: int) -> int:
    """The size, if the shapes leave no real doubt, from a writer whose last group may be short.

    Sizes are nearly always powers of two, so whole groups win unless one of those fits too.
    """
    if groups <= 1:
        return whole_group(length, groups, step)
    least, most = -(-length // groups), (length - 1) // (groups - 1)
    fitting = range(_rounded_up(least, step), most + 1, step)
    if not fitting:
        raise ArgumentError(
            f"scales has {groups} groups, but no group size that is a multiple of {step} makes so "
            f"many of K = {length}"
        )
    power = 1 << (least - 1).bit_length()
    if length % groups == 0:
        if least in fitting and (least == power or power not in fitting):
            return least
    elif list(fitting[:2]) == [power]:
        return power
    raise ArgumentError(
        f"the group size is in doubt: since the last group may be short, any from {least} to "
        f"{most} makes {groups} groups of K = {length}; pass group_size, which the checkpoint's "
        "quantization_config states"
    )


def _rounded_up(size: int, step: int) -> int:
    return size + -size % step
