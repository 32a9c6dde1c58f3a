"""Runs code in a fresh process, for settings that a driver reads only once."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
DATA = ROOT / "test" / "python" / "data"
"""Files that releases wrote, which every later one must read."""

_CALL = """
import pathlib, pickle, sys
exchange = pathlib.Path(sys.argv[1])
sys.path[:0] = sys.argv[2:]
function, arguments = pickle.loads(exchange.read_bytes())
exchange.write_bytes(pickle.dumps(function(*arguments)))
"""


def run(*command, subgroup_width=None, cwd=None, **environment):
    """Runs a command and captures its text. Other keywords set variables; None removes one."""
    if subgroup_width is not None:
        environment["LP_NATIVE_VECTOR_WIDTH"] = 32 * subgroup_width
    merged = {**os.environ, **environment}
    return subprocess.run(
        command,
        env={name: str(value) for name, value in merged.items() if value is not None},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )


def call(function, *arguments, **settings):
    """Returns `function(*arguments)` from a new Python, with `run`'s settings.

    The function must be at the top of its module, and its arguments and result must pickle.
    """
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(pickle.dumps((function, arguments)))
        result = run(sys.executable, "-c", _CALL, exchange, *sys.path, **settings)
        assert result.returncode == 0, f"exit status {result.returncode}\n{result.stderr}"
        return pickle.loads(exchange.read_bytes())
