"""How the interpreter follows the trace of a kernel."""

from collections.abc import Callable, Mapping

from .._frontend.observer import WalkObserver
from .._language.values import Tile
from .builder import IRBuilder


class Observer(WalkObserver):
    """This one, which compilation uses, does nothing."""

    def builder_type(self) -> Callable[..., IRBuilder]:
        return IRBuilder

    def saw_scalar(self, name: str, scalar: Tile) -> None:
        """A run-time parameter, before any op uses it."""

    def start(self, arguments: Mapping[str, object]) -> None:
        """The kernel's function is about to be walked with these."""
