"""Debian's whisper.cpp on the back end, with a small model of random weights."""

import ctypes
import struct
from ctypes import POINTER, c_bool, c_float, c_int64, c_void_p

import numpy as np
import pytest

from host import ROOT, listen, said

WORDS, FRAMES, TOKENS, WIDTH, HEADS, MELS = 51864, 75, 32, 128, 2, 80


class Settings(ctypes.Structure):
    _fields_ = (("use_gpu", c_bool), ("flash_attn", c_bool), ("others", c_int64 * 5))


def shapes():
    found = {"decoder.token_embedding.weight": (WORDS, WIDTH)}
    layers = {"encoder.ln_post": (WIDTH,), "decoder.ln": (WIDTH,)}
    for number, channels in enumerate([MELS, WIDTH], 1):
        layers[f"encoder.conv{number}"] = (WIDTH, channels, 3)
    for half, length in ("encoder", FRAMES), ("decoder", TOKENS):
        found[f"{half}.positional_embedding"] = (length, WIDTH)
        block = {"mlp_ln": (WIDTH,), "mlp.0": (4 * WIDTH, WIDTH), "mlp.2": (WIDTH, 4 * WIDTH)}
        for attention in ["attn", "cross_attn"] if half == "decoder" else ["attn"]:
            block[f"{attention}_ln"] = (WIDTH,)
            for part in ("query", "key", "value", "out"):
                block[f"{attention}.{part}"] = (WIDTH, WIDTH)
        layers |= {f"{half}.blocks.0.{name}": shape for name, shape in block.items()}
    for name, shape in layers.items():
        found[f"{name}.weight"] = shape
        if not name.endswith("key"):
            found[f"{name}.bias"] = (shape[0], 1) if "conv" in name else shape[:1]
    return found


def integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("whisper") / "model.bin"
    sizes = WORDS, FRAMES, WIDTH, HEADS, 1, TOKENS, WIDTH, HEADS, 1, MELS
    with path.open("wb") as file:
        file.write(b"lmgg" + integers(*sizes, 1, MELS, 0, 0))  # f16; no filters or spellings.
        for name, shape in shapes().items():
            is_f16 = len(shape) > 1 and name.endswith("weight")
            values = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
            file.write(integers(len(shape), len(name), is_f16, *shape[::-1]) + name.encode())
            file.write(values.astype(np.float16 if is_f16 else np.float32).tobytes())
    return path


def logits_of(model, use_gpu, flash_attn):
    """After a prompt of four tokens, and then after each of two more."""
    whisper = ctypes.CDLL(str(next(ROOT.rglob("libwhisper.so.1"))))
    whisper.whisper_context_default_params.restype = Settings
    whisper.whisper_init_from_file_with_params.restype = c_void_p
    whisper.whisper_get_logits.restype = POINTER(c_float)
    whisper.whisper_log_set(listen, None)
    settings = whisper.whisper_context_default_params()
    settings.use_gpu, settings.flash_attn = use_gpu, flash_attn
    context = c_void_p(whisper.whisper_init_from_file_with_params(bytes(model), settings))
    assert context
    mel = np.random.default_rng(1).standard_normal((MELS, 2 * FRAMES), np.float32)
    assert whisper.whisper_set_mel(context, mel.ctypes, 2 * FRAMES, MELS) == 0
    assert whisper.whisper_encode(context, 0, 1) == 0
    rows = []
    for past, tokens in (0, [5, 900, 17, 40000]), (4, [3]), (5, [777]):
        assert whisper.whisper_decode(context, np.int32(tokens).ctypes, len(tokens), past, 1) == 0
        logits = np.ctypeslib.as_array(whisper.whisper_get_logits(context), (len(tokens), WORDS))
        rows.append(logits[-1].copy())
    whisper.whisper_free(context)
    return np.array(rows)


@pytest.mark.parametrize("flash_attn", [True, False])
def test_logits_match_the_cpus_with_no_node_declined(backend, model, flash_attn):
    said()
    own, log = logits_of(model, True, flash_attn), said()
    assert ("launch attention" if flash_attn else "launch softmax") in log
    assert "declines" not in log
    exact = logits_of(model, False, flash_attn)
    assert abs(own - exact).max() <= 0.01 * abs(exact).max()
