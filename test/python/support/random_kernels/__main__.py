"""The worker of utils/fuzz_kernels.py, which a crash may take down.

It reads requests as JSON lines, and answers each with the source that it is about to run, and then
with the outcome. The environment sets the lane.
"""

import json
import os
import sys
import tempfile
import traceback
from pathlib import Path

import iron
from iron._runtime.device import current_device
from iron._runtime.launch import last_variant

from .compare import Case
from .kernels import generate


def outcome(path):
    stage = "interpreter"
    try:
        case = Case(path)
        expected = case.interpret()
        stage = "error"
        differences = case.differences(expected, case.run())
    except iron.Error as error:
        return {"kind": stage, "detail": str(error)}
    except Exception:
        return {"kind": stage, "detail": traceback.format_exc()}
    return {
        "kind": "mismatch" if differences else "",
        "detail": "\n".join(differences),
        "tier": last_variant().tier,
    }


def main():
    # Drivers and layers print too, so answers get the standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    has_int64 = "shaderInt64" in json.loads(current_device().info.target_json)["features"]
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
        for count, line in enumerate(sys.stdin):
            request = json.loads(line)
            source = request.get("source") or generate(request["seed"], has_int64=has_int64)
            print(json.dumps(source), file=answers)
            path = Path(folder, f"kernel_{count}.py")
            path.write_text(source)
            print(json.dumps(outcome(path)), file=answers)


main()
