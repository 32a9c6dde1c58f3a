"""Iron compiles a GPU kernel, written once in Python, for every Vulkan device."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._api import *  # noqa: F403
from ._api import __all__ as __all__
from ._core import advice as _advice
from ._core import library as _library

__version__ = "0.1.0"

# `ops` and `quant` load at their first use, since reading their signatures would slow every import.
_library.get_format = lambda name: _import_module("iron.quant").get_format(name)
_library.dequantize = lambda w, dtype: _import_module("iron.ops").dequantize(w, dtype)

if _TYPE_CHECKING:  # A type checker would take any name to exist.
    from . import ops as ops
    from . import quant as quant
else:

    def __getattr__(name: str) -> object:
        if name in ("ops", "quant"):
            return _import_module(f"iron.{name}")
        advice = "".join(f"; {note}" for note in _advice.for_function(name))
        raise AttributeError(f"module 'iron' has no attribute {name!r}{advice}")
