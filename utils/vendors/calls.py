"""The calls that are checked. Each setting costs a build, and each size only a selection."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

type Case = dict[str, object]

MATRIX_ENTRIES = {
    "attention",
    "conv2d",
    "expert_linear",
    "gated_delta_rule",
    "linear",
    "matmul",
    "paged_attention",
}
"""All the kernels that these launch count as matrix kernels."""
FORMATS = ("q4_0", "q8_0", "q4_k", "q6_k")


def _each(**axes: Iterable[object]) -> list[Case]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _crossed(*lists: Iterable[Mapping[str, object]]) -> list[Case]:
    ways = itertools.product(*lists)
    return [{name: value for part in parts for name, value in part.items()} for parts in ways]


def _convolutions() -> Iterator[Case]:
    for inputs, outputs, taps, stride, groups in [
        (3, 64, 7, 2, 1),
        (3, 768, 16, 16, 1),
        (256, 64, 1, 1, 1),
        (1024, 256, 1, 1, 1),
        (128, 128, 3, 2, 1),
        (320, 320, 3, 1, 1),
        (1280, 1280, 3, 1, 1),
        (128, 3, 3, 1, 1),
        (144, 144, 3, 1, 144),
        (192, 192, 7, 1, 192),
    ]:
        layer = dict(C=inputs, CG=inputs // groups, O=outputs, R=taps, S=taps, groups=groups)
        steps = dict(stride_h=stride, stride_w=stride, padding_h=taps // 2, padding_w=taps // 2)
        for side in (7, 16, 56, 225):
            yield {"B": 1, "H": side, "W": side, **layer, **steps}


_TOKENS = _each(M=[1, 2, 3, 4, 8, 13, 16, 32, 48, 64, 128, 200, 512, 1024, 4096])
_LAYERS = [
    dict(N=n, K=k)
    for n, k in [
        (256, 1024),
        (576, 1536),
        (1001, 2048),
        (4096, 4096),
        (4096, 14336),
        (128256, 2048),
    ]
]
_ODD_LAYERS = [dict(N=4096, K=4095), dict(N=77, K=130)]
_WEIGHTS = _each(W=["f16", *FORMATS])
_ROWS = _each(M=[1, 8, 512, 16384], N=[64, 896, 1001, 4096, 14336, 128256])
_PAIRS = [dict(M=row["M"], NA=row["N"], NB=row["N"]) for row in _ROWS]
_HEADS = [dict(H=32, HK=8), dict(H=20, HK=20), dict(H=14, HK=2)]
_LENGTHS = _each(B=[1], LQ=[1, 4, 16, 77, 512, 4096], LK=[77, 1024, 4096, 32768])
_PAGES = _each(POOL=[4096], PAGE=[16], PAGES=[8, 2048])
_CACHES = _each(cache_dtype=["f16", "q8_0"], B=[1], LB=[1], H=[8], LQ=[1, 512])
_EXPERTS = [dict(E=128, S=8, N=768, K=2048), dict(E=8, S=2, N=14336, K=4096)]
_SEQUENCES = _each(B=[1], L=[1, 100, 4096])
_IMAGES = [dict(C=320, H=side, W=side) for side in (8, 63, 512)]
_LAYOUTS = _each(T=["f16", "f32"], x_channels_last=[True], out_channels_last=[True])
_STEPS = _each(B=[1], S=[1], L=[1], initial_state=[True], final_state=[True])
_SCANS = _crossed(
    _each(BATCH=[1], S=[1], Z=[1], L=[1, 100, 4096]),
    _each(delta_softplus=[True], initial_state=[True], final_state=[True]),
)
_MAMBAS = [dict(H=5120, P=1, N=16, NA=16), *(dict(H=80, P=64, N=n, NA=1) for n in (128, 256))]
_INDEXED = _each(B=[1], N=[8192], K=[64, 1024, 4096])

CALLS: dict[str, list[Case]] = {
    "add": _PAIRS,
    "argmax": _ROWS,
    "argsort": _ROWS,
    "attention": [
        *_crossed(_each(D=[64, 128, 256], causal=[False, True]), _HEADS, _LENGTHS),
        *_crossed([dict(D=576, DV=512, H=16, HK=1)], _LENGTHS),
        *_crossed(_each(D=[128], k_dtype=["q8_0"]), _HEADS, _LENGTHS),
        *_crossed([dict(D=128, mask=True, mask_dtype="f16", MB=1, MH=1, MQ=1)], _HEADS, _LENGTHS),
    ],
    "cache_write": _crossed(_CACHES, _each(LK=[4096], N=[64, 128])),
    "cast": _crossed(_each(out_dtype=["f32"]), _ROWS),
    "conv1d": _crossed(_each(channels_last=[False, True], C=[1536, 8192], R=[4]), _SEQUENCES),
    "conv2d": _crossed(_each(bias=[True]), _convolutions()),
    "cumsum": _ROWS,
    "dequantize": _crossed(_each(W=FORMATS, out_dtype=["f16"]), _LAYERS),
    "embedding": _crossed(_each(W=["f16", "q4_k"], out_dtype=["f16"]), _TOKENS, _LAYERS),
    "expert_linear": _crossed(_each(W=["f16", "q4_0", "q4_k"], X=[1]), _TOKENS, _EXPERTS),
    "expert_sum": _crossed(_each(S=[2, 8], N=[2048, 2879]), _TOKENS),
    "gated_delta_rule": _crossed(_each(H=[16], HV=[32], K=[64, 128], V=[128]), _SEQUENCES)
    + _crossed(_each(H=[16], HV=[32], K=[128, 256], V=[128], keys_last=[False, True]), _STEPS),
    "gather_rows": _crossed(_INDEXED, _TOKENS),
    "gelu": _ROWS,
    "group_norm": _crossed(_each(B=[1], num_groups=[32], weight=[True], bias=[True]), _IMAGES)
    + _crossed(_each(B=[1], num_groups=[32], weight=[True], bias=[True]), _LAYOUTS, _IMAGES),
    "image_patches": _crossed(_each(B=[1], kernel_h=[3], kernel_w=[3]), _IMAGES),
    "layer_norm": _crossed(_each(weight=[True], bias=[True]), _ROWS),
    "linear": [
        *_crossed(_WEIGHTS, _TOKENS, _LAYERS),
        *_crossed(_TOKENS, _ODD_LAYERS),
        *_crossed(_each(T=["bf16", "f32"]), _TOKENS, _LAYERS),
        *_crossed(
            _each(T=["f32"], W=["f16", "q4_0"], precision=["exact", "fast"]), _TOKENS, _LAYERS
        ),
        *_crossed(_each(W=["q4_k", "iq2_xs"], precision=["fast"], M=[1, 2, 4, 8]), _LAYERS),
        *_crossed(_each(bias=[True], activation=["gelu"]), _TOKENS, _LAYERS),
    ],
    "map": _crossed(_each(B=[1], function=["gelu"]), _ROWS),
    "matmul": _crossed(_each(B=[1, 32]), _TOKENS, [*_LAYERS[:4], *_ODD_LAYERS]),
    "mul": _PAIRS,
    "paged_attention": _crossed(_PAGES, _HEADS, _each(B=[1], LB=[1], D=[128], LQ=[1, 16, 512])),
    "paged_cache_write": _crossed(_PAGES, _CACHES, _each(N=[128])),
    "rms_norm": _crossed(_each(weight=[True]), _ROWS),
    "rms_norm_linear": _crossed(
        _each(T=["f16", "f32"], W=["f16", "q4_0", "q4_k"], M=[1, 2]), _LAYERS
    )
    + _crossed(_each(W=["q4_0"], up=[True], activation=["silu"], M=[1, 2]), _LAYERS),
    "rope": _crossed(_each(H=[32], D=[64, 128, 256], positions=[True]), _SEQUENCES),
    "rope_cache_write": _crossed(
        _each(q=[True], v=[True], v_cache=[True], k_dtype=["f16", "q8_0"], D=[64, 128], DV=[128]),
        _each(B=[1], KB=[1], LB=[1], H=[32], HK=[8], LK=[4096], L=[1, 512]),
    ),
    "route_experts": _each(M=[1, 512], E=[8, 60, 128, 384, 1024], k=[8], bias=[True]),
    "sample": _crossed(_each(seed=[0], top_k=[0, 40], nucleus=[False, True]), _ROWS),
    "scatter_rows": _crossed(_each(out_dtype=["f16", "q8_0"]), _INDEXED, _TOKENS),
    "selective_scan": _crossed(
        _each(G=[1], D=[True], z=[True], delta_softplus=[True]), _MAMBAS, _SCANS
    ),
    "sigmoid": _ROWS,
    "silu": _ROWS,
    "softmax": _ROWS,
    "sort": _ROWS,
    "sum": _ROWS,
    "swiglu": _ROWS,
    "tanh": _ROWS,
    "to_channels_last": _crossed(_each(B=[1]), _IMAGES),
    "topk": _crossed(_each(k=[8, 64]), _ROWS),
    "upsample_nearest": _crossed(_each(scale_factor=[2]), _IMAGES),
}
"""By entry. What a call leaves out has its default: f16, and no optional tensor."""
