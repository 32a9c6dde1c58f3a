"""Compile a Python file's exports, or else all its kernels, into a bundle."""

import argparse
import dataclasses
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from ... import _ironrt
from ..._core.definition import Definition
from ..._core.errors import ArgumentError, CompileError
from ..._core.format_names import FormatNames
from ..._core.formats import Format
from ..._core.precision import EXACT, FAST, PRECISION
from ..._ir.instance import every_instance
from ..._jit.module_packs import with_packs
from ..._jit.packing import Contents, pack
from ..._jit.tuning.lookup import Tunings
from ..._op.linker import Linker
from ...quant._repack import repack_entry
from .build_size import MAX_COMPILES, announce_size
from .depfile import depfile
from .files import check_outputs, write_atomically
from .header import c_header
from .inputs import inputs_of, noting_opened
from .loading import load_kernels
from .progress import ProgressBar
from .sources import resolved_target
from .terminal import tell, warn

_MOST_UNPACKED_BYTES = 4_000_000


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
        help="store modules about ten times smaller, in a form that spirv-dis cannot read; by "
        "default, if the bundle has quantised formats and would be over 4 MB",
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
                contents = _compile(entries, arguments, tunings, warnings.append)
                files = _files_of(contents, entries, arguments)
    finally:
        for warning in warnings:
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


def _refuse_ops(entries: Iterable[Definition]) -> None:
    for entry in entries:
        if entry.is_op:
            raise CompileError(
                f"{entry.name} is an op, and an op has no IR: it is compiled into the manifest",
                "for the IR of the kernels that it calls, build a file that exports only those",
            )._at(entry.source.span(entry.source.definition))


def _ir_of(entries: Sequence[Definition], limit: int) -> bytes:
    # Imported late, so that the other commands do not load the compiler.
    from ..._jit.compile import emit_ir

    _refuse_ops(entries)
    with closing(ProgressBar(announce_size(entries, None, limit))) as bar:
        return emit_ir(every_instance(entries), bar.update).encode()


def _compile(
    entries: Sequence[Definition],
    arguments: argparse.Namespace,
    tunings: Tunings,
    note: Callable[[str], object],
) -> Contents:
    from ..._jit.compile import compile_parts
    from ..._jit.tuning.variants import adding_tuned

    targets = [*map(resolved_target, arguments.target or ["vulkan"])]
    jobs = arguments.jobs or _processor_count()
    is_large = announce_size(entries, targets, arguments.max_compiles)
    linker = Linker(targets, tunings, portable=True)
    for entry in entries:
        linker.add_entry(entry)
    finish = adding_tuned(tunings, targets)
    with closing(ProgressBar(is_large)) as bar:
        parts = compile_parts(linker.instances, targets, note, jobs, bar.update, finish)
    tunings.check_used()
    return linker.link(parts)


def _files_of(
    contents: Contents, entries: Sequence[Definition], arguments: argparse.Namespace
) -> dict[Path, bytes]:
    bundle = b"" if arguments.pack_modules else pack(contents)
    is_large = "formats" in contents.manifest and len(bundle) > _MOST_UNPACKED_BYTES
    if is_large if arguments.pack_modules is None else arguments.pack_modules:
        bundle = pack(with_packs(contents))
    # The parts together may be past a limit that each is within.
    _ironrt.Bundle.load_memory(bundle)
    files = {arguments.output: bundle}
    if header := arguments.header:
        embedded = bundle if arguments.embed else None
        fast = [entry.name for entry in entries if FAST in entry.signature.precisions]
        files[header] = c_header(header.stem, contents.manifest, embedded, fast).encode()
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
    if arguments.tuning and arguments.emit_ir:
        warn(f"{arguments.tuning} has no effect, since the IR holds no tuned variants")
    check_outputs(_outputs(arguments), [("the source", arguments.file)])
