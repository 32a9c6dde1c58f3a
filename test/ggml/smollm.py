"""SmolLM2-135M, by Hugging Face, as a GGUF file."""

import json
import re
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (It teaches NumPy the file's bfloat16.)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_smollm(path):
    config, tokenizer = (
        json.loads(Path(hf_hub_download(MODEL, name)).read_text())
        for name in ("config.json", "tokenizer.json")
    )
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, values in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        if re.search("[qk]_proj", name):  # llama.cpp turns neighbours, and not halves.
            values = (
                values.reshape(-1, 2, half, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        kind = np.float16 if values.ndim > 1 else np.float32
        writer.add_tensor(names.get_name(name, [".weight"]), values.astype(kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
