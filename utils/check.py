"""Runs the linters and tests. Start it as `utils/run check [STEP...]`."""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from checkout import BUILD, ROOT, job_count, source_files

RUN = ROOT / "utils" / "run"


@dataclass(frozen=True)
class Step:
    commands: list[list[str | Path]]
    needs_build: bool = True
    is_default: bool = True


def all_steps(vendors_options: list[str]) -> dict[str, Step]:
    jobs = str(job_count())
    formatted = source_files(".c", ".cpp", ".h", ".hpp")
    sanitize: list[str | Path] = [sys.executable, ROOT / "utils" / "sanitize.py"]
    make_reference: list[str | Path] = [sys.executable, ROOT / "utils" / "make_reference.py"]
    check_vendors: list[str | Path] = [sys.executable, ROOT / "utils" / "check_vendors.py"]
    check_ggml: list[str | Path] = [sys.executable, ROOT / "utils" / "check_ggml.py"]
    lint_imports = ["lint-imports", "--no-logo", "--no-cache"]
    return {
        "clang-format": Step(
            [["clang-format", "--dry-run", "--Werror", *formatted]], needs_build=False
        ),
        "ruff": Step([["ruff", "check"], ["ruff", "format", "--check"]], needs_build=False),
        "mypy": Step([["mypy"]], needs_build=False),
        "layers": Step([["env", "PYTHONPATH=python", *lint_imports]], needs_build=False),
        "reference": Step([[*make_reference, "--check"]]),
        "lit": Step([["lit", "--succinct", "--verbose", "-j", jobs, BUILD / "test"]]),
        "gtest": Step([[BUILD / "bin" / "iron-runtime-tests", "--gtest_brief=1"]]),
        "pytest": Step([["pytest", "--quiet", "-n", jobs]]),
        "wheel": Step([[RUN, "wheel"], [sys.executable, ROOT / "utils" / "check_wheel.py"]]),
        "asan": Step([[*sanitize, "asan"]], needs_build=False),
        "fuzz": Step([[*sanitize, "fuzz"]], needs_build=False),
        "tsan": Step([[*sanitize, "tsan"]], needs_build=False),
        "ggml-sample": Step([[*check_ggml, "--sample"]]),
        "clang-tidy": Step([[sys.executable, ROOT / "utils" / "tidy.py"]]),
        "ggml": Step([check_ggml], is_default=False),
        "vendors": Step([[*check_vendors, *vendors_options]], is_default=False),
    }


def use_lavapipe() -> None:
    """Makes the result independent of this machine's GPU, its processor and the user's settings."""
    for name in list(os.environ):
        if name.startswith(("IRON_", "VK_")) and not name.startswith("IRON_TEST_"):
            del os.environ[name]
    vulkan = Path(os.environ["CONDA_PREFIX"], "share", "vulkan")
    os.environ["VK_DRIVER_FILES"] = str(next(vulkan.glob("icd.d/lvp_icd.*json")))
    os.environ["VK_LAYER_PATH"] = str(vulkan / "explicit_layer.d")
    os.environ["LP_NATIVE_VECTOR_WIDTH"] = "256"


def succeeds(command: list[str | Path]) -> bool:
    try:
        return subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL).returncode == 0
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return False


def main() -> int:
    words = sys.argv[1:]
    own_count = words.index("vendors") + 1 if "vendors" in words else len(words)
    steps = all_steps(words[own_count:])
    parser = argparse.ArgumentParser(
        prog="utils/run check",
        description="Lint and test Iron.",
        epilog="ggml and vendors run only when named. All that follows vendors is its options.",
    )
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"any of: {', '.join(steps)}")
    defaults = [name for name, step in steps.items() if step.is_default]
    names: list[str] = parser.parse_args(words[:own_count]).steps or defaults
    for name in names:
        if name not in steps:
            parser.error(f"there is no step {name!r}; the steps are {', '.join(steps)}")

    use_lavapipe()
    needs_build = any(steps[name].needs_build for name in names)
    if needs_build and not succeeds([RUN, "true"]):
        return 1

    summary = []
    all_passed = True
    for name in names:
        print(f"==> {name}", flush=True)
        start = time.monotonic()
        failures = sum(not succeeds(command) for command in steps[name].commands)
        all_passed &= not failures
        verdict = "FAILED" if failures else "passed"
        summary.append(f"{name:<14}{verdict}{time.monotonic() - start:7.1f} s")
    print("", *summary, sep="\n")
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
