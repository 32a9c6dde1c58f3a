"""Checks that the Python which a trace ran would give the same again.

Nothing is taken to stay the same unless it is frozen. A name is looked up again. Any other read or
call is repeated. One that makes IR cannot be, so all that it can reach is watched instead. Where
that fails too, the guards are incomplete.
"""

import builtins
import dis
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType

import numpy as np

from ..._core.formats import Format
from ..._core.function import Func
from .frozen import MISSING, are_alike, contents_of, is_frozen

_MAX_WATCHED_ELEMENTS = 1 << 16
_COLLECTIONS = (tuple, frozenset, list, set)
_UNWATCHABLE_CODE = ("IMPORT_NAME", "LOAD_NAME")


class Guards:
    def __init__(self) -> None:
        self.are_complete = True
        """Whether they cover all that the trace depends on."""
        self.repeats: dict[tuple[object, ...], tuple[Callable[[], object], object]] = {}
        """Reads and calls, in order, each with its result."""
        # Every launch checks the names, so they are in columns, for which no Python runs.
        self._namespaces: list[dict[str, object]] = []
        self._names: list[str] = []
        self._values: list[object] = []
        self._looked_up: set[tuple[int, str]] = set()
        self._watched: dict[int, object] = {}

    def hold(self) -> bool:
        # The names come last, since a repeated call may bind one.
        if self.repeats and not self._repeat():
            return False
        now = map(dict.get, self._namespaces, self._names, repeat(MISSING))
        return self.are_complete and all(map(operator.is_, now, self._values))

    def look_up(self, function: FunctionType, name: str) -> object:
        """A name from outside a function, by Python's rules, or else `MISSING`."""
        free = function.__code__.co_freevars
        if name in free and function.__closure__:
            return self._read(_contents, function.__closure__[free.index(name)])
        value = self._item(function.__globals__, name)
        return self._item(vars(builtins), name) if value is MISSING else value

    def attribute(self, owner: object, name: str) -> object:
        """`MISSING` if there is none."""
        if type(owner) is ModuleType and (value := self._item(vars(owner), name)) is not MISSING:
            return value
        return self._read(getattr, owner, name, MISSING)

    def add_repeat(
        self,
        function: Callable[..., object],
        args: Sequence[object],
        kwargs: Mapping[str, object],
        result: object,
    ) -> None:
        key = (*kwargs, *map(id, (function, result, *args, *kwargs.values())))
        self.repeats.setdefault(key, (partial(function, *args, **kwargs), result))

    def watch_operands(self, value: object) -> None:
        """The language reads only the items of a tuple and the value of a number, of any class."""
        if isinstance(value, tuple):
            for item in value:
                self.watch_operands(item)
        elif not (isinstance(value, int | float | str) or is_frozen(value)):
            self.watch(value)

    def watch(self, value: object) -> None:
        """Guards all that Python can reach through a value."""
        if isinstance(value, Format):
            self.watch((value.decode, value.repack))
        if is_frozen(value) or id(value) in self._watched:
            return
        self._watched[id(value)] = value
        for part in self._parts(value):
            self.watch(part)

    def _parts(self, value: object) -> Sequence[object]:
        match value:
            case tuple() | frozenset() | list() | set() if type(value) in _COLLECTIONS:
                return self._read(tuple, value)
            case dict() if type(value) is dict:
                return self._read(_keys_and_values, value)
            case np.ndarray() if _is_small_and_plain(value):
                self._read(contents_of, value)
                return ()
            case slice():
                return value.start, value.stop, value.step
            case partial():
                return value.func, value.args, value.keywords
            case MethodType():
                return value.__func__, value.__self__
            case BuiltinFunctionType() if value.__self__ is not None:
                return (value.__self__,)
            case Func():
                return (value._source.function,)
            case FunctionType():
                return *self._read(_state_of, value), *self._named_by(value, value.__code__)
        self.are_complete = False
        return ()

    def _named_by(self, function: FunctionType, code: CodeType) -> Iterator[object]:
        """What code takes from outside its function. Of `a.b.c`, that is only the last."""
        value = MISSING
        for step in dis.get_instructions(code):
            if step.opname == "EXTENDED_ARG":
                continue
            if value is not MISSING and step.opname == "LOAD_ATTR":
                try:
                    value = self.attribute(value, step.argval)
                except Exception:  # The code may never come this way.
                    self.are_complete, value = False, MISSING
                continue
            if value is not MISSING:
                yield value
            is_free = step.opname == "LOAD_DEREF" and step.argval in function.__code__.co_freevars
            is_outer = is_free or step.opname == "LOAD_GLOBAL"
            value = self.look_up(function, step.argval) if is_outer else MISSING
            if step.opname in _UNWATCHABLE_CODE:
                self.are_complete = False
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                yield from self._named_by(function, inner)

    def _item(self, namespace: dict[str, object], name: str) -> object:
        value = namespace.get(name, MISSING)
        if (id(namespace), name) not in self._looked_up:
            self._looked_up.add((id(namespace), name))
            self._namespaces.append(namespace)
            self._names.append(name)
            self._values.append(value)
        return value

    def _read[T](self, function: Callable[..., T], *args: object) -> T:
        self.add_repeat(function, args, {}, result := function(*args))
        return result

    def _repeat(self) -> bool:
        try:
            for again, old in self.repeats.values():
                if (new := again()) is not old and not are_alike(new, old):
                    return False
        except Exception:  # A new trace reports it, at its line.
            return False
        return True


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _is_small_and_plain(array: np.ndarray) -> bool:
    is_plain = type(array) is np.ndarray and not array.dtype.hasobject
    return is_plain and array.size <= _MAX_WATCHED_ELEMENTS


def _keys_and_values(items: dict[object, object]) -> tuple[object, ...]:
    return *items, *items.values()


def _state_of(function: FunctionType) -> tuple[object, ...]:
    stored = vars(function)
    return function.__code__, function.__defaults__, function.__kwdefaults__, *stored.values()
