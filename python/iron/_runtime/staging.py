"""The device arrays that stand in for a call's NumPy arrays."""

from collections.abc import Collection, Mapping

import numpy as np

from .._core.errors import ArgumentError
from .array import Array, HostArray, upload
from .device import Device

_MAX_EXPANDED_BYTES = 64 << 20
"""A broadcast view that is larger than this is not copied in full."""
_MAX_OVERLAP_WORK = 100_000


def stage(
    hosts: Mapping[str, HostArray], written: Collection[str], device: Device
) -> dict[str, Array]:
    """Row-major copies, which get the fastest variant whatever the views' strides.

    One view that is passed twice gets one copy, so that the runtime sees the alias and judges it.
    Outputs go up too, so that elements which the kernel skips keep their values.
    """
    for name in written:
        _check_output(name, hosts)
    staged: dict[str, Array] = {}
    for name, host in hosts.items():
        twin = next((other for other in staged if is_same_view(host, hosts[other])), None)
        staged[name] = _upload(host, device, name) if twin is None else staged[twin]
    return staged


def is_same_view(a: HostArray, b: HostArray) -> bool:
    return (
        (a.shape, a.dtype) == (b.shape, b.dtype)
        and a.ctypes.data == b.ctypes.data
        and all(n == 1 or s == t for n, s, t in zip(a.shape, a.strides, b.strides, strict=True))
    )


def _upload(host: HostArray, device: Device, name: str) -> Array:
    if host.nbytes <= _MAX_EXPANDED_BYTES or all(host.strides[:-1]):
        return upload(host, device, name)
    # Whole rows keep their alignment.
    kept = [stride != 0 for stride in host.strides[:-1]] + [True]
    once = upload(host[tuple(slice(None if keep else 1) for keep in kept)], device, name)
    strides = [stride * keep for stride, keep in zip(once._strides, kept, strict=True)]
    return once._view(host.shape, strides, 0)


def _check_output(name: str, hosts: Mapping[str, HostArray]) -> None:
    """The runtime sees only copies of these arrays, so it cannot tell that they overlap."""
    host = hosts[name]
    steps = sorted((abs(s), n) for s, n in zip(host.strides, host.shape, strict=True) if n > 1)
    reach = host.itemsize
    for stride, extent in steps if host.size else ():
        if stride < reach:
            kind = "may overlap itself" if stride else "is a broadcast view"
            raise ArgumentError(f"{name} is an output, but it {kind}")
        reach += stride * (extent - 1)
    if not host.flags.writeable:
        raise ArgumentError(f"{name} is an output, but it is read-only")
    for other_name, other in hosts.items():
        if other_name != name and _may_overlap(host, other) and not is_same_view(host, other):
            raise ArgumentError(f"{name} is an output, and overlaps {other_name}; pass a copy")


def _may_overlap(a: HostArray, b: HostArray) -> bool:
    # Exact, unless strides that no slicing gives make the search too long.
    return np.may_share_memory(a, b, max_work=_MAX_OVERLAP_WORK)
