"""Times one case, checks it, and places it under the device's ceilings."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..._core import dtypes
from ..._core.annotations import In, InOut
from ..._core.errors import ArgumentError, DeviceError
from ..._runtime.array import Array
from ..._runtime.device import Device
from ..._runtime.launch import BoundCall, Cost, Variant
from ..._runtime.quantised_array import QuantizedArray
from ..._runtime.timing import measure
from ..testing.arguments import on_device
from ..testing.trial import Trial
from .ceilings import Ceilings

ROTATED_BYTES = 400e6
"""Several times the largest cache."""
_MAX_COPIES = 500
_MAX_CPU_SECONDS = 2
_FRAGMENT_DTYPES = (dtypes.f16, dtypes.bf16, dtypes.i8, dtypes.u8)


@dataclass(frozen=True)
class Row:
    microseconds: float
    spread: float
    gigabytes_per_second: float
    teraflops: float
    roofline_share: float
    bound: str
    """"memory", or the name of the compute ceiling."""
    copies: int
    """How many sets of the inputs took turns."""
    error_over_tolerance: float
    tier: str
    variant: str


def copies_for(size: int, total: float = ROTATED_BYTES) -> int:
    """How many copies of so many bytes must take turns for none to stay in the cache."""
    return max(1, min(math.ceil(total / size), _MAX_COPIES)) if size else 1


def check_quick_enough(device: Device, launch: str, seconds: float) -> None:
    """Cases are sized for GPUs, and would keep a CPU device busy for hours."""
    if device.info.type == "cpu" and seconds > _MAX_CPU_SECONDS:
        raise DeviceError(
            f"{launch} would take {seconds:.0f} s on this CPU; give a smaller --shape"
        )


def time_trial(
    trial: Trial, device: Device, ceilings: Ceilings, warm_up: float, rotated_bytes: float
) -> Row:
    name, kinds = trial.kernel._name, trial.kernel._definition.signature.tensors
    hosts = {n: a for n, a in trial.arguments.items() if isinstance(a, np.ndarray | QuantizedArray)}
    if not any(hosts[n].size for n in trial.expected.outputs):
        raise ArgumentError("there is nothing to time: every output is empty")
    tensors = {n: on_device(host, device, n) for n, host in hosts.items()}
    bundle, arguments = trial.prepare(tensors)
    variant = BoundCall(bundle, name, arguments).select()

    footprint = sum(host.nbytes for host in hosts.values())
    cost = variant.cost or Cost(0, footprint)
    memory_seconds, compute_seconds, units = cost.bytes / ceilings.bandwidth, 0.0, ""
    if cost.flops:
        units, rate = ceilings.compute(_fragment_dtype(variant, tensors.values()))
        compute_seconds = cost.flops / rate
    is_memory_bound = memory_seconds >= compute_seconds
    least_seconds = max(memory_seconds, compute_seconds)
    check_quick_enough(device, "a launch", least_seconds)

    inputs = {n: host for n, host in hosts.items() if isinstance(kinds[n], In)}
    copies = 1
    if is_memory_bound and footprint < rotated_bytes:
        copies = copies_for(sum(host.nbytes for host in inputs.values()), rotated_bytes)
    rotation = [
        {n: on_device(host, device) for n, host in inputs.items()} for _ in range(1, copies)
    ]

    def check() -> float:
        return trial.expected.check({n: tensors[n].numpy() for n in trial.expected.outputs})

    # Each launch changes what the next reads of an InOut, so only the first has a known answer.
    error = None
    if any(isinstance(kinds[n], InOut) for n in hosts):
        bundle.launch(name, arguments)
        error = check()
    timing = measure(bundle, name, arguments, warm_up=warm_up, rotation=rotation)
    seconds = max(timing.seconds, 1e-12)
    return Row(
        microseconds=seconds * 1e6,
        spread=timing.spread,
        gigabytes_per_second=cost.bytes / seconds / 1e9,
        teraflops=cost.flops / seconds / 1e12,
        roofline_share=least_seconds / seconds,
        bound="memory" if is_memory_bound else units,
        copies=copies,
        error_over_tolerance=check() if error is None else error,
        tier=variant.tier,
        variant=str(variant),
    )


def _fragment_dtype(variant: Variant, tensors: Iterable[Array]) -> dtypes.DType | None:
    if not variant.tier.startswith("coopmat"):
        return None
    return next((t.dtype for t in tensors if t.dtype in _FRAGMENT_DTYPES), dtypes.f16)
