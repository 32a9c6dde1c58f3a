"""What a trace read from outside its kernel, to tell cheaply when it must be traced again."""

import operator
from collections.abc import Hashable
from itertools import repeat
from types import CellType
from typing import Any

MISSING = object()


class Reads:
    def __init__(self) -> None:
        self._items: dict[tuple[int, Hashable], tuple[Any, Hashable, object]] = {}
        self._columns: _Columns | None = None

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
        if self._columns is None or self._columns.count != len(self._items):
            self._columns = _Columns(list(self._items.values()))
        columns = self._columns
        now = map(dict.get, columns.dicts, columns.keys, repeat(MISSING))
        rest = columns.others if all(map(operator.is_, now, columns.olds)) else self._items.values()
        return not rest or all(are_same(_read(holder, key), old) for holder, key, old in rest)


class _Columns:
    """The reads of plain dicts, set out so that no Python runs for each. Every call checks them."""

    def __init__(self, items: list[tuple[Any, Hashable, object]]) -> None:
        plain = [item for item in items if type(item[0]) is dict]
        self.count = len(items)
        self.dicts = [holder for holder, _, _ in plain]
        self.keys = [key for _, key, _ in plain]
        self.olds = [old for _, _, old in plain]
        self.others = [item for item in items if type(item[0]) is not dict]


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
