"""The flags that commands share, and the kernels, cases and device that they choose."""

import argparse
import fnmatch
import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ... import _compiler
from ..._core.cases import Case
from ..._core.errors import ArgumentError
from ..._jit.case import parse_case
from ..._jit.cases import cases_of, shaped
from ..._jit.kernel import Kernel
from ..._runtime.device import TIERS, Device, current_device
from .loading import load_kernels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="by default, the built-in library")
    add(
        "-k",
        "--filter",
        action="append",
        metavar="NAME",
        help="only the kernels of this name or pattern, or else with it in theirs; may be repeated",
    )
    add(
        "--target",
        help="what to compile for: native (the default), vulkan, a profile or a device report",
    )
    add("--device", help="an index or part of a name, as IRON_DEVICE takes")
    add("--tier", choices=TIERS, help="the highest tier to use")
    add("--json", action="store_true", help="print JSON instead of tables")


def kernels(arguments: argparse.Namespace) -> list[Kernel]:
    """Those of the files, or of the library, that pass the filter. There is at least one."""
    found = [kernel for path in arguments.files for kernel in load_kernels(path)] or _library()
    if not arguments.filter:
        return found
    names = [kernel._name for kernel in found]
    kept = {name for pattern in arguments.filter for name in matching(names, pattern, "kernel")}
    return [kernel for kernel in found if kernel._name in kept]


def matching(names: list[str], pattern: str, kind: str) -> list[str]:
    found = fnmatch.filter(names, pattern) or [name for name in names if pattern in name]
    if not found:
        raise ArgumentError(f"no {kind} matches {pattern!r}; there are {', '.join(names)}")
    return found


def add_shapes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        action="append",
        metavar="CASE",
        help="such as M=512,N=4096,T=f16, instead of the kernels' own cases; may be repeated",
    )


def chosen_cases(
    found: list[Kernel], shapes: list[str] | None, kind: Literal["tests", "benchmarks"]
) -> list[tuple[Kernel, Case]]:
    """Each kernel's own, or else each shape on the kernels that take it. There is at least one."""
    declared = [(kernel, own) for kernel in found if (own := cases_of(kernel))]
    chosen = [(k, case) for k, own in declared for case in getattr(own, kind) if not shapes]
    for shape in map(parse_case, shapes or ()):
        refusals = []
        for kernel, _ in declared:
            try:
                chosen.append((kernel, shaped(kernel, shape)))
            except ArgumentError as error:
                refusals.append(error)
        if refusals and len(refusals) == len(declared):
            raise refusals[0]
    if not chosen:
        names = ", ".join(kernel._name for kernel in found)
        advice = "give a --shape" if declared else "add them with @iron.cases"
        raise ArgumentError(f"there are no {kind} for {names}; {advice}")
    return chosen


def check_target(target: str | None) -> None:
    """So that a slip is one error, and not a failure of every case."""
    if target not in (None, "native"):
        count_devices([str(target)])


def count_devices(targets: Sequence[str]) -> int:
    try:
        return _compiler.count_devices([*map(os.fsencode, targets)])
    except RuntimeError as error:
        raise ArgumentError(str(error)) from None


def open_device(arguments: argparse.Namespace) -> Device:
    return Device(arguments.device, tier=arguments.tier)


def resolved_target(target: str | None) -> str:
    """As the compiler takes it. `native` and None are the current device."""
    return current_device().info.target_json if target in (None, "native") else str(target)


def _library() -> list[Kernel]:
    ops = importlib.import_module("iron.ops")
    return [entry for name in ops.__all__ if isinstance(entry := getattr(ops, name), Kernel)]
