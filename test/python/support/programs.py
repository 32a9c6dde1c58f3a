"""Iron's programs, and C programs linked to its runtime, from a checkout or from the wheel."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import iron
import processes
from iron._runtime.launch import Bundle
from iron._tools.cli import main
from manifest_schema import violations

_IS_WHEEL = any(Path(iron.__file__).parents[1].glob("iron_vulkan-*.dist-info"))
_LIBRARIES = Path(iron.__file__).parents[2] / "lib"


def build(*arguments, **settings):
    return processes.run(sys.executable, "-m", "iron", "build", *arguments, **settings)


def build_source(folder, source, *flags):
    """Builds in this process, and returns the bundle's path."""
    (folder / "k.py").write_text(source)
    path = folder / "k.vkpack"
    assert main(["build", str(folder / "k.py"), "-o", str(path), *map(str, flags)]) == 0
    assert violations(Bundle(path).manifest) == []
    return path


def tool(name):
    """A program from the build tree or, as the wheel installs them, from beside Python."""
    return shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)


def checkout_tool(name):
    """A program that a checkout always builds, but the wheel leaves out."""
    if _IS_WHEEL:
        pytest.skip(f"{name} is not in the wheel")
    return name


def link_main(folder, compiler="CC", flags=("-std=c99",)):
    """Compiles the folder's main.c with the compiler that a variable names. Returns the program."""
    if _IS_WHEEL:
        pytest.skip("the library is not linked from the wheel")
    result = processes.run(
        *[os.environ[compiler], *flags, "-Wall", "-Werror", "main.c", "-o", compiler],
        *["-I", processes.ROOT / "runtime" / "include", "-L", _LIBRARIES, "-lironrt"],
        f"-Wl,-rpath,{_LIBRARIES}",
        cwd=folder,
    )
    assert result.returncode == 0, result.stderr
    return folder / compiler
