"""The tutorials, run as a reader would."""

import ast
import json
import os
import re
import runpy
import sys

import pytest

import processes
from iron import bf16, f16, f32
from oracle import random
from programs import checkout_tool

EXAMPLES = processes.ROOT / "examples"
MATMUL = EXAMPLES / "01_matmul.py"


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


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.py")), ids=lambda path: path.name)
def test_examples_use_no_private_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Attribute):
            code = ast.unparse(node)
            assert code.startswith("self.") or not re.search(r"\b_[a-z]", code), code


def test_matmul():
    report = report_of(run_matmul())
    assert list(report) == ["device", "weights", "problem", "variant", "error", "rate"]
    assert report["problem"].startswith("float16")
    assert re.fullmatch(r"\w+ BK=\d+ BM=\d+ BN=\d+", report["variant"])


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
    [
        ("02_vector_add", 3),
        ("03_softmax", 4),
        ("04_threads", 3),
        ("05_flash_attention", 3),
        ("06_custom_format", 3),
    ],
)
def test_tutorials_check_themselves(name, checks, profile):
    result = processes.run(sys.executable, EXAMPLES / f"{name}.py", IRON_PROFILE=profile)
    assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) == checks


def test_tuning_uses_its_table_and_leaves_no_file():
    result = processes.run(sys.executable, EXAMPLES / "07_tuning.py")
    assert result.returncode == 0, result.stderr
    tuned, inspected = result.stdout.split("$ iron inspect")
    variant = re.search(r"M=8,N=1024 .* (\d+) *\n", tuned)[1]
    tiles = re.search(rf"\n {variant} .*(BM=\d+ BN=\d+)", tuned)[1]
    assert re.search(rf", {tiles}, \d+ threads", inspected)
    assert inspected.count("equals NumPy's") == 2
    assert not list(EXAMPLES.glob("*.json"))


def test_embedding_in_a_vulkan_application(tmp_path):
    program, bundle = checkout_tool("iron-example-embed"), tmp_path / "add.vkpack"
    build = "build", EXAMPLES / "02_vector_add.py", "-o", bundle, "--target", "floor"
    assert processes.run(sys.executable, "-m", "iron", *build).returncode == 0
    # The instance is the application's, so the loader adds the layer, which prints any complaint.
    layer = "VK_LAYER_KHRONOS_validation" if os.environ["IRON_VALIDATE"] == "1" else None
    result = processes.run(
        program,
        bundle,
        VK_INSTANCE_LAYERS=layer,
        VK_KHRONOS_VALIDATION_VALIDATE_SYNC="true",
        VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC="true",
    )
    assert (result.returncode, result.stdout) == (0, "1000 of 1000 results are right\n")


@pytest.mark.parametrize("key", ["rope_scaling", "rope_parameters"])
def test_generate_refuses_scaled_rope(key, tmp_path, monkeypatch):
    pytest.importorskip("huggingface_hub")
    pytest.importorskip("safetensors")
    monkeypatch.syspath_prepend(EXAMPLES / "models")
    load = runpy.run_path(str(EXAMPLES / "models" / "generate.py"))["load"]
    (tmp_path / "config.json").write_text(json.dumps({key: {"rope_type": "llama3"}}))
    with pytest.raises(ValueError, match="needs rope_.*llama3"):
        load(str(tmp_path), f16)


def test_graph_compiler():
    result = processes.run(checkout_tool("iron-example-graph-compiler"))
    assert result.returncode == 0, result.stdout + result.stderr
    assert "iron.kernel @fused" in result.stdout
    assert result.stdout.endswith("5003 of 5003 results are right\n")
