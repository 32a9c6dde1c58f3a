"""Search for the fastest variants at some shapes, and write them to a tuning file."""

import argparse
import fcntl
import itertools
import json
import math
import os
from pathlib import Path

from ... import _compiler
from ..._core.cases import Case
from ..._core.definition import Definition
from ..._core.errors import ArgumentError, DeviceError
from ..._jit.case import label, parse_case
from ..._jit.cases import cases_of, shaped
from ..._jit.kernel import Kernel
from ..._jit.pool import Pool
from ..._jit.tuning import Tunings, home_of
from ..._runtime.device import Device
from ..._runtime.launch import BoundCall
from ..bench.ceilings import Ceilings
from ..bench.row import check_quick_enough
from ..tuner.file import read_tables, text_of
from ..tuner.lookup import supersedes
from ..tuner.problems import Memory, Problem, problem_of
from ..tuner.schedule import SCHEDULE
from ..tuner.space import TIER
from ..tuner.stopwatch import Stopwatch
from ..tuner.table import TOLERANCE, Table
from ..tuner.trials import WRONG, Rig
from ..tuner.tuner import Options, Outcome, Tuner
from . import sources, tune_report
from .build import _processor_count
from .files import check_outputs, is_stream, write_atomically
from .inputs import inputs_of, noting_opened
from .terminal import show, tell

