"""Which Python objects can never change. Whatever is not proven so here may."""

import builtins
import math
import operator
from collections.abc import ItemsView, Iterable, KeysView, ValuesView
from functools import partial
from types import BuiltinFunctionType, CodeType, EllipsisType, FunctionType, MethodType, NoneType

import numpy as np

from ..._core.function import Func
from ..values import Tensor, Tile

MISSING = object()
"""The value of a name or an attribute that has none."""

_ATOMS = {NoneType, EllipsisType, bool, int, float, complex, str, bytes, range, CodeType}
_PURE_BUILTINS = (
    "abs all any bin callable chr divmod format getattr hasattr hex isinstance issubclass len max "
    "min oct ord pow repr round sorted sum"
)
_PURE = {
    id(each)
    for each in (
        *(getattr(builtins, name) for name in _PURE_BUILTINS.split()),
        *(each for each in vars(builtins).values() if isinstance(each, type)),
        *filter(callable, (*vars(math).values(), *np.sctypeDict.values())),
        *(getattr(operator, name) for name in operator.__all__),
        *(np.arange, np.array, np.asarray, np.dtype, np.linspace, MISSING),
    )
}


def is_frozen(value: object) -> bool:
    """Whether a value always reads the same, and if called gives what its arguments settle."""
    if type(value) in _ATOMS or isinstance(value, Tile) or id(value) in _PURE:
        return True
    match value:
        case tuple() | frozenset():
            is_plain = type(value) in (tuple, frozenset) or _is_irons(type(value).__module__)
            return is_plain and all(map(is_frozen, value))
        case dict():  # A tensor's planes, which only this trace has.
            return bool(value) and all(isinstance(item, Tensor) for item in value.values())
        case slice():
            return is_frozen((value.start, value.stop, value.step))
        case FunctionType():
            # Not `__module__`, which functools.wraps copies to an author's function.
            return _is_irons(value.__globals__.get("__name__"))
        case Func():
            return is_frozen(value._source.function)
        case MethodType():
            return is_frozen((value.__func__, value.__self__))
        case BuiltinFunctionType():
            return value.__self__ is not None and is_frozen(value.__self__)
        case partial() if isinstance(value.func, FunctionType | MethodType):
            return is_frozen((value.func, value.args, *value.keywords.values()))
        case type():
            return _is_irons(value.__module__)
        case np.ufunc():
            return getattr(np, value.__name__, None) is value
        case np.generic() | np.dtype():
            return not isinstance(value, np.void)
    options = getattr(type(value), "__dataclass_params__", None)
    return options is not None and options.frozen and _is_irons(type(value).__module__)


def _is_irons(module: object) -> bool:
    """Iron's functions read only their arguments and its own constants."""
    return isinstance(module, str) and module.startswith("iron.")


def are_alike(new: object, old: object) -> bool:
    """Whether one could stand for the other now. Unlike `==`, it tells 1 from 1.0 and 0 from -0."""
    if new is old:
        return True
    if type(new) is not type(old) or (hasattr(new, "__dict__") and not is_frozen(new)):
        return isinstance(new, MethodType) and new == old
    match new, old:
        case (float() | complex() | slice(), _):
            return repr(new) == repr(old)
        case (tuple() | list(), tuple() | list()):
            return len(new) == len(old) and (
                all(map(operator.is_, new, old)) or all(map(are_alike, new, old))
            )
        case (dict(), dict()):
            return type(new) is dict and are_alike((*new, *new.values()), (*old, *old.values()))
        case (KeysView() | ValuesView() | ItemsView(), Iterable()):
            return are_alike(tuple(new), tuple(old))
        case (np.ndarray() | np.generic(), np.ndarray() | np.generic()):
            return not new.dtype.hasobject and contents_of(new) == contents_of(old)
    return (isinstance(new, BuiltinFunctionType) or is_frozen(new)) and bool(new == old)


def contents_of(array: np.ndarray | np.generic) -> tuple[object, ...]:
    return array.dtype, array.shape, array.tobytes()
