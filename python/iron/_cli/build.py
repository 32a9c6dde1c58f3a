"""Compile a Python file's exports, or else all its kernels, into a bundle."""

import argparse
import os
import secrets
import sys
import traceback
from pathlib import Path
from types import ModuleType

from .._device import current_device
from .._errors import ArgumentError, CompileError
from .._export import exports_of
from .._frontend.definition import Definition
from .._kernel import Kernel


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


def run(arguments: argparse.Namespace) -> int:
    # Imported late, so that the other commands do not load the compiler.
    from .._frontend.compile import compile_bundle, emit_ir, every_instance

    _check_paths(arguments.file, arguments.output)
    try:
        instances = every_instance(_load_kernels(arguments.file))
        if arguments.emit_ir:
            data = emit_ir(instances).encode()
        else:
            targets = [*map(_resolved, arguments.target or ["vulkan"])]
            data = compile_bundle(instances, targets, lambda text: print(text, file=sys.stderr))
    except CompileError as error:
        if not error._spans:
            raise
        print(error, file=sys.stderr)
        return 1
    _write_atomically(arguments.output, data)
    return 0


def _check_paths(source: Path, output: Path) -> None:
    """Before the build, so that a slip costs no wait."""
    if not source.is_file():
        raise ArgumentError(f"there is no file {source}")
    if not output.parent.is_dir():
        raise ArgumentError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and not output.is_file():
        raise ArgumentError(f"cannot write {output}: it is not a plain file")
    if output.exists() and output.samefile(source):
        raise ArgumentError(f"the output would overwrite the source, {source}")


def _resolved(target: str) -> str:
    return current_device().info.target_json if target == "native" else target


def _load_kernels(path: Path) -> list[Definition]:
    """The file's exports or, if it has none, the kernels that it defines and names."""
    names = vars(_run_file(path))
    own = (v for v in names.values() if isinstance(v, Kernel) and v._source.file == str(path))
    kernels: dict[str, Definition] = {}
    for kernel in exports_of(names) or (kernel._definition for kernel in own):
        if kernels.setdefault(kernel.name, kernel) is not kernel:
            raise CompileError(
                f"{path} has two kernels named {kernel.name}",
                'iron.export(kernel, name="...") gives an entry another name',
            )
    if not kernels:
        raise CompileError(f"{path} defines no function with @iron.kernel, and exports none")
    return list(kernels.values())


def _run_file(path: Path) -> ModuleType:
    """Runs it as an import would, so its `__main__` block is skipped and its neighbours found."""
    module = sys.modules["__iron_build__"] = ModuleType("__iron_build__")
    module.__file__ = str(path)
    sys.path.insert(0, str(path.resolve().parent))
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        if isinstance(error, CompileError) and error._spans:
            raise
        report = traceback.TracebackException.from_exception(error)
        package = str(Path(__file__).parents[1]) + os.sep
        report.stack[:] = [
            frame for frame in report.stack if not frame.filename.startswith(package)
        ]
        raise CompileError(f"cannot run {path}\n{''.join(report.format()).rstrip()}") from None
    return module


def _write_atomically(path: Path, data: bytes) -> None:
    path = path.resolve()
    partial = path.with_name(f".iron-{secrets.token_hex(8)}.tmp")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