_BUDGET_SECONDS = 45.0
_EXHAUSTIVE_CHOICES = "threads,prefetch"
_MAX_SHAPES = 4096
_FEW_FLOPS = 1e9
"""Any CPU does these in time, so its rate need not be measured."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
    add = parser.add_argument
    add(
        "--shape",
        action="append",
        help="such as M=1:16:512,N=4096,T=f16, for every combination; may be repeated; "
        "by default, each kernel's benchmarks",
    )
    add("--budget", type=float, metavar="SECONDS", help=f"in all (default {_BUDGET_SECONDS:g})")
    add(
        "--tolerance",
        type=float,
        default=100 * TOLERANCE,
        metavar="PERCENT",
        help="how much slower than its best a shape may run, to save variants (default 3)",
    )
    add("--choices", metavar="NAMES", help=f"vary only these of {','.join([*SCHEDULE, TIER])}")
    add(
        "--exhaustive",
        action="store_true",
        help=f"time every combination of the Tune values and the choices ({_EXHAUSTIVE_CHOICES})",
    )
    add("--resume", action="store_true", help="go on from the timings of the last such run")
    add("--replace", action="store_true", help="forget the shapes of earlier tables")
    add("-o", "--output", type=Path, help="the tuning file; by default, one beside each source")
    add("--dry-run", action="store_true", help="write no tuning file")
    add("-j", "--jobs", type=int, help="how many compiles run at once; by default, one a processor")


def run(arguments: argparse.Namespace) -> int:
    options = _options(arguments)
    with noting_opened() as opened:
        calls = _calls(sources.kernels(arguments), arguments.shape or [])
    output: Path | None = arguments.output

    def path_of(kernel: Definition) -> Path:
        return output or home_of(kernel)

    # It reads tuning files in order to add to them, so those are no inputs to protect.
    inputs = inputs_of(arguments.files, [arguments.target], Tunings(""), opened)
    for path in {path_of(kernel._definition) for kernel, _ in calls}:
        if output or path.parent.exists():
            check_outputs({"the tuning file": path}, inputs)
            if is_stream(path):
                raise ArgumentError(f"cannot add tables to {path}: it is not a plain file")
        read_tables(path)  # One that cannot be read must not be overwritten.

    device = _open_device(arguments)
    target = device.info.target_json
    if not (family := _compiler.family_of(target.encode())):
        raise DeviceError(f"{device.info.name} reports no vendor, so it has no family")
    outcomes: list[tuple[Outcome, Path | None]] = []

    def finished(outcome: Outcome) -> None:
        path = None if arguments.dry_run else path_of(outcome.kernel)
        if path:
            _store(outcome.table, outcome.kernel, path)
        outcomes.append((outcome, path))
        if not arguments.json:
            progress.show(tune_report.summary(outcome, path))

    def stored(kernel: Definition) -> list[Table]:
        return read_tables(path_of(kernel))

    jobs = arguments.jobs or _processor_count()
    try:
        with Pool(jobs) as pool, device, tune_report.Progress(options.budget) as progress:
            named = str(output) if output and output.exists() else None
            tunings = Tunings(named, progress.warn, may_be_unused=True)
            rig = Rig(device, target, pool, jobs, Stopwatch(device), tunings)
            memory = Memory(device)
            problems = [problem_of(kernel, case, memory) for kernel, case in calls]
            if device.info.type == "cpu":
                _refuse_slow_calls(problems, device)
            Tuner(rig, *family, options, stored, progress.update).run(problems, finished)
    except KeyboardInterrupt:
        tell("iron tune: interrupted; add --resume to go on from here")
        raise
    if arguments.json:
        results = [tune_report.as_json(outcome, path) for outcome, path in outcomes]
        show(json.dumps({"device": device.info.name, "results": results}, indent=2))
    wrong = sum(why.kind == WRONG for outcome, _ in outcomes for why in outcome.rejected.values())
    if wrong:
        tell(f"iron tune: warning: left out {wrong} with wrong answers")
    return 0


def _options(arguments: argparse.Namespace) -> Options:
    for flag, least in (("budget", 0), ("tolerance", 0), ("jobs", 1)):
        if (value := getattr(arguments, flag)) is not None and not least <= value < math.inf:
            raise ArgumentError(f"--{flag} must be a number from {least}, not {value}")
    if arguments.tolerance >= 100:  # A table keeps no time that is twice the best.
        raise ArgumentError(f"--tolerance must be under 100 percent, not {arguments.tolerance:g}")
    budget, text = arguments.budget, arguments.choices
    if budget is None:
        budget = math.inf if arguments.exhaustive else _BUDGET_SECONDS
    if text is None and arguments.exhaustive:
        text = _EXHAUSTIVE_CHOICES
    choices = None if text is None else text.replace(",", " ").split()
    for name in choices or ():
        if name not in (known := [*SCHEDULE, TIER]):
            raise ArgumentError(f"there is no choice {name}; there are {', '.join(known)}")
    tolerance = arguments.tolerance / 100
    return Options(
        budget, tolerance, choices, arguments.exhaustive, arguments.resume, arguments.replace
    )


def _open_device(arguments: argparse.Namespace) -> Device:
    """Only this device can be timed, so a target just holds it to what that target has."""
    if arguments.target in (None, "native", "vulkan"):
        return sources.open_device(arguments)
    return Device(arguments.device, tier=arguments.tier, profile=arguments.target)


def _refuse_slow_calls(problems: list[Problem], device: Device) -> None:
    """The defaults run whatever the budget, so a budget would not save the user."""
    ceilings = Ceilings(device, warm_up=0)
    for problem in problems:
        name = problem.kernel._name
        bundle, arguments = problem.kernel._prepare(**problem.arguments)
        cost = BoundCall(bundle, name, arguments).select().cost
        if cost and cost.flops > _FEW_FLOPS:
            seconds = cost.flops / ceilings.compute(None)[1]
            check_quick_enough(device, f"a launch of {name} at {label(problem.shape)}", seconds)


def _calls(kernels: list[Kernel], texts: list[str]) -> list[tuple[Kernel, Case]]:
    """A shape goes to each kernel that has all that it names."""
    calls: list[tuple[Kernel, Case]] = []
    for shape in (shape for text in texts for shape in _grid(text)):
        count, refusals = len(calls), []
        for kernel in kernels:
            try:
                calls.append((kernel, shaped(kernel, shape)))
            except ArgumentError as error:
                refusals.append(error)
        if len(calls) == count:
            raise refusals[0]
    for kernel in () if texts else kernels:
        declared = cases_of(kernel)
        calls += [(kernel, case) for case in (declared.benchmarks if declared else ())]
    if not calls:
        raise ArgumentError(
            "there are no benchmarks to tune; give shapes, as in --shape M=512,N=64"
        )
    return calls


def _grid(text: str) -> list[Case]:
    items = [item.partition("=") for item in text.split(",")]
    lists = [[name + sign + value for value in values.split(":")] for name, sign, values in items]
    if (count := math.prod(map(len, lists))) > _MAX_SHAPES:
        raise ArgumentError(f"{text!r} makes {count} shapes; the limit is {_MAX_SHAPES}")
    return [parse_case(",".join(row)) for row in itertools.product(*lists)]


def _store(table: Table, kernel: Definition, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # Another run may be adding a table of its own.
        others = [old for old in read_tables(path) if not supersedes(table, old, kernel)]
        write_atomically({path: text_of([*others, table]).encode()})
    finally:
        os.close(folder)
