"""Time kernels' benchmark cases, check their results, and place them on the roofline."""

import argparse
import dataclasses
import json
import math
from pathlib import Path
from typing import Any

from ..._core.cases import Case
from ..._core.errors import ArgumentError, Error
from ..._jit.case import completed, label
from ..._jit.kernel import Kernel
from ..._jit.tuning import Tunings
from ..._runtime.device import Device
from ..bench.baseline import FORMAT_VERSION, Baseline, read_baseline
from ..bench.ceilings import Ceilings
from ..bench.plot import roofline_svg
from ..bench.row import ROTATED_BYTES, time_trial
from ..testing.trial import Trial
from . import sources
from .files import check_outputs, write_atomically
from .inputs import inputs_of, noting_opened
from .tables import Cell, figure, print_table, progress
from .terminal import show, tell, warn

type _Record = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
    sources.add_shapes(parser)
    add = parser.add_argument
    add("--save", type=Path, metavar="FILE", help="write the results, as a baseline")
    add("--compare", type=Path, metavar="FILE", help="exit with 1 if slower than this baseline")
    add("--threshold", type=amount, default=5, metavar="PERCENT", help="what is slower (default 5)")
    add("--plot", type=Path, metavar="FILE", help="draw the roofline as SVG")
    add("--warm-up", type=amount, default=0.5, metavar="SECONDS", help="for a row (default 0.5)")
    add(
        "--rotate",
        type=amount,
        default=ROTATED_BYTES / 1e6,
        metavar="MB",
        help="a memory-bound row's inputs take turns over this much (default 400)",
    )


def amount(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise ValueError(text)
    return value


def run(arguments: argparse.Namespace) -> int:
    baseline = read_baseline(arguments.compare) if arguments.compare else None
    with noting_opened() as opened:
        chosen = sources.chosen_cases(sources.kernels(arguments), arguments.shape, "benchmarks")
    _check_outputs(arguments, opened)
    if baseline and not any(_key(*each) in baseline.microseconds for each in chosen):
        raise ArgumentError(f"{arguments.compare} has none of these kernels and cases")
    sources.check_target(arguments.target)
    with sources.open_device(arguments) as device, noting_opened() as opened_by_cases:
        report = _measure(chosen, device, arguments)
    if baseline:
        _compare(report, baseline, arguments.threshold / 100)
    if arguments.json:
        show(json.dumps(report, indent=2))
    else:
        _print(report, is_compared=baseline is not None)

    has_failed = any("failure" in row or row.get("regressed") for row in report["results"])
    files = {arguments.plot: roofline_svg(report)} if arguments.plot else {}
    if arguments.save and has_failed:
        tell(f"{arguments.save} was not written, since the run failed")
    elif arguments.save:
        files[arguments.save] = f"{json.dumps(report, indent=2)}\n".encode()
    _check_outputs(arguments, opened_by_cases)
    write_atomically(files)
    return 1 if has_failed else 0


def _check_outputs(arguments: argparse.Namespace, opened: set[Path]) -> None:
    inputs = inputs_of(arguments.files, [arguments.target], Tunings(), opened)
    check_outputs({"--save": arguments.save, "--plot": arguments.plot}, inputs)
    if arguments.compare:  # --save may bring the baseline up to date.
        check_outputs({"--plot": arguments.plot}, [("the baseline", arguments.compare)])


def _key(kernel: Kernel, case: Case) -> tuple[str, str]:
    """The same however a case is spelled: in order, and with no setting that is a default."""
    whole, signature = completed(kernel, case), kernel._definition.signature
    defaults = completed(kernel, {name: whole[name] for name in signature.dtype_vars})
    always = signature.dims.keys() | {
        name
        for name, variable in signature.dtype_vars.items()
        if not variable._dense_as or whole[name] is not whole[variable._dense_as.name]
    }
    kept = {n: v for n, v in whole.items() if n in always or n not in defaults or v != defaults[n]}
    return kernel._name, label(kept)


def _measure(
    chosen: list[tuple[Kernel, Case]], device: Device, arguments: argparse.Namespace
) -> _Record:
    ceilings, rows = Ceilings(device, arguments.warm_up), []
    with progress() as bar:
        task = bar.add_task("the ceilings", total=len(chosen))
        bandwidth = ceilings.bandwidth
        for kernel, case in chosen:
            name, text = _key(kernel, case)
            bar.update(task, description=f"{name} {text}")
            row: _Record = {"kernel": name, "case": text}
            try:
                trial = Trial(kernel, case, arguments.target, sampled=True)
                timed = time_trial(
                    trial, device, ceilings, arguments.warm_up, arguments.rotate * 1e6
                )
                row |= dataclasses.asdict(timed)
            except (Error, MemoryError) as error:
                row["failure"] = str(error)
            rows.append(row)
            bar.advance(task)
        if arguments.plot and not ceilings.flops:
            ceilings.compute(None)
    return {
        "format_version": FORMAT_VERSION,
        "device": device.info.name,
        "driver": device.info.driver,
        "ceilings": {
            "gigabytes_per_second": bandwidth / 1e9,
            "teraflops": {name: rate / 1e12 for name, rate in ceilings.flops.items()},
        },
        "results": rows,
    }


def _compare(report: _Record, baseline: Baseline, threshold: float) -> None:
    if baseline.device != report["device"]:
        warn(f"the baseline is from another device, {baseline.device}")
    for row in report["results"]:
        before = baseline.microseconds.get((row["kernel"], row["case"]))
        if before and "failure" not in row:
            row["change"] = row["microseconds"] / before - 1
            row["regressed"] = row["change"] > threshold


def _print(report: _Record, is_compared: bool) -> None:
    def cells(row: _Record) -> list[Cell]:
        if "failure" in row:
            return [row["kernel"], row["case"], ("FAILED", "bold red")]
        change = f"{row['change']:+.1%}" if "change" in row else "new"
        verdict = (f"{change} SLOWER", "bold red") if row.get("regressed") else change
        return [
            row["kernel"],
            row["case"].replace(",", ", "),
            figure(row["microseconds"]),
            f"{row['spread']:.1%}",
            *([verdict] if is_compared else []),
            figure(row["gigabytes_per_second"]),
            figure(row["teraflops"]),
            f"{row['roofline_share']:.0%}",
            row["bound"],
            row["variant"].replace(f" ({report['device']})", ""),
        ]

    ceilings = report["ceilings"]
    rates = [f"{figure(rate)} TFLOP/s in {name}" for name, rate in ceilings["teraflops"].items()]
    show(f"{report['device']}, {report['driver']}")
    show("; ".join([f"Ceilings: {figure(ceilings['gigabytes_per_second'])} GB/s", *rates]))
    times = [">µs", ">Spread", *([">Change"] if is_compared else [])]
    headers = ["Kernel", "Case", *times, ">GB/s", ">TFLOP/s", ">Roof", "Bound", "Variant"]
    print_table(headers, map(cells, report["results"]))
    for row in report["results"]:
        if "failure" in row:
            show(f"\n{row['kernel']} {row['case']} failed:\n{row['failure']}")
