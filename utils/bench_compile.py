"""Time `import iron`, and a cold and a cached compile of the matmul example, in new processes."""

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
linear = runpy.run_path(sys.argv[1])["linear"]
x = iron.asarray(numpy.zeros((8, 8), getattr(iron, sys.argv[2]).numpy))
compiling = timed(lambda: linear._prepare(x, x))
print(json.dumps([importing, compiling, "iron._compiler" in sys.modules]))
"""

_TARGET_SECONDS = {"import": 0.3, "cold": 1.0, "cached": 0.02}

type Sample = tuple[float, float]
"""Seconds by the clock, and of processor time."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", choices=("f16", "bf16", "f32"), default="f16")
    parser.add_argument("--runs", type=int, default=7, help="how many to take the median of")
    parser.add_argument("--json", action="store_true", help="print one JSON object a row")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    samples: dict[str, list[Sample]] = {step: [] for step in _TARGET_SECONDS}
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode, which the first run writes here.
        os.environ.update(PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")
        _measure(options.dtype, "", is_cold=True)
        for run in range(options.runs):
            for step in ("cold", "cached"):
                cache = os.path.join(folder, f"cache-{run}")
                importing, compiling = _measure(options.dtype, cache, is_cold=step == "cold")
                samples["import"].append(importing)
                samples[step].append(compiling)

    for step, target in _TARGET_SECONDS.items():
        wall, cpu = map(statistics.median, zip(*samples[step], strict=True))
        if options.json:
            print(json.dumps({"step": step, "seconds": wall, "cpu_seconds": cpu, "target": target}))
        else:
            verdict = "under" if wall < target else "OVER"
            times = f"{wall * 1e3:7.1f} ms  {cpu * 1e3:7.1f} ms of CPU"
            print(f"{step:<7}{times}  {verdict} the target of {target * 1e3:g} ms")
    return 0


def _measure(dtype: str, cache: str, *, is_cold: bool) -> tuple[Sample, Sample]:
    result = subprocess.run(
        [sys.executable, "-c", _PROCESS, _EXAMPLE, dtype],
        env={**os.environ, "IRON_CACHE_DIR": cache},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        sys.exit(f"error: the compile failed\n{result.stderr}")
    importing, compiling, loaded_compiler = json.loads(result.stdout)
    if loaded_compiler != is_cold:
        sys.exit(
            f"error: the {'cold compile hit' if is_cold else 'cached compile missed'} the cache"
        )
    return importing, compiling


if __name__ == "__main__":
    sys.exit(main())
