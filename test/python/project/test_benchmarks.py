"""The benchmark scripts of utils/, at sizes that a CPU can run.

Their kernels really run, but the tests say how long each took, so every figure has a known value.
"""

import argparse
import collections
import contextlib
import fnmatch
import importlib
import itertools
import json
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import iron
import processes
from iron._runtime.launch import BoundCall
from iron._runtime.timing import Timing
from iron._tools.testing.check import WrongResult
from quantised_oracles import GGUF_TYPES, gguf_values

SCRIPT = processes.ROOT / "utils" / "bench_peers.py"
PEER_ROWS = "--shrink=128", "--no-cuda", "-k", "gemm-f32", "-k", "gemv-f16-*"
SWEEP = "--shrink=512", "--no-cuda", "--cliffs"
FORMATS = "--shrink=64", "-k", "*q4gsw_g128"


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    return importlib.import_module


@pytest.fixture
def run(load, monkeypatch, capsys, open_device):
    """Gives a script's exit status and its report."""
    monkeypatch.setattr(load("benchmarking"), "Device", lambda *_, **__: open_device("llvmpipe"))

    def run_script(name, *flags):
        monkeypatch.setattr(sys, "argv", [name, "--warm-up=0", "--json", *flags])
        script = load(name)
        status = script.main(script.parse_options()) if name == SCRIPT.stem else script.main()
        return status, json.loads(capsys.readouterr().out)

    return run_script


@pytest.fixture
def take(load, monkeypatch):
    """Has a module's timings take the given microseconds in turn, and perhaps lose an input."""

    def set_times(module, microseconds, zeroed=None):
        times = iter(microseconds)

        def measure(bundle, entry, arguments, **_):
            if zeroed:
                shape, dtype = arguments[zeroed].shape, arguments[zeroed].dtype
                arguments = {**arguments, zeroed: iron.asarray(np.zeros(shape), dtype)}
            bundle.launch(entry, arguments)
            return Timing(next(times) / 1e6, 1, BoundCall(bundle, entry, arguments).select())

        monkeypatch.setattr(load(module), "measure", measure)

    return set_times


def run_peers(*flags):
    quick = "--shrink", "128", "--warm-up", "0", "--no-cuda", "--json"
    return processes.run(sys.executable, SCRIPT, *quick, *flags, IRON_DEVICE="llvmpipe")


def test_each_row_has_its_own_time(run, take):
    take("peers.on_iron", [30, 4])
    status, report = run("bench_peers", *PEER_ROWS)
    assert status == 0
    # Nothing was recorded at these sizes.
    assert [(row["row"], row["microseconds"], row["ratio"]) for row in report["results"]] == [
        ("gemm-f32-32x32x256", {"Iron": pytest.approx(30)}, None),
        ("gemv-f16-1x112x256", {"Iron": pytest.approx(4)}, None),
    ]


def test_a_wrong_row_fails_and_has_no_time(run, take):
    take("peers.on_iron", [30, 4], zeroed="x")
    status, report = run("bench_peers", *PEER_ROWS)
    assert (status, [row["microseconds"] for row in report["results"]]) == (1, [{}, {}])
    assert all("times the tolerance" in row["failures"]["Iron"] for row in report["results"])


def test_each_seed_has_its_own_rows_in_the_same_mix(load):
    draw = load("peers.generated").generated_rows
    assert draw(1) == draw(1) and len({*draw(1)} & {*draw(2)}) < 5
    for rows in map(draw, range(50)):
        kinds = collections.Counter(row.kind for row in rows)
        assert len({row.name for row in rows}) == 60
        assert kinds >= collections.Counter(gemv=12, gemm=14, experts=6, attention=10, conv2d=10)


@pytest.mark.parametrize(
    "pattern",
    ["experts-*-1x*", "attention*causal", "conv2d*-3x*-to*-stride*", "*depthwise", "cumsum*"],
)
def test_generated_rows_are_checked(pattern, load, run, take):
    rows = load("peers.generated").generated_rows(1)
    flags = "--seed=1", "--shrink=32", "--no-cuda", "-k"
    name = next(row.name for row in rows if fnmatch.fnmatch(row.name, pattern))
    for zeroed in (None, "q" if "attention" in name else "x"):
        take("peers.on_iron", [5], zeroed)
        status, report = run("bench_peers", *flags, name)
        failure = report["results"][0]["failures"].get("Iron", "")
        assert (status, "times the tolerance" in failure) == (bool(zeroed), bool(zeroed)), failure


