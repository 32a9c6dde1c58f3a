"""Bundles, and launches of their entries on NumPy arrays or device arrays."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _ironrt
from .._core.dtypes import BY_NAME, DType
from .._core.errors import ArgumentError
from .._core.formats import Format
from .array import Array, HostArray, as_host_array, empty
from .device import Device, current_device, entered_device
from .no_device import NO_DEVICE
from .quantised_array import QuantizedArray
from .staging import stage

type Value = bool | int | float | str
type Arguments = Mapping[str, object]
"""Tensors, scalars and consts by parameter name. None is the same as leaving one out."""


@dataclass(frozen=True)
class Cost:
    flops: float
    bytes: float


class Variant:
    """The variant that the runtime chose for a call."""

    def __init__(self, selection: _ironrt.Selection) -> None:
        self._selection = selection

    @property
    def index(self) -> int:
        """Its place among the entry's variants in the manifest."""
        return self._selection.index

    @property
    def tier(self) -> str:
        return self._selection.tier

    @property
    def target(self) -> str:
        return self._selection.target

    @property
    def tuning(self) -> dict[str, Value]:
        return dict(json.loads(self._selection.tuning))

    @property
    def is_general(self) -> bool:
        """Whether it suits every shape and alignment."""
        return self._selection.rule_count == 0

    @property
    def explanation(self) -> str:
        """What was chosen, and why each earlier variant lost."""
        return self._selection.explanation

    @property
    def cost(self) -> Cost | None:
        """The work of the whole call, if the kernel has formulas for it."""
        flops, size = self._selection.flops, self._selection.bytes
        return None if math.isnan(flops + size) else Cost(flops, size)

    def statistics(self) -> dict[str, Value]:
        """The driver's figures for the pipeline, such as registers, under the driver's names."""
        return dict(json.loads(self._selection.statistics()))

    def __str__(self) -> str:
        tuning = "".join(f" {name}={value}" for name, value in self.tuning.items())
        return f"{self.tier} ({self.target}){tuning}"

    def __repr__(self) -> str:
        return f"<variant {self.index}: {self}>"


@dataclass(frozen=True)
class Launch:
    outputs: dict[str, Array | HostArray]
    """The `Out` tensors that the call left out, in the order of the signature."""
    variant: Variant


_last_variant: ContextVar[Variant | Callable[[], _ironrt.Selection] | None] = ContextVar(
    "iron_last_variant", default=None
)
"""Few callers ask, so a quick launch leaves only the means to find out."""


def last_variant() -> Variant | None:
    """The variant of this thread's latest `Bundle.launch`, which is also how kernels are called."""
    known = _last_variant.get()
    if callable(known):
        _last_variant.set(known := Variant(known()))
    return known


class Bundle:
    """A loaded .vkpack, from its bytes or its path. It belongs to no device."""

    is_partial = False
    """Whether it may have pending variants, which `attempt` then compiles."""

    def __init__(
        self,
        source: bytes | str | os.PathLike[str] | _ironrt.Bundle,
        formats: Iterable[Format] = (),
        *,
        writes_all: bool = False,
    ) -> None:
        """`formats` are those of any outputs that calls will leave out.

        Those start as zeros, unless each entry is known to write all of them.
        """
        self.zeroes_outputs = not writes_all
        self.dtypes = BY_NAME | {format.name: format for format in formats}
        if isinstance(source, _ironrt.Bundle):
            self.handle = source
        elif isinstance(source, bytes | bytearray | memoryview):
            self.handle = _ironrt.Bundle.load_memory(bytes(source))
        else:
            self.handle = _ironrt.Bundle.load_file(os.fsencode(source))

    @property
    def manifest(self) -> dict[str, Any]:
        return dict(json.loads(self.handle.manifest().removeprefix("\ufeff")))

    def new_output(self, shape: Sequence[int], dtype: str, device: Device) -> Array:
        if isinstance(known := self.dtypes[dtype], Format):
            return QuantizedArray._empty(shape, known, device)
        return empty(shape, known, device, zeroed=self.zeroes_outputs)

    def attempt[T](self, work: Callable[[_ironrt.Bundle], T]) -> T:
        """Runs `work` on a handle that has the variants that it needs."""
        return work(self.handle)

    def launch(self, entry: str, arguments: Arguments) -> Launch:
        """Runs an entry, and copies results back into the NumPy arrays that it writes.

        An `Out` that is left out is made: a device array if any argument is one, else a NumPy one.
        An optional one is not.
        """
        call = BoundCall(self, entry, arguments)
        variant = call.select()
        call.handle.launch(call.device.handle)
        _last_variant.set(variant)
        for host, staged in call.written_hosts:
            host[...] = staged.numpy()
        if any(isinstance(value, Array) for value in arguments.values()):
            return Launch(dict(call.made), variant)
        # NumPy has no form for a quantised array.
        made = {n: a if isinstance(a.dtype, Format) else a.numpy() for n, a in call.made.items()}
        return Launch(made, variant)


