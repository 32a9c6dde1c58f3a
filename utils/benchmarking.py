"""The flags, the device and the exit status that the library's benchmarks share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import iron
from iron._runtime.device import TIERS, Device


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the shared flags first."""
    add = parser.add_argument
    add("--shrink", type=int, default=1, metavar="N", help="divide the sizes, for a slow device")
    add("--device", help="an index or part of a name, as IRON_DEVICE takes")
    add("--tier", choices=TIERS, help="the highest tier to use")
    add("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args()
    if options.shrink < 1:
        parser.error("--shrink must be at least 1")
    return options


def open_device(options: argparse.Namespace) -> Device:
    device = Device(options.device, tier=options.tier)
    if device.info.type == "cpu" and options.shrink == 1:
        raise iron.ArgumentError(f"{device.info.name} is a CPU; try --shrink 32")
    return device


def exit_with(main: Callable[[], int]) -> NoReturn:
    try:
        sys.exit(main())
    except iron.Error as error:
        print(f"{Path(sys.argv[0]).name}: error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, iron.ArgumentError) else 1)
