"""Devices: listing them, opening one, and which one a call runs on."""

import atexit
import ctypes
import itertools
import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from .. import _ironrt
from .._core.errors import ArgumentError, DeviceError

TIERS = ("plain", "subgroup", "coopmat", "coopmat2")


@dataclass(frozen=True)
class DeviceInfo:
    index: int
    name: str
    type: str
    """discrete, integrated, virtual, other or cpu."""
    driver: str
    tier: str
    """The highest tier that the device gets."""
    tier_reason: str
    """Why it gets no higher one; empty if there is none."""
    target_json: str
    """What selection sees of the device, in the form that the compiler takes as a target."""


def _with_loader[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """If the system has no Vulkan loader, this Python's conda environment may have one."""
    try:
        return function(*args, **kwargs)
    except DeviceError as error:
        loader = os.path.join(sys.base_prefix, "lib", "libvulkan.so.1")
        if "cannot open the Vulkan loader" not in str(error) or not os.path.exists(loader):
            raise
    # The runtime asks for it by name, and gets the one that is loaded.
    ctypes.CDLL(loader)
    return function(*args, **kwargs)


class Device:
    """An open device. A setting that is None comes from its `IRON_*` variable, and "" unsets it.

    Inside `with device:`, this thread's new arrays and launches use it instead of the default.
    """

    identity = 0
    """No two devices that this process opens have the same."""

    def __init__(
        self,
        device: int | str | None = None,
        *,
        tier: str | None = None,
        profile: str | os.PathLike[str] | None = None,
        validate: bool | None = None,
    ) -> None:
        self.handle = _with_loader(
            _ironrt.Device,
            None if device is None else str(device),
            tier,
            None if profile is None else os.fsencode(profile),
            validate,
        )
        self.info = DeviceInfo(**self.handle.info())
        self.identity = next(_identities)
        self._process = os.getpid()

    def wait(self) -> None:
        """Returns once every launch so far has finished."""
        self.handle.wait()

    def check_process(self) -> None:
        """Raises DeviceError in a forked child, which may have inherited locks that are held."""
        if self._process != os.getpid():
            self.handle.wait()  # The runtime words the refusal.

    def new_buffer(self, size: int, *, zeroed: bool = True) -> _ironrt.Buffer:
        return _ironrt.Buffer(self.handle, size, zeroed)

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __repr__(self) -> str:
        return f"<device {self.info.name}, up to {self.info.tier}>"


_entered: ContextVar[tuple[Device, ...]] = ContextVar("iron_devices", default=())
_default: Device | None = None
_default_lock = threading.Lock()
_identities = itertools.count(1)


def _renew_default_lock() -> None:
    global _default_lock
    _default_lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_default_lock)
atexit.register(_ironrt.prepare_to_exit)


def is_interpreting() -> bool:
    """Whether `IRON_INTERPRET` asks for kernels to run on NumPy."""
    value = os.environ.get("IRON_INTERPRET", "")
    if value not in ("", "0", "1"):
        raise ArgumentError(f"IRON_INTERPRET must be 0 or 1, but is {value!r}")
    return value == "1"


def list_devices() -> list[DeviceInfo]:
    """Every device, best first. Raises DeviceError if there is none."""
    return [DeviceInfo(**info) for info in _with_loader(_ironrt.list_devices)]


def entered_device() -> Device | None:
    """The device of the innermost `with` block, if there is one."""
    entered = _entered.get()
    return entered[-1] if entered else None


def current_device() -> Device:
    """The entered device, or else the default one, which is opened on first use."""
    global _default
    if device := entered_device():
        return device
    with _default_lock:
        if _default is None:
            _default = Device()
        return _default
