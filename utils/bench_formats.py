"""Times `iron.ops.linear` on every quantised format, as a GEMM and as a GEMV, and checks it.

A rate is marked slow if it is under half of the best among formats with codes as wide.
"""

import argparse
import json
import math
import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import benchmarking
import iron
from iron._core.formats import Format
from iron._core.planes import TOTAL, holds_codes
from iron._runtime.array import Array, upload
from iron._runtime.device import Device
from iron._runtime.no_device import NO_DEVICE
from iron._runtime.timing import measure
from iron._tools.bench.row import ROTATED_BYTES, copies_for
from iron._tools.cli import sources
from iron._tools.cli.bench import amount
from iron._tools.cli.tables import Cell, figure, print_table, progress
from iron._tools.testing.arguments import poisoned, random_array
from iron._tools.testing.check import WrongResult, check_written, error_shares, sample_indices
from iron.ops import linear
from iron.quant import QuantizedArray, format_names, get_format
from iron.quant._random import random_weights
from peers.on_cuda import cuda_torch
from peers.rows import Row
from peers.timing import SUBMISSIONS

type Record = dict[str, Any]

SIZES = (512, 14336, 4096)
KINDS = ("gemm", "gemv")
NEAR_TWINS = (
    r"(int\d|fp4|fp8_e.m.|nvfp8)$|(mx)?int[356]|awq|nf4_nested|packed_int(?!4_g)|nbits(?!4_g)"
)
"""Each decodes as another format does, but perhaps for a width, so it runs only on request."""
DISTINCT_ROWS = 251
SUBMISSION_SECONDS = 0.01
TOLERANCE, INT8_TOLERANCE = 2.0**-8, 2.0**-4
"""For weights rounded to f16, and for activations rounded to 8 bits."""


class Products:
    """One format's GEMM and GEMV. Making one compiles, and any number can be made at once."""

    def __init__(self, format: Format, x: Array, columns: int) -> None:
        self._format, self._x = format, x
        with NO_DEVICE:
            drawn, values = random_weights(
                format, (DISTINCT_ROWS, x.shape[1]), np.random.default_rng(0)
            )
        self._repeats = np.arange(columns) % DISTINCT_ROWS
        self._words, self._values = drawn._words.numpy(), values
        # An entry compiles one bundle at a time, so each format has its own copy.
        self._entry = linear._with(linear._definition)
        (w,) = self._weights(0)
        for kind in KINDS:
            self._entry(self._rows(kind), w)

    def _rows(self, kind: str) -> Array:
        return self._x if kind == "gemm" else self._x[:1]

    def _weights(self, total_bytes: float) -> list[QuantizedArray]:
        words, (device, length) = self._words[self._repeats], (self._x._device, self._x.shape[1])
        copies = (upload(words, device) for _ in range(copies_for(words.nbytes, total_bytes)))
        return [QuantizedArray._of_words(each, self._format, length) for each in copies]

    def time(self, kind: str, warm_up: float, rotated_bytes: float) -> Record:
        """The rate is in TFLOP/s for the GEMM, and in GB/s of weights for the GEMV."""
        x, (w, *others) = self._rows(kind), self._weights(rotated_bytes if kind == "gemv" else 0)
        out = upload(poisoned((x.shape[0], w.shape[0]), iron.f16), x._device)
        bundle, arguments = self._entry._prepare(x, w, out=out)
        timing = measure(
            bundle,
            linear._name,
            arguments,
            warm_up=warm_up,
            submissions=SUBMISSIONS,
            submission_seconds=SUBMISSION_SECONDS,
            rotation=[{"w": each} for each in others],
        )
        self._check(x, out)
        work = 2 * out.size * x.shape[1] / 1e12 if kind == "gemm" else w.nbytes / 1e9
        seconds, variant = timing.seconds, str(timing.variant)
        return {"microseconds": seconds * 1e6, "rate": work / seconds, "variant": variant}

    def _check(self, x: Array, out: Array) -> None:
        result, rows = out.numpy(), sample_indices(x.shape[0], 8)
        check_written("out", result)
        expected = (x.numpy()[rows].astype(np.float64) @ self._values.T)[:, self._repeats]
        tolerance = INT8_TOLERANCE if TOTAL in self._format.planes else TOLERANCE
        if (worst := error_shares(result[rows], expected, tolerance).max()) > 1:
            raise WrongResult(f"out is off by {worst:.3g} times the tolerance")


