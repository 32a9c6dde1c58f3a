"""Times uploads and downloads, beside PyTorch's where it has CUDA.

`pinned` copies use the runtime's host buffers, and `pageable` ones NumPy's memory. The bytes of
every row are checked.
"""

import argparse
import importlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

import iron
from iron import _ironrt
from iron._runtime.device import Device

type Rates = dict[str, float]


def rate(copy: Callable[[], object], finish: Callable[[], object], size: int) -> float:
    """In GB/s: the median of several copies, each waited for, after one to warm up."""
    seconds = []
    for _ in range(8):
        start = time.perf_counter()
        copy()
        finish()
        seconds.append(time.perf_counter() - start)
    return size / statistics.median(seconds[1:]) / 1e9


def iron_rates(device: Device, size: int) -> Rates:
    data = np.frombuffer(np.random.default_rng(0).bytes(size), np.uint8)
    result = np.zeros_like(data)
    buffer, host = device.new_buffer(size), _ironrt.HostBuffer(device.handle, size)
    rates = {}

    # Each kind of memory reads back what the other kind wrote.
    rates["pageable upload"] = rate(lambda: buffer.upload(0, data), lambda: None, size)
    rates["pinned download"] = rate(lambda: host.start_download(buffer), host.access, size)
    pinned = np.frombuffer(host.access(), np.uint8)
    if not np.array_equal(pinned, data):
        sys.exit("error: the pinned download does not hold the bytes of the pageable upload")
    np.invert(data, out=pinned)
    rates["pinned upload"] = rate(lambda: host.start_upload(buffer), host.access, size)
    rates["pageable download"] = rate(lambda: buffer.download(0, result), lambda: None, size)
    if not np.array_equal(result, ~data):
        sys.exit("error: the pageable download does not hold the bytes of the pinned upload")
    return rates


def torch_rates(size: int) -> Rates:
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    if torch is None or not torch.cuda.is_available():
        return {}
    on_device = torch.empty(size, dtype=torch.uint8, device="cuda")

    def copy_rate(to: object, source: object) -> float:
        return rate(lambda: torch.Tensor.copy_(to, source, True), torch.cuda.synchronize, size)

    rates = {}
    for kind in ("pinned", "pageable"):
        host = torch.ones(size, dtype=torch.uint8, pin_memory=kind == "pinned")
        rates[f"{kind} upload"] = copy_rate(on_device, host)
        rates[f"{kind} download"] = copy_rate(host, on_device)
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=256, help="a copy's size (default: 256)")
    size = parser.parse_args().mib << 20
    if size <= 0:
        parser.error("--mib must be positive")
    device = Device()
    ours, theirs = iron_rates(device, size), torch_rates(size)
    print(f"{size >> 20} MiB on {device.info.name}, in GB/s")
    print(f"{'':<18}{'Iron':>8}" + (f"{'PyTorch':>9}  of its pinned rate" if theirs else ""))
    for name in sorted(ours, reverse=True):
        line = f"{name:<18}{ours[name]:>8.1f}"
        if theirs:
            share = ours[name] / theirs[name.replace("pageable", "pinned")]
            line += f"{theirs[name]:>9.1f}{share:>6.0%}"
        print(line)


if __name__ == "__main__":
    try:
        main()
    except iron.Error as error:
        sys.exit(f"error: {error}")
