"""Debian's llama.cpp on the back end. The sample of these tests leaves this file out."""

import re
from pathlib import Path

import pytest

from programs import debians, run
from smollm import write_smollm

FAMILIES = "llama4?|qwen3(moe|next|5|5moe)?|gemma(2|3|3n|4)?|gpt-oss|deepseek(2|32)?|mamba2?"
TEXT = Path(__file__).parents[2] / "docs" / "language.md"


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


@pytest.fixture(scope="module")
def smollm(tmp_path_factory):
    write_smollm(path := tmp_path_factory.mktemp("model") / "f16.gguf")
    return path


@pytest.mark.parametrize("kind", ["Q8_0", "Q4_K_M"])
def test_perplexity_matches_the_cpus(smollm, kind):
    model = smollm.with_stem(kind)
    assert run(debians("llama-quantize"), smollm, model, kind).returncode == 0

    def perplexity(device):
        options = ["-m", model, "-f", TEXT, "-c", "256", "--chunks", "6", "--device", device, "-v"]
        done = run(debians("llama-perplexity"), *options)
        assert ("ggml_iron: launch" in done.stderr) == (device == "Iron0")
        return float(re.search(r"Final estimate: PPL = ([\d.]+)", done.stdout + done.stderr)[1])

    own, exact = perplexity("Iron0"), perplexity("none")
    print(f"{kind}: {own} against the CPU's {exact}")
    assert exact < 100 and own == pytest.approx(exact, rel=0.005)
