"""A generic builder over MLIR, and the compiler. Types, attributes and locations are MLIR text."""

from collections.abc import Callable, Sequence

type _Place = tuple[bytes, int, int, int, int]
"""File, line, column, end line and end column."""

class Value:
    """Valid only while its module lives."""

    def is_used(self) -> bool: ...

class Block:
    def arguments(self) -> list[Value]: ...

class Operation:
    def results(self) -> list[Value]: ...
    def verify(self) -> bool:
        """On failure, the module holds the diagnostics."""

class Module:
    def body(self) -> Block: ...
    def new_block(self, types: Sequence[str], /) -> Block:
        """A block to fill, and then to pass to `append`, once, as a region."""
    def append(
        self,
        block: Block,
        name: str,
        operands: Sequence[Value],
        types: Sequence[str],
        attributes: str,
        regions: Sequence[Block],
        location: str,
        /,
    ) -> Operation: ...
    def print(self) -> str: ...
    def take_diagnostics(self) -> list[tuple[bytes, list[_Place]]]:
        """The text of each error and note, and its chain of calls, innermost first."""
    def take_warnings(self) -> list[list[tuple[bytes, list[_Place]]]]:
        """Each warning and its notes, in the same form."""

class BundleBuilder:
    def __init__(self, targets: Sequence[bytes], /) -> None:
        """Takes names, paths or JSON text. Raises RuntimeError for a target it cannot read."""
    def add(
        self,
        module: Module,
        candidates: Callable[[int], Operation | None],
        tier: str | None,
        stop: bytearray,
        /,
    ) -> bool:
        """Compiles one entry at one setting. On failure, the kernels' module says why.

        With a `tier`, each target gets one variant: the aligned one of the highest tier up to that.
        It raises KeyboardInterrupt once `stop[0]` is set. After any exception, use neither the
        builder nor the module again.
        """
    def finish(self) -> bytes:
        """Raises RuntimeError if the entries make no valid manifest."""

class Recording:
    """What happened to one variant on its way to SPIR-V."""

    binary: bytes
    passes: list[str]
    dumps: list[tuple[str, bytes]]
    """A pass's name, and the IR after it."""
    remarks: list[tuple[str, bytes, list[_Place]]]
    """A kind, a text and a chain of calls, innermost first."""

class Recorder:
    def __init__(self, body: Block, after: Sequence[str], /) -> None:
        """Watches all later compiles of a module's kernels, and keeps the IR after some passes."""
    def recordings(self) -> list[Recording]: ...

def disassemble(binary: bytes, /) -> str:
    """Raises ValueError for what is not SPIR-V."""

def encode_module(binary: bytes, /) -> bytes:
    """The form that a module has in a pack."""

def decode_module(code: bytes, /) -> bytes:
    """Raises RuntimeError if the code is damaged."""
