"""Runs an author's file, and finds its kernels."""

import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

from ..._core.errors import ArgumentError, CompileError
from ..._jit.export import exports_of
from ..._jit.kernel import Kernel


def load_kernels(path: Path) -> list[Kernel]:
    """The file's exports or, if it has none, the kernels that it defines and names."""
    if not path.is_file():
        raise ArgumentError(f"there is no file {path}")
    if path.suffix == ".vkpack":
        raise ArgumentError(f"{path} is a bundle; give the Python file that it was built from")
    if path.suffix == ".mlir":
        raise ArgumentError(f"{path} is MLIR, which iron-compile builds; give a Python file")
    names = vars(_run_file(path))
    own = (v for v in names.values() if isinstance(v, Kernel) and v._source.file == str(path))
    found: dict[str, Kernel] = {}
    for kernel in exports_of(names) or own:
        if found.setdefault(kernel._name, kernel) is not kernel:
            raise CompileError(
                f"{path} has two kernels named {kernel._name}",
                'iron.export(kernel, name="...") gives an entry another name',
            )
    if not found:
        raise CompileError(f"{path} defines no function with @iron.kernel, and exports none")
    return list(found.values())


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
        package = str(Path(__file__).parents[2]) + os.sep
        report.stack[:] = [
            frame for frame in report.stack if not frame.filename.startswith(package)
        ]
        raise CompileError(f"cannot run {path}\n{''.join(report.format()).rstrip()}") from None
    return module
