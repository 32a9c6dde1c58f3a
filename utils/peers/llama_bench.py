"""llama.cpp's own benchmark, on a file of random weights with a model's shapes."""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np

import iron
from iron._runtime.array import HostArray

from .blocks import FORMATS
from .ggml import launcher_for
from .language_models import EPS, ROPE_BASE, ModelShape, random_blocks, random_router

WEIGHTS = ("Q4_0", "Q4_K_M")
_DECODED_TOKENS = 32


def _type_in_q4_k_m(name: str, layers: int) -> str:
    """As llama-quantize picks it, for a model whose output shares its table of tokens."""
    if name == "token_embd":
        return "q6_k"
    _, number, part = name.split(".")
    layer, eighth = int(number), layers // 8
    has_more_bits = not eighth <= layer < 7 * layers // 8 or (layer - eighth) % 3 == 2
    return "q6_k" if has_more_bits and part.startswith(("attn_v", "ffn_down")) else "q4_k"


def _random_k_blocks(rng: np.random.Generator, kind: str, *sizes: int) -> HostArray:
    """As `random_blocks`."""
    *rows, length = sizes
    format = FORMATS[kind]
    data = format.random(math.prod(rows), length, rng)
    halves = data.reshape(-1, format.size).view(np.float16)
    halves[:, slice(-1, None) if kind == "q6_k" else slice(2)] *= np.float16(length**-0.5)
    return data.reshape(*rows, -1)


def write_model(
    path: Path, shape: ModelShape, rng: np.random.Generator, weights: str = "Q4_0"
) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(shape.vocabulary)
    writer.add_context_length(16384)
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
        if weights == "Q4_K_M" and sizes[-1] % FORMATS["q4_k"].elements == 0:
            kind = _type_in_q4_k_m(name, shape.layers)
            data = _random_k_blocks(rng, kind, *sizes)
        else:
            kind, data = "q4_0", random_blocks(rng, *sizes)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=gguf.GGMLQuantizationType[kind.upper()])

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
