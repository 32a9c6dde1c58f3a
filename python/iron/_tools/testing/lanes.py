"""Runs a test case on each tier of a device, between guard bands."""

from dataclasses import dataclass

import numpy as np

from ..._core.dtypes import from_numpy
from ..._jit.candidates import MisfitError
from ..._runtime.array import Array, HostArray, upload
from ..._runtime.device import TIERS, Device
from ..._runtime.launch import Variant
from ..._runtime.quantised_array import QuantizedArray
from .check import WrongResult
from .trial import Trial

FLOOR = "floor"

_BAND_BYTES = 4096
_BAND_BYTE = 0xFF
"""It makes a NaN of every float dtype, so that a stray read shows too."""


@dataclass(frozen=True)
class Lane:
    name: str
    device: Device
    is_best: bool


@dataclass(frozen=True)
class Passed:
    variant: Variant
    error: float
    """As a share of the tolerance."""


@dataclass(frozen=True)
class Skipped:
    reason: str


def open_lanes(device: str | None = None, highest: str | None = None) -> list[Lane]:
    """The floor, and then each tier that the device has."""
    best = Device(device, tier=highest)
    lower = TIERS[: TIERS.index(best.info.tier)]
    return [
        Lane(FLOOR, Device(device, tier="plain", profile=FLOOR), False),
        *(Lane(tier, Device(device, tier=tier), False) for tier in lower),
        Lane(best.info.tier, best, True),
    ]


def run_test(trial: Trial, lane: Lane) -> Passed | Skipped:
    """Raises an Error if it fails. A kernel need not fit any lane but the device's best."""
    tensors = {
        name: _Guarded(name, value, lane.device)
        for name, value in trial.arguments.items()
        if isinstance(value, np.ndarray | QuantizedArray)
    }
    with lane.device:
        try:
            bundle, arguments = trial.prepare({name: t.array for name, t in tensors.items()})
            variant = bundle.launch(trial.kernel._name, arguments).variant
        except MisfitError as error:
            if lane.is_best:
                raise
            return Skipped("; ".join([error._message, *error._notes]))
    try:
        if TIERS.index(variant.tier) > TIERS.index(lane.device.info.tier):
            raise WrongResult(f"a variant above {lane.name} ran")
        results = {}
        for name, tensor in tensors.items():
            data = tensor.read()
            if name in trial.expected.outputs:
                results[name] = tensor.decoded(data)
            elif data.tobytes() != tensor.initial.tobytes():
                raise WrongResult(f"the input {name} was changed")
        return Passed(variant, trial.expected.check(results))
    except WrongResult as error:
        raise WrongResult(f"{error}\nthe variant was {variant}") from None


class _Guarded:
    """A dense tensor on a device, with a band of known bytes on each side."""

    def __init__(self, name: str, given: HostArray | QuantizedArray, device: Device) -> None:
        host = given._words.numpy() if isinstance(given, QuantizedArray) else given
        self._name, self.initial = name, host
        band = np.full(_BAND_BYTES, _BAND_BYTE, np.uint8)
        data = np.frombuffer(host.tobytes(), np.uint8)
        self._whole = upload(np.concatenate([band, data, band]), device)
        strides = [int(np.prod(host.shape[axis + 1 :])) for axis in range(host.ndim)]
        dtype, offset = from_numpy(host.dtype, name), _BAND_BYTES // host.itemsize
        self.array = Array(device, self._whole._buffer, dtype, host.shape, strides, offset)
        if isinstance(given, QuantizedArray):
            self.array = QuantizedArray._of_words(self.array, given.dtype, given.shape[-1])

    def decoded(self, data: HostArray) -> HostArray:
        """The values of what `read` gave."""
        return self.array.numpy() if isinstance(self.array, QuantizedArray) else data

    def read(self) -> HostArray:
        before, data, after = np.split(self._whole.numpy(), [_BAND_BYTES, -_BAND_BYTES])
        for side, band in (("before the start", before), ("past the end", after)):
            if count := np.count_nonzero(band != _BAND_BYTE):
                raise WrongResult(f"{count} bytes were written {side} of {self._name}")
        return data.view(self.initial.dtype).reshape(self.initial.shape)
