"""Times what language models add to a product or to attention, each beside the plain call.

Every result is checked against NumPy.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import benchmarking
import iron
from iron._jit.kernel import Kernel
from iron._runtime.timing import measure
from iron._tools.bench.row import ROTATED_BYTES
from iron._tools.cli.bench import amount
from iron._tools.cli.tables import figure, print_table
from iron._tools.testing.arguments import poisoned
from iron._tools.testing.check import WrongResult
from peers.problem import PEER_TOLERANCE, Problem, causal_mask
from peers.rows import MOST_GEMV_ROWS, Row
from peers.timing import SUBMISSIONS

WORDS, BLOCKS = iron.dims("WORDS BLOCKS")
LAYER = 14336, 4096
PAGE, SOFTCAP = 16, 50.0
_BLOCK_WORDS = 4096

type Timer = Callable[[float], float]
"""From the seconds of warming up, to those of a launch."""


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable[[], Timer]
    baseline: str | None = None


@iron.kernel
def sum_blocks(words: iron.In[iron.u32, WORDS], out: iron.Out[iron.u32, BLOCKS]) -> None:
    block = iron.grid(BLOCKS)
    out[block] = iron.load(words, block * _BLOCK_WORDS, _BLOCK_WORDS).sum()


def timer_of(
    entry: Kernel, turns: list[dict[str, Any]], check: Callable[[Any], None], **arguments: Any
) -> Timer:
    """Launches take turns with the arguments in `turns`."""
    bundle, bound = entry._prepare(**turns[0], **arguments)
    bundle.launch(entry._name, bound)

    def timer(warm_up: float) -> float:
        timing = measure(
            bundle, entry._name, bound, warm_up=warm_up, submissions=SUBMISSIONS, rotation=turns[1:]
        )
        check(arguments["out"].numpy())
        return timing.seconds

    return timer


def weights_of(problem: Problem) -> list[Any]:
    row, host = problem.row, problem.inputs[1]
    if not row.is_quantised:
        return [iron.asarray(host) for _ in range(problem.copies)]
    shape = problem.weight_shape
    return [iron.quant.from_gguf(host, row.dtype, shape) for _ in range(problem.copies)]


def bare_read(row: Row, rotated_bytes: float) -> Timer:
    turns = [{"words": w._words.reshape(-1)} for w in weights_of(Problem(row, rotated_bytes))]
    words = turns[0]["words"].numpy()

    def check(sums: Any) -> None:
        if sums.sum(dtype=np.uint32) != words.sum(dtype=np.uint32):
            raise WrongResult("the bare read missed some words")

    out = iron.asarray(np.zeros(-(-len(words) // _BLOCK_WORDS), np.uint32))
    return timer_of(sum_blocks, turns, check, out=out)


def product(row: Row, rotated_bytes: float, dtype: iron.DType, precision: str) -> Timer:
    problem = Problem(row, rotated_bytes)
    tolerance = PEER_TOLERANCE if precision == "fast" else problem.tolerance
    return timer_of(
        iron.ops.linear,
        [{"w": w} for w in weights_of(problem)],
        partial(problem.check, tolerance=tolerance),
        x=iron.asarray(problem.inputs[0], dtype),
        out=iron.asarray(poisoned(problem.shape, dtype)),
        precision=precision,
    )


def attention(row: Row, option: str) -> Timer:
    problem, (queries, length) = Problem(row), row.sizes
    (q, k, v), entry = problem.inputs, iron.ops.attention
    options: dict[str, Any] = {"causal": True}
    if option == "mask":
        options = {"mask": iron.asarray(causal_mask(row, np.arange(queries))[None, None])}
    elif option == "softcap":  # It is far enough above these scores to leave the reference near.
        options["softcap"] = SOFTCAP
    elif option == "pages":
        entry, order = (
            iron.ops.paged_attention,
            np.random.default_rng(0).permutation(length // PAGE),
        )
        k, v = (x[0].reshape(len(x[0]), len(order), PAGE, -1).swapaxes(0, 1)[order] for x in (k, v))
        options["page_table"] = iron.asarray(order.argsort()[None], iron.i32)
        options["kv_len"] = iron.asarray([length], iron.i32)
    tensors = {"q": q, "k": k, "v": v, "out": poisoned(problem.shape, problem.dtype)}
    options |= {name: iron.asarray(np.ascontiguousarray(x)) for name, x in tensors.items()}
    tolerance = PEER_TOLERANCE if option == "softcap" else problem.tolerance
    return timer_of(entry, [{}], partial(problem.check, tolerance=tolerance), **options)


def cases(shrink: int) -> Iterator[Case]:
    rotated = ROTATED_BYTES / shrink**2

    def layer(format: str, rows: int) -> Row:
        _, *sizes = Row("gemm", format, (1, *LAYER)).shrunk(shrink).sizes
        return Row("gemv" if rows <= MOST_GEMV_ROWS else "gemm", format, (rows, *sizes))

    def linear(format: str, rows: int, dtype: iron.DType, precision: str, baseline: str) -> Case:
        name = f"{format} x{rows} {dtype.name} {precision}"
        prepare = partial(product, layer(format, rows), rotated, dtype, precision)
        return Case(name, prepare, f"{format} {baseline}" if baseline else None)

    for format in ("q4_0", "q4_k", "q6_k", "q8_0"):
        yield Case(f"{format} read", partial(bare_read, layer(format, 1), rotated))
        yield linear(format, 1, iron.f16, "exact", "read")
        yield linear(format, 1, iron.f16, "fast", "read")
        for rows in (2, 4, 8):
            yield linear(format, rows, iron.f16, "fast", "x1 f16 fast")
        yield linear(format, 1, iron.f32, "fast", "x1 f16 fast")
    for format in ("f16", "q4_0", "q4_k"):
        for rows in (32, 512):
            yield linear(format, rows, iron.f16, "fast", "")
            yield linear(format, rows, iron.f32, "fast", f"x{rows} f16 fast")
    for queries, keys in ((4096, 4096), (512, 8192), (512, 512), (8, 8192), (1, 8192)):
        sizes = max(queries // shrink, 1), max(keys // shrink // PAGE, 1) * PAGE
        name, row = f"attention {queries}x{keys}", Row("attention", "f16", sizes, causal=True)
        yield Case(name, partial(attention, row, ""))
        for option in ("mask", "softcap", "pages"):
            yield Case(f"{name} {option}", partial(attention, row, option), name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-k", "--filter", default="", metavar="TEXT", help="the start of some names"
    )
    parser.add_argument("--warm-up", type=amount, default=0.5, metavar="SECONDS")
    options = benchmarking.parse(parser)
    every = {case.name: case for case in cases(options.shrink)}
    chosen = [case for case in every.values() if case.name.startswith(options.filter)]
    if not chosen:
        raise iron.ArgumentError(f"no name starts with {options.filter!r}")
    wanted = {name for case in chosen for name in (case.name, case.baseline)}
    with benchmarking.open_device(options) as device:
        title = f"{device.info.name}, {device.info.driver}"
        times = {
            n: case.prepare()(options.warm_up) * 1e6 for n, case in every.items() if n in wanted
        }
    rows: list[dict[str, Any]] = [
        {"name": case.name, "microseconds": times[case.name], "baseline": case.baseline}
        | {"ratio": times[case.name] / times[case.baseline] if case.baseline else None}
        for case in chosen
    ]
    if options.json:
        print(json.dumps({"device": title, "results": rows}, indent=2))
    else:
        print(title)
        print_table(
            ["Call", ">µs", "Beside", ">Ratio"],
            (
                [r["name"], figure(r["microseconds"]), r["baseline"] or "", figure(r["ratio"])]
                for r in rows
            ),
        )
    return 0


if __name__ == "__main__":
    benchmarking.exit_with(main)
