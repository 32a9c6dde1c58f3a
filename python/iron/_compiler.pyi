"""The compiler. include/iron/Link explains what is here under the same names."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

type Settings = Mapping[str, bool | int | float | str]
type Place = tuple[bytes, int, int, int, int]
"""File, line, column, end line and end column."""
type Message = tuple[bytes, list[Place]]
"""A text, and its chain of calls, innermost first."""
type _Box = dict[str, tuple[int | None, int | None]]

class Kind(enum.Enum):
    DIAGNOSTIC = ...
    MISFIT = ...
    NO_CANDIDATE = ...
    TUNING = ...

class Severity(enum.Enum):
    ERROR = ...
    OBSTACLE = ...
    WARNING = ...

class Compression(enum.Enum):
    NONE = ...
    DEFLATE = ...
    PACKS = ...

class Report:
    kind: Kind
    severity: Severity
    messages: list[Message]
    instance: int | None
    candidate: int | None

class Recording:
    """What happened to one variant on its way to SPIR-V."""

    entry: str
    binary: bytes
    passes: list[str]
    dumps: list[tuple[str, bytes]]
    """A pass's name, and the IR after it."""
    remarks: list[tuple[str, Message]]
    """Each with its kind."""

class TuningOptions:
    def __init__(
        self, named: bytes | None, fresh: str, may_be_unused: bool, known_kernels: set[str], /
    ) -> None: ...

class _Program(Protocol):
    progress: Callable[[int, int], object]
    def take_new(self) -> Sequence[Sequence[Settings]]: ...
    def candidate(self, instance: int, index: int, /) -> tuple[str, str] | None:
        """Its text and its identity."""

class Linker:
    """Its steps return whether they succeeded, and raise KeyboardInterrupt once `stop[0]` is set.

    They work on other threads, and call the program on this one.
    """

    def __init__(
        self,
        targets: Sequence[bytes],
        tuning: TuningOptions,
        jobs: int,
        is_partial: bool,
        only: tuple[str, bool] | None,
        record: Sequence[str] | None,
        /,
    ) -> None:
        """Raises RuntimeError for a target that it cannot read.

        If it `is_partial`, variants stay pending until they are asked for. With `only`, each kernel
        gets just the variants of its best tier up to that one: for any alignment, or only aligned
        calls. With `record`, it keeps a recording of each compile, with the IR after those passes.
        """
    def start(self, program: _Program, stop: bytearray, /) -> bool: ...
    def compile_all(self, program: _Program, stop: bytearray, /) -> bool: ...
    def compile(self, program: _Program, stop: bytearray, entry: str, index: int, /) -> bool: ...
    def bundle(self, compression: Compression, stop: bytearray, /) -> bytes:
        """Raises RuntimeError if the entries make no valid bundle."""
    def take_reports(self) -> list[Report]: ...
    def recordings(self) -> list[Recording]: ...
    def compile_count(self) -> int: ...

class Printer:
    def print(self, candidate: str, /) -> str | None:
        """In the dialect's own syntax. None if it does not verify."""
    def take_reports(self) -> list[Report]: ...

class OverflowChecks:
    """Those of one kernel. If there are reports, it has none."""

    def __init__(self, kernel: str, is_swizzled: bool, /) -> None: ...
    def find_setting(self) -> str | None:
        """A specialisation constant that one of them reads."""
    def find_refusal(self, values: Mapping[str, object], /) -> str | None:
        """The message of the first that fails for these dimensions and scalars."""
    def take_reports(self) -> list[Report]: ...

def count_devices(targets: Sequence[bytes], /) -> int:
    """Raises RuntimeError for a target that it cannot read."""

def family_of(target: bytes, /) -> tuple[str, str] | None:
    """The family whose tables serve it, and its highest tier."""

def read_tables(path: bytes, /) -> list[str]:
    """Each as JSON of the latest version. Raises RuntimeError if the file cannot be understood."""

def find_tables(
    subject: str, target: bytes, options: TuningOptions, /
) -> tuple[list[tuple[str, list[list[_Box]]]], list[bytes]]:
    """Each table's JSON with the boxes that its variants serve, and then any warnings."""

def find_mismatch(subject: str, file: str, /) -> str | None:
    """For the text of a tuning file of one table."""

def load_cached(key: str, /) -> bytes | None:
    """What this build of the compiler has stored, unless it is gone or damaged."""

def store_cached(key: str, data: bytes, /) -> None: ...
def read_bundle(data: bytes, /) -> tuple[bytes, dict[str, bytes]]:
    """Its manifest, and its modules by their paths. Raises RuntimeError if it is damaged."""

def write_bundle(manifest: str, modules: Mapping[str, bytes], kind: Compression, /) -> bytes: ...
def disassemble(binary: bytes, /) -> str:
    """Raises ValueError for what is not SPIR-V."""
