"""The parts of `utils/run check vendors` that need no Mesa."""

import dataclasses
import importlib
import json

import pytest

import iron
import processes
from iron._jit.case import completed

RADV_REPORT = {
    "width": 32,
    "seconds": 0.5,
    "VGPRs": 96,
    "Spilled VGPRs": 0,
    "Scratch size": 0,
    "Subgroups per SIMD": 4,
    "Instructions": 900,
}


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(processes.ROOT / "utils")
    return lambda name: importlib.import_module(f"vendors.{name}")


def test_every_entry_has_calls_that_it_takes(load):
    calls = load("calls")
    assert sorted(calls.CALLS) == sorted(iron.ops.__all__)
    assert calls.CALLS.keys() >= calls.MATRIX_ENTRIES
    for entry, cases in calls.CALLS.items():
        assert [completed(getattr(iron.ops, entry), case) for case in cases]


@pytest.mark.parametrize(
    ("entry", "changes", "faults"),
    [
        ("linear", {}, []),
        ("linear", {"Spilled VGPRs": 3, "Scratch size": 384}, ["spills"]),
        ("softmax", {"Scratch size": 384}, ["private memory"]),
        ("linear", {"Subgroups per SIMD": 3}, ["under 4 waves"]),
        ("linear", {"Subgroups per SIMD": 6, "width": 64}, ["under 4 waves"]),
        ("softmax", {"Subgroups per SIMD": 3}, []),
        ("softmax", {"seconds": 10.5}, ["over 10 s"]),
    ],
)
def test_faults(load, entry, changes, faults):
    gpu = load("gpus").GPUS["rdna3"]
    choice = load("selection").Choice(gpu, entry, "M=1", entry, {"workgroup_size": [64]}, None)
    result = load("report").Result(choice, gpu.driver.figures(RADV_REPORT | changes))
    assert result.as_json()["faults"] == faults


def test_each_call_gets_the_runtimes_choice(load):
    gpu = load("gpus").GPUS["rdna2"]

    def chosen(*lengths):
        cases = [dict(M=1, N=length) for length in lengths]
        return [*load("selection").choices("sum", cases, ["amd-rdna2"], {gpu: "amd-rdna2"})]

    short, long = chosen(64), chosen(2**24)
    assert {each.pipeline for each in short} != {each.pipeline for each in long}
    both = [each.pipeline for each in chosen(64, 64, 2**24)]
    assert len(both) == len({*both}) == len({each.pipeline for each in short + long})


def test_a_constant_fixes_its_specialisation(load):
    variant = {
        "constants": {"bias": True},
        "specializations": [
            {"name": "activation", "values": ["none", "gelu"]},
            {"name": "bias", "values": [False, True]},
        ],
    }
    assert [*load("selection").specializations(variant)] == [(0, 1), (1, 1)]


def test_statistics_are_kept_for_each_gpu_module_and_setting(load, tmp_path, monkeypatch):
    (tmp_path / "version").write_text("1.0")
    module, gpus, compiles = load("mesa"), load("gpus").GPUS, []

    def compile_module(*arguments):
        compiles.append(arguments)
        return json.dumps({"number": len(compiles)}).encode()

    monkeypatch.setattr(module.Mesa, "_run", compile_module)
    first = module.Pipeline(b"code", 32, 2, 3, (0,))
    changes = [{}, {"module": b"other"}, {"width": 64}, {"specializations": (1,)}]
    asked = [(gpus["rdna2"], dataclasses.replace(first, **change)) for change in changes]
    asked.append((gpus["rdna3"], first))
    numbers = [module.Mesa(tmp_path).statistics(*each)["number"] for each in 2 * asked]
    assert numbers == 2 * [1, 2, 3, 4, 5]


def test_the_mirror_is_apts_own(load):
    install = importlib.import_module("debian_packages")
    listed = "Debian-Security file:/security/\nOther tools file:/tools/\nDebian file:/mirror/\n"
    assert install.debian_mirror(listed) == "file:/mirror/"
    with pytest.raises(install.SetupError, match="apt-get update"):
        install.debian_mirror("Ubuntu file:/ubuntu/\n")


@pytest.mark.parametrize(
    ("words", "wanted"),
    [([], []), (["ruff", "vendors", "--gpu", "a770"], [["--gpu", "a770"]]), (["vendors"], [[]])],
)
def test_the_step_runs_only_when_named_and_takes_what_follows(monkeypatch, words, wanted):
    monkeypatch.syspath_prepend(processes.ROOT / "utils")
    check, commands = importlib.import_module("check"), []
    monkeypatch.setattr(check, "use_lavapipe", lambda: None)
    monkeypatch.setattr(check, "succeeds", lambda command: not commands.append(command))
    monkeypatch.setattr("sys.argv", ["check.py", *words])
    assert check.main() == 0
    script = processes.ROOT / "utils" / "check_vendors.py"
    assert [command[2:] for command in commands if script in command] == wanted