def device_for(arguments: Arguments) -> Device:
    """Where a call runs: on the device that holds its device arrays, or else the current one."""
    device, chooser = entered_device(), "the enclosing `with` block uses"
    for name, value in arguments.items():
        if not isinstance(value, Array):
            continue
        if value._device is NO_DEVICE:
            raise ArgumentError(
                f"{name} was made under IRON_INTERPRET=1, so it is on no device, and this needs one"
            )
        if device is None:
            device, chooser = value._device, f"{name} is on"
        elif value._device is not device:
            raise ArgumentError(
                f"{name} is on {value._device}, but {chooser} another, {device}; "
                "copy it there with iron.asarray"
            )
    device = device or current_device()
    device.check_process()
    return device


class BoundCall:
    """A call whose tensors are all on its device, ready to be launched or added to a batch."""

    def __init__(self, bundle: Bundle, entry: str, arguments: Arguments) -> None:
        kinds = bundle.handle.parameter_kinds(entry)
        self.device = device_for(arguments)
        self.made: dict[str, Array] = {}
        """The `Out` tensors that were left out."""

        values: dict[str, _ironrt.Tensor | Value] = {}
        hosts: dict[str, HostArray] = {}
        for name, value in arguments.items():
            if isinstance(value, Array):
                values[name] = value._tensor()
            elif (host := as_host_array(value, name)) is not None:
                hosts[name] = host
            elif value is not None:
                values[name] = _as_value(value, name)

        written = [name for name in hosts if kinds.get(name) in ("out", "optional out", "inout")]
        staged = stage(hosts, written, self.device)
        self.written_hosts = [(hosts[name], staged[name]) for name in written]
        """The caller's NumPy outputs, each with its stand-in on the device."""
        values.update((name, array._tensor()) for name, array in staged.items())

        def bind(handle: _ironrt.Bundle) -> _ironrt.Call:
            call = _ironrt.Call(handle, entry, values)
            missing = [name for name, kind in kinds.items() if kind == "out" and name not in values]
            for name in missing:
                dtype, shape = call.query(name)
                self.made[name] = bundle.new_output(shape, dtype, self.device)
                values[name] = self.made[name]._tensor()
            if missing:
                call = _ironrt.Call(handle, entry, values)
            if bundle.is_partial:
                call.select(self.device.handle)
            return call

        self.handle = bundle.attempt(bind)

    def select(self) -> Variant:
        """Checks the call and chooses its variant, but runs nothing."""
        return Variant(self.handle.select(self.device.handle))


class Batch:
    """Launches that run in one submission, in order wherever they touch the same memory."""

    def __init__(self, device: Device) -> None:
        self._handle = _ironrt.Batch(device.handle)

    def add(self, call: BoundCall) -> None:
        """Results stay on the device: nothing is copied back to the call's NumPy arrays."""
        self._handle.add(call.handle)

    def run(self) -> float:
        """Runs and waits. Returns the seconds between GPU timestamps, or NaN without them."""
        return self._handle.run()


def _as_value(value: object, name: str) -> Value:
    if isinstance(value, DType):
        return value.name
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(plain, bool | int | float | str):
        return plain
    raise ArgumentError(
        f"{name} has type {type(value).__name__}; expected a NumPy array, an array from "
        "iron.asarray, a number or a string"
    )
