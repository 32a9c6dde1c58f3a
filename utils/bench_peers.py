"""Times Iron's library beside ggml's Vulkan back end and PyTorch on CUDA, and checks each result.

A row's ratio is ggml's fastest time over Iron's.
"""

import argparse
import contextlib
import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import benchmarking
from iron._runtime.device import DeviceInfo
from iron._tools.bench.row import ROTATED_BYTES
from iron._tools.cli import sources
from iron._tools.cli.bench import amount
from iron._tools.cli.files import check_writable, write_atomically
from iron._tools.cli.tables import Cell, figure, print_table, progress
from peers import cliffs, on_cuda, on_iron
from peers.chart import ratios_svg
from peers.generated import generated_rows
from peers.ggml import find_libraries
from peers.on_ggml import GgmlProcess
from peers.problem import Problem
from peers.rows import FORMAT_ROWS, GGML_PATHS, NOTE, PEERS, RECORDED_WITH, TABLE, Row

type Record = dict[str, Any]

MOST_COUNTED_RATIO = 3
"""ggml has a few very slow cases, which would hide every loss in a mean."""


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "-k", "--filter", action="append", metavar="NAME", help="a pattern, or part of a row's name"
    )
    add("--seed", type=int, help="draw other rows from real models' shapes, in place of the table")
    add("--formats", action="store_true", help="every GGUF type, at 1 row and at 512, instead")
    add("--ggml", type=Path, metavar="FOLDER", help="where ggml's packages were unpacked")
    add("--no-cuda", action="store_true", help="leave PyTorch out")
    add("--cliffs", action="store_true", help="sweep M from 1 to 4,096 at N=14336, K=4096 instead")
    add("--warm-up", type=amount, metavar="SECONDS", help="default: 0.5, or 0.1 beside CUDA")
    add("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    options = benchmarking.parse(parser)
    if options.cliffs and (
        options.filter or options.ggml or options.chart or options.seed is not None
    ):
        parser.error("--cliffs times Iron alone, and has no rows to filter")
    if options.formats and (options.cliffs or options.seed is not None):
        parser.error("--formats has rows of its own")
    options.rotated_bytes = ROTATED_BYTES / options.shrink**2
    return options


def chosen_rows(options: argparse.Namespace) -> list[Row]:
    table = FORMAT_ROWS if options.formats else TABLE
    if options.seed is not None:
        table = generated_rows(options.seed)
    names = [row.name for row in table]
    kept = {name for each in options.filter or "*" for name in sources.matching(names, each, "row")}
    rows = [row for row in table if row.name in kept]
    return [row.shrunk(options.shrink) for row in rows] if options.shrink > 1 else rows


def time_row(
    row: Row, ggml: dict[str, GgmlProcess], card: str, options: argparse.Namespace
) -> Record:
    """All sides get ready at once, and are then timed in turn."""
    if not sys.stderr.isatty():  # A log has no progress bar, and should show where a run stopped.
        print(row.name, file=sys.stderr, flush=True)
    times: dict[str, float] = {}
    failures: dict[str, str] = {}
    record: Record = {"row": row.name, "microseconds": times, "failures": failures}

    @contextlib.contextmanager
    def side(name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Whatever a peer raises, the other figures still stand.
            failures[name] = f"{type(error).__name__}: {error}"

    wanted = row.ggml_paths(options.has_matrix_units)
    paths = {path: ggml[path] for path in wanted if ggml}
    for process in paths.values():
        process.start_preparing(row, options.rotated_bytes)
    problem = Problem(row, options.rotated_bytes)
    with side("Iron"):
        try:
            run = on_iron.IronRun(problem)
        finally:
            for process in paths.values():
                process.wait()
        timing = run.time(options.warm_up)
        times["Iron"], record["variant"] = timing.seconds * 1e6, str(timing.variant)
    for path, process in paths.items():
        with side(path):
            times[path] = process.time(options.warm_up) * 1e6
    if options.has_cuda and on_cuda.can_run(row):
        with side("CUDA"):
            times["CUDA"] = on_cuda.time_row(problem, options.warm_up) * 1e6

    absent = [*(() if ggml else wanted), *(() if options.has_cuda else ["CUDA"])]
    recorded = {peer: time for peer, time in row.recorded_on(card).items() if peer in absent}
    times |= recorded
    record["recorded"] = list(recorded)
    rivals = [times[path] for path in GGML_PATHS if path in times]
    # A path that failed might have been the fastest.
    is_whole = rivals and failures.keys() <= {"CUDA"}
    record["ratio"] = min(rivals) / times["Iron"] if is_whole else None
    return record


def run_table(device: DeviceInfo, options: argparse.Namespace) -> Record:
    rows = chosen_rows(options)
    card = "H100" if "H100" in device.name else "H200"
    options.has_matrix_units = device.tier.startswith("coopmat")
    with contextlib.ExitStack() as stack, progress() as bar:
        ggml = {}
        if options.ggml:
            find_libraries(options.ggml)
            wanted = {path for row in rows for path in row.ggml_paths(options.has_matrix_units)}
            for path in (each for each in GGML_PATHS if each in wanted):
                process = GgmlProcess(options.ggml, path, device.name)
                ggml[path] = stack.enter_context(contextlib.closing(process))
        open_cuda(options)
        builds = {path: process.build() for path, process in ggml.items()}
        results = [time_row(row, ggml, card, options) for row in bar.track(rows, description="")]
    ratios = [min(row["ratio"], MOST_COUNTED_RATIO) for row in results if row["ratio"]]
    return {
        "ggml": builds,
        "recorded_on": card,
        "results": results,
        "geometric_mean": statistics.geometric_mean(ratios) if ratios else None,
        "note": NOTE,
        "failed": any(row["failures"] for row in results),
    }


def show_table(report: Record) -> None:
    def cell(row: Record, name: str) -> Cell:
        if name in row["failures"]:
            return "FAILED", "bold red"
        return figure(row["microseconds"].get(name)) + ("*" if name in row["recorded"] else " ")

    rows = report["results"]
    print_table(
        ["Row", ">Iron", *(f">ggml {path}" for path in GGML_PATHS), ">CUDA", ">Ratio", "Variant"],
        (
            [
                row["row"],
                *(cell(row, name) for name in ("Iron", *PEERS)),
                f"{row['ratio']:.2f}" if row["ratio"] else "–",
                row.get("variant", ""),
            ]
            for row in rows
        ),
    )
    print("\nTimes are in µs. The ratio is ggml's fastest time over Iron's.")
    if mean := report["geometric_mean"]:
        ratios = [row["ratio"] for row in rows if row["ratio"]]
        print(
            f"Of {len(ratios)} ratios, the least is {min(ratios):.2f}. Their geometric mean is "
            f"{mean:.2f}, counting each as at most {MOST_COUNTED_RATIO}."
        )
    if any(row["recorded"] for row in rows):
        print(f"* Recorded on an {report['recorded_on']} with {RECORDED_WITH}, not in this run.")
    for path, build in report["ggml"].items():
        print(f"ggml {path}: {', '.join(f'{name} {value}' for name, value in build.items())}")
    print(NOTE)
    for row in rows:
        for name, failure in row["failures"].items():
            print(f"\n{row['row']} failed on {name}:\n{failure}")


def run_cliffs(device: DeviceInfo, options: argparse.Namespace) -> Record:
    open_cuda(options)
    sizes = Row("gemm", "f16", cliffs.SIZES).shrunk(options.shrink).sizes
    with progress() as bar:
        points = cliffs.sweep(sizes, options.warm_up, options.rotated_bytes)
        results = [*bar.track(points, len(cliffs.row_counts(sizes[0])), description="")][::-1]
    failed = any(row["excess"] > cliffs.LIMIT for row in results)
    return {"N": sizes[1], "K": sizes[2], "results": results, "failed": failed}


def show_cliffs(report: Record) -> None:
    print_table(
        [">M", ">µs", ">TFLOP/s", ">Over a larger M", "Variant"],
        (
            [
                str(row["M"]),
                figure(row["microseconds"]),
                figure(row["teraflops"]),
                (f"{row['excess']:.0%}", "bold red" if row["excess"] > cliffs.LIMIT else ""),
                row["variant"],
            ]
            for row in report["results"]
        ),
    )
    worst = max(report["results"], key=lambda row: row["excess"])
    print(
        f"\nAt N={report['N']} and K={report['K']} the worst is M={worst['M']}, "
        f"{worst['excess']:.0%} slower than a larger M. The limit is {cliffs.LIMIT:.0%}."
    )


def open_cuda(options: argparse.Namespace) -> None:
    """An open CUDA context holds the clock up, so that little warm-up is needed."""
    options.has_cuda = not options.no_cuda and on_cuda.cuda_torch() is not None
    if options.warm_up is None:
        options.warm_up = 0.1 if options.has_cuda else 0.5


def main(options: argparse.Namespace) -> int:
    run, show = (run_cliffs, show_cliffs) if options.cliffs else (run_table, show_table)
    if options.chart:
        check_writable(options.chart)
    with benchmarking.open_device(options) as device:
        info = device.info
        report: Record = {"device": info.name, "driver": info.driver} | run(info, options)
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        print(f"{info.name}, {info.driver}")
        show(report)
    if options.chart:
        ratios = {row["row"]: row["ratio"] for row in report["results"] if row["ratio"]}
        title = f"ggml's fastest time over Iron's, on {info.name}"
        if not options.ggml:
            title += f" (ggml's recorded on an {report['recorded_on']})"
        write_atomically({options.chart: ratios_svg(ratios, title).encode()})
    return 1 if report["failed"] else 0


if __name__ == "__main__":
    benchmarking.exit_with(lambda: main(parse_options()))
