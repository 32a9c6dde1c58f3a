"""Continues a text with a Llama-style model from Hugging Face, choosing the likeliest tokens.

pip install huggingface_hub safetensors tokenizers
python examples/models/generate.py "The capital of France is" --weights q8_0
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import iron
from llama import GatedUnit, Layer, Llama, positions_of

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PLAIN_LLAMA = {
    "model_type": "llama",
    "hidden_act": "silu",
    "rope_scaling": None,
    "rope_type": "default",
    "attention_bias": False,
    "mlp_bias": False,
}


def file_of(model: str, name: str) -> Path:
    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


def load(model: str, dtype: iron.DType, format: str | None = None) -> Llama:
    """`format` quantises the layers' matrices."""
    config = json.loads(file_of(model, "config.json").read_bytes())
    # Newer checkpoints keep RoPE's base and its scaling one level down.
    config |= config.get("rope_parameters") or {}
    for key, wanted in PLAIN_LLAMA.items():
        if config.get(key, wanted) != wanted:
            raise ValueError(f"this example needs {key}={wanted}, but {model} has {config[key]}")
    tensors = load_file(file_of(model, "model.safetensors"))

    def dense(name: str) -> iron.Array:
        return iron.asarray(tensors[f"{name}.weight"], dtype)

    def matrix(*names: str) -> iron.Array:
        rows = np.vstack([tensors[f"{name}.weight"] for name in names], dtype=np.float32)
        return iron.quant.quantize(rows, format) if format else iron.asarray(rows, dtype)

    layers = [
        Layer(
            norm=dense(f"{layer}.input_layernorm"),
            qkv=matrix(*(f"{layer}.self_attn.{part}_proj" for part in "qkv")),
            output=matrix(f"{layer}.self_attn.o_proj"),
            mlp=GatedUnit(
                dense(f"{layer}.post_attention_layernorm"),
                *(matrix(f"{layer}.mlp.{part}_proj") for part in ("gate", "up", "down")),
            ),
        )
        for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"]))
    ]
    embedding, heads = dense("model.embed_tokens"), config["num_attention_heads"]
    return Llama(
        embedding,
        layers,
        norm=dense("model.norm"),
        head=dense("lm_head") if "lm_head.weight" in tensors else embedding,
        heads=heads,
        kv_heads=config.get("num_key_value_heads") or heads,
        head_size=layers[0].output.shape[1] // heads,
        rope_base=float(config.get("rope_theta", 10000)),
        eps=config["rms_norm_eps"],
    )


def generate(model: Llama, prompt: list[int], count: int) -> Iterator[int]:
    """The prompt takes one pass, and each new token one more."""
    cache, tokens, start = model.new_cache(len(prompt) + count), iron.asarray(prompt, iron.i32), 0
    for _ in range(count):
        logits = model.forward(tokens, positions_of(start, len(tokens)), cache)
        tokens, start = iron.ops.argmax(logits[None]), start + len(tokens)
        yield int(tokens.numpy()[0])


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    parser.add_argument("--dtype", choices=("f16", "bf16", "f32"), default="f16")
    parser.add_argument("--weights", metavar="FORMAT", help="quantise the layers, as to q4_0")
    parser.add_argument("--tokens", type=int, default=32, help="the most to add")
    options = parser.parse_args()

    tokenizer = Tokenizer.from_str(file_of(options.model, "tokenizer.json").read_text("utf-8"))
    if hasattr(tokenizer, "compile"):  # From tokenizers 1.0, only a compiled one encodes.
        tokenizer = tokenizer.compile()
    text = [int(token) for token in tokenizer.encode(options.prompt).ids]
    if not text or options.tokens < 1:
        parser.error("the prompt needs some text, and --tokens must be at least 1")
    end = json.loads(file_of(options.model, "config.json").read_bytes()).get("eos_token_id")
    model = load(options.model, getattr(iron, options.dtype), options.weights)
    for token in generate(model, list(text), options.tokens):
        if token in np.atleast_1d(end):
            break
        text.append(token)
    print(tokenizer.decode(text))


if __name__ == "__main__":
    try:
        main()
    except (iron.Error, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
