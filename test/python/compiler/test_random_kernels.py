"""Random kernels agree with the interpreter, and the script that runs many of them works."""

import sys

import pytest

import lanes
import processes
from iron._runtime.launch import last_variant
from random_kernels.compare import Case
from random_kernels.kernels import generate

LANES = (*lanes.TIERS, *lanes.WIDTHS, *lanes.UNROLLED)
SEEDS = range(60)


@lanes.on(*LANES)
def test_random_kernels_agree_with_the_interpreter(lane, tmp_path):
    tiers = set()
    for seed in SEEDS[LANES.index(lane) :: len(LANES)]:
        path = tmp_path / f"seed_{seed}.py"
        path.write_text(source := generate(seed, has_int64=lane != lanes.FLOOR))
        case = Case(path)
        assert not case.differences(case.interpret(), case.run()), source
        tiers.add(last_variant().tier)
    assert lane.tier in tiers
    assert lane.tier != "plain" or tiers == {"plain"}


def test_a_seed_gives_one_kernel():
    assert generate(5) == processes.call(generate, 5, PYTHONHASHSEED=1) != generate(6)


def test_a_difference_is_found_in_a_tensor_and_around_it(tmp_path):
    (tmp_path / "case.py").write_text(MODULE.format(before=""))
    case = Case(tmp_path / "case.py")
    expected, found = case.interpret(), case.interpret()
    assert not case.differences(expected, found)
    found["y"][0] += 1
    assert case.differences(expected, found) == ["the memory around y has changed"]
    found["y"] += 1
    assert case.differences(expected, found)[0].startswith("4 of the 4 elements of y differ")


MODULE = """
import os, time
import iron
from iron._language.builder import builder

SEED = 0
ARGUMENTS = {{"y": ("i32", (4,), "dense")}}
{before}

def on_device():
    return int(type(builder()).__name__ == "IRBuilder")

@iron.kernel
def kernel(y: iron.Out[iron.i32, 4]):
    needless = iron.arange(8)
    iron.store(y, 0, iron.arange(4) + on_device())
"""


def fuzz(*arguments):
    return processes.run(sys.executable, processes.ROOT / "utils/fuzz_kernels.py", *arguments)


def test_the_script_runs_seeds():
    result = fuzz("--seeds", "60:62", "--lanes", "plain", "floor", "--jobs", "2")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "2 of 2 agree" in result.stdout


@pytest.mark.parametrize(
    "before, kind, timeout", [("os.abort()", "crash", "100"), ("time.sleep(100)", "hang", "5")]
)
def test_the_script_survives_and_prints_a_failure(tmp_path, before, kind, timeout):
    (tmp_path / "case.py").write_text(source := MODULE.format(before=before))
    lanes = ["plain", "floor"] if kind == "crash" else ["plain"]
    result = fuzz("--file", tmp_path / "case.py", "--timeout", timeout, "--lanes", *lanes)
    assert result.returncode == 1
    assert result.stdout.count(source) == result.stdout.count(f": {kind}\n") == len(lanes)


def test_the_script_shrinks_a_mismatch(tmp_path):
    (tmp_path / "case.py").write_text(MODULE.format(before=""))
    result = fuzz("--file", tmp_path / "case.py", "--lanes", "plain", "--shrink")
    assert "[0] is 1 on the device and 0 in the interpreter" in result.stdout
    assert "iron.store" in result.stdout and "needless" not in result.stdout
