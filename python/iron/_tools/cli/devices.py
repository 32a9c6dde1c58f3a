"""List the Vulkan devices, best first, and the tier that each gets."""

import argparse
import json

from ..._core.errors import ArgumentError
from ..._runtime.device import DeviceInfo, list_devices
from .device_report import device_report
from .terminal import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", nargs="?", type=int, help="show only this device")
    parser.add_argument("--json", action="store_true", help="print a Vulkan Profiles report")


def run(arguments: argparse.Namespace) -> int:
    devices = list_devices()
    if arguments.index is not None:
        if not 0 <= arguments.index < len(devices):
            last = len(devices) - 1
            raise ArgumentError(f"there is no device {arguments.index}; the last is {last}")
        devices = [devices[arguments.index]]
    if arguments.json:
        show(json.dumps(device_report(devices), indent=2))
    else:
        show("\n".join(map(_as_text, devices)))
    return 0


def _as_text(device: DeviceInfo) -> str:
    reason = f" ({device.tier_reason})" if device.tier_reason else ""
    return (
        f"{device.index}: {device.name}\n"
        f"   type    {device.type}\n"
        f"   driver  {device.driver}\n"
        f"   tier    {device.tier}{reason}"
    )
