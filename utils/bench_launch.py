"""Times the recording of a launch from C and from Python, and checks that memory stays level.

Launches are timed in short bursts on an idle device, so no burst waits for it. `sustained` rows
include submissions and all waiting. Every launch adds to an array whose values are checked.
"""

import argparse
import ctypes
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import no_type_check

import numpy as np

import iron
from checkout import ROOT
from iron import _ironrt
from iron._runtime.device import Device

BURST = 200
ROUNDS = 25
N = iron.dim("N")

type Seconds = tuple[float, float]
"""By the wall clock, and of this thread's CPU."""


@iron.kernel
@no_type_check
def axpy(x: iron.In[iron.f32, N], y: iron.InOut[iron.f32, N], a: iron.f32) -> None:
    i = iron.grid(iron.cdiv(N, 64))
    iron.store(y, (i * 64,), iron.load(y, (i * 64,), (64,)) + a * iron.load(x, (i * 64,), (64,)))


@iron.kernel
@no_type_check
def shift(x: iron.In[iron.f32, N], n: iron.i32, y: iron.Out[iron.f32, N]) -> None:
    i = iron.grid(iron.cdiv(N, 64))
    iron.store(y, (i * 64,), iron.load(x, (i * 64,), (64,)) + n.astype(iron.f32))


class Bench:
    def __init__(self, device: Device, folder: str) -> None:
        self.device = device
        self.x = iron.asarray(np.ones(64, np.float32))
        self.y = iron.asarray(np.zeros(64, np.float32))
        self.bundle, _ = axpy._prepare(self.x, self.y, 0.0)
        self.bundle.complete()
        self.expected = 0
        self.ones = iron.asarray(np.ones(BURST * ROUNDS, np.float32))
        self.sizes = itertools.count(1)
        library = Path(folder, "bench.so")
        flags = ["-x", "c", "-O2", "-shared", "-fPIC", f"-I{ROOT / 'runtime' / 'include'}"]
        source = ROOT / "utils" / "bench_launch.c"
        subprocess.run([os.environ.get("CC", "gcc"), *flags, source, "-o", library], check=True)
        self.loop = ctypes.CDLL(str(library)).bench_launch
        buffers = [self.x._buffer, self.y._buffer]
        addresses = _ironrt.c_addresses(device.handle, self.bundle.handle, buffers)
        self.handles = (ctypes.c_void_p * len(addresses))(*addresses)

    def from_c(self, count: int, first: int = 1, period: int = 1) -> Seconds:
        seconds = (ctypes.c_double * 2)()
        if status := self.loop(self.handles, count, first, period, seconds):
            sys.exit(f"error: iron_launch returned {status}")
        self.expected += sum(first + i % period for i in range(count))
        return seconds[0], seconds[1]

    def from_python(self, count: int) -> Seconds:
        x, y = self.x, self.y
        wall, cpu = time.perf_counter(), time.thread_time()
        for _ in range(count):
            axpy(x, y, 1.0)
        self.expected += count
        return time.perf_counter() - wall, time.thread_time() - cpu

    def with_new_shapes(self) -> Seconds:
        """Each call has a shape and an integer that no call had before, and views not yet used."""
        sizes = list(itertools.islice(self.sizes, BURST))
        y = iron.asarray(np.zeros(sizes[-1], np.float32))
        calls = [(self.ones[:size], size, y[:size]) for size in reversed(sizes)]
        wall, cpu = time.perf_counter(), time.thread_time()
        for x, size, part in calls:
            shift(x, size, part)
        seconds = time.perf_counter() - wall, time.thread_time() - cpu
        if not (y.numpy() == 1 + np.maximum(np.arange(1, len(y) + 1), sizes[0])).all():
            sys.exit("error: calls with new shapes gave wrong values")
        return seconds

    def with_output_left_out(self) -> Seconds:
        """Each call reads the output of the one before, which is then released."""
        x = self.x
        wall, cpu = time.perf_counter(), time.thread_time()
        for _ in range(BURST):
            x = shift(x, 1)
        seconds = time.perf_counter() - wall, time.thread_time() - cpu
        if not (x.numpy() == 1 + BURST).all():
            sys.exit("error: calls with their output left out gave wrong values")
        return seconds

    def check(self) -> None:
        if not (self.y.numpy() == self.expected).all():
            sys.exit(f"error: y is {self.y.numpy()[0]}, and should be {self.expected}")
        self.y._buffer.upload(0, np.zeros(256, np.uint8))
        self.expected = 0

    def bursts(self, name: str, run: Callable[[], Seconds]) -> None:
        samples = []
        for _ in range(ROUNDS):
            samples.append(run())
            self.check()
        wall, cpu = (statistics.median(column) for column in zip(*samples, strict=True))
        report(name, (wall, cpu), BURST)


def report(name: str, seconds: Seconds, count: int) -> None:
    print(f"{name:36}{seconds[0] / count * 1e6:9.2f}{seconds[1] / count * 1e6:9.2f}", flush=True)


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=10**6, help="for the memory check")
    launches = parser.parse_args().launches
    if not 0 < launches <= 2**24:
        parser.error("--launches must be from 1 to 2^24, which f32 counts exactly")

    with Device(validate=False) as device, tempfile.TemporaryDirectory() as folder:
        bench = Bench(device, folder)
        print(f"{device.info.name}\n{'microseconds a launch':36}{'wall':>9}{'thread':>9}")
        fresh = itertools.count(1000, BURST)
        bench.bursts("C, one call repeated", lambda: bench.from_c(BURST))
        bench.bursts(f"C, {BURST} calls in turn", lambda: bench.from_c(BURST, 1, BURST))
        bench.bursts("C, calls never seen before", lambda: bench.from_c(BURST, next(fresh), BURST))
        bench.bursts("Python, one call repeated", lambda: bench.from_python(BURST))
        bench.bursts("Python, shapes never seen before", bench.with_new_shapes)
        bench.bursts("Python, output left out", bench.with_output_left_out)
        report("Python, sustained", bench.from_python(20_000), 20_000)
        bench.check()

        # A driver's pools grow to their working size in the first round.
        sizes = [resident_mib()]
        for _ in range(3):
            report("C, sustained", bench.from_c(launches), launches)
            bench.check()
            sizes.append(resident_mib())
        listed = ", ".join(f"{size:.1f}" for size in sizes)
        print(f"resident MiB, before and after each {launches} launches: {listed}")


if __name__ == "__main__":
    main()
