"""Times y[M,N] = x[M,K] · w[N,K]ᵀ with the `linear` kernel of examples/01_matmul.py.

Every row runs on random data into a poisoned output, and is checked against NumPy in f64.
"""

import argparse
import functools
import itertools
import json
import math
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np

import iron
from iron import _cli
from iron._array import HostArray
from iron._device import Device
from iron._dtypes import BY_NAME
from iron._launch import BoundCall, Bundle
from iron._timing import measure

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "01_matmul.py"
SAMPLED_LINES = 24

type Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Row:
    dtype: str
    shape: Shape
    tier: str | None = None

    @property
    def name(self) -> str:
        return f"gemm-{self.dtype}-{'x'.join(map(str, self.shape))}"


CUBE = (4096, 4096, 4096)
DEFAULT_ROWS = [
    Row("f16", CUBE),
    Row("bf16", CUBE),
    Row("f16", (512, 14336, 4096)),
    Row("f16", (511, 14336, 4096)),
    Row("f32", CUBE, "plain"),
]


def build_bundle(target: str) -> Bundle:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matmul.vkpack")
        if status := _cli.main(["build", str(EXAMPLE), "-o", str(path), "--target", target]):
            sys.exit(status)
        return Bundle(path)


@functools.lru_cache(maxsize=1)
def random_operands(dtype_name: str, shape: Shape) -> list[HostArray]:
    m, n, k = shape
    dtype, rng = BY_NAME[dtype_name], np.random.default_rng(0)
    if dtype.kind == "float":
        return [rng.standard_normal((rows, k), np.float32).astype(dtype.numpy) for rows in (m, n)]
    return [rng.integers(-128, 128, (rows, k)).astype(dtype.numpy) for rows in (m, n)]


def poison(dtype: iron.DType) -> float:
    return math.nan if dtype.kind == "float" else int(np.iinfo(dtype.numpy).min)


def worst_error(x: HostArray, w: HostArray, y: HostArray) -> float:
    """The largest error in sampled rows and columns of y, as a share of what rounding allows."""
    is_float = y.dtype.kind != "i"
    if not (np.isfinite(y) if is_float else y != np.iinfo(y.dtype).min).all():
        return math.inf
    rng = np.random.default_rng(1)
    x, w = x.astype(np.float64), w.astype(np.float64)
    worst = 0.0
    for left, right, result in ((x, w, y), (w, x, y.T)):
        lines = np.unique([0, len(left) - 1, *rng.integers(len(left), size=SAMPLED_LINES)])
        exact = left[lines] @ right.T
        allowed: HostArray | float = 0.5
        if is_float:
            # The result's own rounding, and that of an f32 sum. A narrower sum exceeds this.
            limits = ml_dtypes.finfo(y.dtype)
            summing = math.sqrt(x.shape[1]) * 2.0**-23 * (abs(left[lines]) @ abs(right).T)
            allowed = float(limits.eps) * abs(exact) + float(limits.smallest_normal) + summing
        worst = max(worst, float((abs(result[lines].astype(np.float64) - exact) / allowed).max()))
    return worst


def run_row(row: Row, bundle: Bundle, entry: str, warm_up: float) -> dict[str, object]:
    x, w = random_operands(row.dtype, row.shape)
    arguments = {"x": iron.asarray(x), "w": iron.asarray(w)}
    like = BoundCall(bundle, entry, arguments).made["y"]
    y = iron.asarray(np.full(like.shape, poison(like.dtype), like.dtype.numpy))
    timing = measure(bundle, entry, {**arguments, "y": y}, warm_up=warm_up)
    if row.tier not in (None, timing.variant.tier):
        raise iron.DeviceError(f"no {row.tier} variant fits\n{timing.variant.explanation}")
    error = worst_error(x, w, y.numpy())
    if error > 1:
        raise iron.Error(f"{timing.variant} is wrong: its error is {error:.3g} times the bound")
    return {
        "microseconds": timing.seconds * 1e6,
        "tflops": 2 * math.prod(row.shape) / timing.seconds / 1e12,
        "error_over_bound": error,
        "launches": timing.launches,
        "variant": str(timing.variant),
        "statistics": timing.variant.statistics(),
    }


def as_text(result: dict[str, object]) -> str:
    name = f"{result['row']:<26} {result['bundle'] or ''}"
    if "failure" in result:
        return f"{name} FAILED: {result['failure']}"
    statistics = result["statistics"]
    assert isinstance(statistics, dict)
    # Drivers name these differently; NVIDIA's spills are its "Local Memory Size".
    wanted = re.compile("register|gpr|spill|local memory|scratch|stack", re.IGNORECASE)
    registers = "".join(f"; {key} {n}" for key, n in statistics.items() if wanted.search(key))
    return (
        f"{name} {result['microseconds']:9.1f} us {result['tflops']:8.4g} TFLOP/s  "
        f"error {result['error_over_bound']:.2f} of bound  {result['variant']}{registers}"
    )


def parse_shape(text: str) -> Shape:
    if not re.fullmatch(r"[1-9]\d*x[1-9]\d*x[1-9]\d*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not MxNxK with sizes of at least 1")
    m, n, k = map(int, text.split("x"))
    return m, n, k


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--shapes", nargs="+", type=parse_shape, metavar="MxNxK")
    add("--dtypes", nargs="+", choices=["f16", "bf16", "f32", "i8"])
    add("--tiers", nargs="+", metavar="TIER", help="time each of these, not just the best")
    add("--target", default="native", help="what to compile the example for (default: native)")
    add("--bundles", nargs="+", type=Path, metavar="FILE", help="time these instead of compiling")
    add("--entry", default="linear", help="an entry with tensors x, w and y (default: linear)")
    add("--warm-up", type=float, default=0.5, metavar="SECONDS")
    add("--json", action="store_true", help="print one JSON object a row")
    return parser.parse_args()


def chosen_rows(options: argparse.Namespace) -> list[Row]:
    if not (options.shapes or options.dtypes or options.tiers):
        return DEFAULT_ROWS
    axes = options.dtypes or ["f16"], options.shapes or [CUBE], options.tiers or [None]
    return [Row(*values) for values in itertools.product(*axes)]


def main(options: argparse.Namespace) -> int:
    open_device = functools.cache(Device)
    info = open_device(tier=None).info
    if info.type == "cpu" and not options.shapes:
        raise iron.DeviceError(f"{info.name} is a CPU; choose small shapes with --shapes")
    bundles = {str(path): Bundle(path) for path in options.bundles or ()}
    bundles = bundles or {"": build_bundle(options.target)}
    if not options.json:
        print(f"{info.name}, {info.driver}")

    failures = 0
    for row, (label, bundle) in itertools.product(chosen_rows(options), bundles.items()):
        result: dict[str, object] = {"device": info.name, "row": row.name, "bundle": label}
        try:
            with open_device(tier=row.tier):
                result |= run_row(row, bundle, options.entry, options.warm_up)
        except iron.Error as error:
            result["failure"] = str(error)
            failures += 1
        print(json.dumps(result) if options.json else as_text(result), flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main(parse_options()))
    except iron.Error as error:
        sys.exit(f"bench_matmul.py: error: {error}")
