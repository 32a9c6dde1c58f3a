"""Run kernels' test cases on the floor and on every tier that the device has."""

import argparse
import contextlib
import json
from collections import Counter
from concurrent.futures import Future
from typing import Any

from ..._core.cases import Case
from ..._core.errors import Error
from ..._jit.case import label
from ..._jit.cases import cases_of
from ..._jit.kernel import Kernel
from ..._jit.pool import Pool
from ..testing.lanes import Lane, Skipped, open_lanes, run_test
from ..testing.trial import Trial
from . import sources
from .tables import Cell, print_table, progress
from .terminal import show, tell

type _Outcome = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
    sources.add_shapes(parser)


def run(arguments: argparse.Namespace) -> int:
    kernels = sources.kernels(arguments)
    chosen = sources.chosen_cases(kernels, arguments.shape, "tests")
    sources.check_target(arguments.target)
    lanes = open_lanes(arguments.device, arguments.tier)
    rows = _run_all(chosen, lanes, arguments.target)
    counts = Counter(outcome["status"] for row in rows for outcome in row["tiers"].values())
    report = {
        "device": lanes[-1].device.info.name,
        "results": rows,
        **{status: counts[status] for status in ("passed", "failed", "skipped")},
        "without_cases": [kernel._name for kernel in kernels if not cases_of(kernel)],
    }
    if arguments.json:
        show(json.dumps(report, indent=2))
    else:
        _print(report, lanes)
    return 1 if counts["failed"] else 0


def _run_all(
    chosen: list[tuple[Kernel, Case]], lanes: list[Lane], target: str | None
) -> list[dict[str, Any]]:
    """Lanes run side by side, since most of the time goes on the driver's compiles."""
    started: list[tuple[Kernel, Case, dict[str, Future[_Outcome]]]] = []
    with progress() as bar, contextlib.ExitStack() as stack:
        task = bar.add_task("testing", total=len(chosen) * len(lanes))
        pools = [stack.enter_context(Pool(1)) for _ in lanes]
        for pool in pools:  # They share locks, so all must stop before any is waited for.
            stack.callback(pool.stop)
        for kernel, case in chosen:
            trial: Trial | Error | MemoryError
            try:
                trial = Trial(kernel, case, target)
            except (Error, MemoryError) as error:
                trial = error
            futures = {}
            for lane, pool in zip(lanes, pools, strict=True):
                futures[lane.name] = pool.submit(_outcome, trial, lane)
                futures[lane.name].add_done_callback(lambda _: bar.advance(task))
            started.append((kernel, case, futures))
        return [
            {
                "kernel": kernel._name,
                "case": label(case),
                "tiers": {name: future.result() for name, future in futures.items()},
            }
            for kernel, case, futures in started
        ]


def _outcome(trial: Trial | Error | MemoryError, lane: Lane) -> _Outcome:
    if not isinstance(trial, Trial):
        return {"status": "failed", "reason": str(trial)}
    try:
        result = run_test(trial, lane)
    except (Error, MemoryError) as error:
        return {"status": "failed", "reason": str(error)}
    if isinstance(result, Skipped):
        return {"status": "skipped", "reason": result.reason}
    return {
        "status": "passed",
        "tier": result.variant.tier,
        "variant": str(result.variant),
        "error_over_tolerance": result.error,
    }


def _print(report: dict[str, Any], lanes: list[Lane]) -> None:
    rows = report["results"]
    show(report["device"])
    print_table(
        ["Kernel", "Case", *(lane.name for lane in lanes)],
        ([row["kernel"], row["case"], *map(_cell, row["tiers"].values())] for row in rows),
    )
    show("A pass shows the tier of the variant that ran, and its error over the tolerance.")
    for row in rows:
        lanes_of: dict[tuple[str, str], list[str]] = {}
        for name, outcome in row["tiers"].items():
            if "reason" in outcome:
                lanes_of.setdefault((outcome["status"], outcome["reason"]), []).append(name)
        for (status, reason), names in lanes_of.items():
            show(f"\n{row['kernel']} {row['case']} {status} on {', '.join(names)}:\n{reason}")
    if report["without_cases"]:
        tell(f"without cases: {', '.join(report['without_cases'])}")
    show(f"\n{report['passed']} passed, {report['failed']} failed, {report['skipped']} skipped")


def _cell(outcome: _Outcome) -> Cell:
    if outcome["status"] == "passed":
        return f"{outcome['tier']} {outcome['error_over_tolerance']:.2f}", "green"
    return ("FAILED", "bold red") if outcome["status"] == "failed" else ("skipped", "yellow")
