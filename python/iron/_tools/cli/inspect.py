"""Show which variant of a kernel or of a bundle's entry runs, and why."""

import argparse
import json
import zipfile
from collections.abc import Collection
from pathlib import Path

from ..._core.advice import suggestion
from ..._core.cases import Case
from ..._core.errors import ArgumentError, DeviceError
from ..._jit.case import names_of, parse_case
from ..._runtime.device import Device
from ..inspect import reports
from ..inspect.calls import Json, filled, names_in
from ..inspect.reports import Archive, Profile
from . import inspect_details, inspect_summary, sources
from .tables import progress
from .terminal import show, tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
    add = parser.add_argument
    add("--shape", help="the call to choose for, such as M=511,N=4096,T=f16")
    add(
        "--after",
        action="append",
        default=[],
        metavar="PASS",
        help="print the IR after this pass, or before all for `input`; may be repeated",
    )
    add("--spirv", action="store_true", help="print the chosen module's disassembly")
    add("-v", "--verbose", action="store_true", help="also list every variant, rule and remark")


def run(arguments: argparse.Namespace) -> int:
    shape = {} if arguments.shape is None else parse_case(arguments.shape)
    bundles = [path for path in arguments.files if _is_bundle(path)]
    if bundles and len(bundles) < len(arguments.files):
        raise ArgumentError("give either bundles or Python files, not both")
    if bundles:
        report = {"bundles": _bundle_reports(bundles, shape, arguments)}
    else:
        report = {"kernels": _kernel_reports(shape, arguments)}
    if arguments.json:
        show(json.dumps(report, indent=2))
    elif arguments.verbose:
        inspect_details.show(report)
    else:
        inspect_summary.show(report, has_dumps=bool(arguments.after or arguments.spirv))
    return int(any(kernel["variant"] is None for kernel in report.get("kernels", ())))


def _is_bundle(path: Path) -> bool:
    return path.suffix == ".vkpack" or (path.is_file() and zipfile.is_zipfile(path))


def _chooser(arguments: argparse.Namespace) -> Device | Profile:
    if arguments.target in (None, "native"):
        return sources.open_device(arguments)
    if arguments.device is not None:
        raise ArgumentError("--target stands in for a device, so it cannot go with --device")
    if arguments.target == "vulkan":
        raise ArgumentError("vulkan is many profiles; name one, such as nvidia or floor")
    return Profile(arguments.target, arguments.tier)


def _kernel_reports(shape: Case, arguments: argparse.Namespace) -> list[Json]:
    kernels = sources.kernels(arguments)
    names = [names_of(kernel._definition.signature) for kernel in kernels]
    _check_names(shape, [name for own in names for name in own])
    chooser = _chooser(arguments)
    asked = arguments.after, arguments.spirv
    with progress() as bar:
        work = bar.track(zip(kernels, names, strict=True), len(kernels), description="compiling")
        return [reports.kernel_report(k, _part(shape, own), chooser, *asked) for k, own in work]


def _bundle_reports(paths: list[Path], shape: Case, arguments: argparse.Namespace) -> list[Json]:
    if arguments.after:
        raise ArgumentError("a bundle holds no IR; --after needs the kernel's Python file")
    archives = [reports.open_archive(path) for path in paths]
    entries = [entry for archive in archives for entry in archive.entries.values()]
    if arguments.filter:
        names = [entry["name"] for entry in entries]
        kept = {n for each in arguments.filter for n in sources.matching(names, each, "entry")}
        entries = [entry for entry in entries if entry["name"] in kept]
    _check_names(shape, [name for e in entries if not e.get("private") for name in names_in(e)])
    chooser = _optional_chooser(arguments)
    wanted = {entry["name"] for entry in entries}
    return [
        {
            "file": str(path),
            "bytes": archive.size,
            "formats": archive.formats,
            "entries": [
                _entry_report(archive, name, shape, chooser, arguments.spirv)
                for name in archive.entries
                if name in wanted
            ],
        }
        for path, archive in zip(paths, archives, strict=True)
    ]


def _optional_chooser(arguments: argparse.Namespace) -> Device | Profile | None:
    """A machine with no driver can still list a bundle."""
    try:
        return _chooser(arguments)
    except DeviceError as error:
        asked = arguments.target, arguments.device, arguments.tier, arguments.shape, arguments.spirv
        if any(asked):
            raise
        tell(f"iron inspect: no variant is chosen without --target: {error}")
        return None


def _entry_report(
    archive: Archive, name: str, shape: Case, chooser: Device | Profile | None, spirv: bool
) -> Json:
    report = reports.entry_report(archive, name)
    if chooser is None or report["private"]:
        return report
    case = _part(shape, names_in(report))
    try:
        choice = reports.choice_report(archive, name, case, chooser, spirv)
    except ArgumentError as error:
        if case or not str(error).startswith(f"{name}: "):
            raise
        # One entry that refuses the made-up sizes should not hide the others.
        choice = reports.refusal(filled(report, {}), f"{error}\n  --shape gives other sizes")
    return report | {"choice": choice}


def _part(shape: Case, names: Collection[str]) -> Case:
    return {name: value for name, value in shape.items() if name in names}


def _check_names(shape: Case, names: list[str]) -> None:
    for name in shape:
        if name not in names:
            known = [*dict.fromkeys(names)]
            notes = [*suggestion(name, known), f"it may set {', '.join(known) or 'nothing'}"]
            raise ArgumentError(f"--shape sets {name}, which nothing here has; {'; '.join(notes)}")
