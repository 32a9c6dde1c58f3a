"""Names of formats, formats of a user, and what `iron.quant` says to wrong arguments."""

import ml_dtypes
import numpy as np
import pytest

import iron
import quantised_oracles as oracles
from iron import quant
from iron.quant import Format, Parts, Plane, _upload

N, K = iron.dims("N K")


def zeros(*shape, dtype=np.uint8):
    return np.zeros(shape, dtype)


def halves(*shape):
    return np.zeros(shape, np.float16)


def words(*shape):
    return np.zeros(shape, np.int32)


def test_names():
    names = quant.format_names()
    assert [quant.get_format(name.upper()).name for name in names] == names
    assert len(oracles.PLANAR) == 30
    assert {*oracles.PLANAR, "gguf_mxfp4", "q4_k", "q4gsw_g256"} <= {*names}
    assert quant.get_format("MLX_affine4") is quant.get_format("mlx_affine4_g64_f16")
    assert quant.get_format("gptq4") is quant.get_format("gptq4_g128")
    assert quant.from_gguf(bytes(17), "mxFP4", (1, 32)).dtype.name == "gguf_mxfp4"


def test_repacking_takes_about_the_same_memory():
    most = {"IQ1_S": 1.09, "IQ2_XXS": 1.07, "TQ1_0": 1.15}
    for name in oracles.GGUF_TYPES:
        weights, size = oracles.GGUF_SIZES[name]
        taken = quant.from_gguf(b"", name, (0, 256)).dtype._row_words(4096) * 4
        assert 1 <= taken / (4096 // weights * size) < most.get(name, 1.05), name


def test_other_spellings_of_the_same_bytes(rng):
    codes, scales = oracles.random_bits(rng, (2, 64), np.uint8), zeros(2, 2) + 127
    expected = codes.view(oracles.E4M3).astype(np.float32)
    for given in (codes.view(oracles.E4M3), codes.view("<u4").astype(">u4"), iron.asarray(codes)):
        weights = quant.from_planar(given, scales.view(ml_dtypes.float8_e8m0fnu), "mxfp8_e4m3")
        oracles.assert_same(oracles.decoded(weights), expected)


WRONG_CALLS = [
    (lambda: quant.get_format("Q4K"), "no format named 'Q4K'; the nearest is q4_k"),
    (lambda: quant.get_format(4), "expected the name of a format"),
    (lambda: quant.get_format("mlx_affine7"), "bits must be one of 2, 3, 4, 5, 6, 8, not 7"),
    (lambda: quant.get_format("mlx_affine4_g16"), "one of 32, 64, 128, not 16"),
    (lambda: quant.get_format("q4gsw_g0"), "q4gsw must be a multiple of 32, not 0"),
    (lambda: quant.get_format("awq4_f32"), "must be f16 or bf16"),
    (lambda: quant.from_gguf(bytes(144), "Q4_K_M", (1, 256)), "the nearest is Q4_K"),
    (lambda: quant.from_gguf(bytes(35), "Q4_0", (2, 32)), "has 36 bytes, 18 a row, but raw has 35"),
    (
        lambda: quant.from_gguf(bytes(144), "Q4_K", (2, 128)),
        "256 weights, which do not divide K = 128",
    ),
    (lambda: quant.from_gguf(zeros(64, 18), "Q4_0", (32, 64)), "reverse its shape"),
    (lambda: quant.from_gguf(bytes(18), "Q4_0", ()), r"a shape \(..., N, K\)"),
    (lambda: quant.from_gguf(bytes(36), "Q8_1", (1, 32)), "a type of ggml's activations"),
    (lambda: quant.from_gguf(bytes(6), "F16", (4,)), "has 8 bytes, 8 a row, but raw has 6"),
    (lambda: quant.from_gguf(halves(4), "BF16", (4,)), "uint8 or bfloat16, but has dtype float16"),
    (lambda: quant.from_gguf(halves(2, 3), "F16", (3, 2)), "lists K first"),
    (lambda: quant.to_gguf(zeros(2, 18)), "must be a device array of a GGUF type"),
    (lambda: quant.to_gguf(quant.quantize(halves(0, 32), "mxfp4")), "not one of mxfp4"),
    (lambda: quant.get_format("gptq5"), "GPTQ's bits must be one of 2, 3, 4, 8"),
    (lambda: quant.get_format("gptq4_zp"), "no format named 'gptq4_zp'"),
    (lambda: quant.get_format("nf4_g64_f16"), "the nearest is nf4_g64"),
    (
        lambda: quant.from_gptq(words(8, 8), words(1, 2), halves(1, 8), version=2),
        "pass the bits that the checkpoint",
    ),
    (lambda: quant.from_nf4(zeros(64), zeros(2), (2, 64)), "absmax must be 2 of float32"),
    (lambda: quant.from_nf4(zeros(60), zeros(2), (2, 64)), "weight must be 64 of uint8"),
    (lambda: quant.from_nf4(zeros(64), zeros(2), (2, 64), nested_offset=1), "pass all of"),
    (lambda: quant.from_nf4(zeros(12), zeros(1), (2, 12)), "K must be a multiple of 8"),
    (lambda: quant.from_block_fp8(zeros(130, 256), halves(1, 2)), r"have shape \(2, 2\)"),
    (lambda: quant.from_block_fp8(zeros(8, 8), zeros(1, 1)), "scales must be f16, bf16 or f32"),
    (lambda: quant.from_block_fp8(zeros(8, 8).view(oracles.E5M2), halves(1, 1)), "float8_e5m2"),
    (
        lambda: quant.from_compressed_tensors(words(2, 8), halves(2, 1), (2, 32)),
        r"weight_packed must have shape \(2, 4\)",
    ),
    (
        lambda: quant.from_matmul_nbits(zeros(2, 1, 16), halves(2), K=64, N=2, block_size=32),
        "b must have 2 rows of 32 elements",
    ),
    (
        lambda: quant.from_matmul_nbits(zeros(2, 1, 16), halves(2), K=30, N=2, block_size=32),
        "do not divide K = 30",
    ),
    (lambda: quant.from_gguf(bytes(18), "Q4_0", (-1, 32)), r"a shape \(..., N, K\)"),
    (lambda: quant.from_gguf(bytes(18), "Q4_0", (1.0, 32)), r"a shape \(..., N, K\)"),
    (lambda: quant.from_gguf(halves(9), "Q4_0", (1, 32)), "but has dtype float16"),
    (lambda: quant.from_gguf("model.gguf", "Q4_0", (1, 32)), "raw must be an array, not str"),
    (
        lambda: quant.from_planar(zeros(2, 16), zeros(2, 2), "mxfp4"),
        r"scales must have shape \(2, 1\)",
    ),
    (
        lambda: quant.from_planar(zeros(2, 16), halves(2, 1), "fp4"),
        "scales must have dtype float32",
    ),
    (lambda: quant.from_planar(zeros(2, 13), zeros(2, 1), "mxint3"), "do not divide K = 34"),
    (lambda: quant.from_planar(zeros(16), zeros(1), "mxfp4"), "codes must have two or more axes"),
    (lambda: quant.from_planar(zeros(2, 16), zeros(2, 1), "q4_0"), "no planar format named"),
    (lambda: quant.from_planar(zeros(2, 16), zeros(2, 1), "mxfp4", 2.0), "has no global scale"),
    (lambda: quant.from_planar(zeros(2, 8), zeros(2, 1), "nvfp4", [1, 2]), "must be a number"),
    (lambda: quant.from_planar(zeros(2, 8), zeros(2, 1), "nvfp4", "1"), "must be a number"),
    (lambda: quant.from_mlx(words(2, 8), halves(2, 1)), "needs biases"),
    (lambda: quant.from_mlx(words(2, 16), halves(2, 1), halves(2, 1)), "8 words of w, not 16"),
    (lambda: quant.from_mlx(words(2, 8), halves(2, 1), halves(2, 2)), "biases must have shape"),
    (lambda: quant.from_mlx(words(2, 8), zeros(2, 1), zeros(2, 1)), "must be f16, bf16 or f32"),
    (lambda: quant.from_mlx(words(2, 8), zeros(2, 1), mode="mxfp4", group_size=64), "groups of 32"),
    (lambda: quant.from_mlx(words(2, 8), zeros(2, 1), mode="afine"), "the nearest is affine"),
    (lambda: quant.from_q4gsw(zeros(5, 32), halves(5, 1)), r"\(..., K / group, N\) with K = 64"),
    (lambda: quant.from_q4gsw(zeros(5, 32), halves(2, 6)), r"scales must have shape \(2, 5\)"),
    (
        lambda: quant.from_gptq(words(4, 8), words(1, 2), halves(1, 8), version=1),
        r"qzeros must have shape \(1, 1\)",
    ),
    (
        lambda: quant.from_gptq(words(4, 8), words(2, 1), halves(2, 8), words(32), version=1),
        "exactly 16 times",
    ),
    (
        lambda: quant.from_gptq(words(4, 8), words(1, 1), halves(1, 8), words(31), version=2),
        "g_idx must be int",
    ),
    (lambda: quant.from_awq(words(32, 2), words(1, 1), halves(1, 8)), "qweight must have shape"),
    (lambda: quant.quantize(halves(2, 256), "Q4_K"), "no encoder for q4_k"),
    (lambda: quant.quantize(words(2, 32), "q4_0"), "must be floats"),
    (lambda: quant.quantize(halves(2, 48), "mxfp4"), "do not divide K = 48"),
    (lambda: quant.quantize(halves(32), "mxfp4"), r"a shape \(..., N, K\)"),
    (lambda: quant.quantize(halves(2, 32) + np.nan, "mxfp4"), r"w\[0, 0\] is nan"),
    (lambda: quant.quantize(np.full((1, 32), 1e300), "mxfp4"), "finite in f32"),
    (lambda: quant.quantize(np.full((1, 64), 1e9), "int4_f16"), "which f16 cannot hold"),
    (lambda: quant.quantize(halves(1, 32), format(name="mxfp4")), "no encoder for mxfp4"),
    (lambda: quant.from_sources(format(), (1, 8)), "raw is missing"),
    (lambda: quant.from_sources(format(), (1, 8), data=zeros(1, 8)), "no source named data"),
    (lambda: quant.from_sources(format(sources=None, repack=None), (1, 8)), "no repack function"),
    (lambda: Plane(33), "1 to 32 bits"),
    (lambda: Plane(8, per=48), "a power of two"),
    (lambda: format(name="my format"), "a format's name is"),
    (lambda: format(name="f16"), "is a dtype"),
    (lambda: format(block=0), "a positive number"),
    (lambda: format(planes={"codes": 4}), "must be like Plane"),
    (lambda: format(planes={"a.b": Plane(4)}), "use an identifier"),
    (lambda: format(planes={"codes": Plane(4, 2)}), "a field for each weight"),
    (lambda: format(planes={"codes": Plane(4), "total": Plane(8)}), "total is reserved"),
    (lambda: format(decode=lambda codes: codes), r"decode must take \(codes, scale\)"),
    (lambda: format(repack=lambda raw: raw), r"repack must take \(n, k, raw\)"),
    (lambda: format(repack=None), "both sources and repack"),
    (lambda: format(sources={"w": iron.In[iron.u8, N, K]}), "the name w is reserved"),
    (
        lambda: format(sources={"raw": iron.In[iron.u8, iron.dim("M"), K]}),
        "only the dimensions N and K",
    ),
    (lambda: format(sources={"raw": iron.In[iron.u8, N, N]}), "only one axis"),
]


def format(**changes):
    arguments = {
        "name": "mine",
        "block": 8,
        "planes": {"codes": Plane(4), "scale": Plane(4, 8)},
        "decode": lambda codes, scale: Parts(codes.astype(iron.i32), scale.astype(iron.f32)),
        "sources": {"raw": iron.In[iron.u8, N, K]},
        "repack": lambda n, k, raw: {"codes": raw[n, k], "scale": raw[n, k] >> 4},
    }
    return Format(**arguments | changes)


@pytest.mark.parametrize(("call", "message"), WRONG_CALLS, ids=[text for _, text in WRONG_CALLS])
def test_wrong_calls(call, message):
    with pytest.raises(iron.ArgumentError, match=message):
        call()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"repack": lambda n, k, raw: (raw[n, k], raw[n, k])}, "return a dict with the keys"),
        ({"repack": lambda n, k, raw: {"codes": raw[n, k]}}, r"returned the keys \['codes'\]"),
        ({"repack": lambda n, k, raw: {"codes": k, "scale": k * 0.5}}, "f32 tile for scale"),
        ({"decode": lambda codes, scale: codes}, "return tiles: codes, scale"),
        ({"decode": lambda codes, scale: (scale, codes)}, "gave scales that differ"),
    ],
)
def test_wrong_functions(changes, message):
    with pytest.raises(iron.CompileError, match=message):
        oracles.decoded(quant.from_sources(format(**changes), (1, 8), raw=zeros(1, 8)))


def test_fields_are_cut_to_their_planes(rng):
    raw = oracles.random_bits(rng, (3, 40), np.uint8)
    weights = quant.from_sources(format(), raw.shape, raw=raw)
    np.testing.assert_array_equal(
        oracles.decoded(weights), (raw & 15) * (raw[:, ::8] >> 4).repeat(8, 1)
    )


@pytest.mark.parametrize("height", [128, 48])
def test_scales_that_rows_share(height, rng, monkeypatch):
    """Ranges of 256 rows would cut a block of 48."""
    monkeypatch.setattr(_upload, "_WEIGHTS_AT_ONCE", 1)
    tiled = format(
        sources={"raw": iron.In[iron.u8, N, K], "steps": iron.In[iron.u8, iron.cdiv(N, height)]},
        repack=lambda n, k, raw, steps: {"codes": raw[n, k], "scale": steps[n // height]},
    )
    raw, steps = (rng.integers(16, size=n, dtype="u1") for n in [(600, 8), -(-600 // height)])
    weights = quant.from_sources(tiled, raw.shape, raw=raw, steps=steps)
    np.testing.assert_array_equal(oracles.decoded(weights), raw * steps.repeat(height)[:600, None])
