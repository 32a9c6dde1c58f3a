"""The back end's bundle. What no entry here takes is converted or padded, or else declined."""

import os
from typing import Any

import iron
from functions import BY_OPERANDS
from iron import bf16, f16, f32, i32, ops


def chosen(*formats: str) -> list[str]:
    """Those that IRON_GGML_TYPES lists, if it is set."""
    listed = os.environ.get("IRON_GGML_TYPES", "").lower().split(",")
    return [each for each in formats if listed == [""] or each.removeprefix("gguf_") in listed]


def export(entry: Any, **settings: Any) -> None:
    if settings.get("W") != []:
        iron.export(entry, **settings)


COMMON = chosen("q4_0", "q4_k", "q5_k", "q6_k", "q8_0", "gguf_mxfp4")
"""The types of most files. They also get the fused products, which take twice as long to build."""
OTHERS = chosen(
    *("q4_1", "q5_0", "q5_1", "q2_k", "q3_k", "iq4_nl", "iq4_xs", "gguf_nvfp4", "q1_0", "q2_0"),
    *("iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s", "tq1_0", "tq2_0"),
)
FORMATS = COMMON + OTHERS
CACHED = chosen("q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl")
ENCODED = CACHED + chosen("q1_0", "q2_0")
EITHER = [False, True]

# Bytes and elements.
export(iron.quant.restore_gguf, name="restore", W=FORMATS)
export(ops.dequantize, W=FORMATS, out_dtype=f32)
export(ops.dequantize, name="dequantize_cache", W=CACHED, out_dtype=f16)
export(ops.embedding, W=FORMATS, out_dtype=f32, I=i32)
export(ops.gather_rows, T=[f32, f16, bf16], out_dtype=f32, I=i32)
export(ops.gather_rows, name="gather_integers", T=i32, I=i32)
export(ops.scatter_rows, T=f32, out_dtype=[f32, f16, bf16, *ENCODED], I=i32)
COPY = {"function": None, "scalars": 0}
export(ops.map, name="copy", T=[iron.u32, iron.u16, iron.u8], **COPY)
export(ops.map, name="to_f32", T=[f16, bf16, i32], out_dtype=f32, **COPY)
export(ops.map, name="from_f32", T=f32, out_dtype=[f16, bf16, i32], **COPY)
MAP_DTYPES = {(1, 0): [f32, f16], (1, 1): [f32, f16, iron.u16], (2, 0): [f32, f16]}
for (tensors, scalars), functions in BY_OPERANDS.items():
    export(
        ops.map,
        name=f"map_{tensors}_{scalars}",
        function=functions,
        T=MAP_DTYPES.get((tensors, scalars), f32),
        scalars=scalars,
        **dict.fromkeys("bc"[: tensors - 1], True),
    )

# Products.
FAST = {"T": f32, "out_dtype": f32, "precision": "always_fast"}
EXACT = {"T": [f32, bf16], "out_dtype": f32}
GATES = ["silu", "gelu_tanh"]
export(ops.linear, W=[f16, *COMMON], activation=None, residual=EITHER, **FAST)
export(ops.linear, name="other_linear", W=OTHERS, activation=None, bias=False, **FAST)
export(ops.linear, name="gated_linear", W=COMMON, activation=GATES, bias=False, up=True, **FAST)
export(ops.linear, name="exact_linear", activation=None, bias=False, **EXACT)
export(ops.rms_norm_linear, W=COMMON, activation=[None, *GATES], up=EITHER, FUSED=True, **FAST)
export(ops.expert_linear, W=[f16, *FORMATS], activation=None, I=i32, **FAST)
export(ops.expert_linear, name="exact_expert_linear", activation=None, I=i32, **EXACT)
export(ops.expert_sum, T=f32, out_dtype=f32)

# Attention.
MASKED = {"T": f32, "mask": True, "mask_dtype": f16}
HALVES = MASKED | {"k_dtype": f16, "precision": "always_fast"}
ANY = {"sinks": True, "mask_scales": True, "has_softcap": True}
LATENT = {"D": 576, "DV": 512}
export(ops.attention, D=[64, 80, 96, 128, 256], **HALVES)
export(ops.attention, name="attention_192", D=192, DV=128, **HALVES)
export(ops.attention, name="attention_576", **LATENT, **HALVES)
export(ops.attention, name="sink_attention", D=64, sinks=True, **HALVES)
export(ops.attention, name="any_attention", D=[128, 256], **ANY, **HALVES)
export(ops.attention, name="any_attention_576", **LATENT, **ANY, **HALVES)
export(ops.attention, name="exact_attention", D=128, **ANY, **MASKED)
export(ops.attention, name="exact_attention_576", **LATENT, **ANY, **MASKED)
export(ops.rope, T=f32, positions=False, cos=True, sin=True, norm_weight=EITHER)
export(
    ops.rope_cache_write,
    T=f32,
    k_dtype=f16,
    I=i32,
    k_norm_weight=EITHER,
    **dict.fromkeys(["v_cache", "v", "q"], False),
    **dict.fromkeys(["positions", "frequencies", "page_table"], True),
)

# Rows.
export(ops.rms_norm, T=f32, summed=False)
export(ops.layer_norm, T=f32)
export(ops.sum, T=f32, out_dtype=f32)
for entry in (ops.softmax, ops.cumsum, ops.argmax, ops.argsort):
    export(entry, T=f32)
export(ops.topk, T=f32, largest=True)

# Layers.
ALONE = {"T": f32, "cu_seqlens": False}
STATES = {"initial_state": True, "final_state": True}
export(ops.conv2d, T=f32, bias=False)
export(ops.image_patches, T=f32, out_dtype=[f32, f16])
export(ops.conv1d, bias=False, state=True, channels_last=True, **ALONE)
export(ops.gated_delta_rule, keys_last=True, **STATES, **ALONE)
export(
    ops.selective_scan, T=f32, delta_bias=False, delta_softplus=True, state_indices=True, **STATES
)