def chosen_formats(patterns: list[str] | None) -> list[Format]:
    names = format_names()
    if patterns:
        kept = {name for each in patterns for name in sources.matching(names, each, "format")}
    else:
        usual = {get_format(name.rpartition("_g")[0] or name).name for name in names}
        kept = {name for name in usual if not re.match(NEAR_TWINS, name)}
    return sorted((get_format(name) for name in names if name in kept), key=code_bits)


def code_bits(format: Format) -> int:
    """Rounded up. A codebook's indices count, with their signs."""
    codes = filter(holds_codes, format.planes.values())
    return math.ceil(sum(plane.bits / (plane.per or 1) for plane in codes))


def mark_slow(results: list[Record]) -> None:
    timed = [row for row in results if "failure" not in row]
    for row in timed:
        for kind in KINDS:
            best = max(peer[kind]["rate"] for peer in timed if peer["bits"] == row["bits"])
            row[kind]["slow"] = row[kind]["rate"] < best / 2


def run(device: Device, options: argparse.Namespace) -> Record:
    formats = chosen_formats(options.filter)
    rows, columns, length = Row("gemm", "f16", SIZES).shrunk(options.shrink).sizes
    x = upload(random_array((rows, length), iron.f16, np.random.default_rng(1)), device)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        futures = [pool.submit(Products, format, x, columns) for format in formats]
        # An open CUDA context holds the clock up.
        if (warm_up := options.warm_up) is None:
            warm_up = 0.02 if cuda_torch() else 0.5
    rotated_bytes, results = ROTATED_BYTES / options.shrink**2, []
    with progress() as bar:
        for format, future in bar.track([*zip(formats, futures, strict=True)], description=""):
            row: Record = {"format": format.name, "bits": code_bits(format)}
            try:
                row |= {kind: future.result().time(kind, warm_up, rotated_bytes) for kind in KINDS}
            except iron.Error as error:
                row["failure"] = str(error)
            results.append(row)
    mark_slow(results)
    return {"M": rows, "N": columns, "K": length, "results": results}


def show(report: Record) -> None:
    def cells(row: Record, kind: str) -> list[Cell]:
        if "failure" in row:
            return [("FAILED", "bold red"), ""]
        rate = figure(row[kind]["rate"])
        marked = (f"slow {rate}", "bold red") if row[kind]["slow"] else rate
        return [figure(row[kind]["microseconds"]), marked]

    rows = report["results"]
    print("{device}, {driver}: M={M} and M=1, N={N}, K={K}".format_map(report))
    print_table(
        ["Format", ">Bits", ">GEMM µs", ">TFLOP/s", ">GEMV µs", ">GB/s"],
        ([r["format"], str(r["bits"]), *cells(r, "gemm"), *cells(r, "gemv")] for r in rows),
    )
    for row in rows:
        if "failure" in row:
            print(f"\n{row['format']} failed:\n{row['failure']}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-k", "--filter", action="append", metavar="NAME", help="a pattern, or part of a name")
    add("--warm-up", type=amount, metavar="SECONDS", help="default: 0.5, or 0.02 beside CUDA")
    options = benchmarking.parse(parser)
    with benchmarking.open_device(options) as device:
        info = device.info
        report: Record = {"device": info.name, "driver": info.driver} | run(device, options)
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        show(report)
    rows = report["results"]
    return int(any("failure" in row or any(row[kind]["slow"] for kind in KINDS) for row in rows))


if __name__ == "__main__":
    benchmarking.exit_with(main)
