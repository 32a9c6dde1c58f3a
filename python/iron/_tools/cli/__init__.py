"""The `iron` command.

Each subcommand is a module whose docstring is its help, with `add_arguments(parser)` and a
`run(arguments)` that returns the exit status.
"""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from ... import __version__
from ..._core.errors import ArgumentError, CompileError, Error
from ..._core.printable import printable
from . import bench, build, devices, inspect, test, tune
from .terminal import tell

_SUBCOMMANDS = {
    "build": build,
    "devices": devices,
    "inspect": inspect,
    "test": test,
    "bench": bench,
    "tune": tune,
}

_FAILED = 1
_WRONG_CALL = 2
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="iron", description="Compile GPU kernels for Vulkan devices.")
    parser.add_argument("--version", action="version", version=f"iron {__version__}")
    subparsers = parser.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")
    for name, module in _SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    try:
        return int(_SUBCOMMANDS[arguments.subcommand].run(arguments))
    except (Error, OSError) as error:
        shows_line = isinstance(error, CompileError) and error._spans
        prefix = "" if shows_line else f"iron {arguments.subcommand}: error: "
        tell(f"{prefix}{error}")
        return _WRONG_CALL if isinstance(error, ArgumentError) else _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
