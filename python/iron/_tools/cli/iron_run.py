"""The wheel's `iron-run` command. The program sits in the package, beside its libraries."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parents[2] / "iron-run"
    os.execv(program, ["iron-run", *sys.argv[1:]])
