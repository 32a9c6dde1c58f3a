"""The runtime's C API (runtime/include/iron/runtime.h). Failures raise iron's own exceptions."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

class _DeviceInfo(TypedDict):
    index: int
    name: str
    type: str
    driver: str
    tier: str
    tier_reason: str
    target_json: str

def list_devices() -> list[_DeviceInfo]: ...
def stop_thread_on(flag: bytearray, /) -> None:
    """This thread's waits raise KeyboardInterrupt once `flag[0]` is set. Keep the flag alive."""

def prepare_to_exit() -> None:
    """Gives each device's work a moment to finish, and else lets the process end without it."""

def c_addresses(device: Device, bundle: Bundle, buffers: list[Buffer], /) -> list[int]:
    """Of iron_launch and of each C handle, so that C code can time this copy of the runtime."""

class Device:
    def __init__(
        self, device: str | None, tier: str | None, profile: bytes | None, validate: bool | None, /
    ) -> None: ...
    def info(self) -> _DeviceInfo: ...
    def wait(self) -> None: ...

class Buffer:
    def __init__(self, device: Device, size: int, zeroed: bool, /) -> None: ...
    def upload(self, offset: int, data: NDArray[np.uint8], /) -> None: ...
    def download(self, offset: int, data: NDArray[np.uint8], /) -> None: ...

class HostBuffer:
    def __init__(self, device: Device, size: int, /) -> None: ...
    def access(self) -> memoryview: ...
    def start_upload(self, buffer: Buffer, /) -> None: ...
    def start_download(self, buffer: Buffer, /) -> None: ...

class Tensor:
    def __init__(
        self,
        buffer: Buffer,
        byte_offset: int,
        dtype: str,
        shape: Sequence[int],
        strides: Sequence[int],
        /,
    ) -> None: ...
    @staticmethod
    def imagine(dtype: str, shape: Sequence[int], /) -> Tensor:
        """A dense tensor with no memory, for queries and selections."""

type Layout = tuple[str, int, tuple[int, ...], tuple[int, ...]]
"""A tensor's dtype, byte offset, shape and strides."""

class Launcher:
    def __init__(
        self, bundle: Bundle, entry: str, given: list[str], left_out: list[str], zeroed: bool, /
    ) -> None: ...
    def launch(self, device: Device, values: list[Any], buffers: list[Buffer], /) -> None:
        """`values` are layouts, each with its buffer, and then scalars and consts.

        It makes the outputs that are left out, and appends to both lists for each.
        """

    def select(self, device: Device, values: list[Any], /) -> Selection:
        """For `values` as `launch` left them."""

class PendingVariant(Exception):
    """A call needs a variant of a partial bundle that is not compiled yet, and has run nothing."""

    args: tuple[str, int]
    """The entry, and the variant's index in it."""

class Bundle:
    @staticmethod
    def load_file(path: bytes, /) -> Bundle: ...
    @staticmethod
    def load_memory(data: bytes, /) -> Bundle: ...
    @staticmethod
    def load_partial(data: bytes, /) -> Bundle:
        """As `load_memory`, but it takes pending variants."""

    def manifest(self) -> str: ...
    def parameter_kinds(
        self, entry: str, /
    ) -> dict[str, Literal["in", "out", "optional out", "inout", "scalar", "const"]]: ...

class Selection:
    index: int
    tier: str
    target: str
    tuning: str
    rule_count: int
    explanation: str
    flops: float
    bytes: float
    def statistics(self) -> str: ...
    def steps(self) -> list[tuple[str, int, str]]:
        """The entry, index and statistics of each kernel variant that the call runs."""

class Call:
    def __init__(
        self, bundle: Bundle, entry: str, arguments: dict[str, Tensor | bool | int | float | str]
    ) -> None: ...
    def query(self, parameter: str, /) -> tuple[str, list[int]]: ...
    def select(self, device: Device, /) -> Selection: ...
    def select_for_profile(self, profile: bytes, tier: str, /) -> Selection: ...
    def launch(self, device: Device, /) -> None: ...

class Batch:
    def __init__(self, device: Device, /) -> None: ...
    def add(self, call: Call, /) -> None: ...
    def run(self) -> float: ...
