"""What tensors leave unsaid or uneven: GPTQ's version, short groups, paddings, global scales."""

import mlx.core as mx
import numpy as np
import pytest

import iron
import lanes
import processes
import quantised_oracles as oracles
from iron import ops, quant
from library import steps
from programs import build_source, tool
from quantised_oracles import assert_same, decoded, usual_scales

F16, F32 = np.float16, np.float32


def blank_gptq(length, groups):
    return np.zeros((length // 8, 8), "i4"), np.zeros((groups, 1), "i4"), np.ones((groups, 8), F16)


@pytest.mark.parametrize(
    "stored, zeros",
    [
        (0x77777777, [8] * 8),
        (0x7777776F, [0, 8, 8, 8, 8, 8, 8, 8]),
        (0xEEEEEEEF, [0] * 8),
        (0xEEEEEEEE, [15] * 8),
        (0xF7777777, [8, 8, 8, 8, 8, 8, 8, 0]),
        (0x0DEFFFFF, [0, 1, 1, 1, 1, 0, 15, 1]),
    ],
)
def test_gptq_zero_points(stored, zeros):
    qweight, qzeros, scales = blank_gptq(32, 1)
    qzeros.view("u4")[:] = stored
    first, second = (quant.from_gptq(qweight, qzeros, scales, version=v).numpy() for v in (1, 2))
    np.testing.assert_array_equal(-first[:, 0], zeros)
    np.testing.assert_array_equal(-second[:, 0], stored >> np.arange(0, 32, 4) & 15)


@pytest.mark.parametrize("version", [None, 0, 3, True, 1.0, "gptq_v2"])
def test_gptq_says_where_to_find_the_version(version):
    with pytest.raises(iron.ArgumentError, match=r"version=1 or version=2.*checkpoint_format"):
        quant.from_gptq(*blank_gptq(32, 1), version=version)
    sources = dict(zip(("qweight", "qzeros", "scales"), blank_gptq(32, 1), strict=True))
    with pytest.raises(iron.ArgumentError, match="version of gptq4_g32 must be one of 1, 2"):
        quant.from_sources(quant.get_format("gptq4_g32"), (8, 32), **sources, version=version)


def without_rows(length, groups, g_idx=None, **options):
    tensors = (each[:, :0] for each in blank_gptq(length, groups))
    return quant.from_gptq(*tensors, g_idx, version=2, **options).dtype.name


@pytest.mark.parametrize(
    "length, groups, options, name",
    [
        (4096, 32, {}, "g128"),
        (256, 2, {}, "g128"),
        (384, 8, {}, "g48"),
        (4544, 36, {}, "g128"),
        (4544, 1, {}, "g4544"),
        (4544, 1, {"group_size": -1}, "g4544"),
        (200, 1, {"group_size": -1}, "g208_k8"),
        (96, 1, {"group_size": 128}, "g128"),
        (192, 2, {"group_size": np.int64(96)}, "g96"),
        (192, 2, {"g_idx": np.arange(192) // 128}, "g128"),
        (192, 2, {"g_idx": np.arange(192)[::-1] // 96}, "g96"),
        (192, 1, {"g_idx": np.zeros(192, "u1")}, "g192"),
    ],
)
def test_the_group_size_that_is_taken(length, groups, options, name):
    assert without_rows(length, groups, **options) == f"gptq4_{name}"


@pytest.mark.parametrize(
    "length, groups, options, message",
    [
        (192, 2, {}, "in doubt.*from 96 to 191.*pass group_size"),
        (320, 3, {}, "in doubt"),
        (360, 3, {}, "in doubt"),
        (1536, 2, {}, "in doubt"),
        (64, 8, {}, "no group size that is a multiple of 16"),
        (192, 2, {"group_size": 64}, "group_size=64 makes 3 groups, but scales has 2"),
        (192, 2, {"group_size": -1}, "group_size=-1 makes 1 groups"),
        (192, 2, {"group_size": 100}, "multiple of 16, not 100"),
        (192, 2, {"group_size": 0}, "or -1 for one group a row, not 0"),
        (192, 2, {"group_size": 128.0}, "or -1 for one group a row"),
        (192, 2, {"group_size": 96, "g_idx": np.arange(192) // 128}, "exactly 96 times"),
        (192, 2, {"g_idx": np.arange(192) // 64}, "names the group 2, but scales has 2"),
        (192, 2, {"g_idx": np.arange(192) // 128 - 1}, "names the group -1"),
        (192, 2, {"g_idx": 1 - np.arange(192) // 128}, "but for the last"),
        (192, 3, {"g_idx": np.repeat([0, 1, 2], [80, 48, 64])}, "exactly 80 times"),
    ],
)
def test_group_sizes_that_are_refused(length, groups, options, message):
    with pytest.raises(iron.ArgumentError, match=message):
        without_rows(length, groups, **options)


def test_awq_asks_too(rng):
    with pytest.raises(iron.ArgumentError, match="in doubt"):
        oracles.awq_weights(rng, 128, F16, (8, 192))


SHORT = {
    "gptq4_g128": lambda rng: oracles.gptq_weights(rng, 128, F16, (2, 13, 192), version=2),
    "awq4_g64_k8": lambda rng: oracles.awq_weights(rng, 64, F16, (2, 13, 136), group_size=64),
    "q4gsw_g64": lambda rng: oracles.q4gsw_weights(rng, 64, F16, (2, 10, 96), 4, group_size=64),
    "q4gsw_g128_k8": lambda rng: oracles.q4gsw_weights(rng, 104, F16, (3, 104), 1, group_size=100),
    "mxint3_k8": lambda rng: oracles.planar_weights(rng, "mxint3", (2, 5, 40)),
}


@lanes.spread("name", [(name,) for name in SHORT], (lanes.FLOOR, lanes.SUBGROUP))
def test_a_short_last_group_decodes(lane, name, rng):
    w, values = SHORT[name](rng)
    assert w.dtype is quant.get_format(name)
    assert_same(decoded(w), values)


@pytest.mark.usefixtures("untuned")
@lanes.spread("length", [(1056,), (200,)], (lanes.SUBGROUP, lanes.FLOOR))
def test_the_library_takes_a_short_group_in_any_order(lane, length, rng):
    shape = (2, 9, length)
    w, values = oracles.gptq_weights(rng, 128, F16, shape, act_order=True, draw=usual_scales)
    assert_same(w.numpy(), values)
    assert_same(ops.embedding(np.int32([8, 0]), w[1]).numpy(), values[1, [8, 0]])
    x = rng.standard_normal((65, length)).astype(F32)
    exact = np.einsum("mk,enk->men", x, values, dtype=np.float64)
    for rows, kernel in (2, "linear_codes"), (9, "linear_strips"), (65, "linear_tiles"):
        np.testing.assert_allclose(ops.linear(x[:rows], w[1]).numpy(), exact[:rows, 1], atol=1e-3)
        assert steps()[0] == kernel
    for rows in 1, 9:
        actual = ops.expert_linear(x[:rows], w, np.int32([[0, 1]] * rows)).numpy()
        np.testing.assert_allclose(actual, exact[:rows], atol=1e-3)


def test_8_bit_activations_take_a_short_group(rng):
    options = {"group_size": 64, "int8_activations": True}
    w, values = oracles.q4gsw_weights(rng, 64, F16, (10, 104), 4, usual_scales, **options)
    x = rng.integers(256, size=(3, 104)).astype(F32)
    x[:, 0] = 255  # So that the rows are quantised exactly.
    np.testing.assert_allclose(ops.linear(x, w).numpy(), x @ values.T.astype("f8"), atol=2e-2)


@pytest.mark.parametrize("name, length", [("q4gsw_g64", 96), ("int4_k8", 72)])
def test_quantize_makes_a_short_group(name, length, rng):
    values = rng.integers(-7, 8, (3, length)).astype(F32)
    values[:, ::64] = 7
    values[:, 64:] *= 4
    np.testing.assert_array_equal(quant.quantize(values, name).numpy(), values)


def test_mlx_global_scales_give_the_bits_of_mlx(rng):
    peaks = np.float32([0.75, 2688, 0, *np.exp(rng.uniform(-20, 20, 61))])
    codes = oracles.random_bits(rng, (len(peaks), 3, 4), np.uint32)
    scales = rng.integers(127, size=(len(peaks), 3, 2), dtype=np.uint8)
    expected = [
        mx.dequantize(*tensors, mode="nvfp4", global_scale=peak, dtype=mx.float32)
        for *tensors, peak in zip(*map(mx.array, (codes, scales, peaks)), strict=True)
    ]
    w = quant.from_mlx(codes, scales, mode="nvfp4", global_scale=mx.array(peaks))
    assert_same(decoded(w), np.array(expected))
    with pytest.raises(iron.ArgumentError, match="only the mode nvfp4 has a global scale"):
        quant.from_mlx(codes, scales, mode="mxfp4", global_scale=1)
    with pytest.raises(iron.ArgumentError, match="must be finite in f32"):
        quant.from_mlx(codes, scales, mode="nvfp4", global_scale=1e39)


@pytest.fixture(scope="module")
def from_c(tmp_path_factory):
    """Repacks and decodes with `iron-run`. Gives the weights, or the text of a refusal."""
    folder = tmp_path_factory.mktemp("from_c")
    formats = ["gptq4_g128", "q4gsw_g64", "mlx_nvfp4"]
    source = f"import iron\niron.export(iron.ops.dequantize, W={formats}, out_dtype=iron.f32)"
    bundle = build_source(folder, source, "--target=floor")

    def run(*call):
        return processes.run(tool("iron-run"), bundle, *call, "--repeat=0", cwd=folder)

    def load(format, shape, *settings, **sources):
        for name, source in sources.items():
            np.save(folder / name, np.ascontiguousarray(source))
        w = f"w=w.npy:{format}:{shape[0]}x{shape[1]}"
        result = run(f"repack.{format}", *(f"{name}={name}.npy" for name in sources), *settings, w)
        if result.returncode:
            return result.stderr
        (folder / "out.npy").unlink(missing_ok=True)
        assert run("dequantize", w, "out=out.npy").returncode == 0
        return np.load(folder / "out.npy")

    return load


@pytest.mark.parametrize("version", [1, 2])
def test_c_states_the_version_of_gptq(from_c, version, rng):
    shape = (16, 192)
    tensors, values = oracles.gptq_tensors(rng, 128, F16, shape, act_order=True, version=version)
    order = tensors[3].argsort(kind="stable").astype(np.int32)
    sources = dict(zip(("qweight", "qzeros", "scales"), tensors, strict=False), order=order)
    assert_same(from_c("gptq4_g128", shape, f"version={version}", **sources), values[:, order])
    assert "version is missing" in from_c("gptq4_g128", shape, **sources)
    assert "version must be one of 1, 2" in from_c("gptq4_g128", shape, "version=0", **sources)


def test_c_passes_padded_scales(from_c, rng):
    codes, scales = rng.integers(16, size=(10, 96)), usual_scales(rng, (2, 16), F16)
    values = (codes - 8).astype(F32) * scales[:, :10].T.repeat(64, axis=1)[:, :96]
    sources = {"codes": oracles.packed(codes, 4)}
    for width in 10, 12, 16:
        assert_same(from_c("q4gsw_g64", (10, 96), **sources, scales=scales[:, :width]), values)
    for width in 8, 14:
        assert "N rounded up" in from_c("q4gsw_g64", (10, 96), **sources, scales=scales[:, :width])


def test_c_passes_the_global_scale_of_mlx(from_c, rng):
    settings = {"mode": "nvfp4", "global_scale": mx.array(3.3)}
    codes, scales = mx.quantize(mx.array(rng.uniform(-3.3, 3.3, (4, 32)).astype(F32)), **settings)
    sources = {"codes": np.array(codes).view(np.uint8), "scales": np.array(scales)}
    expected = np.array(mx.dequantize(codes, scales, **settings, dtype=mx.float32))
    assert_same(from_c("mlx_nvfp4", (4, 32), **sources, global_scale=F32([3.3])), expected)
