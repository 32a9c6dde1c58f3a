"""Lets a tool look on as kernels are compiled, by whatever route."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .lowering import Module

watcher: ContextVar[Callable[[str, "Module"], None] | None] = ContextVar("watcher", default=None)
"""Gets each entry's name and its module, before the compile. While it is set, no cache is read."""
