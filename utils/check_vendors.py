"""Compiles the library with Mesa's compilers for AMD, Intel and Adreno, and fails on a spill."""

import argparse
import json
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import iron
from checkout import job_count
from debian_packages import SetupError
from iron._tools.cli.sources import matching
from vendors.calls import CALLS
from vendors.gpus import GPUS, Gpu
from vendors.install import installed_mesa
from vendors.mesa import DriverError, Mesa
from vendors.report import Result, print_results
from vendors.selection import Choice, choices


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="utils/run check vendors", description=__doc__)
    add = partial(parser.add_argument, action="append")
    add("--gpu", choices=GPUS, help="only this GPU; may be repeated")
    add("-k", "--filter", metavar="ENTRY", help="only the entries that match; may be repeated")
    add("--target", help="build for this profile in place of vulkan; may be repeated")
    parser.add_argument("--faults", action="store_true", help="list only the kernels that fail")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every row to a file")
    return parser.parse_args()


def compiled(mesa: Mesa, choice: Choice) -> Result:
    try:
        statistics = mesa.statistics(choice.gpu, choice.pipeline)
    except DriverError as error:
        return Result(choice, str(error))
    return Result(choice, choice.gpu.driver.figures(statistics))


def results_of(
    mesa: Mesa, gpus: Sequence[Gpu], entries: Sequence[str], targets: Sequence[str]
) -> list[Result]:
    results: list[Result] = []
    with ThreadPoolExecutor(job_count()) as pool:
        devices = dict(zip(gpus, pool.map(mesa.describe, gpus), strict=True))
        for done, entry in enumerate(entries):
            print(f"[{done + 1}/{len(entries)}] {entry}", file=sys.stderr)
            chosen = choices(entry, CALLS[entry], targets, devices)
            ordered = sorted(chosen, key=lambda each: (each.kernel, gpus.index(each.gpu)))
            results += pool.map(partial(compiled, mesa), ordered)
    return results


def check(options: argparse.Namespace) -> bool:
    patterns = options.filter or ["*"]
    entries = sorted({name for each in patterns for name in matching([*CALLS], each, "entry")})
    gpus = [gpu for name, gpu in GPUS.items() if name in (options.gpu or GPUS)]
    mesa = Mesa(installed_mesa())
    results = results_of(mesa, gpus, entries, options.target or ["vulkan"])
    failed = [result for result in results if result.faults()]
    if listed := failed if options.faults else results:
        print_results(listed)
    print(f"Mesa {mesa.version}: {len(failed)} of {len(results)} pipelines fail")
    if options.json:
        rows = [result.as_json() for result in results]
        options.json.write_text(json.dumps({"mesa": mesa.version, "rows": rows}, indent=1))
    return not failed


def main() -> int:
    try:
        return 0 if check(parse_options()) else 1
    except (SetupError, DriverError, iron.Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, iron.ArgumentError) else 1


if __name__ == "__main__":
    sys.exit(main())
