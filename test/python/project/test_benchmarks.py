"""The benchmark scripts of utils/, at sizes that a CPU can run."""

import argparse
import importlib
import json
import os
import sys

import pytest

import processes

SCRIPT = processes.ROOT / "utils" / "bench_peers.py"


def run_peers(*flags):
    quick = "--shrink", "128", "--warm-up", "0", "--no-cuda", "--json"
    return processes.run(sys.executable, SCRIPT, *quick, *flags, IRON_DEVICE="llvmpipe")


def test_rows_are_timed_and_checked():
    result = run_peers("-k", "gemm-f32", "-k", "gemv-f16-*")
    assert result.returncode == 0, result.stdout + result.stderr
    rows = json.loads(result.stdout)["results"]
    assert [row["row"] for row in rows] == ["gemm-f32-32x32x256", "gemv-f16-1x112x256"]
    # Nothing was recorded at these sizes.
    assert all([*row["microseconds"]] == ["Iron"] and row["ratio"] is None for row in rows)


def test_recorded_times_are_marked_and_give_the_ratio(monkeypatch, capsys):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    script = importlib.import_module("bench_peers")
    row = script.Row("gemm", "f16", (8, 8, 8), recorded={"best": 9.0, "KHR": (5.0, 7.0)})
    monkeypatch.setattr(script, "TABLE", [row])
    options = dict(filter=None, shrink=1, ggml=None, no_cuda=True, warm_up=0, rotated_bytes=0)
    report = script.run_table(argparse.Namespace(name="NVIDIA H100"), argparse.Namespace(**options))
    (result,) = report["results"]
    assert report["geometric_mean"] == pytest.approx(7 / result["microseconds"]["Iron"])

    script.show_table(report)
    text = capsys.readouterr().out
    assert all(part in text for part in ("7.00*", "* Recorded on an H100", "not quite the same"))


def test_the_sweep_compares_each_m_with_larger_ones():
    result = run_peers("--cliffs", "--shrink", "512")
    rows = json.loads(result.stdout)["results"]
    assert [row["M"] for row in rows] == [1, 2, 3, 4, 5, 6, 7, 8]
    times = [row["microseconds"] for row in rows]
    excesses = [time / min(times[index:]) - 1 for index, time in enumerate(times)]
    assert [row["excess"] for row in rows] == pytest.approx(excesses)
    assert result.returncode == (max(excesses) > 0.15)


def test_a_folder_without_ggml_is_refused(tmp_path):
    result = run_peers("--ggml", tmp_path)
    assert result.returncode == 2
    assert "there is no libggml-base.so" in result.stderr


def test_a_chart_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    result = run_peers("--chart", tmp_path / "missing" / "ratios.svg")
    assert (result.returncode, result.stdout) == (2, "")
    assert "there is no folder" in result.stderr


@pytest.mark.skipif("IRON_TEST_GGML" not in os.environ, reason="IRON_TEST_GGML is not set")
def test_ggml_runs_each_path(monkeypatch):
    monkeypatch.setenv("GGML_VK_VISIBLE_DEVICES", "0")
    result = run_peers("--ggml", os.environ["IRON_TEST_GGML"], "-k", "gemm-f16-4096")
    assert result.returncode == 0, result.stdout + result.stderr
    (row,) = json.loads(result.stdout)["results"]
    times = row["microseconds"]
    assert row["ratio"] == min(times["best"], times["KHR"], times["none"]) / times["Iron"]


def test_formats_are_timed_and_checked():
    script, quick = SCRIPT.with_name("bench_formats.py"), ("--shrink", "64", "--warm-up", "0")
    flags = *quick, "-k", "*q4gsw_g128", "--json"
    result = processes.run(sys.executable, script, *flags, IRON_DEVICE="llvmpipe")
    report = json.loads(result.stdout)
    rows, flops = report["results"], 2 * report["M"] * report["N"] * report["K"]
    assert [row["format"] for row in rows] == ["q4gsw_g128", "dq8ca_q4gsw_g128"]
    for row in rows:
        assert row["gemm"]["rate"] == pytest.approx(flops / row["gemm"]["microseconds"] / 1e6)
    assert result.returncode == any(row[kind]["slow"] for row in rows for kind in ("gemm", "gemv"))


def test_a_format_is_slow_only_beside_its_own_width(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    rates = [(4, 100), (4, 49), (4, 51), (8, 10)]
    rows = [{"bits": bits, "gemm": {"rate": rate}, "gemv": {"rate": 1}} for bits, rate in rates]
    importlib.import_module("bench_formats").mark_slow([*rows, {"bits": 4, "failure": "wrong"}])
    assert [row["gemm"]["slow"] for row in rows] == [False, True, False, False]
    assert not any(row["gemv"]["slow"] for row in rows)


def test_a_model_is_replayed_and_checked():
    script, flags = SCRIPT.with_name("bench_model.py"), ("--warm-up", "0", "--breakdown", "--json")
    result = processes.run(sys.executable, script, "--shrink", "64", *flags, IRON_DEVICE="llvmpipe")
    assert result.stdout, result.stderr
    whole, decode, *shorter = rows = json.loads(result.stdout)["results"]
    assert [row["tokens"] for row in rows] == [8, 1, 7, 4, 2]
    assert (decode["phase"], decode["cached"]) == ("decode", 8)
    assert whole["tokens_per_second"] == pytest.approx(8000 / whole["milliseconds"])
    assert whole["breakdown"]["attention"] > 0
    slowest = max(row["milliseconds"] for row in shorter)
    assert result.returncode == (slowest > 1.1 * whole["milliseconds"])


def test_a_cold_compile_is_told_from_a_cached_one():
    script = SCRIPT.with_name("bench_compile.py")
    result = processes.run(sys.executable, script, "--runs", "1", "--json")
    assert result.returncode == 0, result.stderr
    cpu = {row["step"]: row["cpu_seconds"] for row in map(json.loads, result.stdout.splitlines())}
    assert cpu.keys() == {"import", "cold", "cached"}
    assert 0 < cpu["cached"] < cpu["cold"]


def test_copies_are_timed_each_way():
    script = SCRIPT.with_name("bench_copy.py")
    result = processes.run(sys.executable, script, "--mib", "1", IRON_PROFILE=None)
    assert result.returncode == 0, result.stderr
    rows = [line.split() for line in result.stdout.splitlines()[2:]]
    assert [row[:2] for row in rows] == [
        [kind, direction] for kind in ("pinned", "pageable") for direction in ("upload", "download")
    ]
    assert all(float(row[2]) >= 0 for row in rows)
