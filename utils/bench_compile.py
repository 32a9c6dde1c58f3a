"""Time `import iron`, and the compiles of first calls, in new processes."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

_EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "01_matmul.py"

# It stops short of the launch, since the driver's time to make a pipeline is not Iron's.
_PROCESS = """
import json, runpy, sys, time

def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu

importing = timed(lambda: __import__("iron"))
import iron, numpy
from iron._ironrt import Call, Tensor
from iron._jit.arguments import bind, constants_of
from iron.ops import linear

example, dtype, target = sys.argv[1:]
kernel = runpy.run_path(example)["linear"] if example else linear
signature = kernel._definition.signature
x = iron.asarray(numpy.zeros((8, 8), getattr(iron, dtype).numpy))
constants = constants_of(signature, bind("linear", signature, (x, x), {}))
target = target or x._device.info.target_json
square = Tensor.imagine(dtype, [2048, 2048])
arguments = {name: square for name, tensor in signature.tensors.items() if not tensor.optional}

def select(handle):
    Call(handle, "linear", arguments).select_for_profile(target.encode(), "")

compiling = timed(lambda: kernel._bundle(constants, target).attempt(select))
count = kernel._bundle(constants, target)._linker.handle.compile_count()
print(json.dumps([importing, compiling, count]))
"""

_TARGET_SECONDS = {"import": 0.3, "cold": 1.0, "cached": 0.02, "library": 1.5}

type Sample = tuple[float, float]
"""Seconds by the clock, and of processor time."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", choices=("f16", "bf16", "f32"), default="f16")
    parser.add_argument("--target", default="", help="a profile, in place of this device")
    parser.add_argument("--runs", type=int, default=7, help="how many to take the median of")
    parser.add_argument("--json", action="store_true", help="print one JSON object a row")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    samples: dict[str, list[Sample]] = {step: [] for step in _TARGET_SECONDS}
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode, which the first run writes here.
        os.environ.update(PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")
        _measure(options, "cold", "")
        for run in range(options.runs):
            for step in ("cold", "cached", "library"):
                cache = os.path.join(folder, f"cache-{run}-{step == 'library'}")
                importing, compiling = _measure(options, step, cache)
                samples["import"].append(importing)
                samples[step].append(compiling)

    for step, target in _TARGET_SECONDS.items():
        wall, cpu = map(statistics.median, zip(*samples[step], strict=True))
        if options.json:
            print(json.dumps({"step": step, "seconds": wall, "cpu_seconds": cpu, "target": target}))
        else:
            verdict = "under" if wall < target else "OVER"
            times = f"{wall * 1e3:7.1f} ms  {cpu * 1e3:7.1f} ms of CPU"
            print(f"{step:<8}{times}  {verdict} the target of {target * 1e3:g} ms")
    return 0


def _measure(options: argparse.Namespace, step: str, cache: str) -> tuple[Sample, Sample]:
    example = "" if step == "library" else _EXAMPLE
    result = subprocess.run(
        [sys.executable, "-c", _PROCESS, example, options.dtype, options.target],
        env={**os.environ, "IRON_CACHE_DIR": cache},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        sys.exit(f"error: the compile failed\n{result.stderr}")
    importing, compiling, count = json.loads(result.stdout)
    if (count == 0) != (step == "cached"):
        sys.exit(f"error: the {step} compile {'missed' if count else 'hit'} the cache")
    return importing, compiling


if __name__ == "__main__":
    sys.exit(main())
