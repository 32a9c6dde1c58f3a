import json
import runpy
import sys

import numpy as np

import processes

SCRIPT = processes.ROOT / "utils" / "bench_matmul.py"


def test_each_tier_is_timed_and_checked():
    flags = ["--shapes", "33x40x24", "--tiers", "plain", "coopmat", "--warm-up", "0", "--json"]
    result = processes.run(sys.executable, SCRIPT, *flags, subgroup_width=8, IRON_DEVICE="llvmpipe")
    assert result.returncode == 0, result.stdout + result.stderr
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row["variant"].split()[0] for row in rows] == ["plain", "coopmat"]
    assert all(row["microseconds"] > 0 and row["error_over_bound"] <= 1 for row in rows)


def test_the_check_catches_narrow_sums_and_unwritten_elements(rng):
    worst_error = runpy.run_path(str(SCRIPT))["worst_error"]
    x, w = (rng.standard_normal((rows, 1024)).astype(np.float16) for rows in (90, 70))
    y = (x.astype(np.float32) @ w.astype(np.float32).T).astype(np.float16)
    assert worst_error(x, w, y) <= 1

    narrow = sum(x[:, k : k + 16] @ w[:, k : k + 16].T for k in range(0, 1024, 16))
    assert worst_error(x, w, narrow) > 1
    y[41, 37] = np.nan
    assert worst_error(x, w, y) > 1


def test_the_tutorials_are_timed_and_checked():
    result = processes.run(sys.executable, SCRIPT.with_name("bench_tutorials.py"), "--rows", "2")
    assert result.returncode == 0, result.stdout + result.stderr
    rows = {line.split()[0]: line.split() for line in result.stdout.splitlines()[1:]}
    assert float(rows["add"][1]) > 0
    assert float(rows["softmax"][1]) > 0
