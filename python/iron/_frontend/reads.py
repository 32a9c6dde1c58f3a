"""What a trace read from outside its kernel, to tell cheaply when it must be traced again."""

from collections.abc import Hashable
from types import CellType
from typing import Any

MISSING = object()


class Reads:
    def __init__(self) -> None:
        self._items: dict[tuple[int, Hashable], tuple[Any, Hashable, object]] = {}

    def note(self, holder: object, key: Hashable = None) -> object:
        """Reads and remembers an item of a mapping or a list, or what a cell holds."""
        value = _read(holder, key)
        self._items.setdefault((id(holder), key), (holder, key, value))
        return value

    def note_all(self, items: list[object]) -> None:
        for index in range(len(items) + 1):  # One past the end notices an append.
            self.note(items, index)

    def note_attribute(self, owner: object, name: str) -> None:
        """Only stored attributes count: a property may give a new object every time."""
        for holder in owner.__mro__ if isinstance(owner, type) else (owner, *type(owner).__mro__):
            if (stored := getattr(holder, "__dict__", None)) is not None:
                value = stored.get(name, MISSING)
                self._items.setdefault((id(holder), name), (stored, name, value))
                if value is not MISSING:
                    return

    def are_current(self) -> bool:
        return all(are_same(_read(holder, key), old) for holder, key, old in self._items.values())


def are_same(first: object, second: object) -> bool:
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, float):
        return repr(first) == repr(second)  # Tells 0.0 from -0.0.
    return isinstance(first, int | str) and first == second


def _read(holder: Any, key: Hashable) -> object:
    try:
        return holder.cell_contents if type(holder) is CellType else holder[key]
    except (LookupError, ValueError):
        return MISSING
