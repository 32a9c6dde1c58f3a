"""Times prefill and decoding on real models' shapes, with random q4_0 weights.

Each is examples/models/llama.py's forward pass, recorded once and replayed. It exits with 1 if a
shorter prompt takes over 10% longer than the whole one.
"""

import argparse
import collections
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "examples" / "models"))

import benchmarking
import iron
from iron._runtime.array import Array
from iron._runtime.device import Device
from iron._runtime.launch import Batch, BoundCall
from iron._runtime.timing import seconds_of
from iron._tools.cli.bench import amount
from iron._tools.cli.tables import figure, print_table
from iron._tools.testing.check import WrongResult
from llama import Llama, positions_of
from peers import llama_bench
from peers.language_models import MODELS, random_model

type Record = dict[str, Any]

PROMPTS = (512, 511, 300, 129)
MOST_EXCESS = 0.1
REPLAYS = 15


class Recorder:
    """Stands for `iron.ops`, and adds each call to a batch in place of launching it."""

    def __init__(self, device: Device) -> None:
        self.batch = Batch(device)
        self.calls: list[tuple[str, BoundCall]] = []

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def record(*args: Any, **kwargs: Any) -> Any:
            bundle, arguments = getattr(iron.ops, name)._prepare(*args, **kwargs)
            call = BoundCall(bundle, name, arguments)
            self.batch.add(call)
            sizes = "x".join(map(str, arguments["w"].shape)) if "w" in arguments else ""
            self.calls.append((f"{name} {sizes}".strip(), call))
            made = tuple(call.made.values())
            return made[0] if len(made) == 1 else made

        return record


def checked_recording(
    model: Llama, tokens: Array, start: int, caches: tuple[list[Array], list[Array]]
) -> Recorder:
    """The replay has a cache of its own, so it gains nothing from the unrecorded run."""
    recorder, positions = Recorder(tokens._device), positions_of(start, len(tokens))
    logits = model.forward(tokens, positions, caches[1], recorder)
    recorder.batch.run()
    expected = model.forward(tokens, positions, caches[0]).numpy()
    if not np.isfinite(expected).all() or not expected.any():
        raise WrongResult(f"the logits after {len(tokens)} tokens are zeros, or are not finite")
    if not np.array_equal(logits.numpy(), expected):
        raise WrongResult(f"the replay of {len(tokens)} tokens differs from the unrecorded run")
    return recorder


def median_seconds(batch: Batch, warm_up: float) -> float:
    warm_at = time.perf_counter() + warm_up
    while time.perf_counter() < warm_at:
        batch.run()
    return float(np.median([seconds_of(batch) for _ in range(REPLAYS)]))


def breakdown(recorder: Recorder, device: Device, warm_up: float) -> dict[str, float]:
    """Milliseconds for each kind of call, when those of all layers are replayed on their own."""
    batches: dict[str, Batch] = collections.defaultdict(lambda: Batch(device))
    for name, call in recorder.calls:
        batches[name].add(call)
    times = {name: median_seconds(batch, warm_up / 8) * 1e3 for name, batch in batches.items()}
    recorder.batch.run()  # Out of order, the calls have spoilt the cache.
    return times


def run(device: Device, options: argparse.Namespace) -> list[Record]:
    rng = np.random.default_rng(0)
    model = random_model(rng, options.shape)
    whole, *shorter = (max(length // options.shrink, 1) for length in PROMPTS)
    tokens = iron.asarray(rng.integers(len(model.embedding), size=whole + 1), iron.i32)
    caches = model.new_cache(whole + 1), model.new_cache(whole + 1)

    steps = [("prefill", 0, whole), ("decode", whole, 1), *(("prefill", 0, n) for n in shorter)]
    results: list[Record] = []
    for phase, start, length in steps:
        recorder = checked_recording(model, tokens[start : start + length], start, caches)
        seconds = median_seconds(recorder.batch, options.warm_up)
        row: Record = {"phase": phase, "cached": start, "tokens": length}
        row |= {"milliseconds": seconds * 1e3, "tokens_per_second": length / seconds}
        if results and phase == "prefill":
            row["excess"] = row["milliseconds"] / results[0]["milliseconds"] - 1
        if options.breakdown:
            row["breakdown"] = breakdown(recorder, device, options.warm_up)
        results.append(row)
    return results


def add_peer(results: list[Record], card: str, options: argparse.Namespace) -> None:
    whole, decoded, *_ = results
    rates = llama_bench.tokens_per_second(options.llama_cpp, options.shape, whole["tokens"], card)
    for row in (whole, decoded):
        row["llama_cpp"] = rates[row["phase"]]
        row["ratio"] = row["tokens_per_second"] / row["llama_cpp"]


def show(report: Record) -> None:
    rows = report["results"]
    print("{device}, {driver}".format_map(report))
    print_table(
        [
            "Phase",
            ">Cached",
            ">Tokens",
            ">ms",
            ">Tokens/s",
            ">llama.cpp",
            ">Ratio",
            ">Against the whole prompt",
        ],
        (
            [
                *(str(row[key]) for key in ("phase", "cached", "tokens")),
                *(figure(row[key]) for key in ("milliseconds", "tokens_per_second")),
                *(figure(row.get(key)) for key in ("llama_cpp", "ratio")),
                f"{row['excess']:+.1%}" if "excess" in row else "",
            ]
            for row in rows
        ),
    )
    if names := rows[0].get("breakdown"):
        print_table(
            ["Calls", *(f">{row['phase']} {row['tokens']}, ms" for row in rows)],
            ([name, *(figure(row["breakdown"][name]) for row in rows)] for name in names),
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--warm-up", type=amount, default=0.5, metavar="SECONDS", help="default: 0.5")
    add("--breakdown", action="store_true", help="also time each kind of call on its own")
    add("--model", choices=MODELS, default="1b", help="whose shapes; default: 1b")
    add("--llama-cpp", type=Path, metavar="FOLDER", help="also run the llama-bench unpacked there")
    options = benchmarking.parse(parser)
    options.shape = MODELS[options.model].shrunk(options.shrink)
    if options.llama_cpp:
        llama_bench.find_program(options.llama_cpp)
    with benchmarking.open_device(options) as device:
        info = device.info
        report: Record = {"device": info.name, "driver": info.driver}
        report["results"] = run(device, options)
    if options.llama_cpp:
        add_peer(report["results"], info.name, options)
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        show(report)
    return int(any(row.get("excess", 0) > MOST_EXCESS for row in report["results"]))


if __name__ == "__main__":
    benchmarking.exit_with(main)
