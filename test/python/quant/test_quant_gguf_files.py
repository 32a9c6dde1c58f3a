"""Whole GGUF files, codebook types in kernels, and the way back to a file's bytes."""

import gguf
import numpy as np
import pytest

import iron
import lanes
import processes
import quantised_oracles as oracles
from iron import quant
from iron.quant import _upload
from programs import build_source, tool
from quantised_oracles import assert_same

N, K, width = iron.dims("N K width")
TYPES = gguf.GGMLQuantizationType


def test_every_tensor_of_a_file(tmp_path, rng):
    floats = rng.standard_normal((2, 3, 64), np.float32)
    plain = {
        "norm": floats[0, 0],
        "halves": floats.astype(np.float16),
        "doubles": floats[0].astype(np.float64),
        **{f"i{bits}": (floats[1] * 20).astype(f"int{bits}") for bits in (8, 16, 32, 64)},
    }
    encoded = {"brains": (floats[0], TYPES.BF16), "vector": (floats[0, 0], TYPES.Q8_0)}
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    for name, values in plain.items():
        writer.add_tensor(name, values)
    for name, (values, kind) in encoded.items():
        writer.add_tensor(name, raw := gguf.quantize(values, kind), raw_dtype=kind)
        plain[name] = gguf.dequantize(raw, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    for tensor in gguf.GGUFReader(tmp_path / "model.gguf").tensors:
        data = tensor.data.tobytes()
        for raw in (tensor.data, data):
            w = quant.from_gguf(raw, tensor.tensor_type.name, tensor.shape[::-1])
            np.testing.assert_array_equal(w.numpy().astype(np.float64), plain[tensor.name])
            assert w.shape == plain[tensor.name].shape
        assert w.dtype.name == tensor.tensor_type.name.lower().replace("f64", "f32")
        assert tensor.name == "doubles" or quant.to_gguf(w).tobytes() == data


@pytest.mark.parametrize("shape", [(0, 64), (3, 0), (0,)])
@pytest.mark.parametrize("name", ["F16", "Q8_0"])
def test_empty_tensors(name, shape):
    w = quant.from_gguf(b"", name, shape)
    assert (w.shape, quant.to_gguf(w).shape[:-1], quant.to_gguf(w).size) == (shape, shape[:-1], 0)


def test_views_give_back_their_bytes_in_ranges_of_rows(rng, monkeypatch):
    monkeypatch.setattr(_upload, "_WEIGHTS_AT_ONCE", 1)
    raw = oracles.gguf_blocks(rng, "Q8_0", (2, 600, 64))
    w = quant.from_gguf(raw, "Q8_0", (2, 600, 64))
    np.testing.assert_array_equal(quant.to_gguf(w[::-1, 5::2]), raw[::-1, 5::2])
    with pytest.raises(iron.ArgumentError, match=r"must have K / 32 \* 34 bytes"):
        quant.restore_gguf(w[0], np.zeros((600, 64), np.uint8))
    with pytest.raises(iron.CompileError, match="mxfp4 is no GGUF type"):
        quant.restore_gguf(quant.quantize(np.ones((0, 32)), "mxfp4"), np.zeros((0, 17), np.uint8))


def test_a_bundle_repacks_and_restores(tmp_path, rng):
    source = 'import iron\niron.export(iron.quant.restore_gguf, W="iq2_xs")'
    build_source(tmp_path, source, "--target=floor")
    np.save(tmp_path / "in.npy", raw := oracles.gguf_blocks(rng, "IQ2_XS", (5, 512)))
    np.save(tmp_path / "out.npy", ~raw)
    w = "w=w.npy:iq2_xs:5x512"
    for call in (("repack.iq2_xs", "blocks=in.npy", w), ("restore_gguf", w, "blocks=out.npy")):
        result = processes.run(tool("iron-run"), "k.vkpack", *call, "--repeat=0", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), raw)


@pytest.mark.parametrize("name", ["IQ1_M", "IQ3_S", "TQ1_0"])
def test_tiles_that_cut_runs_on_the_interpreter(name, rng, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    raw = oracles.gguf_blocks(rng, name, (3, 256))
    w, expected = quant.from_gguf(raw, name, (3, 256)), oracles.gguf_values(raw, name)

    @iron.kernel
    def window(
        w: iron.In[w.dtype, N, K],
        y: iron.Out[iron.f32, N, width],
        start: iron.i32,
        width: iron.Const[2, 4, 24, 32],
    ):
        iron.store(y, (0, 0), iron.load(w, (0, start), (4, width)))

    for start, count in [(14, 2), (28, 4), (5, 24), (3, 32), (224, 32)]:
        got = window(w, start=start, width=count).numpy()
        assert_same(got, expected[:, start : start + count])
    np.testing.assert_array_equal(quant.to_gguf(w), raw)


@lanes.spread(
    "name, rows",
    [("IQ2_S", 20), ("IQ3_XXS", 1), ("IQ1_S", 2)],
    (lanes.COOPMAT, lanes.SUBGROUP, lanes.FLOOR),
)
def test_linear_on_codebooks(lane, name, rows, rng):
    blocks = oracles.random_bits(rng, (21, 3, oracles.GGUF_SIZES[name][1]), np.uint8)
    blocks.view(np.float16)[..., 0] = rng.uniform(-0.01, 0.01, (21, 3))
    raw, x = blocks.reshape(21, -1), rng.standard_normal((rows, 768)).astype(np.float16)
    expected = x.astype(np.float64) @ oracles.gguf_values(raw, name).T
    got = iron.ops.linear(x, quant.from_gguf(raw, name, (21, 768))).numpy()
    np.testing.assert_allclose(got, expected, atol=2e-3 * np.abs(expected).max())