def test_every_gguf_type_has_rows_whose_weights_are_tame(load, rng):
    blocks, rows = load("peers.blocks"), load("peers.rows").FORMAT_ROWS
    assert {row.dtype.upper() for row in rows} == set(GGUF_TYPES)
    for name, format in blocks.FORMATS.items():
        raw = format.random(3, 512, rng)
        values = format.values(raw)
        assert 0.25 < abs(values).max() < 8
        np.testing.assert_array_equal(values, gguf_values(raw, name.upper()))


def test_recorded_times_are_marked_and_give_the_ratio(load, take, monkeypatch, capsys):
    take("peers.on_iron", [8, 2])
    script = load("bench_peers")
    row = script.Row(
        "gemm", "f16", (8, 8, 8), recorded={"best": 9.0, "KHR": (5.0, 7.0), "none": 20.0}
    )
    monkeypatch.setattr(script, "TABLE", [row])
    options = argparse.Namespace(
        filter=None,
        seed=None,
        formats=False,
        shrink=1,
        ggml=None,
        no_cuda=True,
        warm_up=0,
        rotated_bytes=0,
    )
    without_units = script.run_table(SimpleNamespace(name="NVIDIA H100", tier="subgroup"), options)
    assert without_units["geometric_mean"] == pytest.approx(2.5)
    report = script.run_table(SimpleNamespace(name="NVIDIA H100", tier="coopmat"), options)
    assert (report["results"][0]["ratio"], report["geometric_mean"]) == pytest.approx((3.5, 3))

    script.show_table(report)
    text = capsys.readouterr().out
    assert all(part in text for part in ("7.00*", "* Recorded on an H100", "not quite the same"))


@pytest.mark.parametrize(("fifth", "excess", "status"), [(66, 0.1, 0), (72, 0.2, 1)])
def test_the_sweep_compares_each_m_with_larger_ones(fifth, excess, status, run, take):
    take("peers.cliffs", [80, 60, 63, fifth, 40, 30, 20, 10])  # From M=8 down.
    found, report = run("bench_peers", *SWEEP)
    assert found == status
    excesses = {row["M"]: row["excess"] for row in report["results"]}
    assert excesses == pytest.approx({1: 0, 2: 0, 3: 0, 4: 0, 5: excess, 6: 0.05, 7: 0, 8: 0})


def test_a_wrong_result_stops_the_sweep(run, take):
    take("peers.cliffs", [1], zeroed="x")
    with pytest.raises(WrongResult, match="the result at M=8 is wrong"):
        run("bench_peers", *SWEEP)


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


def test_a_peer_that_hangs_loses_only_its_row(load, monkeypatch, tmp_path):
    module = load("peers.on_ggml")
    process = module.GgmlProcess(tmp_path, "best", "any")
    with contextlib.closing(process):
        process._opened.exception()
        with monkeypatch.context() as patch, pytest.raises(iron.Error, match="took over 0 s"):
            patch.setattr(module, "MOST_SECONDS", 0)
            process._result(process._pool.submit(time.sleep, 600))
        assert process._result(process._pool.submit(abs, -3)) == 3


def test_formats_are_timed_and_checked(run, take):
    take("bench_formats", [10, 1, 30, 1])
    status, report = run("bench_formats", *FORMATS)
    teraflops = 2 * report["M"] * report["N"] * report["K"] / 10e6
    assert status == 1
    assert [(r["format"], r["gemm"]["rate"], r["gemm"]["slow"]) for r in report["results"]] == [
        ("q4gsw_g128", pytest.approx(teraflops), False),
        ("dq8ca_q4gsw_g128", pytest.approx(teraflops / 3), True),
    ]

    take("bench_formats", [1], zeroed="x")
    status, report = run("bench_formats", "--shrink=64", "-k", "dq8ca_q4gsw_g128")
    assert status == 1
    assert "times the tolerance" in report["results"][0]["failure"]


@pytest.mark.parametrize(
    "name, zeroed",
    [("q6_k x1 f16 exact", None), ("attention 8x8192 pages", "v"), ("attention 512x512 mask", "v")],
)
def test_an_option_is_checked_and_set_beside_its_baseline(name, zeroed, run, take):
    take("bench_options", [10, 12])
    status, report = run("bench_options", "--shrink=64", "-k", name)
    assert (status, [row["ratio"] for row in report["results"]]) == (0, [pytest.approx(1.2)])
    if zeroed:
        take("bench_options", [10, 12], zeroed)
        with pytest.raises(WrongResult):
            run("bench_options", "--shrink=64", "-k", name)


def test_a_format_is_slow_only_beside_its_own_width(load):
    rates = [(4, 100), (4, 49), (4, 51), (8, 10)]
    rows = [{"bits": bits, "gemm": {"rate": rate}, "gemv": {"rate": 1}} for bits, rate in rates]
    load("bench_formats").mark_slow([*rows, {"bits": 4, "failure": "wrong"}])
    assert [row["gemm"]["slow"] for row in rows] == [False, True, False, False]
    assert not any(row["gemv"]["slow"] for row in rows)


