"""Tells the user which device utils/run will use, and prints the loader setting that gives it.

The argument is lavapipe's driver file. With a GPU, lavapipe is added as a last choice. Without
one it stands alone, since the system may have an older copy that the loader would list first.
"""

import os
import sys

from iron._core.errors import Error
from iron._runtime.device import Device, list_devices


def has_gpu() -> bool:
    try:
        return any(device.type != "cpu" for device in list_devices())
    except Error:
        return False


def main(lavapipe: str) -> None:
    # A slip in these is for the command itself to report.
    for name in ("IRON_TIER", "IRON_PROFILE", "IRON_VALIDATE"):
        os.environ.pop(name, None)

    note = ""
    if not os.environ.keys() & {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"}:
        variable = "VK_ADD_DRIVER_FILES"
        if not has_gpu():
            variable, note = "VK_DRIVER_FILES", "found no GPU; "
        os.environ[variable] = lavapipe
        print(f"{variable}={lavapipe}")
    try:
        info = Device().info
        kind = "lavapipe, on the CPU: " if info.name.startswith("llvmpipe") else ""
        print(f"utils/run: {note}using {kind}{info.name}", file=sys.stderr)
    except Error as error:
        print(f"utils/run: warning: {error}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1])
