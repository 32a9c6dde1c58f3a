"""List the Vulkan devices, best first, and the tier that each gets."""

import argparse
import dataclasses
import json

from .._device import DeviceInfo, list_devices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print full descriptions as JSON")


def run(arguments: argparse.Namespace) -> int:
    devices = list_devices()
    if arguments.json:
        print(json.dumps({"devices": [_as_json(device) for device in devices]}, indent=2))
    else:
        print("\n".join(map(_as_text, devices)))
    return 0


def _as_json(device: DeviceInfo) -> dict[str, object]:
    fields = dataclasses.asdict(device)
    fields["target"] = json.loads(fields.pop("target_json"))
    return fields


def _as_text(device: DeviceInfo) -> str:
    reason = f" ({device.tier_reason})" if device.tier_reason else ""
    return (
        f"{device.index}: {device.name}\n"
        f"   type    {device.type}\n"
        f"   driver  {device.driver}\n"
        f"   tier    {device.tier}{reason}"
    )
