"""Debian's llama.cpp on the back end. The sample of these tests leaves this file out."""

import re
import sys
from pathlib import Path
from pydoc_data.topics import topics

import pytest

from host import PLUGIN
from programs import debians, run
from smollm import write_smollm

FAMILIES = "llama4?|qwen3(moe|next|5|5moe)?|gemma(2|3|3n|4)?|gpt-oss|deepseek(2|32)?|mamba2?"


def architectures(pattern):
    done = run(debians("test-llama-archs"), "-b", "Iron0", "-a", f"^({pattern})$", "-v", "4")
    assert done.returncode == 0 and "OK" in done.stdout, done.stdout
    return done.stderr


def test_the_families_stay_on_the_device():
    log = architectures(FAMILIES)
    assert "ggml_iron: launch" in log
    assert re.findall("ggml_iron: declines.*", log) == []


def test_every_other_architecture_matches_the_cpu():
    assert "ggml_iron: launch" in architectures(f"(?!({FAMILIES})$).*")


@pytest.mark.parametrize(
    ("arguments", "last_line"),
    [
        ("ops --ops ADD --parameters 4096,1,1,1.,nr=.1,1,1,1", "1 cases: a mean of"),
        ("models --model 1b --weights Q4_K_M --shrink 128", "tg1 at 64: a mean of"),
    ],
)
def test_the_benchmark_times_both_back_ends(arguments, last_line):
    script = Path(__file__).parents[2] / "utils" / "bench_ggml.py"
    done = run(sys.executable, script, "--plugin", PLUGIN, *arguments.split())
    assert done.returncode == 0 and done.stdout.splitlines()[-1].startswith(last_line), done.stderr


@pytest.fixture(scope="module")
def smollm(tmp_path_factory):
    write_smollm(path := tmp_path_factory.mktemp("model") / "f16.gguf")
    return path


@pytest.mark.parametrize("kind", ["Q8_0", "Q4_K_M"])
def test_perplexity_matches_the_cpus(smollm, kind):
    """The CPU rounds rows to bytes, which adds up to 0.7%, so it also gets the decoded weights."""
    model, decoded, text = (smollm.with_name(name) for name in (kind, "decoded", "text"))
    quantize = debians("llama-quantize")
    assert run(quantize, smollm, model, kind).returncode == 0
    assert run(quantize, "--allow-requantize", model, decoded, "F32").returncode == 0
    text.write_text(topics["objects"] + topics["execmodel"])

    def perplexity(file, device):
        options = ["-m", file, "-f", text, "-c", "256", "--chunks", "4", "--device", device, "-v"]
        done = run(debians("llama-perplexity"), *options)
        assert ("ggml_iron: launch" in done.stderr) == (device == "Iron0")
        return float(re.search(r"Final estimate: PPL = ([\d.]+)", done.stdout + done.stderr)[1])

    own = perplexity(model, "Iron0")
    rounded, exact = perplexity(model, "none"), perplexity(decoded, "none")
    print(f"{kind}: {own}, against the CPU's {rounded}, or {exact} on decoded weights")
    assert exact < 20 and own == pytest.approx(exact, rel=0.005) and own <= 1.005 * rounded
