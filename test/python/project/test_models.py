"""The language model of examples/models, tiny and random, against NumPy in f64."""

import itertools
import json
import sys

import numpy as np
import pytest

import iron
import lanes
import processes
from programs import build, checkout_tool

EXAMPLES = processes.ROOT / "examples" / "models"
sys.path.append(str(EXAMPLES))

from llama import positions_of  # noqa: E402

HEADS, KV_HEADS, SIZE, WIDTH, HIDDEN, VOCABULARY = 4, 2, 32, 128, 96, 200
CONFIG = dict(
    num_hidden_layers=2,
    num_attention_heads=HEADS,
    num_key_value_heads=KV_HEADS,
    rope_theta=10000,
    rms_norm_eps=1e-5,
)
LAYER = {
    "input_layernorm": (WIDTH,),
    "self_attn.q_proj": (WIDTH, WIDTH),
    "self_attn.k_proj": (KV_HEADS * SIZE, WIDTH),
    "self_attn.v_proj": (KV_HEADS * SIZE, WIDTH),
    "self_attn.o_proj": (WIDTH, WIDTH),
    "post_attention_layernorm": (WIDTH,),
    "mlp.gate_proj": (HIDDEN, WIDTH),
    "mlp.up_proj": (HIDDEN, WIDTH),
    "mlp.down_proj": (WIDTH, HIDDEN),
}
SHAPES = {
    "model.embed_tokens": (VOCABULARY, WIDTH),
    **{f"model.layers.{i}.{name}": shape for i in range(2) for name, shape in LAYER.items()},
    "model.norm": (WIDTH,),
    "lm_head": (VOCABULARY, WIDTH),
}


@pytest.fixture(scope="module")
def weights():
    """Those that decode.c draws."""
    states = itertools.accumulate(
        itertools.repeat(1), lambda s, _: (s * 1664525 + 1013904223) % 2**32
    )
    next(states)

    def draw(shape):
        unit = (np.fromiter(states, np.int64, np.prod(shape)).reshape(shape) >> 8) / 2**24
        return unit + 0.5 if len(shape) == 1 else unit / 2 - 0.25

    return {name: draw(shape) for name, shape in SHAPES.items()}


@pytest.fixture
def generate():
    pytest.importorskip("huggingface_hub")
    pytest.importorskip("safetensors")
    import generate

    return generate


@pytest.fixture
def folder(weights, tmp_path):
    tensors = {f"{name}.weight": w.astype(np.float32) for name, w in weights.items()}
    pytest.importorskip("safetensors.numpy").save_file(tensors, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    return tmp_path


def logits_of(tokens, weights):
    """For every position at once, with no cache."""
    length = len(tokens)
    turns = np.exp(1j * np.outer(np.arange(length), 10000.0 ** (-np.arange(0, SIZE, 2) / SIZE)))

    def norm(x, weight):
        return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-5) * weight

    def heads(x):
        x = x.reshape(length, -1, SIZE).transpose(1, 0, 2)
        return x.repeat(HEADS // len(x), axis=0)

    def turned(x):
        return (x[..., : SIZE // 2] + 1j * x[..., SIZE // 2 :]) * turns

    x = weights["model.embed_tokens"][tokens]
    for i in range(2):
        first, q, k, v, output, second, gate, up, down = (
            weights[f"model.layers.{i}.{name}"] for name in LAYER
        )
        q, k, v = (heads(norm(x, first) @ w.T) for w in (q, k, v))
        shares = np.tril(np.exp((turned(q) @ turned(k).conj().swapaxes(1, 2)).real / SIZE**0.5))
        x = x + np.hstack(shares / shares.sum(axis=2, keepdims=True) @ v) @ output.T
        gate, up = (norm(x, second) @ w.T for w in (gate, up))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ down.T
    return norm(x, weights["model.norm"]) @ weights["lm_head"].T


@lanes.on(lanes.COOPMAT)
def test_prefill_and_cached_decoding(lane, generate, folder, weights, rng):
    tokens = rng.integers(VOCABULARY, size=23)
    model, expected = generate.load(str(folder), iron.f16), logits_of(tokens, weights)
    cache = model.new_cache(40)
    for start, end in itertools.pairwise((0, 12, 21, 22, 23)):
        some, wanted = iron.asarray(tokens[start:end], iron.i32), expected[end - 1]
        logits = model.forward(some, positions_of(start, end - start), cache).numpy()
        assert np.linalg.norm(logits - wanted) < 0.01 * np.linalg.norm(wanted)


def test_another_architecture_is_refused(generate, folder):
    (folder / "config.json").write_text(json.dumps(CONFIG | {"attention_bias": True}))
    with pytest.raises(ValueError, match="needs attention_bias=False"):
        generate.load(str(folder), iron.f16)


def test_a_step_replayed_from_c_advances_the_cache(weights, tmp_path):
    program, bundle = checkout_tool("iron-example-decode"), tmp_path / "decode.vkpack"
    built = build(EXAMPLES / "decode_kernels.py", "-o", bundle, "--target", "native")
    assert built.returncode == 0, built.stderr
    result = processes.run(program, bundle)
    assert result.returncode == 0, result.stdout + result.stderr
    chosen, verdict = result.stdout.splitlines()
    assert verdict == "the replays match the unrecorded run"
    text = [0, *map(int, chosen.split())]
    assert len(text) == 33 and len(set(text)) > 16
    assert text[1:] == logits_of(text[:-1], weights).argmax(axis=1).tolist()
