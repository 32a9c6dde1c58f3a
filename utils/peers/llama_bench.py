"""llama.cpp's own benchmark, on a file of random weights with a model's shapes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np

import iron

from .ggml import launcher_for
from .language_models import EPS, ROPE_BASE, ModelShape, random_blocks, random_router

_DECODED_TOKENS = 32


def write_model(path: Path, shape: ModelShape, rng: np.random.Generator) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(shape.vocabulary)
    writer.add_context_length(8192)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.hidden)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_size)
    writer.add_value_length(shape.head_size)
    writer.add_rope_freq_base(ROPE_BASE)
    writer.add_layer_norm_rms_eps(EPS)
    if shape.experts:
        writer.add_expert_count(shape.experts)
        writer.add_expert_used_count(shape.chosen)

    def add_matrix(name: str, *sizes: int) -> None:
        kind = gguf.GGMLQuantizationType.Q4_0
        writer.add_tensor(f"{name}.weight", random_blocks(rng, *sizes), raw_dtype=kind)

    width, hidden, ones = shape.width, shape.hidden, np.ones(shape.width, np.float32)
    queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    stack, suffix = ((shape.experts,), "_exps") if shape.experts else ((), "")
    add_matrix("token_embd", shape.vocabulary, width)
    writer.add_tensor("output_norm.weight", ones)
    for layer in (f"blk.{index}" for index in range(shape.layers)):
        for norm in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"{layer}.{norm}.weight", ones)
        for part, rows in (("q", queries), ("k", keys), ("v", keys)):
            add_matrix(f"{layer}.attn_{part}", rows, width)
        add_matrix(f"{layer}.attn_output", width, queries)
        for part in ("gate", "up"):
            add_matrix(f"{layer}.ffn_{part}{suffix}", *stack, hidden, width)
        add_matrix(f"{layer}.ffn_down{suffix}", *stack, width, hidden)
        if shape.experts:
            writer.add_tensor(f"{layer}.ffn_gate_inp.weight", random_router(rng, shape))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def find_program(folder: Path) -> Path:
    if not (programs := sorted(folder.rglob("bin/llama-bench"))):
        raise iron.ArgumentError(f"there is no bin/llama-bench under {folder}")
    return programs[0].resolve()


def tokens_per_second(folder: Path, shape: ModelShape, prompt: int, card: str) -> dict[str, float]:
    """Of a prefill from an empty cache, and of decoding after it."""
    program = find_program(folder)
    back_end = next(folder.rglob("libggml-vulkan.so"), program)
    # The Vulkan loader may be only in Python's environment.
    launcher = launcher_for(folder, *folder.resolve().rglob("llama/"), Path(sys.prefix, "lib"))
    with tempfile.TemporaryDirectory() as scratch:
        write_model(model := Path(scratch, "model.gguf"), shape, np.random.default_rng(0))

        def rate(*flags: str) -> float:
            command: list[str | Path] = [
                *launcher,
                program,
                "-m",
                model,
                "-fa",
                "1",
                "-o",
                "json",
                *flags,
            ]
            # A program that is started through a loader seeks back ends in its working folder.
            result = subprocess.run(command, capture_output=True, text=True, cwd=back_end.parent)
            if result.returncode:
                raise iron.Error(f"llama-bench failed:\n{result.stderr[-2000:]}")
            [row] = json.loads(result.stdout)
            if card not in row["gpu_info"]:
                raise iron.Error(f"llama-bench ran on {row['gpu_info'] or 'the CPU'}, not {card}")
            return float(row["avg_ts"])

        return {
            "prefill": rate("-p", str(prompt), "-n", "0"),
            "decode": rate("-p", "0", "-n", str(_DECODED_TOKENS), "-d", str(prompt)),
        }
