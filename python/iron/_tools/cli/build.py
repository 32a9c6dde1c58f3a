"""Compile a Python file's exports, or else all its kernels, into a bundle."""

import argparse
import dataclasses
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from ..._compiler import Compression
from ..._core.definition import Definition
from ..._core.errors import ArgumentError
from ..._core.format_names import FormatNames
from ..._core.formats import Format
from ..._core.precision import EXACT, FAST, PRECISION
from ..._ir.program import Program, with_program
from ..._jit.compile import Linker, emit_ir, in_one_batch
from ..._jit.tuning import Tunings
from ..._runtime.launch import Bundle
from ...quant._repack import repack_entry
from .build_size import MAX_COMPILES, sized_instances
from .depfile import depfile
from .files import check_outputs, write_atomically
from .header import c_header
from .inputs import inputs_of, noting_opened
from .loading import load_kernels
from .progress import ProgressBar
from .sources import count_devices, resolved_target
from .terminal import tell, warn

_MAX_JOBS = 1024


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a Python file, which is run to find its kernels")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .vkpack to write")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--target",
        action="append",
        help="vulkan (the default), native, a built-in profile or a device report; may be repeated",
    )
    kind.add_argument(
        "--emit-ir", action="store_true", help="write the text that iron-compile takes instead"
    )
    parser.add_argument(
        "--tuning", metavar="FILE", help='a tuning file to look in first, or "" to use none at all'
    )
    parser.add_argument(
        "--precision",
        choices=(EXACT, FAST),
        default=EXACT,
        help='fast adds the variants that calls with precision="fast" get',
    )
    parser.add_argument(
        "--pack-modules",
        action=argparse.BooleanOptionalAction,
        help="store modules several times smaller, in a form that spirv-dis cannot read",
    )
    parser.add_argument("--header", type=Path, help="also write a C header of launch functions")
    parser.add_argument("--embed", action="store_true", help="put the bundle in the header too")
    parser.add_argument(
        "--depfile", type=Path, help="also write the files that were read, for Make or Ninja"
    )
    parser.add_argument(
        "--max-compiles",
        type=int,
        default=MAX_COMPILES,
        metavar="N",
        help=f"refuse a build of more kernels, times targets, than this (default {MAX_COMPILES})",
    )
    parser.add_argument(
        "-j", "--jobs", type=int, help="how many compiles run at once; by default, one a processor"
    )


def run(arguments: argparse.Namespace) -> int:
    _check_options(arguments)
    warnings: list[str] = []
    tunings = Tunings(arguments.tuning, lambda text: warnings.append(f"warning: {text}"))
    try:
        with noting_opened() as opened:
            entries = [
                _at_precision(kernel._definition, arguments.precision)
                for kernel in load_kernels(arguments.file)
            ]
            entries += _repack_entries(entries)
            _checked_depfile(arguments, tunings, opened)  # So that a slip costs no wait.
            if arguments.emit_ir:
                files = {arguments.output: _ir_of(entries, arguments.max_compiles)}
            else:
                bundle = _bundle_of(entries, arguments, tunings, warnings.append)
                files = _files_of(bundle, entries, arguments)
    finally:
        for warning in dict.fromkeys(warnings):
            tell(warning)
    # A kernel's body may have read more.
    write_atomically(files | _checked_depfile(arguments, tunings, opened))
    return 0


def _checked_depfile(
    arguments: argparse.Namespace, tunings: Tunings, opened: Iterable[Path]
) -> dict[Path, bytes]:
    """The depfile, if one is wanted, once no output clashes with what has been read so far."""
    inputs = inputs_of([arguments.file], arguments.target or [], tunings, opened)
    check_outputs(_outputs(arguments), inputs)
    if not (path := arguments.depfile):
        return {}
    return {path: depfile(path, arguments.output, (each for _, each in inputs))}


def _outputs(arguments: argparse.Namespace) -> dict[str, Path | None]:
    return {
        "the IR" if arguments.emit_ir else "the bundle": arguments.output,
        "the header": arguments.header,
        "the depfile": arguments.depfile,
    }


def _at_precision(entry: Definition, precision: str) -> Definition:
    """An export that names its precisions keeps them."""
    if entry.signature.precisions:
        return entry
    return dataclasses.replace(entry, signature=entry.signature.narrowed({PRECISION: (precision,)}))


def _repack_entries(entries: Sequence[Definition]) -> list[Definition]:
    """A caller in C needs one to make a tensor of each format that the entries read."""
    names = FormatNames()
    for entry in entries:
        read = [tensor for tensor in entry.signature.tensors.values() if tensor._role != "out"]
        for settings in entry.signature.settings():
            dtypes = (tensor._dtype_at(settings) for tensor in read)
            names.add(dtype for dtype in dtypes if isinstance(dtype, Format))
    repacks = (repack_entry(format)._definition for format in names.formats if format.repack)
    return [repack for repack in repacks if all(repack.name != entry.name for entry in entries)]


def _ir_of(entries: Sequence[Definition], limit: int) -> bytes:
    def emit(program: Program) -> str:
        instances, is_large = sized_instances(program, entries, 0, limit)
        with closing(ProgressBar(is_large)) as bar:
            return emit_ir(instances, bar.update)

    return with_program(emit).encode()


def _bundle_of(
    entries: Sequence[Definition],
    arguments: argparse.Namespace,
    tunings: Tunings,
    warn: Callable[[str], object],
) -> bytes:
    targets = [*map(resolved_target, arguments.target or ["vulkan"])]
    devices, jobs = count_devices(targets), min(arguments.jobs or _processor_count(), _MAX_JOBS)

    def link(program: Program) -> bytes:
        instances, is_large = sized_instances(program, entries, devices, arguments.max_compiles)
        linker = Linker(in_one_batch(instances), targets, tunings, warn, jobs=jobs)
        with closing(ProgressBar(is_large)) as bar:
            linker.compile_all(bar.update)
        return linker.bundle(Compression.PACKS if arguments.pack_modules else Compression.DEFLATE)

    return with_program(link)


def _files_of(
    bundle: bytes, entries: Sequence[Definition], arguments: argparse.Namespace
) -> dict[Path, bytes]:
    loaded = Bundle(bundle)  # It is then known to be within the runtime's limits.
    files = {arguments.output: bundle}
    if header := arguments.header:
        embedded = bundle if arguments.embed else None
        fast = [entry.name for entry in entries if FAST in entry.signature.precisions]
        files[header] = c_header(header.stem, loaded.manifest, embedded, fast).encode()
    return files


def _processor_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _check_options(arguments: argparse.Namespace) -> None:
    if arguments.jobs is not None and arguments.jobs < 1:
        raise ArgumentError(f"--jobs must be at least 1, not {arguments.jobs}")
    if arguments.embed and not arguments.header:
        raise ArgumentError("--embed needs --header")
    if arguments.header and arguments.emit_ir:
        raise ArgumentError("--header describes a bundle, and --emit-ir writes none")
    if arguments.tuning is not None and arguments.emit_ir:
        warn(f"{arguments.tuning or '--tuning'} has no effect on the IR; give it to iron-compile")
    check_outputs(_outputs(arguments), [("the source", arguments.file)])
