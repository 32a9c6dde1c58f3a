"""`precision`, the const that every kernel and op takes without declaring it.

Settings hold it only where it is "fast". What is compiled for those serves exact calls too.
"""

from collections.abc import Mapping

from .errors import ArgumentError, shown

PRECISION = "precision"
EXACT, FAST = "exact", "fast"
ALWAYS_FAST = "always_fast"
"""For an op's export, whose calls are then all fast."""


def checked_precision(value: object) -> str:
    """None is the same as leaving it out."""
    if value is None:
        return EXACT
    if not isinstance(value, str) or value not in (EXACT, FAST):
        raise ArgumentError(f"precision is {shown(value)}, but must be one of 'exact', 'fast'")
    return value


def precision_in(values: Mapping[str, object]) -> dict[str, str]:
    """What some arguments or settings add to other settings."""
    return {PRECISION: FAST} if checked_precision(values.get(PRECISION)) == FAST else {}


def without_precision[T](settings: Mapping[str, T]) -> dict[str, T]:
    return {name: value for name, value in settings.items() if name != PRECISION}
