"""Times the vector add and softmax tutorials, beside CUDA's copy rate where there is one."""

import argparse
import importlib
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np

import iron
from iron._array import HostArray
from iron._device import current_device
from iron._timing import measure

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def cuda_copy_rate(size: int) -> float | None:
    """Bytes a second, reads and writes counted."""
    try:
        torch: Any = importlib.import_module("torch")
    except ImportError:
        return None
    if not torch.cuda.is_available():
        return None
    source, target = (torch.rand(size // 4, device="cuda") for _ in range(2))
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    warm_up, timed = 3000, 200
    for count in range(warm_up + timed):
        if count == warm_up:
            start.record()
        target.copy_(source)
    end.record()
    torch.cuda.synchronize()
    return float(2 * size * timed / start.elapsed_time(end) * 1e3)


def report(
    file: str, name: str, inputs: list[HostArray], exact: HostArray, copy: float | None
) -> None:
    kernel = runpy.run_path(str(EXAMPLES / file))[name]
    output = iron.asarray(np.full(exact.shape, np.nan, np.float32))
    bundle, arguments = kernel._prepare(*map(iron.asarray, inputs), output)
    timing = measure(bundle, name, arguments)
    if not np.allclose(output.numpy(), exact, rtol=1e-5, atol=0):
        sys.exit(f"error: {name} is wrong on {timing.variant}")
    rate = (len(inputs) + 1) * inputs[0].nbytes / timing.seconds
    share = f"{rate / copy:5.0%} of copy" if copy else ""
    print(
        f"{name:<8}{timing.seconds * 1e6:9.1f} us {rate / 1e9:7.1f} GB/s {share}  {timing.variant}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=16384, help="of 4,096 f32 each")
    rows = parser.parse_args().rows
    if rows < 1:
        parser.error("--rows must be at least 1")
    x, y = np.random.default_rng(0).standard_normal((2, rows, 4096), np.float32)
    print(current_device().info.name)
    if copy := cuda_copy_rate(x.nbytes):
        print(f"copy    {copy / 1e9:20.1f} GB/s")
    wide = x.astype(np.float64)
    report("03_vector_add.py", "add", [x.ravel(), y.ravel()], (wide + y).ravel(), copy)
    weights = np.exp(wide - wide.max(1, keepdims=True))
    report("04_softmax.py", "softmax", [x], weights / weights.sum(1, keepdims=True), copy)


if __name__ == "__main__":
    try:
        main()
    except iron.Error as error:
        sys.exit(f"error: {error}")
