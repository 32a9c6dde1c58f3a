"""The tutorials, run as a reader would."""

import sys

import pytest

import processes
from iron import bf16, f16, f32
from oracle import random

MATMUL = processes.ROOT / "examples" / "01_matmul.py"


def run_matmul(*arguments):
    return processes.run(sys.executable, MATMUL, *arguments)


def report_of(result):
    assert result.returncode == 0, result.stderr
    return dict(line.split(maxsplit=1) for line in result.stdout.splitlines())


@pytest.fixture
def weights(tmp_path, rng):
    tensors = {
        "embeddings.weight": random(rng, (99, 64), f32),
        "up.weight": random(rng, (48, 40), bf16),
        "up.bias": random(rng, 48, bf16),
        "down.weight": random(rng, (9, 33), f16),
    }
    pytest.importorskip("safetensors.numpy").save_file(tensors, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_matmul():
    report = report_of(run_matmul())
    assert list(report) == ["device", "weights", "problem", "variant", "error", "rate"]
    assert report["problem"].startswith("float16")


@pytest.mark.parametrize(
    ("options", "layer", "dtype"),
    [
        ([], "up.weight", "bfloat16"),
        (["--layer", "down", "--dtype", "f32"], "down.weight", "float32"),
    ],
)
def test_matmul_on_weights(options, layer, dtype, weights):
    report = report_of(run_matmul("--weights", weights, *options))
    assert report["weights"] == layer
    assert report["problem"].startswith(dtype)


def test_matmul_on_wrong_weights(weights):
    result = run_matmul("--weights", weights, "--layer", "up.bias")
    assert result.returncode == 1
    assert "no matrix named up.bias; it has\n  down.weight" in result.stderr

    weights.write_bytes(weights.read_bytes()[:100])
    result = run_matmul("--weights", weights)
    assert result.returncode == 1
    assert result.stderr.startswith("error: cannot read")


@pytest.mark.parametrize("profile", [None, "floor"])
@pytest.mark.parametrize(
    ("name", "checks"),
    [("02_vector_add", 3), ("03_softmax", 4), ("04_threads", 3), ("06_custom_format", 3)],
)
def test_tutorials_check_themselves(name, checks, profile):
    path = processes.ROOT / "examples" / f"{name}.py"
    result = processes.run(sys.executable, path, IRON_PROFILE=profile)
    assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) == checks