def test_a_model_is_replayed_and_checked(load, run, monkeypatch):
    script, seconds = load("bench_model"), iter([0.004, 0.001, 0.005, 0.002, 0.001])
    monkeypatch.setattr(script, "median_seconds", lambda *_: next(seconds))
    status, report = run("bench_model", "--shrink=64")
    assert status == 1  # Seven tokens took longer than eight.
    fields = "phase", "cached", "tokens", "tokens_per_second", "excess"
    assert [tuple(map(row.get, fields)) for row in report["results"]] == [
        ("prefill", 0, 8, 2000, None),
        ("decode", 8, 1, 1000, None),
        ("prefill", 0, 7, 1400, 0.25),
        ("prefill", 0, 4, 2000, -0.5),
        ("prefill", 0, 2, 2000, -0.75),
    ]

    monkeypatch.setattr(script.Batch, "run", lambda _: 0)
    with pytest.raises(WrongResult, match="the replay of 8 tokens differs"):
        run("bench_model", "--shrink=64")


def test_a_model_of_experts_is_set_beside_llama_cpp(load, run, monkeypatch, tmp_path):
    script, rates = load("bench_model"), {"prefill": 4000, "decode": 500}
    monkeypatch.setattr(script, "PROMPTS", (512,))
    monkeypatch.setattr(script, "median_seconds", lambda *_: 0.001)
    flags = "--shrink=128", "--model=experts", f"--llama-cpp={tmp_path}"
    with pytest.raises(iron.ArgumentError, match="there is no bin/llama-bench under"):
        run("bench_model", *flags)
    monkeypatch.setattr(script.llama_bench, "find_program", lambda _: None)
    monkeypatch.setattr(script.llama_bench, "tokens_per_second", lambda *_: rates)
    assert [row["ratio"] for row in run("bench_model", *flags)[1]["results"]] == [1, 2]


@pytest.mark.skipif("IRON_TEST_GGML" not in os.environ, reason="IRON_TEST_GGML is not set")
@pytest.mark.parametrize("model", ["8b", "experts"])
def test_llama_cpp_runs_the_file_of_a_model(load, model, monkeypatch):
    monkeypatch.setenv("GGML_VK_VISIBLE_DEVICES", "0")
    script, folder = load("bench_model"), Path(os.environ["IRON_TEST_GGML"])
    monkeypatch.setattr(script.llama_bench, "_DECODED_TOKENS", 1)
    shape = script.MODELS[model].shrunk(128)
    assert min(script.llama_bench.tokens_per_second(folder, shape, 4, "llvmpipe").values()) > 0


def test_a_breakdown_times_each_kind_of_call_together(load, monkeypatch):
    script, x = load("bench_model"), iron.asarray(np.ones((1, 8), np.float32))
    recorder = script.Recorder(x._device)
    recorder.add(recorder.mul(x, x), recorder.add(x, x))
    monkeypatch.setattr(script, "Batch", lambda _: set())
    monkeypatch.setattr(script, "median_seconds", lambda batch, _: len(batch))
    assert script.breakdown(recorder, x._device, 0) == {"add": 2000, "mul": 1000}


def test_a_cold_compile_is_told_from_a_cached_one():
    script = SCRIPT.with_name("bench_compile.py")
    result = processes.run(sys.executable, script, "--runs", "1", "--json")
    assert result.returncode == 0, result.stderr
    cpu = {row["step"]: row["cpu_seconds"] for row in map(json.loads, result.stdout.splitlines())}
    assert cpu.keys() == {"import", "cold", "cached", "library"}
    assert 0 < cpu["cached"] < cpu["cold"]


def test_copies_are_timed_each_way(load, monkeypatch, capsys):
    script, clock = load("bench_copy"), itertools.count(step=2**20 / 4e9)
    monkeypatch.setattr(script, "time", SimpleNamespace(perf_counter=clock.__next__))
    monkeypatch.setattr(script, "torch_rates", lambda _: {})
    monkeypatch.setattr(sys, "argv", ["bench_copy", "--mib=1"])
    monkeypatch.delenv("IRON_PROFILE", raising=False)
    script.main()
    assert [line.split() for line in capsys.readouterr().out.splitlines()[2:]] == [
        [kind, way, "4.0"] for kind in ("pinned", "pageable") for way in ("upload", "download")
    ]

    monkeypatch.setattr(script, "rate", lambda *_: 1)
    with pytest.raises(SystemExit, match="does not hold the bytes"):
        script.main()
