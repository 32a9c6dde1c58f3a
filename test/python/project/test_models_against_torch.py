"""examples/models against PyTorch in f32. IRON_TEST_MODELS=1 runs these, and downloads 270 MB."""

import itertools
import os
import sys

import numpy as np
import pytest

import iron
import lanes
import processes

if os.getenv("IRON_TEST_MODELS") != "1":
    pytest.skip("needs PyTorch and a download: set IRON_TEST_MODELS=1", allow_module_level=True)
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
F = torch.nn.functional

EXAMPLES = processes.ROOT / "examples" / "models"
sys.path.append(str(EXAMPLES))

import diffusion  # noqa: E402
import generate  # noqa: E402
from llama import positions_of  # noqa: E402

TEXT = (
    "A compiler reads a program and writes another that means the same. The first is for people, "
    "and the second is for a machine. Between them lie many small steps, each of which is easy to "
    "check on its own. When one of those steps goes wrong, the fault may stay hidden for years, "
    "because most programs never reach it. That is why the people who write compilers also "
    "write tests."
)
PASSES = (0, 66, 73, 74, 75, 76)
"""Where each starts: a prompt for tiles, one for strips, and then single tokens."""
PROMPT, NEW_TOKENS = "The capital of France is", 16


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(generate.MODEL)


def load_reference():
    models = transformers.AutoModelForCausalLM
    return models.from_pretrained(generate.MODEL, dtype=torch.float32).requires_grad_(False)


@pytest.fixture(scope="module")
def reference():
    return load_reference()


def assert_aligned(label, actual, expected):
    a, b = (np.asarray(each, np.float64).ravel() for each in (actual, expected))
    cosine, ratio = a @ b / np.sqrt((a @ a) * (b @ b)), np.sqrt((a @ a) / (b @ b))
    print(f"{label}: cosine {cosine:.7f}")
    assert cosine >= 0.9999
    assert ratio == pytest.approx(1, abs=0.02)


def check_logits(label, model, reference, tokenizer):
    tokens, cache = tokenizer.encode(TEXT)[: PASSES[-1]], model.new_cache(PASSES[-1])
    expected = reference(torch.tensor([tokens])).logits[0].numpy()
    for start, end in itertools.pairwise(PASSES):
        some = iron.asarray(tokens[start:end], iron.i32)
        logits = model.forward(some, positions_of(start, end - start), cache)
        assert_aligned(f"{label}, tokens {start} to {end}", logits, expected[end - 1])


def greedy_text(reference, tokenizer):
    prompt = tokenizer(PROMPT, return_tensors="pt")
    return tokenizer.decode(
        reference.generate(**prompt, max_new_tokens=NEW_TOKENS, do_sample=False)[0],
        skip_special_tokens=True,
    )


@lanes.on(*lanes.TIERS, lanes.COOPMAT2)
def test_logits_in_f16(lane, reference, tokenizer):
    model = generate.load(generate.MODEL, iron.f16)
    check_logits(lane, model, reference, tokenizer)
    iron.ops.linear(model.embedding[: PASSES[1]], model.layers[0].qkv)
    lane.assert_ran(iron.f16)


def test_greedy_text_in_f32(reference, tokenizer):
    flags = "--dtype", "f32", "--tokens", str(NEW_TOKENS)
    result = processes.run(sys.executable, EXAMPLES / "generate.py", PROMPT, *flags)
    print(result.stdout)
    assert result.stdout == greedy_text(reference, tokenizer) + "\n", result.stderr


def test_four_bit_weights(tokenizer):
    """The reference gets the weights as gguf rounds them, so that only Iron's error is left."""
    gguf = pytest.importorskip("gguf")
    reference, kind = load_reference(), gguf.GGMLQuantizationType.Q4_0
    for matrix in (each for each in reference.model.layers.parameters() if each.ndim == 2):
        matrix.copy_(torch.tensor(gguf.dequantize(gguf.quantize(matrix.numpy(), kind), kind)))
    model = generate.load(generate.MODEL, iron.f16, "q4_0")
    check_logits("q4_0", model, reference, tokenizer)
    added = generate.generate(model, tokenizer.encode(PROMPT), NEW_TOKENS)
    assert PROMPT + tokenizer.decode(list(added)) == greedy_text(reference, tokenizer)


def on_torch(value):
    if isinstance(value, dict):
        return {name: on_torch(each) for name, each in value.items()}
    return torch.tensor(value.numpy().astype(np.int64 if value.dtype is iron.i32 else np.float32))


def transformer_block(x, condition, positions, cu_seqlens, w):
    size = len(w["q_norm"])
    modulation = F.linear(F.silu(condition), w["modulation"], w["modulation_bias"])
    shift, scale, gate, mlp_shift, mlp_scale, mlp_gate = modulation.chunk(6)
    turns = torch.exp(1j * torch.outer(positions, 10000 ** (-torch.arange(0, size, 2) / size)))

    def norm(h, weight=None):
        return F.rms_norm(h, h.shape[-1:], weight, 1e-6)

    def turned(h):
        pairs = torch.view_as_complex(h.unflatten(-1, (-1, 2)))
        return torch.view_as_real(pairs * turns).flatten(-2)

    qkv = F.linear(norm(x) * (1 + scale) + shift, w["qkv"])
    q, k, v = qkv.unflatten(1, (3, -1, size)).permute(1, 2, 0, 3)
    q, k = turned(norm(q, w["q_norm"])), turned(norm(k, w["k_norm"]))
    images = zip(*(each.split(cu_seqlens.diff().tolist(), 1) for each in (q, k, v)), strict=True)
    mixed = torch.cat([F.scaled_dot_product_attention(*image) for image in images], 1)
    x = x + gate * F.linear(mixed.transpose(0, 1).flatten(1), w["output"])
    h = norm(x) * (1 + mlp_scale) + mlp_shift
    return x + mlp_gate * F.linear(F.silu(F.linear(h, w["gate"])) * F.linear(h, w["up"]), w["down"])


def decoder_block(x, w):
    def conv(h, name):
        return F.conv2d(h, w[name], w[f"{name}_bias"], padding="same")

    h = x
    for i in "12":
        h = F.group_norm(h, 32, w[f"norm{i}"], w[f"norm{i}_bias"], 1e-6)
        h = conv(F.silu(h), f"conv{i}")
    return conv(F.interpolate(conv(x, "shortcut") + h, scale_factor=2), "upsampler")


@lanes.on(*lanes.TIERS)
def test_a_diffusion_transformer_block(lane, rng):
    inputs = diffusion.random_transformer_inputs(rng)
    expected = transformer_block(*map(on_torch, inputs)).numpy()
    actual, x = diffusion.transformer_block(*inputs).numpy(), on_torch(inputs[0]).numpy()
    lane.assert_ran(iron.bf16)
    assert_aligned(f"transformer block, {lane}", actual, expected)
    assert_aligned("what it adds", actual - x, expected - x)


@lanes.on(*lanes.TIERS)
def test_a_vae_decoder_block(lane, rng):
    inputs = diffusion.random_decoder_inputs(rng)
    actual, expected = diffusion.decoder_block(*inputs), decoder_block(*map(on_torch, inputs))
    lane.assert_ran(iron.bf16)
    assert actual.shape == expected.shape
    assert_aligned(f"decoder block, {lane}", actual, expected.numpy())
