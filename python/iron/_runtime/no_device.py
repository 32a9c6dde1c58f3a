"""Where `iron.asarray` keeps arrays while kernels are interpreted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .device import Device, DeviceInfo


class _HostBuffer:
    def __init__(self, size: int) -> None:
        self._bytes = np.zeros(size, np.uint8)

    def upload(self, offset: int, data: NDArray[np.uint8]) -> None:
        self._bytes[offset : offset + data.size] = data

    def download(self, offset: int, data: NDArray[np.uint8]) -> None:
        data[...] = self._bytes[offset : offset + data.size]


class _NoDevice(Device):
    def __init__(self) -> None:
        self.info = DeviceInfo(-1, "the interpreter", "cpu", "NumPy", "plain", "", "")

    def check_process(self) -> None:
        pass

    def new_buffer(self, size: int, *, zeroed: bool = True) -> Any:
        return _HostBuffer(size)


NO_DEVICE = _NoDevice()
